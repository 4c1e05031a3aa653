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
	"time"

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

const askEvery = 200 * time.Millisecond

// asker puts a session's approvals to the person, one at a time, in the midst of its progress.
type asker struct {
	client  *client.Client
	view    *progress
	session client.ID
	typed   func() <-chan string // starts to read only when there is something to ask
}

// askInPlace asks until the function that it returns is called.
func askInPlace(ctx context.Context, c *client.Client, view *progress, session client.ID, keyboard io.Reader) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	a := asker{client: c, view: view, session: session, typed: sync.OnceValue(func() <-chan string {
		typed := make(chan string)
		go func() {
			for lines := bufio.NewScanner(keyboard); lines.Scan(); {
				typed <- strings.TrimSpace(lines.Text())
			}
		}()
		return typed
	})}
	var asking sync.WaitGroup
	asking.Go(func() {
		for ctx.Err() == nil {
			if waiting, _ := c.Approvals(ctx, session); len(waiting) > 0 {
				view.withTerminal(func() { a.ask(ctx, waiting[0]) })
			}
			select {
			case <-ctx.Done():
			case <-time.After(askEvery):
			}
		}
	})
	return func() { cancel(); asking.Wait() }
}

var choices = map[skeptype.ApprovalKind]string{
	skeptype.AskCall:     "Allow it? y, a (always) or n [REASON]: ",
	skeptype.AskPlan:     "Carry it out? y, a (in auto mode) or n [REASON]: ",
	skeptype.AskQuestion: "Your answer: ",
}

func (a asker) ask(ctx context.Context, approval client.Approval) {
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
		case <-time.After(askEvery):
		}
		waiting, _ := a.client.Approvals(ctx, a.session)
		if ctx.Err() != nil || !slices.ContainsFunc(waiting, func(other client.Approval) bool { return other.ApprovalID == approval.ApprovalID }) {
			a.view.notef("(no longer waiting)")
			return
		}
	}
}

var errNoChoice = errors.New("none of the choices")

func (a asker) answer(ctx context.Context, approval client.Approval, line string) error {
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
