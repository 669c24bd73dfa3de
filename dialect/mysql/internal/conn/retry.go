package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
)

const (
	// While DDL waits for a table, so does everybody else. The servers count that wait in whole seconds, so it is watched from outside.
	shortWait    = 150 * time.Millisecond
	watchEvery   = 25 * time.Millisecond
	reportEvery  = 500 * time.Millisecond
	longestPause = 5 * time.Second
)

var errWaited = errors.New("it has waited for a table")

// RunDDL runs a statement that needs a table to itself. If the session is online, the statement
// gives up after a short wait for that, and is tried again until the lock-timeout has passed.
func (c *Conn) RunDDL(ctx context.Context, sql string) error {
	if !c.Online {
		return c.Run(ctx, sql)
	}
	patience := c.DB.Address.Patience()
	deadline := time.Now().Add(patience)
	for pause := shortWait; ; pause = min(2*pause, longestPause) {
		holders, err := c.try(ctx, sql)
		if !errors.Is(err, errWaited) && !HasNumber(err, errLockTimeout, ErrDeadlock) {
			return err
		}
		if time.Now().Add(pause).After(deadline) {
			return fmt.Errorf("gave up after %s of trying to get the table from %s; run again when that is done, "+
				"or try for longer with lock-timeout=30m in the URL", patience, cmp.Or(holders, "another session"))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// try stops the statement once it has waited for a table, and then says who has that.
func (c *Conn) try(ctx context.Context, sql string) (holders string, err error) {
	watcher, err := c.DB.Dial(ctx)
	if err != nil {
		return "", err
	}
	defer watcher.Release()
	openGate := func() {}
	if c.Gate != "" {
		if openGate, err = c.closeGate(ctx, c.Gate); err != nil {
			return "", err
		}
		defer openGate()
	}
	attempt, stop := context.WithCancelCause(ctx)
	watcher.Server = c.Server
	var watching sync.WaitGroup
	watching.Go(func() {
		if watcher.watch(attempt, c.id, openGate) {
			holders = watcher.holders(context.WithoutCancel(ctx), c.id)
			stop(errWaited)
		}
	})
	err = c.Run(attempt, sql)
	stop(nil)
	watching.Wait()
	return holders, err
}

// watch reports whether another session has waited for a table for a short while, before the context ends.
func (c *Conn) watch(ctx context.Context, id string, openGate func()) bool {
	query := "SELECT count(*) FROM information_schema.processlist WHERE state LIKE 'Waiting for % lock' AND id = " + id
	reported := time.Now()
	for free := time.Now(); time.Since(free) < shortWait; {
		if time.Since(reported) > reportEvery {
			reported = time.Now()
			c.reportProgress(ctx, id)
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(watchEvery):
		}
		openGate() // by now the statement has asked for that table itself
		if waiting, err := c.FirstRow(context.WithoutCancel(ctx), query); err != nil || waiting[0] == "0" {
			free = time.Now()
		}
	}
	return true
}

// reportProgress says how far another session's ALTER TABLE is, if the server does. MySQL needs its consumer events_stages_current on.
func (c *Conn) reportProgress(ctx context.Context, id string) {
	query := "SELECT 100 * work_completed DIV work_estimated FROM performance_schema.events_stages_current " +
		"JOIN performance_schema.threads USING (thread_id) WHERE processlist_id = " + id
	if c.Flavor == syntax.MariaDB {
		query = "SELECT variable_value DIV 100 FROM information_schema.global_status WHERE variable_name = 'INNODB_ONLINEDDL_PCT_PROGRESS'"
	}
	if percent, err := c.FirstRow(context.WithoutCancel(ctx), query); err == nil && syntax.Atoi(percent[0]) > 0 {
		dialect.ReportProgress(ctx, float64(syntax.Atoi(percent[0]))/100)
	}
}

// holders describes the sessions that keep another waiting, as far as this user may see them. Where
// the server does not list its table locks, those are taken to be the oldest transactions.
func (c *Conn) holders(ctx context.Context, id string) string {
	const session = "SELECT DISTINCT p.id, p.user, p.time, p.command FROM information_schema.processlist p "
	queries := []string{
		session + `JOIN performance_schema.threads t ON t.processlist_id = p.id
			JOIN performance_schema.metadata_locks held ON held.owner_thread_id = t.thread_id AND held.lock_status = 'GRANTED'
			JOIN performance_schema.metadata_locks wanted USING (object_type, object_schema, object_name)
			WHERE wanted.lock_status = 'PENDING' AND object_type = 'TABLE' AND object_schema = DATABASE() AND p.id <> ` + id + " LIMIT 3",
		session + "JOIN information_schema.innodb_trx x ON x.trx_mysql_thread_id = p.id WHERE p.db = DATABASE() AND p.id <> " + id +
			" ORDER BY p.time DESC LIMIT 3",
	}
	var found []string
	for _, query := range queries {
		err := c.EachRow(ctx, query, func(row []string) {
			found = append(found, fmt.Sprintf("connection %s (user %s, %s for %s s)", row[0], row[1], strings.ToLower(row[3]), row[2]))
		})
		if err == nil && found != nil {
			break
		}
	}
	return strings.Join(found, " or ")
}
