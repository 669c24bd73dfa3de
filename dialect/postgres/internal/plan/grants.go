package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// regrant is something that is dropped and made again. kind is its word in GRANT,
// or COLUMNS for a table that only has columns made again.
type regrant struct{ kind, stored, name string }

var grantKeywords = map[schema.ObjectKind]string{
	schema.View: "TABLE", schema.MaterializedView: "TABLE", schema.Function: "ROUTINE", schema.Procedure: "ROUTINE",
	schema.Domain: "TYPE", schema.CompositeType: "TYPE",
}

// catalogRows select the owner, the grants and the relation of each kind.
var catalogRows = map[string]string{
	"TABLE":    "relowner, coalesce(relacl, acldefault('r', relowner)), oid FROM pg_class WHERE oid = %s::regclass",
	"SEQUENCE": "relowner, coalesce(relacl, acldefault('s', relowner)), 0::oid FROM pg_class WHERE oid = %s::regclass",
	"COLUMNS":  "NULL::oid, NULL::aclitem[], oid FROM pg_class WHERE oid = %s::regclass",
	"ROUTINE":  "proowner, coalesce(proacl, acldefault('f', proowner)), 0::oid FROM pg_proc WHERE oid = %s::regprocedure",
	"TYPE":     "typowner, coalesce(typacl, acldefault('T', typowner)), 0::oid FROM pg_type WHERE oid = %s::regtype",
}

// noteGrants keeps, until the end of the transaction, the statements that bring
// back each owner and grant, and that take away what default privileges add.
const noteGrants = `/* note the owners and grants of what is made again */
BEGIN PERFORM set_config('schemactl.grants', (WITH kept(kind, name, owner, acl, relation) AS (
  %s),
granted(name, privilege, grantee, grantable) AS (
  SELECT kind || ' ' || name, privilege_type, grantee, is_grantable FROM kept, aclexplode(acl)
  UNION ALL SELECT 'TABLE ' || name, format('%%s (%%I)', privilege_type, attname), grantee, is_grantable
  FROM kept JOIN pg_attribute ON attrelid = relation AND NOT attisdropped, aclexplode(attacl)),
roles(id, role) AS (SELECT 0::oid, 'PUBLIC' UNION ALL SELECT oid, quote_ident(rolname) FROM pg_roles)
SELECT ARRAY(SELECT format('ALTER %%s %%s OWNER TO %%s', kind, name, role) FROM kept JOIN roles ON id = owner)
  || ARRAY(SELECT format('REVOKE ALL ON %%s %%s FROM %%s', kind, name, role) FROM kept JOIN roles ON acl IS NOT NULL
    AND (id IN (0, owner) OR id IN (SELECT grantee FROM pg_default_acl, aclexplode(defaclacl))))
  || ARRAY(SELECT format('GRANT %%s ON %%s TO %%s', privilege, name, role) || CASE WHEN grantable THEN ' WITH GRANT OPTION' ELSE '' END
    FROM granted JOIN roles ON id = grantee))::text, true); END`

// restoreGrants passes over a column that a view no longer has.
const restoreGrants = `/* restore the owners and grants */
DECLARE step text; BEGIN FOREACH step IN ARRAY current_setting('schemactl.grants')::text[] LOOP
  BEGIN EXECUTE step; EXCEPTION WHEN undefined_column THEN NULL; END;
END LOOP; END`

// keepGrants brackets the plan with statements that read the grants as it runs,
// so that a saved plan or a migration file keeps those of the database it meets.
func (p *planner) keepGrants() {
	var subject schema.Name
	for _, object := range p.oldObjects {
		id := object.ID()
		name := syntax.ObjectName(object, schema.Name{})
		kind := grantKeywords[object.Kind]
		returns := p.next[id] != nil || syntax.IsView(object) && p.next[otherViewKind(object)] != nil
		if kind != "" && returns && (p.aside[id] || p.replaced[id]) {
			p.regranted = append(p.regranted, regrant{kind, name, name})
			subject = id.Name
		}
	}
	if len(p.regranted) == 0 || len(p.statements) == 0 {
		return
	}
	subject = cmp.Or(subject, p.statements[0].Table)
	rows := spell.Each(slices.Compact(p.regranted), func(r regrant) string {
		return fmt.Sprintf("SELECT '%s', %s, "+catalogRows[r.kind], r.kind, syntax.Literal(r.name), syntax.Literal(r.stored))
	})
	p.statements = slices.Insert(p.statements, 0, dialect.Statement{
		Phase: dialect.SetAside, Table: subject, SQL: syntax.Block(fmt.Sprintf(noteGrants, strings.Join(rows, "\n  UNION ALL "))),
	})
	p.emit(dialect.CreateObjects, subject, nil, syntax.Block(restoreGrants))
}
