package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readFile  = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	read      = readFile | unix.LANDLOCK_ACCESS_FS_READ_DIR
	onFiles   = readFile | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	all       = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	readWrite = all &^ (unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR)
)

// These are the versions of Landlock that brought what skep uses.
const (
	abiTruncate = 3
	abiNetwork  = 4
	abiScopes   = 6
)

var abi = sync.OnceValue(func() int {
	version, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(version)
})

// Check says why this machine cannot enforce a profile, if it cannot.
func (p Profile) Check() error {
	switch {
	case abi() < abiTruncate:
		return errors.New("the sandbox needs Linux 6.2 or later, with Landlock on")
	case !p.Network && abi() < abiNetwork:
		return errors.New("a sandbox with no network needs Linux 6.7 or later")
	}
	return nil
}

// Start starts a command inside the sandbox, from a thread that is confined and then thrown away.
func (p Profile) Start(command *exec.Cmd) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// Go cannot throw the main thread away. While it is held here, the next try gets another.
			defer runtime.UnlockOSThread()
			started <- p.Start(command)
		} else if err := p.confineThread(); err != nil {
			started <- fmt.Errorf("setting up the sandbox: %w", err)
		} else {
			started <- command.Start()
		}
	}()
	return <-started
}

func (p Profile) confineThread() error {
	handled := unix.LandlockRulesetAttr{Handled_access_fs: all}
	if !p.Network {
		handled.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	if abi() >= abiScopes {
		handled.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)),
		unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return errno
	}
	defer func() { _ = unix.Close(int(fd)) }()
	rules := ruleset(fd)
	for _, path := range append([]string{"/"}, p.Visible...) {
		rules.allowAround(path, read, p)
	}
	for _, path := range slices.Concat(p.Write, devices) {
		rules.allowAround(path, readWrite, p)
	}
	if err := errors.Join(dropCapabilities(), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// dropCapabilities leaves root only its rights over files. With the rest it could read other processes, or load a
// module.
func dropCapabilities() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	sets := [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets = [2]unix.CapUserData{{Effective: sets[0].Effective & kept, Permitted: sets[0].Permitted & kept}}
	return unix.Capset(&header, &sets[0])
}

type ruleset uintptr

// allowAround allows a folder but for what is hidden in it. Landlock can take nothing out of an allowed
// folder, so this allows the siblings along the way to each hidden one.
func (r ruleset) allowAround(path string, access uint64, p Profile) {
	if p.HiddenIn(path) == "" {
		r.allow(path, access)
	} else if !slices.Contains(p.Hidden, path) {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			r.allowAround(filepath.Join(path, entry.Name()), access, p)
		}
	}
}

// allow follows no link, which could lead into a hidden folder. A rule that fails only allows less.
func (r ruleset) allow(path string, access uint64) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= onFiles
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r), unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
}
