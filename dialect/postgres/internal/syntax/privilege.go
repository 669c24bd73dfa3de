package syntax

import (
	"cmp"
	"errors"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Public stands for every role.
const Public = "PUBLIC"

// Privilege is a [schema.Grant] or a [schema.Revoke], taken apart. The object's
// arguments have one of these forms, in which the default schema has no name:
//
//	SELECT                       of its table
//	SELECT ("price")             of a column of that
//	USAGE ON SEQUENCE ("id")     of the sequence that numbers a column of that
//	EXECUTE ON ROUTINE "f"(text) and likewise SEQUENCE, TYPE and SCHEMA
//	SELECT ON NEW TABLES IN SCHEMA "audit" FOR ROLE "owner"
type Privilege struct {
	// What is a keyword such as SELECT, and Class one such as TABLE, or TABLES for those yet to be made.
	What, Class string
	// On is the table or object, of which Column or Signature may say more. For a schema it has only a Namespace.
	On                schema.Name
	Column, Signature string
	// ForNew marks a default privilege. It holds for what Creator makes, in one schema if InSchema is set.
	ForNew, InSchema bool
	Creator          string

	Role             string
	Revoked, MayPass bool
}

// Object returns the privilege as the model has it. Its definition is for people: statements are made from the rest.
func (p Privilege) Object(s *schema.Schema, home string) schema.Object {
	object := schema.Object{Kind: schema.Grant, Namespace: p.On.Namespace, Name: p.Role, Arguments: p.arguments()}
	if p.Revoked {
		object.Kind = schema.Revoke
	}
	if p.Class == "TABLE" || p.Column != "" {
		object.Table = p.On.Name
	}
	if p.On.Name != "" {
		object.DependsOn = []schema.Name{p.On}
	}
	object.Definition = p.Statement(s, home, p.Clause())
	return object
}

func (p Privilege) arguments() string {
	namespace := spell.When(p.On.Namespace != "", lexicon.Quote(p.On.Namespace))
	switch {
	case p.ForNew:
		return spell.Words(p.What, "ON NEW", p.Class, spell.When(p.InSchema, "IN SCHEMA"), namespace, p.forRole())
	case p.Class == "TABLE":
		return p.Clause()
	case p.Column != "":
		return p.What + " ON SEQUENCE (" + lexicon.Quote(p.Column) + ")"
	case p.Class == "SCHEMA":
		return spell.Words(p.What, "ON SCHEMA", namespace)
	default:
		return p.What + " ON " + p.Class + " " + lexicon.QuoteName(p.On) + p.Signature
	}
}

func (p Privilege) forRole() string {
	return spell.When(p.Creator != "", "FOR ROLE "+lexicon.Quote(p.Creator))
}

// Clause is the privilege as GRANT lists it.
func (p Privilege) Clause() string {
	return p.What + spell.When(p.Class == "TABLE" && p.Column != "", " ("+lexicon.Quote(p.Column)+")")
}

// Statement gives or revokes a list of clauses, on what this privilege is on in s.
func (p Privilege) Statement(s *schema.Schema, home, clauses string) string {
	role := Public
	if p.Role != Public {
		role = lexicon.Quote(p.Role)
	}
	namespace := lexicon.Quote(cmp.Or(p.On.Namespace, home))
	var lead, name string
	switch {
	case p.ForNew:
		lead = spell.Words("ALTER DEFAULT PRIVILEGES", p.forRole(), spell.When(p.InSchema, "IN SCHEMA "+namespace))
	case p.Class == "SCHEMA":
		name = namespace
	case p.Class == "SEQUENCE" && p.Column != "":
		name = lexicon.QuoteName(p.sequenceIn(s))
	default:
		name = lexicon.QuoteName(p.On) + p.Signature
	}
	if p.Revoked {
		return spell.Words(lead, "REVOKE", clauses, "ON", p.Class, name, "FROM", role)
	}
	return spell.Words(lead, "GRANT", clauses, "ON", p.Class, name, "TO", role, spell.When(p.MayPass, "WITH GRANT OPTION"))
}

func (p Privilege) sequenceIn(s *schema.Schema) schema.Name {
	var options schema.PostgresColumn
	if table := s.Table(p.On); table != nil && table.Column(p.Column) != nil {
		options = table.Column(p.Column).Options.Postgres.Get()
	}
	return SequenceName(p.On, p.Column, options)
}

var errPrivilege = errors.New(`its arguments must be one privilege, such as SELECT with a table, or EXECUTE ON ROUTINE "f"(text)`)

// ParsePrivilege reads what [Privilege.Object] gives.
func ParsePrivilege(object *schema.Object) (Privilege, error) {
	p := Privilege{
		Class: "TABLE", On: TableOf(object), Role: object.Name, Revoked: object.Kind == schema.Revoke,
		MayPass: lexicon.Has(object.Definition, "WITH GRANT OPTION"),
	}
	c := lexicon.Cursor(object.Arguments)
	what := c.Next()
	p.What = strings.ToUpper(what.Text)
	if c.Accept("ON") {
		p.ForNew = c.Accept("NEW")
		p.Class = strings.ToUpper(c.Next().Text)
	}
	switch {
	case object.Table != "":
		p.Column = lexicon.NameOf(sqltext.At(c.Group(), 0))
	case p.ForNew:
		p.InSchema = c.Accept("IN", "SCHEMA")
		if !c.At("FOR") {
			p.On.Namespace = lexicon.NameOf(c.Next())
		}
		if c.Accept("FOR", "ROLE") {
			p.Creator = lexicon.NameOf(c.Next())
		}
	case p.Class == "SCHEMA":
		p.On.Namespace = lexicon.NameOf(c.Next())
	default:
		namespace, name := c.Name()
		p.On = schema.Name{Namespace: lexicon.NameOf(namespace), Name: lexicon.NameOf(name)}
		if p.Class == "ROUTINE" {
			p.Signature = "(" + c.Span(c.Group()) + ")"
		}
	}
	if what.Kind != sqltext.Word || !c.Done() || !sqltext.At(lexicon.Tokens(p.Class), 0).IsAny(privilegeClasses...) {
		return p, errPrivilege
	}
	return p, lexicon.CheckClause(p.Signature)
}

var privilegeClasses = []string{"TABLE", "SEQUENCE", "ROUTINE", "TYPE", "SCHEMA", "TABLES", "SEQUENCES", "FUNCTIONS", "TYPES", "SCHEMAS"}

// Grantable is something that a privilege can be on. Part is a column or a signature.
type Grantable struct {
	Class string
	On    schema.Name
	Part  string
}

// Grantable returns what must exist for the privilege to.
func (p Privilege) Grantable() Grantable {
	if p.ForNew {
		return Grantable{Class: "SCHEMA", On: p.On}
	}
	return Grantable{p.Class, p.On, p.Column + p.Signature}
}

// Grantables tells the kind of each thing in a schema that a privilege can be on. A table's is "table".
// The columns of views and partitions are not in the model, so every name in what defines them counts as one.
func Grantables(s *schema.Schema) map[Grantable]schema.ObjectKind {
	const table = "table"
	kinds := map[Grantable]schema.ObjectKind{
		{Class: "SCHEMA"}: schema.Namespace, {Class: "SCHEMA", On: schema.Name{Namespace: "public"}}: schema.Namespace,
	}
	for i := range s.Tables {
		kinds[Grantable{"TABLE", s.Tables[i].ID(), ""}] = table
	}
	columns := map[string]bool{}
	EachColumn(s, func(t *schema.Table, column *schema.Column) {
		columns[column.Name] = true
		kinds[Grantable{"TABLE", t.ID(), column.Name}] = table
		if column.AutoIncrement {
			kinds[Grantable{"SEQUENCE", t.ID(), column.Name}] = table
		}
	})
	for _, object := range append(ImpliedObjects(s), s.Objects...) {
		name := object.ID().Name
		switch {
		case IsView(&object):
			kinds[Grantable{"TABLE", name, ""}] = object.Kind
			for _, token := range lexicon.Tokens(object.Definition) {
				kinds[Grantable{"TABLE", name, lexicon.NameOf(token)}] = object.Kind
			}
		case object.Kind == schema.Partition:
			kinds[Grantable{"TABLE", name, ""}] = object.Kind
		case IsRoutine(&object):
			kinds[Grantable{"ROUTINE", name, "(" + object.Arguments + ")"}] = object.Kind
			kinds[Grantable{"ROUTINE", name, ""}] = object.Kind
		case IsType(&object):
			kinds[Grantable{"TYPE", name, ""}] = object.Kind
		case object.Kind == schema.Sequence:
			kinds[Grantable{"SEQUENCE", name, ""}] = object.Kind
		case object.Kind == schema.Namespace:
			kinds[Grantable{Class: "SCHEMA", On: schema.Name{Namespace: object.Name}}] = object.Kind
		}
	}
	for _, object := range s.Objects {
		on := Grantable{"TABLE", TableOf(&object), ""}
		if p, err := ParsePrivilege(&object); object.IsPrivilege() && err == nil && kinds[on] == schema.Partition && columns[p.Column] {
			kinds[p.Grantable()] = schema.Partition
		}
	}
	return kinds
}

// HasPrivileges reports whether a schema has any grant or revoke.
func HasPrivileges(s *schema.Schema) bool {
	for i := range s.Objects {
		if s.Objects[i].IsPrivilege() {
			return true
		}
	}
	return false
}
