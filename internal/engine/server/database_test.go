package server

import (
	"database/sql"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
)

func openHome(t *testing.T) (h home.Home, main, index *sql.DB) {
	h = home.Home{Dir: t.TempDir()}
	_, databases, err := openDatabases(h)
	t.Cleanup(func() { assert.NoError(t, closeAll(databases)) })
	require.NoError(t, err)
	return h, databases[0], databases[1]
}

func ask[T any](t *testing.T, database *sql.DB, query string, arguments ...any) (answer T) {
	require.NoError(t, database.QueryRow(query, arguments...).Scan(&answer))
	return answer
}

func do(t *testing.T, database *sql.DB, script string) {
	_, err := database.Exec(script)
	require.NoError(t, err)
}

func TestEveryCommitIsSynced(t *testing.T) {
	_, main, index := openHome(t)
	for _, database := range []*sql.DB{main, index} {
		assert.Equal(t, 2, ask[int](t, database, "PRAGMA synchronous"))
		assert.Equal(t, "wal", ask[string](t, database, "PRAGMA journal_mode"))
	}
}

func TestAKeptStatementTakesNewArgumentsAndOutlivesAnError(t *testing.T) {
	_, database, _ := openHome(t)
	do(t, database, "CREATE TABLE numbers (n INT PRIMARY KEY)")
	for i, n := range []int{1, 1, 2} {
		_, err := database.Exec("INSERT INTO numbers VALUES (?)", n)
		assert.Equal(t, i == 1, err != nil, "only the repeat fails")
	}
	for other := range keptStatements + 1 { // The oldest are dropped, and prepared again.
		assert.Equal(t, other, ask[int](t, database, fmt.Sprint("SELECT ", other)))
		assert.Equal(t, min(other, 2), ask[int](t, database, "SELECT count(*) FROM numbers WHERE n <= ?", other))
	}
	assert.Equal(t, 1, ask[int](t, database, "SELECT 1"))
}

func TestTheUsualFiltersHaveAnIndex(t *testing.T) {
	_, _, index := openHome(t)
	for _, column := range []string{"status", "workflow_id", "parent_workflow_id", "Keyword01", "Keyword06"} {
		var step [3]int
		var plan string
		query := "EXPLAIN QUERY PLAN SELECT * FROM executions_visibility WHERE namespace_id = 'n' AND " + column + " = 'x'"
		require.NoError(t, index.QueryRow(query).Scan(&step[0], &step[1], &step[2], &plan))
		assert.Contains(t, plan, column+"=?")
	}
}

func TestShrinkingReturnsTheRoomOfDeletedRows(t *testing.T) {
	const fill = `CREATE TABLE filler AS WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 2000)
		SELECT i, zeroblob(5000) FROM n; PRAGMA wal_checkpoint(TRUNCATE); DELETE FROM filler WHERE i > 1`
	for name, prepare := range map[string]string{"today's": "SELECT 1", "format 1": "PRAGMA auto_vacuum = none; VACUUM"} {
		t.Run(name, func(t *testing.T) {
			h, database, _ := openHome(t)
			megabytes := func() (sum int64) {
				for _, path := range []string{h.Engine("temporal.db"), h.Engine("temporal.db-wal")} {
					if info, err := os.Stat(path); disk.Exists(path) && assert.NoError(t, err) {
						sum += info.Size()
					}
				}
				return sum >> 20
			}
			do(t, database, prepare)
			do(t, database, fill)
			require.Greater(t, megabytes(), int64(8))
			require.NoError(t, shrink(t.Context(), database))
			assert.Less(t, megabytes(), int64(2))
			assert.Equal(t, 1, ask[int](t, database, "SELECT count(*) FROM filler"))
		})
	}
}
