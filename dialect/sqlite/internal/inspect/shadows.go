package inspect

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// shadows holds the virtual tables by their folded names.
type shadows map[string]syntax.VirtualTable

func shadowsOf(objects []schema.Object) shadows {
	found := shadows{}
	for _, object := range objects {
		if object.Kind == schema.VirtualTable {
			found[syntax.Fold(object.Name)] = syntax.ParseVirtual(object.Definition)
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
		v, found := s[syntax.Fold(table[:at])]
		suffixes, known := syntax.ShadowSuffixes[v.Module]
		suffix := syntax.Fold(table[at+1:])
		if found && (!known || slices.Contains(suffixes, suffix) && (suffix != "content" || !v.IndexesTable())) {
			return table[:at], known
		}
	}
	return "", false
}
