// Package online alters a table that is in use: by the server where it can do
// that beside writers, and otherwise through pt-online-schema-change.
package online

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Alter is an ALTER TABLE that must not keep writers out.
type Alter struct{ table, clauses string }

// ParseAlter recognises the statement by its first clause, [syntax.NoLock].
func ParseAlter(sql string) (_ Alter, ok bool) {
	if !strings.HasPrefix(sql, "ALTER TABLE ") {
		return Alter{}, false
	}
	c := sqltext.MySQL.Cursor(sql)
	c.Accept("ALTER", "TABLE")
	table := c.Next().Value()
	if !c.Accept("LOCK", "=", "NONE") {
		return Alter{}, false
	}
	c.Accept(",")
	return Alter{table, c.Remainder()}, true
}

// The errors by which the servers say that they cannot alter a table in the way that was asked.
const (
	errNotSupported       = 1845
	errNotSupportedReason = 1846
	errTooManyVersions    = 4092 // MySQL, after 64 instant changes
	errRowTooLarge        = 4080 // likewise
)

// Run asks the server for the cheapest way first.
func (a Alter) Run(ctx context.Context, c *conn.Conn) (err error) {
	separator := ", "
	if sqltext.MySQL.Cursor(a.clauses).AtAny("PARTITION", "REMOVE") {
		separator = " "
	}
	for _, way := range []string{"ALGORITHM=INSTANT", "ALGORITHM=INPLACE, " + syntax.NoLock} {
		err = c.RunDDL(ctx, "ALTER TABLE "+syntax.Quote(a.table)+" "+way+separator+a.clauses)
		if !conn.HasNumber(err, errNotSupported, errNotSupportedReason, errTooManyVersions, errRowTooLarge) {
			return conn.UnknownIfLost(err)
		}
	}
	obstacle, failure := a.obstacle(ctx, c)
	if failure != nil {
		return failure
	}
	if obstacle != "" {
		return fmt.Errorf("the server cannot do this online (%s), and %s %s; without `--online` it is done while writers wait",
			strings.TrimSuffix(conn.ServerMessage(err), "."), tool, obstacle)
	}
	return a.copy(ctx, c)
}

// obstacle says why the tool cannot copy the table safely, if it cannot.
func (a Alter) obstacle(ctx context.Context, c *conn.Conn) (string, error) {
	if _, err := exec.LookPath(tool); err != nil {
		return "is not installed (it comes with percona-toolkit)", nil //nolint:nilerr // that is the obstacle
	}
	table, err := a.read(ctx, c)
	if err != nil {
		return "", err
	}
	facts, err := c.FirstRow(ctx, fmt.Sprintf(`SELECT
		(SELECT count(*) FROM information_schema.triggers WHERE trigger_schema = %s AND event_object_table = %s),
		(SELECT count(*) FROM information_schema.key_column_usage WHERE referenced_table_schema = %[1]s AND referenced_table_name = %[2]s),
		@@time_zone`, syntax.QuoteText(c.Database), syntax.QuoteText(a.table)))
	switch {
	case err != nil:
		return "", err
	case len(table.PrimaryKey) == 0 || a.has("DROP PRIMARY KEY"):
		return "needs a primary key that stays", nil
	case facts[0] != "0":
		return "cannot copy a table that has triggers", nil
	case facts[1] != "0":
		return "would leave the foreign keys to this table behind for a while", nil
	case slices.ContainsFunc(table.Checks, func(check schema.Check) bool { return check.Name != "" }):
		return "would rename the table's checks", nil
	case a.has("ADD UNIQUE") || a.changesUniqueText(&table):
		return "would drop the rows that the change makes alike in a unique key", nil
	case a.has("CHANGE COLUMN", "RENAME COLUMN") || facts[2] != "+00:00":
		return "would not convert or rename the values", nil
	case strings.ContainsAny(a.table+c.Database, `,=\`):
		return "cannot take a name that has a comma, an equals sign or a backslash", nil
	default:
		return "", nil
	}
}

func (a Alter) has(phrases ...string) bool {
	clauses := sqltext.MySQL.Tokens(a.clauses)
	return sqltext.Find(clauses, phrases...) < len(clauses)
}

// changesUniqueText reports whether text in a unique key may get another collation.
func (a Alter) changesUniqueText(table *schema.Table) bool {
	unique := slices.Clone(table.PrimaryKey)
	for _, index := range table.Indexes {
		for _, part := range index.Parts {
			if index.Type == schema.Unique && part.Column == "" {
				return a.has("MODIFY COLUMN")
			} else if index.Type == schema.Unique {
				unique = append(unique, part.Column)
			}
		}
	}
	return slices.ContainsFunc(unique, func(name string) bool {
		return syntax.HasCollation(table.Column(name).Type) && strings.Contains(a.clauses, "MODIFY COLUMN "+syntax.Quote(name))
	})
}
