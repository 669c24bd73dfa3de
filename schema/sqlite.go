package schema

// Conflict is what SQLite does with a row that breaks a constraint, such as
// IGNORE or REPLACE. The empty one is the default, which is to fail.
type Conflict string

// String is the clause in SQL, or empty.
func (c Conflict) String() string { return clause("ON CONFLICT ", string(c)) }

// SQLiteColumn is what only SQLite can say of a column.
type SQLiteColumn struct {
	// NotNull is set if NOT NULL is written where it is implied, or has a Name or OnConflict.
	NotNull    bool     `json:"not_null,omitempty"`
	Name       string   `json:"name,omitempty"`
	OnConflict Conflict `json:"on_conflict,omitempty"`
}

func (c SQLiteColumn) String() string {
	return words(clause("CONSTRAINT ", quoteName(`"`, c.Name)), only(c.NotNull, "NOT NULL"), c.OnConflict.String())
}

func (c SQLiteColumn) behaviour() SQLiteColumn { return only(c.OnConflict != "", c) }

// SQLiteIndex is what only SQLite can say of a primary key or a unique constraint.
type SQLiteIndex struct {
	OnConflict Conflict `json:"on_conflict,omitempty"`
	// NotRowID marks INTEGER PRIMARY KEY DESC. Written that way, and only that
	// way, the column is not another name for the rowid.
	NotRowID bool `json:"not_rowid,omitempty"`
}

func (x SQLiteIndex) String() string { return words(only(x.NotRowID, "DESC"), x.OnConflict.String()) }

// SQLiteForeignKey holds the clauses of a foreign key that SQLite stores and ignores.
type SQLiteForeignKey struct {
	OnInsert string `json:"on_insert,omitempty"`
	Match    string `json:"match,omitempty"`
}

func (k SQLiteForeignKey) String() string {
	return words(clause("ON INSERT ", k.OnInsert), clause("MATCH ", k.Match))
}

// SQLiteCheck is what only SQLite can say of a check.
type SQLiteCheck struct {
	OnConflict Conflict `json:"on_conflict,omitempty"`
}

func (c SQLiteCheck) String() string { return c.OnConflict.String() }
