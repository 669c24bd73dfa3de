package roundtrip

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// partKind is one sort of the things that a row of `__schema` defines.
type partKind[T any] struct {
	noun  string
	label func(*T) string
}

var (
	columnParts = partKind[schema.Column]{"column", func(c *schema.Column) string { return c.Name }}
	indexParts  = partKind[schema.Index]{"index", (*schema.Index).Label}
	keyParts    = partKind[schema.ForeignKey]{"foreign key", (*schema.ForeignKey).Label}
	checkParts  = partKind[schema.Check]{"check", (*schema.Check).Label}
	objectParts = partKind[schema.Object]{"object", func(o *schema.Object) string { return o.ID().String() }}
)

func partID(table schema.Name, noun, label string) uint64 {
	return xxhash.Sum64String(table.Namespace + "\x00" + table.Name + "\x00" + noun + "\x00" + label)
}

func tableID(table schema.Name) uint64 { return partID(table, "table", "") }

func definitionHash[T any](part *T) uint64 {
	data, _ := json.Marshal(part) // the model holds only strings, numbers and lists of them
	return xxhash.Sum64(data)
}

// bare is a table without the parts that have rows of their own.
func bare(table *schema.Table) *schema.Table {
	t := *table
	t.Columns, t.Indexes, t.ForeignKeys, t.Checks = nil, nil, nil, nil
	return &t
}

func hashParts(s *schema.Schema) map[uint64]uint64 {
	hashes := map[uint64]uint64{}
	for i := range s.Tables {
		table := &s.Tables[i]
		hashes[tableID(table.ID())] = definitionHash(bare(table))
		columnParts.hash(hashes, table.ID(), table.Columns)
		indexParts.hash(hashes, table.ID(), table.Indexes)
		keyParts.hash(hashes, table.ID(), table.ForeignKeys)
		checkParts.hash(hashes, table.ID(), table.Checks)
	}
	objectParts.hash(hashes, schema.Name{}, s.Objects)
	return hashes
}

// labels tells apart the parts that have no name and do the same.
func (k partKind[T]) labels(parts []T) []string {
	labels, seen := make([]string, len(parts)), map[string]int{}
	for i := range parts {
		labels[i] = k.label(&parts[i])
		if seen[labels[i]]++; seen[labels[i]] > 1 {
			labels[i] += fmt.Sprint("\x00", seen[labels[i]])
		}
	}
	return labels
}

func (k partKind[T]) hash(hashes map[uint64]uint64, table schema.Name, parts []T) {
	for i, label := range k.labels(parts) {
		hashes[partID(table, k.noun, label)] = definitionHash(&parts[i])
	}
}

// merge takes from the file the parts that were edited or added, and the others
// as the database has them. It also reports whether the file has any such. A file
// that lists only some of the parts has removed none.
func (k partKind[T]) merge(exported map[uint64]uint64, table schema.Name, inFile, stored []T, partial bool) (merged []T, edited bool) {
	fileLabels, storedLabels := k.labels(inFile), k.labels(stored)
	for i, label := range fileLabels {
		if exported[partID(table, k.noun, label)] != definitionHash(&inFile[i]) {
			merged, edited = append(merged, inFile[i]), true
		} else if at := slices.Index(storedLabels, label); at >= 0 {
			merged = append(merged, stored[at])
		}
	}
	for i, label := range storedLabels {
		if _, removed := exported[partID(table, k.noun, label)]; (partial || !removed) && !slices.Contains(fileLabels, label) {
			merged = append(merged, stored[i])
		}
	}
	return merged, edited
}

func (h *head) hasTable(name schema.Name) bool {
	_, exported := h.Parts[tableID(name)]
	return exported
}

// exportedName is the name that a table of the file had in the export.
func (h *head) exportedName(table *schema.Table) schema.Name {
	inNamespace := func(name string) schema.Name { return schema.Name{Namespace: table.Namespace, Name: name} }
	return inNamespace(originalName(table.Name, table.RenamedFrom, func(name string) bool { return h.hasTable(inNamespace(name)) }))
}

// mergeSchema returns the database's schema with the edits made to the file's.
func (h *head) mergeSchema(file, current *schema.Schema) (*schema.Schema, error) {
	renamed, _ := schema.ApplyRenames(current, file, sqltext.For(current.Engine).RenameColumn)
	merged := &schema.Schema{Name: file.Name, Engine: current.Engine, Unstated: file.Unstated}
	stored, inFile := renamed.TablesByName(), file.TablesByName()
	for i := range file.Tables {
		table := &file.Tables[i]
		name, before := h.exportedName(table), stored[table.ID()]
		dropped := before == nil && h.hasTable(name)
		if before == nil {
			before = new(schema.Table)
		}
		result, edited := h.mergeTable(name, table, before)
		if dropped && edited {
			return nil, fmt.Errorf("table %s is edited in __schema, and the database has dropped it since the export; %s",
				name, orOverwrite)
		} else if !dropped {
			merged.Tables = append(merged.Tables, *result)
		}
	}
	for _, table := range renamed.Tables {
		if inFile[table.ID()] == nil && (file.Unstated&schema.Tables != 0 || !h.hasTable(table.ID())) {
			merged.Tables = append(merged.Tables, table)
		}
	}
	merged.Objects, _ = objectParts.merge(h.Parts, schema.Name{}, file.Objects, renamed.Objects, file.Unstated&schema.Objects != 0)
	return merged, nil
}

func (h *head) mergeTable(name schema.Name, file, stored *schema.Table) (*schema.Table, bool) {
	merged := bare(file)
	edited := [5]bool{h.Parts[tableID(name)] != definitionHash(merged)}
	if !edited[0] {
		merged = bare(stored)
	}
	merged.Columns, edited[1] = columnParts.merge(h.Parts, name, file.Columns, stored.Columns, file.Unstated&schema.Columns != 0)
	merged.Indexes, edited[2] = indexParts.merge(h.Parts, name, file.Indexes, stored.Indexes, file.Unstated&schema.Indexes != 0)
	merged.ForeignKeys, edited[3] = keyParts.merge(h.Parts, name, file.ForeignKeys,
		stored.ForeignKeys, file.Unstated&schema.ForeignKeys != 0)
	merged.Checks, edited[4] = checkParts.merge(h.Parts, name, file.Checks, stored.Checks, file.Unstated&schema.Checks != 0)
	return merged, slices.Contains(edited[:], true)
}
