package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// listedSessions is how many the list of sessions shows.
const listedSessions = 200

// sessionPicker lists this directory's chats, and then all other sessions. What is typed is looked for in their titles
// and their conversations.
func (m *model) sessionPicker(query string) screen {
	var (
		rows     []client.Session
		searched *string // what the rows were read for
	)
	dir := m.Session.Cwd
	sessions := &list[client.Session]{
		title: "Sessions", keys: "enter open · ctrl+r rename", empty: "No session was found.", row: sessionRow,
		act: (*model).onSessionKey,
	}
	var p *picker[client.Session]
	sessions.isStale = func(*model) bool { return searched != nil && *searched != p.query }
	sessions.read = func(m *model) reader {
		wanted := p.query
		return func(ctx context.Context) (func(), error) {
			found, err := findSessions(ctx, m.backend, dir, strings.TrimSpace(wanted))
			return func() { rows, searched = found, &wanted }, err
		}
	}
	// Until a search has ended there are no rows, so Enter cannot open one that it is about to take away.
	sessions.items = func(*model) ([]client.Session, bool) {
		if searched == nil || *searched != p.query {
			return nil, false
		}
		return rows, true
	}
	sessions.header = func(*model) []string {
		if len(rows) < listedSessions {
			return nil
		}
		return []string{faint.Render(fmt.Sprintf(` The newest %d. "skep ls --limit 0" lists all.`, listedSessions))}
	}
	p = newPicker(sessions, nil)
	p.query = query
	return p
}

func findSessions(ctx context.Context, backend Backend, dir, search string) ([]client.Session, error) {
	// The directory may have gone, or be on another host. The second list then has its chats too.
	here, _ := backend.ListWith(ctx, client.ListOptions{Limit: listedSessions / 2, Dir: dir, OnlyChats: true, Search: search})
	others, err := backend.ListWith(ctx, client.ListOptions{Limit: listedSessions, Search: search})
	return append(here, slices.DeleteFunc(others, func(other client.Session) bool {
		return slices.ContainsFunc(here, func(chat client.Session) bool { return chat.SessionID == other.SessionID })
	})...), err
}

func sessionRow(m *model, s client.Session, width int) string {
	where, title := text.OneLine(filepath.Base(s.Cwd), 20), text.OneLine(s.Title, 200)
	if s.Cwd == m.Session.Cwd {
		where = "here"
	}
	if s.ForkOf != "" {
		title = "fork: " + title
	}
	state := string(cmp.Or(s.Outcome, s.Status))
	if s.SessionID == m.id {
		state = "this one"
	}
	return spread(cell(string(wire.Root(s.SessionID)), 10)+" "+cell(state, 10)+" "+title,
		faint.Render(where+s.UpdatedAt.Local().Format("  _2 Jan 15:04 ")), width)
}

func (m *model) onSessionKey(key string, s client.Session) tea.Cmd {
	switch key {
	case "enter":
		return m.switchSession(s.SessionID)
	case "ctrl+r":
		m.askTitle(s)
	}
	return nil
}

func (m *model) askTitle(s client.Session) {
	rename := func(title string) tea.Cmd { return m.rename(s.SessionID, title) }
	m.dialog = &dialog{
		title: "Rename " + string(wire.Root(s.SessionID)), writing: true,
		choices: []choice{{key: "r", label: "in place of: " + text.OneLine(s.Title, 200), asks: "Title", pick: rename}},
	}
}

func (m *model) renameCommand(title string) tea.Cmd {
	switch {
	case !m.exists:
		m.fail(errors.New("this session has had no prompt yet"))
	case title == "":
		m.askTitle(*m.Session)
	default:
		return m.rename(m.id, title)
	}
	return nil
}

func (m *model) rename(id client.ID, title string) tea.Cmd {
	return m.act(func(context.Context) error { return m.backend.Rename(id, title) }, m.noticeOnSuccess("Renamed."))
}
