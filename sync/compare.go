package sync

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// comparison works out, in the target's terms, the schema that it should have.
type comparison struct {
	options *Options
	filter  *filter
	// planner is nil for a backend that stores schemas as they are given.
	planner dialect.Planner
	engine  dialect.Engine
	// lenient drops the constraints that the engine cannot check.
	lenient bool
	widened map[child]schema.Type

	// stored is the target as it is, from the same with the renames applied, and
	// to what it should be. The source's tables lead the list in to.
	stored, from, to *schema.Schema
	declaredTables   int
	// otherSpelling is set if the source was not written for this engine.
	otherSpelling bool
	spellings     spellings
	statedNames   map[child]bool
	leftBehind    map[child]bool
	keptKeys      map[schema.Name][]string

	changes []schema.Change
	extras  []Extra
	notes   schema.Notes
}

func newComparison(options *Options, planner dialect.Planner, stored *schema.Schema) *comparison {
	filter, _ := newFilter(options) // Options.Validate has refused a bad pattern
	c := &comparison{
		options: options, filter: filter, planner: planner, stored: stored, from: stored, to: stored,
		spellings:   spellings{map[schema.Name]schema.Name{}, map[child]string{}},
		statedNames: map[child]bool{}, leftBehind: map[child]bool{}, keptKeys: map[schema.Name][]string{},
	}
	c.engine.Name = stored.Engine
	if planner != nil {
		c.engine = planner.Engine()
	}
	return c
}

func (c *comparison) sameName(a, b string) bool {
	return a == b || c.engine.FoldsNames && strings.EqualFold(a, b)
}

// compare finds the changes that give the target the declared schema.
func (c *comparison) compare(ctx context.Context, declared *schema.Schema) error {
	if err := c.adopt(declared); err != nil {
		return err
	}
	var renames []schema.Change
	c.from, renames = schema.ApplyRenames(c.stored, c.to, sqltext.Rewriter(c.to.Engine))
	if err := c.checkRenames(); err != nil {
		return err
	}
	c.fill()
	c.dropUnselectedReferences()
	if err := c.settle(ctx); err != nil {
		return err
	}
	c.changes = slices.Concat(renames, schema.Diff(c.from, c.to))
	unused, err := c.filter.unused()
	c.notes = append(c.notes, unused...)
	return err
}

// adopt starts to as the selected part of the source, in the target's spelling.
func (c *comparison) adopt(declared *schema.Schema) error {
	c.to = declared.Clone()
	c.filter.apply(c.to)
	for _, unmanaged := range c.to.Unmanaged {
		c.notes = append(c.notes, schema.NotCompared.OnTable(unmanaged.Table, "in the source, and not compared: %s", unmanaged.What))
	}
	c.otherSpelling = declared.Engine != c.engine.Name && c.engine.Name != ""
	if c.engine.Name != "" {
		carrier := carrier{from: declared.Engine, to: c.engine.Name, lenient: c.lenient, left: c.leftBehind}
		if err := carrier.carry(c.to); err != nil {
			return err
		}
		c.notes = append(c.notes, carrier.notes...)
	}
	if c.otherSpelling {
		c.to.Unstated |= schema.EngineOptions
	}
	c.respellTables()
	if err := c.declareRenames(c.options.Renames); err != nil {
		return err
	}
	c.respellColumns()
	return nil
}

// dropUnselectedReferences removes the foreign keys to what the filter left out
// of the source, unless the target has it.
func (c *comparison) dropUnselectedReferences() {
	if c.filter.isEmpty() {
		return
	}
	tables := c.to.TablesByName()
	for i := range c.to.Tables[:c.declaredTables] {
		table := &c.to.Tables[i]
		table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(key schema.ForeignKey) bool {
			parent := tables[key.Parent]
			missing := parent == nil && !c.filter.hasTable(key.Parent) || parent != nil &&
				slices.ContainsFunc(key.ParentColumns, func(name string) bool { return parent.Column(name) == nil && !c.filter.hasColumn(parent, name) })
			if missing {
				c.notes = append(c.notes, schema.NotCarried.OnTable(table.ID(), "foreign key %s is left out, with what it refers to", key.Label()))
			}
			return missing
		})
	}
}

// settle puts to in the engine's terms, with the target's own indexes and constraints.
func (c *comparison) settle(ctx context.Context) error {
	from := c.from.TablesByName()
	eachShared := func(do func(table, before *schema.Table)) {
		for i := range c.to.Tables[:c.declaredTables] {
			if table := &c.to.Tables[i]; from[table.ID()] != nil {
				do(table, from[table.ID()])
			}
		}
	}
	eachShared(func(table, before *schema.Table) {
		noteNames(c, indexes, table, before)
		c.forgetChanceNames(table, before)
		noteNames(c, foreignKeys, table, before)
		noteNames(c, checks, table, before)
	})
	if err := c.normalize(ctx); err != nil {
		return err
	}
	again := false
	eachShared(func(table, before *schema.Table) {
		again = keepParts(c, indexes, table, before) || again
		declared := len(table.ForeignKeys)
		again = keepParts(c, foreignKeys, table, before) || again
		c.noteKept(table, table.ForeignKeys[declared:])
		again = keepParts(c, checks, table, before) || again
	})
	for i := c.declaredTables; i < len(c.to.Tables); i++ {
		c.noteKept(&c.to.Tables[i], c.to.Tables[i].ForeignKeys)
	}
	if again {
		return c.normalize(ctx)
	}
	return nil
}

func (c *comparison) noteKept(table *schema.Table, keys []schema.ForeignKey) {
	for i := range keys {
		c.keptKeys[table.ID()] = append(c.keptKeys[table.ID()], keys[i].Name)
	}
}

func (c *comparison) normalize(ctx context.Context) error {
	if err := c.validate(); err != nil || c.planner == nil {
		return err
	}
	notes, err := c.planner.Normalize(ctx, c.to, c.from)
	c.notes.Add(notes...)
	return err
}

// validate reports the faults of to that the target does not have already.
func (c *comparison) validate() error {
	var problems, old schema.Problems
	if !errors.As(c.to.Validate(), &problems) {
		return nil
	}
	errors.As(c.from.Validate(), &old)
	if problems = slices.DeleteFunc(problems, func(p schema.Problem) bool { return slices.Contains(old, p) }); len(problems) == 0 {
		return nil
	}
	return problems
}

// migration is the whole way from the stored schema to the one it should be.
func (c *comparison) migration() *dialect.Migration {
	return &dialect.Migration{Stored: c.stored, From: c.from, To: c.to, Changes: c.changes, KeptKeys: c.keptKeys, Online: c.options.Online, TimeZone: c.options.TimeZone, ForMigrationTool: c.options.Reversible}
}

// migrationTo is the way from one schema to another that may declare renames.
func migrationTo(stored, to *schema.Schema) *dialect.Migration {
	from, renames := schema.ApplyRenames(stored, to, sqltext.Rewriter(cmp.Or(stored.Engine, to.Engine)))
	return &dialect.Migration{Stored: stored, From: from, To: to, Changes: append(renames, schema.Diff(from, to)...)}
}

// statementsFor asks the planner, or without one gives a statement for each change.
func statementsFor(ctx context.Context, planner dialect.Planner, m *dialect.Migration) ([]dialect.Statement, error) {
	if len(m.Changes) == 0 {
		return nil, nil
	}
	if planner != nil {
		return planner.Plan(ctx, m)
	}
	return m.PlainStatements(), nil
}
