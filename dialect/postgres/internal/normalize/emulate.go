package normalize

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Emulate implements [dialect.Emulator]. A stored column has a behaviour only if an earlier
// run, or its owner, gave it that. canInstall reports whether the user can install an extension.
func Emulate(desired, current *schema.Schema, wanted []dialect.Behaviour, canInstall func(name string) bool) (unmet []dialect.Behaviour) {
	if current == nil {
		current = &schema.Schema{}
	}
	e := emulator{desired: desired, current: current, canInstall: canInstall}
	tables := desired.TablesByName()
	storedTables := current.TablesByName()
	for _, behaviour := range wanted {
		table := tables[behaviour.Table]
		column := table.Column(behaviour.Column)
		before := cmp.Or(storedTables[behaviour.Table], &schema.Table{}).Column(behaviour.Column)
		given := false
		switch behaviour.Kind {
		case dialect.IgnoresCase:
			given = e.ignoreCase(table, column, before)
		case dialect.RenewsOnUpdate:
			given = e.renew(table, column, before)
		}
		if !given {
			unmet = append(unmet, behaviour)
		}
	}
	return unmet
}

type emulator struct {
	desired, current *schema.Schema
	canInstall       func(name string) bool
	// citext is SQL for that type, once it has been looked for. It is empty if there is none to be had.
	citext *string
}

// ignoreCase uses citext. A collation that ignores case would make LIKE an error before PostgreSQL 18.
func (e *emulator) ignoreCase(table *schema.Table, column, before *schema.Column) bool {
	if !column.Type.Kind.IsText() || before != nil && syntax.NamedType(before.Type).Name != "citext" {
		return false
	}
	if e.citext == nil {
		e.citext = new(e.provideCitext())
	}
	if *e.citext == "" {
		return false
	}
	// The type has no length, so a check keeps that of a column that is made here.
	name := names.Fit(table.Name+"_"+column.Name+"_length", syntax.MaxNameBytes)
	isLimit := func(check schema.Check) bool { return check.Name == name }
	if column.Type.Length > 0 && (before == nil || slices.ContainsFunc(e.current.Table(table.ID()).Checks, isLimit)) {
		limit := fmt.Sprintf("char_length((%s)::text) <= %d", lexicon.Quote(column.Name), column.Type.Length)
		table.Checks = append(table.Checks, schema.Check{Name: name, Expression: limit})
	}
	column.Type = schema.Type{Kind: schema.Text, Native: *e.citext}
	return true
}

func (e *emulator) provideCitext() string {
	for _, object := range e.current.Objects {
		if object.Kind == schema.Extension && object.Name == "citext" {
			e.desired.Objects = append(e.desired.Objects, object)
			return spell.When(object.Namespace != "", lexicon.Quote(object.Namespace)+".") + "citext"
		}
	}
	if !e.canInstall("citext") {
		return ""
	}
	extension := schema.Object{Kind: schema.Extension, Name: "citext", Definition: syntax.ExtensionSQL("citext", "")}
	e.desired.Objects = append(e.desired.Objects, extension)
	return "citext"
}

// renew adds a trigger that sets the column when an update changes the row and leaves the column as it is.
func (e *emulator) renew(table *schema.Table, column, before *schema.Column) bool {
	name := schema.Name{Namespace: table.Namespace, Name: names.Fit(table.Name+"_"+column.Name+"_on_update", syntax.MaxNameBytes)}
	trigger := schema.Object{Kind: schema.Trigger, Namespace: name.Namespace, Name: name.Name, Table: table.Name}
	if before != nil && !slices.ContainsFunc(e.current.Objects, func(o schema.Object) bool { return o.ID() == trigger.ID() }) {
		return false
	}
	body := "\nBEGIN\n"
	for _, other := range table.Columns {
		if other.Generated != "" { // it is computed only after the trigger
			body += fmt.Sprintf("  NEW.%s := OLD.%[1]s;\n", lexicon.Quote(other.Name))
		}
	}
	// *<> compares the stored bytes, which works for every type.
	body += fmt.Sprintf("  IF NEW *<> OLD THEN NEW.%s := statement_timestamp(); END IF;\n  RETURN NEW;\nEND\n", lexicon.Quote(column.Name))
	function := schema.Object{
		Kind: schema.Function, Namespace: name.Namespace, Name: name.Name, DependsOn: []schema.Name{},
		Definition: "CREATE FUNCTION " + lexicon.QuoteName(name) + "() RETURNS trigger LANGUAGE plpgsql AS " + syntax.DollarQuoted(body),
	}
	trigger.DependsOn = []schema.Name{table.ID(), name}
	trigger.Definition = fmt.Sprintf("CREATE TRIGGER %s BEFORE UPDATE ON %s FOR EACH ROW "+
		"WHEN (NOT (new.%[3]s IS DISTINCT FROM old.%[3]s)) EXECUTE FUNCTION %[4]s()",
		lexicon.Quote(name.Name), lexicon.QuoteName(table.ID()), lexicon.Quote(column.Name), lexicon.QuoteName(name))
	e.desired.Objects = append(e.desired.Objects, function, trigger)
	return true
}
