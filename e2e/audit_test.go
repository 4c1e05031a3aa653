package e2e

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// books is what a test's audit goes by. By default it allows nothing: no call is abandoned or sent twice, skep
// counts what the provider bills, and no error is logged.
type books struct {
	mu                     sync.Mutex
	cuts, twins, elsewhere int
	expected               []*regexp.Regexp
	homes                  []home.Home // whose engines' logs are read
	workerLogs             string
	usage                  map[string]standin.Tokens // by session, as last seen
	otherProvider          bool                      // The calls go to a real server, which shows no bill.
	restored               int                       // homes that were unpacked over the last
}

// mayCut allows so many calls to be lost to a kill, a stop or a timeout.
func (w *world) mayCut(calls int) { w.books.cuts += calls }

// mayRepeat allows so many calls to be the same as an earlier one, since another conversation began in the same words.
func (w *world) mayRepeat(calls int) { w.books.twins += calls }

// maySpendElsewhere allows so many calls that no session of this home makes, such as the doctor's.
func (w *world) maySpendElsewhere(calls int) { w.books.elsewhere += calls }

// mayLog allows the errors that match a pattern.
func (w *world) mayLog(pattern string) {
	w.books.expected = append(w.books.expected, regexp.MustCompile(pattern))
}

func (b *books) note(session skeptype.ID, created time.Time, usage skeptype.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.usage[fmt.Sprint(b.restored, session, created.UnixNano())] = tokensOf(usage)
}

func tokensOf(usage skeptype.Usage) standin.Tokens {
	return standin.Tokens{
		Input: usage.InputTokens, Cached: usage.CachedTokens, CacheWrite: usage.CacheWriteTokens,
		Output: usage.OutputTokens,
	}
}

// noteUsage reads what each session has counted, which must be done before one is removed.
func (w *world) noteUsage() {
	roots, _ := store.Roots(w.home)
	for _, root := range roots {
		if record, found, _ := session.RecordFile(w.home, root).Read(); found {
			w.books.note(record.ID, record.Created, wire.ReportUsage(session.Spent(w.home, root).Usage))
		}
	}
}

func (b *books) counted() (total standin.Tokens) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, each := range b.usage {
		total = total.Plus(each)
	}
	return total
}

// restore unpacks a home. What that had spent is on another bill.
func (w *world) restore(archive, dir string) {
	// In a home that has lain for two days, Temporal sweeps the idle queues while the engine takes them up, and one
	// side tries again. The last pattern is the first error as a worker sees it.
	w.mayLog(`Task queue does not exists|deleteTaskQueue error|please retry \(431e2549\)`)
	w.unpack(archive, dir)
	before := w.books.counted()
	w.books.restored++
	w.noteUsage()
	after := w.books.counted()
	w.books.usage[fmt.Sprint("restore ", w.books.restored)] = standin.Tokens{
		Input: before.Input - after.Input, Cached: before.Cached - after.Cached, Output: before.Output - after.Output,
	}
}

// audit ends every test.
func (w *world) audit() {
	w.model.CloseBill()
	bill := w.model.Bill()
	answered := bill.Of(standin.Answered)
	abandoned, repeated := len(bill.Of(standin.Abandoned)), max(bill.Repeats()-w.books.twins, 0)
	assert.LessOrEqual(w, abandoned+repeated, w.books.cuts, "AUDIT: %d calls were abandoned, and %d sent twice",
		abandoned, repeated)

	// A kill or a stop can also come between a call's last byte and its counting.
	slices.SortFunc(answered, func(a, b standin.Charge) int { return b.Input + b.Output - a.Input - a.Output })
	uncountable := answered[:min(max(w.books.cuts-abandoned, 0)+w.books.elsewhere, len(answered))].Total()
	billed := answered.Total()
	balanced := func() (bool, error) {
		w.noteUsage()
		counted := w.books.counted()
		missing := billed.Input + billed.Output - counted.Input - counted.Output
		return w.books.otherProvider || counted == billed || missing > 0 && missing <= uncountable.Input+uncountable.Output, nil
	}
	catchingUp, giveUp := context.WithTimeout(context.Background(), 20*time.Second)
	defer giveUp()
	if proc.Poll(catchingUp, balanced) != nil {
		w.Errorf("AUDIT: the provider billed %+v for %d calls, and skep counted %+v", billed, len(answered),
			w.books.counted())
	}
	if unexpected := w.books.unexpectedErrors(); len(unexpected) > 0 {
		w.Errorf("AUDIT: %d errors were logged, the first of them:\n%s", len(unexpected),
			strings.Join(unexpected[:min(len(unexpected), 5)], "\n"))
	}
}

var (
	loggedError = regexp.MustCompile(`"level":"(?i:warn|error|fatal)"`)
	// routine has what Temporal logs in the ordinary course of things, each with the reason that it is no fault.
	routine = []*regexp.Regexp{
		// A request was given up by its caller, which has gone or asks again.
		// Only the server writes its level in lower case.
		regexp.MustCompile(`"level":"error".*context (canceled|deadline exceeded)`),
		// The same, when the caller went just as the server answered.
		regexp.MustCompile(`"level":"error".*SendHeader called multiple times`),
		// The server is starting, or is taking its shard again after such a request. Its callers try again.
		regexp.MustCompile(`"level":"error".*(shard status unknown|Frontend is not healthy yet)`),
		// A query met a run that was closing, and is asked again.
		regexp.MustCompile(`buffered query cleared, please retry`),
		// On a crowded machine a workflow task outlasts its short timeout, and is done again.
		regexp.MustCompile(`workflow task is no longer valid|Workflow task not found`),
		// A long poll was cut, and the worker polls again.
		regexp.MustCompile(`Failed to poll for task.*context (canceled|deadline exceeded)`),
		// Whoever asked has stopped waiting, as a watcher does when its work ends.
		regexp.MustCompile(`failed to set query completion state.*query does not exist`),
		// The run was stopped or terminated, or the attempt given up on, so nobody wants its sign of life.
		regexp.MustCompile(
			`RecordActivityHeartbeat with error.*("canceled"|already completed|already timed out|not found)`),
		// A Schedule that a kill caught at work answers only after ten seconds, and is asked again.
		regexp.MustCompile(`maintaining the crons failed.*(query buffer is full|deadline exceeded)`)}
)

func (b *books) unexpectedErrors() (unexpected []string) {
	logs := b.workerLogs
	for _, h := range b.homes {
		log, _ := os.ReadFile(engine.LogFile(h))
		logs += string(log)
	}
	for line := range strings.Lines(logs) {
		matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) }
		if matches(loggedError) && !slices.ContainsFunc(routine, matches) && !slices.ContainsFunc(b.expected, matches) {
			unexpected = append(unexpected, text.OneLine(line, 700))
		}
	}
	return unexpected
}
