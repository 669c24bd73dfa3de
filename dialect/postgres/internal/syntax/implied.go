package syntax

import (
	"slices"

	"github.com/schemactl/schemactl/schema"
)

// A schema lists no object for an enum type that its columns describe, nor for a
// namespace that its contents name: a source on another engine has neither, and
// is not missing anything.

func IsEnum(object *schema.Object) bool {
	return object.Kind == schema.CompositeType && lexicon.Has(object.Definition, "AS ENUM")
}

func EachColumn(s *schema.Schema, visit func(*schema.Table, *schema.Column)) {
	for i := range s.Tables {
		for c := range s.Tables[i].Columns {
			visit(&s.Tables[i], &s.Tables[i].Columns[c])
		}
	}
}

// ImpliedObjects lists those objects. An enum comes once for each column.
func ImpliedObjects(s *schema.Schema) (implied []schema.Object) {
	seen := map[string]bool{"": true, "public": true, "pg_catalog": true}
	namespace := func(name string) {
		if !seen[name] {
			seen[name] = true
			implied = append(implied, schema.Object{Kind: schema.Namespace, Name: name, Definition: "CREATE SCHEMA " + lexicon.Quote(name)})
		}
	}
	EachColumn(s, func(table *schema.Table, column *schema.Column) {
		namespace(table.Namespace)
		if column.Type.Kind == schema.Enum {
			name := NamedType(column.Type)
			namespace(name.Namespace)
			implied = append(implied, schema.Object{
				Kind: schema.CompositeType, Namespace: name.Namespace, Name: name.Name, Definition: EnumSQL(name, column.Type.Values),
			})
		}
	})
	for i := range s.Objects {
		if !s.Objects[i].IsPrivilege() {
			namespace(s.Objects[i].Namespace)
		}
	}
	for _, other := range s.Unmanaged {
		namespace(other.Table.Namespace)
	}
	return implied
}

func DropImplied(s *schema.Schema) {
	implied := (&schema.Schema{Objects: ImpliedObjects(s)}).ObjectsByID()
	s.Objects = slices.DeleteFunc(s.Objects, func(object schema.Object) bool { return object.Comment == "" && implied[object.ID()] != nil })
	if len(s.Objects) == 0 {
		s.Objects = nil
	}
}

// AllObjects lists the stated and the implied objects, without privileges. Between the two migrations of
// a load, columns can disagree about an enum: then the version for which prefer is true counts.
func AllObjects(s *schema.Schema, prefer func(*schema.Object) bool) []schema.Object {
	stated := s.ObjectsByID()
	at := map[schema.ObjectID]int{}
	var all []schema.Object
	for _, object := range ImpliedObjects(s) {
		if i, seen := at[object.ID()]; seen && prefer(&object) {
			all[i] = object
		} else if !seen && stated[object.ID()] == nil {
			at[object.ID()] = len(all)
			all = append(all, object)
		}
	}
	return slices.DeleteFunc(append(all, s.Objects...), func(o schema.Object) bool { return o.IsPrivilege() })
}
