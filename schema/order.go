package schema

// TablesInOrder returns the tables with parents before their children, and
// otherwise in the schema's order. A cycle is broken at its first table.
func (s *Schema) TablesInOrder() []*Table {
	return inOrder(s.Tables, (*Table).ID, func(t *Table) []Name {
		parents := make([]Name, len(t.ForeignKeys))
		for i := range t.ForeignKeys {
			parents[i] = t.ForeignKeys[i].Parent
		}
		return parents
	})
}

// ObjectsInOrder returns the objects, each after those it depends on.
func (s *Schema) ObjectsInOrder() []*Object {
	name := func(o *Object) Name {
		if o.IsPrivilege() { // nothing needs one, and its name is a role's
			return Name{}
		}
		return o.ID().Name
	}
	return inOrder(s.Objects, name, func(o *Object) []Name { return o.DependsOn })
}

func inOrder[T any](items []T, name func(*T) Name, needs func(*T) []Name) []*T {
	named := make(map[Name][]int, len(items))
	for i := range items {
		named[name(&items[i])] = append(named[name(&items[i])], i)
	}
	ordered := make([]*T, 0, len(items))
	seen := make([]bool, len(items))
	var visit func(int)
	visit = func(i int) {
		if seen[i] {
			return
		}
		seen[i] = true
		for _, need := range needs(&items[i]) {
			for _, first := range named[need] {
				visit(first)
			}
		}
		ordered = append(ordered, &items[i])
	}
	for i := range items {
		visit(i)
	}
	return ordered
}
