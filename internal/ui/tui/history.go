package tui

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// prompts lists the person's own in the conversation, oldest first.
func (s snapshot) prompts() (prompts []string) {
	for _, message := range s.Conversation.Messages {
		if message.Origin == skeptype.OriginPerson {
			prompts = append(prompts, message.Content)
		}
	}
	return prompts
}

// history lists what can be recalled, oldest first. What was typed here includes commands, and prompts that were undone.
func (m *model) history() []string { return keepLatest(slices.Concat(m.prompts(), m.input.sent)) }

// keepLatest leaves only the last of entries that are the same.
func keepLatest(entries []string) (kept []string) {
	known := map[string]bool{}
	for _, entry := range slices.Backward(entries) {
		if !known[entry] {
			kept, known[entry] = append(kept, entry), true
		}
	}
	slices.Reverse(kept)
	return kept
}

// searchedChats is how many of the directory's latest chats a search of the history reads.
const searchedChats = 20

// historyPicker has this session's entries at once, and those of the directory's other chats when they have been read.
func (m *model) historyPicker() screen {
	own, dir := m.history(), m.Session.Cwd
	var rows []string
	show := func(earlier []string) {
		rows = keepLatest(slices.Concat(earlier, own))
		slices.Reverse(rows)
	}
	show(nil)
	read := func(m *model) reader {
		return func(ctx context.Context) (func(), error) {
			earlier, err := promptsIn(ctx, m.backend, dir)
			return func() { show(earlier) }, err
		}
	}
	return newPicker(&list[string]{
		title: "History", keys: "enter puts it in the field", empty: "No earlier prompt has those words.", source: source{read: read},
		items: func(*model) ([]string, bool) { return rows, true },
		row:   func(_ *model, entry string, width int) string { return cell(entry, width) },
		act: onEnter(func(m *model, entry string) tea.Cmd {
			m.input.restore(entry)
			return nil
		}),
	}, func(entry string) string { return entry })
}

func promptsIn(ctx context.Context, backend Backend, dir string) (prompts []string, _ error) {
	chats, err := backend.ListWith(ctx, client.ListOptions{Dir: dir, OnlyChats: true, Limit: searchedChats})
	for _, chat := range slices.Backward(chats) {
		said, _ := backend.Conversation(ctx, chat.SessionID, client.Conversation{}) // A damaged one hides no other.
		prompts = append(prompts, snapshot{skeptype.Snapshot{Conversation: said}}.prompts()...)
	}
	return prompts, err
}
