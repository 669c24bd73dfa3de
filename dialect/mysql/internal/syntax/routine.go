package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// routine is what follows a routine's name, taken apart.
type routine struct {
	parameters string
	returns    schema.Column
	// characteristics are sorted, and lack those that are the defaults.
	characteristics []string
	body            string
}

func (s Server) parseRoutine(d Definition) (r routine) {
	c := d.Lexicon().Cursor(d.Rest)
	r.parameters = c.Span(c.Group())
	if c.Accept("RETURNS") {
		r.returns.Type = s.ParseType(c)
		if c.Accept("CHARSET") || c.Accept("CHARACTER", "SET") {
			r.returns.Charset = CanonicalCharset(c.Next().Value())
		}
		if c.Accept("COLLATE") {
			r.returns.Collation = CanonicalCollation(c.Next().Value())
		}
		if r.returns.Type.Kind == schema.JSON && s.Flavor == MariaDB {
			r.returns.Type = NeutralType(schema.Type{Kind: schema.Text}, 0)
		}
	}
	for {
		first := c.Peek()
		switch {
		case c.Accept("LANGUAGE", "SQL"), c.Accept("NOT", "DETERMINISTIC"), c.Accept("CONTAINS", "SQL"):
		case c.Accept("SQL", "SECURITY", "DEFINER"):
		case c.Accept("COMMENT"):
			r.characteristics = append(r.characteristics, "COMMENT "+StoredComment(c.Next().Value()))
		case c.Accept("DETERMINISTIC"), c.Accept("NO", "SQL"), c.Accept("READS", "SQL", "DATA"), c.Accept("MODIFIES", "SQL", "DATA"),
			c.Accept("SQL", "SECURITY", "INVOKER"):
			r.characteristics = append(r.characteristics, strings.ToUpper(first.Text))
		default:
			slices.Sort(r.characteristics)
			r.body = c.Remainder()
			return r
		}
	}
}

// SameRoutine allows for the server's respelling of what precedes the body.
func (s Server) SameRoutine(wanted, stored Definition) bool {
	a, b := s.parseRoutine(wanted), s.parseRoutine(stored)
	unstatedOrSame := func(a, b string) bool { return a == "" || b == "" || a == b }
	sameResult := a.returns.Type.Equal(b.returns.Type) &&
		unstatedOrSame(a.returns.Charset, b.returns.Charset) && unstatedOrSame(a.returns.Collation, b.returns.Collation)
	return sameResult && slices.Equal(a.characteristics, b.characteristics) &&
		wanted.Lexicon().Equivalent(a.parameters, b.parameters) && wanted.Lexicon().Equivalent(a.body, b.body)
}

// CheckSingle refuses a definition that holds a second statement. Our own
// connections would not run one, but the mysql client would.
func (s Server) CheckSingle(d Definition) error {
	body := d.Rest
	if d.IsRoutine() {
		body = s.parseRoutine(d).body
	} else if d.Kind == schema.Event {
		body = ParseEvent(d).Body
	}
	in, err := d.Lexicon().Tokenize(d.Rest)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(in, func(t sqltext.Token) bool { return t.IsAny(`\`, "/*!", "/*M!") }) {
		return errors.New("its definition may hold neither a backslash outside quotes nor a versioned comment")
	}
	// A semicolon ends the statement unless a block is open. A block opens where a
	// statement starts, and its END comes after a semicolon or its condition.
	blocks := []string{"BEGIN", "IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"}
	in = d.Lexicon().Tokens(body)
	first := sqltext.At(in, 0)
	if sqltext.At(in, 1).Is(":") {
		first = sqltext.At(in, 2)
	}
	outermost := strings.ToUpper(first.Text)
	depth := 0
	for i, token := range in {
		before, after := sqltext.At(in, i-1), sqltext.At(in, i+1)
		switch {
		case d.Kind == schema.View || !slices.Contains(blocks, outermost):
		case token.Is(outermost) && !before.IsAny(".", "END"):
			depth++
		case token.Is("END") && after.Is(outermost),
			token.Is("END") && outermost == "BEGIN" && before.IsAny(";", "BEGIN", "ATOMIC") && !after.IsAny(blocks...):
			depth--
		}
		if token.Is(";") && depth <= 0 {
			return fmt.Errorf("its definition must be one statement, and goes on after %q", body[max(token.Start-30, 0):token.End()])
		}
	}
	return nil
}
