package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

func (s *Stage) open(ctx context.Context) (err error) {
	if s.tx != nil {
		return nil
	}
	if s.scratch, err = s.newScratch(); err != nil {
		s.scratch = nil
		return fmt.Errorf("make a scratch database: %w", err)
	}
	tx, err := s.scratch.Begin(ctx, dialect.ReadWrite)
	if err != nil {
		return fmt.Errorf("make a scratch database: %w", err)
	}
	_, plans := tx.(dialect.Planner)
	if _, previews := tx.(dialect.Previewer); !plans || !previews {
		return errors.Join(errors.New("the scratch database must plan changes and preview loads"), tx.Rollback())
	}
	s.tx = tx
	return nil
}

func (s *Stage) planner() dialect.Planner { return s.tx.(dialect.Planner) }

// reconcile copies some more tables to the scratch database, and brings it up to
// date with the schema. The stored rows are checked as the constraints go on.
func (s *Stage) reconcile(ctx context.Context, more []schema.Name) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	changes := s.pending
	if err := s.copyTables(ctx, append(more, withRelatives(s.Schema, subjects(changes))...)); err != nil {
		return err
	}
	for _, c := range narrowings(changes) {
		if err := s.checkType(ctx, &dialect.Migration{Changes: changes}, c); err != nil {
			return err
		}
	}
	m, err := s.migrationTo(ctx, s.Schema, changes)
	if err != nil {
		return err
	}
	s.pending = nil
	return s.migrate(ctx, m)
}

// copyTables creates the tables with no constraints, and fills them.
func (s *Stage) copyTables(ctx context.Context, names []schema.Name) error {
	stored, err := s.tx.Inspect(ctx)
	if err != nil {
		return err
	}
	to := stored.Clone()
	var loads []dialect.TableLoad
	for _, name := range names {
		t := s.tables[name]
		if t == nil || t.copied {
			continue
		}
		t.copied = true
		if t.Saved == nil {
			continue
		}
		shadow := s.bareShadow(t.Saved)
		shadow.Indexes = referredIndexes(s.Schema, name, &shadow)
		to.Tables = append(to.Tables, shadow)
		rows, err := s.numberedRows(ctx, t)
		if err != nil {
			return err
		} else if rows != nil {
			loads = append(loads, dialect.TableLoad{Rows: *rows, Table: &to.Tables[len(to.Tables)-1],
				Fresh: true, Mode: dialect.Append, Defaults: true})
		}
	}
	if len(to.Tables) == len(stored.Tables) {
		return nil
	}
	m, err := s.between(ctx, stored, to)
	if err == nil {
		err = s.migrate(ctx, m)
	}
	if err != nil {
		return err
	}
	tables := m.To.TablesByName()
	for i := range loads {
		loads[i].Table = tables[loads[i].Table.ID()]
	}
	_, err = s.tx.Load(ctx, &dialect.Load{Schema: m.To, Tables: loads})
	return err
}

// migrationTo is the way to the shadow of a schema that the changes lead to.
func (s *Stage) migrationTo(ctx context.Context, to *schema.Schema, changes []schema.Change) (*dialect.Migration, error) {
	stored, err := s.tx.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	before := &dialect.Migration{Changes: changes}
	shadow := s.shadow(to, func(name schema.Name) bool {
		t := s.tables[name]
		if t == nil {
			t = s.tables[before.StoredTable(name)]
		}
		return t != nil && t.copied
	})
	tables := shadow.TablesByName()
	gone := map[schema.Name]bool{}
	for _, change := range changes {
		table := tables[shadowName(change.Subject())]
		switch c := change.(type) {
		case schema.DropTable:
			gone[shadowName(c.Subject())] = true
		case schema.RenameTable:
			table.RenamedFrom = shadowName(c.From).Name
			gone[shadowName(c.From)] = true
		case schema.RenameColumn:
			if column := table.Column(c.To); column != nil {
				column.RenamedFrom = c.From
			}
		case schema.AddColumn:
			if column := table.Column(c.Column.Name); column != nil && c.Column.Fill != "" {
				column.Fill = c.Column.Fill
				if !s.translate(c.New, &column.Fill) {
					return nil, fmt.Errorf("%s.%s: a workbook cannot evaluate %s", c.Subject(), column.Name, c.Column.Fill)
				}
			}
		case schema.ModifyColumn:
			if column := table.Column(c.To.Name); column != nil && c.To.Using != "" {
				if column.Using = c.To.Using; !s.translate(c.New, &column.Using) {
					return nil, fmt.Errorf("%s.%s: a workbook cannot evaluate %s", c.Subject(), column.Name, c.To.Using)
				}
			}
		}
	}
	// A sheet that a preview has found waits here for its table.
	shadow.Tables = append(shadow.Tables, slices.DeleteFunc(stored.Clone().Tables, func(t schema.Table) bool {
		return tables[t.ID()] != nil || gone[t.ID()]
	})...)
	return s.between(ctx, stored, shadow)
}

func (s *Stage) between(ctx context.Context, stored, to *schema.Schema) (*dialect.Migration, error) {
	from, renames := schema.ApplyRenames(stored, to, sqltext.For(stored.Engine).RenameColumn)
	to.Engine = ""
	if _, err := s.planner().Normalize(ctx, to, from); err != nil {
		return nil, fmt.Errorf("a workbook is checked in a scratch database, which cannot take this schema:\n%w", err)
	}
	return &dialect.Migration{Stored: stored, From: from, To: to, Changes: append(renames, schema.Diff(from, to)...)}, nil
}

func (s *Stage) migrate(ctx context.Context, m *dialect.Migration) error {
	if len(m.Changes) == 0 {
		return nil
	}
	statements, err := s.planner().Plan(ctx, m)
	for i := 0; i < len(statements) && err == nil; i++ {
		err = s.tx.Apply(ctx, statements[i])
	}
	return err
}
