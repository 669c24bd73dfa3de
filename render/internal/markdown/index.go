package markdown

import "github.com/schemactl/schemactl/schema"

// Index holds what each table's section needs from the rest of the schema.
type Index struct {
	tables   map[schema.Name]*schema.Table
	children map[schema.Name][]child
	// attached are triggers and policies; the key of those on no table is the zero name.
	attached  map[schema.Name][]*schema.Object
	unmanaged map[schema.Name][]schema.Unmanaged
	users     map[schema.Name][]*schema.Object
}

type child struct {
	table *schema.Table
	key   *schema.ForeignKey
}

// NewIndex indexes a schema.
func NewIndex(s *schema.Schema) *Index {
	x := &Index{
		tables: s.TablesByName(), children: map[schema.Name][]child{},
		attached: map[schema.Name][]*schema.Object{}, unmanaged: map[schema.Name][]schema.Unmanaged{},
		users: map[schema.Name][]*schema.Object{},
	}
	for i := range s.Tables {
		table := &s.Tables[i]
		for k := range table.ForeignKeys {
			key := &table.ForeignKeys[k]
			x.children[key.Parent] = append(x.children[key.Parent], child{table, key})
		}
	}
	for i := range s.Objects {
		object := &s.Objects[i]
		owner := x.owner(schema.Name{Namespace: object.Namespace, Name: object.Table})
		x.attached[owner] = append(x.attached[owner], object)
		for _, used := range object.DependsOn {
			if used != owner {
				x.users[used] = append(x.users[used], object)
			}
		}
	}
	for _, unmanaged := range s.Unmanaged {
		owner := x.owner(unmanaged.Table)
		x.unmanaged[owner] = append(x.unmanaged[owner], unmanaged)
	}
	return x
}

func (x *Index) owner(table schema.Name) schema.Name {
	if x.tables[table] == nil {
		return schema.Name{}
	}
	return table
}
