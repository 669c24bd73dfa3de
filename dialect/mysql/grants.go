package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// privileges are what the user holds on the whole server and on the whole database.
type privileges struct{ server, database []string }

func holdsAny(held, wanted []string) bool {
	return slices.ContainsFunc(held, func(name string) bool { return name == "ALL PRIVILEGES" || slices.Contains(wanted, name) })
}

func (p privileges) onServer(wanted ...string) bool { return holdsAny(p.server, wanted) }

func (p privileges) onDatabase(wanted ...string) bool {
	return holdsAny(p.server, wanted) || holdsAny(p.database, wanted)
}

// privileges reads SHOW GRANTS, which unlike the catalog knows the active roles.
func (t *tx) privileges(ctx context.Context) (held privileges, err error) {
	err = t.eachRow(ctx, "SHOW GRANTS", func(row []string) {
		c := newCursor(row[0])
		if !c.Accept("GRANT") {
			return
		}
		granted := spell.Each(sqltext.SplitList(c.until("ON", "TO")), c.span)
		c.Accept("ON")
		switch database, table := c.name(); {
		case table != "*":
		case database == "*":
			held.server = append(held.server, granted...)
		case matchesGrant(database, t.database):
			held.database = append(held.database, granted...)
		}
	})
	if hasNumber(err, errReadOnlyServer) { // --skip-grant-tables
		return privileges{server: []string{"ALL PRIVILEGES"}}, nil
	}
	return held, err
}

func matchesGrant(pattern, database string) bool {
	pattern = strings.NewReplacer(`\\_`, "_", `\\%`, "%", "_", ".", "%", ".*").Replace(regexp.QuoteMeta(pattern))
	matched, _ := regexp.MatchString("^"+pattern+"$", database)
	return matched
}

// account turns the catalog's `user@host` into SQL.
func account(text string) string {
	split := strings.LastIndex(text, "@")
	if split < 0 {
		return quote(text)
	}
	return quote(text[:split]) + "@" + quote(text[split+1:])
}

// grant is a privilege on one table, column or routine.
type grant struct {
	privilege, column, grantee string
	grantable                  bool
}

func (g grant) clause(on string) string {
	return spell.Words(g.privilege, spell.When(g.column != "", "("+quote(g.column)+")"), "ON", on)
}

func (g grant) give(on string) string {
	return spell.Words("GRANT", g.clause(on), "TO", g.grantee, spell.When(g.grantable, "WITH GRANT OPTION"))
}

func (g grant) revoke(on string) string {
	return spell.Words("REVOKE", g.clause(on), "FROM", g.grantee)
}

// tableGrants lists, by table, the privileges that stay behind with its old name
// or a column's in a rename.
func (t *tx) tableGrants(ctx context.Context) (map[string][]grant, error) {
	grants := map[string][]grant{}
	query := func(column, catalog string) string {
		return fmt.Sprintf("SELECT table_name, privilege_type, %s, grantee, is_grantable FROM information_schema.%s WHERE %s",
			column, catalog, t.here("table_schema"))
	}
	err := t.eachRow(ctx, query("''", "table_privileges")+" UNION ALL "+query("column_name", "column_privileges")+" ORDER BY 4, 3, 2", func(row []string) {
		// The catalog quotes the two halves of an account, and escapes nothing.
		grantee := account(strings.Replace(row[3][1:len(row[3])-1], "'@'", "@", 1))
		if t.flavor == mariaDB {
			grantee = strings.TrimSuffix(grantee, "@``") // a role
		}
		grants[row[0]] = append(grants[row[0]], grant{row[1], row[2], grantee, row[4] == "YES"})
	})
	return grants, err
}

// routineGrants lists the privileges that dropping a routine revokes.
func (t *tx) routineGrants(ctx context.Context, routine *schema.Object) (grants []grant, err error) {
	if automatic, err := t.firstRow(ctx, "SELECT @@automatic_sp_privileges"); err != nil || automatic[0] == "0" {
		return nil, err
	}
	err = t.eachRow(ctx, fmt.Sprintf("SELECT user, host, proc_priv FROM mysql.procs_priv WHERE %s AND routine_name = %s AND routine_type = %s ORDER BY 1, 2",
		t.here("db"), quoteText(routine.Name), quoteText(strings.ToUpper(string(routine.Kind)))), func(row []string) {
		for privilege := range strings.SplitSeq(strings.ToUpper(row[2]), ",") {
			if privilege != "GRANT" && privilege != "" {
				grants = append(grants, grant{privilege, "", quote(row[0]) + "@" + quote(row[1]), strings.Contains(row[2], "Grant")})
			}
		}
	})
	return grants, err
}
