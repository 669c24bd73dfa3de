package roundtrip

import (
	"context"
	"fmt"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// refuseCopy refuses an edited export that would undo changes in a copy of its database, as
// a restored backup is. Another database counts as a copy if it holds an exported row.
func (e *Edits) refuseCopy(ctx context.Context) error {
	defer e.Close()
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
