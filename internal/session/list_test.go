package session_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// addSession stores one that is older than "s" by so many hours.
func addSession(t *testing.T, s sessiontest.Session, record session.Record, hours time.Duration) {
	record.Created = s.Scope.Session.Created.Add(-hours * time.Hour)
	require.NoError(t, record.Save(s.Home))
	require.NoError(t, runs.RecordFile(s.Home, record.ID).Write(runs.Record{}))
}

func listed(t *testing.T, s sessiontest.Session, selection session.Selection) (ids []skeptype.ID) {
	sessions, err := session.List(t.Context(), s.Connection(), selection)
	require.NoError(t, err)
	for _, found := range sessions {
		ids = append(ids, found.SessionID)
	}
	return ids
}

func begin(t *testing.T, s sessiontest.Session, id skeptype.ID) {
	require.NoError(t, s.Scope.Caller.Save(s.Home, id))
	run := s.Run(id)
	run.RunID, run.Kind = "first", wire.KindSession
	_, err := session.BeginRun(t.Context(), run, wire.RunStart{})
	require.NoError(t, err)
}

// manySessions has, from the newest: s, fire, elsewhere, old and oldest.
func manySessions(t *testing.T) (s sessiontest.Session, dir string) {
	s = sessiontest.New(t)
	dir = s.Scope.Session.Dir
	addSession(t, s, session.Record{ID: "old", Dir: dir}, 30)
	addSession(t, s, session.Record{ID: "fire", Dir: dir, Cron: "nightly"}, 1)
	addSession(t, s, session.Record{ID: "oldest", Dir: dir}, 9000)
	addSession(t, s, session.Record{ID: "elsewhere", Dir: t.TempDir()}, 2)
	return s, dir
}

func TestALimitKeepsTheNewestSessions(t *testing.T) {
	s, _ := manySessions(t)
	all := []skeptype.ID{"s", "fire", "elsewhere", "old", "oldest"}
	assert.Equal(t, all, listed(t, s, session.Selection{}))
	for limit := 1; limit < 7; limit++ {
		assert.Equal(t, all[:min(limit, len(all))], listed(t, s, session.Selection{Limit: limit}))
	}
}

func TestADirectoryListsFirstTheSessionThatWasLastGivenWork(t *testing.T) {
	s, dir := manySessions(t)
	assert.Equal(t, []skeptype.ID{"s", "old", "oldest"}, listed(t, s, session.Selection{Dir: dir}))

	begin(t, s, "oldest")
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(dir, link))
	assert.Equal(t, []skeptype.ID{"oldest", "s", "old"}, listed(t, s, session.Selection{Dir: link}))
}

func TestASessionThatHasMovedIsListedOnlyInItsNewDirectory(t *testing.T) {
	s, dir := manySessions(t)
	moved := s.Scope.Session
	moved.Dir = t.TempDir()
	require.NoError(t, moved.Save(s.Home))
	assert.Equal(t, []skeptype.ID{"old"}, listed(t, s, session.Selection{Dir: dir, Limit: 1}))
	assert.Equal(t, []skeptype.ID{"s"}, listed(t, s, session.Selection{Dir: moved.Dir}))
}

func TestAHomeWithNoIndexGetsOne(t *testing.T) {
	s, dir := manySessions(t)
	require.NoError(t, store.Top(s.Home).At(".index").RemoveAll())
	assert.Equal(t, []skeptype.ID{"s", "fire"}, listed(t, s, session.Selection{Limit: 2}))
	assert.Equal(t, []skeptype.ID{"s", "old", "oldest"}, listed(t, s, session.Selection{Dir: dir}))
}

func TestAnEntryWhoseSessionIsGoneTakesNoPlaceInAList(t *testing.T) {
	s, _ := manySessions(t)
	require.NoError(t, store.Of(s.Home, "fire").RemoveAll())
	assert.Equal(t, []skeptype.ID{"s", "elsewhere"}, listed(t, s, session.Selection{Limit: 2}))
}

func TestADirectoryThatHasMovedAndLeftALinkKeepsItsSessions(t *testing.T) {
	s, dir := manySessions(t)
	require.Len(t, listed(t, s, session.Selection{Dir: dir}), 3)
	moved := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, errors.Join(os.Rename(dir, moved), os.Symlink(moved, dir)))
	assert.Equal(t, []skeptype.ID{"s", "old", "oldest"}, listed(t, s, session.Selection{Dir: moved}))
	assert.Empty(t, listed(t, s, session.Selection{Dir: moved, WithSwarms: true}))
}

func TestASessionThatAnOlderClientMadeIsEnteredWhenItRuns(t *testing.T) {
	s := sessiontest.New(t)
	require.NoError(t, session.CompleteIndex(s.Home))
	record := session.Record{ID: "late", Dir: s.Scope.Session.Dir, Created: time.Now()}
	require.NoError(t, session.RecordFile(s.Home, "late").Write(record))
	begin(t, s, "late")
	assert.Equal(t, []skeptype.ID{"late"}, listed(t, s, session.Selection{Limit: 1}))
}
