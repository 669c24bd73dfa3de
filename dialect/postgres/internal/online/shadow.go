package online

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Shadow is a hidden column that will take the place of a stored one, or become a new one.
type Shadow struct {
	Name string
	// Type is SQL, with the collation.
	Type string
	// Value is SQL over the table's columns. It is empty if the stored value only has to be assigned.
	Value string
	// Misfit, if set, is a condition that Value would cut, round or guess. Problem says so in words.
	Misfit, Problem string
}

// Setup is what the table gets first.
type Setup struct {
	Shadows []Shadow
	// Required names the columns, by the names that they will have, that the check proves not to be NULL.
	Required []string
	// Trigger starts the trigger's name. Triggers fire in the order of their names, and this must be the last.
	Trigger string
}

// Heir is a table that inherits the hidden columns. Its fields are as in a [Setup].
type Heir struct {
	Table    schema.Name
	Trigger  string
	Required []string
}

// Start adds the hidden columns, the trigger and the check. It keeps those of an earlier run, unless the trigger has
// been switched off since: even switching it on again does not bring ALWAYS back.
func (w Work) Start(s Setup, heirs []Heir) string {
	var steps []string
	intact := "false"
	if len(s.Shadows) > 0 {
		columns := spell.Each(s.Shadows, func(c Shadow) string { return "ADD COLUMN " + lexicon.Quote(w.NameFor(c.Name)) + " " + c.Type })
		steps = []string{
			syntax.AlterTable(w.Table, spell.List(append(columns, "ADD COLUMN "+lexicon.Quote(w.Name())+" boolean"))),
			// The function keeps this path. Unless it is named, a client's temporary schema would come first.
			"PERFORM set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), 'pg_temp'), true)",
			w.createFunction(s.Shadows),
		}
		intact = w.triggerIsIntact()
	}
	for _, table := range append([]Heir{{w.Table, s.Trigger, s.Required}}, heirs...) {
		steps = append(steps, w.watch(table, s.Shadows, len(heirs) > 0)...)
	}
	if len(s.Shadows) > 0 {
		problem := w.Table.String() + " has an heir that this run leaves out; include it, and run again"
		steps = append(steps, "IF NOT "+intact+" THEN RAISE EXCEPTION USING MESSAGE = "+syntax.Literal(problem)+"; END IF")
	}
	return syntax.Block(spell.Words("/* add what stays hidden until the swap */", discardVariables+"BEGIN", w.createMemo(),
		"IF "+intact+" THEN RETURN; END IF;", w.discard(), spell.Around("", strings.Join(steps, "; "), ";"), "END"))
}

// watch gives one table its trigger and its check. An heir that is created later has no trigger, and so must not inherit the check.
func (w Work) watch(table Heir, shadows []Shadow, isOwn bool) (steps []string) {
	var proven []string
	for _, column := range table.Required {
		if slices.ContainsFunc(shadows, func(s Shadow) bool { return s.Name == column }) {
			column = w.NameFor(column)
		}
		proven = append(proven, lexicon.Quote(column)+" IS NOT NULL")
	}
	name := lexicon.Quote(w.Name())
	if len(shadows) > 0 {
		trigger := lexicon.Quote(table.Trigger + w.Name())
		proven = append(proven, name+" IS NOT NULL")
		steps = []string{
			"CREATE TRIGGER " + trigger + " BEFORE INSERT OR UPDATE ON " + lexicon.QuoteName(table.Table) +
				" FOR EACH ROW EXECUTE FUNCTION " + w.function(),
			syntax.AlterTable(table.Table, "ENABLE ALWAYS TRIGGER "+trigger),
		}
	}
	if len(proven) == 0 {
		return steps
	}
	check := spell.Words("ADD CONSTRAINT", name, "CHECK ("+strings.Join(proven, " AND ")+")", spell.When(isOwn, "NO INHERIT"), "NOT VALID")
	return append(steps, syntax.AlterTable(table.Table, check))
}

// watched is a query for the tables that have the trigger.
func (w Work) watched() string {
	return "SELECT tgrelid FROM pg_trigger WHERE tgfoid = to_regprocedure(" + syntax.Literal(w.function()) + ")"
}

// triggerIsIntact is true if the trigger has never been off, and no table inherits the hidden columns without it.
func (w Work) triggerIsIntact() string {
	const sql = `(SELECT bool_and(tgenabled = 'A' AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = t.tgrelid
AND inhrelid NOT IN (%s))) FROM pg_trigger t WHERE tgfoid = to_regprocedure(%s))`
	return fmt.Sprintf(syntax.OneLine(sql), w.watched(), syntax.Literal(w.function()))
}

// conversionSettings make a conversion give the same result in the session of any client.
const conversionSettings = "SECURITY DEFINER SET search_path FROM CURRENT SET TimeZone = 'UTC' SET DateStyle = 'ISO, YMD' " +
	"SET IntervalStyle = 'postgres' SET extra_float_digits = 3 SET bytea_output = 'hex' SET standard_conforming_strings = on"

func (w Work) createFunction(shadows []Shadow) string {
	overRow := func(sql string) string {
		return "(SELECT " + sql + " FROM (SELECT NEW.*) AS " + lexicon.Quote(w.Table.Name) + ")"
	}
	var body, settings string
	for _, shadow := range shadows {
		value := "NEW." + lexicon.Quote(shadow.Name)
		if shadow.Value != "" {
			value = overRow(shadow.Value)
			settings = conversionSettings
		}
		if shadow.Misfit != "" {
			body += fmt.Sprintf("IF %s THEN RAISE check_violation USING MESSAGE = %s; END IF; ",
				overRow(shadow.Misfit), syntax.Literal(shadow.Problem))
		}
		body += "NEW." + lexicon.Quote(w.NameFor(shadow.Name)) + " := " + value + "; "
	}
	body = "#variable_conflict use_column BEGIN " + body + "NEW." + lexicon.Quote(w.Name()) + " := true; RETURN NEW; END"
	return spell.Words("CREATE FUNCTION", w.function(), "RETURNS trigger LANGUAGE plpgsql", settings, "AS", syntax.DollarQuoted(body))
}

// Prove reads the table beside its writers, and fails if any row was missed.
func (w Work) Prove() string {
	return syntax.AlterTable(w.Table, "VALIDATE CONSTRAINT "+lexicon.Quote(w.Name()))
}

// Stop drops the trigger, at the start of the swap. It fails unless the hidden columns have been kept filled.
func (w Work) Stop() string {
	const body = `BEGIN IF (%s AND (SELECT bool_and(convalidated) FROM pg_constraint WHERE conrelid IN (%s) AND conname = %s))
IS NOT TRUE THEN RAISE EXCEPTION USING MESSAGE = 'the hidden columns have not been kept filled; start the change again'; END IF;
DROP FUNCTION %s CASCADE; END`
	name := syntax.Literal(w.Name())
	return syntax.Block(fmt.Sprintf(syntax.OneLine(body), w.triggerIsIntact(), w.watched(), name, w.function()))
}

// PassSequences keeps the sequences that a column owns from being dropped with it.
func (w Work) PassSequences(column string) string {
	const body = `DECLARE step text; BEGIN
FOR step IN SELECT format('ALTER SEQUENCE %%s OWNED BY %%s.%%I', objid::regclass, attrelid::regclass, %s)
FROM pg_depend JOIN pg_sequence ON seqrelid = objid JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
WHERE classid = 'pg_class'::regclass AND deptype = 'a' AND refobjid = %s AND attname = %s LOOP EXECUTE step; END LOOP; END`
	hidden := syntax.Literal(w.NameFor(column))
	return syntax.Block(fmt.Sprintf(syntax.OneLine(body), hidden, syntax.Regclass(w.Table), syntax.Literal(column)))
}

// OnShadows returns an index with the hidden columns in place of those that they will replace.
func (w Work) OnShadows(index *schema.Index, columns []string) schema.Index {
	moved := index.Clone()
	for _, name := range columns {
		hidden := w.NameFor(name)
		moved.Where = lexicon.RenameColumn(moved.Where, name, hidden)
		for i := range moved.Parts {
			part := &moved.Parts[i]
			part.Expression = lexicon.RenameColumn(part.Expression, name, hidden)
			if part.Column == name {
				part.Column = hidden
			}
		}
		for i := range moved.Include {
			if moved.Include[i] == name {
				moved.Include[i] = hidden
			}
		}
	}
	return moved
}
