package online

import (
	"fmt"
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

// Start adds the hidden columns, the trigger and the check. It keeps those of an earlier run, unless the trigger has
// been switched off since: even switching it on again does not bring ALWAYS back.
func (w Work) Start(s Setup) string {
	table := lexicon.QuoteName(w.Table)
	name := lexicon.Quote(w.Name())
	var actions, proven, steps []string
	hidden := map[string]string{}
	for _, shadow := range s.Shadows {
		hidden[shadow.Name] = w.NameFor(shadow.Name)
		actions = append(actions, "ADD COLUMN "+lexicon.Quote(hidden[shadow.Name])+" "+shadow.Type)
	}
	for _, column := range s.Required {
		if hidden[column] != "" {
			column = hidden[column]
		}
		proven = append(proven, lexicon.Quote(column)+" IS NOT NULL")
	}
	intact := "false"
	if len(s.Shadows) > 0 {
		trigger := lexicon.Quote(s.Trigger + w.Name())
		actions = append(actions, "ADD COLUMN "+name+" boolean")
		proven = append(proven, name+" IS NOT NULL")
		steps = []string{
			// The function keeps this path. Unless it is named, a client's temporary schema would come first.
			"PERFORM set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), 'pg_temp'), true)",
			w.createFunction(s.Shadows),
			"CREATE TRIGGER " + trigger + " BEFORE INSERT OR UPDATE ON " + table + " FOR EACH ROW EXECUTE FUNCTION " + w.function(),
			syntax.AlterTable(w.Table, "ENABLE ALWAYS TRIGGER "+trigger),
		}
		intact = w.triggerIsIntact()
	}
	if len(proven) > 0 {
		actions = append(actions, "ADD CONSTRAINT "+name+" CHECK ("+strings.Join(proven, " AND ")+") NOT VALID")
	}
	steps = spell.Present(append([]string{syntax.AlterTable(w.Table, spell.List(actions))}, steps...))
	return syntax.Block(spell.Words("/* add what stays hidden until the swap */", discardVariables+"BEGIN", w.createMemo(),
		"IF "+intact+" THEN RETURN; END IF;", w.discard(), spell.Around("", strings.Join(steps, "; "), ";"), "END"))
}

func (w Work) triggerIsIntact() string {
	return "(SELECT bool_and(tgenabled = 'A') FROM pg_trigger WHERE tgfoid = to_regprocedure(" + syntax.Literal(w.function()) + "))"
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
	const body = `BEGIN IF (%s AND (SELECT convalidated FROM pg_constraint WHERE conrelid = %s AND conname = %s)) IS NOT TRUE THEN
RAISE EXCEPTION USING MESSAGE = 'the hidden columns have not been kept filled; start the change again'; END IF;
DROP FUNCTION %s CASCADE; END`
	name := syntax.Literal(w.Name())
	return syntax.Block(fmt.Sprintf(syntax.OneLine(body), w.triggerIsIntact(), syntax.Regclass(w.Table), name, w.function()))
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
