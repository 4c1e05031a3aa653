package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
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
	all.Permission = cmp.Or(change.Permission, all.Permission)
	all.SwarmMode = change.SwarmMode
	return all
}

func (m *model) configure(change client.Settings, accepted string) tea.Cmd {
	id, settings := m.id, m.settings(change)
	return m.act(func(ctx context.Context) error { return m.backend.Configure(ctx, id, settings) }, func(err error) {
		m.exists = m.exists || err == nil
		m.noticeOnSuccess(accepted)(err)
	})
}

// submit takes what was typed: a slash command, or a prompt.
func (m *model) submit(typed string) tea.Cmd {
	name, rest := splitCommand(typed)
	if i := slices.IndexFunc(slashCommands(), func(c slashCommand) bool { return c.name == name }); i >= 0 {
		return slashCommands()[i].run(m, rest)
	}
	if name != "" {
		m.input.restore(typed)
		m.fail(fmt.Errorf("there is no command %s: /help lists them", name))
		return nil
	}
	return m.send(client.Prompt{Text: typed}, typed)
}

// send sends a prompt. If the session does not take it, what was typed is put back in the field.
func (m *model) send(prompt client.Prompt, typed string) tea.Cmd {
	prompt.Session, prompt.Settings = m.id, m.settings(prompt.Settings)
	m.sending, m.chat.top = append(m.sending, prompt.Text), nil
	return m.act(func(ctx context.Context) error {
		_, err := m.backend.Send(ctx, prompt)
		return err
	}, func(err error) {
		if err != nil {
			m.input.restore(typed)
		}
		m.exists = m.exists || err == nil
		m.sending = m.sending[min(1, len(m.sending)):] // From now on the session itself shows it.
	})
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
