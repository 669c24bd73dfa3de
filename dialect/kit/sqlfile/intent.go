package sqlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// intent is a comment such as `-- schemactl: renamed_from=tel`, which says what no statement can: how to get from the target's schema
// to this one.
type intent struct {
	file string
	line int
	// table has the namespace that the statement gives it. column is empty for the table's own.
	table      schema.Name
	column     string
	key, value string
}

func (i intent) errorf(format string, args ...any) error {
	return &Error{File: i.file, Line: i.line, Err: fmt.Errorf(format, args...)}
}

// intentIn reports false for any other comment.
func intentIn(comment string) (i intent, ok bool) {
	text, isLine := strings.CutPrefix(comment, "--")
	text, ok = strings.CutPrefix(strings.TrimSpace(text), "schemactl:")
	key, value, _ := strings.Cut(text, "=")
	return intent{key: strings.TrimSpace(key), value: strings.TrimSpace(value)}, isLine && ok
}

// intentReader finds what the comments of one file belong to. One after code on its line belongs to that column, or to the table if
// the line has none. One on a line of its own belongs to what follows.
type intentReader struct {
	lexicon *sqltext.Lexicon
	file    string
	// seen holds the comments since the previous statement, with the scanner's line.
	seen     []intent
	previous sqltext.Statement
}

func (r *intentReader) see(comment string, line int) {
	if i, ok := intentIn(comment); ok {
		i.file = r.file
		i.line = line
		r.seen = append(r.seen, i)
	}
}

// read takes the statement that the scanner has just returned, which is empty at the end of the file.
func (r *intentReader) read(statement sqltext.Statement) (intents []intent, err error) {
	previous := r.previous
	seen := r.seen
	r.previous = statement
	r.seen = nil
	if len(seen) == 0 {
		return nil, nil
	}
	var inside []intent
	for _, i := range seen {
		owner := statement
		if previous.SQL != "" && i.line == previous.Line+strings.Count(previous.SQL, "\n") &&
			(i.line < statement.Line || statement.SQL == "") {
			owner = previous
		}
		table, ok := outlineOf(r.lexicon.Cursor(owner.SQL))
		if !ok {
			return nil, i.errorf("a schemactl: comment must be on a column of CREATE TABLE, or just before that statement")
		}
		i.table = schema.Name{Namespace: r.lexicon.NameOf(table.namespace), Name: r.lexicon.NameOf(table.name)}
		if owner == statement && i.line == statement.Line {
			inside = append(inside, i)
		} else {
			intents = append(intents, i)
		}
	}
	r.placeInside(statement, inside)
	return append(intents, inside...), nil
}

// placeInside gives their lines and columns to the comments that came after the start of a CREATE TABLE.
func (r *intentReader) placeInside(statement sqltext.Statement, inside []intent) {
	c := r.lexicon.Cursor(statement.SQL)
	tokens := c.Rest
	table, _ := outlineOf(c)
	lineAt := func(offset int) int { return statement.Line + strings.Count(statement.SQL[:offset], "\n") }
	for at := 1; at < len(tokens) && len(inside) > 0; at++ {
		offset := tokens[at-1].End()
		for line := range strings.Lines(statement.SQL[offset:tokens[at].Start]) {
			if _, ok := intentIn(strings.TrimSpace(line)); ok && len(inside) > 0 {
				owner := tokens[at]
				if offset == tokens[at-1].End() {
					owner = tokens[at-1]
				}
				inside[0].line = lineAt(offset)
				inside[0].column = r.columnAt(table, owner)
				inside = inside[1:]
			}
			offset += len(line)
		}
	}
}

// columnAt returns the first word of the item that has the token, or ends with it as its comma. It is empty if there is none.
func (r *intentReader) columnAt(table createTable, token sqltext.Token) string {
	for _, item := range slices.Backward(table.items) {
		if len(item) > 0 && item[0].Start <= token.Start {
			if token.Start > item[len(item)-1].Start && !token.Is(",") {
				return ""
			}
			return r.lexicon.NameOf(item[0])
		}
	}
	return ""
}

// HasIntents reports whether a script that has run had comments for [Script.AddIntents].
func (s *Script) HasIntents() bool { return len(s.intents) > 0 }

// AddIntents sets, in the schema that the script has built, the properties that its comments state.
func (s *Script) AddIntents(built *schema.Schema) error {
	lexicon := sqltext.For(built.Engine)
	var problems []error
	for _, i := range s.intents {
		table := i.tableIn(built, lexicon)
		at := -1
		if table != nil {
			at = slices.IndexFunc(table.Columns, func(c schema.Column) bool { return lexicon.SameName(c.Name, i.column) })
		}
		switch {
		case i.value == "":
			problems = append(problems, i.errorf("the comment must be like -- schemactl: renamed_from=old_name"))
		case table != nil && i.column == "":
			problems = append(problems, i.setOnTable(table))
		case at >= 0:
			problems = append(problems, i.setOnColumn(&table.Columns[at]))
		case s.order != byVersion: // there a later step may have dropped it
			problems = append(problems, i.errorf("the comment is on no column or table that the SQL leaves behind"))
		}
	}
	return errors.Join(problems...)
}

// tableIn prefers the table in the stated namespace. The default one is empty in a schema, whatever the statement calls it.
func (i intent) tableIn(s *schema.Schema, lexicon *sqltext.Lexicon) (found *schema.Table) {
	for t := range s.Tables {
		switch table := &s.Tables[t]; {
		case !lexicon.SameName(table.Name, i.table.Name):
		case table.Namespace == i.table.Namespace:
			return table
		case table.Namespace == "" || i.table.Namespace == "":
			found = table
		}
	}
	return found
}

// name is the value as a name, which may be in quotes.
func (i intent) name() string {
	if tokens := sqltext.Standard.Tokens(i.value); len(tokens) == 1 && tokens[0].Text == i.value {
		return tokens[0].Value()
	}
	return i.value
}

func (i intent) setOnTable(table *schema.Table) error {
	if i.key != "renamed_from" {
		return i.errorf("a table takes only renamed_from, and not %s", i.key)
	}
	table.RenamedFrom = i.name()
	return nil
}

func (i intent) setOnColumn(column *schema.Column) error {
	switch i.key {
	case "renamed_from":
		column.RenamedFrom = i.name()
	case "using":
		column.Using = i.value
	case "fill":
		column.Fill = i.value
	case "renamed_values":
		if json.Unmarshal([]byte(i.value), &column.RenamedValues) != nil {
			return i.errorf(`renamed_values must be like {"old": "new"}`)
		}
	default:
		return i.errorf("a column takes renamed_from, using, fill and renamed_values, and not %s", i.key)
	}
	return nil
}
