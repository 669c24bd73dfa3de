package rows

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Describe implements [query.Runner]. An expression has no declared type, so it takes that of its values.
func Describe(ctx context.Context, tx *conn.Tx, sql string) ([]schema.Column, error) {
	from := " FROM (\n" + sql + "\n)"
	result, err := tx.QueryContext(ctx, "SELECT *"+from+" LIMIT 0", nil)
	if err != nil {
		return nil, conn.WithAdvice(err)
	}
	declared, _ := result.(interface{ ColumnTypeDatabaseTypeName(int) string })
	var columns []schema.Column
	var untyped []int
	var found []string
	for i, name := range result.Columns() {
		columns = append(columns, schema.Column{Name: name, Nullable: true})
		if declared != nil && declared.ColumnTypeDatabaseTypeName(i) != "" {
			columns[i].Type = syntax.ParseType(declared.ColumnTypeDatabaseTypeName(i))
			continue
		}
		untyped = append(untyped, i)
		found = append(found, "group_concat(DISTINCT nullif(typeof("+syntax.Quote(name)+"), 'null'))")
	}
	if err := result.Close(); err != nil || untyped == nil {
		return columns, err
	}
	return columns, tx.Query(ctx, "SELECT "+spell.List(found)+from, func(classes []row.Value) error {
		for n, i := range untyped {
			columns[i].Type = typeOfValues(classes[n].Text())
		}
		return nil
	})
}

// typeOfValues takes the storage classes of a column's values, with commas between them.
func typeOfValues(classes string) schema.Type {
	switch classes {
	case "":
		return schema.Type{Kind: schema.Text}
	case "integer,real", "real,integer":
		return schema.Type{Kind: schema.Decimal}
	case "integer", "real", "text", "blob":
		return syntax.ParseType(strings.ToUpper(classes))
	default:
		return syntax.ParseType("")
	}
}

// Query implements [query.Runner]. With no columns given, it reads as many as the query has, as they are stored.
func Query(ctx context.Context, tx *conn.Tx, sql string, columns []schema.Column, origin *row.Origin) (row.Reader, error) {
	if err := tx.Usable(dialect.ReadOnly); err != nil {
		return nil, err
	}
	cursor, err := tx.Stream(ctx, sql)
	if err != nil {
		return nil, conn.WithAdvice(err)
	}
	typed, exact := cursor.(conn.TypedRows)
	if !exact {
		return nil, errors.Join(errors.New("a caller's transaction cannot run a query; open the database by its file"), cursor.Close())
	}
	read := selection{origin: origin, types: make([]func(row.Value) row.Value, len(typed.DeclaredTypes()))}
	for i := range columns {
		read.types[i] = typeGiver(columns[i].Type)
	}
	return &tableReader{selection: read, ctx: ctx, tx: tx, cursor: cursor}, nil
}

// Picker implements [query.Runner]. The address is the rowid or, in a table without one, the primary key as SQL.
func Picker(tx *conn.Tx, table *schema.Table) query.Picker {
	picker := query.Picker{
		From: "main." + syntax.Quote(table.Name),
		Referring: func(column, parent *schema.Column) string {
			// A foreign key goes by its parent's affinity alone. The plus removes the child's, but also the use of its index.
			return spell.When(syntax.AffinityOf(column.Type) != syntax.AffinityOf(parent.Type), "+") + syntax.Quote(column.Name)
		},
		Open: func(ctx context.Context, rows *dialect.Rows, condition string) (row.Reader, error) {
			read := source{tx}.selectionOf(table, rows)
			read.condition = condition
			return source{tx}.opener(read, rows.Size)(ctx)
		},
	}
	if rowID := syntax.RowIDName(table); rowID != "" {
		picker.Address = rowID
		picker.Among = func(addresses []string) string { return rowID + " IN (" + strings.Join(addresses, ",") + ")" }
		return picker
	}
	key := table.PrimaryKey
	if key == nil { // its columns have taken all the names of the rowid
		key = table.ColumnNames()
	}
	literals := spell.Each(key, func(name string) string {
		const literal = "iif(typeof(%s) = 'text', '+CAST(x''' || hex(%[1]s) || ''' AS TEXT)', quote(%[1]s))" // quote stops at a NUL
		return fmt.Sprintf(literal, syntax.Quote(name))
	})
	picker.Address = "('(' || " + strings.Join(literals, " || ',' || ") + " || ')')"
	picker.Among = func(addresses []string) string {
		if !table.Options.WithoutRowID { // the key may hold NULL
			return picker.Address + " IN (" + spell.List(spell.Each(addresses, syntax.QuoteText)) + ")"
		}
		return "(" + spell.List(spell.Each(key, syntax.Quote)) + ") IN (SELECT * FROM (VALUES " + strings.Join(addresses, ",") + "))"
	}
	return picker
}
