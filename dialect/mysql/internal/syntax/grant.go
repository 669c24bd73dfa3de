package syntax

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Grant is one privilege of one account, on the database or on something in it.
type Grant struct {
	Privilege, Column string
	// On is TABLE, which is also for a view, FUNCTION or PROCEDURE. It and Name are empty for the database.
	On, Name string
	// Grantee is a user or a role, with @ and its host unless that is any.
	Grantee   string
	Grantable bool
}

// Grantee names an account as [Grant.Grantee] does.
func Grantee(user, host string) string {
	if (host == "%" || host == "") && !strings.Contains(user, "@") {
		return user
	}
	return user + "@" + host
}

// Account turns `user@host`, or a bare user or role, into SQL.
func Account(text string) string {
	split := strings.LastIndex(text, "@")
	if split < 0 {
		return Quote(text)
	}
	return Quote(text[:split]) + "@" + Quote(text[split+1:])
}

// clause names the database as given. With *, that is the session's.
func (g Grant) clause(database string) string {
	target := database
	if g.On != "" {
		target = spell.Words(spell.When(g.On != "TABLE", g.On), Quote(g.Name))
	}
	return spell.Words(g.Privilege, spell.When(g.Column != "", "("+Quote(g.Column)+")"), "ON", target)
}

// Give is the GRANT statement. database is the SQL for a grant on the whole of it.
func (g Grant) Give(database string) string {
	return spell.Words("GRANT", g.clause(database), "TO", Account(g.Grantee), spell.When(g.Grantable, "WITH GRANT OPTION"))
}

// Revoke is the statement that takes back the privilege. It leaves the GRANT OPTION, which belongs to the [Grant.Level].
func (g Grant) Revoke(database string) string {
	return spell.Words("REVOKE", g.clause(database), "FROM", Account(g.Grantee))
}

// GrantOption is the privilege that lets an account pass on its others.
const GrantOption = "GRANT OPTION"

// Level is the right to pass on this privilege, and the account's others on the same thing.
func (g Grant) Level() Grant {
	return Grant{Privilege: GrantOption, On: g.On, Name: g.Name, Grantee: g.Grantee}
}

// Object is the grant as the model holds it.
func (g Grant) Object() schema.Object {
	object := schema.Object{Kind: schema.Grant, Name: g.Grantee, Definition: g.Give("*")}
	object.Arguments = g.Privilege + spell.Around(" (", g.Column, ")")
	switch g.On {
	case "":
		object.Arguments += " ON DATABASE"
		return object
	case "TABLE":
		object.Table = g.Name
	default:
		object.Arguments += " ON " + g.On + " " + g.Name
	}
	object.DependsOn = []schema.Name{{Name: g.Name}}
	return object
}

// Revocation is the object that says that the account must not have the privilege.
func (g Grant) Revocation() schema.Object {
	object := g.Object()
	object.Kind = schema.Revoke
	object.Definition = g.Revoke("*")
	return object
}

// Exists reports whether a schema has what the grant is on. The servers keep the grants of what is dropped or renamed.
func (g Grant) Exists(s *schema.Schema) bool {
	kind := schema.ObjectKind(strings.ToLower(g.On))
	switch g.On {
	case "":
		return true
	case "TABLE":
		if table := s.Table(schema.Name{Name: g.Name}); table != nil {
			return g.Column == "" || slices.ContainsFunc(table.Columns,
				func(c schema.Column) bool { return strings.EqualFold(c.Name, g.Column) })
		}
		kind = schema.View
	}
	return slices.ContainsFunc(s.Objects, func(o schema.Object) bool { return o.Kind == kind && o.Name == g.Name })
}

// GrantOf reads the object of a grant or a revocation. Its fields count before its text, since they follow a rename.
func (s Server) GrantOf(object *schema.Object) (Grant, error) {
	grants, database, err := s.ParseGrants(sqltext.MySQL, object.Definition)
	if err != nil || len(grants) != 1 || database != "" {
		return Grant{}, errors.New("its definition must be one GRANT or REVOKE, of one privilege, that names no database")
	}
	grant := grants[0]
	grant.Grantee = strings.TrimSuffix(object.Name, "@%")
	if strings.Contains(grant.Grantee, "@") {
		grant.Grantee = object.Name
	}
	if grant.On == "TABLE" {
		grant.Name = cmp.Or(object.Table, grant.Name)
	}
	return grant, nil
}

// Privileges lists those that the server has on a kind of thing, as in [Grant.On].
func (s Server) Privileges(on string) []string {
	routine := []string{"EXECUTE", "ALTER ROUTINE"}
	table := []string{
		"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "REFERENCES", "INDEX", "ALTER", "CREATE VIEW", "SHOW VIEW", "TRIGGER",
	}
	if s.Flavor == MariaDB {
		table = append(table, "DELETE HISTORY")
	}
	switch on {
	case "":
		return slices.Concat(table, routine, []string{"CREATE TEMPORARY TABLES", "LOCK TABLES", "CREATE ROUTINE", "EVENT"})
	case "TABLE":
		return table
	default:
		return routine
	}
}

// ErrNotOnObjects is for a GRANT or REVOKE of a role, or of everything that an account has.
var ErrNotOnObjects = errors.New("it has no ON")

// ParseGrants reads a GRANT or a REVOKE as single privileges, and returns the database that it names, if any.
func (s Server) ParseGrants(lexicon *sqltext.Lexicon, sql string) (grants []Grant, database string, err error) {
	c := lexicon.Cursor(sql)
	c.Next()
	c.Accept("IF", "EXISTS")
	privileges := sqltext.SplitList(c.Until("ON"))
	if !c.Accept("ON") {
		return nil, "", ErrNotOnObjects
	}
	target := Grant{On: "TABLE"}
	if c.AtAny("TABLE", "FUNCTION", "PROCEDURE") {
		target.On = strings.ToUpper(c.Next().Text)
	}
	database, target.Name = TakeName(c)
	if target.Name == "*" {
		target = Grant{}
	}
	if !c.Accept("TO") && !c.Accept("FROM") || c.Done() {
		return nil, "", errors.New("it names no account")
	}
	grantees := sqltext.SplitList(c.Until("WITH", "REQUIRE", "IGNORE", "AS", ";"))
	target.Grantable = sqltext.Find(c.Rest, GrantOption) < len(c.Rest)
	for _, grantee := range grantees {
		target.Grantee = granteeOf(c.Over(grantee))
		for _, privilege := range privileges {
			grants = append(grants, s.expand(target, c.Over(privilege))...)
		}
	}
	return grants, database, nil
}

func granteeOf(c *sqltext.Cursor) string {
	user := c.Next().Value()
	if !c.Accept("@") {
		return Grantee(user, "%")
	}
	host := c.Until("IDENTIFIED")
	if len(host) == 1 {
		return Grantee(user, strings.ToLower(host[0].Value()))
	}
	return Grantee(user, strings.ToLower(c.Span(host)))
}

// expand gives a grant for each column of a privilege, and for each privilege of ALL.
func (s Server) expand(target Grant, c *sqltext.Cursor) (grants []Grant) {
	var words []string
	for !c.Done() && !c.At("(") {
		words = append(words, strings.ToUpper(c.Next().Text))
	}
	privileges := []string{strings.Join(words, " ")}
	switch privileges[0] {
	case "ALL", "ALL PRIVILEGES":
		privileges = s.Privileges(target.On)
	case "USAGE":
		return nil
	}
	columns := c.Names()
	if len(columns) == 0 {
		columns = []string{""}
	}
	for _, target.Privilege = range privileges {
		for _, target.Column = range columns {
			grants = append(grants, target)
		}
	}
	return grants
}

// DatabasePattern is the name by which a grant is on this database and on no other.
func (s Server) DatabasePattern() string {
	if s.LiteralGrants {
		return s.Database
	}
	return strings.NewReplacer(`\`, `\\`, "_", `\_`, "%", `\%`).Replace(s.Database)
}

// OwnGrantee is the connected user as a grantee.
func (s Server) OwnGrantee() string {
	split := max(strings.LastIndex(s.User, "@"), 0)
	return Grantee(s.User[:split], strings.TrimPrefix(s.User[split:], "@"))
}
