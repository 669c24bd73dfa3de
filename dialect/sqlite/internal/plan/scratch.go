package plan

import (
	"context"
	"errors"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/inspect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// scratch is an empty database with a schema's views and virtual tables, and the
// tables that any of its objects name.
type scratch struct {
	conn.Conn
	// broken says why an object could not be created.
	broken map[schema.ObjectID]error
}

func newScratch(ctx context.Context, dsn string, tables []schema.Table, objects []schema.Object) (scratch, error) {
	c, err := conn.Connect(dsn)
	if err != nil {
		return scratch{}, err
	}
	s := scratch{c, map[schema.ObjectID]error{}}
	if err := s.Run(ctx, "BEGIN"); err != nil {
		return s, errors.Join(err, s.Close())
	}
	needed := map[string]bool{}
	for i := range objects {
		for _, name := range inspect.RelationsIn(&objects[i]) {
			needed[syntax.Fold(name)] = true
		}
	}
	for i := range tables {
		if needed[syntax.Fold(tables[i].Name)] {
			s.createTable(ctx, &tables[i])
		}
	}
	for _, object := range objects {
		if syntax.IsRelation(&object) {
			s.try(ctx, object.ID(), object.Definition)
		}
	}
	if err := ctx.Err(); err != nil {
		return s, errors.Join(err, s.Close())
	}
	return s, nil
}

// createTable makes do with the names of the columns, and without an index, where
// the definition needs a function or collation that only its own program has.
func (s scratch) createTable(ctx context.Context, table *schema.Table) {
	if s.Run(ctx, syntax.CreateTable(table.Name, table)) != nil {
		_ = s.Run(ctx, "CREATE TABLE "+syntax.Quote(table.Name)+" "+syntax.QuoteList(table.ColumnNames()))
	}
	for i := range table.Indexes {
		if index := &table.Indexes[i]; !index.Constraint {
			_ = s.Run(ctx, syntax.CreateIndex(table.Name, index))
		}
	}
}

func (s scratch) try(ctx context.Context, id schema.ObjectID, statements ...string) {
	if err := s.Run(ctx, statements...); err != nil && s.broken[id] == nil {
		s.broken[id] = err
	}
}

// findBroken compiles every object, and returns the errors of those that fail.
func findBroken(ctx context.Context, of *schema.Schema) (map[schema.ObjectID]error, error) {
	// Without _dqs=0, a dropped column in double quotes would compile as text.
	s, err := newScratch(ctx, conn.PrivateDatabase+"?_dqs=0", of.Tables, of.Objects)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for _, object := range of.Objects {
		switch id := object.ID(); object.Kind {
		case schema.View:
			s.try(ctx, id, "EXPLAIN SELECT * FROM "+syntax.Quote(object.Name))
		case schema.Trigger:
			// One at a time, so that a fault is put down to the right trigger.
			s.try(ctx, id, object.Definition)
			s.try(ctx, id, "EXPLAIN "+s.firing(ctx, &object))
			s.try(ctx, id, "DROP TRIGGER "+syntax.Quote(object.Name))
		case schema.VirtualTable:
			if v := syntax.ParseVirtual(object.Definition); v.IndexesTable() {
				columns := syntax.QuoteList(v.Columns)
				s.try(ctx, id, "EXPLAIN SELECT "+columns[1:len(columns)-1]+" FROM "+syntax.Quote(v.Options["content"]))
			}
		}
	}
	return s.broken, ctx.Err()
}

// firing returns a statement that would fire the trigger.
func (s scratch) firing(ctx context.Context, trigger *schema.Object) string {
	header := sqltext.SQLite.Cursor(trigger.Definition)
	table := syntax.Quote(trigger.Table)
	header.SkipTo("INSERT", "UPDATE", "DELETE")
	switch {
	case header.At("INSERT"):
		return "INSERT INTO " + table + " DEFAULT VALUES"
	case header.At("DELETE"):
		return "DELETE FROM " + table
	}
	var assignments []string
	_ = s.Query(ctx, "SELECT name FROM pragma_table_info("+syntax.QuoteText(trigger.Table)+")", func(values []row.Value) error {
		assignments = append(assignments, syntax.Quote(values[0].Text())+" = NULL")
		return nil
	}) // with no columns the statement fails, as it should
	return "UPDATE " + table + " SET " + strings.Join(assignments, ", ")
}
