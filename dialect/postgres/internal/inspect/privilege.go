package inspect

import (
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// accessLists selects each list of privileges that has been touched, with the list that it started as.
// The schema public starts with USAGE for everybody.
const accessLists = `SELECT CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END AS class, oid, ''::name AS part, relowner AS owner,
  relacl AS list, NULL::aclitem[] AS first FROM pg_class WHERE relacl IS NOT NULL AND oid {relations}
UNION ALL SELECT 'TABLE', attrelid, attname, (SELECT relowner FROM pg_class WHERE oid = attrelid), attacl, NULL
  FROM pg_attribute WHERE attacl IS NOT NULL AND attrelid {relations} AND NOT attisdropped
UNION ALL SELECT 'ROUTINE', oid, '', proowner, proacl, acldefault('f', proowner)
  FROM pg_proc WHERE proacl IS NOT NULL AND oid {objects}
UNION ALL SELECT 'TYPE', coalesce(nullif(typrelid, 0), oid), '', typowner, typacl, acldefault('T', typowner)
  FROM pg_type WHERE typacl IS NOT NULL AND oid {objects}
UNION ALL SELECT 'SCHEMA', oid, '', nspowner, nspacl, CASE nspname WHEN 'public' THEN ARRAY[makeaclitem(0, nspowner, 'USAGE', false)] END
  FROM pg_namespace WHERE nspacl IS NOT NULL AND oid {schemas} AND ` + UserNamespace + `
  AND nspacl::text <> '{pg_database_owner=UC/pg_database_owner,=U/pg_database_owner}'
UNION ALL SELECT 'NEW ' ||
  ('{"r": "TABLES", "S": "SEQUENCES", "f": "FUNCTIONS", "T": "TYPES", "n": "SCHEMAS"}'::json ->> defaclobjtype::text),
  defaclnamespace, pg_get_userbyid(defaclrole), defaclrole, defaclacl,
  CASE WHEN defaclnamespace = 0 AND defaclobjtype IN ('f', 'T') THEN acldefault(defaclobjtype, defaclrole) END
  FROM pg_default_acl WHERE defaclnamespace = 0 OR defaclnamespace {schemas}`

// An owner's own privileges are left out, since owners are not managed.
const privilegesQuery = `SELECT class, oid, part, privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(grantee) END,
  NOT bool_or(held), bool_or(held AND is_grantable)
FROM (` + accessLists + `) l, LATERAL (SELECT true AS held, * FROM aclexplode(nullif(list, '{}'))
  UNION ALL SELECT false, * FROM aclexplode(first)) a
WHERE grantee <> owner AND class IS NOT NULL
GROUP BY class, oid, part, privilege_type, grantee HAVING bool_and(held) OR NOT bool_or(held)`

func (n *inspection) privilegeStep() step {
	return step{query: privilegesQuery, onlyIf: accessLists, read: func(r conn.Record) { n.privileges = append(n.privileges, r) }}
}

// addPrivileges comes when all else has been read. It leaves out those on what is not in the model.
func (n *inspection) addPrivileges() {
	for _, r := range n.privileges {
		p := syntax.Privilege{What: r[3], Role: r[4], Revoked: r[5] == "t", MayPass: r[6] == "t"}
		p.Class, p.ForNew = strings.CutPrefix(r[0], "NEW ")
		if n.placePrivilege(&p, r[1], r[2]) {
			n.Objects = append(n.Objects, p.Object(&n.Schema, n.home))
		}
	}
}

func (n *inspection) placePrivilege(p *syntax.Privilege, oid, part string) (found bool) {
	at, isObject := n.objectAt[oid]
	switch {
	case p.ForNew || p.Class == "SCHEMA":
		p.On, found = n.name(oid, "")
		p.InSchema = p.ForNew && found
		p.Creator = part
		return found && !n.extensionSchemas[oid] || oid == "0"
	case p.Class == "TABLE" && n.relations[oid] != nil && !dialect.IsMemo(n.relations[oid].ID()) && !n.isHidden(part):
		p.On = n.relations[oid].ID()
		p.Column = part
	case p.Class == "SEQUENCE" && n.numbered[oid] != "":
		p.On = n.named[oid]
		p.Column = n.numbered[oid]
	case isObject:
		p.On = n.named[oid]
		p.Signature = spell.When(p.Class == "ROUTINE", "("+n.Objects[at].Arguments+")")
	}
	return p.On != schema.Name{}
}
