// Package feed takes a source's rows to the tables that they go into.
//
// [New] matches each table and column of the source to its place, or refuses it
// by name. A [Pass] is one reading of the rows: it converts their values, leaves
// out the [Rejects], and afterwards accounts for every row that it read.
package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Source is where the rows come from.
type Source struct {
	dialect.Source
	// Described is the schema that says what to read: the source's own, another
	// that was given in its place, or the target's.
	Described *schema.Schema
	// Own is the source's own schema. It is nil for sheets that Described is not
	// the schema of, since those find their own tables and columns.
	Own *schema.Schema
}

// Target is where the rows go.
type Target struct {
	*reconcile.Result
	// Limiter may be nil.
	Limiter dialect.Limiter
	// StandsIn is set if there is no real target, and Limiter is for the source's own engine.
	StandsIn bool
	// Zoned may be nil, for a target in UTC.
	Zoned dialect.Zoned
}

// Options say how rows are matched and converted. The sync package documents them.
type Options struct {
	Filter     *reconcile.Filter
	Mode       dialect.Mode
	Modes      map[string]dialect.Mode
	Keys       map[string][]string
	AllowEmpty bool
	Online     bool
	TimeZone   string
	// Comparing is set if the rows are only compared. What has no place is then skipped,
	// and a value that does not fit its column stays as it is.
	Comparing bool
	Convert   func(table *schema.Table, column *schema.Column) row.Converter
	// KeepOrphans has new tables take rows whose parents are missing.
	KeepOrphans bool
}

// Feed is a source's rows, matched to the tables that they go into.
type Feed struct {
	// Tables come parents first.
	Tables []*Table
	// Skipped names the sheets and columns that have no place.
	Skipped []string
	Notes   schema.Notes
	// Verbatim is set if the rows are just as a database of the target's engine holds them,
	// or are to be taken so. New tables then take their orphans.
	Verbatim bool

	// exact is set for the rows of a database.
	exact     bool
	options   Options
	sequences map[schema.Name]int64
}

// Table is the rows for one table of the target.
type Table struct {
	// Load has everything but the functions that yield rows, which belong to a pass.
	Load dialect.TableLoad
	// Source is the table's name in [Source.Described].
	Source schema.Name

	rows  *dialect.Rows
	cells []cellRule
}

// builder holds what [New] needs for each table.
type builder struct {
	source   Source
	target   Target
	options  Options
	aliases  aliases
	contents *dialect.Contents
	zone     zone
	// typesDiffer is set if the source and the target define a type of one name differently.
	typesDiffer bool
}

// New asks the source for the rows of the described tables.
func New(ctx context.Context, source Source, target Target, options Options) (*Feed, error) {
	b := &builder{source: source, target: target, options: options}
	if err := b.read(ctx); err != nil {
		return nil, err
	}
	b.typesDiffer = b.sameEngine() && source.Own != nil && haveDifferentTypes(source.Own, target.To)
	f := &Feed{options: options, Notes: b.contents.Notes, sequences: b.sequences(), exact: b.contents.Exact}
	f.Verbatim = options.KeepOrphans || b.sameEngine() && b.contents.Mixed == "" && source.Own == source.Described
	for _, name := range slices.Concat(b.aliases.skipped, b.contents.Skipped) {
		if options.Filter.HasTable(schema.Name{Name: name}) {
			f.Skipped = append(f.Skipped, name)
		}
	}
	if b.contents.Exact && b.contents.Engine != "" && len(f.Skipped) > 0 && !options.Comparing {
		return nil, noPlace("column", f.Skipped[0], "")
	}
	var err error
	if b.zone, err = b.chooseZone(ctx); err != nil {
		return nil, err
	}
	virtual, err := b.virtualTables()
	if err != nil {
		return nil, err
	}
	f.Tables = append(b.tables(), virtual...)
	if source.Own != source.Described && len(f.Tables) == 0 && len(f.Skipped) > 0 && !options.Comparing {
		return nil, fmt.Errorf("the schema has no table for any of the source's rows: %s", strings.Join(f.Skipped, ", "))
	}
	return f, f.chooseKeys()
}

// read gets the contents, under the described names.
func (b *builder) read(ctx context.Context) (err error) {
	want := b.wanted()
	if b.source.Own != nil && b.source.Own != b.source.Described {
		if b.aliases, err = findAliases(b.source, b.target.Naming, b.options.Filter); err != nil && !b.options.Comparing {
			return err
		}
		want = b.aliases.request(want)
		want.Objects = b.source.Own.Objects
	}
	want.Objects = slices.DeleteFunc(slices.Clone(want.Objects), func(o schema.Object) bool { return !b.options.Filter.HasObject(&o) })
	contents, err := b.source.Rows(ctx, want)
	if err != nil {
		return err
	}
	b.contents = contents.Clone()
	b.aliases.rename(b.contents)
	return b.refuseUnreadable()
}

// wanted is the selected tables, with the types that their values are headed for.
func (b *builder) wanted() *schema.Schema {
	want := b.source.Described.Clone()
	want.Tables = slices.DeleteFunc(want.Tables, func(t schema.Table) bool { return !b.options.Filter.HasTable(t.ID()) })
	to := b.target.To.TablesByName()
	for i := range want.Tables {
		table := &want.Tables[i]
		final := to[b.target.Spellings.Table(table.ID())]
		for n := range table.Columns {
			column := &table.Columns[n]
			if kept := final.Column(b.target.Spellings.Column(final.ID(), column.Name)); kept != nil {
				column.Type = kept.Type
			}
		}
	}
	return want
}

// refuseUnreadable names what holds rows in the source and is no table to its inspector.
func (b *builder) refuseUnreadable() error {
	if b.source.Own == nil || !b.contents.Exact {
		return nil
	}
	var problems []error
	for _, unmanaged := range b.source.Own.Unmanaged {
		if unmanaged.HoldsRows && b.options.Filter.HasTable(unmanaged.Table) {
			problems = append(problems, fmt.Errorf("%s; its rows cannot be read, so to go without them pass --exclude %q",
				unmanaged, unmanaged.Table.String()))
		}
	}
	return errors.Join(problems...)
}

func (b *builder) sameEngine() bool {
	return b.contents.Engine != "" && b.contents.Engine == b.target.Engine.Name
}

func (b *builder) sequences() map[schema.Name]int64 {
	sequences := maps.Clone(b.contents.Sequences)
	for i := range b.target.To.Objects {
		if object := &b.target.To.Objects[i]; object.Kind == schema.Sequence && !b.options.Filter.HasObject(object) {
			delete(sequences, object.ID().Name)
		}
	}
	return sequences
}

func (b *builder) tables() []*Table {
	described := map[schema.Name]*schema.Table{}
	for i := range b.source.Described.Tables {
		table := &b.source.Described.Tables[i]
		if rows := b.contents.Tables[table.ID()]; rows != nil && rows.Virtual == nil && b.options.Filter.HasTable(table.ID()) {
			described[b.target.Spellings.Table(table.ID())] = table
		}
	}
	stored := b.target.From.TablesByName()
	altered := map[schema.Name]bool{}
	for _, change := range b.target.Changes {
		switch change.(type) {
		case schema.AddColumn, schema.DropColumn, schema.ModifyColumn, schema.RenameColumn:
			altered[change.Subject()] = true
		}
	}
	var tables []*Table
	for _, final := range b.target.To.TablesInOrder() {
		if original := described[final.ID()]; original != nil {
			t := b.table(original, final, stored[final.ID()] == nil)
			t.Load.Altered = altered[final.ID()]
			if len(t.cells) > 0 || len(final.Columns) == 0 {
				tables = append(tables, t)
			}
		}
	}
	return tables
}

func (b *builder) table(original, final *schema.Table, fresh bool) *Table {
	t := newTable(original.ID(), b.contents.Tables[original.ID()], final, fresh)
	t.Load.Defaults = !b.contents.Exact
	for position, name := range t.rows.Columns {
		column := final.Column(b.target.Spellings.Column(final.ID(), name))
		if column == nil || column.Generated != "" || !b.options.Filter.HasColumn(original, name) {
			continue
		}
		own := b.ownColumn(original, name)
		sameType := own != nil && own.Type.Equal(column.Type) && (own.Type.Kind != schema.Other || !b.typesDiffer)
		rule := b.cellRule(position, final, column, b.sameEngine() && sameType)
		rule.mayBeNull = own == nil || own.Nullable
		if b.contents.Exact && own != nil {
			rule.glob = reconcile.ExactGlob(reconcile.Part{Table: cmp.Or(b.aliases.tables[original.ID()].own, original.ID()),
				Name: own.Name})
			rule.mayRetype = b.source.Own == b.source.Described
		}
		t.addCell(rule)
	}
	return t
}

func haveDifferentTypes(source, target *schema.Schema) bool {
	defined := target.ObjectsByID()
	return slices.ContainsFunc(source.Objects, func(own schema.Object) bool {
		isType := own.Kind == schema.Domain || own.Kind == schema.CompositeType
		return isType && defined[own.ID()] != nil && defined[own.ID()].Definition != own.Definition
	})
}

// ownColumn returns a described column as the source itself has it, or nil.
func (b *builder) ownColumn(described *schema.Table, name string) *schema.Column {
	if b.source.Own == b.source.Described {
		return described.Column(name)
	}
	return b.aliases.tables[described.ID()].columns[name]
}

func newTable(source schema.Name, rows *dialect.Rows, final *schema.Table, fresh bool) *Table {
	t := &Table{Source: source, rows: rows, Load: dialect.TableLoad{Table: final, Fresh: fresh}}
	t.Load.Rows = dialect.Rows{Size: rows.Size, Counter: rows.Counter, Unchanged: rows.Unchanged,
		Virtual: rows.Virtual, RowIDs: rows.RowIDs}
	return t
}

func (t *Table) addCell(rule cellRule) {
	t.cells = append(t.cells, rule)
	t.Load.Columns = append(t.Load.Columns, rule.column.Name)
	t.Load.Verbatim = append(t.Load.Verbatim, rule.verbatim)
}

// virtualTables returns those that hold rows. Only the same engine can take them.
func (b *builder) virtualTables() ([]*Table, error) {
	var tables []*Table
	var problems []error
	from, to := b.target.From.ObjectsByID(), b.target.To.ObjectsByID()
	for _, name := range slices.SortedFunc(maps.Keys(b.contents.Tables), schema.Name.Compare) {
		rows := b.contents.Tables[name]
		if rows.Virtual == nil {
			continue
		}
		id := schema.ObjectID{Kind: schema.VirtualTable, Name: b.target.Spellings.Table(name)}
		if to[id] == nil || b.contents.Engine != "" && !b.sameEngine() {
			problems = append(problems, fmt.Errorf("the rows of virtual table %s have no place in the target; "+
				"to go without them, pass --exclude %q", name, name.String()))
			continue
		}
		shape := b.target.Naming.Shape(rows.Virtual)
		t := newTable(name, rows, shape, from[id] == nil)
		for position, column := range rows.Columns {
			t.addCell(b.cellRule(position, shape, shape.Column(b.target.Naming.Style.Apply(column)), true))
		}
		tables = append(tables, t)
	}
	return tables, errors.Join(problems...)
}

// LoadsStoredTable reports whether any rows go into a table that exists already.
func (f *Feed) LoadsStoredTable() bool {
	return slices.ContainsFunc(f.Tables, func(t *Table) bool { return !t.Load.Fresh })
}

// Loads returns the tables' loads, without their rows.
func (f *Feed) Loads() []dialect.TableLoad {
	loads := make([]dialect.TableLoad, len(f.Tables))
	for i, t := range f.Tables {
		loads[i] = t.Load
	}
	return loads
}

func (t *Table) name() string { return t.Load.Table.ID().String() }
