package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

func ParentsOf(table *schema.Table) []schema.Name {
	if table.Options.Inherits == "" {
		return nil
	}
	return spell.Each(sqltext.SplitList(lexicon.Tokens(table.Options.Inherits)), func(tokens []sqltext.Token) schema.Name {
		name, _ := LeadingName(tokens)
		return name
	})
}

// EnumValues reads the list in the first parentheses.
func EnumValues(tokens []sqltext.Token) []string {
	values := []string{}
	inside, _ := sqltext.Group(tokens)
	for _, token := range inside {
		if token.Kind == sqltext.String {
			values = append(values, token.Value())
		}
	}
	return values
}

type Domain struct {
	Base, Collation, Value string
	Required               bool
	// Checks are named in order, and conditions holds what follows each name.
	Checks     []string
	Conditions map[string]string
}

func ParseDomain(create string) Domain {
	tokens := lexicon.Tokens(create)
	name, rest := LeadingName(tokens[min(2, len(tokens)):])
	if sqltext.StartsWith(rest, "AS") {
		rest = rest[1:]
	}
	// clause takes some tokens, and more until the next clause starts.
	clause := func(skip, least int) string {
		least = min(least, len(rest))
		end := least + sqltext.Find(rest[least:], "COLLATE", "DEFAULT", "NOT NULL", "NULL", "CONSTRAINT", "CHECK")
		sql := sqltext.Span(create, rest[min(skip, end):end])
		rest = rest[end:]
		return sql
	}
	d := Domain{Base: clause(0, 1), Conditions: map[string]string{}}
	for stated := ""; len(rest) > 0; {
		switch {
		case rest[0].Is("CONSTRAINT") && len(rest) > 1:
			stated = lexicon.NameOf(rest[1])
			rest = rest[2:]
		case rest[0].Is("CHECK"):
			for count := 0; stated == "" || d.Conditions[stated] != ""; count++ {
				stated = ServerName(name.Name, "", "check"+spell.When(count > 0, fmt.Sprint(count)))
			}
			d.Checks = append(d.Checks, stated)
			d.Conditions[stated] = clause(0, 1)
			stated = ""
		case rest[0].Is("COLLATE"):
			d.Collation = clause(1, 2)
		case rest[0].Is("DEFAULT"):
			d.Value = clause(1, 2)
		case rest[0].Is("NOT"):
			d.Required = true
			rest = rest[min(2, len(rest)):]
		default:
			rest = rest[1:]
		}
	}
	return d
}

// IsMoved reports whether two objects are one extension in two schemas.
func IsMoved(old, next *schema.Object) bool {
	return old.Kind == schema.Extension && next.Kind == schema.Extension && old.Name == next.Name && old.Namespace != next.Namespace
}

type partition struct {
	Parent  schema.Name
	Bound   string
	Options schema.Options
}

func ParsePartition(create string) partition {
	tokens := lexicon.Tokens(lexicon.Statements(create)[0])
	parent, rest := LeadingName(tokens[min(sqltext.Find(tokens, "PARTITION OF")+2, len(tokens)):])
	rest = rest[sqltext.Find(rest, "FOR VALUES", "DEFAULT"):]
	bound := 1
	if sqltext.StartsWith(rest, "FOR VALUES") {
		bound = 3 // past the WITH of a hash
	}
	bound = min(bound, len(rest))
	bound += sqltext.Find(rest[bound:], "PARTITION BY", "WITH")
	with := bound + sqltext.Find(rest[bound:], "WITH")
	parameters, _ := sqltext.Group(rest[with:])
	return partition{parent, sqltext.Span(create, rest[:bound]), schema.Options{
		Unlogged: lexicon.Has(create, "UNLOGGED"), Parameters: sqltext.Span(create, parameters),
		Partitioning: strings.Join(Canonical(rest[bound:with]), " "),
	}}
}

func IsComposite(create string) bool { return lexicon.Has(create, "AS (") }

// Attribute is a part of a composite type.
type Attribute struct{ Name, Spelling string }

func SameAttribute(a, b Attribute) bool {
	return a.Name == b.Name && slices.Equal(Canonical(lexicon.Tokens(a.Spelling)), Canonical(lexicon.Tokens(b.Spelling)))
}

func AttributesOf(create string) (attributes []Attribute) {
	inside, _ := sqltext.Group(lexicon.Tokens(create))
	for _, tokens := range sqltext.SplitList(inside) {
		if len(tokens) > 1 {
			attributes = append(attributes, Attribute{lexicon.NameOf(tokens[0]), sqltext.Span(create, tokens[1:])})
		}
	}
	return attributes
}

// WithoutNotNulls is the statement that creates a partition, without the list that names its NOT NULL constraints.
func WithoutNotNulls(create string) string {
	tokens := lexicon.Tokens(create)
	_, rest := LeadingName(tokens[min(sqltext.Find(tokens, "PARTITION OF")+2, len(tokens)):])
	list, after := sqltext.Group(rest)
	isOther := func(item []sqltext.Token) bool {
		return len(item) != 5 || !item[1].Is("CONSTRAINT") || !sqltext.StartsWith(item[3:], "NOT NULL")
	}
	if !sqltext.StartsWith(rest, "(") || slices.ContainsFunc(sqltext.SplitList(list), isOther) {
		return create
	}
	return create[:rest[0].Start] + sqltext.Span(create, after)
}
