package tui

import (
	"cmp"
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
)

// act changes something through the backend. Actions run in the order in which they were asked for.
// then is called with the error once the snapshot shows the change.
func (m *model) act(change func(context.Context) error, then func(error)) tea.Cmd {
	before := m.lastAction
	done := make(chan struct{})
	id := m.id
	feed := m.feed
	m.lastAction, m.notice = done, notice{}
	ended := make(chan error, 1)
	go func() {
		defer close(done)
		<-before
		ended <- change(m.ctx)
	}()
	return func() tea.Msg {
		err := <-ended
		if err == nil {
			_ = feed.Sync(m.ctx) // Its error comes as an event too.
		}
		return applyMsg(func() tea.Cmd {
			m.takeEvents()
			if err != nil {
				m.fail(err)
			}
			if id == m.id {
				then(err)
			}
			return m.reloadScreen()
		})
	}
}

// query asks the backend outside the loop, once the earlier actions have ended, and shows what it is doing meanwhile.
// then is called with the answer, unless there is an error or the person has moved to another session.
func query[T any](m *model, doing string, ask func(context.Context) (T, error), then func(T) tea.Cmd) tea.Cmd {
	before, id, waiting := m.lastAction, m.id, notice{text: doing}
	m.notice = waiting
	return func() tea.Msg {
		<-before
		answer, err := ask(m.ctx)
		return applyMsg(func() tea.Cmd {
			if m.notice == waiting {
				m.notice = notice{}
			}
			if err != nil {
				m.fail(err)
			} else if id == m.id {
				return then(answer)
			}
			return nil
		})
	}
}

func (m *model) fail(err error) { m.notice = notice{text: err.Error(), failed: true} }

// noticeOnSuccess reports a change once it has been accepted.
func (m *model) noticeOnSuccess(words string) func(error) {
	return func(err error) {
		if err == nil {
			m.notice = notice{text: words}
		}
	}
}

// settings adds the command line's settings to a change, if the session is new.
func (m *model) settings(change client.Settings) client.Settings {
	if m.exists {
		return change
	}
	all := m.defaults
	all.Model = cmp.Or(change.Model, all.Model)
	all.Permission = cmp.Or(change.Permission, m.switching.mode, all.Permission)
	all.Budget, all.BudgetTokens = cmp.Or(change.Budget, all.Budget), cmp.Or(change.BudgetTokens, all.BudgetTokens)
	all.SwarmMode = change.SwarmMode
	return all
}

// noteCreation follows an action that makes the session if it is new, with any mode that Shift-Tab had chosen.
func (m *model) noteCreation(err error) {
	if err == nil && !m.exists {
		m.exists, m.switching = true, modeSwitch{}
	}
}

func (m *model) configure(change client.Settings, accepted string) tea.Cmd {
	id, settings := m.id, m.settings(change)
	return m.act(func(ctx context.Context) error { return m.backend.Configure(ctx, id, settings) }, func(err error) {
		if err == nil { // The next new session goes on with the same model.
			m.defaults.Model = cmp.Or(change.Model, m.defaults.Model)
		}
		m.noteCreation(err)
		m.noticeOnSuccess(accepted)(err)
	})
}

// submit takes what was typed: a slash command, a shell command, or a prompt.
func (m *model) submit(typed string) tea.Cmd {
	if line, isCommand := strings.CutPrefix(typed, "!"); isCommand && !m.input.startsWithPaste(typed) {
		return m.runCommand(strings.TrimSpace(line))
	}
	name, rest := splitCommand(typed)
	if i := slices.IndexFunc(slashCommands(), func(c slashCommand) bool { return c.name == name }); i >= 0 {
		return slashCommands()[i].run(m, rest)
	}
	if name != "" && !slices.ContainsFunc(m.skills(), func(s match) bool { return s.text == name }) {
		m.input.restore(typed)
		m.fail(errNoCommand(name, m.skills()))
		return nil
	}
	return m.send(client.Prompt{Text: typed}, typed)
}

// send sends a prompt. If the session does not take it, what was typed is put back in the field.
func (m *model) send(prompt client.Prompt, typed string) tea.Cmd {
	prompt.Session, prompt.Settings = m.id, m.settings(prompt.Settings)
	m.sending, m.chat.top = append(m.sending, prompt.Text), nil
	own, dir := m.input.withoutPastes(prompt.Text), m.directory()
	var warnings []string
	return m.act(func(ctx context.Context) error {
		in, err := dir(ctx)
		if err != nil {
			return err
		}
		warnings = attach(&prompt, own, in)
		prompt.Note = text.Clip(strings.Join(warnings, "; "), 900)
		receipt, err := m.backend.Send(ctx, prompt)
		if receipt.Warning != "" && (prompt.Goal || strings.HasPrefix(prompt.Text, "/")) {
			warnings = append(warnings, receipt.Warning)
		}
		return err
	}, func(err error) {
		if err != nil {
			m.input.restore(typed)
		} else if len(warnings) > 0 {
			m.notice = notice{text: "Warning: " + strings.Join(warnings, "; ") + "."}
		}
		m.noteCreation(err)
		m.sending = m.sending[min(1, len(m.sending)):] // From now on the session itself shows it.
	})
}

// directory gives an action the session's, which is not known while the session is loading.
func (m *model) directory() func(context.Context) (string, error) {
	id, known := m.id, m.Session.Cwd
	return func(ctx context.Context) (string, error) {
		if known != "" {
			return known, nil
		}
		found, err := m.backend.Status(ctx, id)
		return cmp.Or(found.Session, &client.Session{}).Cwd, err
	}
}

func (m *model) interrupt() tea.Cmd {
	id := m.id
	return m.act(func(ctx context.Context) error { return m.backend.Interrupt(ctx, id) }, func(error) {})
}

func (m *model) stop(id client.ID) tea.Cmd {
	return m.act(func(ctx context.Context) error {
		return m.backend.Stop(ctx, id)
	}, m.noticeOnSuccess("Stopped "+string(id)+"."))
}

func (m *model) resume(ids []client.ID) tea.Cmd {
	if len(ids) == 0 {
		m.notice = notice{text: "Nothing has failed."}
		return nil
	}
	return m.act(func(ctx context.Context) (err error) {
		for _, id := range ids {
			_, resumeErr := m.backend.Resume(ctx, client.ResumeRequest{ID: id})
			err = cmp.Or(err, resumeErr)
		}
		return err
	}, m.noticeOnSuccess("Resumed."))
}
