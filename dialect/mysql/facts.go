package mysql

import (
	"context"
	"strconv"

	"github.com/schemactl/schemactl/dialect/facts"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var _ facts.Teller = (*tx)(nil)

const (
	viewColumnsQuery = `SELECT table_name, column_name, column_type, column_comment FROM information_schema.columns
WHERE table_schema = DATABASE() AND table_name IN (SELECT table_name FROM information_schema.views WHERE table_schema = DATABASE())
ORDER BY ordinal_position`
	sizesQuery = `SELECT table_name, table_rows, data_length + index_length FROM information_schema.tables WHERE table_schema = DATABASE()`
)

func (t *tx) Facts(ctx context.Context, about *schema.Schema, sizes bool) (*facts.Facts, error) {
	found := facts.New()
	if len(about.Objects) > 0 {
		err := t.conn.EachRow(ctx, viewColumnsQuery, func(r []string) {
			view := schema.Name{Name: r[0]}
			column := facts.Column{Name: r[1], Type: t.server.ParseType(sqltext.MySQL.Cursor(r[2])), Comment: r[3]}
			found.Columns[view] = append(found.Columns[view], column)
		})
		if err != nil {
			return nil, err
		}
	}
	if !sizes {
		return found, nil
	}
	return found, t.countTables(ctx, about, found)
}

func (t *tx) countTables(ctx context.Context, about *schema.Schema, found *facts.Facts) error {
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 10, 64) // a size that is not known is empty
		return n
	}
	tables := about.TablesByName()
	err := t.conn.EachRow(ctx, sizesQuery, func(r []string) {
		if name := (schema.Name{Name: r[0]}); tables[name] != nil {
			found.Sizes[name] = facts.Size{Rows: number(r[1]), Estimated: true, Bytes: number(r[2])}
		}
	})
	if err != nil {
		return err
	}
	for name, size := range found.Sizes {
		if size.Bytes > facts.MostCounted {
			continue
		}
		count, err := t.conn.FirstRow(ctx, "SELECT count(*) FROM "+t.conn.Table(name))
		if err != nil {
			return err
		}
		found.Sizes[name] = facts.Size{Rows: number(count[0]), Bytes: size.Bytes}
	}
	return nil
}
