package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/dialect/facts"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var _ facts.Teller = (*tx)(nil)

// Each row of these queries starts with a namespace and a name. Oids below 16384 are the server's own.
const (
	viewColumnsQuery = `SELECT nspname, relname, attname, format_type(atttypid, atttypmod), col_description(c.oid, attnum)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
WHERE relkind IN ('v', 'm') AND c.oid >= 16384 ORDER BY c.oid, attnum`

	callsQuery = `WITH callers AS (
	SELECT r.tableoid AS class, r.oid, relnamespace AS namespace, relname AS name, '' AS arguments, '' AS owner,
		CASE relkind WHEN 'm' THEN 'materialized view' ELSE 'view' END AS kind FROM pg_rewrite r JOIN pg_class c ON c.oid = ev_class
	UNION ALL SELECT tableoid, oid, pronamespace, proname, oidvectortypes(proargtypes), '',
		CASE prokind WHEN 'p' THEN 'procedure' ELSE 'function' END FROM pg_proc WHERE oid >= 16384
	UNION ALL SELECT g.tableoid, g.oid, relnamespace, tgname, '', relname, 'trigger' FROM pg_trigger g JOIN pg_class c ON c.oid = tgrelid
	UNION ALL SELECT p.tableoid, p.oid, relnamespace, polname, '', relname, 'policy' FROM pg_policy p JOIN pg_class c ON c.oid = polrelid
)
SELECT DISTINCT n.nspname, name, kind, arguments, owner, pn.nspname, proname, oidvectortypes(proargtypes)
FROM callers c JOIN pg_namespace n ON n.oid = namespace
JOIN pg_depend ON classid = class AND objid = c.oid AND refclassid = 'pg_proc'::regclass
JOIN pg_proc p ON p.oid = refobjid JOIN pg_namespace pn ON pn.oid = pronamespace ORDER BY 6, 7, 8`

	partitionKeysQuery = `SELECT cn.nspname, c.relname, pn.nspname, p.relname,
	(SELECT jsonb_agg(attname ORDER BY n) FROM unnest(conkey) WITH ORDINALITY k (number, n)
		JOIN pg_attribute ON attrelid = conrelid AND attnum = number),
	(SELECT jsonb_agg(attname ORDER BY n) FROM unnest(confkey) WITH ORDINALITY k (number, n)
		JOIN pg_attribute ON attrelid = confrelid AND attnum = number),
	confdeltype, count(*), min(conrelid::regclass::text || ' to ' || confrelid::regclass::text)
FROM pg_constraint
JOIN pg_class c ON c.oid = coalesce(pg_partition_root(conrelid), conrelid) JOIN pg_namespace cn ON cn.oid = c.relnamespace
JOIN pg_class p ON p.oid = coalesce(pg_partition_root(confrelid), confrelid) JOIN pg_namespace pn ON pn.oid = p.relnamespace
WHERE contype = 'f' AND conparentid = 0 AND (c.oid <> conrelid OR p.oid <> confrelid) GROUP BY 1, 2, 3, 4, 5, 6, 7 ORDER BY 3, 4, 5, 6, 7`

	sizesQuery = `SELECT nspname, c.relname, sum(greatest(part.reltuples, 0))::bigint, sum(pg_total_relation_size(part.oid)),
	has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') AND NOT row_security_active(c.oid), c.relkind
FROM pg_class part JOIN pg_class c ON c.oid = coalesce(pg_partition_root(part.oid), part.oid) JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE part.relkind = 'r' AND c.oid >= 16384 GROUP BY n.oid, nspname, c.oid, c.relname, c.relkind`
)

func (t *tx) Facts(ctx context.Context, about *schema.Schema, sizes bool) (*facts.Facts, error) {
	// As in an inspection, the server qualifies every name but those of the default schema.
	sets, err := t.Batch(ctx, strings.Join([]string{
		viewColumnsQuery, partitionKeysQuery, "SAVEPOINT schemactl_facts",
		"SET LOCAL search_path = " + sqltext.Postgres.Quote(t.Home) + ", pg_temp", callsQuery,
		"ROLLBACK TO schemactl_facts", "RELEASE schemactl_facts",
	}, ";\n"))
	if err != nil {
		return nil, err
	}
	found := facts.New()
	for _, r := range sets[0] {
		view := t.nameIn(r)
		found.Columns[view] = append(found.Columns[view], facts.Column{Name: r[2], Type: syntax.ParseType(r[3]), Comment: r[4]})
	}
	for _, r := range sets[1] {
		key, err := t.partitionKey(r)
		if err != nil {
			return nil, err
		}
		found.PartitionKeys[t.nameIn(r)] = append(found.PartitionKeys[t.nameIn(r)], key)
	}
	for _, r := range sets[2] {
		caller := schema.ObjectID{Kind: schema.ObjectKind(r[2]), Name: t.nameIn(r), Arguments: r[3], Table: r[4]}
		found.Calls[caller] = append(found.Calls[caller], schema.ObjectID{Kind: schema.Function, Name: t.nameIn(r[5:]), Arguments: r[7]})
	}
	if !sizes {
		return found, nil
	}
	return found, t.countTables(ctx, about, found)
}

// nameIn reads the namespace and the name with which a record starts.
func (t *tx) nameIn(r conn.Record) schema.Name {
	if r[0] == t.Home {
		return schema.Name{Name: r[1]}
	}
	return schema.Name{Namespace: r[0], Name: r[1]}
}

func (t *tx) partitionKey(r conn.Record) (schema.ForeignKey, error) {
	actions := map[string]schema.Action{"r": schema.Restrict, "c": schema.Cascade, "n": schema.SetNull, "d": schema.SetDefault}
	key := schema.ForeignKey{Parent: t.nameIn(r[2:]), OnDelete: actions[r[6]], Comment: "Declared from " + r[8] + "."}
	if r[7] != "1" {
		key.Comment = "Declared " + r[7] + " times on partitions, as from " + r[8] + "."
	}
	return key, errors.Join(json.Unmarshal([]byte(r[4]), &key.Columns), json.Unmarshal([]byte(r[5]), &key.ParentColumns))
}

func (t *tx) countTables(ctx context.Context, about *schema.Schema, found *facts.Facts) error {
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 10, 64) // a size that is not known is empty
		return n
	}
	records, err := t.Records(ctx, sizesQuery)
	if err != nil {
		return err
	}
	tables := about.TablesByName()
	var counted []schema.Name
	var counts []string
	for _, r := range records {
		name := t.nameIn(r)
		if tables[name] == nil {
			continue
		}
		found.Sizes[name] = facts.Size{Rows: number(r[2]), Estimated: true, Bytes: number(r[3])}
		if r[4] == "t" && number(r[3]) <= facts.MostCounted {
			// A table that others inherit from has only its own rows.
			only := map[string]string{"r": "ONLY "}[r[5]]
			counted = append(counted, name)
			counts = append(counts, "SELECT count(*) FROM "+only+sqltext.Postgres.QuoteName(schema.Name{Namespace: r[0], Name: r[1]}))
		}
	}
	if len(counts) == 0 {
		return nil
	}
	sets, err := t.Batch(ctx, strings.Join(counts, ";\n"))
	if err != nil {
		return err
	}
	for i, name := range counted {
		found.Sizes[name] = facts.Size{Rows: number(sets[i][0][0]), Bytes: found.Sizes[name].Bytes}
	}
	return nil
}
