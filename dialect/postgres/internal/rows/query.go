package rows

import (
	"context"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

var _ query.Runner = (*Store)(nil)

// firstUserOID is the lowest that the server gives to what is not built in.
const firstUserOID = 16384

// Describe implements [query.Runner]. A type that is not built in becomes text, since the result comes without its definition.
func (t *Store) Describe(ctx context.Context, sql string) ([]schema.Column, error) {
	described, err := t.Conn.Prepare(ctx, "", "SELECT * FROM (\n"+sql+"\n) q", nil)
	if err != nil {
		return nil, t.Explain(ctx, err)
	}
	var spellings []string
	for _, field := range described.Fields {
		spellings = append(spellings, fmt.Sprintf("format_type(%d, %d)", field.DataTypeOID, field.TypeModifier))
	}
	found, err := t.Records(ctx, "SELECT "+spell.List(spellings))
	if err != nil {
		return nil, err
	}
	columns := make([]schema.Column, len(described.Fields))
	for i, field := range described.Fields {
		columns[i] = schema.Column{Name: field.Name, Type: syntax.ParseType(found[0][i]), Nullable: true}
		if field.DataTypeOID >= firstUserOID {
			columns[i].Type = schema.Type{Kind: schema.Text}
		}
	}
	return columns, nil
}

// Query implements [query.Runner].
func (t *Store) Query(ctx context.Context, sql string, _ []schema.Column, origin *row.Origin) (row.Reader, error) {
	return t.read(ctx, sql, origin, 0)
}

// Picker implements [query.Runner]. The address is the ctid, which a row keeps while a snapshot sees it.
func (t *Store) Picker(stored *schema.Schema, table *schema.Table) query.Picker {
	spelling := syntax.For(stored)
	from := ownRows(stored, spelling, table.ID())
	hasChildren := from != spelling.Table(table.ID())
	if hasChildren { // the clause has a WHERE of its own
		from = "(SELECT *, ctid, tableoid FROM " + from + ") " + lexicon.Quote(table.Name)
	}
	picker := query.Picker{
		From: from, Address: "ctid::text", Among: amongPlaces,
		Referring: func(column, parent *schema.Column) string {
			return spell.Words(lexicon.Quote(column.Name), syntax.Collate(parent.Collation))
		},
		Open: func(ctx context.Context, rows *dialect.Rows, condition string) (row.Reader, error) {
			origin := &row.Origin{File: t.Database.Name, Sheet: table.ID().String()}
			return t.read(ctx, selectRows(table, rows.Columns, from, condition), origin, rows.Size)
		},
	}
	if hasChildren || table.Options.Partitioning != "" { // each child or partition has ctids of its own
		picker.Address = "(tableoid::text || ctid::text)"
		picker.Among = func(addresses []string) string {
			places := spell.Each(addresses, func(address string) string { return strings.TrimLeft(address, "0123456789") })
			return amongPlaces(places) + " AND " + picker.Address + " = ANY (" + arrayOf(addresses) + "::text[])"
		}
	}
	return picker
}

// amongPlaces uses a subquery, which the planner can hash where it would search a list.
func amongPlaces(places []string) string {
	return "ctid IN (SELECT unnest(" + arrayOf(places) + "::tid[]))"
}

func arrayOf(addresses []string) string {
	return syntax.Literal(`{"` + strings.Join(addresses, `","`) + `"}`)
}

// selectRows orders the rows by their key, so that each pass is the same. The condition may be empty.
func selectRows(table *schema.Table, columns []string, from, condition string) string {
	return spell.Words("SELECT", spell.List(spell.Each(columns, lexicon.Quote)), "FROM", from, spell.Around("WHERE ", condition, ""),
		spell.Around("ORDER BY ", spell.List(spell.Each(table.PrimaryKey, lexicon.Quote)), ""))
}
