// Package native reads the engines' own clauses, as the `native` properties of
// __schema hold them, into the typed options of the model. It also reads and
// hashes the JSON of the first release, in which they were text.
//
// Text for no engine in particular is read as each engine that understands it.
package native

import (
	"errors"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// A clauseReader takes one clause from the cursor, and stores it. It reports
// false for a clause that it does not know.
type clauseReader[T any] func(c *cursor, into *T) bool

// grammar is the clauses that one engine has. It has none where a reader is nil.
type grammar struct {
	engine, title string
	column        clauseReader[schema.ColumnOptions]
	index         clauseReader[schema.IndexOptions]
	part          clauseReader[schema.PartOptions]
	foreignKey    clauseReader[schema.ForeignKey]
	check         clauseReader[schema.CheckOptions]
}

var grammars = []grammar{postgres, sqlite, mysql}

// Column reads the clauses of a column.
func Column(engine, text string, into *schema.ColumnOptions) error {
	return read(engine, text, "a column", into, func(g *grammar) clauseReader[schema.ColumnOptions] { return g.column })
}

// Index reads the clauses of an index.
func Index(engine, text string, into *schema.IndexOptions) error {
	return read(engine, text, "an index", into, func(g *grammar) clauseReader[schema.IndexOptions] { return g.index })
}

// Part reads the clauses of a part of an index.
func Part(engine, text string, into *schema.PartOptions) error {
	return read(engine, text, "a part of an index", into, func(g *grammar) clauseReader[schema.PartOptions] { return g.part })
}

// ForeignKey reads the clauses of a foreign key.
func ForeignKey(engine, text string, into *schema.ForeignKey) error {
	return read(engine, text, "a foreign key", into, func(g *grammar) clauseReader[schema.ForeignKey] { return g.foreignKey })
}

// Check reads the clauses of a check.
func Check(engine, text string, into *schema.CheckOptions) error {
	return read(engine, text, "a check", into, func(g *grammar) clauseReader[schema.CheckOptions] { return g.check })
}

func read[T any](engine, text, owner string, into *T, pick func(*grammar) clauseReader[T]) error {
	if text == "" {
		return nil
	}
	var failures []error
	understood := false
	for i := range grammars {
		g := &grammars[i]
		if engine != "" && engine != g.engine {
			continue
		}
		attempt := *into
		if err := readClauses(g, text, owner, &attempt, pick(g)); err != nil {
			failures = append(failures, err)
			continue
		}
		*into = attempt
		understood = true
	}
	if understood {
		return nil
	}
	return errors.Join(failures...)
}

func readClauses[T any](g *grammar, text, owner string, into *T, readOne clauseReader[T]) error {
	if err := sqltext.For(g.engine).CheckClause(text); err != nil {
		return fmt.Errorf("the SQL %q is refused: %w", text, err)
	}
	tokens, _ := sqltext.For(g.engine).Tokenize(text) // the check has read it
	for c := (&cursor{sqltext.Cursor{SQL: text, Rest: tokens}}); !c.Done(); {
		rest := sqltext.Span(text, c.Rest)
		if readOne == nil || !readOne(c, into) {
			return fmt.Errorf("%s is not a %s clause of %s", rest, g.title, owner)
		}
	}
	return nil
}

type cursor struct{ sqltext.Cursor }

// word takes a keyword or a number, and stores it in upper case.
func (c *cursor) word(into *string) bool {
	token := c.Next()
	*into = strings.ToUpper(token.Text)
	return token.Kind == sqltext.Word || token.Kind == sqltext.Number
}

// name takes a name, quoted or not.
func (c *cursor) name(into *string) bool {
	token := c.Next()
	*into = token.Value()
	return *into != "" && (token.IsName() || token.Kind == sqltext.String)
}

// group takes parentheses, and stores the SQL in them.
func (c *cursor) group(into *string) bool {
	*into = sqltext.Span(c.SQL, c.Group())
	return *into != ""
}

// list takes parentheses, and returns a cursor for each item in them.
func (c *cursor) list() []*cursor {
	var items []*cursor
	for _, item := range sqltext.SplitList(c.Group()) {
		items = append(items, &cursor{sqltext.Cursor{SQL: c.SQL, Rest: item}})
	}
	return items
}

// names takes a list of names in parentheses.
func (c *cursor) names(into *[]string) bool {
	items := c.list()
	*into = make([]string, len(items))
	for i, item := range items {
		if !item.name(&(*into)[i]) || !item.Done() {
			return false
		}
	}
	return true
}

// since returns the SQL that was taken since the rest was as given.
func (c *cursor) since(rest []sqltext.Token) string {
	return sqltext.Span(c.SQL, rest[:len(rest)-len(c.Rest)])
}
