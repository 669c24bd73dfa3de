// Package reconcile works out the schema that a target should have, in the
// target's own terms, and the changes that lead there.
//
// [Compare] takes a copy of the source's schema through these stages, each in a
// file of its own. A stage changes that copy, and returns what it found.
//
//  1. Select what the filter chooses, and the grants.
//  2. Carry it to the target's engine, and set the types that the user gave.
//  3. Spell its names as the target does, declare the renames, and have the
//     engine emulate what the source's did.
//  4. Fill in from the target what is unstated, and what only the target has.
//  5. Let the engine normalize it, and keep the target's own indexes and constraints.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Target is the schema to change.
type Target struct {
	Stored *schema.Schema
	// Planner is nil for a backend that stores schemas as they are given.
	Planner dialect.Planner
}

// Engine returns the traits of the target's engine.
func (t Target) Engine() dialect.Engine {
	if t.Planner == nil {
		return dialect.Engine{Name: t.Stored.Engine, HasNamespaces: true}
	}
	return t.Planner.Engine()
}

// Options adjust a comparison. The sync package documents most of them.
type Options struct {
	// Filter may be nil, to select everything.
	Filter            *Filter
	Prune, AllowEmpty bool
	Renames           []Rename
	Names             NameStyle
	Types             []ColumnType
	NoGrants          bool
	Roles             map[string]string
	// Chosen holds the types that the source's values ask for, by the source's names.
	Chosen map[Part]schema.Type
	// Views, if set, asks for those of another engine.
	Views *Views
	// KeepOrphans marks the new foreign keys as not holding for the rows that are loaded.
	KeepOrphans bool
	// Widened holds wider types for stored columns whose type the source leaves unstated.
	Widened map[Part]schema.Type
	// Lenient leaves behind the constraints that the engine cannot have, with a note.
	Lenient bool
	// InPlace lets the comparison change the declared schema, and spares it a copy.
	InPlace bool
}

// Part names a column, an index or a constraint of a table.
type Part struct {
	Table schema.Name
	Name  string
}

// Result is the way from a target's schema to the one that it should have.
type Result struct {
	Engine dialect.Engine
	// Stored is the target as it is, From the same with the renames applied, and
	// To what it should be.
	Stored, From, To *schema.Schema
	Changes          []schema.Change
	// Extras are what only the target has, and keeps.
	Extras []Extra
	Notes  schema.Notes
	// Naming is how new names are spelled, and Spellings what became of each of the source's.
	Naming    Naming
	Spellings Spellings
	// CarriedViews has the source's name for each view that was translated, by its new one.
	CarriedViews map[schema.Name]schema.Name
	// Unmanaged is what the selected part of the source has and the model cannot hold.
	Unmanaged []schema.Unmanaged
	// Doubt is why the source's rows should not be loaded, though its schema can be had.
	Doubt error

	// keptKeys names, by table, the foreign keys of To that the source lacks.
	keptKeys map[schema.Name][]string
	// uncheckedKeys holds, by table, the foreign keys that were marked for [Options.KeepOrphans].
	uncheckedKeys map[schema.Name][]schema.ForeignKey
	planner       dialect.Planner
}

// Unchanged returns the result for a target that stays as it is.
func Unchanged(target Target, options Options) *Result {
	engine := target.Engine()
	return &Result{
		Engine: engine, Stored: target.Stored, From: target.Stored, To: target.Stored,
		Naming: Naming{Engine: engine, Style: options.Names}, planner: target.Planner,
	}
}

var errEmptySource = errors.New("the source declares no table, so --prune would drop all that the target has; " +
	"if that is meant, pass --allow-empty")

// Compare finds the changes that give the target the declared schema.
func Compare(ctx context.Context, declared *schema.Schema, target Target, options Options) (*Result, error) {
	r := Unchanged(target, options)
	isEmpty := len(declared.Tables) == 0
	r.To = declared
	if !options.InPlace {
		r.To = declared.Clone()
	}
	rules := rules{
		Options: options, engine: r.Engine, planner: target.Planner,
		otherSpelling: r.Engine.Name != "" && declared.Engine != r.Engine.Name,
	}

	selected := options.Filter.apply(r.To)
	r.Unmanaged = r.To.Unmanaged
	unusedRoles := chooseGrants(r.To, options)
	carried, err := carry(r.To, r.Stored, selected, rules)
	if err != nil {
		return nil, err
	}
	retyped, err := retype(r.To, options.Chosen, options.Types)
	if err != nil {
		return nil, err
	}
	isOutdated := func(n schema.Note) bool { return n.Kind == schema.Altered && retyped[Part{n.Table, n.Column}] }
	r.Notes = append(slices.DeleteFunc(carried.notes, isOutdated), unusedRoles...)
	if rules.otherSpelling {
		r.To.Unstated |= schema.EngineOptions
	}

	if r.Spellings, err = spell(r.To, r.Stored, r.Naming, rules); err != nil {
		return nil, err
	}
	var renames []schema.Change
	r.From, renames = schema.ApplyRenames(r.Stored, r.To, sqltext.For(r.To.Engine).RenameColumn)
	if err := errors.Join(checkRenames(r.From, r.To), convertRenamedValues(r.From, r.To)); err != nil {
		return nil, err
	}

	r.Doubt = findStrangers(r.To, r.From)
	r.CarriedViews = addViews(r.To, carried.views)
	if options.KeepOrphans {
		r.uncheckedKeys = markNewKeysNotValid(r.To, r.From)
	}
	r.Notes = append(r.Notes, emulate(r.To, r.From, carried.behaviours, r.Spellings, target.Planner)...)

	rules.scope = newScope(options.Filter, selected, carried.leftIndexes, r.Naming, r.Spellings)
	filled := fill(r.To, r.From, rules)
	r.Notes = append(r.Notes, dropUnselectedReferences(r.To, filled.declaredTables, rules.scope)...)
	normalized, err := normalize(ctx, r.To, r.From, filled.declaredTables, rules)
	if err != nil {
		return nil, err
	}
	r.Notes = append(r.Notes, normalized.notes...)
	r.Extras = slices.Concat(filled.extras, normalized.extras)
	r.keptKeys = normalized.keptKeys
	keepStoredSettings(r.To, r.From, filled, r.Extras)

	r.Changes = slices.Concat(renames, Diff(r.From, r.To, r.Engine))
	if isEmpty && !options.AllowEmpty && slices.ContainsFunc(r.Changes, dropsTable) {
		return nil, errEmptySource
	}
	return r, nil
}

func dropsTable(change schema.Change) bool {
	_, table := change.(schema.DropTable)
	_, object := change.(schema.DropObject)
	return table || object
}

// rules are what the stages after the carry decide by.
type rules struct {
	Options
	engine  dialect.Engine
	planner dialect.Planner
	// otherSpelling is set if the source was not written for this engine.
	otherSpelling bool
	scope         scope
}

// sameName compares the names of two columns, indexes or constraints as the engine does.
func (r rules) sameName(a, b string) bool {
	return a == b || r.engine.FoldName != nil && r.engine.FoldName(a) == r.engine.FoldName(b)
}

// Diff is [schema.Diff], with the order of columns where the engine can change it.
func Diff(from, to *schema.Schema, engine dialect.Engine) []schema.Change {
	changes := schema.Diff(from, to)
	if engine.OrdersColumns {
		changes = append(changes, schema.Reorders(from, to)...)
	}
	return changes
}

// Migration is the whole way from the stored schema to the one that it should be.
func (r *Result) Migration() *dialect.Migration {
	return &dialect.Migration{Stored: r.Stored, From: r.From, To: r.To, Changes: r.Changes, KeptKeys: r.keptKeys}
}

// Between is the way from a stored schema to a normalized one, which may declare renames.
func Between(stored, to *schema.Schema, engine dialect.Engine) *dialect.Migration {
	from, renames := schema.ApplyRenames(stored, to, sqltext.For(cmp.Or(stored.Engine, to.Engine)).RenameColumn)
	return &dialect.Migration{Stored: stored, From: from, To: to, Changes: append(renames, Diff(from, to, engine)...)}
}

// Select returns the part of a schema that a filter chooses.
// The notes name the foreign keys that are left out because their parents are.
func Select(whole *schema.Schema, filter *Filter) (*schema.Schema, schema.Notes) {
	s := whole.Clone()
	selected := filter.apply(s)
	sameNames := Naming{Engine: dialect.Engine{HasNamespaces: true}}
	notes := dropUnselectedReferences(s, len(s.Tables), newScope(filter, selected, nil, sameNames, Spellings{}))
	// What was left out is not thereby said to be absent.
	s.Unstated |= schema.Tables | schema.Objects
	return s, notes
}
