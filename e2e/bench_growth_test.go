//go:build slow

package e2e

import (
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/skep/skep/client"
)

// itemsRun is how a swarm of one-step items has fared. Its engine is still up.
type itemsRun struct {
	*world
	secondsPerItem, cpuPerItem, peakMB float64
}

func runItems(b *testing.B, count int, flags ...string) itemsRun {
	w := newWorld(b, steps(say("done")))
	w.ok("engine", "start")
	before := cpuSeconds(b, w.engine().Process)
	var printed outcome
	took := timed(func() { printed = w.swarm(count, append(flags, "--concurrency", "64")...).wait() })
	require.Len(b, parse[client.Swarm](b, printed.stdout).Agents, count)
	require.Zero(b, printed.code, printed.stderr)
	w.runs("WorkflowId = 's.session' AND ExecutionStatus = 'Completed'", 1) // The index of runs may be behind.
	return itemsRun{
		world: w, secondsPerItem: took / float64(count), peakMB: megabytes(b, w.engine().Process, "status", "VmHWM"),
		cpuPerItem: (cpuSeconds(b, w.engine().Process) - before) / float64(count),
	}
}

// firstRelease is the commit of format 1.
const firstRelease = "bcf1368"

func BenchmarkItemCPU(b *testing.B) {
	source, today := b.TempDir(), binary
	release := filepath.Join(source, "skep")
	unpack := exec.Command("sh", "-c", `git -C .. archive "$1" | tar -xC "$2" && cd "$2" && go build -o skep ./cmd/skep`,
		"sh", firstRelease, source)
	said, err := unpack.CombinedOutput()
	require.NoError(b, err, "this needs the repository's history: %s", said)
	defer func() { binary = today }()
	least := map[string]float64{release: math.MaxFloat64, today: math.MaxFloat64}
	for _, binary = range []string{release, today, release, today} {
		run := runItems(b, 500)
		run.ok("engine", "stop")
		least[binary] = min(least[binary], run.cpuPerItem)
	}
	publish(b, map[string]float64{
		"release-ms": 1000 * least[release], "ms": 1000 * least[today], "x-release": least[today] / least[release],
	})
}

func BenchmarkItems(b *testing.B) { compareSizes(b, 1000, 10_000) }

// "make bench-large" runs this one.
func BenchmarkHundredThousand(b *testing.B) { compareSizes(b, 10_000, 100_000) }

func compareSizes(b *testing.B, few, many int) {
	// The large one goes first, since a world that is idle for as long as that takes counts as hung.
	large, small := runItems(b, many, "--out", "out.csv"), runItems(b, few, "--out", "out.csv")
	small.ok("engine", "stop")
	tiny := runItems(b, 10)
	summary := func(run itemsRun) func() { return func() { run.ok("status", "s", "--summary") } }
	summaries := medians(summary(tiny), summary(large))
	report := large.start("status", "s", "--json")
	reportTook := timed(func() { report.wait() })
	require.Equal(b, many+1, strings.Count(large.read("out.csv"), "\n"))
	publish(b, map[string]float64{
		"ms-for-few": 1000 * small.secondsPerItem, "ms-for-many": 1000 * large.secondsPerItem,
		"x": large.secondsPerItem / small.secondsPerItem, "peak-MB": large.peakMB,
		"summary-s": summaries[1], "summary-x": summaries[1] / summaries[0], "report-s": reportTook,
		"databases-MB": databaseMegabytes(b, large.home),
	})
}

// medians times some things in turn, so that a change in the host's load strikes them alike.
func medians(things ...func()) (seconds []float64) {
	took := make([][]float64, len(things))
	for range 9 {
		for i, do := range things {
			took[i] = append(took[i], timed(do))
		}
	}
	for _, each := range took {
		seconds = append(seconds, median(each))
	}
	return seconds
}

func BenchmarkPrune(b *testing.B) {
	const agents = 1200
	run := runItems(b, agents)
	size, cpu := databaseMegabytes(b, run.home), cpuSeconds(b, run.engine().Process)
	took := timed(func() { run.ok("prune", "--older-than", "1ms") })
	publish(b, map[string]float64{
		"s": took, "cpu-s": cpuSeconds(b, run.engine().Process) - cpu,
		"MB-before": size, "MB-after": databaseMegabytes(b, run.home),
	})
}

// withSessions is a world whose directory has had so many sessions, of one reply each.
func withSessions(b *testing.B, count int) *world {
	w := newWorld(b, func(r *request) reply { return say("answer to %s", r.Prompt()) })
	w.ok("engine", "start")
	skep := w.client()
	var group errgroup.Group
	group.SetLimit(8)
	for _, prompt := range items(count) {
		group.Go(func() error {
			receipt, err := skep.Send(w.ctx, client.Prompt{Settings: w.settings(), Text: prompt})
			if err == nil {
				_, err = skep.Wait(w.ctx, receipt)
			}
			return err
		})
	}
	require.NoError(b, group.Wait())
	w.ok("run", "the latest")
	return w
}

func BenchmarkManySessions(b *testing.B) {
	many, few := withSessions(b, 10_000), withSessions(b, 10)
	list := func(w *world) func() { return func() { w.ok("ls", "--limit", "20") } }
	goOn := func(w *world) func() {
		return func() {
			screen := w.terminal(80, 24, "-c")
			screen.until("answer to the latest")
			screen.keys("C-d")
		}
	}
	took := medians(list(few), list(many), goOn(few), goOn(many))
	publish(b, map[string]float64{
		"ls-s": took[1], "ls-x": took[1] / took[0], "continue-s": took[3], "continue-x": took[3] / took[2],
	})
}

// The model holds the agents until all have started, since the engine would not take on so many that are busy.
func BenchmarkReplyBesideBusyAgents(b *testing.B) {
	const agents = 512
	allStarted := make(chan struct{})
	w := newWorld(b, func(r *request) reply {
		if r.IsLead() {
			return say("hello")
		}
		hold(r, allStarted)
		return use("read_file", args{"path": "file", "offset": r.Step() + 1})
	})
	w.mayCut(agents)
	w.swarm(agents, "--concurrency", strconv.Itoa(agents), "--detach").wait()
	w.untilEachCalls(agents, 0)
	close(allStarted)
	w.untilRequests(2 * agents)
	var replies, summaries []float64
	began, before := time.Now(), w.model.Count()
	for _, prompt := range items(9) {
		replies = append(replies, timed(func() { w.ok("run", prompt) }))
		summaries = append(summaries, timed(func() { w.ok("status", "s", "--summary") }))
	}
	publish(b, map[string]float64{
		"median-s": median(replies), "worst-s": slices.Max(replies), "summary-s": median(summaries),
		"steps/s": float64(w.model.Count()-before) / time.Since(began).Seconds(),
		"stop-s":  timed(func() { w.ok("stop", "s") }),
	})
}
