package schema

import "slices"

// MySQLColumn is what only MySQL and MariaDB can say of a column.
type MySQLColumn struct {
	// OnUpdate is the current time, as the server spells it for the column's type.
	OnUpdate  string `json:"on_update,omitempty"`
	Invisible bool   `json:"invisible,omitempty"`

	SRID    string `json:"srid,omitempty"`    // MySQL
	Storage string `json:"storage,omitempty"` // MySQL
	Format  string `json:"format,omitempty"`  // MySQL

	Compressed  bool   `json:"compressed,omitempty"`    // MariaDB
	RefSystemID string `json:"ref_system_id,omitempty"` // MariaDB
	// Check is a condition that MariaDB keeps with this column, though it is about another.
	Check string `json:"check,omitempty"`

	// Attributes is the SQL of those that belong to a storage engine or to versioning.
	Attributes string `json:"attributes,omitempty"`
}

func (c MySQLColumn) String() string {
	return words(only(c.Compressed, "COMPRESSED"), clause("ON UPDATE ", c.OnUpdate), only(c.Invisible, "INVISIBLE"),
		clause("SRID ", c.SRID), clause("REF_SYSTEM_ID=", c.RefSystemID), clause("STORAGE ", c.Storage),
		clause("COLUMN_FORMAT ", c.Format), c.Attributes, only(c.Check != "", "CHECK ("+c.Check+")"))
}

// MySQLIndex is what only MySQL and MariaDB can say of an index.
type MySQLIndex struct {
	// Invisible is MySQL's word for an index that queries do not use, and Ignored MariaDB's.
	Invisible    bool   `json:"invisible,omitempty"`
	Ignored      bool   `json:"ignored,omitempty"`
	Parser       string `json:"parser,omitempty"`
	KeyBlockSize string `json:"key_block_size,omitempty"`
	// Attributes is the SQL of those that belong to a storage engine.
	Attributes string `json:"attributes,omitempty"`
}

func (x MySQLIndex) String() string {
	clauses := []string{
		x.Attributes, only(x.Ignored, "IGNORED"), only(x.Invisible, "INVISIBLE"),
		clause("KEY_BLOCK_SIZE=", x.KeyBlockSize), clause("WITH PARSER ", quoteName("`", x.Parser)),
	}
	slices.Sort(clauses)
	return words(clauses...)
}

// MySQLCheck is what only MySQL can say of a check.
type MySQLCheck struct {
	NotEnforced bool `json:"not_enforced,omitempty"`
}

func (c MySQLCheck) String() string { return only(c.NotEnforced, "NOT ENFORCED") }
