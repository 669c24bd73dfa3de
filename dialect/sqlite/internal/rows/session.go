package rows

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// session implements [relational.Session].
type session struct {
	syntax.SQLite
	conn.Conn
	shelves *shelves
	// triggered holds the tables of a load that have triggers.
	triggered map[string]bool
	// stored holds the tables as they are while the rows go in. It is nil on a caller's
	// connection, whose temporary triggers the schema does not show.
	stored map[schema.Name]*schema.Table
	// unindexed holds the stored tables whose indexes are all built after the rows.
	unindexed map[string]bool
	// spellings holds those of its temporal columns that have a way of their own.
	spellings map[*schema.Column]*spelling
}

func (s session) CreateTemp(ctx context.Context, name string, columns []*schema.Column, lookup []string) (string, error) {
	definitions := make([]string, len(columns))
	for i, column := range columns {
		// The affinity alone, since the driver reinterprets what is declared a date.
		definitions[i] = syntax.Quote(column.Name) + " " + string(syntax.AffinityOf(column.Type)) + syntax.CollateClause(column.Collation)
	}
	shelf, err := s.shelves.next(ctx, s.Conn)
	if err != nil {
		return "", err
	}
	table := shelf + "." + syntax.Quote(name)
	err = s.Run(ctx, "CREATE TABLE "+table+" ("+strings.Join(definitions, ", ")+")")
	if err == nil && len(lookup) > 0 {
		err = s.Run(ctx, "CREATE INDEX "+shelf+"."+syntax.Quote(name+"_lookup")+" ON "+syntax.Quote(name)+" "+syntax.QuoteList(lookup))
	}
	return table, err
}

func (s session) DropTemp(ctx context.Context, table string) error {
	return s.Run(ctx, "DROP TABLE IF EXISTS "+table)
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
	return "INSERT" + s.onConflict(into) + "INTO " + into.SQL + " " + syntax.QuoteList(columns) + " " + query
}

func (s session) UpdateFrom(into relational.Destination, values []string, source, condition string) string {
	assignments := make([]string, len(into.Columns))
	for i, column := range into.Columns {
		assignments[i] = syntax.Quote(column.Name) + " = " + values[i]
	}
	return "UPDATE" + s.onConflict(into) + into.SQL + " AS t SET " + strings.Join(assignments, ", ") +
		" FROM " + source + " s WHERE " + condition
}

func (s session) Counter(ctx context.Context, table *schema.Table, column *schema.Column) (int64, error) {
	if column.Numbering == syntax.RowIDNumbering {
		return 0, nil
	}
	return s.QueryInt(ctx, "SELECT seq FROM main.sqlite_sequence WHERE name = "+syntax.QuoteText(table.Name))
}

func (s session) AdvanceCounter(ctx context.Context, table *schema.Table, column *schema.Column, highest int64) error {
	if column.Numbering == syntax.RowIDNumbering {
		return nil
	}
	return s.Run(ctx, AdvanceCounter(table.Name, highest)...)
}

// AdvanceCounter returns the statements that move a table's counter up to highest.
func AdvanceCounter(table string, highest int64) []string {
	return []string{
		fmt.Sprintf("DELETE FROM sqlite_sequence WHERE name = %s AND seq < %d", syntax.QuoteText(table), highest),
		fmt.Sprintf("INSERT INTO sqlite_sequence (name, seq) SELECT %s, %d "+
			"WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = %[1]s)",
			syntax.QuoteText(table), highest),
	}
}

// Selectable hides the declared type, by which the driver would parse dates.
func (session) Selectable(_ *schema.Column, value string) string { return "+" + value }
