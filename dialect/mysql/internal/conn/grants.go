package conn

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// privileges are what the user holds on the whole server and on the whole database.
type privileges struct{ server, database []string }

func holdsAny(held, wanted []string) bool {
	return slices.ContainsFunc(held, func(name string) bool { return name == "ALL PRIVILEGES" || slices.Contains(wanted, name) })
}

// OnServer reports whether the user holds any of the privileges on the whole server.
func (p privileges) OnServer(wanted ...string) bool { return holdsAny(p.server, wanted) }

// OnDatabase reports whether the user holds any of the privileges on the whole database.
func (p privileges) OnDatabase(wanted ...string) bool {
	return holdsAny(p.server, wanted) || holdsAny(p.database, wanted)
}

// Privileges reads SHOW GRANTS, which unlike the catalog knows the active roles.
func (c *Conn) Privileges(ctx context.Context) (held privileges, err error) {
	err = c.EachRow(ctx, "SHOW GRANTS", func(row []string) {
		cursor := sqltext.MySQL.Cursor(row[0])
		if !cursor.Accept("GRANT") {
			return
		}
		granted := spell.Each(sqltext.SplitList(cursor.Until("ON", "TO")), cursor.Span)
		cursor.Accept("ON")
		switch database, table := syntax.TakeName(cursor); {
		case table != "*":
		case database == "*":
			held.server = append(held.server, granted...)
		case matchesGrant(database, c.Database):
			held.database = append(held.database, granted...)
		}
	})
	if HasNumber(err, ErrReadOnlyServer) { // --skip-grant-tables
		return privileges{server: []string{"ALL PRIVILEGES"}}, nil
	}
	return held, err
}

func matchesGrant(pattern, database string) bool {
	pattern = strings.NewReplacer(`\\_`, "_", `\\%`, "%", "_", ".", "%", ".*").Replace(regexp.QuoteMeta(pattern))
	matched, _ := regexp.MatchString("^"+pattern+"$", database)
	return matched
}

// Account turns the catalog's `user@host` into SQL.
func Account(text string) string {
	split := strings.LastIndex(text, "@")
	if split < 0 {
		return syntax.Quote(text)
	}
	return syntax.Quote(text[:split]) + "@" + syntax.Quote(text[split+1:])
}

// Grant is a privilege on one table, column or routine.
type Grant struct {
	privilege, Column, grantee string
	grantable                  bool
}

func (g Grant) clause(on string) string {
	return spell.Words(g.privilege, spell.When(g.Column != "", "("+syntax.Quote(g.Column)+")"), "ON", on)
}

// Give is the GRANT statement for the table or routine that on names in SQL.
func (g Grant) Give(on string) string {
	return spell.Words("GRANT", g.clause(on), "TO", g.grantee, spell.When(g.grantable, "WITH GRANT OPTION"))
}

// Revoke is the statement that takes back [Grant.Give].
func (g Grant) Revoke(on string) string {
	return spell.Words("REVOKE", g.clause(on), "FROM", g.grantee)
}

// TableGrants lists, by table, the privileges that stay behind with its old name
// or a column's in a rename.
func (c *Conn) TableGrants(ctx context.Context) (map[string][]Grant, error) {
	grants := map[string][]Grant{}
	query := func(column, catalog string) string {
		return fmt.Sprintf("SELECT table_name, privilege_type, %s, grantee, is_grantable FROM information_schema.%s WHERE %s",
			column, catalog, c.Here("table_schema"))
	}
	err := c.EachRow(ctx, query("''", "table_privileges")+" UNION ALL "+query("column_name", "column_privileges")+" ORDER BY 4, 3, 2",
		func(row []string) {
			// The catalog quotes the two halves of an account, and escapes nothing.
			grantee := Account(strings.Replace(row[3][1:len(row[3])-1], "'@'", "@", 1))
			if c.Flavor == syntax.MariaDB {
				grantee = strings.TrimSuffix(grantee, "@``") // a role
			}
			grants[row[0]] = append(grants[row[0]], Grant{row[1], row[2], grantee, row[4] == "YES"})
		})
	return grants, err
}

// RoutineGrants lists the privileges that dropping a routine revokes.
func (c *Conn) RoutineGrants(ctx context.Context, routine *schema.Object) (grants []Grant, err error) {
	if automatic, err := c.FirstRow(ctx, "SELECT @@automatic_sp_privileges"); err != nil || automatic[0] == "0" {
		return nil, err
	}
	err = c.EachRow(ctx, fmt.Sprintf("SELECT user, host, proc_priv FROM mysql.procs_priv WHERE %s AND routine_name = %s "+
		"AND routine_type = %s ORDER BY 1, 2",
		c.Here("db"), syntax.QuoteText(routine.Name), syntax.QuoteText(strings.ToUpper(string(routine.Kind)))), func(row []string) {
		for privilege := range strings.SplitSeq(strings.ToUpper(row[2]), ",") {
			if privilege != "GRANT" && privilege != "" {
				grants = append(grants, Grant{privilege, "", syntax.Quote(row[0]) + "@" + syntax.Quote(row[1]),
					strings.Contains(row[2], "Grant")})
			}
		}
	})
	return grants, err
}

// MayName fails unless this user may create an object with the definer.
func (c *Conn) MayName(ctx context.Context, definer string) error {
	if definer == "" || definer == Account(c.User) {
		return nil
	}
	held, err := c.Privileges(ctx)
	if err == nil && !held.OnServer("SUPER", "SET_ANY_DEFINER", "SET_USER_ID", "SET USER") {
		return fmt.Errorf("it runs as %s, and replacing it would change that; connect as that user, or as one who may name a DEFINER",
			definer)
	}
	return err
}
