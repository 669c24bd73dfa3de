package sqlite

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// rebuildTextIndex is the statement that fills a text index from the table that it is over.
func rebuildTextIndex(name string) string {
	return "INSERT INTO " + quote(name) + " (" + quote(name) + ") VALUES ('rebuild')"
}

// isFilledByTrigger reports whether a trigger of the schema uses the virtual table.
func isFilledByTrigger(s *schema.Schema, name schema.Name) bool {
	return slices.ContainsFunc(s.Objects, func(o schema.Object) bool { return o.Kind == schema.Trigger && slices.Contains(o.DependsOn, name) })
}

// refreshTextIndexes builds again each text index over a table that the load has changed, unless triggers keep it up. It would
// otherwise find rows by the words that they used to have.
func refreshTextIndexes(ctx context.Context, c conn, load *dialect.Load, counts []dialect.Counts) error {
	for _, object := range load.Schema.Objects {
		if object.Kind != schema.VirtualTable || !parseVirtual(object.Definition).indexesTable() {
			continue
		}
		at := slices.IndexFunc(load.Tables, func(t dialect.TableLoad) bool { return slices.Contains(object.DependsOn, t.Table.ID()) })
		if at < 0 || counts[at].Inserted+counts[at].Updated+counts[at].Deleted == 0 || isFilledByTrigger(load.Schema, object.ID().Name) {
			continue
		}
		if err := c.run(ctx, rebuildTextIndex(object.Name)); err != nil {
			return fmt.Errorf("%s: %w", object.ID(), err)
		}
	}
	return nil
}
