package schema

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unique"
)

// The types in this file hold what only some engines can say of a part of a
// table. An engine reads its own field. Their String methods give the text of the
// `native` properties of __schema, which the package native reads.

// ColumnOptions are the engines' own settings of a column.
type ColumnOptions struct {
	MySQL    Packed[MySQLColumn]    `json:"mysql,omitzero"`
	Postgres Packed[PostgresColumn] `json:"postgres,omitzero"`
	SQLite   Packed[SQLiteColumn]   `json:"sqlite,omitzero"`
}

func (o ColumnOptions) String() string {
	if o == (ColumnOptions{}) {
		return ""
	}
	return cmp.Or(o.Postgres.Get().String(), o.SQLite.Get().String(), o.MySQL.Get().String())
}

// Behaviour leaves out the options that only spell what other fields of the column say.
func (o ColumnOptions) Behaviour() ColumnOptions {
	return ColumnOptions{MySQL: o.MySQL, Postgres: Pack(o.Postgres.Get().behaviour()), SQLite: Pack(o.SQLite.Get().behaviour())}
}

// IndexOptions are the engines' own settings of an index or a key.
type IndexOptions struct {
	MySQL    MySQLIndex    `json:"mysql,omitzero"`
	Postgres PostgresIndex `json:"postgres,omitzero"`
	SQLite   SQLiteIndex   `json:"sqlite,omitzero"`
}

func (o IndexOptions) String() string {
	return cmp.Or(o.Postgres.String(), o.SQLite.String(), o.MySQL.String())
}

// PartOptions are the engines' own settings of a part of an index.
type PartOptions struct {
	Postgres PostgresPart `json:"postgres,omitzero"`
}

func (o PartOptions) String() string { return o.Postgres.String() }

// ForeignKeyOptions are the engines' own settings of a foreign key.
type ForeignKeyOptions struct {
	Postgres PostgresForeignKey `json:"postgres,omitzero"`
	SQLite   SQLiteForeignKey   `json:"sqlite,omitzero"`
}

// OptionsText is the text of the key's options and of its SetColumns.
func (k *ForeignKey) OptionsText() string {
	return cmp.Or(k.Options.Postgres.text(k.SetColumns), k.Options.SQLite.String())
}

// CheckOptions are the engines' own settings of a check.
type CheckOptions struct {
	MySQL    MySQLCheck    `json:"mysql,omitzero"`
	Postgres PostgresCheck `json:"postgres,omitzero"`
	SQLite   SQLiteCheck   `json:"sqlite,omitzero"`
}

func (o CheckOptions) String() string {
	return cmp.Or(o.Postgres.String(), o.SQLite.String(), o.MySQL.String())
}

// KeepOptionsOf removes from the table's parts the options of every other engine.
func (t *Table) KeepOptionsOf(engine string) {
	mysql, postgres, sqlite := engine == MySQL, engine == Postgres, engine == SQLite
	keepInIndex := func(index *Index) {
		o := index.Options
		index.Options = IndexOptions{only(mysql, o.MySQL), only(postgres, o.Postgres), only(sqlite, o.SQLite)}
		for i := range index.Parts {
			index.Parts[i].Options = only(postgres, index.Parts[i].Options)
		}
	}
	keepInIndex(&t.PrimaryKeyDetail)
	for i := range t.Indexes {
		keepInIndex(&t.Indexes[i])
	}
	for i := range t.Columns {
		o := &t.Columns[i].Options
		*o = ColumnOptions{only(mysql, o.MySQL), only(postgres, o.Postgres), only(sqlite, o.SQLite)}
	}
	for i := range t.ForeignKeys {
		o := &t.ForeignKeys[i].Options
		*o = ForeignKeyOptions{only(postgres, o.Postgres), only(sqlite, o.SQLite)}
	}
	for i := range t.Checks {
		o := &t.Checks[i].Options
		*o = CheckOptions{only(mysql, o.MySQL), only(postgres, o.Postgres), only(sqlite, o.SQLite)}
	}
}

// Packed holds a value in one word, and compares with == as the value does. It
// keeps a column small, since schemas have many columns and few have options.
type Packed[T comparable] struct{ handle unique.Handle[T] }

// Pack stores a value.
func Pack[T comparable](value T) Packed[T] {
	var zero T
	if value == zero {
		return Packed[T]{}
	}
	return Packed[T]{unique.Make(value)}
}

// Get returns a copy of the value.
func (p Packed[T]) Get() T {
	if p == (Packed[T]{}) {
		var zero T
		return zero
	}
	return p.handle.Value()
}

// Equal is ==, for libraries that compare by reflection.
func (p Packed[T]) Equal(other Packed[T]) bool { return p == other }

// MarshalJSON writes the value.
func (p Packed[T]) MarshalJSON() ([]byte, error) { return json.Marshal(p.Get()) }

// UnmarshalJSON reads the value.
func (p *Packed[T]) UnmarshalJSON(data []byte) error {
	var value T
	err := json.Unmarshal(data, &value)
	*p = Pack(value)
	return err
}

// only is the value if the condition holds, and otherwise the zero value.
func only[T any](condition bool, value T) T {
	if condition {
		return value
	}
	var zero T
	return zero
}

// clause puts a keyword before a value, unless that is empty.
func clause(keyword, value string) string { return only(value != "", keyword+value) }

// words joins the parts that are not empty.
func words(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

func quoteName(quote, name string) string {
	return only(name != "", quote+strings.ReplaceAll(name, quote, quote+quote)+quote)
}
