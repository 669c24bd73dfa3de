package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
)

// Ledger is one table of seven columns, with a primary key and an index.
func Ledger(rows int, seed uint64) Dataset {
	return dataset("ledger", rows, seed, Table{
		Name: "ledger", Count: rows, Columns: append([]Column{id}, mixed(6)...),
		Indexes: []Index{{Name: "ledger_c0", Column: "c0"}},
	})
}

// changeTables returns a dataset of another name, with a change to each table.
func (d Dataset) changeTables(suffix string, change func(*Table)) Dataset {
	d.Name += "-" + suffix
	d.Tables = slices.Clone(d.Tables)
	for i := range d.Tables {
		d.Tables[i].Columns = slices.Clone(d.Tables[i].Columns)
		change(&d.Tables[i])
	}
	return d
}

// WithoutKeys returns the same rows in tables that have no key and no index.
func (d Dataset) WithoutKeys() Dataset {
	return d.changeTables("keyless", func(t *Table) {
		t.Key = nil
		t.Indexes = nil
	})
}

// FirstRows returns so many rows of each table.
func (d Dataset) FirstRows(count int) Dataset {
	return d.changeTables("first"+strconv.Itoa(count), func(t *Table) { t.Count = count })
}

// EditedText is what [Dataset.FirstEdited] writes.
const EditedText = "edited"

// FirstEdited changes the last cell in so many rows of each table.
func (d Dataset) FirstEdited(count int) Dataset {
	return d.changeTables("first"+strconv.Itoa(count)+"-edited", func(t *Table) {
		t.edit = func(n int, cells []string) bool {
			if n <= count {
				cells[len(cells)-1] = EditedText
			}
			return true
		}
	})
}

// WithCopyOfID adds a column to each table that repeats its id.
func (d Dataset) WithCopyOfID(name string) Dataset {
	return d.changeTables(name, func(t *Table) { t.Columns = append(t.Columns, Column{Name: name, Kind: Bigint, value: serial}) })
}

// WidenedSize is the length that [Widened] gives a column.
const WidenedSize = 77

// Widened lengthens a column in each table of [Wide], for which SQLite rebuilds the table.
func Widened(wide Dataset) Dataset {
	return wide.changeTables("widened", func(t *Table) { t.Columns[1].Size = WidenedSize })
}

// Chain is a table that refers to itself, in which the first so many rows are bad: each
// refers to the one before, and the first to a row that is missing. It also returns the good rows.
func Chain(rows, bad int, seed uint64) (all, good Dataset) {
	before := func(_ *rand.Rand, n int) string {
		if n > bad {
			return ""
		}
		return strconv.Itoa(n - 1)
	}
	return withBadRows("chain", rows, bad, seed, before)
}

// Orphans is a table that refers to itself, in which every row but the last refers to a
// row that is missing. It also returns the good row.
func Orphans(rows int, seed uint64) (all, good Dataset) {
	missing := func(_ *rand.Rand, n int) string {
		if n == rows {
			return ""
		}
		return "0"
	}
	return withBadRows("orphans", rows, rows-1, seed, missing)
}

func withBadRows(name string, rows, bad int, seed uint64, parent generator) (all, good Dataset) {
	all = dataset(name, rows, seed, Table{
		Name: "nodes", Count: rows,
		Columns:    append([]Column{id, {Name: "parent_id", Kind: Bigint, Nullable: true, value: parent}}, mixed(6)...),
		References: []Reference{{Name: "nodes_parent", Column: "parent_id", Parent: "nodes"}},
	})
	return all, all.changeTables("good", func(t *Table) { t.edit = func(n int, _ []string) bool { return n > bad } })
}

// Dense is as few empty tables as can have so many foreign keys, one from each table to each other.
func Dense(keys int, seed uint64) Dataset {
	count := 2
	for count*(count-1) < keys {
		count++
	}
	tables := make([]Table, count)
	for i := range tables {
		t := &tables[i]
		t.Name = fmt.Sprintf("dense_%02d", i)
		t.Columns = []Column{id}
		for parent := range count {
			if parent == i {
				continue
			}
			column := fmt.Sprintf("to_%02d", parent)
			t.Columns = append(t.Columns, Column{Name: column, Kind: Bigint, Nullable: true})
			t.References = append(t.References,
				Reference{Name: t.Name + "_" + column, Column: column, Parent: fmt.Sprintf("dense_%02d", parent)})
		}
	}
	return dataset("dense", keys, seed, tables...)
}

// Family is parents, and children that each refer to the parent with their own id. The foreign key has no index.
func Family(rows int, seed uint64) Dataset {
	return dataset("family", rows, seed, Table{
		Name: "parents", Count: rows, Columns: append([]Column{id}, mixed(6)...),
	}, Table{
		Name: "children", Count: rows,
		Columns:    append([]Column{id, {Name: "parent_id", Kind: Bigint, value: serial}}, mixed(6)...),
		References: []Reference{{Name: "children_parent", Column: "parent_id", Parent: "parents"}},
	})
}
