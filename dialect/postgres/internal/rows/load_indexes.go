package rows

import (
	"context"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
)

// plainIndexes selects the indexes that enforce nothing, that this user can make again, and
// whose definition says all that there is to them. An event trigger would take them for new.
const plainIndexes = `SELECT indexrelid::regclass, pg_get_indexdef(indexrelid) FROM pg_index JOIN pg_class c ON c.oid = indexrelid
WHERE indisvalid AND NOT (indisunique OR indisexclusion OR indisclustered OR relispartition)
AND indexprs IS NULL AND indpred IS NULL AND relam < 16384 AND obj_description(c.oid, 'pg_class') IS NULL
AND reltablespace = 0 AND current_setting('default_tablespace') = ''
AND pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE')
AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid)
AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('e', 'x'))
AND NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D')`

// liftIndexes drops the plain indexes of the tables whose keys were lifted, and returns the statements that build them
// over the rows. Those tables are empty and locked already. In any other, the lock would keep readers waiting.
func (t *Store) liftIndexes(ctx context.Context, lifted []childKey) (restore []string, err error) {
	if len(lifted) == 0 {
		return nil, nil
	}
	tables := spell.Each(lifted, func(key childKey) string { return syntax.Regclass(key.table) + ", " + syntax.Regclass(key.Parent) })
	found, err := t.Records(ctx, plainIndexes+" AND indrelid IN ("+spell.List(tables)+") ORDER BY indexrelid")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, index := range found {
		names = append(names, index[0])
		restore = append(restore, index[1])
	}
	return restore, t.Run(ctx, []string{spell.Around("DROP INDEX ", spell.List(names), "")})
}
