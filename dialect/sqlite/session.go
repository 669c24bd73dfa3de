package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// session implements [relational.Session].
type session struct {
	syntax
	conn
	// triggered holds the tables of a load that have triggers.
	triggered map[string]bool
	// spellings holds those of its temporal columns that have a way of their own.
	spellings map[*schema.Column]*spelling
}

func (s session) Exec(ctx context.Context, sql string) (int64, error) { return s.exec(ctx, sql) }

func (s session) Query(ctx context.Context, sql string, each func([]row.Value) error) error {
	return s.query(ctx, sql, each)
}

func (s session) CreateTemp(ctx context.Context, name string, columns []*schema.Column, lookup []string) (string, error) {
	definitions := make([]string, len(columns))
	for i, column := range columns {
		// The affinity alone, since the driver reinterprets what is declared a date.
		definitions[i] = quote(column.Name) + " " + string(affinityOf(column.Type)) + collateClause(column.Collation)
	}
	table := "temp." + quote(name)
	err := s.run(ctx, "CREATE TABLE "+table+" ("+strings.Join(definitions, ", ")+")")
	if err == nil && len(lookup) > 0 {
		err = s.run(ctx, "CREATE INDEX temp."+quote(name+"_lookup")+" ON "+quote(name)+" "+nameList(lookup))
	}
	return table, err
}

func (s session) DropTemp(ctx context.Context, table string) error {
	return s.run(ctx, "DROP TABLE IF EXISTS "+table)
}

// onConflict keeps a table's own ON CONFLICT clauses from dropping or replacing
// rows unseen. FAIL can also spare the journal that would undo one statement, which
// a transaction that is rolled back has no use for. Either overrides the clauses
// within triggers, so a table that has some gets one only if it must.
func (s session) onConflict(into relational.Destination) string {
	if into.Table == nil || !s.triggered[into.Table.Name] || hasConflictClause(into.Table) {
		return " OR FAIL "
	}
	return " "
}

func hasConflictClause(table *schema.Table) bool {
	return table.PrimaryKeyDetail.Options.SQLite.OnConflict != "" ||
		slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.Options.SQLite.Get().OnConflict != "" }) ||
		slices.ContainsFunc(table.Indexes, func(x schema.Index) bool { return x.Options.SQLite.OnConflict != "" })
}

func (s session) InsertFrom(into relational.Destination, query string) string {
	columns := make([]string, len(into.Columns))
	for i, column := range into.Columns {
		columns[i] = column.Name
	}
	return "INSERT" + s.onConflict(into) + "INTO " + into.SQL + " " + nameList(columns) + " " + query
}

func (s session) UpdateFrom(into relational.Destination, source, condition string) string {
	assignments := make([]string, len(into.Columns))
	for i, column := range into.Columns {
		assignments[i] = quote(column.Name) + " = s." + quote(column.Name)
	}
	return "UPDATE" + s.onConflict(into) + into.SQL + " AS t SET " + strings.Join(assignments, ", ") + " FROM " + source + " s WHERE " + condition
}

func (s session) Counter(ctx context.Context, table *schema.Table, column *schema.Column) (int64, error) {
	if column.Numbering == rowidNumbering {
		return 0, nil
	}
	return s.queryInt(ctx, "SELECT seq FROM main.sqlite_sequence WHERE name = "+quoteText(table.Name))
}

func (s session) AdvanceCounter(ctx context.Context, table *schema.Table, column *schema.Column, highest int64) error {
	if column.Numbering == rowidNumbering {
		return nil
	}
	return s.run(ctx, advanceCounter(table.Name, highest)...)
}

func advanceCounter(table string, highest int64) []string {
	return []string{
		fmt.Sprintf("DELETE FROM sqlite_sequence WHERE name = %s AND seq < %d", quoteText(table), highest),
		fmt.Sprintf("INSERT INTO sqlite_sequence (name, seq) SELECT %s, %d WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = %[1]s)",
			quoteText(table), highest),
	}
}
