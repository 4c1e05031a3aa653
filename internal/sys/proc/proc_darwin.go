package proc

import (
	"bytes"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// These values are from sys/proc.h.
const (
	stateStopped = 4
	stateZombie  = 5
)

func inspect(pid int) (entry, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid <= 0 {
		return entry{}, false
	}
	start := fmt.Sprintf("%d.%06d", info.Proc.P_starttime.Sec, info.Proc.P_starttime.Usec)
	return entry{Process: Process{PID: pid, Start: start}, parent: int(info.Eproc.Ppid),
		zombie: info.Proc.P_stat == stateZombie, stopped: info.Proc.P_stat == stateStopped}, true
}

func pids() []int {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	all := make([]int, len(infos))
	for i := range infos {
		all[i] = int(infos[i].Proc.P_pid)
	}
	return all
}

func hasVariable(pid int, variable string) bool {
	argsAndEnviron, _ := unix.SysctlRaw("kern.procargs2", pid)
	return variable != "" && bytes.Contains(argsAndEnviron, []byte("\x00"+variable+"\x00"))
}

// Executable is the path of this program.
func Executable() (string, error) { return os.Executable() }
