package schema

import "strings"

// PostgresColumn is what only PostgreSQL can say of a column.
type PostgresColumn struct {
	Sequence    PostgresSequence `json:"sequence,omitzero"`
	Storage     string           `json:"storage,omitempty"`
	Compression string           `json:"compression,omitempty"`
	Statistics  string           `json:"statistics,omitempty"`
	// Virtual marks a generated column that is not stored.
	Virtual bool `json:"virtual,omitempty"`
	// Inherited marks a column that only a parent table declares.
	Inherited bool `json:"inherited,omitempty"`
	// Synonym is how a portable default is spelled, if not in the usual way.
	Synonym string `json:"synonym,omitempty"`
	// NullDefault marks a column that spells out DEFAULT NULL, which the server keeps for a type with a size.
	NullDefault bool `json:"null_default,omitempty"`
	// NotNullName names the NOT NULL constraint, from PostgreSQL 18, if that is not the server's usual name.
	NotNullName string `json:"not_null_name,omitempty"`
}

func (c PostgresColumn) String() string {
	sequence := words(clause("NAME ", quoteName(`"`, c.Sequence.Name)), c.Sequence.String())
	return words(only(sequence != "", "SEQUENCE ("+sequence+")"), clause("STORAGE ", c.Storage),
		clause("COMPRESSION ", c.Compression), clause("STATISTICS ", c.Statistics),
		only(c.Virtual, "VIRTUAL"), only(c.Inherited, "INHERITED"), c.Synonym,
		only(c.NullDefault, "DEFAULT NULL"), clause("CONSTRAINT ", quoteName(`"`, c.NotNullName)))
}

// Version1 leaves out the options that inspection did not report in version 1 of the stored formats.
func (c PostgresColumn) Version1() PostgresColumn {
	c.NullDefault = false
	c.NotNullName = ""
	return c
}

func (c PostgresColumn) behaviour() PostgresColumn {
	return PostgresColumn{Sequence: c.Sequence, Storage: c.Storage, Compression: c.Compression, Statistics: c.Statistics}
}

// PostgresSequence holds the options of a sequence. An empty one has its default.
type PostgresSequence struct {
	Name      string `json:"name,omitempty"`
	As        string `json:"as,omitempty"`
	Increment string `json:"increment,omitempty"`
	Lowest    string `json:"lowest,omitempty"`
	Highest   string `json:"highest,omitempty"`
	Start     string `json:"start,omitempty"`
	Cache     string `json:"cache,omitempty"`
	Cycle     bool   `json:"cycle,omitempty"`
}

// String is the SQL of the options, without the name.
func (s PostgresSequence) String() string {
	return words(clause("AS ", s.As), clause("INCREMENT BY ", s.Increment), clause("MINVALUE ", s.Lowest),
		clause("MAXVALUE ", s.Highest), clause("START WITH ", s.Start), clause("CACHE ", s.Cache), only(s.Cycle, "CYCLE"))
}

// Descends reports whether the sequence counts down.
func (s PostgresSequence) Descends() bool { return strings.HasPrefix(s.Increment, "-") }

// PostgresIndex is what only PostgreSQL can say of an index.
type PostgresIndex struct {
	NullsNotDistinct bool `json:"nulls_not_distinct,omitempty"`
	// Parameters is the SQL inside WITH (...).
	Parameters string `json:"parameters,omitempty"`
}

func (x PostgresIndex) String() string {
	return words(only(x.NullsNotDistinct, "NULLS NOT DISTINCT"), only(x.Parameters != "", "WITH ("+x.Parameters+")"))
}

// PostgresPart is what only PostgreSQL can say of a part of an index.
type PostgresPart struct {
	// OperatorClass is SQL: a name, perhaps with a schema and parameters.
	OperatorClass string `json:"operator_class,omitempty"`
	NullsFirst    bool   `json:"nulls_first,omitempty"`
	NullsLast     bool   `json:"nulls_last,omitempty"`
}

func (p PostgresPart) String() string {
	return words(p.OperatorClass, only(p.NullsFirst, "NULLS FIRST"), only(p.NullsLast, "NULLS LAST"))
}

// PostgresForeignKey is what only PostgreSQL can say of a foreign key.
type PostgresForeignKey struct {
	MatchFull bool `json:"match_full,omitempty"`
	NotValid  bool `json:"not_valid,omitempty"`
}

func (k PostgresForeignKey) text(setColumns []string) string {
	var quoted []string
	for _, name := range setColumns {
		quoted = append(quoted, quoteName(`"`, name))
	}
	onDelete := only(quoted != nil, "ON DELETE ("+strings.Join(quoted, ", ")+")")
	return words(only(k.MatchFull, "MATCH FULL"), onDelete, only(k.NotValid, "NOT VALID"))
}

// PostgresCheck is what only PostgreSQL can say of a check.
type PostgresCheck struct {
	NoInherit   bool `json:"no_inherit,omitempty"`
	NotEnforced bool `json:"not_enforced,omitempty"`
	NotValid    bool `json:"not_valid,omitempty"`
}

func (c PostgresCheck) String() string {
	return words(only(c.NoInherit, "NO INHERIT"), only(c.NotEnforced, "NOT ENFORCED"), only(c.NotValid, "NOT VALID"))
}
