package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const seatbelt = "/usr/bin/sandbox-exec"

// Check says why this machine cannot enforce a profile, if it cannot.
func (Profile) Check() error {
	if _, err := os.Stat(seatbelt); err != nil {
		return fmt.Errorf("the sandbox needs %s", seatbelt)
	}
	return nil
}

// Start starts a command inside the sandbox. Paths are passed as parameters, so that none is read as a rule.
func (p Profile) Start(command *exec.Cmd) error {
	// Of the rules that match, the last wins.
	rules := []string{
		"(version 1)", "(allow default)", "(deny file-write*)", "(deny signal (target others))",
		"(allow signal (target same-sandbox))",
	}
	args := []string{seatbelt}
	add := func(rule string, paths []string) {
		for _, path := range paths {
			name := "P" + strconv.Itoa(len(rules))
			args = append(args, "-D", name+"="+path)
			rules = append(rules, fmt.Sprintf("(%s (subpath (param %q)))", rule, name))
		}
	}
	add("allow file-write*", slices.Concat(p.Write, devices, []string{"/dev/fd"}, userTemp()))
	add("deny file-read-data file-write*", p.Hidden)
	add("allow file-read-data", p.Visible)
	add("allow file-read-data file-write*", slices.DeleteFunc(slices.Clone(p.Write), func(path string) bool {
		return !Within(path, p.Hidden...)
	}))
	if !p.Network {
		rules = append(rules, `(deny network-outbound (remote ip "*:*"))`, `(deny network-bind (local ip "*:*"))`)
	}
	command.Args = slices.Concat(args, []string{"-p", strings.Join(rules, "\n"), command.Path}, command.Args[1:])
	command.Path = seatbelt
	return command.Start()
}

// userTemp has the folders that macOS gives each user for temporary files and caches.
// Its own mktemp, git and compilers write there, whatever TMPDIR says.
var userTemp = sync.OnceValue(func() (folders []string) {
	for _, name := range []string{"DARWIN_USER_TEMP_DIR", "DARWIN_USER_CACHE_DIR"} {
		printed, _ := exec.Command("/usr/bin/getconf", name).Output()
		if folder := strings.TrimSpace(string(printed)); strings.HasPrefix(folder, "/") {
			folders = append(folders, Resolve(folder))
		}
	}
	return folders
})
