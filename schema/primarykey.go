package schema

import "slices"

// PrimaryKeyIndex returns the primary key as an index that shares nothing with the table.
func (t *Table) PrimaryKeyIndex() Index {
	key := t.PrimaryKeyDetail.Clone()
	key.Name = t.PrimaryKeyName
	if len(key.Parts) != len(t.PrimaryKey) {
		key.Parts = make([]IndexPart, len(t.PrimaryKey))
	}
	for i, name := range t.PrimaryKey {
		key.Parts[i].Column = name
	}
	return key
}

// SetPrimaryKey makes an index on plain columns the primary key. The zero index removes the key.
func (t *Table) SetPrimaryKey(key Index) {
	t.PrimaryKey = only(len(key.Parts) > 0, key.Columns())
	t.PrimaryKeyName = key.Name
	// The detail repeats no name, so that a rename has one place to change.
	detail := key.Clone()
	detail.Name = ""
	detail.Type = Regular
	detail.Constraint = false
	for i := range detail.Parts {
		detail.Parts[i].Column = ""
	}
	if !slices.ContainsFunc(detail.Parts, func(part IndexPart) bool { return part != IndexPart{} }) {
		detail.Parts = nil
	}
	t.PrimaryKeyDetail = detail
}

// HasPlainPrimaryKey reports whether the columns and the name say all there is of the key.
func (t *Table) HasPlainPrimaryKey() bool { return t.PrimaryKeyDetail.Equal(&Index{}) }

// SamePrimaryKey reports whether two tables have the same key, whatever its name.
func (t *Table) SamePrimaryKey(other *Table) bool {
	return slices.Equal(t.PrimaryKey, other.PrimaryKey) && t.PrimaryKeyDetail.Equal(&other.PrimaryKeyDetail)
}
