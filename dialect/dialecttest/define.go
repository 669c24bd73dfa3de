package dialecttest

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// words is what is left of a line that defines part of a schema.
type words struct {
	line   string
	tokens []sqltext.Token
}

func wordsOf(line string) *words {
	tokens, _ := sqltext.Standard.Tokenize(line) // an open quote shows as words that are missing
	return &words{line, tokens}
}

func (w *words) take(word string) bool {
	found := len(w.tokens) > 0 && w.tokens[0].Is(word)
	if found {
		w.tokens = w.tokens[1:]
	}
	return found
}

func (w *words) name() string {
	if w.take("_") {
		return ""
	}
	if w.take("-") {
		return "-" + w.name()
	}
	name := w.tokens[0].Value()
	w.tokens = w.tokens[1:]
	return name
}

func (w *words) group() []sqltext.Token {
	if len(w.tokens) == 0 || !w.tokens[0].Is("(") {
		return nil
	}
	end := sqltext.Closing(w.tokens, 0)
	inside := w.tokens[1:end]
	w.tokens = w.tokens[end+1:]
	return inside
}

func (w *words) sql() string { return sqltext.Span(w.line, w.group()) }

func (w *words) names() (names []string) {
	for _, token := range w.group() {
		if !token.Is(",") {
			names = append(names, token.Value())
		}
	}
	return names
}

// define adds what a line says to the schema's last table.
func define(s *schema.Schema, line string) error {
	w := wordsOf(line)
	if w.take("table") {
		table := schema.Table{Name: w.name()}
		if w.take("was") {
			table.RenamedFrom = w.name()
		}
		s.Tables = append(s.Tables, table)
		return nil
	}
	switch table := &s.Tables[len(s.Tables)-1]; {
	case w.take("key"):
		table.PrimaryKey = w.names()
	case w.take("index"):
		table.Indexes = append(table.Indexes, w.index(schema.Regular))
	case w.take("unique"):
		table.Indexes = append(table.Indexes, w.index(schema.Unique))
	case w.take("check"):
		table.Checks = append(table.Checks, schema.Check{Name: w.name(), Expression: w.sql()})
	case w.take("foreign"):
		key := schema.ForeignKey{Name: w.name(), Columns: w.names(), Parent: schema.Name{Name: w.name()}, ParentColumns: w.names()}
		if len(w.tokens) > 0 {
			key.OnDelete = schema.Action(strings.ToUpper(strings.ReplaceAll(w.name(), "_", " ")))
		}
		table.ForeignKeys = append(table.ForeignKeys, key)
	default:
		table.Columns = append(table.Columns, w.column())
	}
	if len(w.tokens) > 0 {
		return fmt.Errorf("unexpected %s", w.tokens[0].Text)
	}
	return nil
}

func (w *words) index(kind schema.IndexType) schema.Index {
	index := schema.Index{Name: w.name(), Type: kind}
	for _, tokens := range sqltext.SplitList(w.group()) {
		item := &words{w.line, tokens}
		part := schema.IndexPart{Expression: item.sql()}
		if part.Expression == "" {
			part.Column = item.name()
		}
		part.Descending = item.take("desc")
		index.Parts = append(index.Parts, part)
	}
	if w.take("where") {
		index.Where = w.sql()
	}
	return index
}

func (w *words) column() schema.Column {
	column := schema.Column{Name: w.name(), Type: w.columnType(), Nullable: w.take("null"), AutoIncrement: w.take("auto")}
	if w.take("default") {
		column.Default.Kind = schema.Now
		if !w.take("now") {
			column.Default = schema.Default{Kind: schema.Literal, Value: w.name()}
		}
	}
	if w.take("was") {
		column.RenamedFrom = w.name()
	}
	if w.take("using") {
		column.Using = w.sql()
	}
	if w.take("fill") {
		column.Fill = w.sql()
	}
	if w.take("renames") {
		old := w.name()
		column.RenamedValues = map[string]string{old: w.name()}
	}
	if w.take("as") {
		column.Generated, column.Stored = w.sql(), w.take("stored")
	}
	return column
}

func (w *words) columnType() schema.Type {
	t := schema.Type{Kind: schema.Kind(w.name())}
	arguments := w.names()
	size := func(at int) int {
		n, _ := strconv.Atoi(arguments[at]) // a bad size is 0, and the case then fails
		return n
	}
	switch {
	case t.Kind == schema.Enum:
		t.Values = arguments
	case len(arguments) == 2:
		t.Precision, t.Scale = size(0), size(1)
	case len(arguments) == 1:
		t.Length = size(0)
	}
	return t
}
