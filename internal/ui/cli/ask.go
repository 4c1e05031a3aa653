package cli

import (
	"bufio"
	"context"
	"io"
	"os"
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

// asker puts a session's approvals to the person, in the midst of its progress.
type asker struct {
	client *client.Client
	view   *progress
	typed  func() <-chan string // It starts to read only when there is something to ask.
	stop   func()

	subscription *client.Subscription
	shown        map[client.ApprovalID]string // the detail that was last printed for each

	changed chan struct{}
	mu      sync.Mutex
	state   skeptype.Snapshot
}

// startAsker subscribes to a session, asks about each of its approvals and passes its news on, until stop is called.
func startAsker(
	ctx context.Context, c *client.Client, id client.ID, view *progress, keyboard io.Reader, onNews func(client.Event),
) *asker {
	ctx, cancel := context.WithCancel(ctx)
	a := &asker{client: c, view: view, changed: make(chan struct{}, 1), shown: map[client.ApprovalID]string{}}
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
				view.withTerminal(func() { a.ask(ctx, waiting) })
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
