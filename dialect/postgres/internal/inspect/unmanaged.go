package inspect

import (
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/schema"
)

// harmlessOptions is SQL for the options of a foreign object, but for those that may be secrets.
func harmlessOptions(options string) string {
	return "ARRAY(SELECT o FROM unnest(" + options + ") o WHERE split_part(o, '=', 1) !~* 'pass|pwd|secret|key|token|cred|conn|url|uri')"
}

// familyMembers is SQL for the operators and functions of an operator family.
const familyMembers = `ARRAY(SELECT format('%s %s %s %s', amopstrategy, amopopr::regoperator, amoppurpose,
    (SELECT opfname FROM pg_opfamily s WHERE s.oid = amopsortfamily)) FROM pg_amop WHERE amopfamily = f.oid
  UNION ALL SELECT format('%s %s %s %s', amprocnum, amproc::regprocedure, amproclefttype::regtype, amprocrighttype::regtype)
    FROM pg_amproc WHERE amprocfamily = f.oid ORDER BY 1)`

// unmanagedKinds are what the model cannot hold, and that has a row of its own in a catalog.
var unmanagedKinds = []struct {
	catalog string
	// These are SQL over that row, as f. Only a digest of the details is kept.
	namespace, what, details string
}{
	{"pg_am", "0", "'access method ' || amname", "amhandler, amtype"},
	{"pg_conversion", "connamespace", "'conversion ' || conname", "conforencoding, contoencoding, conproc, condefault"},
	{"pg_foreign_data_wrapper", "0", "'foreign data wrapper ' || fdwname",
		"fdwhandler::regproc, fdwvalidator::regproc, " + harmlessOptions("fdwoptions")},
	{"pg_foreign_server", "0", "'foreign server ' || srvname",
		"(SELECT fdwname FROM pg_foreign_data_wrapper w WHERE w.oid = srvfdw), srvtype, srvversion, " + harmlessOptions("srvoptions") +
			", ARRAY(SELECT usename FROM pg_user_mappings WHERE srvid = f.oid ORDER BY 1)"},
	{"pg_language", "0", "'language ' || lanname", "lanpltrusted, lanplcallfoid::regproc, laninline::regproc, lanvalidator::regproc"},
	{"pg_opclass", "opcnamespace", "'operator class ' || opcname",
		"pg_describe_object('pg_opfamily'::regclass, opcfamily, 0), opcintype::regtype, opcdefault, opckeytype::regtype"},
	{"pg_opfamily", "opfnamespace", "pg_describe_object(tableoid, oid, 0)", familyMembers},
	{"pg_transform", "0", "pg_describe_object(tableoid, oid, 0)", "trffromsql, trftosql"},
	{"pg_ts_parser", "prsnamespace", "'text search parser ' || prsname", "prsstart, prstoken, prsend, prsheadline, prslextype"},
	{"pg_ts_template", "tmplnamespace", "'text search template ' || tmplname", "tmplinit, tmpllexize"},
}

// Each of these selects the OID of a table or 0, that of a schema or 0, what the thing is, and its definition.
var (
	// Only a superuser may read how a subscription connects, and that may hold a password.
	subscriptionsQuery = `SELECT 0, 0, 'subscription ' || subname, concat_ws(' ', subpublications, subenabled, subbinary, substream,
subslotname, subsynccommit, subtwophasestate, subdisableonerr)
FROM pg_subscription WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())`

	foreignTablesQuery = `SELECT 0, relnamespace, 'foreign table ' || c.oid::regclass,
md5(ROW(srvname, ` + harmlessOptions("ftoptions") + `,
  pg_get_expr(relpartbound, c.oid), obj_description(c.oid, 'pg_class'),
  ARRAY(SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno),
  ARRAY(SELECT ROW(attname, format_type(atttypid, atttypmod), attnotnull, attfdwoptions, col_description(c.oid, attnum),
      (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = c.oid AND adnum = attnum))::text
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
  ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'c'
    UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = c.oid ORDER BY 1))::text)
FROM pg_foreign_table JOIN pg_class c ON c.oid = ftrelid JOIN pg_foreign_server s ON s.oid = ftserver WHERE ` + own("pg_class", "c.oid")

	labelsQuery = `SELECT CASE WHEN classoid = 'pg_class'::regclass THEN objoid ELSE 0 END, 0,
format('security label for %s on %s', provider, pg_describe_object(classoid, objoid, objsubid)), label FROM pg_seclabel`

	extensionTiesQuery = `SELECT 0, 0, format('the dependency of %s on %s', pg_describe_object(classid, objid, 0),
pg_describe_object(refclassid, refobjid, 0)), '' FROM pg_depend WHERE refclassid = 'pg_extension'::regclass AND deptype = 'x'`

	// These are the states that only building a table's partitions by hand can leave.
	partitioningQuery = `SELECT inhrelid, 0, 'an unfinished DETACH PARTITION', '' FROM pg_inherits
WHERE inhrelid {relations} AND inhdetachpending
UNION ALL SELECT indrelid, 0, format('the partitions that lack index %s', indexrelid::regclass),
  ARRAY(SELECT relid FROM pg_partition_tree(indrelid) EXCEPT SELECT indrelid FROM pg_index
    WHERE indexrelid IN (SELECT relid FROM pg_partition_tree(x.indexrelid)) ORDER BY 1)::regclass[]::text
FROM pg_index x JOIN pg_class c ON c.oid = indexrelid WHERE indexrelid {relations} AND relkind = 'I' AND NOT indisvalid
UNION ALL SELECT conrelid, 0, format('the use of key %I for an index of its table', conname), ''
FROM pg_constraint JOIN pg_class c ON c.oid = conindid
WHERE conrelid {relations} AND contype IN ('p', 'u') AND conparentid = 0 AND relispartition`
)

// extensionRowsQuery selects the schema and the name of each table in which an extension keeps rows for its user, and the
// extension. Last comes whether there are any, or NULL if that is not known. TimescaleDB's only say how it stores other tables.
const extensionRowsQuery = `SELECT relnamespace, relname, extname,
CASE WHEN has_table_privilege(id, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') AND NOT row_security_active(id)
  AND relpersistence = 'p' AND extname <> 'timescaledb'
  THEN query_to_xml(format('SELECT FROM %s %s LIMIT 1', id::regclass, condition), false, true, '')::text <> '' END
FROM pg_extension, unnest(extconfig, extcondition) u(id, condition) JOIN pg_class c ON c.oid = id AND relkind <> 'S'`

func (n *inspection) readExtensionRows(r conn.Record) {
	if r[3] != "f" {
		table, _ := n.name(r[0], r[1])
		what := "rows in a table of extension " + r[2]
		n.Unmanaged = append(n.Unmanaged, schema.Unmanaged{Table: table, What: what, HoldsRows: r[3] == "t"})
	}
}

// largeObjects is the name under which they can be excluded.
var largeObjects = schema.Unmanaged{Table: schema.Name{Name: "pg_largeobject"}, What: "large objects", HoldsRows: true}

func (n *inspection) unmanagedSteps() []step {
	steps := []step{
		{subscriptionsQuery, n.readUnmanaged, "SELECT FROM pg_subscription"},
		{foreignTablesQuery, n.readUnmanaged, "SELECT FROM pg_foreign_table WHERE ftrelid {relations}"},
		{labelsQuery, n.readUnmanaged, "SELECT FROM pg_seclabel"},
		{extensionTiesQuery, n.readUnmanaged, "SELECT FROM pg_depend WHERE refclassid = 'pg_extension'::regclass AND deptype = 'x'"},
		{extensionRowsQuery, n.readExtensionRows, "SELECT FROM pg_extension WHERE extconfig IS NOT NULL"},
		{partitioningQuery, n.readUnmanaged, anyPartitions},
		{"SELECT true", func(conn.Record) { n.Unmanaged = append(n.Unmanaged, largeObjects) }, "SELECT FROM pg_largeobject_metadata"},
	}
	for _, kind := range unmanagedKinds {
		details := "md5(ROW(" + kind.details + ", obj_description(oid, '" + kind.catalog + "'))::text)"
		query := "SELECT 0, " + kind.namespace + ", " + kind.what + ", " + details + " FROM " + kind.catalog + " f"
		steps = append(steps, step{query + " WHERE " + own(kind.catalog, "oid"), n.readUnmanaged, anyRowsIn(kind.catalog)})
	}
	return steps
}

func (n *inspection) unmanaged(table schema.Name, what, definition string) {
	n.Unmanaged = append(n.Unmanaged, schema.Unmanaged{Table: table, What: what, Definition: definition})
}

func (n *inspection) readUnmanaged(r conn.Record) {
	if table := n.relations[r[0]]; table != nil {
		n.unmanaged(table.ID(), r[2], r[3])
	} else if r[0] == "0" {
		namespace, _ := n.name(r[1], "")
		n.unmanaged(namespace, r[2], r[3])
	}
}
