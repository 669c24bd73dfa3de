package markdown

import (
	"slices"

	"github.com/schemactl/schemactl/dialect/facts"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Index holds what the section of each table or object needs from the rest of
// the schema. A table is known by an ID with no kind.
type Index struct {
	// Standalone are the objects with sections of their own: all but those,
	// such as triggers, that are shown with the table or view that they are on.
	Standalone []*schema.Object
	// Slugs name the file or anchor of each table and standalone object.
	Slugs map[schema.ObjectID]string
	// Facts is what the database told beyond its schema.
	Facts *facts.Facts

	lexicon *sqltext.Lexicon
	// named lists what has each name, with a table first.
	named      map[schema.Name][]schema.ObjectID
	children   map[schema.Name][]Reference
	attached   map[schema.ObjectID][]*schema.Object
	anchors    map[schema.ObjectID]string
	users      map[schema.ObjectID][]*schema.Object
	typed      map[schema.ObjectID][]typedColumn
	privileges map[schema.ObjectID][]*schema.Object
	unmanaged  map[schema.ObjectID][]schema.Unmanaged
}

// Reference is a foreign key and the table that has it.
type Reference struct {
	Child *schema.Table
	Key   *schema.ForeignKey
}

// typedColumn is a column whose type is an object of the schema.
type typedColumn struct {
	table  *schema.Table
	column *schema.Column
}

// TableID is how an [Index] knows a table.
func TableID(table schema.Name) schema.ObjectID { return schema.ObjectID{Name: table} }

// NewIndex indexes a schema. The facts may be nil.
func NewIndex(s *schema.Schema, known *facts.Facts) *Index {
	if known == nil {
		known = facts.New()
	}
	x := &Index{
		Facts: known, lexicon: sqltext.For(s.Engine),
		named: map[schema.Name][]schema.ObjectID{}, children: map[schema.Name][]Reference{},
		attached: map[schema.ObjectID][]*schema.Object{}, users: map[schema.ObjectID][]*schema.Object{},
		typed: map[schema.ObjectID][]typedColumn{}, unmanaged: map[schema.ObjectID][]schema.Unmanaged{},
		privileges: map[schema.ObjectID][]*schema.Object{},
	}
	var sections, parts []schema.ObjectID
	for i := range s.Tables {
		table := &s.Tables[i]
		sections = append(sections, TableID(table.ID()))
		x.named[table.ID()] = []schema.ObjectID{TableID(table.ID())}
	}
	for i := range s.Objects {
		if id := s.Objects[i].ID(); id.Table == "" && !s.Objects[i].IsPrivilege() || id.Kind == schema.Partition {
			x.named[id.Name] = append(x.named[id.Name], id)
		}
	}
	for i := range s.Tables {
		x.addTable(&s.Tables[i])
	}
	for i := range s.Objects {
		object := &s.Objects[i]
		if object.IsPrivilege() {
			x.addPrivilege(object)
			continue
		}
		if owner := x.Section(object.ID()); owner == object.ID() {
			sections = append(sections, owner)
			x.Standalone = append(x.Standalone, object)
		} else {
			parts = append(parts, object.ID())
			x.attached[owner] = append(x.attached[owner], object)
		}
		x.addUser(object)
	}
	kinds := schema.ObjectKinds() // views come first
	slices.SortStableFunc(x.Standalone, func(a, b *schema.Object) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
	for _, unmanaged := range s.Unmanaged {
		owner, _ := x.find(unmanaged.Table)
		x.unmanaged[x.Section(owner)] = append(x.unmanaged[x.Section(owner)], unmanaged)
	}
	x.Slugs = Slugs(sections)
	x.anchors = Slugs(parts)
	return x
}

func (x *Index) addTable(table *schema.Table) {
	for k := range table.ForeignKeys {
		key := &table.ForeignKeys[k]
		x.children[key.Parent] = append(x.children[key.Parent], Reference{table, key})
	}
	for i := range table.Columns {
		if id, ok := x.typeOf(&table.Columns[i]); ok {
			x.typed[id] = append(x.typed[id], typedColumn{table, &table.Columns[i]})
		}
	}
}

func (x *Index) addUser(object *schema.Object) {
	for _, used := range x.Uses(object) {
		section := x.Section(used)
		if section != x.Section(object.ID()) && !slices.Contains(x.users[section], object) {
			x.users[section] = append(x.users[section], object)
		}
	}
}

// find returns the table or else the first object that has a name.
func (x *Index) find(name schema.Name) (schema.ObjectID, bool) {
	if all := x.named[name]; len(all) > 0 {
		return all[0], true
	}
	return schema.ObjectID{}, false
}

// Has reports whether the schema has a table or an object that [Index.Uses] has listed.
func (x *Index) Has(id schema.ObjectID) bool { return slices.Contains(x.named[id.Name], id) }

// Section returns the table or object whose section shows something.
func (x *Index) Section(id schema.ObjectID) schema.ObjectID {
	// Partitions nest. The bound is for a hand-written schema in which they form a circle.
	const deepest = 100
	section := id
	for range deepest {
		owner, known := x.find(schema.Name{Namespace: section.Namespace, Name: section.Table})
		if section.Table == "" || !known {
			return section
		}
		section = owner
	}
	return id
}

// Anchor is the place of an attached object within its section.
func (x *Index) Anchor(id schema.ObjectID) string { return "part-" + x.anchors[id] }

// Attached lists the triggers and other objects on a table or a view.
func (x *Index) Attached(id schema.ObjectID) []*schema.Object { return x.attached[id] }

// ColumnsOf lists the columns of a view or a virtual table, where they are known.
func (x *Index) ColumnsOf(object *schema.Object) []facts.Column {
	if !slices.Contains([]schema.ObjectKind{schema.View, schema.MaterializedView, schema.VirtualTable}, object.Kind) {
		return nil
	}
	return x.Facts.Columns[object.ID().Name]
}

// Users lists the objects that use a table or a standalone object.
func (x *Index) Users(id schema.ObjectID) []*schema.Object { return x.users[id] }

// Uses lists what an object uses, but for the table that it is on. Where a name is not
// in the schema, or could be any of several routines, its ID is one that the index lacks.
func (x *Index) Uses(object *schema.Object) (uses []schema.ObjectID) {
	for _, name := range object.DependsOn {
		if name == (schema.Name{Namespace: object.Namespace, Name: object.Table}) || slices.Contains(x.Facts.Shadowed[object.ID()], name) {
			continue
		}
		called := slices.DeleteFunc(slices.Clone(x.Facts.Calls[object.ID()]), func(id schema.ObjectID) bool { return id.Name != name })
		candidates := x.named[name]
		switch {
		case len(called) > 0:
			uses = append(uses, called...)
		case len(candidates) == 1 || len(candidates) > 1 && candidates[0].Kind != candidates[1].Kind:
			uses = append(uses, candidates[0])
		default:
			uses = append(uses, TableID(name))
		}
	}
	return uses
}

// typeOf returns the domain or other type of the schema that a column has, or has an array of.
func (x *Index) typeOf(column *schema.Column) (schema.ObjectID, bool) {
	if column.Type.Native == "" {
		return schema.ObjectID{}, false
	}
	namespace, name := x.lexicon.Cursor(column.Type.Native).Name()
	for _, id := range x.named[schema.Name{Namespace: x.lexicon.NameOf(namespace), Name: x.lexicon.NameOf(name)}] {
		if id.Kind == schema.Domain || id.Kind == schema.CompositeType {
			return id, true
		}
	}
	return schema.ObjectID{}, false
}
