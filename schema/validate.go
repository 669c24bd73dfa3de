package schema

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Problem is one fault in a schema.
type Problem struct {
	// Table is the table or object at fault, and Part its column, index or
	// constraint, if it is one of those.
	Table   Name
	Part    string
	Message string
}

// String puts the place before the message.
func (p Problem) String() string {
	if p.Part == "" {
		return p.Table.String() + ": " + p.Message
	}
	return p.Table.String() + "." + p.Part + ": " + p.Message
}

// Problems is the error that [Schema.Validate] returns.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Validate returns every problem of the schema as [Problems], or nil. It
// checks that the schema is coherent; what an engine allows is for its dialect.
func (s *Schema) Validate() error {
	v := validator{engine: s.Engine, tables: s.TablesByName(), seen: map[string]bool{}}
	for i := range s.Tables {
		table := &s.Tables[i]
		v.table = table.ID()
		if v.tables[v.table] != table {
			v.report("", "the table is defined twice")
		}
		v.checkTable(table)
	}
	objects := s.ObjectsByID()
	for i := range s.Objects {
		object := &s.Objects[i]
		v.table = object.ID().Name
		v.checkName("", object.Name)
		switch {
		case !slices.Contains(ObjectKinds(), object.Kind):
			v.report("", "unknown kind of object %q", object.Kind)
		case objects[object.ID()] != object:
			v.report("", "the %s is defined twice", object.Kind)
		case strings.TrimSpace(object.Definition) == "":
			v.report("", "the %s has no definition", object.Kind)
		}
	}
	if len(v.problems) > 0 {
		return v.problems
	}
	return nil
}

type validator struct {
	engine   string
	tables   map[Name]*Table
	table    Name
	problems Problems
	// seen holds the names so far of one kind of part.
	seen map[string]bool
}

func (v *validator) report(part, format string, args ...any) {
	v.problems = append(v.problems, Problem{Table: v.table, Part: part, Message: fmt.Sprintf(format, args...)})
}

func (v *validator) checkName(part, name string) {
	if name == "" || !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
		v.report(part, "%q is not a usable name", name)
	}
}

func (v *validator) checkTable(t *Table) {
	v.checkName("", t.Name)
	if len(t.Columns) == 0 && v.engine != Postgres {
		v.report("", "the table has no columns")
	}
	once := func(what, name string) {
		if name != "" && v.seen[name] {
			v.report(name, "the %s is defined twice", what)
		}
		v.seen[name] = true
	}
	clear(v.seen)
	for i := range t.Columns {
		once("column", t.Columns[i].Name)
		v.checkColumn(&t.Columns[i])
	}
	v.checkColumnList("", "the primary key", t, t.PrimaryKey)
	clear(v.seen)
	for i := range t.Indexes {
		once("index", t.Indexes[i].Name)
		v.checkIndex(t, &t.Indexes[i])
	}
	clear(v.seen)
	for i := range t.ForeignKeys {
		once("foreign key", t.ForeignKeys[i].Name)
		v.checkForeignKey(t, &t.ForeignKeys[i])
	}
	for _, check := range t.Checks {
		if strings.TrimSpace(check.Expression) == "" {
			v.report(check.Name, "the check has no expression")
		}
	}
}

func (v *validator) checkColumn(c *Column) {
	v.checkName(c.Name, c.Name)
	t := c.Type
	switch {
	case !slices.Contains(Kinds(), t.Kind):
		v.report(c.Name, "unknown type %q", t.Kind)
	case t.Length < 0 || t.Precision < 0 || t.Scale < 0 || t.Coarseness < 0 || t.Coarseness > 6:
		v.report(c.Name, "the size of %s is out of range", t.Kind)
	case t.Kind == Decimal && t.Scale > t.Precision:
		v.report(c.Name, "scale %d is larger than precision %d", t.Scale, t.Precision)
	case t.Kind == Enum && len(t.Values) == 0:
		v.report(c.Name, "an enum needs values")
	case t.Kind == Enum && len(slices.Compact(slices.Sorted(slices.Values(t.Values)))) < len(t.Values):
		v.report(c.Name, "the enum has a value twice")
	}
	if c.AutoIncrement && !t.Kind.IsInteger() {
		v.report(c.Name, "only an integer can auto-increment, and this is a %s", t)
	}
	if c.Fill != "" && (c.Generated != "" || c.AutoIncrement) {
		v.report(c.Name, "a column that is generated or auto-increments cannot have a fill")
	}
	if c.Generated != "" && (c.AutoIncrement || c.Default.Kind != NoDefault) {
		v.report(c.Name, "a generated column cannot have a default or auto-increment")
	}
	if !slices.Contains([]DefaultKind{NoDefault, Literal, Expression, Now, CurrentDate, CurrentTime, RandomUUID}, c.Default.Kind) {
		v.report(c.Name, "unknown kind of default %q", c.Default.Kind)
	}
}

func (v *validator) checkColumnList(part, owner string, t *Table, names []string) {
	for i, name := range names {
		if t.Column(name) == nil {
			v.report(part, "%s names column %q, which %s does not have", owner, name, t.ID())
		} else if slices.Contains(names[:i], name) {
			v.report(part, "%s names column %q twice", owner, name)
		}
	}
}

func (v *validator) checkIndex(t *Table, index *Index) {
	if !slices.Contains([]IndexType{Regular, Unique, Fulltext, Spatial}, index.Type) {
		v.report(index.Label(), "unknown index type %q", index.Type)
	}
	if len(index.Parts) == 0 {
		v.report(index.Label(), "the index has no columns")
	}
	for _, part := range index.Parts {
		if (part.Column == "") == (part.Expression == "") {
			v.report(index.Label(), "each part of an index is a column or an expression")
		} else if part.Column != "" {
			v.checkColumnList(index.Label(), "the index", t, []string{part.Column})
		}
	}
	v.checkColumnList(index.Label(), "the index", t, index.Include)
}

func (v *validator) checkForeignKey(t *Table, key *ForeignKey) {
	label := key.Label()
	v.checkColumnList(label, "the foreign key", t, key.Columns)
	for _, action := range []Action{key.OnDelete, key.OnUpdate} {
		if !slices.Contains([]Action{NoAction, Restrict, Cascade, SetNull, SetDefault}, action) {
			v.report(label, "unknown action %q", action)
		}
	}
	if v.engine == SQLite && v.tables[key.Parent] == nil && len(key.ParentColumns) == 0 {
		return // SQLite stores a key to a table that does not exist
	}
	if len(key.Columns) == 0 || len(key.Columns) != len(key.ParentColumns) {
		v.report(label, "the foreign key pairs %d columns with %d of %s", len(key.Columns), len(key.ParentColumns), key.Parent)
	}
	if parent := v.tables[key.Parent]; parent == nil {
		v.report(label, "the foreign key refers to table %s, which is not defined", key.Parent)
	} else {
		v.checkColumnList(label, "the foreign key", parent, key.ParentColumns)
	}
}
