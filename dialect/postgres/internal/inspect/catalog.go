package inspect

// The queries that every inspection sends. They join little and print only what a
// plain column cannot say, since that is where the time goes. [conn.Tx.Scoped]
// fills in the conditions in braces.

// UserNamespace is a condition on pg_namespace that leaves out the server's own schemas.
const UserNamespace = `nspname !~ '^pg_' AND nspname <> 'information_schema'`

// inScope is the condition on the OIDs of a catalog. Those of a catalog without schemas are everybody's.
func inScope(catalog string) string {
	switch catalog {
	case "pg_am", "pg_cast", "pg_event_trigger", "pg_foreign_data_wrapper", "pg_foreign_server", "pg_language", "pg_publication",
		"pg_transform":
		return ">= 16384" // above everything that comes with the server
	default:
		return "{objects}"
	}
}

// own leaves out what belongs to an extension or is part of something else.
func own(catalog, oid string) string {
	return oid + " " + inScope(catalog) + " AND " + oid + " NOT IN (SELECT objid FROM pg_depend WHERE classid = '" + catalog +
		"'::regclass AND objid " + inScope(catalog) + " AND objsubid = 0 AND deptype IN ('e', 'i'))"
}

// anyRowsIn is a query that has rows if a catalog has any that did not come with the server.
func anyRowsIn(catalog string) string {
	return "SELECT FROM " + catalog + " WHERE oid " + inScope(catalog)
}

const namespacesQuery = `SELECT oid, nspname,
oid IN (SELECT objid FROM pg_depend WHERE classid = 'pg_namespace'::regclass AND objid {schemas} AND deptype = 'e')
FROM pg_namespace WHERE oid {schemas} AND ` + UserNamespace + ` ORDER BY nspname COLLATE "C"`

// The schema public comes with the server, and has the OID 2200.
const commentsQuery = `SELECT objoid || '.' || objsubid || classoid::regclass, description FROM pg_description
WHERE objoid {objects} OR objoid = 2200`

const relationsQuery = `SELECT c.oid, relnamespace, relname, relkind, relpersistence, relrowsecurity, relforcerowsecurity,
concat_ws(', ',
  (SELECT string_agg(regexp_replace(o, '=(.*[^[:alnum:]_.].*)', '=''\1'''), ', ') FROM unnest(reloptions) o),
  CASE WHEN reltoastrelid <> 0 THEN
    (SELECT string_agg('toast.' || o, ', ') FROM pg_class t, unnest(t.reloptions) o WHERE t.oid = c.reltoastrelid) END),
CASE WHEN relkind = 'p' THEN pg_get_partkeydef(c.oid) END,
CASE WHEN relispartition THEN pg_get_expr(relpartbound, c.oid) END,
CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END,
concat_ws(', ', ` + tablespaceOf + `, CASE WHEN reloftype <> 0 THEN 'OF ' || reloftype::regtype END,
  CASE WHEN relam NOT IN (0, 2) THEN (SELECT 'access method ' || amname FROM pg_am a WHERE a.oid = relam) END),
reltype, CASE WHEN relkind IN ('r', 'p') THEN relreplident END, relispopulated, relnatts
FROM pg_class c WHERE relkind IN ('r', 'p', 'v', 'm', 'S', 'c') AND relpersistence <> 't' AND c.oid {relations}
AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid {relations} AND deptype = 'e')
ORDER BY relname COLLATE "C"`

const tablespaceOf = `CASE WHEN reltablespace <> 0 THEN
(SELECT 'tablespace ' || spcname FROM pg_tablespace s WHERE s.oid = reltablespace) END`

const parentsQuery = `SELECT inhrelid, inhparent FROM pg_inherits WHERE inhrelid {relations} ORDER BY inhrelid, inhseqno`

// The index on (attrelid, attnum) gives this order without sorting.
const columnsQuery = `SELECT attrelid, attnum, attname, atttypid, atttypmod, attnotnull, attidentity, attgenerated, attislocal,
attcollation, attstorage, attcompression, nullif(attstattarget, -1),
CASE WHEN array_to_string(attoptions, '') LIKE '%n_distinct%'
  THEN (SELECT string_agg(o, ', ' ORDER BY o) FROM unnest(attoptions) o WHERE o ~ '^n_distinct') END,
CASE WHEN attcollation NOT IN (0, 100) THEN (SELECT json_build_array(collname, CASE WHEN NOT pg_collation_is_visible(c.oid) THEN
  (SELECT nspname FROM pg_namespace n WHERE n.oid = collnamespace) END) FROM pg_collation c WHERE c.oid = attcollation) END
FROM pg_attribute WHERE attrelid {relations} AND attnum > 0 AND NOT attisdropped
AND attrelid IN (SELECT oid FROM pg_class WHERE oid {relations} AND relkind IN ('r', 'p', 'v', 'm', 'c')) ORDER BY attrelid, attnum`

// A domain is followed down to its base. OFFSET 0 keeps the server from reading all the types.
const columnTypesQuery = `WITH RECURSIVE used(type, modifier, base, base_modifier) AS (
  SELECT DISTINCT atttypid, atttypmod, atttypid, atttypmod FROM pg_attribute
  WHERE attrelid {relations} AND attnum > 0 AND NOT attisdropped
  UNION ALL SELECT type, modifier, typbasetype, typtypmod FROM used,
    LATERAL (SELECT typbasetype, typtypmod FROM pg_type WHERE oid = base AND typtype = 'd' OFFSET 0) d)
SELECT type, modifier, format_type(type, modifier), format_type(base, base_modifier), t.typcollation, t.typstorage
FROM used, LATERAL (SELECT FROM pg_type WHERE oid = base AND typtype <> 'd' OFFSET 0) b,
LATERAL (SELECT typcollation, typstorage FROM pg_type WHERE oid = type OFFSET 0) t`

const defaultsQuery = `SELECT adrelid, adnum, pg_get_expr(adbin, adrelid) FROM pg_attrdef
WHERE adrelid {relations} AND adrelid IN (SELECT oid FROM pg_class WHERE oid {relations} AND relpersistence <> 't')`

const sequencesQuery = `SELECT seqrelid, seqtypid::regtype, seqincrement, seqmin, seqmax, seqstart, seqcache, seqcycle,
refobjid, refobjsubid, deptype, 'nextval(' || quote_literal(seqrelid::regclass) || '::regclass)'
FROM pg_sequence LEFT JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = seqrelid
AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i') WHERE seqrelid {relations}`

// An index that its columns describe in full needs no printing.
const indexesQuery = `SELECT indexrelid, indrelid, relname, indkey, indisunique,
indisvalid OR relkind = 'I', indisclustered, indisreplident,
CASE WHEN indexprs IS NOT NULL OR indpred IS NOT NULL OR relam <> 403 OR reloptions IS NOT NULL OR indnullsnotdistinct
  OR indnatts <> indnkeyatts OR 0 <> ANY (indoption) OR NOT indcollation::oid[] <@ '{0,100}'
  OR NOT indclass::oid[] <@ ARRAY(SELECT oid FROM pg_opclass WHERE opcdefault AND opcmethod = 403)
  OR indrelid IN (SELECT oid FROM pg_class WHERE oid {relations} AND (relkind = 'm' OR relispartition))
  THEN pg_get_indexdef(indexrelid) END,
` + tablespaceOf + `
FROM pg_index JOIN pg_class ON oid = indexrelid
WHERE indexrelid {relations} AND oid {relations} AND NOT relispartition
AND relpersistence <> 't' AND relnamespace <> 'pg_toast'::regnamespace
ORDER BY relname COLLATE "C"`

// A key that its columns describe in full needs no printing either. Those whose
// index is exclusive have WITHOUT OVERLAPS or PERIOD.
const constraintsQuery = `SELECT oid, conrelid, conname, contype, conindid, condeferrable, condeferred, convalidated,
confrelid, conkey, confkey, confdeltype, confupdtype, confmatchtype, confdelsetcols, special,
CASE WHEN special OR contype = 'c' THEN pg_get_constraintdef(oid) END
FROM (SELECT *, contype = 'n' OR conindid IN (SELECT indexrelid FROM pg_index WHERE indexrelid {relations} AND indisexclusion)
  OR conrelid IN (SELECT oid FROM pg_class WHERE oid {relations} AND relispartition)
  OR confrelid IN (SELECT oid FROM pg_class WHERE oid {relations} AND relispartition
    UNION ALL SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid {relations} AND deptype = 'e')
  OR contype = 'f' AND NOT convalidated AND pg_get_constraintdef(oid) LIKE '% NOT ENFORCED%' AS special FROM pg_constraint) c
WHERE conrelid {relations} AND conislocal AND conparentid = 0
AND (contype IN ('p', 'u', 'f', 'c', 'x') OR contype = 'n' AND (NOT convalidated OR connoinherit))
ORDER BY conname COLLATE "C"`

// From version 18, NOT NULL is a constraint with a name. One that is not validated, or not inherited, is an object.
const notNullsQuery = `SELECT conrelid, conkey[1], conname, conislocal, convalidated AND NOT connoinherit
FROM pg_constraint WHERE contype = 'n' AND conrelid {relations}`

var typesQuery = `SELECT t.oid, typnamespace, typname, typtype, format_type(t.oid, NULL), typrelid, CASE typtype
WHEN 'e' THEN (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid)
WHEN 'd' THEN concat_ws(' ', format_type(typbasetype, typtypmod),
  (SELECT 'COLLATE ' || t.typcollation::regcollation FROM pg_type b WHERE b.oid = t.typbasetype AND b.typcollation <> t.typcollation),
  'DEFAULT ' || pg_get_expr(typdefaultbin, 0), CASE WHEN typnotnull THEN 'NOT NULL' END,
  (SELECT string_agg('CONSTRAINT ' || quote_ident(conname) || ' ' || pg_get_constraintdef(oid), ' ' ORDER BY conname COLLATE "C")
    FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' AND convalidated))
WHEN 'r' THEN (SELECT concat_ws(', ', 'SUBTYPE = ' || rngsubtype::regtype, 'SUBTYPE_DIFF = ' || nullif(rngsubdiff::oid, 0)::regproc,
  'COLLATION = ' || nullif(nullif(rngcollation, 0), 100)::regcollation, 'MULTIRANGE_TYPE_NAME = ' || rngmultitypid::regtype,
  (SELECT 'SUBTYPE_OPCLASS = ' || opcnamespace::regnamespace || '.' || quote_ident(opcname)
    FROM pg_opclass c WHERE c.oid = rngsubopc AND NOT opcdefault), 'CANONICAL = ' || nullif(rngcanonical::oid, 0)::regproc)
  FROM pg_range WHERE rngtypid = t.oid)
ELSE concat_ws(' ', typinput, typoutput, typreceive, typsend, typmodin, typmodout, typanalyze, typsubscript, typlen, typbyval,
  typalign, typstorage, typcategory, typispreferred, typdelim, typelem::regtype, typdefault) END,
(SELECT string_agg(format('COMMENT ON CONSTRAINT %I ON DOMAIN %s IS %L', conname, t.oid::regtype, description),
    E';\n' ORDER BY conname COLLATE "C")
  FROM pg_constraint c JOIN pg_description ON objoid = c.oid AND classoid = 'pg_constraint'::regclass
  WHERE contypid = t.oid AND convalidated)
FROM pg_type t WHERE ` + own("pg_type", "t.oid") + ` ORDER BY typname COLLATE "C"`

// aggregateQuery is what follows an aggregate's name, which the server cannot print.
const aggregateQuery = `SELECT format('(%s) (%s)', coalesce(nullif(pg_get_function_arguments(aggfnoid), ''), '*'),
concat_ws(', ',
'SFUNC = ' || aggtransfn, 'STYPE = ' || aggtranstype::regtype, 'SSPACE = ' || nullif(aggtransspace, 0),
'INITCOND = ' || quote_literal(agginitval),
'FINALFUNC = ' || nullif(aggfinalfn::oid, 0)::regproc, CASE WHEN aggfinalextra THEN 'FINALFUNC_EXTRA' END,
'FINALFUNC_MODIFY = ' || ('{"r": "READ_ONLY", "s": "SHAREABLE", "w": "READ_WRITE"}'::json ->> nullif(aggfinalmodify::text, usual)),
'COMBINEFUNC = ' || nullif(aggcombinefn::oid, 0)::regproc,
'SERIALFUNC = ' || nullif(aggserialfn::oid, 0)::regproc, 'DESERIALFUNC = ' || nullif(aggdeserialfn::oid, 0)::regproc,
'MSFUNC = ' || nullif(aggmtransfn::oid, 0)::regproc, 'MINVFUNC = ' || nullif(aggminvtransfn::oid, 0)::regproc,
'MSTYPE = ' || nullif(aggmtranstype, 0)::regtype, 'MSSPACE = ' || nullif(aggmtransspace, 0),
'MINITCOND = ' || quote_literal(aggminitval),
'MFINALFUNC = ' || nullif(aggmfinalfn::oid, 0)::regproc, CASE WHEN aggmfinalextra THEN 'MFINALFUNC_EXTRA' END,
'MFINALFUNC_MODIFY = ' || ('{"r": "READ_ONLY", "s": "SHAREABLE", "w": "READ_WRITE"}'::json ->> nullif(aggmfinalmodify::text, usual)),
'SORTOP = OPERATOR(' || nullif(aggsortop, 0)::regoper || ')',
'PARALLEL = ' || CASE proparallel WHEN 's' THEN 'SAFE' WHEN 'r' THEN 'RESTRICTED' END,
CASE WHEN aggkind = 'h' THEN 'HYPOTHETICAL' END))
FROM (SELECT *, CASE aggkind WHEN 'n' THEN 'r' ELSE 'w' END AS usual FROM pg_aggregate) a WHERE aggfnoid = pg_proc.oid`

var routinesQuery = `SELECT oid, pronamespace, proname, prokind, oidvectortypes(proargtypes),
CASE WHEN prokind <> 'a' THEN pg_get_functiondef(oid) ELSE (` + aggregateQuery + `) END
FROM pg_proc WHERE ` + own("pg_proc", "oid") + ` ORDER BY proname COLLATE "C", oidvectortypes(proargtypes) COLLATE "C"`

const triggersQuery = `SELECT oid, tgrelid, tgname, pg_get_triggerdef(oid), tgenabled FROM pg_trigger
WHERE oid {objects} AND NOT tgisinternal AND tgparentid = 0 ORDER BY tgname COLLATE "C"`

const policiesQuery = `SELECT oid, polrelid, polname, concat_ws(' ', CASE WHEN NOT polpermissive THEN 'AS RESTRICTIVE' END,
'FOR ' || CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' END,
(SELECT 'TO ' || string_agg(r::regrole::text, ', ' ORDER BY n) FROM unnest(polroles) WITH ORDINALITY u(r, n) WHERE r <> 0),
'USING (' || pg_get_expr(polqual, polrelid) || ')', 'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
FROM pg_policy WHERE polrelid {relations} ORDER BY polname COLLATE "C"`

// An extension's own comment is not the user's.
const extensionsQuery = `SELECT e.oid, extnamespace, extname, nspname, CASE WHEN description IS NOT NULL THEN
nullif(description, (SELECT comment FROM pg_available_extensions WHERE name = extname)) END
FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace
LEFT JOIN pg_description ON objoid = e.oid AND classoid = 'pg_extension'::regclass WHERE extname <> 'plpgsql' ORDER BY extname COLLATE "C"`

// The catalogs of the model's objects. Naming them lets the server use its index on pg_depend.
const (
	catalogsWithSchemas = `'{pg_class, pg_collation, pg_constraint, pg_operator, pg_policy, pg_proc, pg_rewrite, pg_statistic_ext,
pg_trigger, pg_ts_config, pg_ts_dict, pg_type}'::regclass[]::oid[]`
	sharedCatalogs = `'{pg_cast, pg_event_trigger, pg_extension, pg_publication}'::regclass[]::oid[]`
)

// The objects, by OID, that each depends on. A view's rule stands for the view, a
// constraint for its domain, an array for its elements, and a member for its extension.
const dependenciesQuery = `SELECT DISTINCT coalesce(ev_class, nullif(contypid, 0), objid),
coalesce((SELECT e.refobjid FROM pg_depend e
    WHERE e.classid = d.refclassid AND e.objid = d.refobjid AND e.deptype = 'e' LIMIT 1),
  CASE WHEN refclassid = 'pg_type'::regclass THEN (SELECT nullif(typelem, 0) FROM pg_type WHERE oid = refobjid) END, refobjid)
FROM (SELECT * FROM pg_depend WHERE classid = ANY (` + catalogsWithSchemas + `) AND objid {objects}
  UNION ALL SELECT * FROM pg_depend WHERE classid = ANY (` + sharedCatalogs + `)) d
LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid AND rulename = '_RETURN'
LEFT JOIN pg_constraint c ON classid = 'pg_constraint'::regclass AND c.oid = objid
WHERE deptype = 'n' AND refobjid >= 16384 AND refclassid <> 'pg_namespace'::regclass
AND (c.oid IS NULL OR contype <> 'f' OR conrelid IN (SELECT oid FROM pg_class WHERE oid {relations} AND relispartition))`
