package rows

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/smalltables"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

const pageBytes = 8 << 10

// groupSmall lets the small tables be read together, if the transaction has a snapshot that nothing changes.
func (t *Store) groupSmall(stored *schema.Schema, spelling syntax.Dialect, wanted []schema.Name, contents *dialect.Contents, m measures) {
	if t.Access != dialect.ReadOnly || t.InCaller {
		return
	}
	group := &smalltables.Group{Fetch: t.fetchSmall}
	tables := stored.TablesByName()
	for _, name := range wanted {
		table, rows := tables[name], contents.Tables[name]
		// The catalog does not say how large a table of partitions is.
		if rows.Size > smalltables.MostRows || m.pages[name]*pageBytes > smalltables.MostBytes ||
			len(rows.Columns) == 0 || table.Options.Partitioning != "" {
			continue
		}
		group.Add(&smalltables.Table{
			Query: selectRows(table, rows.Columns, ownRows(stored, spelling, name), ""), Stored: table,
			Columns: spell.Each(rows.Columns, table.Column), Origin: &row.Origin{File: t.Database.Name, Sheet: name.String()},
		}, rows)
	}
}

// fetchSmall implements [smalltables.Group.Fetch].
func (t *Store) fetchSmall(ctx context.Context, tables []*smalltables.Table) (bool, error) {
	queries := spell.Each(tables, func(table *smalltables.Table) conn.Piped {
		return conn.Piped{SQL: table.Query, Read: func(result *pgconn.ResultReader) {
			_ = eachRow(result, func(values []row.Value) error { // it returns only our own error
				table.Add(values)
				return nil
			})
		}}
	})
	if _, takeBack, err := t.TryPipeline(ctx, queries); err != nil {
		return false, takeBack()
	}
	return true, nil
}
