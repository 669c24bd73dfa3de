package rows

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// refreshViews computes again the materialized views that read, however indirectly, a table that the load has changed.
func (t *Store) refreshViews(ctx context.Context, load *dialect.Load, counts []dialect.Counts) error {
	isMaterialized := func(o schema.Object) bool { return o.Kind == schema.MaterializedView }
	if !slices.ContainsFunc(load.Schema.Objects, isMaterialized) {
		return nil
	}
	changed := map[schema.Name]bool{}
	for i, c := range counts {
		if c.Inserted+c.Updated+c.Deleted > 0 {
			markWithParents(changed, load.Schema, load.Tables[i].Table)
		}
	}
	// A view runs as its owner, whom row security may apply to, and in the zone of an ordinary session.
	settings := "SET LOCAL row_security = on; SET LOCAL TimeZone = " + syntax.Literal(t.Earlier["TimeZone"])
	for _, view := range staleViews(load.Schema, changed) {
		found, err := t.Records(ctx,
			"SELECT relispopulated AND pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = "+syntax.Regclass(view))
		if err == nil && found[0][0] == "t" {
			refresh := "; REFRESH MATERIALIZED VIEW " + lexicon.QuoteName(view)
			_, err = t.Batch(ctx, settings+refresh+"; SET LOCAL row_security = off; SET LOCAL TimeZone = 'UTC'")
		}
		if err != nil {
			return fmt.Errorf("refreshing materialized view %s: %w", view, err)
		}
	}
	return nil
}

// markWithParents marks a table, and those that show its rows because it inherits from them.
func markWithParents(changed map[schema.Name]bool, s *schema.Schema, table *schema.Table) {
	changed[table.ID()] = true
	for _, name := range syntax.ParentsOf(table) {
		if parent := s.Table(name); parent != nil && !changed[name] {
			markWithParents(changed, s, parent)
		}
	}
}

// staleViews lists the materialized views over what has changed, each after those that it reads.
func staleViews(s *schema.Schema, changed map[schema.Name]bool) (views []schema.Name) {
	readsChanged := func(object *schema.Object) bool {
		if slices.ContainsFunc(object.DependsOn, func(name schema.Name) bool { return changed[name] }) {
			return true
		}
		for name := range changed {
			// The server does not know what the body of a routine reads.
			if syntax.IsRoutine(object) && strings.Contains(strings.ToLower(object.Definition), strings.ToLower(name.Name)) {
				return true
			}
		}
		return false
	}
	ordered := s.ObjectsInOrder()
	for known := 0; known < len(changed); {
		known = len(changed)
		for _, object := range ordered {
			givesRows := syntax.IsView(object) || syntax.IsRoutine(object) || object.Kind == schema.Partition
			if name := object.ID().Name; givesRows && !changed[name] && readsChanged(object) {
				changed[name] = true
			}
		}
	}
	for _, object := range ordered {
		if name := object.ID().Name; object.Kind == schema.MaterializedView && changed[name] {
			views = append(views, name)
		}
	}
	return views
}
