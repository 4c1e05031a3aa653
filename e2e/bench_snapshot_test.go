//go:build slow

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
)

const projectFiles = 5000

// largeProject commits 5,000 files of 2 KB, beside as many that git ignores.
func (w *world) largeProject() {
	w.write(".gitignore", strings.Join(strings.Fields(usualIgnores), "\n"))
	for i := range projectFiles {
		w.write(fmt.Sprintf("src/part%02d/file%04d.go", i/50, i), strings.Repeat(fmt.Sprintf("// This is file %d, with some words.\n", i), 55))
		w.write(fmt.Sprintf("node_modules/part%02d/file%04d.js", i/50, i), "")
		w.waitsEnded.Add(1)
	}
	w.repository()
	time.Sleep(3 * time.Second) // A file that has only just been written is read at each snapshot.
}

func (w *world) setSnapshots(on bool) { w.configure(fmt.Sprint("snapshots = ", on)) }

// BenchmarkSnapshots times steps with and without snapshots, in sessions that take turns.
func BenchmarkSnapshots(b *testing.B) {
	const rounds, stepsInRound = 6, 15
	calls := map[string]func(name string, step int) reply{
		"command": func(name string, _ int) reply { return sh("echo " + name + " >> src/part00/file0000.go") },
		"edit": func(name string, _ int) reply {
			return use("write_file", args{"path": "src/" + name, "content": strings.Repeat(name, 200)})
		},
		"read": func(_ string, step int) reply {
			return use("read_file", args{"path": "src/part00/file0001.go", "limit": step + 1})
		},
		"reader": func(name string, _ int) reply { return sh("ls src/part01 && echo " + name) },
	}
	w := newWorld(b, func(r *request) reply {
		if r.Step() == stepsInRound {
			return say("done")
		}
		return calls[itemOf(r)](fmt.Sprint(strings.ReplaceAll(r.Prompt(), " ", "-"), "-", r.Step()), r.Step())
	})
	w.largeProject()
	stepsOf := func(prompt string) (took []time.Duration) {
		w.ok("run", "--permission", "auto", prompt)
		asked := w.asked(prompt)
		for i, next := range asked[1:] {
			require.NotContains(b, next.Last(), "Error")
			took = append(took, next.Arrived.Sub(asked[i].Arrived))
		}
		return took
	}
	figures := map[string]float64{"first-ms": milliseconds(stepsOf("command first")[0])}
	for kind := range calls {
		took := map[bool][]time.Duration{}
		for round := range 2 * rounds {
			on := round%2 == 0
			w.setSnapshots(on)
			took[on] = append(took[on], stepsOf(fmt.Sprint(kind, " ", round))...)
		}
		with, without := middleOf(took[true]), middleOf(took[false])
		figures[kind+"-added-ms"], figures[kind+"-x"] = milliseconds(with-without), float64(with)/float64(without)
	}
	publish(b, figures)
}

func middleOf(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func milliseconds(length time.Duration) float64 { return length.Seconds() * 1000 }

func BenchmarkSnapshotsOfASwarm(b *testing.B) {
	const agents, rounds = 64, 3
	w := newWorld(b, func(r *request) reply {
		name := "src/" + strings.ReplaceAll(r.Prompt(), " ", "-")
		time.Sleep(200 * time.Millisecond)
		return steps(sh("echo 1 >> "+name), use("edit_file", args{"path": name, "old_string": "1", "new_string": "2"}), sh("echo 3 >> "+name))(r)
	})
	w.largeProject()
	w.ok("run", "--permission", "auto", "first")
	took := map[bool][]time.Duration{}
	for round := range 2 * rounds {
		on := round%2 == 0
		w.setSnapshots(on)
		began := time.Now()
		result[client.Swarm](w, w.startWith(strings.Join(items(agents), "\n"), "swarm", "--json", "--permission", "auto", "--items", "-",
			"--template", fmt.Sprint("{{item}} ", round)), 0)
		took[on] = append(took[on], time.Since(began))
	}
	publish(b, map[string]float64{"x": float64(middleOf(took[true])) / float64(middleOf(took[false])), "s": middleOf(took[true]).Seconds()})
}
