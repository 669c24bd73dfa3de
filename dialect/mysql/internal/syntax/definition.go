package syntax

import (
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Definition is the CREATE statement of a view, trigger, routine or event, taken apart
// as far as its name. The model holds it with no DEFINER and no database name.
type Definition struct {
	Kind           schema.ObjectKind
	Database, Name string
	Definer        string
	Session
	// Algorithm and security are a view's, unless they are the defaults.
	Algorithm, security string
	aggregate           bool
	// Event, Table and the two neighbours are a trigger's.
	Event, Table, Follows, Precedes string
	// Rest is what comes after all that.
	Rest string
}

// Session is the settings that an object was created under, and goes on running under.
type Session struct {
	// Mode is the sql_mode, unless that is the server's default.
	Mode    string
	HasMode bool
	// Client is character_set_client and Collation is collation_connection, unless they are what SET NAMES utf8mb4 gives.
	Client, Collation string
	// TimeZone is an event's. If it is empty, the event takes the server's.
	TimeZone string
}

// Comments spells the settings as they go before a statement.
func (s Session) Comments() string {
	return spell.Words(spell.When(s.HasMode, "/* sql_mode="+s.Mode+" */"), spell.Around("/* time_zone=", s.TimeZone, " */"),
		spell.Around("/* character_set_client=", s.Client, " */"), spell.Around("/* collation_connection=", s.Collation, " */"))
}

func sessionOf(sql string) (s Session) {
	settings, _ := leadingSettings(sql)
	for _, setting := range settings {
		switch setting.Name {
		case "sql_mode":
			s.Mode = setting.Value
			s.HasMode = true
		case "time_zone":
			s.TimeZone = setting.Value
		case "character_set_client":
			s.Client = setting.Value
		case "collation_connection":
			s.Collation = setting.Value
		}
	}
	return s
}

// Lexicon is how the server reads SQL under these settings.
func (s Session) Lexicon() *sqltext.Lexicon {
	if !strings.Contains(s.Mode, "NO_BACKSLASH_ESCAPES") {
		return sqltext.MySQL
	}
	lexicon := *sqltext.MySQL
	lexicon.Backslashes = false
	return &lexicon
}

// WithMode returns the settings with an sql_mode, less the words that this server does not know.
func (s Server) WithMode(session Session, mode string) Session {
	session.Mode = s.KnownMode(mode)
	session.HasMode = s.Flavor == Either || session.Mode != s.FactoryMode()
	if !session.HasMode {
		session.Mode = ""
	}
	return session
}

// KnownMode removes from an sql_mode the words that only the other server knows.
func (s Server) KnownMode(mode string) string {
	var foreign []string
	switch s.Flavor {
	case MySQL:
		foreign = []string{
			"NO_AUTO_CREATE_USER", "NO_FIELD_OPTIONS", "NO_KEY_OPTIONS", "NO_TABLE_OPTIONS", "TIME_ROUND_FRACTIONAL",
			"DB2", "MAXDB", "MSSQL", "MYSQL323", "MYSQL40", "POSTGRESQL", // names for sets of modes that are listed beside them
		}
	case MariaDB:
		foreign = []string{"TIME_TRUNCATE_FRACTIONAL"}
	}
	return strings.Join(slices.DeleteFunc(strings.Split(mode, ","), func(word string) bool { return slices.Contains(foreign, word) }), ",")
}

// WithText returns the settings with a client's character set and a collation.
func (s Server) WithText(session Session, client, collation string) Session {
	session.Client = CanonicalCharset(client)
	if session.Client == "utf8mb4" {
		session.Client = ""
	}
	session.Collation = CanonicalCollation(collation)
	if session.Collation == s.Charsets["utf8mb4"].Collation {
		session.Collation = ""
	}
	return session
}

var errNoDefinition = errors.New("its definition must be one CREATE VIEW, TRIGGER, FUNCTION, PROCEDURE or EVENT statement")

// ParseDefinition takes a CREATE statement apart, with the settings in the comments before it.
func ParseDefinition(sql string) (d Definition, err error) {
	d.Session = sessionOf(sql)
	c := d.Lexicon().Cursor(sql)
	for len(c.Rest) > 0 && c.Rest[len(c.Rest)-1].Is(";") {
		c.Rest = c.Rest[:len(c.Rest)-1]
	}
	if !c.Accept("CREATE") {
		return d, errNoDefinition
	}
	d.parseOptions(c)
	d.Kind = schema.ObjectKind(strings.ToLower(c.Next().Text))
	if !slices.Contains(ObjectKinds(), d.Kind) {
		return d, errNoDefinition
	}
	c.Accept("IF", "NOT", "EXISTS")
	d.Database, d.Name = TakeName(c)
	if d.Kind == schema.Trigger && !d.parseTrigger(c) {
		return d, errors.New("a trigger starts CREATE TRIGGER name BEFORE|AFTER INSERT|UPDATE|DELETE ON table FOR EACH ROW")
	}
	d.Rest = c.Remainder()
	if d.Rest == "" || d.IsRoutine() && !c.At("(") || d.Kind == schema.Event && !c.At("ON", "SCHEDULE") {
		return d, errNoDefinition
	}
	return d, nil
}

// parseOptions reads what comes between CREATE and the kind of object.
func (d *Definition) parseOptions(c *sqltext.Cursor) {
	c.Accept("OR", "REPLACE")
	if c.Accept("ALGORITHM") {
		d.Algorithm = strings.TrimPrefix(strings.ToUpper(c.Value().Text), "UNDEFINED")
	}
	if c.Accept("DEFINER", "=") {
		d.Definer = Quote(c.Next().Value())
		if c.Accept("@") { // it is printed with the quotes of its sql_mode
			d.Definer += "@" + Quote(c.Next().Value())
		}
		c.SkipTo(AfterDefiner()...)
	}
	if c.Accept("SQL", "SECURITY") {
		d.security = strings.TrimPrefix(strings.ToUpper(c.Next().Text), "DEFINER")
	}
	d.aggregate = c.Accept("AGGREGATE")
}

// parseTrigger reads what comes between a trigger's name and its body.
func (d *Definition) parseTrigger(c *sqltext.Cursor) (ok bool) {
	timing := c.Next()
	event := c.Next()
	d.Event = strings.ToUpper(timing.Text + " " + event.Text)
	c.Accept("ON")
	_, d.Table = TakeName(c)
	if !timing.IsAny("BEFORE", "AFTER") || !event.IsAny("INSERT", "UPDATE", "DELETE") || !c.Accept("FOR", "EACH", "ROW") {
		return false
	}
	if c.Accept("FOLLOWS") {
		d.Follows = c.Next().Value()
	} else if c.Accept("PRECEDES") {
		d.Precedes = c.Next().Value()
	}
	return true
}

// AfterDefiner lists the words that can follow a DEFINER clause.
func AfterDefiner() []string {
	return []string{"SQL", "VIEW", "TRIGGER", "FUNCTION", "PROCEDURE", "AGGREGATE", "EVENT", "PACKAGE", "JSON"}
}

// ObjectKinds lists the kinds of object that are managed.
func ObjectKinds() []schema.ObjectKind {
	return []schema.ObjectKind{schema.View, schema.Trigger, schema.Function, schema.Procedure, schema.Event}
}

// IsRoutine reports whether it is a function or a procedure.
func (d Definition) IsRoutine() bool { return d.Kind == schema.Function || d.Kind == schema.Procedure }

// String is the definition as the model holds it.
func (d Definition) String() string { return d.Statement("CREATE", "") }

// Statement is the definition after a verb such as CREATE OR REPLACE. With no definer, the connected user becomes that.
func (d Definition) Statement(verb, definer string) string {
	head := spell.Words(d.Comments(), verb, spell.Around("ALGORITHM=", d.Algorithm, ""), spell.Around("DEFINER=", definer, ""),
		spell.Around("SQL SECURITY ", d.security, ""), spell.When(d.aggregate, "AGGREGATE"), strings.ToUpper(string(d.Kind)), Quote(d.Name))
	switch {
	case d.IsRoutine():
		return head + d.Rest
	case d.Kind == schema.Trigger:
		return spell.Words(head, d.Event, "ON", Quote(d.Table), "FOR EACH ROW", spell.When(d.Follows != "", "FOLLOWS "+Quote(d.Follows)),
			spell.When(d.Precedes != "", "PRECEDES "+Quote(d.Precedes)), d.Rest)
	default:
		return head + " " + d.Rest
	}
}

// DefinitionOf parses an object that Inspect or Normalize has given.
func DefinitionOf(object *schema.Object) Definition {
	d, _ := ParseDefinition(object.Definition)
	d.Table = object.Table
	return d
}

// FoldID gives one form to the names that the server takes for one routine or event.
func FoldID(id schema.ObjectID) schema.ObjectID {
	if id.Kind == schema.Function || id.Kind == schema.Procedure || id.Kind == schema.Event {
		id.Name.Name = sqltext.MySQL.Fold(id.Name.Name)
	}
	return id
}
