package markdown

import (
	"cmp"
	"slices"

	"github.com/schemactl/schemactl/schema"
)

// Index holds what the section of each table or object needs from the rest of
// the schema. A table is known by an ID with no kind.
type Index struct {
	// Standalone are the objects with sections of their own: all but those,
	// such as triggers, that are shown with the table or view that they are on.
	Standalone []*schema.Object
	// Slugs name the file or anchor of each table and standalone object.
	Slugs map[schema.ObjectID]string

	named     map[schema.Name]schema.ObjectID
	children  map[schema.Name][]Reference
	attached  map[schema.ObjectID][]*schema.Object
	users     map[schema.ObjectID][]*schema.Object
	unmanaged map[schema.ObjectID][]schema.Unmanaged
}

// Reference is a foreign key and the table that has it.
type Reference struct {
	Child *schema.Table
	Key   *schema.ForeignKey
}

// TableID is how an [Index] knows a table.
func TableID(table schema.Name) schema.ObjectID { return schema.ObjectID{Name: table} }

// NewIndex indexes a schema.
func NewIndex(s *schema.Schema) *Index {
	x := &Index{
		named: map[schema.Name]schema.ObjectID{}, children: map[schema.Name][]Reference{},
		attached: map[schema.ObjectID][]*schema.Object{}, users: map[schema.ObjectID][]*schema.Object{},
		unmanaged: map[schema.ObjectID][]schema.Unmanaged{},
	}
	var ids []schema.ObjectID
	for i := range s.Tables {
		table := &s.Tables[i]
		ids = append(ids, TableID(table.ID()))
		x.named[table.ID()] = TableID(table.ID())
		for k := range table.ForeignKeys {
			key := &table.ForeignKeys[k]
			x.children[key.Parent] = append(x.children[key.Parent], Reference{table, key})
		}
	}
	for i := range s.Objects {
		if id := s.Objects[i].ID(); id.Table == "" && !s.Objects[i].IsPrivilege() {
			x.named[id.Name] = cmp.Or(x.named[id.Name], id)
		}
	}
	for i := range s.Objects {
		object := &s.Objects[i]
		owner, attached := x.owner(object)
		if attached {
			x.attached[owner] = append(x.attached[owner], object)
		} else {
			ids = append(ids, owner)
			x.Standalone = append(x.Standalone, object)
		}
		for _, name := range object.DependsOn {
			if used, known := x.named[name]; known && used != owner {
				x.users[used] = append(x.users[used], object)
			}
		}
	}
	kinds := schema.ObjectKinds() // views come first
	slices.SortStableFunc(x.Standalone, func(a, b *schema.Object) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
	for _, unmanaged := range s.Unmanaged {
		owner := x.named[unmanaged.Table]
		x.unmanaged[owner] = append(x.unmanaged[owner], unmanaged)
	}
	x.Slugs = Slugs(ids)
	return x
}

// owner gives the table or object whose section shows an object.
func (x *Index) owner(object *schema.Object) (id schema.ObjectID, attached bool) {
	if owner, known := x.named[schema.Name{Namespace: object.Namespace, Name: object.Table}]; known && object.Table != "" {
		return owner, true
	}
	return object.ID(), false
}

// Attached lists the triggers and other objects on a table or a view.
func (x *Index) Attached(id schema.ObjectID) []*schema.Object { return x.attached[id] }
