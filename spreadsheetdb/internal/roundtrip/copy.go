package roundtrip

import (
	"context"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// refuseCopy refuses an edited export that would undo changes in a copy of its database, as
// a restored backup is. Another database counts as a copy if it holds an exported row.
func (e *Edits) refuseCopy(ctx context.Context) error {
	defer e.Close()
	if e.isUnedited(ctx) {
		return nil
	}
	e.target.Mode = func(schema.Name) dialect.Mode { return dialect.Upsert }
	// What keeps the rows from being compared also tells that this is no copy.
	_, _ = e.Rows(ctx, e.declared)
	var shared, edited, undone int64
	for _, j := range e.joins {
		shared += j.shared
		edited += j.edited
		undone += j.newer + j.contested
	}
	if shared == 0 || edited == 0 || undone == 0 {
		return ctx.Err()
	}
	return fmt.Errorf("it has been edited, and the target is a copy of its database that has changed %s since the export; "+
		"export that copy and edit its file, or pass --overwrite to make the file win", names.Count(undone, "row"))
}

// isUnedited reports whether the file surely has just the exported rows. That takes one look at each, and none at the database.
func (e *Edits) isUnedited(ctx context.Context) bool {
	record, err := openReplay(ctx, e.file.Record)
	if err != nil {
		return false
	}
	defer record.cursor.Close()
	contents, err := e.file.Source.Rows(ctx, e.readAs(&record.head))
	if err != nil {
		return false
	}
	for _, exported := range record.Tables {
		rows := contents.Tables[exported.Name]
		if rows == nil || !record.matches(ctx, exported, rows) {
			return false
		}
	}
	return true
}

// matches reports whether some rows are those of the record's next table, in their order.
func (r *replay) matches(ctx context.Context, exported *exportedTable, rows *dialect.Rows) bool {
	fields := exported.fields(rows.Columns, r.Rounded)
	if len(fields) != len(rows.Columns) {
		return false
	}
	reader, err := rows.Open(ctx)
	if err != nil {
		return false
	}
	left := exported.Rows
	errDiffers := errors.New("a row differs")
	err = eachRow(ctx, row.Prefetch(reader), func(batch *row.Batch, i int) error {
		left--
		_, sum, err := r.pair()
		if err != nil || left < 0 || sum != total(fields, batch.Row(i)) {
			return errDiffers
		}
		return nil
	})
	return err == nil && left == 0
}
