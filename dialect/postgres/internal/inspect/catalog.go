package inspect

// The queries that inspection sends, all in one round trip. They join little and
// print only what a plain column cannot say, since that is where the time goes.

const UserNamespace = `nspname !~ '^pg_' AND nspname <> 'information_schema'`

// firstUserOID is above everything that comes with the server.
const firstUserOID = "16384"

// own leaves out what belongs to an extension or is part of something else.
func own(catalog, oid string) string {
	return oid + " >= " + firstUserOID + " AND " + oid + " NOT IN (SELECT objid FROM pg_depend WHERE classid = '" + catalog +
		"'::regclass AND objid >= " + firstUserOID + " AND objsubid = 0 AND deptype IN ('e', 'i'))"
}

const namespacesQuery = `SELECT oid, nspname, oid IN (SELECT objid FROM pg_depend WHERE classid = 'pg_namespace'::regclass AND deptype = 'e')
FROM pg_namespace WHERE ` + UserNamespace + ` ORDER BY nspname COLLATE "C"`

const commentsQuery = `SELECT objoid || '.' || objsubid || classoid::regclass, description FROM pg_description WHERE objoid >= ` + firstUserOID

const relationsQuery = `SELECT c.oid, relnamespace, relname, relkind, relpersistence, relrowsecurity, relforcerowsecurity,
concat_ws(', ', (SELECT string_agg(o, ', ') FROM (SELECT regexp_replace(o, '=(.*[^[:alnum:]_.].*)', '=''\1''') FROM unnest(reloptions) o) x(o)),
  CASE WHEN reltoastrelid <> 0 THEN (SELECT string_agg('toast.' || o, ', ') FROM pg_class t, unnest(t.reloptions) o WHERE t.oid = c.reltoastrelid) END),
CASE WHEN relkind = 'p' THEN pg_get_partkeydef(c.oid) END,
CASE WHEN relispartition THEN pg_get_expr(relpartbound, c.oid) END,
CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END,
concat_ws(', ', CASE WHEN relkind IN ('r', 'p') AND relreplident IN ('f', 'n') THEN 'replica identity' END,
  CASE WHEN reltablespace <> 0 THEN 'tablespace' END, CASE WHEN reloftype <> 0 THEN 'OF ' || reloftype::regtype END,
  CASE WHEN relam NOT IN (0, 2) THEN 'access method' END), reltype
FROM pg_class c WHERE relkind IN ('r', 'p', 'v', 'm', 'S', 'f', 'c') AND relpersistence <> 't' AND c.oid >= ` + firstUserOID + `
AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')
ORDER BY relname COLLATE "C"`

const parentsQuery = `SELECT inhrelid, inhparent FROM pg_inherits ORDER BY inhrelid, inhseqno`

// The index on (attrelid, attnum) gives this order without sorting.
const columnsQuery = `SELECT attrelid, attnum, attname, atttypid, atttypmod, attnotnull, attidentity, attgenerated, attislocal,
attcollation, attstorage, attcompression, nullif(attstattarget, -1), CASE WHEN attoptions IS NOT NULL THEN attoptions::text ~ 'n_distinct' END
FROM pg_attribute WHERE attrelid >= ` + firstUserOID + ` AND attnum > 0 AND NOT attisdropped
AND attrelid IN (SELECT oid FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'c')) ORDER BY attrelid, attnum`

// A domain is followed down to its base.
const columnTypesQuery = `WITH RECURSIVE used(type, modifier, base, base_modifier) AS (
  SELECT DISTINCT atttypid, atttypmod, atttypid, atttypmod FROM pg_attribute WHERE attrelid >= ` + firstUserOID + ` AND attnum > 0 AND NOT attisdropped
  UNION ALL SELECT type, modifier, typbasetype, typtypmod FROM used JOIN pg_type ON oid = base WHERE typtype = 'd')
SELECT type, modifier, format_type(type, modifier), format_type(base, base_modifier), t.typcollation, t.typstorage
FROM used JOIN pg_type b ON b.oid = base AND b.typtype <> 'd' JOIN pg_type t ON t.oid = type`

const collationsQuery = `SELECT oid, collname FROM pg_collation WHERE oid IN (
SELECT attcollation FROM pg_attribute WHERE attrelid >= ` + firstUserOID + ` AND attcollation NOT IN (0, 100) UNION SELECT 100)`

const defaultsQuery = `SELECT adrelid, adnum, pg_get_expr(adbin, adrelid) FROM pg_attrdef
WHERE adrelid IN (SELECT oid FROM pg_class WHERE relpersistence <> 't')`

const sequencesQuery = `SELECT seqrelid, seqtypid::regtype, seqincrement, seqmin, seqmax, seqstart, seqcache, seqcycle,
refobjid, refobjsubid, deptype, 'nextval(' || quote_literal(seqrelid::regclass) || '::regclass)'
FROM pg_sequence LEFT JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = seqrelid
AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')`

// An index that its columns describe in full needs no printing.
const indexesQuery = `SELECT indexrelid, indrelid, relname, indkey, indisunique, indisvalid OR relkind = 'I', indisclustered, indisreplident,
CASE WHEN indexprs IS NOT NULL OR indpred IS NOT NULL OR relam <> 403 OR reloptions IS NOT NULL OR indnullsnotdistinct
  OR indnatts <> indnkeyatts OR 0 <> ANY (indoption) OR NOT indcollation::oid[] <@ '{0,100}'
  OR NOT indclass::oid[] <@ ARRAY(SELECT oid FROM pg_opclass WHERE opcdefault AND opcmethod = 403)
  OR indrelid IN (SELECT oid FROM pg_class WHERE relkind = 'm' OR relispartition) THEN pg_get_indexdef(indexrelid) END
FROM pg_index JOIN pg_class ON oid = indexrelid
WHERE indexrelid >= ` + firstUserOID + ` AND NOT relispartition AND relpersistence <> 't' AND relnamespace <> 'pg_toast'::regnamespace
ORDER BY relname COLLATE "C"`

// A key that its columns describe in full needs no printing either. Those whose
// index is exclusive have WITHOUT OVERLAPS or PERIOD.
const constraintsQuery = `SELECT oid, conrelid, conname, contype, conindid, condeferrable, condeferred, convalidated,
confrelid, conkey, confkey, confdeltype, confupdtype, confmatchtype, confdelsetcols, special,
CASE WHEN special OR contype = 'c' THEN pg_get_constraintdef(oid) END
FROM (SELECT *, conindid IN (SELECT indexrelid FROM pg_index WHERE indisexclusion)
  OR conrelid IN (SELECT oid FROM pg_class WHERE relispartition)
  OR confrelid IN (SELECT oid FROM pg_class WHERE relispartition UNION ALL SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')
  OR contype = 'f' AND NOT convalidated AND pg_get_constraintdef(oid) LIKE '% NOT ENFORCED%' AS special FROM pg_constraint) c
WHERE conrelid >= ` + firstUserOID + ` AND contype IN ('p', 'u', 'f', 'c', 'x') AND conislocal AND conparentid = 0
ORDER BY conname COLLATE "C"`

var typesQuery = `SELECT t.oid, typnamespace, typname, typtype, format_type(t.oid, NULL), typrelid, CASE typtype
WHEN 'e' THEN (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid)
WHEN 'd' THEN concat_ws(' ', format_type(typbasetype, typtypmod),
  (SELECT 'COLLATE ' || typcollation::regcollation FROM (SELECT b.typcollation AS usual FROM pg_type b WHERE b.oid = t.typbasetype) b WHERE usual <> typcollation),
  'DEFAULT ' || pg_get_expr(typdefaultbin, 0), CASE WHEN typnotnull THEN 'NOT NULL' END,
  (SELECT string_agg('CONSTRAINT ' || quote_ident(conname) || ' ' || pg_get_constraintdef(oid), ' ' ORDER BY conname COLLATE "C")
    FROM pg_constraint WHERE contypid = t.oid AND contype = 'c'))
WHEN 'r' THEN (SELECT concat_ws(', ', 'SUBTYPE = ' || rngsubtype::regtype, 'SUBTYPE_DIFF = ' || nullif(rngsubdiff::oid, 0)::regproc,
  'COLLATION = ' || nullif(nullif(rngcollation, 0), 100)::regcollation, 'MULTIRANGE_TYPE_NAME = ' || rngmultitypid::regtype)
  FROM pg_range WHERE rngtypid = t.oid) END,
(SELECT string_agg(format('COMMENT ON CONSTRAINT %I ON DOMAIN %s IS %L', conname, t.oid::regtype, description), E';\n' ORDER BY conname COLLATE "C")
  FROM pg_constraint c JOIN pg_description ON objoid = c.oid AND classoid = 'pg_constraint'::regclass WHERE contypid = t.oid)
FROM pg_type t WHERE ` + own("pg_type", "t.oid") + ` ORDER BY typname COLLATE "C"`

// aggregateQuery is what follows an aggregate's name, which the server cannot print.
const aggregateQuery = `SELECT format('(%s) (%s)', coalesce(nullif(pg_get_function_arguments(aggfnoid), ''), '*'), concat_ws(', ',
'SFUNC = ' || aggtransfn, 'STYPE = ' || aggtranstype::regtype, 'SSPACE = ' || nullif(aggtransspace, 0), 'INITCOND = ' || quote_literal(agginitval),
'FINALFUNC = ' || nullif(aggfinalfn::oid, 0)::regproc, CASE WHEN aggfinalextra THEN 'FINALFUNC_EXTRA' END,
'FINALFUNC_MODIFY = ' || ('{"r": "READ_ONLY", "s": "SHAREABLE", "w": "READ_WRITE"}'::json ->> nullif(aggfinalmodify::text, usual)),
'COMBINEFUNC = ' || nullif(aggcombinefn::oid, 0)::regproc,
'SERIALFUNC = ' || nullif(aggserialfn::oid, 0)::regproc, 'DESERIALFUNC = ' || nullif(aggdeserialfn::oid, 0)::regproc,
'MSFUNC = ' || nullif(aggmtransfn::oid, 0)::regproc, 'MINVFUNC = ' || nullif(aggminvtransfn::oid, 0)::regproc,
'MSTYPE = ' || nullif(aggmtranstype, 0)::regtype, 'MSSPACE = ' || nullif(aggmtransspace, 0), 'MINITCOND = ' || quote_literal(aggminitval),
'MFINALFUNC = ' || nullif(aggmfinalfn::oid, 0)::regproc, CASE WHEN aggmfinalextra THEN 'MFINALFUNC_EXTRA' END,
'MFINALFUNC_MODIFY = ' || ('{"r": "READ_ONLY", "s": "SHAREABLE", "w": "READ_WRITE"}'::json ->> nullif(aggmfinalmodify::text, usual)),
'SORTOP = OPERATOR(' || nullif(aggsortop, 0)::regoper || ')', 'PARALLEL = ' || CASE proparallel WHEN 's' THEN 'SAFE' WHEN 'r' THEN 'RESTRICTED' END,
CASE WHEN aggkind = 'h' THEN 'HYPOTHETICAL' END))
FROM (SELECT *, CASE aggkind WHEN 'n' THEN 'r' ELSE 'w' END AS usual FROM pg_aggregate) a WHERE aggfnoid = pg_proc.oid`

var routinesQuery = `SELECT oid, pronamespace, proname, prokind, oidvectortypes(proargtypes),
CASE WHEN prokind <> 'a' THEN pg_get_functiondef(oid) ELSE (` + aggregateQuery + `) END
FROM pg_proc WHERE ` + own("pg_proc", "oid") + ` ORDER BY proname COLLATE "C", oidvectortypes(proargtypes) COLLATE "C"`

const triggersQuery = `SELECT oid, tgrelid, tgname, pg_get_triggerdef(oid), tgenabled FROM pg_trigger
WHERE NOT tgisinternal AND tgparentid = 0 ORDER BY tgname COLLATE "C"`

const policiesQuery = `SELECT oid, polrelid, polname, concat_ws(' ', CASE WHEN NOT polpermissive THEN 'AS RESTRICTIVE' END,
'FOR ' || CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' END,
(SELECT 'TO ' || string_agg(r::regrole::text, ', ' ORDER BY n) FROM unnest(polroles) WITH ORDINALITY u(r, n) WHERE r <> 0),
'USING (' || pg_get_expr(polqual, polrelid) || ')', 'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
FROM pg_policy ORDER BY polname COLLATE "C"`

// An extension's own comment is not the user's.
const extensionsQuery = `SELECT e.oid, extnamespace, extname, nspname, CASE WHEN description IS NOT NULL THEN
nullif(description, (SELECT comment FROM pg_available_extensions WHERE name = extname)) END
FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace
LEFT JOIN pg_description ON objoid = e.oid AND classoid = 'pg_extension'::regclass WHERE extname <> 'plpgsql' ORDER BY extname COLLATE "C"`

// The objects, by OID, that each depends on. A rule stands for its view, a
// constraint for its domain, an array for its elements, and a member for its extension.
const dependenciesQuery = `SELECT DISTINCT coalesce(ev_class, nullif(contypid, 0), objid),
coalesce((SELECT e.refobjid FROM pg_depend e WHERE e.classid = d.refclassid AND e.objid = d.refobjid AND e.deptype = 'e' LIMIT 1),
  CASE WHEN refclassid = 'pg_type'::regclass THEN (SELECT nullif(typelem, 0) FROM pg_type WHERE oid = refobjid) END, refobjid)
FROM pg_depend d LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
LEFT JOIN pg_constraint c ON classid = 'pg_constraint'::regclass AND c.oid = objid
WHERE deptype = 'n' AND refobjid >= ` + firstUserOID + ` AND refclassid <> 'pg_namespace'::regclass
AND classid NOT IN ('pg_attrdef'::regclass) AND (c.oid IS NULL OR contype <> 'f' OR conrelid IN (SELECT oid FROM pg_class WHERE relispartition))`

// What the model cannot hold: its table if any, its schema if any, and what it is.
var unmanagedQuery = `SELECT ev_class, 0::oid, 'rule ' || rulename || ': ' || regexp_replace(pg_get_ruledef(oid), '\s+', ' ', 'g') FROM pg_rewrite WHERE oid >= ` + firstUserOID + ` AND rulename <> '_RETURN'
UNION ALL SELECT stxrelid, 0, 'statistics ' || quote_ident(stxname) || ' on ' || pg_get_statisticsobjdef_columns(oid) FROM pg_statistic_ext
UNION ALL SELECT 0, 0, 'large objects' WHERE EXISTS (SELECT FROM pg_largeobject_metadata)
UNION ALL SELECT 0, 0, 'publication ' || pubname FROM pg_publication
UNION ALL SELECT 0, 0, 'subscription ' || subname FROM pg_subscription WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())
UNION ALL SELECT 0, 0, 'event trigger ' || evtname FROM pg_event_trigger WHERE ` + own("pg_event_trigger", "oid") + `
UNION ALL SELECT 0, 0, 'foreign server ' || srvname FROM pg_foreign_server WHERE ` + own("pg_foreign_server", "oid") + `
UNION ALL SELECT 0, 0, format('cast from %s to %s', castsource::regtype, casttarget::regtype) FROM pg_cast WHERE ` + own("pg_cast", "oid") + `
UNION ALL SELECT 0, oprnamespace, 'operator ' || oid::regoperator FROM pg_operator WHERE ` + own("pg_operator", "oid") + `
UNION ALL SELECT 0, opcnamespace, 'operator class ' || opcname FROM pg_opclass WHERE ` + own("pg_opclass", "oid") + `
UNION ALL SELECT 0, collnamespace, 'collation ' || collname FROM pg_collation WHERE ` + own("pg_collation", "oid") + `
UNION ALL SELECT 0, cfgnamespace, 'text search configuration ' || cfgname FROM pg_ts_config WHERE ` + own("pg_ts_config", "oid") + `
UNION ALL SELECT 0, dictnamespace, 'text search dictionary ' || dictname FROM pg_ts_dict WHERE ` + own("pg_ts_dict", "oid")
