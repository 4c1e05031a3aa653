package server

import (
	"database/sql"
	"errors"
	"net/url"
	"reflect"

	"github.com/jmoiron/sqlx"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	persistence "go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/resolver"
)

// With anything less than a full sync, a power cut can lose commits.
var pragmas = []string{"journal_mode=wal", "synchronous=2", "cache_size=-12000", "wal_autocheckpoint=4000"}

// connect opens the one connection to a database that Temporal and skep then share.
//
// Temporal's SQLite plugin takes no driver and no connection from outside. But it keeps one handle for each database
// as long as the process lives, so this has it make that handle, and puts the connection there.
func connect(path string) (*config.SQL, *sql.DB, error) {
	settings := sqlite(path, map[string]string{"mode": "rw"})
	opened, err := persistence.NewSQLDB(sqlplugin.DbKindUnknown, settings, resolver.NewNoopResolver(),
		log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return nil, nil, err
	}
	field := reflect.ValueOf(opened).Elem().FieldByName("db")
	if !field.IsValid() || field.Type() != reflect.TypeFor[*sqlx.DB]() {
		return nil, nil, errors.New("this version of Temporal keeps its connection elsewhere")
	}
	handle := (*sqlx.DB)(field.UnsafePointer())
	if err := handle.Close(); err != nil {
		return nil, nil, err
	}
	options := url.Values{"mode": {"rw"}, "_pragma": pragmas, "_time_format": {"sqlite"}} // The format is the plugin's.
	source := url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}
	handle.DB = sql.OpenDB(reusingConnector{driver: handle.Driver(), source: source.String()})
	handle.SetMaxOpenConns(1)
	return settings, handle.DB, nil
}
