package server

import (
	"database/sql"
	"regexp"
	"strings"
)

// usedIndex matches the indexes that skep's queries and the UI's usual filters need. Temporal makes about seventy, and
// each one slows every start and end of a run. A filter on any other column still works, by reading the runs in order.
var usedIndex = regexp.MustCompile(`^(default_idx|by_status|by_(parent_)?workflow_id|by_keyword_0[1-6])$`)

func dropSpareIndexes(database *sql.DB) error {
	var names string
	err := database.QueryRow(`SELECT group_concat(name, ' ') FROM sqlite_master
		WHERE type = 'index' AND tbl_name = 'executions_visibility' AND sql IS NOT NULL`).Scan(&names)
	script := ""
	for name := range strings.FieldsSeq(names) {
		if !usedIndex.MatchString(name) {
			script += "DROP INDEX " + name + ";"
		}
	}
	if err != nil || script == "" {
		return err
	}
	_, err = database.Exec("BEGIN;" + script + "COMMIT")
	return err
}
