// Package workload generates the benchmark's data. It shares no code with the
// product, so that it can judge what the product loads.
package workload

import (
	"hash/fnv"
	"iter"
	"math/rand/v2"
	"slices"
)

// Version changes whenever the same name and seed would give other files.
const Version = 1

// Dataset is a schema and the means to generate its rows, at any size in
// constant memory. The same seed gives the same rows.
type Dataset struct {
	// Name tells datasets of different content apart.
	Name   string
	Seed   uint64
	Tables []Table
	// Undeclared leaves the __schema sheet out.
	Undeclared bool
}

// Table is one table, after those that it refers to.
type Table struct {
	Name       string
	Columns    []Column
	Key        []string
	Indexes    []Index
	References []Reference
	Count      int

	// edit may change the nth row, and says whether to keep it.
	edit func(n int, cells []string) bool
}

// Kind is a column's type, as __schema spells it.
type Kind string

// The kinds.
const (
	Integer  Kind = "integer"
	Bigint   Kind = "bigint"
	Decimal  Kind = "decimal"
	Float    Kind = "float"
	String   Kind = "string"
	Text     Kind = "text"
	UUID     Kind = "guid"
	Boolean  Kind = "boolean"
	Date     Kind = "date"
	Datetime Kind = "datetime"
)

func (k Kind) numeric() bool { return k == Integer || k == Bigint || k == Decimal || k == Float }

// Column is one column. A decimal has two places.
type Column struct {
	Name     string
	Kind     Kind
	Size     int // a string's length or a decimal's precision
	Nullable bool

	value generator
}

// Index is an index on one column.
type Index struct {
	Name, Column string
	Unique       bool
}

// Reference is a foreign key to the id of a parent.
type Reference struct{ Name, Column, Parent string }

// generator gives the cell of row n, counted from 1, as a CSV file has it.
// Empty text is NULL.
type generator func(r *rand.Rand, n int) string

// Header returns the names of the columns.
func (t Table) Header() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// Rows yields the table's rows in one reused slice.
func (d Dataset) Rows(t Table) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		name := fnv.New64a()
		name.Write([]byte(t.Name))
		r := rand.New(rand.NewPCG(d.Seed, name.Sum64()))
		cells := make([]string, len(t.Columns))
		for n := 1; n <= t.Count; n++ {
			for i := range t.Columns {
				cells[i] = t.Columns[i].value(r, n)
			}
			if (t.edit == nil || t.edit(n, cells)) && !yield(cells) {
				return
			}
		}
	}
}

// Count is the number of rows in all tables, before any edit.
func (d Dataset) Count() (rows int) {
	for _, t := range d.Tables {
		rows += t.Count
	}
	return rows
}

// WithoutSchema returns the same rows with no __schema sheet.
func (d Dataset) WithoutSchema() Dataset {
	d.Name += "-undeclared"
	d.Undeclared = true
	return d
}

// LastTable returns the last table alone, for formats that hold only one.
func (d Dataset) LastTable() Dataset {
	last := d.Tables[len(d.Tables)-1]
	last.References = nil
	last.Indexes = nil
	d.Name += "-" + last.Name
	d.Tables = []Table{last}
	return d.WithoutSchema()
}

// Edited changes the last cell in one row of a hundred of the last table. With
// remove, it also leaves out another one in a hundred.
func (d Dataset) Edited(remove bool) (edited Dataset, changed, removed int) {
	d.Name += "-edited"
	d.Tables = slices.Clone(d.Tables)
	last := &d.Tables[len(d.Tables)-1]
	last.edit = func(n int, cells []string) bool {
		if n%100 == 1 {
			text := cells[len(cells)-1] + "edited"
			if size := last.Columns[len(cells)-1].Size; size > 0 {
				text = text[max(len(text)-size, 0):]
			}
			cells[len(cells)-1] = text
		}
		return !remove || n%100 != 0
	}
	if remove {
		d.Name += "-thinned"
		removed = last.Count / 100
	}
	return d, (last.Count + 99) / 100, removed
}
