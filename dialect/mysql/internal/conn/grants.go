package conn

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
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

// Grants are the privileges that accounts hold on the database and on what is in it, or was.
type Grants struct {
	List []syntax.Grant
	// SeesAll is set unless the user sees only its own, and none on routines.
	SeesAll bool
	// Patterns holds, by grantee, how its grants on the database name that. There _ is a wildcard unless it is escaped.
	Patterns map[string]string
}

// Grants reads the privileges on this database. Those by a pattern that is meant for several are not among them.
func (c *Conn) Grants(ctx context.Context) (Grants, error) {
	query := fmt.Sprintf(`SELECT '', table_schema, '', privilege_type, grantee, is_grantable FROM information_schema.schema_privileges
			WHERE table_schema IN (%s, %s)
		UNION ALL SELECT 'TABLE', table_name, '', privilege_type, grantee, is_grantable FROM information_schema.table_privileges
			WHERE table_schema = %[1]s
		UNION ALL SELECT 'TABLE', table_name, column_name, privilege_type, grantee, is_grantable
			FROM information_schema.column_privileges WHERE table_schema = %[1]s`,
		syntax.QuoteText(c.Database), syntax.QuoteText(c.DatabasePattern()))
	grants := Grants{SeesAll: true, Patterns: map[string]string{}}
	add := func(on, name, column, privilege, grantee string, grantable bool) {
		if on == "" {
			grants.Patterns[grantee] = name
			name = ""
		}
		if slices.Contains(c.Server.Privileges(on), privilege) {
			grant := syntax.Grant{Privilege: privilege, Column: column, On: on, Name: name, Grantee: grantee, Grantable: grantable}
			grants.List = append(grants.List, grant)
		}
	}
	err := c.EachRow(ctx, query, func(row []string) {
		// The catalog quotes the two halves of an account, and escapes nothing.
		user, host, _ := strings.Cut(row[4][1:len(row[4])-1], "'@'")
		add(row[0], row[1], row[2], row[3], syntax.Grantee(user, host), row[5] == "YES")
	})
	// On MariaDB, a transaction that has read that table can have no more savepoints.
	if err != nil || c.IsNested() && c.Flavor == syntax.MariaDB {
		grants.SeesAll = false
		return grants, err
	}
	query = "SELECT routine_type, routine_name, user, host, upper(proc_priv) FROM mysql.procs_priv WHERE " + c.Here("db")
	err = c.EachRow(ctx, query, func(row []string) {
		for privilege := range strings.SplitSeq(row[4], ",") {
			add(row[0], row[1], "", privilege, syntax.Grantee(row[2], row[3]), strings.Contains(row[4], "GRANT"))
		}
	})
	slices.SortFunc(grants.List, func(a, b syntax.Grant) int {
		return cmp.Or(cmp.Compare(a.On+" "+a.Name, b.On+" "+b.Name), cmp.Compare(a.Grantee, b.Grantee), cmp.Compare(a.Give(""), b.Give("")))
	})
	if IsDenied(err) {
		grants.SeesAll = false
		return grants, nil
	}
	return grants, err
}

// Accounts lists the users and roles as grantees, or is nil if this user may not see them.
func (c *Conn) Accounts(ctx context.Context) (accounts []string, err error) {
	err = c.EachRow(ctx, "SELECT user, host FROM mysql.user",
		func(row []string) { accounts = append(accounts, syntax.Grantee(row[0], row[1])) })
	if IsDenied(err) {
		return nil, nil
	}
	return accounts, err
}

// MayName fails unless this user may create an object with the definer.
func (c *Conn) MayName(ctx context.Context, definer string) error {
	if definer == "" || definer == syntax.Account(c.User) {
		return nil
	}
	held, err := c.Privileges(ctx)
	if err == nil && !held.OnServer("SUPER", "SET_ANY_DEFINER", "SET_USER_ID", "SET USER") {
		return fmt.Errorf("it runs as %s, and replacing it would change that; connect as that user, or as one who may name a DEFINER",
			definer)
	}
	return err
}
