package reconcile

import (
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// keyOptions is how a pattern names all that a primary key says beyond its columns.
const keyOptions = "key_options"

// selection is what a filter has left out of the source, in the source's names.
type selection struct {
	tables  []schema.Name
	columns []Part
	objects []schema.ObjectID
	// unnamed holds the columns of each part that was left out by its position.
	// Its key names the kind of part.
	unnamed map[Part][][]string
	// labels holds what patterns call the parts that remain. Its key names the kind of part.
	labels map[Part][]string
}

// partLabel is how a pattern names an index or constraint: by its name or,
// without one, as check1, check2 and so on.
func partLabel(name, noun string, position int) string {
	if name != "" {
		return name
	}
	return fmt.Sprint(noun, position+1)
}

// label is [partLabel] as it was before the selection moved the parts up.
func (s selection) label(table schema.Name, name, noun string, position int) string {
	if labels := s.labels[Part{table, noun}]; labels != nil {
		return labels[position]
	}
	return partLabel(name, noun, position)
}

// apply removes from s what the filter leaves out, and what needs that.
func (f *Filter) apply(s *schema.Schema) selection {
	left := selection{unnamed: map[Part][][]string{}, labels: map[Part][]string{}}
	s.Tables = slices.DeleteFunc(s.Tables, func(t schema.Table) bool {
		if f.HasTable(t.ID()) {
			return false
		}
		left.tables = append(left.tables, t.ID())
		return true
	})
	if f == nil {
		return left
	}
	for i := range s.Tables {
		f.applyToTable(&s.Tables[i], s.Engine, &left)
	}
	s.Objects = slices.DeleteFunc(s.Objects, func(o schema.Object) bool {
		if f.HasObject(&o) {
			return false
		}
		left.objects = append(left.objects, o.ID())
		return true
	})
	s.Unmanaged = slices.DeleteFunc(s.Unmanaged, func(u schema.Unmanaged) bool { return !f.HasUnmanaged(u) })
	return left
}

func (f *Filter) applyToTable(t *schema.Table, engine string, left *selection) {
	gone := slices.DeleteFunc(t.ColumnNames(), func(name string) bool { return f.HasColumn(t, name) })
	for _, name := range gone {
		left.columns = append(left.columns, Part{t.ID(), name})
	}
	t.Columns = slices.DeleteFunc(t.Columns, func(c schema.Column) bool { return slices.Contains(gone, c.Name) })
	if overlaps(t.PrimaryKey, gone) {
		t.SetPrimaryKey(schema.Index{})
		t.Unstated |= schema.PrimaryKey
	}
	if !t.HasPlainPrimaryKey() && f.excludesPart(t.ID(), keyOptions) {
		t.PrimaryKeyDetail = schema.Index{}
	}
	selectParts(f, t, indexes, engine, gone, left)
	selectParts(f, t, foreignKeys, engine, gone, left)
	selectParts(f, t, checks, engine, gone, left)
}

func selectParts[T any](f *Filter, t *schema.Table, kind partKind[T], engine string, gone []string, left *selection) {
	var kept []T
	id := Part{t.ID(), kind.noun}
	for i, part := range *kind.of(t) {
		name := *kind.name(&part)
		switch label := partLabel(name, kind.noun, i); {
		case !f.hasPart(t.ID(), label):
			if name == "" {
				left.unnamed[id] = append(left.unnamed[id], kind.columnsOf(&part, t, engine))
			}
		case !kind.uses(&part, engine, gone):
			kept = append(kept, part)
			left.labels[id] = append(left.labels[id], label)
		}
	}
	*kind.of(t) = kept
}

// scope says which parts of the target a run may touch. Beside what the patterns
// match there, it spares what stands for anything that was left out of the source.
type scope struct {
	filter *Filter
	// oneTenant spares all that is outside the default namespace.
	oneTenant bool
	// The keys of these are in the target's spelling, and folded.
	tables  map[schema.Name]bool
	columns map[Part]bool
	objects map[schema.ObjectID]bool
	unnamed map[Part][][]string
	// indexes holds those that could not be carried. The target may have its own.
	indexes map[Part]bool
}

func newScope(filter *Filter, left selection, leftIndexes []Part, naming Naming, spellings Spellings) scope {
	s := scope{
		filter: filter, oneTenant: naming.Engine.OneTenant, tables: map[schema.Name]bool{}, columns: map[Part]bool{},
		unnamed: map[Part][][]string{}, indexes: map[Part]bool{}, objects: map[schema.ObjectID]bool{},
	}
	for _, table := range left.tables {
		s.tables[foldedName(naming.Table(table))] = true
	}
	for _, id := range left.objects {
		s.objects[schema.ObjectID{Kind: id.Kind, Name: foldedName(naming.Table(id.Name))}] = true
	}
	for _, column := range left.columns {
		s.columns[Part{spellings.Table(column.Table), names.Fold(naming.Column(column.Name))}] = true
	}
	for kind, parts := range left.unnamed {
		id := Part{spellings.Table(kind.Table), kind.Name}
		for _, columns := range parts {
			spelled := make([]string, len(columns))
			for i, name := range columns {
				spelled[i] = spellings.Column(id.Table, name)
			}
			s.unnamed[id] = append(s.unnamed[id], spelled)
		}
	}
	for _, index := range leftIndexes {
		s.indexes[Part{spellings.Table(index.Table), naming.Style.Apply(index.Name)}] = true
	}
	return s
}

func foldedName(name schema.Name) schema.Name {
	return schema.Name{Namespace: name.Namespace, Name: names.Fold(name.Name)}
}

func (s scope) hasTable(table schema.Name) bool {
	return !s.isAnotherTenants(table) && s.filter.HasTable(table) && (s.filter == nil || !s.tables[foldedName(table)])
}

func (s scope) isAnotherTenants(name schema.Name) bool { return s.oneTenant && name.Namespace != "" }

func (s scope) hasColumn(table *schema.Table, name string) bool {
	if s.isAnotherTenants(table.ID()) {
		return false
	}
	return s.filter == nil || s.filter.HasColumn(table, name) && !s.columns[Part{table.ID(), names.Fold(name)}]
}

// hasPart reports whether the part at a position of a stored table is selected.
func hasPart[T any](s scope, kind partKind[T], table *schema.Table, position int, engine string) bool {
	part := &(*kind.of(table))[position]
	name := *kind.name(part)
	if s.indexes[Part{table.ID(), name}] || s.isAnotherTenants(table.ID()) {
		return false
	}
	if s.filter == nil {
		return true
	}
	// A position means nothing in the target, so any part on the same columns may be the one meant.
	own := kind.columnsOf(part, table, engine)
	mayBeMeant := slices.ContainsFunc(s.unnamed[Part{table.ID(), kind.noun}],
		func(columns []string) bool { return sameColumns(columns, own) })
	return s.filter.hasPart(table.ID(), partLabel(name, kind.noun, position)) && !mayBeMeant &&
		!slices.ContainsFunc(own, func(column string) bool { return !s.hasColumn(table, column) })
}

// dropUnselectedReferences removes from the first tables of a schema their foreign
// keys to what the filter left out, unless the schema has it after all.
func dropUnselectedReferences(s *schema.Schema, tableCount int, scope scope) (notes schema.Notes) {
	if scope.filter == nil {
		return nil
	}
	tables := s.TablesByName()
	isLeftOut := func(key *schema.ForeignKey) bool {
		parent := tables[key.Parent]
		if parent == nil {
			return !scope.hasTable(key.Parent)
		}
		return slices.ContainsFunc(key.ParentColumns,
			func(name string) bool { return parent.Column(name) == nil && !scope.hasColumn(parent, name) })
	}
	for i := range s.Tables[:tableCount] {
		table := &s.Tables[i]
		table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(key schema.ForeignKey) bool {
			if !isLeftOut(&key) {
				return false
			}
			notes = append(notes, schema.NotCarried.OnTable(table.ID(), "foreign key %s is left out, with what it refers to", key.Label()))
			return true
		})
	}
	return notes
}

func (s scope) hasObject(object *schema.Object) bool {
	if s.oneTenant && object.IsShared() {
		return false
	}
	if s.filter != nil && object.Table == "" && !object.IsPrivilege() &&
		s.objects[schema.ObjectID{Kind: object.Kind, Name: foldedName(object.ID().Name)}] {
		return false
	}
	return s.filter.HasObject(object) && (object.Table == "" || s.hasTable(schema.Name{Namespace: object.Namespace, Name: object.Table}))
}
