package server

import (
	"context"
	"database/sql"
	"errors"
)

// Shrink gives the room that deleted runs had in the databases back to the disk.
func (s *Server) Shrink(ctx context.Context) (err error) {
	for _, database := range s.databases {
		err = errors.Join(err, shrink(ctx, database))
	}
	return err
}

func shrink(ctx context.Context, database *sql.DB) error {
	for {
		var freePages, mode int
		err := database.QueryRowContext(ctx, "SELECT * FROM pragma_freelist_count, pragma_auto_vacuum").Scan(&freePages, &mode)
		if err != nil {
			return err
		}
		if freePages == 0 {
			_, err := database.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
			return err
		}
		// Each step is short, since Temporal waits meanwhile. But a database of formats 1 to 6 cannot take steps until
		// it has been rewritten whole.
		step := "PRAGMA incremental_vacuum(1000)"
		if mode == 0 {
			step = "PRAGMA auto_vacuum = incremental; VACUUM"
		}
		if _, err := database.ExecContext(ctx, step); err != nil {
			return err
		}
	}
}
