package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// session implements relational.Session.
type session struct {
	*tx
	syntax
	// lookups holds the columns that each temporary table is searched by.
	lookups map[string][]string
	forward forward
	// defaults is set if a NULL may stand for a default.
	defaults bool
}

func newSession(t *tx, stored *schema.Schema, load *dialect.Load) *session {
	spelling := syntaxFor(stored)
	spelling.layouts = layoutsOf(load.Schema)
	spelling.zone = zoneOfReadings("", t.zone)
	spelling.typesExist = true
	return &session{tx: t, syntax: spelling, lookups: map[string][]string{}}
}

func (s *session) Query(ctx context.Context, sql string, each func([]row.Value) error) error {
	result := s.conn.ExecParams(ctx, sql, nil, nil, nil, nil)
	decoder := newDecoder(result.FieldDescriptions())
	values := make([]row.Value, len(result.FieldDescriptions()))
	var failure error
	for failure == nil && result.NextRow() {
		decoder.decode(result.Values(), values)
		failure = each(values)
	}
	_, err := result.Close()
	return errors.Join(failure, s.explain(ctx, err))
}

func (s *session) CreateTemp(ctx context.Context, name string, columns []*schema.Column, lookup []string) (string, error) {
	table := "pg_temp." + quote(name)
	sql := "CREATE TEMPORARY TABLE " + table + " (" + spell.List(spell.Each(columns, func(c *schema.Column) string {
		return spell.Words(quote(c.Name), s.valueType(c.Type), collate(c.Collation))
	})) + ")"
	// Wider tables are joined by hashing. A list of keys is also searched row by row.
	s.lookups[table] = lookup
	if len(lookup) > 0 && len(columns) <= len(lookup)+1 {
		sql += "; CREATE INDEX ON " + table + " " + columnList(lookup)
	}
	_, err := s.script(ctx, sql)
	return table, err
}

func (s *session) DropTemp(ctx context.Context, table string) error {
	_, err := s.Exec(ctx, "DROP TABLE "+table)
	return err
}

// target names a destination without ONLY, which INSERT and COPY imply and refuse.
func target(into relational.Destination) string {
	table := into.SQL
	if into.Table != nil {
		table = qualified(into.Table.ID())
	}
	return table + " " + columnList(spell.Each(into.Columns, func(c *schema.Column) string { return c.Name }))
}

func (*session) InsertFrom(into relational.Destination, query string) string {
	overriding := slices.ContainsFunc(into.Columns, func(c *schema.Column) bool { return c.Numbering == always })
	return spell.Words("INSERT INTO", target(into), spell.When(overriding, "OVERRIDING SYSTEM VALUE"), query)
}

func (*session) UpdateFrom(into relational.Destination, source, condition string) string {
	assignments := spell.Each(into.Columns, func(c *schema.Column) string { return quote(c.Name) + " = s." + quote(c.Name) })
	return fmt.Sprintf("UPDATE %s t SET %s FROM %s s WHERE %s", into.SQL, spell.List(assignments), source, condition)
}
