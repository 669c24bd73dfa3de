package rows

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// addressBytes keeps a query within the smallest max_allowed_packet in use, and a list of ids within
// the memory that the optimizer has for ranges.
const addressBytes = 128 << 10

// Describe implements [query.Runner].
func (s *Source) Describe(ctx context.Context, statement string) ([]schema.Column, error) {
	result, err := s.Runner.QueryContext(ctx, "SELECT * FROM (\n"+statement+"\n) q LIMIT 0")
	if err != nil {
		return nil, conn.Explain(err)
	}
	defer result.Close()
	types, err := result.ColumnTypes()
	return spell.Each(types, func(of *sql.ColumnType) schema.Column {
		return schema.Column{Name: of.Name(), Type: resultType(of), Nullable: true}
	}), err
}

// resultType is a type that holds any value of a result's column.
func resultType(column *sql.ColumnType) schema.Type {
	switch name := column.DatabaseTypeName(); {
	case name == "DECIMAL":
		precision, scale, _ := column.DecimalSize()
		const mostDigits = 65
		// The driver takes one off for a sign, even if there is none.
		return schema.Type{Kind: schema.Decimal, Precision: int(min(precision+1, mostDigits)), Scale: int(scale)}
	case strings.HasSuffix(name, "INT") || name == "YEAR":
		return schema.Type{Kind: schema.BigInt, Unsigned: name == "UNSIGNED BIGINT"}
	case name == "FLOAT" || name == "DOUBLE":
		return schema.Type{Kind: schema.Float}
	case name == "DATE" || name == "DATETIME" || name == "TIME" || name == "JSON":
		return schema.Type{Kind: schema.Kind(strings.ToLower(name))}
	case name == "TIMESTAMP":
		return schema.Type{Kind: schema.DateTimeTZ}
	case name == "BIT" || name == "GEOMETRY" || strings.HasSuffix(name, "BLOB") || strings.HasSuffix(name, "BINARY"):
		return schema.Type{Kind: schema.Blob}
	default:
		return schema.Type{Kind: schema.Text}
	}
}

// Query implements [query.Runner]. The statement is prepared, since as text a FLOAT has only six digits.
func (s *Source) Query(ctx context.Context, statement string, _ []schema.Column, origin *row.Origin) (row.Reader, error) {
	prepared, err := s.Runner.PrepareContext(ctx, statement)
	if err != nil {
		return nil, conn.Explain(err)
	}
	result, err := prepared.QueryContext(ctx)
	if err != nil {
		_ = prepared.Close() // the query's error says more
		return nil, conn.Explain(err)
	}
	r, err := newReader(result, origin)
	if err != nil {
		_ = prepared.Close()
		return nil, err
	}
	return preparedReader{r, prepared}, nil
}

type preparedReader struct {
	*reader
	statement *sql.Stmt
}

func (r preparedReader) Close() error {
	defer r.statement.Close()
	return r.reader.Close()
}

// Picker implements [query.Runner]. The address is a key as SQL or, without a key that serves, a hash of the row.
func (s *Source) Picker(_ *schema.Schema, table *schema.Table) query.Picker {
	hashes := spell.Each(table.Columns, func(column schema.Column) string {
		return "IFNULL(SHA2(CAST(" + syntax.Quote(column.Name) + spell.When(column.Type.Kind.IsFloat(), " + 0e0") + " AS BINARY), 256), '')"
	})
	compared := "SHA2(CONCAT_WS(',', " + spell.List(hashes) + "), 256)"
	address := "QUOTE(" + compared + ")"
	for _, key := range table.UniqueKeys() {
		literals := spell.Each(spell.Each(key, table.Column), literalOf)
		if !slices.Contains(literals, "") {
			compared = "(" + spell.List(spell.Each(key, syntax.Quote)) + ")"
			address = "CONCAT('(', CONCAT_WS(',', " + spell.List(literals) + "), ')')"
			break
		}
	}
	return query.Picker{
		From: syntax.Quote(table.Name), Address: address, MaxBytes: addressBytes,
		Among: func(addresses []string) string { return compared + " IN (" + strings.Join(addresses, ",") + ")" },
		Open: func(ctx context.Context, rows *dialect.Rows, condition string) (row.Reader, error) {
			return s.read(ctx, table, rows, condition)
		},
	}
}

// literalOf selects SQL that equals a column's value. It is empty if there may be no such SQL.
func literalOf(column *schema.Column) string {
	name := syntax.Quote(column.Name)
	switch kind := column.Type.Kind; {
	case column.Nullable:
		return ""
	case kind.IsInteger() || kind == schema.Decimal || kind == schema.Boolean:
		return name + " + 0"
	case kind.IsText() || kind.IsBytes():
		return fmt.Sprintf("CONCAT('_', CHARSET(%s), ' x''', HEX(%[1]s), '''')", name)
	case kind.IsTemporal() || kind == schema.UUID:
		return "QUOTE(CAST(" + name + " AS CHAR))"
	default:
		return ""
	}
}
