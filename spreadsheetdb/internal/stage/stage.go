// Package stage holds the changes to a workbook until it is saved. The schema is
// kept as it is given. The tables that a change concerns are copied to a scratch
// database, which merges rows by key, converts them and checks the constraints.
package stage

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Scratch is an empty database whose transactions are a [dialect.Planner] and a
// [dialect.Previewer].
type Scratch interface {
	dialect.Transactor
	io.Closer
}

// Book is the workbook as it is saved.
type Book interface {
	// Rows returns the rows of a table, or nil if it has no sheet.
	Rows(ctx context.Context, table *schema.Table) (*dialect.Rows, error)
	// PartOnSheet returns the part of a new table that a sheet is there for already, or nil.
	PartOnSheet(ctx context.Context, table *schema.Table) (*schema.Table, error)
}

// Stage is a workbook with changes.
type Stage struct {
	// Schema is the schema with the changes so far.
	Schema *schema.Schema
	// Reshaped is set once the schema has changed.
	Reshaped bool
	// Dropped holds the saved tables that are gone.
	Dropped []*schema.Table

	book   Book
	tables map[schema.Name]*Table
	// pending are the changes that the scratch database has not seen.
	pending []schema.Change
	checks  map[*dialect.Guard]func(context.Context) error

	newScratch func() (Scratch, error)
	scratch    Scratch
	tx         dialect.Tx
}

// Table is what has become of one table.
type Table struct {
	// Saved is the table as the workbook has it, or nil.
	Saved *schema.Table
	// SavedColumns gives the saved name of each column that has one.
	SavedColumns map[string]string
	// Changed is set if its sheet has to be written.
	Changed bool
	// Counter is the highest auto-increment value that is known to have been used.
	Counter int64
	// Highest is the highest such value among the saved rows, once they have been read.
	Highest int64

	// copied is set once the scratch database has its rows.
	copied bool
}

// Concerned reports whether a change or a load has had to do with the table.
func (t *Table) Concerned() bool { return t.copied || t.Changed }

// New starts from a saved schema.
func New(saved *schema.Schema, book Book, scratch func() (Scratch, error)) *Stage {
	s := &Stage{Schema: saved.Clone(), book: book, tables: map[schema.Name]*Table{}, newScratch: scratch}
	s.checks = map[*dialect.Guard]func(context.Context) error{}
	for i := range saved.Tables {
		s.tables[saved.Tables[i].ID()] = track(&saved.Tables[i])
	}
	return s
}

func track(saved *schema.Table) *Table {
	t := &Table{Saved: saved, SavedColumns: map[string]string{}}
	if saved != nil {
		for _, name := range saved.ColumnNames() {
			t.SavedColumns[name] = name
		}
	}
	return t
}

// Table returns what has become of a table of [Stage.Schema].
func (s *Stage) Table(name schema.Name) *Table { return s.tables[name] }

// Apply changes the schema. The rows are checked by the next call that needs them.
func (s *Stage) Apply(ctx context.Context, change schema.Change) error {
	if err := s.follow(ctx, change); err != nil {
		return err
	}
	s.Schema.Apply(change, sqltext.For(s.Schema.Engine).RenameColumn)
	s.pending = append(s.pending, change)
	s.Reshaped = true
	// What guided the change has done its work, and what it left unstated now stands.
	forgetHints := func(column *schema.Column) {
		column.RenamedFrom = ""
		column.Using = ""
		column.Fill = ""
		column.RenamedValues = nil
		column.Unstated = 0
	}
	switch c := change.(type) {
	case schema.AddTable:
		table := &s.Schema.Tables[len(s.Schema.Tables)-1]
		table.RenamedFrom = ""
		table.Steps = nil
		table.Unstated = 0
		for i := range table.Columns {
			forgetHints(&table.Columns[i])
		}
	case schema.AddColumn:
		forgetHints(s.Schema.Table(c.Subject()).Column(c.Column.Name))
	case schema.ModifyColumn:
		forgetHints(s.Schema.Table(c.Subject()).Column(c.To.Name))
	}
	return nil
}

// follow keeps track of which saved table and column each one is.
func (s *Stage) follow(ctx context.Context, change schema.Change) error {
	t := s.tables[change.Subject()]
	switch c := change.(type) {
	case schema.AddTable:
		t, err := s.trackNew(ctx, c.Table)
		if err != nil {
			return err
		}
		t.Changed = true
	case schema.DropTable:
		delete(s.tables, c.Subject())
		if t.Saved != nil {
			s.Dropped = append(s.Dropped, t.Saved)
		}
	case schema.RenameTable:
		s.tables[c.To] = s.tables[c.From]
		s.tables[c.To].Changed = true
		delete(s.tables, c.From)
	case schema.RenameColumn:
		if saved, ok := t.SavedColumns[c.From]; ok {
			t.SavedColumns[c.To] = saved
			delete(t.SavedColumns, c.From)
		}
		t.Changed = true
	case schema.DropColumn:
		delete(t.SavedColumns, c.Column.Name)
		t.Changed = true
	case schema.AddColumn:
		t.Changed = true
	case schema.ModifyColumn:
		t.Changed = t.Changed || c.Changed.Has(schema.DataType|schema.Generation|schema.DefaultValue|schema.Nullability)
	}
	return nil
}

// trackNew starts to track a new table, with the rows of any sheet that has its name.
func (s *Stage) trackNew(ctx context.Context, table *schema.Table) (*Table, error) {
	if t := s.tables[table.ID()]; t != nil {
		return t, nil // a preview has been here
	}
	saved, err := s.book.PartOnSheet(ctx, table)
	if err != nil {
		return nil, err
	}
	t := track(saved)
	s.tables[table.ID()] = t
	return t, nil
}

// CheckRows checks the rows against the changes so far.
func (s *Stage) CheckRows(ctx context.Context) error {
	if len(s.pending) == 0 {
		return nil
	}
	return s.reconcile(ctx, nil)
}

// Load implements [dialect.Backend].
func (s *Stage) Load(ctx context.Context, load *dialect.Load) ([]dialect.Counts, error) {
	final := s.Schema.Clone()
	loaded := make([]schema.Name, len(load.Tables))
	finalTables := final.TablesByName()
	for i := range load.Tables {
		loaded[i] = load.Tables[i].Table.ID()
		if finalTables[loaded[i]] == nil {
			return nil, errors.New("the workbook has no table " + loaded[i].String())
		}
		*finalTables[loaded[i]] = load.Tables[i].Table.Clone()
	}
	if err := s.reconcile(ctx, withRelatives(final, loaded)); err != nil {
		return nil, err
	}
	m, err := s.migrationTo(ctx, final, nil)
	if err != nil {
		return nil, err
	}
	counts, err := s.tx.Load(ctx, s.shadowLoad(load, m.Stored, m.To, func(name schema.Name) schema.Name { return name }))
	for i, count := range counts {
		t := s.tables[loaded[i]]
		t.Changed = t.Changed || count.Inserted+count.Updated+count.Deleted > 0
		t.Counter = max(t.Counter, load.Tables[i].Counter)
	}
	return counts, err
}

// Preview implements [dialect.Previewer].
func (s *Stage) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	var loaded []schema.Name
	for i := range load.Tables {
		loaded = append(loaded, load.Tables[i].Table.ID())
	}
	shadow, err := s.foresee(ctx, m, loaded)
	if err != nil {
		return nil, err
	}
	return s.tx.(dialect.Previewer).Preview(ctx, shadow, s.shadowLoad(load, shadow.To, shadow.To, m.StoredTable))
}

// foresee returns the shadow of a migration that has not been applied, with the
// tables that it concerns, and some more, ready in the scratch database.
func (s *Stage) foresee(ctx context.Context, m *dialect.Migration, more []schema.Name) (*dialect.Migration, error) {
	concerned := withRelatives(m.To, append(subjects(m.Changes), more...))
	for i, name := range concerned {
		concerned[i] = m.StoredTable(name)
	}
	for _, change := range m.Changes {
		if add, ok := change.(schema.AddTable); ok {
			if _, err := s.trackNew(ctx, add.Table); err != nil {
				return nil, err
			}
		}
	}
	if err := s.reconcile(ctx, concerned); err != nil {
		return nil, err
	}
	return s.migrationTo(ctx, m.To, m.Changes)
}

// Finish makes the checks that wait for a commit. The rows can then only be read.
func (s *Stage) Finish(ctx context.Context) (err error) {
	if err := s.CheckRows(ctx); err != nil || s.tx == nil {
		return err
	}
	if err := s.tx.Commit(ctx); err != nil {
		return err
	}
	tx, err := s.scratch.Begin(ctx, dialect.ReadOnly)
	if err == nil {
		s.tx = tx
	}
	return err
}

// Close deletes the scratch database.
func (s *Stage) Close() (err error) {
	if s.tx != nil {
		err = s.tx.Rollback()
	}
	if s.scratch != nil {
		err = errors.Join(err, s.scratch.Close())
	}
	s.tx, s.scratch = nil, nil
	return err
}

// subjects names the tables whose rows the changes may concern.
func subjects(changes []schema.Change) (names []schema.Name) {
	for _, change := range changes {
		switch change.(type) {
		case schema.AddObject, schema.DropObject, schema.ModifyObject, schema.ModifyTable, schema.DropTable:
		default:
			names = append(names, change.Subject())
		}
	}
	return names
}

// withRelatives adds the parents and the children of some tables.
func withRelatives(s *schema.Schema, names []schema.Name) []schema.Name {
	all := slices.Clone(names)
	given := map[schema.Name]bool{}
	for _, name := range names {
		given[name] = true
	}
	for i := range s.Tables {
		for _, key := range s.Tables[i].ForeignKeys {
			if child := s.Tables[i].ID(); given[child] || given[key.Parent] {
				all = append(all, child, key.Parent)
			}
		}
	}
	return all
}
