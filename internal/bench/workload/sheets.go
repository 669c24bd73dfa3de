package workload

import (
	"encoding/json"
	"iter"
	"slices"
)

// sheet is what a file holds under one name.
type sheet struct {
	Table
	rows iter.Seq[[]string]
}

// sheets returns __schema and the tables that have rows.
func (d Dataset) sheets() []sheet {
	var all []sheet
	if !d.Undeclared {
		rows := d.schemaRows()
		columns := []Column{{Name: "type", Kind: Text}, {Name: "name", Kind: Text}, {Name: "properties", Kind: Text}}
		all = append(all, sheet{Table{Name: "__schema", Columns: columns, Count: len(rows)}, slices.Values(rows)})
	}
	for _, t := range d.Tables {
		if t.Count > 0 {
			all = append(all, sheet{t, d.Rows(t)})
		}
	}
	return all
}

func (d Dataset) schemaRows() [][]string {
	type properties map[string]any
	var rows [][]string
	add := func(kind, name string, p properties) {
		encoded, _ := json.Marshal(p) // strings, numbers and lists always encode
		rows = append(rows, []string{kind, name, string(encoded)})
	}
	add("metadata", "schema", properties{"name": "Benchmark"})
	for _, t := range d.Tables {
		table := properties{}
		if t.Key != nil {
			table["primary_key"] = t.Key
		}
		add("table", t.Name, table)
		for _, c := range t.Columns {
			p := properties{"type": c.Kind, "nullable": c.Nullable}
			switch c.Kind {
			case String:
				p["length"] = c.Size
			case Decimal:
				p["precision"], p["scale"] = c.Size, 2
			}
			add("column", t.Name+"."+c.Name, p)
		}
		for _, index := range t.Indexes {
			kind := "regular"
			if index.Unique {
				kind = "unique"
			}
			add("index", t.Name+"."+index.Name, properties{"columns": []string{index.Column}, "type": kind})
		}
		for _, ref := range t.References {
			add("foreign_key", t.Name+"."+ref.Name, properties{
				"local_columns": []string{ref.Column}, "foreign_table": ref.Parent, "foreign_columns": []string{"id"},
			})
		}
	}
	return rows
}
