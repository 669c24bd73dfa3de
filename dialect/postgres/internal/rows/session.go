package rows

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/lockstep"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// session implements relational.Session.
type session struct {
	*Store
	syntax.Dialect
	// lookups holds the columns that each temporary table is searched by.
	lookups map[string][]string
	forward forward
	queue   *lockstep.Queue
	// defaults is set if a NULL may stand for a default.
	defaults bool
	load     *dialect.Load
}

func newSession(t *Store, stored *schema.Schema, load *dialect.Load) *session {
	spelling := syntax.For(stored)
	spelling.Layouts = syntax.LayoutsOf(load.Schema)
	spelling.Zone = syntax.ZoneOfReadings(load.TimeZone, t.Zone)
	spelling.TypesExist = true
	s := &session{Store: t, Dialect: spelling, lookups: map[string][]string{}, load: load}
	s.queue = &lockstep.Queue{Send: s.send}
	return s
}

func (s *session) Query(ctx context.Context, sql string, each func([]row.Value) error) error {
	_, err := s.queue.Do(&lockstep.Request{SQL: sql, Each: each, Alone: func() (int64, error) {
		result := s.Conn.ExecParams(ctx, sql, nil, nil, nil, nil)
		failure := eachRow(result, each)
		_, err := result.Close()
		return 0, errors.Join(failure, s.Explain(ctx, err))
	}})
	return err
}

// firstRow is nil if the query has none.
func (s *session) firstRow(ctx context.Context, query string) (first []row.Value, err error) {
	err = s.Query(ctx, query, func(values []row.Value) error {
		first = slices.Clone(values)
		return nil
	})
	return first, err
}

// run is Exec for a statement that no foreign key can reject.
func (s *session) run(ctx context.Context, sql string) (int64, error) {
	return s.queue.Do(&lockstep.Request{SQL: sql, Alone: func() (int64, error) { return s.Link.Exec(ctx, sql) }})
}

func (s *session) CreateTemp(ctx context.Context, name string, columns []*schema.Column, lookup []string) (string, error) {
	table := "pg_temp." + lexicon.Quote(name)
	sql := "CREATE TEMPORARY TABLE " + table + " (" + spell.List(spell.Each(columns, func(c *schema.Column) string {
		return spell.Words(lexicon.Quote(c.Name), s.ValueType(c.Type), syntax.Collate(c.Collation))
	})) + ")"
	// Wider tables are joined by hashing. A list of keys is also searched row by row.
	s.lookups[table] = lookup
	_, err := s.run(ctx, sql)
	if err == nil && len(lookup) > 0 && len(columns) <= len(lookup)+1 {
		_, err = s.run(ctx, "CREATE INDEX ON "+table+" "+lexicon.QuoteList(lookup))
	}
	return table, err
}

func (s *session) DropTemp(ctx context.Context, table string) error {
	_, err := s.run(ctx, "DROP TABLE IF EXISTS "+table)
	return err
}

// target names a destination without ONLY, which INSERT and COPY imply and refuse.
func target(into relational.Destination) string {
	table := into.SQL
	if into.Table != nil {
		table = lexicon.QuoteName(into.Table.ID())
	}
	return syntax.WithColumns(table, spell.Each(into.Columns, func(c *schema.Column) string { return c.Name }))
}

func (*session) InsertFrom(into relational.Destination, query string) string {
	overriding := slices.ContainsFunc(into.Columns, func(c *schema.Column) bool { return c.Numbering == syntax.Always })
	return spell.Words("INSERT INTO", target(into), spell.When(overriding, "OVERRIDING SYSTEM VALUE"), query)
}

func (*session) UpdateFrom(into relational.Destination, values []string, source, condition string) string {
	assignments := make([]string, len(values))
	for i, column := range into.Columns {
		assignments[i] = lexicon.Quote(column.Name) + " = " + values[i]
	}
	return fmt.Sprintf("UPDATE %s t SET %s FROM %s s WHERE %s", into.SQL, spell.List(assignments), source, condition)
}
