package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Definition is the CREATE statement of a view, trigger or routine, taken apart
// as far as its name. The model holds it with no DEFINER and no database name.
type Definition struct {
	Kind           schema.ObjectKind
	Database, Name string
	Definer        string
	// Mode is the sql_mode of a trigger or routine, unless that is the factory's.
	Mode    string
	HasMode bool
	// options are a view's ALGORITHM and SQL SECURITY, unless they are the defaults.
	Algorithm, security string
	aggregate           bool
	// event, table and the two neighbours are a trigger's.
	Event, Table, Follows, Precedes string
	// Rest is what comes after all that.
	Rest string
}

var errNoDefinition = errors.New("its definition must be one CREATE VIEW, TRIGGER, FUNCTION or PROCEDURE statement")

func ParseDefinition(sql string) (d Definition, err error) {
	if found := settingComment.FindStringSubmatch(sql); found != nil && found[1] == "sql_mode" {
		d.Mode, d.HasMode = found[2], true
	}
	c := sqltext.MySQL.Cursor(sql)
	for len(c.Rest) > 0 && c.Rest[len(c.Rest)-1].Is(";") {
		c.Rest = c.Rest[:len(c.Rest)-1]
	}
	if !c.Accept("CREATE") {
		return d, errNoDefinition
	}
	c.Accept("OR", "REPLACE")
	if c.Accept("ALGORITHM") {
		d.Algorithm = strings.TrimPrefix(strings.ToUpper(c.Value().Text), "UNDEFINED")
	}
	if c.Accept("DEFINER", "=") {
		d.Definer = Quote(c.Next().Value())
		if c.Accept("@") { // it is printed with the quotes of its sql_mode
			d.Definer += "@" + Quote(c.Next().Value())
		}
		if !c.AtAny(AfterDefiner()...) {
			c.Until(AfterDefiner()...)
		}
	}
	if c.Accept("SQL", "SECURITY") {
		d.security = strings.TrimPrefix(strings.ToUpper(c.Next().Text), "DEFINER")
	}
	d.aggregate = c.Accept("AGGREGATE")
	if d.Kind = schema.ObjectKind(strings.ToLower(c.Next().Text)); !slices.Contains(ObjectKinds(), d.Kind) {
		return d, errNoDefinition
	}
	c.Accept("IF", "NOT", "EXISTS")
	d.Database, d.Name = TakeName(c)
	if d.Kind == schema.Trigger {
		timing, event := c.Next(), c.Next()
		d.Event = strings.ToUpper(timing.Text + " " + event.Text)
		c.Accept("ON")
		_, d.Table = TakeName(c)
		if !timing.IsAny("BEFORE", "AFTER") || !event.IsAny("INSERT", "UPDATE", "DELETE") || !c.Accept("FOR", "EACH", "ROW") {
			return d, errors.New("a trigger starts CREATE TRIGGER name BEFORE|AFTER INSERT|UPDATE|DELETE ON table FOR EACH ROW")
		}
		if c.Accept("FOLLOWS") {
			d.Follows = c.Next().Value()
		} else if c.Accept("PRECEDES") {
			d.Precedes = c.Next().Value()
		}
	}
	if d.Rest = c.Remainder(); d.Rest == "" || d.IsRoutine() && !c.Peek().Is("(") {
		return d, errNoDefinition
	}
	return d, nil
}

func AfterDefiner() []string {
	return []string{"SQL", "VIEW", "TRIGGER", "FUNCTION", "PROCEDURE", "AGGREGATE", "EVENT"}
}

func ObjectKinds() []schema.ObjectKind {
	return []schema.ObjectKind{schema.View, schema.Trigger, schema.Function, schema.Procedure}
}

func (d Definition) IsRoutine() bool { return d.Kind == schema.Function || d.Kind == schema.Procedure }

// String is the definition as the model holds it.
func (d Definition) String() string { return d.Statement("CREATE", "") }

func (d Definition) Statement(verb, definer string) string {
	head := spell.Words(spell.When(d.HasMode, "/* sql_mode="+d.Mode+" */"), verb, spell.When(d.Algorithm != "", "ALGORITHM="+d.Algorithm),
		spell.When(definer != "", "DEFINER="+definer), spell.When(d.security != "", "SQL SECURITY "+d.security),
		spell.When(d.aggregate, "AGGREGATE"), strings.ToUpper(string(d.Kind)), Quote(d.Name))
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

// SetMode records an sql_mode, less the words that this server does not know.
func (s Server) SetMode(d *Definition, mode string) {
	foreign := map[Flavor][]string{
		MySQL:   {"NO_AUTO_CREATE_USER", "NO_FIELD_OPTIONS", "NO_KEY_OPTIONS", "NO_TABLE_OPTIONS", "TIME_ROUND_FRACTIONAL"},
		MariaDB: {"TIME_TRUNCATE_FRACTIONAL"},
	}[s.Flavor]
	d.Mode = strings.Join(slices.DeleteFunc(strings.Split(mode, ","), func(word string) bool { return slices.Contains(foreign, word) }), ",")
	if d.HasMode = s.Flavor == Either || d.Mode != s.FactoryMode(); !d.HasMode {
		d.Mode = ""
	}
}

// routineParts splits what follows a routine's name. The characteristics are
// sorted, and lack those that are the defaults.
func (s Server) routineParts(rest string) (parameters string, returns schema.Column, characteristics []string, body string) {
	c := sqltext.MySQL.Cursor(rest)
	parameters = c.Span(c.Group())
	if c.Accept("RETURNS") {
		returns.Type = s.ParseType(c)
		if c.Accept("CHARSET") || c.Accept("CHARACTER", "SET") {
			returns.Charset = CanonicalCharset(c.Next().Value())
		}
		if c.Accept("COLLATE") {
			returns.Collation = CanonicalCollation(c.Next().Value())
		}
		if returns.Type.Kind == schema.JSON && s.Flavor == MariaDB {
			returns.Type = NeutralType(schema.Type{Kind: schema.Text}, 0)
		}
	}
	for {
		start := c.Rest
		switch {
		case c.Accept("LANGUAGE", "SQL"), c.Accept("NOT", "DETERMINISTIC"), c.Accept("CONTAINS", "SQL"), c.Accept("SQL", "SECURITY", "DEFINER"):
		case c.Accept("COMMENT"):
			characteristics = append(characteristics, "COMMENT "+StoredComment(c.Next().Value()))
		case c.Accept("DETERMINISTIC"), c.Accept("NO", "SQL"), c.Accept("READS", "SQL", "DATA"), c.Accept("MODIFIES", "SQL", "DATA"),
			c.Accept("SQL", "SECURITY", "INVOKER"):
			characteristics = append(characteristics, strings.ToUpper(start[0].Text))
		default:
			slices.Sort(characteristics)
			return parameters, returns, characteristics, c.Remainder()
		}
	}
}

// SameRoutine allows for the server's respelling of what precedes the body.
func (s Server) SameRoutine(wanted, stored string) bool {
	parameters, returns, characteristics, body := s.routineParts(wanted)
	oldParameters, oldReturns, oldCharacteristics, oldBody := s.routineParts(stored)
	unstatedOrSame := func(a, b string) bool { return a == "" || b == "" || a == b }
	return sqltext.MySQL.Equivalent(parameters, oldParameters) && sqltext.MySQL.Equivalent(body, oldBody) && slices.Equal(characteristics, oldCharacteristics) &&
		returns.Type.Equal(oldReturns.Type) && unstatedOrSame(returns.Charset, oldReturns.Charset) && unstatedOrSame(returns.Collation, oldReturns.Collation)
}

// CheckSingle refuses a definition that holds a second statement. Our own
// connections would not run one, but the mysql client would.
func (s Server) CheckSingle(d Definition) error {
	body := d.Rest
	if d.IsRoutine() {
		_, _, _, body = s.routineParts(d.Rest)
	}
	in, err := sqltext.MySQL.Tokenize(d.Rest)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(in, func(t sqltext.Token) bool { return t.IsAny(`\`, "/*!", "/*M!") }) {
		return errors.New("its definition may hold neither a backslash outside quotes nor a versioned comment")
	}
	// A semicolon ends the statement unless a block is open. A block opens where a
	// statement starts, and its END comes after a semicolon or its condition.
	blocks := []string{"BEGIN", "IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"}
	in = sqltext.MySQL.Tokens(body)
	first := sqltext.At(in, 0)
	if sqltext.At(in, 1).Is(":") {
		first = sqltext.At(in, 2)
	}
	depth, outermost := 0, strings.ToUpper(first.Text)
	for i, token := range in {
		before, after := sqltext.At(in, i-1), sqltext.At(in, i+1)
		switch {
		case d.Kind == schema.View || !slices.Contains(blocks, outermost):
		case token.Is(outermost) && !before.IsAny(".", "END"):
			depth++
		case token.Is("END") && (after.Is(outermost) || outermost == "BEGIN" && before.IsAny(";", "BEGIN", "ATOMIC") && !after.IsAny(blocks...)):
			depth--
		}
		if token.Is(";") && depth <= 0 {
			return fmt.Errorf("its definition must be one statement, and goes on after %q", body[max(token.Start-30, 0):token.End()])
		}
	}
	return nil
}

// DefinitionOf parses an object that Inspect or Normalize has given.
func DefinitionOf(object *schema.Object) Definition {
	d, _ := ParseDefinition(object.Definition)
	d.Table = object.Table
	return d
}
