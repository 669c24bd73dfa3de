package schemasheet

import "slices"

// version is the newest format that this package reads.
const version = 2

// version1Objects holds the types of row for objects that version 1 has.
var version1Objects = []string{
	"view", "materialized_view", "trigger", "virtual_table", "function", "procedure", "sequence", "domain", "type", "extension", "policy",
	"schema", "partition", "constraint", "other_index",
}

// neededVersion is the oldest format that has all that some rows use, so that older programs read whatever they can.
func neededVersion(entries []Entry) int {
	for _, entry := range entries {
		var newKeys []string
		switch entry.Type {
		case metadataRow, tableRow, columnRow:
			newKeys = []string{"read", "aliases", "group", "fill", "renamed_values"}
		case indexRow, foreignKeyRow, checkRow:
		case unmanagedRow:
			newKeys = []string{"definition", "holds_rows"}
		default:
			if !slices.Contains(version1Objects, entry.Type) {
				return version
			}
			newKeys = []string{"renamed_from"}
		}
		if slices.ContainsFunc(entry.Properties, func(p Property) bool { return slices.Contains(newKeys, p.Key) }) {
			return version
		}
	}
	return 1
}
