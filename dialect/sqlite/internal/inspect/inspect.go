package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Entry is a row of the catalog.
type Entry struct{ kind, Name, Table, SQL string }

// ReadCatalog takes what follows FROM. It leaves out SQLite's own tables and indexes, but for [syntax.Statistics].
func ReadCatalog(ctx context.Context, c conn.Conn, from string) (entries []Entry, err error) {
	err = c.Query(ctx, "SELECT type, name, tbl_name, sql FROM "+from+" ORDER BY rowid", func(v []row.Value) error {
		if e := (Entry{v[0].Text(), v[1].Text(), v[2].Text(), v[3].Text()}); e.SQL != "" &&
			(!syntax.IsReserved(e.Name) || e.Name == syntax.Statistics) {
			entries = append(entries, e)
		}
		return nil
	})
	return entries, err
}

// Schema returns the schema of the main database.
func Schema(ctx context.Context, tx *conn.Tx) (*schema.Schema, error) {
	if err := tx.Usable(dialect.ReadOnly); err != nil {
		return nil, err
	}
	s, err := inspectMain(ctx, tx.Conn)
	if err := tx.AfterReading(err); err != nil {
		return nil, fmt.Errorf("%s: %w", tx.Name, err)
	}
	return s, nil
}

// inspectMain needs two queries, whatever the number of tables.
func inspectMain(ctx context.Context, c conn.Conn) (*schema.Schema, error) {
	entries, err := ReadCatalog(ctx, c, "main.sqlite_master")
	if err != nil {
		return nil, err
	}
	s := &schema.Schema{Engine: schema.SQLite, Objects: ObjectsIn(entries)}
	s.Statements = make(map[string]string, len(entries))
	for _, e := range entries {
		if e.kind == "table" || e.kind == "index" {
			s.Statements[e.Name] = e.SQL
		}
	}
	var p Parser
	shadows := shadowsOf(s.Objects)
	listed := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool {
		return e.kind != "table" || e.Name == syntax.Statistics || syntax.IsVirtual(e.SQL)
	})
	slices.SortFunc(listed, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	s.Tables = slices.Grow(s.Tables, len(listed))
	for _, e := range listed {
		if owner, certain := shadows.owner(e.Name); owner != "" {
			if !certain {
				s.Unmanaged = append(s.Unmanaged, schema.Unmanaged{
					Table: schema.Name{Name: e.Name}, What: "table " + e.Name + ", taken to be part of virtual table " + owner,
					Definition: e.SQL, HoldsRows: true,
				})
			}
			continue
		}
		table, unknown := p.ParseTable(e.Name, e.SQL)
		s.Tables = append(s.Tables, table)
		for _, clause := range unknown {
			s.Unmanaged = append(s.Unmanaged, schema.Unmanaged{Table: table.ID(), What: clause})
		}
	}
	tables := syntax.TablesByFold(s)
	for _, e := range entries {
		table := tables[syntax.Fold(e.Table)]
		if e.kind != "index" || table == nil {
			continue
		}
		if index, ok := p.ParseIndex(e.Name, e.SQL, table); ok {
			table.Indexes = append(table.Indexes, index)
		} else {
			s.Unmanaged = append(s.Unmanaged, schema.Unmanaged{Table: table.ID(), What: e.SQL})
		}
	}
	for i := range s.Tables {
		ResolveParents(&s.Tables[i], tables)
	}
	ResolveObjects(s)
	settings, err := readSettings(ctx, c)
	s.Objects = append(s.Objects, settings...)
	return s, err
}

// ObjectsIn keeps the catalog's order, which decides the order that triggers fire in.
func ObjectsIn(entries []Entry) (objects []schema.Object) {
	for _, e := range entries {
		object := schema.Object{Name: e.Name}
		switch {
		case e.kind == "view":
			object.Kind = schema.View
		case e.kind == "trigger":
			object.Kind = schema.Trigger
			object.Table = e.Table
		case e.kind == "table" && syntax.IsVirtual(e.SQL):
			object.Kind = schema.VirtualTable
		default:
			continue
		}
		object.Definition = sqltext.Span(e.SQL, sqltext.SQLite.Tokens(e.SQL)) // a last comment would swallow a semicolon
		objects = append(objects, object)
	}
	return objects
}

// readSettings leaves out those that are 0, as they are in a new file.
func readSettings(ctx context.Context, c conn.Conn) (settings []schema.Object, err error) {
	err = c.Query(ctx, "SELECT * FROM pragma_"+strings.Join(syntax.SettingNames, ", pragma_"), func(values []row.Value) error {
		for i, name := range syntax.SettingNames {
			if value := values[i].Int(); value != 0 {
				settings = append(settings, schema.Object{Kind: schema.Setting, Name: name, Definition: syntax.SettingSQL(name, value)})
			}
		}
		return nil
	})
	return settings, err
}
