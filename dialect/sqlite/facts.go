package sqlite

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect/facts"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var _ facts.Teller = (*transaction)(nil)

func (tx *transaction) Facts(ctx context.Context, about *schema.Schema, sizes bool) (*facts.Facts, error) {
	found := facts.New()
	for i := range about.Objects {
		found.Shadowed[about.Objects[i].ID()] = shadowedNames(&about.Objects[i])
	}
	var views []schema.Name
	err := tx.open.Query(ctx, "SELECT name FROM sqlite_master WHERE type IN ('view', 'table') AND rootpage = 0", func(r []row.Value) error {
		views = append(views, schema.Name{Name: r[0].String()})
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, view := range views {
		columns := "SELECT name, type FROM pragma_table_info(" + sqltext.SQLite.QuoteText(view.Name) + ")"
		// A view that cannot be prepared, as for want of an application's function, goes without its columns.
		_ = tx.open.Query(ctx, columns, func(r []row.Value) error {
			column := facts.Column{Name: r[0].String()}
			if declared := r[1].String(); declared != "" {
				column.Type = syntax.ParseType(declared)
			}
			found.Columns[view] = append(found.Columns[view], column)
			return nil
		})
	}
	if !sizes {
		return found, ctx.Err()
	}
	return found, tx.addSizes(ctx, about, found)
}

func (tx *transaction) addSizes(ctx context.Context, about *schema.Schema, found *facts.Facts) error {
	bytes := map[string]int64{}
	const pages = "SELECT tbl_name, sum(pgsize) FROM dbstat('main', 1) JOIN sqlite_master USING (name) GROUP BY 1"
	err := tx.open.Query(ctx, pages, func(r []row.Value) error {
		bytes[r[0].String()] = r[1].Int()
		return nil
	})
	if err != nil {
		return err
	}
	for i := range about.Tables {
		name := about.Tables[i].ID()
		rows, err := tx.open.QueryInt(ctx, "SELECT count(*) FROM "+sqltext.SQLite.Quote(name.Name))
		if err != nil {
			return err
		}
		found.Sizes[name] = facts.Size{Rows: rows, Bytes: bytes[name.Name]}
	}
	return nil
}

// shadowedNames lists the names that an object uses only for its common table expressions.
func shadowedNames(object *schema.Object) []schema.Name {
	tokens := sqltext.SQLite.Tokens(object.Definition)
	return slices.DeleteFunc(slices.Clone(object.DependsOn), func(name schema.Name) bool {
		declared := false
		for i, token := range tokens {
			if !sqltext.SQLite.Names(token, name.Name) {
				continue
			}
			before := sqltext.At(tokens, i-1)
			if before.Is(".") && sqltext.SQLite.Names(sqltext.At(tokens, i-2), "main") {
				return true
			}
			rest := tokens[i+1:]
			if sqltext.StartsWith(rest, "(") {
				_, rest = sqltext.Group(rest)
			}
			declared = declared || before.IsAny("WITH", "RECURSIVE", ",") && sqltext.StartsWith(rest, "AS (", "AS MATERIALIZED", "AS NOT")
		}
		return !declared
	})
}
