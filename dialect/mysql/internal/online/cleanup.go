package online

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/inspect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

var copyName = regexp.MustCompile(CopyPrefix + `[0-9a-f]{24}`)

// interim is the name that a constraint or a trigger has while its own is taken.
func interim(name string) string { return syntax.InterimPrefix + name }

func isInterim(name string) bool { return strings.HasPrefix(name, syntax.InterimPrefix) }

func hasInterimName(table schema.Table) bool {
	return slices.ContainsFunc(table.ForeignKeys, func(key schema.ForeignKey) bool { return isInterim(key.Name) }) ||
		slices.ContainsFunc(table.Checks, func(check schema.Check) bool { return isInterim(check.Name) })
}

// IsUnfinished reports whether a copy is under way, or was stopped. A user who may not see its triggers must leave it alone.
func IsUnfinished(seen *inspect.Result) bool {
	hasInterimKeys := seen.HasYieldingKeys || slices.ContainsFunc(seen.Schema.Tables, hasInterimName)
	return seen.HasCopies || hasInterimKeys && !seen.IsUnseen(schema.ObjectID{Kind: schema.Trigger})
}

// CleanUp takes back a copy that was stopped before its swap, and finishes one that was stopped after it.
func CleanUp(ctx context.Context, c *conn.Conn) error {
	if err := tidy(ctx, c); err != nil {
		return err
	}
	return restoreChecks(ctx, c)
}

// restoreChecks copies a table once more, which is the only way to rename its checks beside writers.
func restoreChecks(ctx context.Context, c *conn.Conn) error {
	if _, err := exec.LookPath(tool); err != nil {
		return nil //nolint:nilerr // the checks hold under any name
	}
	tables, err := tablesWithInterim(ctx, c, "CHECK", syntax.InterimPrefix)
	for i := 0; err == nil && i < len(tables); i++ {
		var g *group
		if g, err = readGroup(ctx, c, []Alter{{table: tables[i]}}, nil); err == nil {
			err = g.replace(ctx)
		}
	}
	return err
}

func tablesWithInterim(ctx context.Context, c *conn.Conn, kind, prefix string) ([]string, error) {
	return column(ctx, c, "SELECT DISTINCT table_name FROM information_schema.table_constraints WHERE "+c.Here("table_schema")+
		" AND constraint_type = '"+kind+"' AND "+inspect.StartsWith("constraint_name", prefix)+
		" AND NOT "+inspect.StartsWith("table_name", CopyPrefix))
}

// feeder is a trigger that writes to a copy.
type feeder struct{ name, table, copied string }

func listFeeders(ctx context.Context, c *conn.Conn) (feeders []feeder, err error) {
	query := "SELECT trigger_name, event_object_table, action_statement FROM information_schema.triggers WHERE " +
		inspect.IsToolsTrigger + " AND " + c.Here("trigger_schema") + " ORDER BY event_manipulation = 'INSERT' DESC"
	err = c.EachRow(ctx, query, func(row []string) { feeders = append(feeders, feeder{row[0], row[1], copyName.FindString(row[2])}) })
	return feeders, err
}

// tidy works only from the catalog, in an order that keeps the application working after each statement.
func tidy(ctx context.Context, c *conn.Conn) error {
	lock := syntax.QuoteText(toolLock(c))
	free, err := c.FirstRow(ctx, "SELECT GET_LOCK("+lock+", "+syntax.Seconds(c.DB.Address.Patience())+") AND RELEASE_LOCK("+lock+")")
	if err == nil && free[0] != "1" {
		return fmt.Errorf("%s is still at work for a run that has stopped; end it, and run again", tool)
	}
	if err != nil {
		return err
	}
	feeders, err := listFeeders(ctx, c)
	if err != nil {
		return err
	}
	hidden, err := column(ctx, c, "SELECT table_name FROM information_schema.tables WHERE "+c.Here("table_schema")+
		" AND "+inspect.StartsWith("table_name", CopyPrefix))
	if err != nil {
		return err
	}
	feeders = slices.DeleteFunc(feeders, func(f feeder) bool { return slices.Contains(hidden, f.table) })
	// The first trigger of each copy is that for INSERT, which is on the table that it is a copy of.
	fed := spell.Each(feeders, func(f feeder) string { return f.table })
	err = restoreKeys(ctx, c, fed, func(key *schema.ForeignKey) {
		syntax.Unyield(key)
		if at := slices.IndexFunc(feeders, func(f feeder) bool { return f.copied == key.Parent.Name }); at >= 0 {
			key.Name = strings.TrimPrefix(key.Name, syntax.InterimPrefix)
			key.Parent.Name = feeders[at].table
		}
	})
	if err != nil {
		return err
	}
	if err := dropHidden(ctx, c, hidden, feeders); err != nil {
		return err
	}
	tables, err := column(ctx, c, "SELECT DISTINCT event_object_table FROM information_schema.triggers WHERE "+c.Here("trigger_schema")+
		" AND "+inspect.StartsWith("trigger_name", syntax.InterimPrefix))
	for i := 0; err == nil && i < len(tables); i++ {
		err = restoreTriggers(ctx, c, tables[i])
	}
	if err != nil {
		return err
	}
	return restoreKeys(ctx, c, nil, func(key *schema.ForeignKey) { key.Name = strings.TrimPrefix(key.Name, syntax.InterimPrefix) })
}

func dropKeySQL(key schema.ForeignKey) string { return "DROP FOREIGN KEY " + syntax.Quote(key.Name) }

// dropHidden drops the foreign keys first, since the rows of a table that is no longer fed would be in the application's way.
func dropHidden(ctx context.Context, c *conn.Conn, hidden []string, feeders []feeder) error {
	var keys, triggers, tables []string
	for _, name := range hidden {
		table, err := readTable(ctx, c, name)
		if err != nil {
			return err
		}
		keys = append(keys, syntax.AlterSQL(name, spell.Each(table.ForeignKeys, dropKeySQL)...))
		tables = append(tables, "DROP TABLE "+syntax.Quote(name))
	}
	involved := slices.Clone(hidden)
	for _, f := range feeders {
		triggers = append(triggers, "DROP TRIGGER "+syntax.Quote(f.name))
		involved = append(involved, f.table)
	}
	if err := unchecked(ctx, c, involved, append(keys, triggers...)...); err != nil {
		return err
	}
	return runAll(ctx, c, tables...)
}

// restoreKeys changes the foreign keys of the visible tables that have any under an interim name.
func restoreKeys(ctx context.Context, c *conn.Conn, parents []string, change func(*schema.ForeignKey)) error {
	names, err := tablesWithInterim(ctx, c, "FOREIGN KEY", syntax.InterimStem)
	for i := 0; err == nil && i < len(names); i++ {
		var table schema.Table
		if table, err = readTable(ctx, c, names[i]); err == nil {
			err = changeKeys(ctx, c, &table, parents, change)
		}
	}
	return err
}

// changeKeys replaces in one statement the foreign keys that change gives another name. parents holds any new ones.
func changeKeys(ctx context.Context, c *conn.Conn, table *schema.Table, parents []string, change func(*schema.ForeignKey)) error {
	var pins, clauses []string
	for _, key := range table.ForeignKeys {
		old := key
		change(&key)
		if key.Name == old.Name {
			continue
		}
		clauses = append(clauses, dropKeySQL(old), "ADD "+syntax.ForeignKeySQL(&key))
		// An index that the server made for a key would take the name of the next, unless it has been renamed.
		for i := range table.Indexes {
			index := syntax.Quote(table.Indexes[i].Name)
			if syntax.MayBeServersOwn(&table.Indexes[i], key.Columns) {
				pins = append(pins, syntax.AlterSQL(table.Name, "RENAME INDEX "+index+" TO "+index))
			}
		}
	}
	if clauses == nil {
		return nil
	}
	return unchecked(ctx, c, append([]string{table.Name}, parents...),
		append(pins, syntax.AlterSQL(table.Name, append(clauses, "ALGORITHM=INPLACE")...))...)
}

// unchecked runs quick statements under a lock, and has the server look for no orphans.
func unchecked(ctx context.Context, c *conn.Conn, tables []string, statements ...string) error {
	statements = spell.Present(statements)
	if len(statements) == 0 {
		return nil
	}
	return c.With(ctx, []syntax.Setting{{Name: "foreign_key_checks", Value: "0"}}, func() error {
		return locked(ctx, c, tables, func() error { return c.Run(ctx, statements...) })
	})
}

// runAll passes over those that are empty.
func runAll(ctx context.Context, c *conn.Conn, statements ...string) error {
	for _, sql := range spell.Present(statements) {
		if err := c.RunDDL(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

func column(ctx context.Context, c *conn.Conn, query string) (values []string, err error) {
	err = c.EachRow(ctx, query, func(row []string) { values = append(values, row[0]) })
	return values, err
}

func readTable(ctx context.Context, c *conn.Conn, name string) (schema.Table, error) {
	shown, err := c.FirstRow(ctx, "SHOW CREATE TABLE "+syntax.Quote(name))
	if err != nil {
		return schema.Table{}, err
	}
	table, _ := inspect.ParseTable(c.Server, shown[1])
	return table, nil
}
