package book

import (
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// A nameIndex finds names as people type them.
type nameIndex struct {
	names  []string
	folded map[string][]int
}

func newNameIndex(count int, name func(int) string) *nameIndex {
	index := &nameIndex{names: make([]string, count), folded: make(map[string][]int, count)}
	for i := range count {
		if index.names[i] = name(i); index.names[i] != "" {
			key := names.Fold(index.names[i])
			index.folded[key] = append(index.folded[key], i)
		}
	}
	return index
}

func indexOf(list []string) *nameIndex {
	return newNameIndex(len(list), func(i int) string { return list[i] })
}

func indexOfTables(tables []schema.Table) *nameIndex {
	return newNameIndex(len(tables), func(i int) string { return tables[i].ID().String() })
}

// find returns the positions of the names that match but for case, surrounding
// spaces and Unicode form.
func (x *nameIndex) find(name string) []int { return x.folded[names.Fold(name)] }

// claim is find for one of the wanted names. Where several of those match each
// other, as `Size` and `size` may in a database, each takes its exact spelling.
func (x *nameIndex) claim(name string, wanted *nameIndex) []int {
	found := x.find(name)
	if len(wanted.find(name)) > 1 {
		return slices.DeleteFunc(slices.Clone(found), func(i int) bool { return x.names[i] != name })
	}
	return found
}
