package session

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// filter applies a selection's OnlyChats and Search. It goes by the store where it can, since it passes most over.
type filter struct {
	conn      runs.Connection
	onlyChats bool
	wanted    string // in lower case
	open      func() ([]skeptype.ID, error)
}

func newFilter(conn runs.Connection, selection Selection) filter {
	return filter{
		conn: conn, onlyChats: selection.OnlyChats, wanted: strings.ToLower(selection.Search),
		open: sync.OnceValues(func() ([]skeptype.ID, error) { return mayBeOpen(conn.Home) }),
	}
}

// passes is true for a session whose conversation is damaged, since that may have had the text.
func (f filter) passes(ctx context.Context, root skeptype.ID) (bool, error) {
	if !f.onlyChats && f.wanted == "" {
		return true, nil
	}
	record, found, _ := RecordFile(f.conn.Home, root).Read()
	switch {
	case !found || f.onlyChats && (record.IsScript || record.Cron != ""):
		return false, nil
	case strings.Contains(strings.ToLower(record.Title), f.wanted) || strings.EqualFold(string(root), f.wanted):
		return true, nil
	}
	at, err := f.checkpoint(ctx, record.ID)
	if err == nil {
		found, err = conversation.Open(f.conn.Home, record.ID).Mentions(at, f.wanted)
	}
	return found || disk.IsDamage(err), disk.IgnoreDamage(err)
}

// checkpoint asks Temporal only about a session that may be in a turn, or whose format stored no head.
func (f filter) checkpoint(ctx context.Context, id skeptype.ID) (wire.Checkpoint, error) {
	record, _, _ := runs.RecordFile(f.conn.Home, id).Read()
	if open, err := f.open(); err == nil && record.Head != nil && !slices.Contains(open, id) {
		return *record.Head, nil
	}
	return runs.Get(ctx, f.conn, func(r runs.Client) (wire.Checkpoint, error) { return conversation.Checkpoint(ctx, r, id) })
}
