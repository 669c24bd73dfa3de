package roundtrip

import (
	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
)

// upgradeParts gives today's hash to each part of the file's schema that is as a
// version 1 record has it. There the engines' options were hashed as text.
func (h *head) upgradeParts(file *schema.Schema) error {
	for i := range file.Tables {
		table := &file.Tables[i]
		old, err := native.PartsVersion1(file.Engine, table)
		if err != nil {
			return err
		}
		name := h.exportedName(table)
		if id := tableID(name); h.Parts[id] == xxhash.Sum64(old.Table) {
			h.Parts[id] = definitionHash(bare(table))
		}
		columnParts.upgrade(h.Parts, name, table.Columns, old.Columns)
		indexParts.upgrade(h.Parts, name, table.Indexes, old.Indexes)
		keyParts.upgrade(h.Parts, name, table.ForeignKeys, old.ForeignKeys)
		checkParts.upgrade(h.Parts, name, table.Checks, old.Checks)
	}
	return nil
}

func (k partKind[T]) upgrade(hashes map[uint64]uint64, table schema.Name, parts []T, old [][]byte) {
	for i, label := range k.labels(parts) {
		if id := partID(table, k.noun, label); hashes[id] == xxhash.Sum64(old[i]) {
			hashes[id] = definitionHash(&parts[i])
		}
	}
}
