package sqlite

import (
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// shadowSuffixes names the tables that each known module keeps its data in. The
// engine itself can tell only for the modules that it was built with.
var shadowSuffixes = map[string][]string{
	"fts5":      {"data", "idx", "content", "docsize", "config"},
	"fts4":      {"content", "segments", "segdir", "docsize", "stat"},
	"fts3":      {"content", "segments", "segdir", "stat"},
	"rtree":     {"node", "rowid", "parent"},
	"rtree_i32": {"node", "rowid", "parent"},
	"geopoly":   {"node", "rowid", "parent"},
	// These only show what is stored elsewhere.
	"fts5vocab": nil, "fts4aux": nil, "fts3tokenize": nil, "dbstat": nil,
}

// virtualTable is what CREATE VIRTUAL TABLE says.
type virtualTable struct {
	module  string
	columns []string
	options map[string]string
}

func isVirtual(sql string) bool {
	const start = "CREATE VIRTUAL TABLE"
	return len(sql) > len(start) && strings.EqualFold(sql[:len(start)], start)
}

func parseVirtual(sql string) virtualTable {
	s := scan(sql)
	s.skipTo("USING")
	s.Accept("USING")
	v := virtualTable{module: fold(s.Next().Value()), options: map[string]string{}}
	for _, item := range sqltext.SplitList(s.Group()) {
		argument := scanPart(sql, item)
		argument.Accept("+") // an extra column of an R*Tree
		name := argument.Next().Value()
		if argument.Accept("=") {
			v.options[fold(name)] = argument.Next().Value()
		} else if name != "" && (!v.isOldTextIndex() || fold(name) != "tokenize") {
			v.columns = append(v.columns, name)
		}
	}
	switch {
	case v.module == "geopoly":
		v.columns = append([]string{"_shape"}, v.columns...)
	case v.isOldTextIndex() && v.columns == nil:
		v.columns = []string{"content"}
	}
	return v
}

// isOldTextIndex reports whether it is of FTS3 or FTS4, which the built-in engine lacks.
func (v virtualTable) isOldTextIndex() bool { return v.module == "fts3" || v.module == "fts4" }

func (v virtualTable) isRTree() bool { return strings.HasPrefix(v.module, "rtree") }

// indexesTable reports whether it is a text index over the rows of another table.
func (v virtualTable) indexesTable() bool {
	return strings.HasPrefix(v.module, "fts") && v.options["content"] != ""
}

// isDerived reports whether it holds nothing that could not be made again.
func (v virtualTable) isDerived() bool {
	suffixes, known := shadowSuffixes[v.module]
	return v.indexesTable() || known && suffixes == nil
}

// keepsRows reports whether its columns give back all that was inserted.
func (v virtualTable) keepsRows() bool {
	_, elsewhere := v.options["content"]
	switch {
	case len(v.columns) == 0 || elsewhere:
		return false
	case v.isOldTextIndex():
		return v.options["compress"] == "" && v.options["languageid"] == ""
	default:
		return v.module == "fts5" || v.module == "geopoly" || v.isRTree()
	}
}

// storage returns the table that the rows of one that keeps them are read from, and its name for each column of the shape.
func (v virtualTable) storage(name string) (table string, columns []string) {
	if !v.isOldTextIndex() {
		shape := v.shape(name)
		return name, shape.ColumnNames()
	}
	columns = []string{"docid"}
	for i, column := range v.columns {
		columns = append(columns, "c"+strconv.Itoa(i)+column)
	}
	return name + "_content", columns
}

// shape is the table that a virtual one that keeps its rows behaves like.
func (v virtualTable) shape(name string) schema.Table {
	columns := v.columns
	if !v.isRTree() || len(columns) == 0 {
		columns = append([]string{"rowid"}, columns...)
	}
	table := schema.Table{Name: name, PrimaryKey: columns[:1]}
	for _, column := range columns {
		table.Columns = append(table.Columns, schema.Column{Name: column, Type: schema.Type{Kind: schema.Other}, Nullable: true})
	}
	table.Columns[0].Type.Kind, table.Columns[0].Nullable = schema.BigInt, false
	return table
}

// shadows holds the virtual tables by their folded names.
type shadows map[string]virtualTable

func shadowsOf(objects []schema.Object) shadows {
	found := shadows{}
	for _, object := range objects {
		if object.Kind == schema.VirtualTable {
			found[fold(object.Name)] = parseVirtual(object.Definition)
		}
	}
	return found
}

// owner returns the virtual table that a table belongs to, or "". For a module
// that is not known, all that it has to go by is the start of the name.
func (s shadows) owner(table string) (name string, certain bool) {
	for at := len(table); len(s) > 0; {
		if at = strings.LastIndexByte(table[:at], '_'); at < 0 {
			break
		}
		v, found := s[fold(table[:at])]
		suffixes, known := shadowSuffixes[v.module]
		suffix := fold(table[at+1:])
		if found && (!known || slices.Contains(suffixes, suffix) && (suffix != "content" || !v.indexesTable())) {
			return table[:at], known
		}
	}
	return "", false
}
