package rows

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

var (
	_ relational.Locker      = (*session)(nil)
	_ relational.ChildFinder = (*session)(nil)
	_ relational.Comparer    = (*session)(nil)
	_ relational.Unpacker    = (*session)(nil)
)

// LockTable lets others read, and add children to the table's rows.
func (s *session) LockTable(ctx context.Context, table string) error {
	_, err := s.Exec(ctx, "LOCK TABLE "+table+" IN SHARE ROW EXCLUSIVE MODE")
	return err
}

func (s *session) LockRows(ctx context.Context, from string) error {
	_, err := s.Exec(ctx, "SELECT count(*) FROM (SELECT FROM "+from+" FOR UPDATE OF t) locked")
	return err
}

// Current is empty, since a load runs at READ COMMITTED.
func (*session) Current() string { return "" }

func (*session) Fingerprint(values []string) string {
	return "hashtextextended(CAST(ROW(" + spell.List(values) + `) AS text) COLLATE "C", 0)`
}

// otherChildren lists the foreign keys that are declared on a partition, or to one,
// and those of an extension's tables or in another schema. A key to a partition
// counts as one to its whole table.
const otherChildren = `SELECT nullif(cn.nspname, current_schema()), c.relname, nullif(pn.nspname, current_schema()), p.relname,
(SELECT json_agg(attname ORDER BY n) FROM unnest(conkey) WITH ORDINALITY u (at, n)
	JOIN pg_attribute ON attrelid = conrelid AND attnum = at),
(SELECT json_agg(attname ORDER BY n) FROM unnest(confkey) WITH ORDINALITY u (at, n)
	JOIN pg_attribute ON attrelid = confrelid AND attnum = at),
confupdtype, p.oid <> confrelid
FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace
JOIN pg_class p ON p.oid = coalesce(pg_partition_root(confrelid), confrelid) JOIN pg_namespace pn ON pn.oid = p.relnamespace
WHERE pg_constraint.oid IN (SELECT objid FROM pg_depend
	WHERE refclassid = 'pg_class'::regclass AND refobjid {relations} AND classid = 'pg_constraint'::regclass)
AND contype = 'f' AND conparentid = 0 ORDER BY 1, 2, conname`

var updateActions = map[string]schema.Action{"c": schema.Cascade, "n": schema.SetNull, "d": schema.SetDefault}

func (s *session) OtherChildren(ctx context.Context, shown *schema.Schema) ([]schema.Table, error) {
	found, err := s.Records(ctx, s.Scoped(otherChildren))
	if err != nil {
		return nil, err
	}
	tables := shown.TablesByName()
	var children []schema.Table
	for _, r := range found {
		child := schema.Table{Namespace: r[0], Name: r[1]}
		if toPartition := r[7] == "t"; tables[child.ID()] != nil && !toPartition {
			continue
		}
		key := schema.ForeignKey{Parent: schema.Name{Namespace: r[2], Name: r[3]}, OnUpdate: updateActions[r[6]]}
		if err := errors.Join(json.Unmarshal([]byte(r[4]), &key.Columns), json.Unmarshal([]byte(r[5]), &key.ParentColumns)); err != nil {
			return nil, err
		}
		child.ForeignKeys = []schema.ForeignKey{key}
		children = append(children, child)
	}
	return children, nil
}
