package server

import (
	"cmp"
	"context"
	"database/sql/driver"

	lru "github.com/hashicorp/golang-lru/v2"
)

// keptStatements is well above the hundred or so that Temporal uses again and again.
const keptStatements = 512

// reusingConnector opens connections that prepare each statement once. SQLite's driver would do that at every use.
type reusingConnector struct {
	driver driver.Driver
	source string
}

func (c reusingConnector) Driver() driver.Driver { return c.driver }

func (c reusingConnector) Connect(context.Context) (driver.Conn, error) {
	opened, err := c.driver.Open(c.source)
	if err != nil {
		return nil, err
	}
	kept, _ := lru.NewWithEvict(keptStatements, func(_ string, old statement) { _ = old.Close() })
	return &reusingConn{sqliteConn: opened.(sqliteConn), kept: kept}, nil
}

// sqliteConn and statement are what is used of the driver's own types.
type (
	sqliteConn interface {
		driver.Conn
		driver.ConnBeginTx
		driver.SessionResetter
		driver.Validator
	}
	statement interface {
		driver.Stmt
		driver.StmtExecContext
		driver.StmtQueryContext
	}
)

// reusingConn relies on Temporal to read a query's rows to their end before it makes that query again.
type reusingConn struct {
	sqliteConn
	kept *lru.Cache[string, statement]
}

func (c *reusingConn) statementFor(query string) (statement, error) {
	if known, found := c.kept.Get(query); found {
		return known, nil
	}
	prepared, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	c.kept.Add(query, prepared.(statement))
	return prepared.(statement), nil
}

// The driver starts a goroutine for each statement that can be cancelled, and drops the connection if one is.
// These statements are too short for that to be worth it, so their context is only checked beforehand.

func (c *reusingConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return c.sqliteConn.BeginTx(context.WithoutCancel(ctx), options)
}

func (c *reusingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	prepared, err := c.statementFor(query)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return prepared.ExecContext(context.WithoutCancel(ctx), args)
}

func (c *reusingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	prepared, err := c.statementFor(query)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return prepared.QueryContext(context.WithoutCancel(ctx), args)
}

func (c *reusingConn) Close() error {
	c.kept.Purge()
	return c.sqliteConn.Close()
}
