package conn

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/schemactl/schemactl/dialect"
)

// buildProgress gives each of the slow phases of a concurrent build its usual share of the time.
const buildProgress = `SELECT start + share *
  coalesce(tuples_done::float / nullif(tuples_total, 0), blocks_done::float / nullif(blocks_total, 0), 0)
FROM pg_stat_progress_create_index JOIN (VALUES ('building index', 0, 0.7), ('building index: scanning table', 0, 0.4),
  ('building index: loading tuples in tree', 0.5, 0.2), ('index validation: scanning index', 0.7, 0.1),
  ('index validation: scanning table', 0.8, 0.2)) phases(phase, start, share) USING (phase) WHERE pid = %d`

// watchBuild reports how far another session is with its index, until stop is called. It gives up quietly, as the build does not need it.
func (db *Database) watchBuild(ctx context.Context, pid uint32) (stop func()) {
	const every = 500 * time.Millisecond
	ctx, cancel := context.WithCancel(ctx)
	waited := func() bool {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(every):
			return true
		}
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		if !waited() {
			return
		}
		conn, err := Connect(ctx, db.config)
		if err != nil {
			return
		}
		defer Disconnect(conn)
		for ok := true; ok; ok = waited() {
			records, _ := Link{conn}.Records(ctx, fmt.Sprintf(buildProgress, pid))
			for _, r := range records {
				done, _ := strconv.ParseFloat(r[0], 64) // the server wrote it
				dialect.ReportProgress(ctx, done)
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}
