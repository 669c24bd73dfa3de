package online

import (
	"context"
	"errors"
	"regexp"

	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/inspect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

var (
	copyName = regexp.MustCompile(conn.HiddenPrefix + `[0-9a-f]{24}`)
	// swappedOut is the name that the tool gives to the table that its copy has replaced.
	swappedOut = regexp.MustCompile(`^_.+_old$`)
)

// CleanUp removes what the tool has left: its triggers, its copy, or the table that the copy has replaced.
// It drops the named copies even if no trigger leads to them.
func CleanUp(ctx context.Context, c *conn.Conn, copies ...string) error {
	triggers := map[string][]string{}
	copyOf := map[string]string{}
	query := "SELECT event_object_table, trigger_name, action_statement FROM information_schema.triggers WHERE "
	err := c.EachRow(ctx, query+inspect.IsToolsTrigger+" AND "+c.Here("trigger_schema"), func(row []string) {
		triggers[row[0]] = append(triggers[row[0]], "DROP TRIGGER "+syntax.Quote(row[1]))
		copyOf[row[0]] = copyName.FindString(row[2])
	})
	if err != nil {
		return err
	}
	for table, drops := range triggers {
		if err := dropCopy(ctx, c, table, copyOf[table], drops); err != nil {
			return err
		}
	}
	for _, name := range copies {
		if err := c.RunDDL(ctx, "DROP TABLE IF EXISTS "+syntax.Quote(name)); err != nil {
			return err
		}
	}
	return nil
}

// dropCopy works under one lock, so that a tool which still runs cannot swap in a copy that has lost its triggers.
func dropCopy(ctx context.Context, c *conn.Conn, table, copied string, drops []string) error {
	err := c.LockTables(ctx, []schema.Name{{Name: table}, {Name: copied}})
	switch {
	case conn.HasNumber(err, conn.ErrNoSuchTable) && swappedOut.MatchString(table):
		return c.RunDDL(ctx, "DROP TABLE IF EXISTS "+syntax.Quote(table))
	case conn.HasNumber(err, conn.ErrNoSuchTable):
		return c.Run(ctx, drops...)
	case err != nil:
		return err
	}
	err = c.Run(ctx, append(drops, "DROP TABLE "+syntax.Quote(copied))...)
	return errors.Join(err, c.LockTables(ctx, nil))
}
