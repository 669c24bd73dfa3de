package inspect

import (
	"strings"

	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/schema"
)

// The queries in this file have the server write the statements that create an
// object. Each selects its OID, schema, name, table, arguments, definition, and
// the OIDs of what it needs beside its recorded dependencies. A column that only
// some versions have is read through JSON.

const collationObjectsQuery = `SELECT oid, collnamespace, collname, 0, '',
format('CREATE COLLATION %s (%s)', oid::regcollation, concat_ws(', ',
  'provider = ' || CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
  CASE WHEN NOT collisdeterministic THEN 'deterministic = false' END,
  CASE WHEN collcollate <> collctype THEN format('lc_collate = %L, lc_ctype = %L', collcollate, collctype)
    ELSE 'locale = ' || quote_literal(coalesce(j ->> 'colllocale', j ->> 'colliculocale', collcollate)) END,
  'rules = ' || quote_literal(j ->> 'collicurules'))), ''
FROM pg_collation c, to_jsonb(c) j`

const dictionariesQuery = `SELECT oid, dictnamespace, dictname, 0, '',
format('CREATE TEXT SEARCH DICTIONARY %s (%s)', oid::regdictionary, concat_ws(', ',
  (SELECT 'TEMPLATE = ' || CASE WHEN pg_ts_template_is_visible(t.oid) THEN '' ELSE tmplnamespace::regnamespace || '.' END
    || quote_ident(tmplname) FROM pg_ts_template t WHERE t.oid = dicttemplate), dictinitoption)), ''
FROM pg_ts_dict`

const configurationsQuery = `SELECT oid, cfgnamespace, cfgname, 0, '', concat_ws(E';\n',
  (SELECT format('CREATE TEXT SEARCH CONFIGURATION %s (PARSER = %s%I)', c.oid::regconfig,
    CASE WHEN NOT pg_ts_parser_is_visible(p.oid) THEN prsnamespace::regnamespace || '.' END, prsname)
    FROM pg_ts_parser p WHERE p.oid = cfgparser),
  (SELECT string_agg(format('ALTER TEXT SEARCH CONFIGURATION %s ADD MAPPING FOR %I WITH %s', c.oid::regconfig, alias, dictionaries),
      E';\n' ORDER BY tokid)
    FROM ts_token_type(cfgparser), LATERAL (SELECT string_agg(mapdict::regdictionary::text, ', ' ORDER BY mapseqno) AS dictionaries
      FROM pg_ts_config_map WHERE mapcfg = c.oid AND maptokentype = tokid) m WHERE dictionaries IS NOT NULL)), ''
FROM pg_ts_config c`

// operatorName is SQL for the name of the operator with an OID, without its operands.
func operatorName(oid string) string {
	return `(SELECT CASE WHEN pg_operator_is_visible(x.oid) THEN '' ELSE x.oprnamespace::regnamespace || '.' END || x.oprname
FROM pg_operator x WHERE x.oid = ` + oid + `)`
}

// functionName is SQL for the name of the function with an OID, which regproc would qualify if it is overloaded.
func functionName(oid string) string {
	return `(SELECT CASE WHEN pg_function_is_visible(f.oid) THEN '' ELSE f.pronamespace::regnamespace || '.' END || quote_ident(f.proname)
FROM pg_proc f WHERE f.oid = ` + oid + `)`
}

// An operator that another only names as its commutator or negator has no function.
var operatorsQuery = `SELECT oid, oprnamespace, oprname, 0,
coalesce(nullif(oprleft, 0)::regtype::text, 'NONE') || ', ' || oprright::regtype,
format('CREATE OPERATOR %s (%s)', ` + operatorName("o.oid") + `, concat_ws(', ', 'FUNCTION = ' || ` + functionName("oprcode") + `,
  'LEFTARG = ' || nullif(oprleft, 0)::regtype, 'RIGHTARG = ' || oprright::regtype,
  'COMMUTATOR = OPERATOR(' || ` + operatorName("o.oprcom") + ` || ')', 'NEGATOR = OPERATOR(' || ` + operatorName("o.oprnegate") + ` || ')',
  'RESTRICT = ' || ` + functionName("oprrest") + `, 'JOIN = ' || ` + functionName("oprjoin") + `,
  CASE WHEN oprcanhash THEN 'HASHES' END, CASE WHEN oprcanmerge THEN 'MERGES' END)), ''
FROM (SELECT * FROM pg_operator WHERE oprcode <> 0) o`

const castsQuery = `SELECT oid, 0, castsource::regtype || ' AS ' || casttarget::regtype, 0, '',
concat_ws(' ', format('CREATE CAST (%s AS %s)', castsource::regtype, casttarget::regtype),
  CASE castmethod WHEN 'f' THEN 'WITH FUNCTION ' || castfunc::regprocedure WHEN 'i' THEN 'WITH INOUT' ELSE 'WITHOUT FUNCTION' END,
  CASE castcontext WHEN 'a' THEN 'AS ASSIGNMENT' WHEN 'i' THEN 'AS IMPLICIT' END), ''
FROM pg_cast`

// firing is SQL for the words of ALTER that give a trigger or a rule its state, or NULL for the usual one.
func firing(state string) string {
	return "CASE " + state + " WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END"
}

var rulesQuery = `SELECT oid, 0, rulename, ev_class, '', concat_ws(E';\n', rtrim(pg_get_ruledef(oid), ';'),
  'ALTER TABLE ' || ev_class::regclass || ' ' || ` + firing("ev_enabled") + ` || ' RULE ' || quote_ident(rulename)), ''
FROM pg_rewrite`

const statisticsQuery = `SELECT oid, stxnamespace, stxname, stxrelid, '', concat_ws(E';\n', pg_get_statisticsobjdef(oid),
  'ALTER STATISTICS ' || CASE WHEN pg_statistics_obj_is_visible(oid) THEN '' ELSE stxnamespace::regnamespace || '.' END
  || quote_ident(stxname) || ' SET STATISTICS ' || nullif(stxstattarget, -1)), stxrelid
FROM pg_statistic_ext`

const publicationsQuery = `SELECT oid, 0, pubname, 0, '', concat_ws(E';\n',
  format('CREATE PUBLICATION %I%s WITH (%s)', pubname, CASE WHEN puballtables THEN ' FOR ALL TABLES' END, concat_ws(', ',
    'publish = ' || quote_literal(concat_ws(', ', CASE WHEN pubinsert THEN 'insert' END, CASE WHEN pubupdate THEN 'update' END,
      CASE WHEN pubdelete THEN 'delete' END, CASE WHEN pubtruncate THEN 'truncate' END)),
    CASE WHEN pubviaroot THEN 'publish_via_partition_root = true' END,
    CASE WHEN to_jsonb(p) ->> 'pubgencols' = 's' THEN 'publish_generated_columns = stored' END)),
  (SELECT string_agg(concat_ws(' ', format('ALTER PUBLICATION %I ADD TABLE ONLY %s', pubname, prrelid::regclass),
      (SELECT '(' || string_agg(quote_ident(attname), ', ' ORDER BY attname) || ')'
        FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
      'WHERE (' || pg_get_expr(prqual, prrelid) || ')'), E';\n' ORDER BY prrelid::regclass::text COLLATE "C")
    FROM pg_publication_rel WHERE prpubid = p.oid),
  (SELECT string_agg(format('ALTER PUBLICATION %I ADD TABLES IN SCHEMA %s', pubname, pnnspid::regnamespace),
      E';\n' ORDER BY pnnspid::regnamespace::text COLLATE "C")
    FROM pg_publication_namespace WHERE pnpubid = p.oid)),
(SELECT string_agg(prrelid::text, ' ') FROM pg_publication_rel WHERE prpubid = p.oid)
FROM pg_publication p`

var eventTriggersQuery = `SELECT oid, 0, evtname, 0, '', concat_ws(E';\n',
  concat_ws(' ', format('CREATE EVENT TRIGGER %I ON %s', evtname, evtevent),
    (SELECT 'WHEN TAG IN (' || string_agg(quote_literal(tag), ', ') || ')' FROM unnest(evttags) tag),
    'EXECUTE FUNCTION ' || evtfoid::regprocedure),
  'ALTER EVENT TRIGGER ' || quote_ident(evtname) || ' ' || ` + firing("evtenabled") + `), ''
FROM pg_event_trigger`

// definedKinds are the kinds of object that these queries give.
var definedKinds = []struct {
	kind           schema.ObjectKind
	catalog, query string
	// qualifiedAfter is the keyword after which the server prints even the default schema.
	qualifiedAfter string
}{
	{schema.CollationObject, "pg_collation", collationObjectsQuery, ""},
	{schema.TextSearchDictionary, "pg_ts_dict", dictionariesQuery, ""},
	{schema.TextSearchConfiguration, "pg_ts_config", configurationsQuery, ""},
	{schema.Operator, "pg_operator", operatorsQuery, ""},
	{schema.Cast, "pg_cast", castsQuery, ""},
	{schema.Rule, "pg_rewrite", rulesQuery, "TO"},
	{schema.Statistics, "pg_statistic_ext", statisticsQuery, "STATISTICS"},
	{schema.Publication, "pg_publication", publicationsQuery, ""},
	{schema.EventTrigger, "pg_event_trigger", eventTriggersQuery, ""},
}

func (n *inspection) definedSteps() (steps []step) {
	for _, defined := range definedKinds {
		read := func(r conn.Record) {
			object := schema.Object{Kind: defined.kind, Arguments: r[4], Comment: n.comment(defined.catalog, r[0], "0")}
			if defined.qualifiedAfter != "" {
				r[5] = n.unqualify(r[5], defined.qualifiedAfter)
			}
			n.addDefined(object, r)
		}
		query := defined.query + " WHERE " + own(defined.catalog, "oid")
		if defined.kind == schema.Rule { // one on an extension's view is not recorded as the extension's
			query += " AND ev_class NOT IN (SELECT objid FROM pg_depend JOIN pg_class c ON c.oid = objid AND relkind = 'v'" +
				" WHERE classid = 'pg_class'::regclass AND deptype = 'e')"
		}
		steps = append(steps, step{query: query, read: read, onlyIf: anyRowsIn(defined.catalog)})
	}
	return steps
}

func (n *inspection) addDefined(object schema.Object, r conn.Record) {
	name, inUsersSchema := n.name(r[1], r[2])
	table := n.relations[r[3]]
	switch {
	case table != nil && (!inUsersSchema || name.Namespace == table.Namespace):
		name.Namespace = table.Namespace
		object.Table = table.Name
	case table == nil && r[3] != "0", !inUsersSchema && r[1] != "0":
		n.unmanaged(schema.Name{}, string(object.Kind)+" "+r[2], r[5])
		return
	}
	for oid := range strings.FieldsSeq(r[6]) {
		n.dependencies = append(n.dependencies, conn.Record{r[0], oid})
	}
	n.add(r[0], object, name, r[5])
}
