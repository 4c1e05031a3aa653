package snapshot

import (
	"os"
	"time"

	"github.com/skep/skep/internal/sys/disk"
)

// While no engine runs, a span stays open and the person may go on with their own work. The time of an open span's
// file says when its work was last known to be going on, so that what changed after that is not taken for its doing.

// thisEngine tells this process from the one that it has replaced.
var thisEngine = time.Now().UnixNano()

// shortDowntime is as long as a restart takes. It counts as a part of the work.
const shortDowntime = 30 * time.Second

// unwatchedSince is when an open span was last known to be at work. It is zero unless a long downtime has followed.
func (r Repository) unwatchedSince(span Span) time.Time {
	info, err := os.Stat(r.spanFile(span.Owner, span.Key, openSuffix))
	if err != nil || span.Engine == thisEngine || time.Since(info.ModTime()) < shortDowntime {
		return time.Time{}
	}
	return info.ModTime()
}

// carryOn makes an open span this engine's.
func (r Repository) carryOn(span Span) error {
	if span.Engine == thisEngine {
		return nil
	}
	span.Engine = thisEngine
	return disk.WriteJSONUnsynced(r.spanFile(span.Owner, span.Key, openSuffix), span)
}

// NoteWork records that a span which many calls share was at work until some time.
func (r Repository) NoteWork(call Call, until time.Time) {
	path := r.spanFile(call.Owner, call.Key, openSuffix)
	if info, err := os.Stat(path); err == nil && info.ModTime().Before(until) {
		_ = os.Chtimes(path, until, until) // Without it, more of its changes are in doubt.
	}
}
