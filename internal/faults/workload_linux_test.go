package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// From the first edition to the second, a load rebuilds a table, widens, adds and
// drops columns, adds and drops tables, builds indexes, and inserts, updates and
// deletes rows. The third has the schema and file sizes of the second, and other
// values in every table.
const (
	first = iota + 1
	second
	third
)

const (
	commonSchema = `type,name,data_type,nullable,primary_key,auto_increment,columns,local_columns,foreign_table
column,customers.id,integer,,yes,yes,,,
column,orders.id,integer,,yes,,,,
column,orders.customer_id,integer,no,,,,,
foreign_key,orders.placed_by,,,,,,customer_id,customers
`
	firstSchema = commonSchema + `column,customers.name,varchar(40),yes,,,,,
column,customers.fax,varchar(20),yes,,,,,
column,orders.note,varchar(40),yes,,,,,
column,drafts.id,integer,,yes,,,,
`
	secondSchema = commonSchema + `column,customers.name,varchar(40),no,,,,,
column,customers.email,varchar(60),no,,,,,
index,customers.by_email,unique,,,,email,,
column,orders.note,varchar(80),yes,,,,,
index,orders.by_note,regular,,,,note,,
column,items.id,integer,,yes,,,,
column,items.order_id,integer,no,,,,,
column,items.label,varchar(20),yes,,,,,
foreign_key,items.part_of,,,,,,order_id,orders
`
)

// tablesOf returns each table of an edition as CSV.
func tablesOf(edition int) map[string]string {
	table := func(header string, line func(id int) string) string {
		var text strings.Builder
		text.WriteString(header + "\n")
		from := 1
		if edition != first {
			from += *rows / 4
		}
		for id := from; id < from+*rows; id++ {
			fmt.Fprintf(&text, "%d%s\n", id, line(id))
		}
		return text.String()
	}
	// A third of the rows are the same in every edition.
	mark := func(id int) int { return min(id%3, 1) * edition }
	tables := map[string]string{"orders": table("id,customer_id,note", func(id int) string {
		return fmt.Sprintf(",%d,note %d of order %d", id, mark(id), id)
	})}
	if edition == first {
		tables["customers"] = table("id,name,fax", func(id int) string { return fmt.Sprintf(",name %d of %d,fax %[2]d", mark(id), id) })
		tables["drafts"] = table("id", func(int) string { return "" })
		return tables
	}
	tables["customers"] = table("id,name,email", func(id int) string {
		return fmt.Sprintf(",name %d of %d,c%[2]d@example.com", mark(id), id)
	})
	tables["items"] = table("id,order_id,label", func(id int) string { return fmt.Sprintf(",%d,label %d", id, mark(id)) })
	return tables
}

// writeEdition writes an edition as a folder of CSV files, over any that is there.
func writeEdition(t *testing.T, folder string, edition int) {
	t.Helper()
	files := tablesOf(edition)
	files["__schema"] = secondSchema
	if edition == first {
		files["__schema"] = firstSchema
	}
	for name, text := range files {
		put(t, filepath.Join(folder, name+".csv"), text)
	}
}

func put(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(text), 0o666))
}
