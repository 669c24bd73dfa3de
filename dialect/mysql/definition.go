package mysql

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// definition is the CREATE statement of a view, trigger or routine, taken apart
// as far as its name. The model holds it with no DEFINER and no database name.
type definition struct {
	kind           schema.ObjectKind
	database, name string
	definer        string
	// mode is the sql_mode of a trigger or routine, unless that is the factory's.
	mode    string
	hasMode bool
	// options are a view's ALGORITHM and SQL SECURITY, unless they are the defaults.
	algorithm, security string
	aggregate           bool
	// event, table and the two neighbours are a trigger's.
	event, table, follows, precedes string
	// rest is what comes after all that.
	rest string
}

// A statement that needs a session setting starts with it in a comment. Apply
// and Script act on it; anything else that runs the statement is still safe.
var settingComment = regexp.MustCompile(`^\s*/\* (sql_mode|foreign_key_checks|time_zone)=([\w,/:+-]*) \*/\s*`)

const unchecked = "/* foreign_key_checks=0 */ "

// splitSettings returns the settings that a statement runs under, and the rest of it.
func (s server) splitSettings(sql string) ([]setting, string) {
	if found := settingComment.FindStringSubmatch(sql); found != nil {
		if found[1] != "foreign_key_checks" {
			found[2] = quoteText(found[2])
		}
		return []setting{{found[1], found[2]}}, sql[len(found[0]):]
	}
	if d, err := parseDefinition(sql); err == nil && d.kind != schema.View {
		mode := quoteText(s.factoryMode())
		if s.flavor == either {
			mode = forEach(mode, quoteText(server{flavor: mariaDB}.factoryMode()))
		}
		return []setting{{"sql_mode", mode}}, sql
	}
	return nil, sql
}

var errNoDefinition = errors.New("its definition must be one CREATE VIEW, TRIGGER, FUNCTION or PROCEDURE statement")

func parseDefinition(sql string) (d definition, err error) {
	if found := settingComment.FindStringSubmatch(sql); found != nil && found[1] == "sql_mode" {
		d.mode, d.hasMode = found[2], true
	}
	c := newCursor(sql)
	for len(c.Rest) > 0 && c.Rest[len(c.Rest)-1].Is(";") {
		c.Rest = c.Rest[:len(c.Rest)-1]
	}
	if !c.Accept("CREATE") {
		return d, errNoDefinition
	}
	c.Accept("OR", "REPLACE")
	if c.Accept("ALGORITHM") {
		d.algorithm = strings.TrimPrefix(strings.ToUpper(c.value().Text), "UNDEFINED")
	}
	if c.Accept("DEFINER", "=") {
		d.definer = quote(c.Next().Value())
		if c.Accept("@") { // it is printed with the quotes of its sql_mode
			d.definer += "@" + quote(c.Next().Value())
		}
		if !c.AtAny(afterDefiner()...) {
			c.until(afterDefiner()...)
		}
	}
	if c.Accept("SQL", "SECURITY") {
		d.security = strings.TrimPrefix(strings.ToUpper(c.Next().Text), "DEFINER")
	}
	d.aggregate = c.Accept("AGGREGATE")
	if d.kind = schema.ObjectKind(strings.ToLower(c.Next().Text)); !slices.Contains(objectKinds(), d.kind) {
		return d, errNoDefinition
	}
	c.Accept("IF", "NOT", "EXISTS")
	d.database, d.name = c.name()
	if d.kind == schema.Trigger {
		timing, event := c.Next(), c.Next()
		d.event = strings.ToUpper(timing.Text + " " + event.Text)
		c.Accept("ON")
		_, d.table = c.name()
		if !isAny(timing, "BEFORE", "AFTER") || !isAny(event, "INSERT", "UPDATE", "DELETE") || !c.Accept("FOR", "EACH", "ROW") {
			return d, errors.New("a trigger starts CREATE TRIGGER name BEFORE|AFTER INSERT|UPDATE|DELETE ON table FOR EACH ROW")
		}
		if c.Accept("FOLLOWS") {
			d.follows = c.Next().Value()
		} else if c.Accept("PRECEDES") {
			d.precedes = c.Next().Value()
		}
	}
	if d.rest = c.remainder(); d.rest == "" || d.isRoutine() && !c.Peek().Is("(") {
		return d, errNoDefinition
	}
	return d, nil
}

func afterDefiner() []string {
	return []string{"SQL", "VIEW", "TRIGGER", "FUNCTION", "PROCEDURE", "AGGREGATE", "EVENT"}
}

func objectKinds() []schema.ObjectKind {
	return []schema.ObjectKind{schema.View, schema.Trigger, schema.Function, schema.Procedure}
}

func (d definition) isRoutine() bool { return d.kind == schema.Function || d.kind == schema.Procedure }

// String is the definition as the model holds it.
func (d definition) String() string { return d.statement("CREATE", "") }

func (d definition) statement(verb, definer string) string {
	head := spell.Words(spell.When(d.hasMode, "/* sql_mode="+d.mode+" */"), verb, spell.When(d.algorithm != "", "ALGORITHM="+d.algorithm),
		spell.When(definer != "", "DEFINER="+definer), spell.When(d.security != "", "SQL SECURITY "+d.security),
		spell.When(d.aggregate, "AGGREGATE"), strings.ToUpper(string(d.kind)), quote(d.name))
	switch {
	case d.isRoutine():
		return head + d.rest
	case d.kind == schema.Trigger:
		return spell.Words(head, d.event, "ON", quote(d.table), "FOR EACH ROW", spell.When(d.follows != "", "FOLLOWS "+quote(d.follows)),
			spell.When(d.precedes != "", "PRECEDES "+quote(d.precedes)), d.rest)
	default:
		return head + " " + d.rest
	}
}

// setMode records an sql_mode, less the words that this server does not know.
func (s server) setMode(d *definition, mode string) {
	foreign := map[flavor][]string{
		mySQL:   {"NO_AUTO_CREATE_USER", "NO_FIELD_OPTIONS", "NO_KEY_OPTIONS", "NO_TABLE_OPTIONS", "TIME_ROUND_FRACTIONAL"},
		mariaDB: {"TIME_TRUNCATE_FRACTIONAL"},
	}[s.flavor]
	d.mode = strings.Join(slices.DeleteFunc(strings.Split(mode, ","), func(word string) bool { return slices.Contains(foreign, word) }), ",")
	if d.hasMode = s.flavor == either || d.mode != s.factoryMode(); !d.hasMode {
		d.mode = ""
	}
}

// routineParts splits what follows a routine's name. The characteristics are
// sorted, and lack those that are the defaults.
func (s server) routineParts(rest string) (parameters string, returns schema.Column, characteristics []string, body string) {
	c := newCursor(rest)
	parameters = c.span(c.Group())
	if c.Accept("RETURNS") {
		returns.Type = s.parseType(c)
		if c.Accept("CHARSET") || c.Accept("CHARACTER", "SET") {
			returns.Charset = canonicalCharset(c.Next().Value())
		}
		if c.Accept("COLLATE") {
			returns.Collation = canonicalCollation(c.Next().Value())
		}
		if returns.Type.Kind == schema.JSON && s.flavor == mariaDB {
			returns.Type = neutralType(schema.Type{Kind: schema.Text}, 0)
		}
	}
	for {
		start := c.Rest
		switch {
		case c.Accept("LANGUAGE", "SQL"), c.Accept("NOT", "DETERMINISTIC"), c.Accept("CONTAINS", "SQL"), c.Accept("SQL", "SECURITY", "DEFINER"):
		case c.Accept("COMMENT"):
			characteristics = append(characteristics, "COMMENT "+storedComment(c.Next().Value()))
		case c.Accept("DETERMINISTIC"), c.Accept("NO", "SQL"), c.Accept("READS", "SQL", "DATA"), c.Accept("MODIFIES", "SQL", "DATA"),
			c.Accept("SQL", "SECURITY", "INVOKER"):
			characteristics = append(characteristics, strings.ToUpper(start[0].Text))
		default:
			slices.Sort(characteristics)
			return parameters, returns, characteristics, c.remainder()
		}
	}
}

// sameRoutine allows for the server's respelling of what precedes the body.
func (s server) sameRoutine(wanted, stored string) bool {
	parameters, returns, characteristics, body := s.routineParts(wanted)
	oldParameters, oldReturns, oldCharacteristics, oldBody := s.routineParts(stored)
	unstatedOrSame := func(a, b string) bool { return a == "" || b == "" || a == b }
	return equivalent(parameters, oldParameters) && equivalent(body, oldBody) && slices.Equal(characteristics, oldCharacteristics) &&
		returns.Type.Equal(oldReturns.Type) && unstatedOrSame(returns.Charset, oldReturns.Charset) && unstatedOrSame(returns.Collation, oldReturns.Collation)
}

// checkSingle refuses a definition that holds a second statement. Our own
// connections would not run one, but the mysql client would.
func (s server) checkSingle(d definition) error {
	body := d.rest
	if d.isRoutine() {
		_, _, _, body = s.routineParts(d.rest)
	}
	in, err := sqltext.Tokenize(schema.MySQL, d.rest)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(in, func(t sqltext.Token) bool { return isAny(t, `\`, "/*!", "/*M!") }) {
		return errors.New("its definition may hold neither a backslash outside quotes nor a versioned comment")
	}
	// A semicolon ends the statement unless a block is open. A block opens where a
	// statement starts, and its END comes after a semicolon or its condition.
	blocks := []string{"BEGIN", "IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"}
	in = tokenize(body)
	first := at(in, 0)
	if at(in, 1).Is(":") {
		first = at(in, 2)
	}
	depth, outermost := 0, strings.ToUpper(first.Text)
	for i, token := range in {
		before, after := at(in, i-1), at(in, i+1)
		switch {
		case d.kind == schema.View || !slices.Contains(blocks, outermost):
		case token.Is(outermost) && !isAny(before, ".", "END"):
			depth++
		case token.Is("END") && (after.Is(outermost) || outermost == "BEGIN" && isAny(before, ";", "BEGIN", "ATOMIC") && !isAny(after, blocks...)):
			depth--
		}
		if token.Is(";") && depth <= 0 {
			return fmt.Errorf("its definition must be one statement, and goes on after %q", body[max(token.Start-30, 0):token.End()])
		}
	}
	return nil
}

// startsTable reports whether a table's name may follow the token.
func startsTable(token sqltext.Token) bool {
	return isAny(token, "FROM", "JOIN", "STRAIGHT_JOIN", "INTO", "UPDATE", "INSERT", "REPLACE", "TABLE", "CALL")
}

// unqualify removes the database's name from before the names of its own tables
// and objects, so that a copy of the SQL does not reach back into the original.
func unqualify(sql, database string, isOwn func(name string) bool) string {
	if !strings.Contains(sql, database) {
		return sql
	}
	isDatabase := func(token sqltext.Token) bool { return token.IsName() && token.Value() == database }
	// A table or an alias may have the database's name.
	in, ambiguous := tokenize(sql), false
	for i, token := range in {
		ambiguous = ambiguous || isDatabase(token) && !at(in, i+1).Is(".")
	}
	return rewrite(sql, func(in tokens, i int) (edit, bool) {
		before, name := at(in, i-1), at(in, i+2)
		if !isDatabase(in[i]) || before.Is(".") || !at(in, i+1).Is(".") || !name.IsName() || !isOwn(name.Value()) {
			return edit{}, false
		}
		return edit{in[i].Start, name.Start, ""}, !ambiguous || isAny(at(in, i+3), ".", "(") || startsTable(before) ||
			isAny(before, "EXISTS", "REFERENCES", "TABLES", "VIEW", "TRIGGER") || before.Is("ON") && at(in, i+3).Is("FOR")
	})
}

// ownNames is the set of the tables, views and routines of a schema.
func ownNames(s *schema.Schema) map[string]bool {
	own := make(map[string]bool, len(s.Tables))
	for i := range s.Tables {
		own[s.Tables[i].Name] = true
	}
	for i := range s.Objects {
		if s.Objects[i].Kind != schema.Trigger {
			own[s.Objects[i].Name] = true
		}
	}
	return own
}

// dependencies lists what a definition reads, writes or calls.
func (d definition) dependencies(own map[string]bool) []schema.Name {
	found := []string{d.table, d.follows}
	in := tokenize(d.rest)
	for i, token := range in {
		before, after := at(in, i-1), at(in, i+1)
		if token.IsName() && own[token.Value()] && token.Value() != d.name && !before.Is(".") &&
			(startsTable(before) || after.Is("(") || isAny(before, "(", ",") && !after.Is(".")) {
			found = append(found, token.Value())
		}
	}
	slices.Sort(found)
	var names []schema.Name
	for _, name := range slices.Compact(found) {
		if name != "" {
			names = append(names, schema.Name{Name: name})
		}
	}
	return names
}
