package rows

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// liftIndexes drops the indexes that enforce nothing from the empty tables that are to take many rows, and returns
// their stored SQL. Building one over the rows is quicker than adding each row to it, and nobody sees it gone.
func (tx *Loader) liftIndexes(ctx context.Context, s session, load *dialect.Load) (restore []string, err error) {
	// A caller may have a statement open, which forbids a DROP, and a trigger may search any table.
	if tx.Borrowed() || slices.ContainsFunc(load.Tables, func(t dialect.TableLoad) bool { return s.triggered[t.Table.Name] }) {
		return nil, nil
	}
	for _, t := range load.Tables {
		if t.Fresh || !t.IsBulk() || len(t.Table.Indexes) == 0 || len(t.Key) > 0 && !t.Table.IsUnique(t.Key) {
			continue
		}
		names, definitions, err := s.liftable(ctx, t.Table)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if err := s.Run(ctx, "DROP INDEX main."+syntax.Quote(name)); err != nil {
				return nil, err
			}
		}
		restore = append(restore, definitions...)
		s.unindexed[t.Table.Name] = len(names) == len(t.Table.Indexes)
	}
	return restore, nil
}

// liftable finds none if the table has rows, or statistics, which would go with the index.
func (s session) liftable(ctx context.Context, table *schema.Table) (names, definitions []string, err error) {
	name := syntax.QuoteText(table.Name)
	inUse := "EXISTS (SELECT 1 FROM main." + syntax.Quote(table.Name) + ")"
	analyzed, err := s.QueryInt(ctx, "SELECT count(*) FROM main.sqlite_master WHERE name = 'sqlite_stat1'")
	if err != nil {
		return nil, nil, err
	}
	if analyzed > 0 {
		inUse += " OR EXISTS (SELECT 1 FROM main.sqlite_stat1 WHERE tbl = " + name + " COLLATE NOCASE)"
	}
	query := "SELECT m.name, m.sql FROM main.sqlite_master m WHERE m.type = 'index' AND NOT (" + inUse + ") AND m.name IN " +
		"(SELECT name FROM pragma_index_list(" + name + ", 'main') WHERE origin = 'c' AND NOT \"unique\") ORDER BY m.rowid"
	err = s.Query(ctx, query, func(values []row.Value) error {
		names = append(names, values[0].Text())
		definitions = append(definitions, values[1].Text())
		return nil
	})
	return names, definitions, err
}
