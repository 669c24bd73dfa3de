package online

import (
	"fmt"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// nameIndexes gives each index the name that the server would have: the partition's and its parts', the longer cut
// until they fit, with a number if that is taken. It passes over a partition that has been dropped meanwhile.
const nameIndexes = `/* name the indexes of the partitions as the server would */
DECLARE x record; first text; second text; suffix text; name text; BEGIN
FOR x IN SELECT indexrelid::regclass AS id, indrelid::regclass AS leaf, c.relname AS hidden, t.relname::text, t.relnamespace,
(SELECT string_agg(coalesce(col.attname, part.attname), '_' ORDER BY part.attnum) FROM pg_attribute part
LEFT JOIN pg_attribute col ON col.attrelid = indrelid AND col.attnum = indkey[part.attnum - 1] WHERE part.attrelid = indexrelid) AS parts
FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_class t ON t.oid = indrelid
WHERE starts_with(c.relname, %[1]s) AND indisvalid AND indrelid IN (SELECT relid FROM pg_partition_tree(%[2]s)) LOOP
FOR n IN 0..1000 LOOP
first := x.relname; second := CASE WHEN %[3]s <> 'pkey' THEN x.parts END; suffix := concat(%[3]s, nullif(n, 0));
LOOP name := concat_ws('_', first, second, suffix); EXIT WHEN octet_length(name) <= 63;
IF octet_length(first) > coalesce(octet_length(second), 0) THEN first := left(first, -1); ELSE second := left(second, -1); END IF;
END LOOP;
EXIT WHEN NOT EXISTS (SELECT FROM pg_class c WHERE c.relname = name AND c.relnamespace = x.relnamespace);
END LOOP;
EXECUTE format(%[4]s, x.id, name, x.leaf, x.hidden);
END LOOP; END`

// IndexOn names the hidden index that is built on one partition.
func (w Work) IndexOn(partition schema.Name, index string) string {
	return w.NameFor("index", index) + "_" + digest(partition.Name)
}

// RevealIndexes readies the hidden indexes of the partitions, so that creating the table's index or key only attaches them.
// constraint is PRIMARY KEY, UNIQUE, or empty for an index that is neither.
func (w Work) RevealIndexes(index *schema.Index, constraint string) string {
	suffix := map[string]string{"": "idx", "UNIQUE": "key", "PRIMARY KEY": "pkey"}[constraint]
	action := "ALTER INDEX %s RENAME TO %I"
	if constraint != "" {
		action = spell.Words("ALTER TABLE %3$s ADD CONSTRAINT %2$I", constraint, "USING INDEX %4$I", string(index.Deferral))
	}
	sql := fmt.Sprintf(syntax.OneLine(nameIndexes), syntax.Literal(w.NameFor("index", index.Name)), syntax.Regclass(w.Table),
		syntax.Literal(suffix), syntax.Literal(action))
	return syntax.Block(sql)
}
