package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// keyboard is the terminal on which a person can be asked, or nil. Standard input may be carrying the items.
func (a *app) keyboard() *os.File {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	if tty, err := os.Open("/dev/tty"); err == nil {
		return tty
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return os.Stdin
	}
	return nil
}

// asker puts a session's approvals to the person, one at a time, in the midst of its progress.
type asker struct {
	client *client.Client
	view   *progress
	typed  func() <-chan string // It starts to read only when there is something to ask.
	stop   func()

	subscription *client.Subscription

	changed chan struct{}
	mu      sync.Mutex
	state   skeptype.Snapshot
}

// startAsker subscribes to a session, asks about each of its approvals and passes its news on, until stop is called.
func startAsker(
	ctx context.Context, c *client.Client, id client.ID, view *progress, keyboard io.Reader, onNews func(client.Event),
) *asker {
	ctx, cancel := context.WithCancel(ctx)
	a := &asker{client: c, view: view, changed: make(chan struct{}, 1)}
	a.typed = sync.OnceValue(func() <-chan string { return readLines(keyboard) })
	a.subscription = c.Subscribe(id, func(event client.Event) {
		switch event.Type {
		case skeptype.EventSnapshot, skeptype.EventChange:
			a.update(event)
		case skeptype.EventError: // The work's own result reports whatever lasts.
		default:
			onNews(event)
		}
	}, skeptype.TopicApprovals)
	var asking sync.WaitGroup
	asking.Go(func() {
		for ctx.Err() == nil {
			if waiting := a.waiting(); len(waiting) > 0 {
				view.withTerminal(func() { a.ask(ctx, waiting[0]) })
				_ = a.subscription.Sync(ctx) // The answer may have released other calls too.
				continue
			}
			select {
			case <-ctx.Done():
			case <-a.changed:
			}
		}
	})
	a.stop = func() {
		cancel()
		asking.Wait()
		a.subscription.Close()
	}
	return a
}

func readLines(keyboard io.Reader) <-chan string {
	typed := make(chan string)
	go func() {
		for lines := bufio.NewScanner(keyboard); lines.Scan(); {
			typed <- strings.TrimSpace(lines.Text())
		}
	}()
	return typed
}

func (a *asker) update(event client.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.state = a.state.Apply(event)
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

func (a *asker) waiting() []client.Approval {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.state.Approvals
}

var choices = map[skeptype.ApprovalKind]string{
	skeptype.AskCall:     "Allow it? y, a (always) or n [REASON]: ",
	skeptype.AskPlan:     "Carry it out? y, a (in auto mode) or n [REASON]: ",
	skeptype.AskQuestion: "Your answer: ",
}

func (a *asker) ask(ctx context.Context, approval client.Approval) {
	a.view.notef("\n%s", describeApproval(approval))
	fmt.Fprint(a.view.err, "\a"+choices[approval.Kind])
	for {
		select {
		case line := <-a.typed():
			err := a.answer(ctx, approval, line)
			if errors.Is(err, errNoChoice) {
				fmt.Fprint(a.view.err, choices[approval.Kind])
				continue
			}
			if err != nil && ctx.Err() == nil {
				a.view.notef("skep: %v", err)
			}
			return
		case <-a.changed:
		case <-ctx.Done():
		}
		isThis := func(other client.Approval) bool { return other.ApprovalID == approval.ApprovalID }
		if ctx.Err() != nil || !slices.ContainsFunc(a.waiting(), isThis) {
			a.view.notef("(no longer waiting)")
			return
		}
	}
}

var errNoChoice = errors.New("none of the choices")

func (a *asker) answer(ctx context.Context, approval client.Approval, line string) error {
	word, reason, _ := strings.Cut(line, " ")
	var consent client.Consent
	word = strings.ToLower(strings.TrimRight(word, ",.:"))
	switch {
	case approval.Kind == skeptype.AskQuestion && line != "":
		consent.Answer = line
	case word == "n" || word == "no":
		return a.client.Deny(ctx, approval.ApprovalID, reason)
	case reason != "" || !slices.Contains([]string{"y", "yes", "a", "always"}, word):
		return errNoChoice
	case word[0] == 'a' && approval.Kind == skeptype.AskPlan:
		consent.Permission = client.ModeAuto
	default:
		consent.Always = word[0] == 'a'
	}
	return a.client.Approve(ctx, approval.ApprovalID, consent)
}
