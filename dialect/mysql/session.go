package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Query implements [relational.Session].
func (t *tx) Query(ctx context.Context, query string, each func([]row.Value) error) error {
	return t.results(ctx, query, func(rows *sql.Rows) error {
		scanner, err := newScanner(rows, nil)
		if err != nil {
			return err
		}
		values := make([]row.Value, len(scanner.cells))
		for rows.Next() {
			if err := scanner.scan(values); err != nil {
				return err
			}
			if err := each(values); err != nil {
				return err
			}
		}
		return nil
	})
}

// CreateTemp implements [relational.Session]. The index is made with the table,
// since altering a temporary table would commit.
func (t *tx) CreateTemp(ctx context.Context, name string, columns []*schema.Column, lookup []string) (string, error) {
	table := schema.Table{Name: name, Options: schema.Options{StorageEngine: "InnoDB"}}
	for _, column := range columns {
		table.Columns = append(table.Columns, schema.Column{
			Name: column.Name, Type: column.Type, Charset: column.Charset, Collation: column.Collation, Nullable: true,
		})
	}
	var parts []schema.IndexPart
	for i, length := range t.shares(&table, lookup) {
		if kind := table.Column(lookup[i]).Type; kind.Kind != schema.JSON && !isGeometry(kind) && i < 16 {
			parts = append(parts, schema.IndexPart{Column: lookup[i], Prefix: min(length, int(max(byteLimit(kind)/4, int64(kind.Length))))})
		}
	}
	if parts != nil && (t.searchesStage || !slices.ContainsFunc(columns, func(c *schema.Column) bool { return c.Name == "schemactl_place" })) {
		table.Indexes = []schema.Index{{Name: "lookup", Parts: parts}}
	}
	return quote(name), t.run(ctx, "CREATE TEMPORARY TABLE "+quote(name)+" "+t.tableBody(&table))
}

// DropTemp implements [relational.Session].
func (t *tx) DropTemp(ctx context.Context, table string) error {
	return t.run(ctx, "DROP TEMPORARY TABLE "+table)
}

func columnList(columns []*schema.Column) string {
	return quotedList(spell.Each(columns, func(c *schema.Column) string { return c.Name }))
}

// InsertFrom implements [relational.Session].
func (*tx) InsertFrom(into relational.Destination, query string) string {
	return "INSERT INTO " + into.SQL + " " + columnList(into.Columns) + " " + query
}

// UpdateFrom implements [relational.Session].
func (*tx) UpdateFrom(into relational.Destination, source, condition string) string {
	assigned := spell.Each(into.Columns, func(c *schema.Column) string { return "t." + quote(c.Name) + " = s." + quote(c.Name) })
	return fmt.Sprintf("UPDATE %s s JOIN %s t ON %s SET %s", source, into.SQL, condition, spell.List(assigned))
}
