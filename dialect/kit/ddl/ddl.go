// Package ddl writes the clauses of CREATE TABLE and ALTER TABLE that are the same on every engine.
//
// A function that takes further clauses writes them after its own, in order, and leaves out those that are empty.
package ddl

import (
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Constraint puts the name of a constraint, if it has one, before its clauses.
func Constraint(lexicon *sqltext.Lexicon, name string, clauses ...string) string {
	if name == "" {
		return spell.Words(clauses...)
	}
	return spell.Words("CONSTRAINT", lexicon.Quote(name), spell.Words(clauses...))
}

// Check writes a check.
func Check(lexicon *sqltext.Lexicon, check *schema.Check, clauses ...string) string {
	return Constraint(lexicon, check.Name, "CHECK ("+check.Expression+")", spell.Words(clauses...))
}

// ForeignKey writes a foreign key of a table. Engines order its further clauses differently, so those include [OnDelete] and [OnUpdate].
func ForeignKey(lexicon *sqltext.Lexicon, key *schema.ForeignKey, clauses ...string) string {
	return Constraint(lexicon, key.Name, "FOREIGN KEY", lexicon.QuoteList(key.Columns), References(lexicon, key, clauses...))
}

// References writes the part of a foreign key that can also follow a column.
func References(lexicon *sqltext.Lexicon, key *schema.ForeignKey, clauses ...string) string {
	columns := spell.When(len(key.ParentColumns) > 0, lexicon.QuoteList(key.ParentColumns))
	return spell.Words("REFERENCES", lexicon.QuoteName(key.Parent), columns, spell.Words(clauses...))
}

// OnDelete is the ON DELETE clause, or nothing for NO ACTION.
func OnDelete(key *schema.ForeignKey) string {
	return spell.Around("ON DELETE ", string(key.OnDelete), "")
}

// OnUpdate is the ON UPDATE clause, or nothing for NO ACTION.
func OnUpdate(key *schema.ForeignKey) string {
	return spell.Around("ON UPDATE ", string(key.OnUpdate), "")
}

// Generated is the clause of a generated column, or nothing for any other. virtual is the engine's word, if it needs one, for a
// column that is not stored.
func Generated(column *schema.Column, virtual string) string {
	if column.Generated == "" {
		return ""
	}
	storage := virtual
	if column.Stored {
		storage = "STORED"
	}
	return spell.Words("GENERATED ALWAYS AS ("+column.Generated+")", storage)
}
