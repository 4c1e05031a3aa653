package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
)

// bootID tells one boot from another, since start times count from the boot. Wall time would move with the clock.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// These are indexes into what statFields returns. See proc_pid_stat(5).
const (
	stateField   = 0
	parentField  = 1
	threadsField = 17
	startField   = 19
)

// statFields splits /proc/PID/stat after the command's name, which may hold any character.
func statFields(pid int) []string {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

func inspect(pid int) (entry, bool) {
	fields := statFields(pid)
	if len(fields) > startField && fields[threadsField] == "0" {
		fields = statFields(pid) // The main thread ended while it was read, and an exec may have replaced it.
	}
	if len(fields) <= startField {
		return entry{}, false
	}
	parent, _ := strconv.Atoi(fields[parentField])
	threads, _ := strconv.Atoi(fields[threadsField])
	// The state is only the main thread's, which also dies when another thread calls exec.
	state := fields[stateField]
	return entry{
		Process: Process{PID: pid, Start: fields[startField] + "@" + bootID()},
		parent:  parent,
		zombie:  (state == "Z" || state == "X") && threads <= 1,
		stopped: state == "T",
	}, true
}

func pids() []int {
	entries, _ := os.ReadDir("/proc")
	var all []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			all = append(all, pid)
		}
	}
	return all
}

func hasVariable(pid int, variable string) bool {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return variable != "" && bytes.Contains(environ, []byte(variable+"\x00"))
}

// Executable is a path that runs this very program, even after its file was replaced or removed.
func Executable() (string, error) { return "/proc/self/exe", nil }
