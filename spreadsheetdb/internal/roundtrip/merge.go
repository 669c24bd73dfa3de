package roundtrip

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// File is an export, as it is now.
type File struct {
	Name   string
	Source dialect.Source
	Stamp  json.RawMessage
	// Record is nil if the sheet is gone.
	Record *grid.Sheet
}

// Edits is a [dialect.Source] of what a person has changed in an export.
type Edits struct {
	file     File
	target   dialect.Merge
	declared *schema.Schema
	merged   *schema.Schema
	// joins are those of the last call to Rows.
	joins, earlier []*join
	// histories is nil if there is no place for them.
	histories *histories
	// padded is set if the record hashed char(n) with its padding, as version 1 did on PostgreSQL.
	padded bool
}

// Merge returns the edits to load into a target, or nil if the file was not
// exported from it.
func Merge(ctx context.Context, file File, target dialect.Merge) (_ *Edits, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", file.Name, err)
		}
	}()
	var mark stamp
	err = json.Unmarshal(file.Stamp, &mark)
	if target.Overwrite && !mark.Masked {
		return nil, nil
	}
	if err != nil || mark.Version < 1 || mark.Version > version {
		return nil, errors.New(`the key "export" in __schema is damaged, or from a newer schemactl; ` + orOverwrite)
	}
	identity := dialect.HashMarks(target.Identity)
	isOrigin := slices.ContainsFunc(identity, func(hash string) bool { return slices.Contains(mark.Origin, hash) })
	if !isOrigin && (mark.Masked || file.Record == nil || len(target.Current.Tables) == 0) {
		return nil, nil
	}
	e := &Edits{file: file, target: target}
	if e.declared, err = file.Source.Inspect(ctx); err != nil {
		return nil, err
	}
	if replaced, err := e.isReplaced(ctx, slices.Equal(identity, mark.Origin)); err != nil || replaced {
		return nil, err
	}
	e.padded = mark.Version == 1 && target.Current.Engine == schema.Postgres
	if !isOrigin {
		return nil, e.refuseCopy(ctx)
	}
	if mark.Masked {
		return nil, errors.New("it is a masked export of this database, and would replace the real values; load it into another")
	}
	record, err := openReplay(ctx, file.Record)
	if err != nil {
		return nil, err
	}
	defer record.cursor.Close()
	if mark.Version == 1 {
		if err := record.upgradeParts(e.declared); err != nil {
			return nil, err
		}
	}
	if e.merged, err = record.mergeSchema(e.declared, target.Current); err != nil {
		return nil, err
	}
	digest, err := record.digest()
	if err != nil {
		return nil, err
	}
	if e.histories, err = openHistories(file.Name, mark.Origin[0], digest); err != nil {
		return nil, err
	}
	return e, nil
}

// isReplaced reports whether a new database has taken the place of the exported
// one: it has none of its tables or, where the identity is in doubt, no rows.
func (e *Edits) isReplaced(ctx context.Context, certain bool) (bool, error) {
	shared, stored := &schema.Schema{Engine: e.target.Current.Engine}, e.target.Current.TablesByName()
	for i := range e.declared.Tables {
		if table := storedTable(stored, &e.declared.Tables[i]); table != nil {
			shared.Tables = append(shared.Tables, *table)
		}
	}
	if len(shared.Tables) == 0 || certain {
		return len(shared.Tables) == 0, nil
	}
	contents, err := e.target.Target.Rows(ctx, shared)
	if err != nil {
		return false, err
	}
	errFilled := errors.New("it has a row")
	for _, table := range contents.Tables {
		rows, err := table.Open(ctx)
		if err == nil {
			err = eachRow(ctx, rows, func(*row.Batch, int) error { return errFilled })
		}
		if errors.Is(err, errFilled) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

func storedTable(stored map[schema.Name]*schema.Table, declared *schema.Table) *schema.Table {
	if table := stored[declared.ID()]; table != nil || declared.RenamedFrom == "" {
		return table
	}
	return stored[schema.Name{Namespace: declared.Namespace, Name: declared.RenamedFrom}]
}

// Inspect implements [dialect.Source].
func (e *Edits) Inspect(context.Context) (*schema.Schema, error) { return e.merged.Clone(), nil }

// String implements [fmt.Stringer].
func (e *Edits) String() string { return e.file.Name }

// Rows implements [dialect.Source]. It reads the stored rows, and fails with
// every row that was changed on both sides.
func (e *Edits) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	record, err := openReplay(ctx, e.file.Record)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.file.Name, err)
	}
	defer record.cursor.Close()
	e.earlier, e.joins = append(e.earlier, e.joins...), nil
	declared := map[schema.Name]*schema.Table{}
	for i := range e.declared.Tables {
		declared[record.exportedName(&e.declared.Tables[i])] = &e.declared.Tables[i]
	}
	contents, err := e.file.Source.Rows(ctx, e.readAs(&record.head))
	if err != nil {
		return nil, err
	}
	inDatabase, err := e.target.Target.Rows(ctx, e.target.Current)
	if err != nil {
		return nil, err
	}
	wanted, stored := want.TablesByName(), e.target.Current.TablesByName()
	var conflicts row.Problems
	var newer []string
	for _, exported := range record.Tables {
		table := declared[exported.Name]
		// The edits to a table that has been dropped must not go unnoticed.
		if table == nil || contents.Tables[table.ID()] == nil || wanted[table.ID()] == nil && storedTable(stored, table) != nil {
			if err := record.entries(exported, func(_, _ uint64) error { return nil }); err != nil {
				return nil, fmt.Errorf("%s: %w", e.file.Name, err)
			}
			continue
		}
		j := &join{
			fileName: e.file.Name, exported: exported, mode: e.target.Mode(table.ID()), conflicts: &conflicts, wanted: wanted[table.ID()],
			file: side{table: table, rows: contents.Tables[table.ID()]}, stored: side{table: storedTable(stored, table)},
		}
		j.padded, j.isLoaded = e.padded, e.target.HasColumn
		j.history, j.elsewhere = e.histories.of(exported.Name.String())
		if j.stored.table != nil {
			j.stored.rows = inDatabase.Tables[j.stored.table.ID()]
		}
		e.joins = append(e.joins, j)
		if contents.Tables[table.ID()], err = j.run(ctx, record); err != nil {
			return nil, err
		}
		if j.newer > 0 {
			newer = append(newer, names.Count(j.newer, "row")+" of "+table.ID().String())
		}
	}
	if newer != nil {
		contents.Notes = append(contents.Notes, schema.Remark.Note(
			"what the database has changed or deleted since the export stays so (%s); --overwrite makes the file win",
			strings.Join(newer, ", ")))
	}
	switch h := e.histories; {
	case h == nil:
		contents.Notes.Add(schema.Remark.Note("there is no folder for settings to remember this load in; export again before more edits"))
	case len(want.Tables) == 0: // no rows were read to compare
	case h.pending != nil && h.pending.Fingerprint != e.fingerprint():
		return nil, fmt.Errorf("%s: a load of it was stopped while it committed, so the edits since then cannot be told from the earlier "+
			"ones; load it as it was then, %s", e.file.Name, orOverwrite)
	}
	if conflicts.Total > 0 {
		return nil, fmt.Errorf("%w\nRows were changed on both sides since the export: %s", conflicts.Err(), orOverwrite)
	}
	return contents, nil
}

// readAs returns the schema to read the file by. A column that held stray values is
// read as text, or a cell such as 25/04/2031 would be read as a date and
// pass for an edit.
func (e *Edits) readAs(record *head) *schema.Schema {
	s := e.declared.Clone()
	tables := s.TablesByName()
	for _, exported := range record.Tables {
		for _, column := range exported.Columns {
			if table := tables[exported.Name]; column.Stray && table != nil && table.Column(column.Name) != nil {
				table.Column(column.Name).Type = schema.Type{Kind: schema.Text}
			}
		}
	}
	return s
}

// Close deletes the rows that were kept on disk.
func (e *Edits) Close() (err error) {
	for _, j := range slices.Concat(e.earlier, e.joins) {
		err = errors.Join(err, j.edits.Close(), j.omitted.Close(), j.spare.Close())
		err = errors.Join(err, j.replaced.Close(), j.removed.Close(), j.gained.Close())
	}
	e.joins, e.earlier = nil, nil
	return err
}
