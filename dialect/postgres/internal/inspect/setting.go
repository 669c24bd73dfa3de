package inspect

import (
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// A table setting is one statement that syntax.UndoSQL can take back. Each query
// selects the OID of the relation or domain that it is of, its name and its statement.

const anyPartitions = "SELECT FROM pg_partitioned_table WHERE partrelid {relations}"

const indexTargetsQuery = `SELECT indrelid, format('statistics of %s.%s', relname, attnum),
format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', indexrelid::regclass, attnum, attstattarget)
FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_attribute ON attrelid = indexrelid
WHERE indexrelid {relations} AND indexprs IS NOT NULL AND attstattarget >= 0`

// A partition's copy of a trigger is compared with the trigger as it was declared.
var partitionTriggersQuery = `WITH RECURSIVE copies(id, declared) AS (
  SELECT oid, tgenabled FROM pg_trigger WHERE oid {objects} AND tgparentid = 0 AND NOT tgisinternal
  UNION ALL SELECT oid, declared FROM pg_trigger JOIN copies ON tgparentid = id WHERE oid {objects})
SELECT tgrelid, 'state of trigger ' || tgname,
format('ALTER TABLE ONLY %s %s TRIGGER %I', tgrelid::regclass, coalesce(` + firing("tgenabled") + `, 'ENABLE'), tgname)
FROM copies JOIN pg_trigger ON oid = id WHERE tgenabled <> declared`

// The comments on what a table has only by inheritance, and on NOT NULL.
const otherCommentsQuery = `SELECT conrelid, 'comment on constraint ' || conname,
format('COMMENT ON CONSTRAINT %I ON %s IS %L', conname, conrelid::regclass, description)
FROM pg_description JOIN pg_constraint c ON c.oid = objoid AND classoid = 'pg_constraint'::regclass
WHERE objoid {objects} AND (NOT conislocal OR conparentid <> 0 OR contype = 'n' AND convalidated AND NOT connoinherit)
UNION ALL SELECT tgrelid, 'comment on trigger ' || tgname,
format('COMMENT ON TRIGGER %I ON %s IS %L', tgname, tgrelid::regclass, description)
FROM pg_description JOIN pg_trigger t ON t.oid = objoid AND classoid = 'pg_trigger'::regclass WHERE objoid {objects} AND tgparentid <> 0`

// A domain cannot be created with a check that its stored values need not pass.
const unprovenDomainsQuery = `SELECT contypid, conname, concat_ws(E';\n',
  format('ALTER DOMAIN %s ADD CONSTRAINT %I %s', contypid::regtype, conname, pg_get_constraintdef(oid)),
  (SELECT format('COMMENT ON CONSTRAINT %I ON DOMAIN %s IS %L', conname, contypid::regtype, description)
    FROM pg_description WHERE objoid = c.oid AND classoid = 'pg_constraint'::regclass))
FROM pg_constraint c WHERE contypid {objects} AND NOT convalidated`

// A partition's share of an index of its table. The server names it after the partition and
// after its parts, whose names are given as they were made and as they would be made now.
const partitionIndexesQuery = `SELECT indexrelid, indrelid, c.relname, indisclustered, indisreplident,
CASE (SELECT contype FROM pg_constraint WHERE conindid = indexrelid AND conrelid = indrelid AND contype IN ('p', 'u', 'x'))
  WHEN 'p' THEN 'pkey' WHEN 'u' THEN 'key' WHEN 'x' THEN 'excl' ELSE 'idx' END,
made, now, count(*) OVER (PARTITION BY indrelid, now) > 1
FROM pg_index JOIN pg_class c ON c.oid = indexrelid AND indexrelid {relations} AND relispartition, LATERAL (
  SELECT string_agg(part.attname, '_' ORDER BY part.attnum) AS made,
    string_agg(coalesce(col.attname, part.attname), '_' ORDER BY part.attnum) AS now
  FROM pg_attribute part LEFT JOIN pg_attribute col ON col.attrelid = indrelid AND col.attnum = indkey[part.attnum - 1]
  WHERE part.attrelid = indexrelid) parts
ORDER BY (SELECT relname FROM pg_class WHERE oid = pg_partition_root(indexrelid)) COLLATE "C"`

func (n *inspection) settingSteps() []step {
	return []step{
		{indexTargetsQuery, n.readSetting, "SELECT FROM pg_index WHERE indexrelid {relations} AND indexprs IS NOT NULL"},
		{partitionTriggersQuery, n.readSetting, anyPartitions},
		{otherCommentsQuery, n.readSetting, "SELECT FROM pg_description WHERE objoid {objects}"},
		{unprovenDomainsQuery, n.readSetting, "SELECT FROM pg_constraint WHERE contypid {objects} AND NOT convalidated"},
		{partitionIndexesQuery, n.readPartitionIndex, anyPartitions},
	}
}

func (n *inspection) readSetting(r conn.Record) {
	if table, known := n.named[r[0]]; known {
		n.addSetting(table, r[1], r[2])
	}
}

func (n *inspection) addSetting(table schema.Name, name, sql string) {
	n.Objects = append(n.Objects, schema.Object{
		Kind: schema.TableSetting, Namespace: table.Namespace, Table: table.Name, Name: name, Definition: sql,
		DependsOn: []schema.Name{table},
	})
}

func (n *inspection) setReplicaIdentity(table *relation, identity string) {
	n.addSetting(table.ID(), "replica identity", syntax.AlterTable(table.ID(), "REPLICA IDENTITY "+identity))
}

func (n *inspection) setCluster(table *relation, index string) {
	n.addSetting(table.ID(), "cluster", syntax.AlterTable(table.ID(), "CLUSTER ON "+lexicon.Quote(index)))
}

// setComment is for an index or a sequence of the table that the model has no comment for.
func (n *inspection) setComment(table *relation, keyword, name, comment string) {
	if comment != "" {
		target := keyword + " " + lexicon.QuoteName(schema.Name{Namespace: table.Namespace, Name: name})
		n.addSetting(table.ID(), "comment on "+strings.ToLower(keyword)+" "+name, syntax.CommentSQL(target, comment))
	}
}

func (n *inspection) setColumn(table *relation, column, name, action string) {
	sql := syntax.Alter("TABLE ONLY", table.ID(), syntax.AlterColumn(column, action))
	n.addSetting(table.ID(), name+" of "+column, sql)
}

// setColumnOptions is for a relation whose columns are not in the model. made is what a column has when it is created.
func (n *inspection) setColumnOptions(table *relation, column *schema.Column, made schema.PostgresColumn) {
	options := column.Options.Postgres.Get()
	if options.Statistics != "" {
		n.setColumn(table, column.Name, "statistics", "SET STATISTICS "+options.Statistics)
	}
	if options.Storage != made.Storage {
		n.setColumn(table, column.Name, "storage", "SET STORAGE "+syntax.StorageOf(column))
	}
	if options.Compression != made.Compression {
		n.setColumn(table, column.Name, "compression", "SET COMPRESSION "+syntax.CompressionOf(column))
	}
}

func (n *inspection) readPartitionIndex(r conn.Record) {
	table := n.relations[r[1]]
	if table == nil {
		return
	}
	name, suffix := r[2], r[5]
	nameAfter := func(parts string, attempt int) string {
		return syntax.ServerName(table.Name, spell.When(suffix != "pkey", parts), suffix+syntax.Counted(attempt))
	}
	usual := n.partitionIndexes.In(table.Namespace).ClaimFunc(func(attempt int) string { return nameAfter(r[7], attempt) })
	// The number that keeps two such names apart depends only on which index came first.
	number := spell.When(r[8] == "t", name[len(strings.TrimRight(name, "0123456789")):])
	if name != nameAfter(r[6], int(syntax.Number(number))) && name != nameAfter(r[7], int(syntax.Number(number))) {
		rename := syntax.Alter("INDEX IF EXISTS", schema.Name{Namespace: table.Namespace, Name: usual}, "RENAME TO "+lexicon.Quote(name))
		n.addSetting(table.ID(), syntax.IndexNameSetting+usual, rename)
	}
	if r[3] == "t" {
		n.setCluster(table, name)
	}
	if r[4] == "t" {
		n.setReplicaIdentity(table, "USING INDEX "+lexicon.Quote(name))
	}
	n.setComment(table, "INDEX", name, n.comment("pg_class", r[0], "0"))
}
