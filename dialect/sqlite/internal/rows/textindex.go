package rows

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// isFilledByTrigger reports whether a trigger of the schema uses the virtual table.
func isFilledByTrigger(s *schema.Schema, name schema.Name) bool {
	return slices.ContainsFunc(s.Objects, func(object schema.Object) bool {
		return object.Kind == schema.Trigger && slices.Contains(object.DependsOn, name)
	})
}

// refreshTextIndexes builds again each text index over a table that the load has changed, unless triggers keep it up. It would
// otherwise find rows by the words that they used to have.
func refreshTextIndexes(ctx context.Context, c conn.Conn, load *dialect.Load, counts []dialect.Counts) error {
	for _, object := range load.Schema.Objects {
		if object.Kind != schema.VirtualTable || !syntax.ParseVirtual(object.Definition).IndexesTable() {
			continue
		}
		at := slices.IndexFunc(load.Tables, func(t dialect.TableLoad) bool { return slices.Contains(object.DependsOn, t.Table.ID()) })
		if at < 0 || counts[at].Inserted+counts[at].Updated+counts[at].Deleted == 0 || isFilledByTrigger(load.Schema, object.ID().Name) {
			continue
		}
		if err := c.Run(ctx, syntax.RebuildTextIndex(object.Name)); err != nil {
			return fmt.Errorf("%s: %w", object.ID(), err)
		}
	}
	return nil
}
