package sqlite

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// entry is a row of the catalog.
type entry struct{ kind, name, table, sql string }

func readCatalog(ctx context.Context, c conn, from string) (entries []entry, err error) {
	err = c.query(ctx, "SELECT type, name, tbl_name, sql FROM "+from+" ORDER BY rowid", func(v []row.Value) error {
		if e := (entry{v[0].Text(), v[1].Text(), v[2].Text(), v[3].Text()}); e.sql != "" && !isReserved(e.name) {
			entries = append(entries, e)
		}
		return nil
	})
	return entries, err
}

// inspect needs two queries, whatever the number of tables.
func inspect(ctx context.Context, c conn) (*schema.Schema, error) {
	entries, err := readCatalog(ctx, c, "main.sqlite_master")
	if err != nil {
		return nil, err
	}
	s := &schema.Schema{Engine: schema.SQLite, Objects: objectsIn(entries)}
	var p parser
	shadows := shadowsOf(s.Objects)
	for _, e := range entries {
		if e.kind != "table" || isVirtual(e.sql) {
			continue
		}
		if owner, certain := shadows.owner(e.name); owner != "" {
			if !certain {
				s.Unmanaged = append(s.Unmanaged, schema.Unmanaged{What: "table " + e.name + ", taken to be part of virtual table " + owner})
			}
			continue
		}
		table, unknown := p.parseTable(e.name, e.sql)
		s.Tables = append(s.Tables, table)
		for _, clause := range unknown {
			s.Unmanaged = append(s.Unmanaged, schema.Unmanaged{Table: table.ID(), What: clause})
		}
	}
	slices.SortFunc(s.Tables, func(a, b schema.Table) int { return strings.Compare(a.Name, b.Name) })
	tables := tablesByFold(s)
	for _, e := range entries {
		table := tables[fold(e.table)]
		if e.kind != "index" || table == nil {
			continue
		}
		if index, ok := p.parseIndex(e.name, e.sql, table); ok {
			table.Indexes = append(table.Indexes, index)
		} else {
			s.Unmanaged = append(s.Unmanaged, schema.Unmanaged{Table: table.ID(), What: e.sql})
		}
	}
	for i := range s.Tables {
		resolveParents(&s.Tables[i], tables)
	}
	resolveObjects(s)
	settings, err := readSettings(ctx, c)
	s.Objects = append(s.Objects, settings...)
	return s, err
}

// objectsIn keeps the catalog's order, which decides the order that triggers fire in.
func objectsIn(entries []entry) (objects []schema.Object) {
	for _, e := range entries {
		object := schema.Object{Name: e.name}
		switch {
		case e.kind == "view":
			object.Kind = schema.View
		case e.kind == "trigger":
			object.Kind, object.Table = schema.Trigger, e.table
		case e.kind == "table" && isVirtual(e.sql):
			object.Kind = schema.VirtualTable
		default:
			continue
		}
		object.Definition = sqltext.Span(e.sql, tokenize(e.sql)) // a last comment would swallow a semicolon
		objects = append(objects, object)
	}
	return objects
}
