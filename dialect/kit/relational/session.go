// Package relational is the work that every SQL engine does the same way:
// guards on stored rows, loading by key, and the preview of a load. An engine
// supplies its spelling as a [Syntax] and its connection as a [Session].
//
// No query here names a temporary table twice, which MySQL does not allow.
package relational

import (
	"context"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Syntax is what engines spell differently. Arguments of type string that are
// not names are SQL.
type Syntax interface {
	// Name is the [schema.Schema.Engine] of the engine.
	Name() string
	// Table is the quoted name of a stored table.
	Table(name schema.Name) string
	// Default is the column's default as an expression of the column's type,
	// which is a NULL if it has none.
	Default(column *schema.Column) string
	// Exact is a form of the value that can be grouped, and that is equal to
	// another only if they are the same, whatever the collation.
	Exact(column *schema.Column, value string) string
	// Same is a condition that a and b are equal or both NULL.
	Same(a, b string) string
	// Convert is the value of one column as the other will hold it, collation
	// included. After a `using` expression, from has the kind [schema.Other].
	Convert(from, to *schema.Column, value string) string
	// Misfit is a condition that Convert would cut, round or reject a value
	// that is not NULL, or "" if it never would. It must not fail on any value.
	Misfit(from, to *schema.Column, value string) string
	// Assert is a statement for a script that fails, with the message if it
	// can, when the query has rows.
	Assert(query, message string) string
}

// Session is one transaction on an engine.
type Session interface {
	Syntax
	// Exec runs a statement and returns how many rows it wrote.
	Exec(ctx context.Context, sql string) (int64, error)
	// Query calls each with every row. The slice is reused.
	Query(ctx context.Context, sql string, each func([]row.Value) error) error

	// CreateTemp creates a temporary table with the names, types and collations
	// of the columns, all nullable, and returns the SQL that names it. Lookup
	// names the columns that it will be searched by, if any; the engine may
	// index them. After an error, it returns the name only if DropTemp does not mind that the table is missing.
	CreateTemp(ctx context.Context, name string, columns []*schema.Column, lookup []string) (string, error)
	DropTemp(ctx context.Context, table string) error

	// Copy inserts the reader's rows as fast as the engine can, closes the
	// reader, and returns how many the engine wrote.
	Copy(ctx context.Context, into Destination, rows row.Reader) (int64, error)
	// InsertFrom is the statement that inserts what the query selects.
	InsertFrom(into Destination, query string) string
	// UpdateFrom is the statement that sets the columns of the destination, as
	// t, to the values, where the condition holds of t and the source table, as s.
	UpdateFrom(into Destination, values []string, source, condition string) string

	// Counter is the highest auto-increment value that the table has handed out,
	// or [UnknownCounter].
	Counter(ctx context.Context, table *schema.Table, column *schema.Column) (int64, error)
	// AdvanceCounter makes the next value follow highest, which is above Counter.
	AdvanceCounter(ctx context.Context, table *schema.Table, column *schema.Column, highest int64) error
}

// Destination is where rows are written.
type Destination struct {
	// SQL names the table.
	SQL     string
	Columns []*schema.Column
	// Table is nil for a temporary table.
	Table *schema.Table
	// Fresh is set if this run created the table.
	Fresh bool
}

// queryInts returns the one row of a query of counts. NULL is 0.
func queryInts(ctx context.Context, session Session, sql string) ([]int64, error) {
	var numbers []int64
	toInt := row.To(schema.Type{Kind: schema.BigInt})
	err := session.Query(ctx, sql, func(values []row.Value) error {
		for _, value := range values {
			number, err := toInt.Convert(value)
			if err != nil {
				return fmt.Errorf("%s %w", value.Quoted(), err)
			}
			numbers = append(numbers, number.Int())
		}
		return nil
	})
	return numbers, err
}

func queryInt(ctx context.Context, session Session, sql string) (int64, error) {
	numbers, err := queryInts(ctx, session, sql)
	if err != nil || len(numbers) == 0 {
		return 0, err
	}
	return numbers[0], nil
}

// hasRows is not for a join. Under a LIMIT, PostgreSQL expects an early match, and may try every pair of rows if there is none.
func hasRows(ctx context.Context, session Session, query string) (bool, error) {
	found, err := queryInt(ctx, session, "SELECT 1 FROM ("+query+") found LIMIT 1")
	return found == 1, err
}

// describe shows a row to a person: `id=7, size="12kg"`.
func describe(names []string, values []row.Value) string {
	pairs := make([]string, len(names))
	for i, name := range names {
		pairs[i] = name + "=" + values[i].Quoted()
	}
	return strings.Join(pairs, ", ")
}

// Comparer is a [Syntax] whose plain = is not always the equality of a key.
type Comparer interface {
	// Equal is the condition that a, a value of the column, equals b as the column's
	// index and the foreign keys to it would judge.
	Equal(column *schema.Column, a, b string) string
}

// Unpacker is a session whose Copy can take the batches of its own engine's [row.Packer].
type Unpacker interface {
	TakesPacked(columns []*schema.Column) bool
}

// ChildFinder is a session whose tables can have foreign keys that the schema
// does not show, such as those of a partition or of another database.
type ChildFinder interface {
	// OtherChildren returns each table that has such a key, with only those keys.
	// [Syntax.Table] must be able to name it.
	OtherChildren(ctx context.Context, shown *schema.Schema) ([]schema.Table, error)
}

// ChildSearcher is a session whose engine searches for the children of each parent that is deleted or gets another key.
type ChildSearcher interface {
	// ExpectSearches comes before any row is written.
	ExpectSearches(ctx context.Context, children schema.Name, columns []string, parents int64) error
}

// ParentFinder is a session whose tables can refer to tables that the schema does not show. An [OrphanWatch] checks those keys too.
type ParentFinder interface {
	// OtherParents returns each of the schema's tables that has such a key, with only those keys.
	OtherParents(ctx context.Context) ([]schema.Table, error)
}
