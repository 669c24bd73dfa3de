// Package query is the optional ability of a database to run a user's SQL, and to
// read only some rows of a table. The subset package is built on it.
package query

import (
	"context"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Runner is a [dialect.ReadOnly] transaction that runs queries in its snapshot.
type Runner interface {
	// Describe returns the names and types of a query's columns. It fails for any statement that could not be a subquery.
	Describe(ctx context.Context, query string) ([]schema.Column, error)
	// Query starts to read the rows of a query. Their values have the columns' types, if those are given.
	Query(ctx context.Context, query string, columns []schema.Column, origin *row.Origin) (row.Reader, error)
	// Picker returns the way to choose among the rows of a stored table.
	Picker(stored *schema.Schema, table *schema.Table) Picker
}

// Picker chooses rows of one table by their addresses. An address is a text that
// stands for a row as long as the snapshot lasts. Only equal rows may share one.
//
// Its pieces of SQL name columns without their table.
type Picker struct {
	// From is the table in a FROM clause, and Address is the expression for a row's address.
	From, Address string
	// Among returns the condition for the rows with these addresses.
	Among func(addresses []string) string
	// MaxBytes bounds the addresses in one condition. It is 0 if any number fit.
	MaxBytes int
	// Referring, if set, spells a column so that `parent = column` compares as a foreign key does.
	Referring func(column, parent *schema.Column) string
	// Open is the Open of the table's rows, for those that meet a condition.
	Open func(ctx context.Context, rows *dialect.Rows, condition string) (row.Reader, error)
}
