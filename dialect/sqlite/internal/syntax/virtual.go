package syntax

import (
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// ShadowSuffixes names the tables that each known module keeps its data in. The
// engine itself can tell only for the modules that it was built with.
var ShadowSuffixes = map[string][]string{
	"fts5":      {"data", "idx", "content", "docsize", "config"},
	"fts4":      {"content", "segments", "segdir", "docsize", "stat"},
	"fts3":      {"content", "segments", "segdir", "stat"},
	"rtree":     {"node", "rowid", "parent"},
	"rtree_i32": {"node", "rowid", "parent"},
	"geopoly":   {"node", "rowid", "parent"},
	// These only show what is stored elsewhere.
	"fts5vocab": nil, "fts4aux": nil, "fts3tokenize": nil, "dbstat": nil,
}

// VirtualTable is what CREATE VIRTUAL TABLE says.
type VirtualTable struct {
	Module  string
	Columns []string
	Options map[string]string
}

// IsVirtual reports whether a statement of the catalog creates a virtual table.
func IsVirtual(sql string) bool {
	const start = "CREATE VIRTUAL TABLE"
	return len(sql) > len(start) && strings.EqualFold(sql[:len(start)], start)
}

// ParseVirtual reads CREATE VIRTUAL TABLE.
func ParseVirtual(sql string) VirtualTable {
	s := sqltext.SQLite.Cursor(sql)
	s.SkipTo("USING")
	s.Accept("USING")
	v := VirtualTable{Module: Fold(s.Next().Value()), Options: map[string]string{}}
	for _, item := range sqltext.SplitList(s.Group()) {
		argument := s.Over(item)
		argument.Accept("+") // an extra column of an R*Tree
		name := argument.Next().Value()
		if argument.Accept("=") {
			v.Options[Fold(name)] = argument.Next().Value()
		} else if name != "" && (!v.isOldTextIndex() || Fold(name) != "tokenize") {
			v.Columns = append(v.Columns, name)
		}
	}
	switch {
	case v.Module == "geopoly":
		v.Columns = append([]string{"_shape"}, v.Columns...)
	case v.isOldTextIndex() && v.Columns == nil:
		v.Columns = []string{"content"}
	}
	return v
}

// isOldTextIndex reports whether it is of FTS3 or FTS4, which the built-in engine lacks.
func (v VirtualTable) isOldTextIndex() bool { return v.Module == "fts3" || v.Module == "fts4" }

func (v VirtualTable) isRTree() bool { return strings.HasPrefix(v.Module, "rtree") }

// IndexesTable reports whether it is a text index over the rows of another table.
func (v VirtualTable) IndexesTable() bool {
	return strings.HasPrefix(v.Module, "fts") && v.Options["content"] != ""
}

// IsDerived reports whether it holds nothing that could not be made again.
func (v VirtualTable) IsDerived() bool {
	suffixes, known := ShadowSuffixes[v.Module]
	return v.IndexesTable() || known && suffixes == nil
}

// KeepsRows reports whether its columns give back all that was inserted.
func (v VirtualTable) KeepsRows() bool {
	_, elsewhere := v.Options["content"]
	switch {
	case len(v.Columns) == 0 || elsewhere:
		return false
	case v.isOldTextIndex():
		return v.Options["compress"] == "" && v.Options["languageid"] == ""
	default:
		return v.Module == "fts5" || v.Module == "geopoly" || v.isRTree()
	}
}

// Storage returns the table that the rows of one that keeps them are read from, and its name for each column of the shape.
func (v VirtualTable) Storage(name string) (table string, columns []string) {
	if !v.isOldTextIndex() {
		shape := v.Shape(name)
		return name, shape.ColumnNames()
	}
	columns = []string{"docid"}
	for i, column := range v.Columns {
		columns = append(columns, "c"+strconv.Itoa(i)+column)
	}
	return name + "_content", columns
}

// Shape is the table that a virtual one that keeps its rows behaves like.
func (v VirtualTable) Shape(name string) schema.Table {
	columns := v.Columns
	if !v.isRTree() || len(columns) == 0 {
		columns = append([]string{"rowid"}, columns...)
	}
	table := schema.Table{Name: name, PrimaryKey: columns[:1]}
	for _, column := range columns {
		table.Columns = append(table.Columns, schema.Column{Name: column, Type: schema.Type{Kind: schema.Other}, Nullable: true})
	}
	table.Columns[0].Type.Kind = schema.BigInt
	table.Columns[0].Nullable = false
	return table
}

// RebuildTextIndex is the statement that fills a text index from the table that it is over.
func RebuildTextIndex(name string) string {
	return "INSERT INTO " + Quote(name) + " (" + Quote(name) + ") SELECT 'rebuild'"
}
