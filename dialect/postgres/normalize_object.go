package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// objects checks the definitions, and completes what a person would leave out.
func (n *normalizer) objects() {
	stored := n.current.ObjectsByID()
	// A database has an extension once, so one that the source has elsewhere moves.
	all := slices.Clone(n.desired.Objects)
	n.desired.Objects = slices.DeleteFunc(n.desired.Objects, func(object schema.Object) bool {
		return object.Kind == schema.Extension && stored[object.ID()] != nil &&
			slices.ContainsFunc(all, func(other schema.Object) bool { return isMoved(&object, &other) })
	})
	known := map[string][]schema.Name{}
	for name := range n.wanted {
		known[name.Name] = append(known[name.Name], name)
	}
	for _, object := range append(impliedObjects(n.desired), n.desired.Objects...) {
		if object.Kind != schema.Namespace && object.Kind != schema.Trigger && object.Kind != schema.Policy {
			known[object.Name] = append(known[object.Name], object.ID().Name)
		}
	}
	for i := range n.desired.Objects {
		object := &n.desired.Objects[i]
		n.comment(object.ID().Name, &object.Comment)
		if before := stored[object.ID()]; before == nil || before.Definition != object.Definition {
			n.checkName(object.ID().Name, "", object.Name)
			if err := checkDefinition(object); err != nil {
				n.refuse(object.ID().Name, "", "the definition of the %s cannot be used: %v", object.Kind, err)
				continue
			}
		} else if object.DependsOn == nil {
			object.DependsOn = before.DependsOn
			continue
		}
		if object.DependsOn == nil {
			object.DependsOn = namedIn(object, known)
		}
	}
}

// namedIn guesses an object's dependencies from the names in its definition.
func namedIn(object *schema.Object, known map[string][]schema.Name) (names []schema.Name) {
	tokens := tokenize(statementsOf(object.Definition)[0])
	if isRoutine(object) {
		tokens = withoutParameterNames(tokens)
	} else if object.Kind == schema.CompositeType {
		inside, _ := group(tokens)
		tokens = slices.Concat(spell.Each(sqltext.SplitList(inside), func(attribute []sqltext.Token) []sqltext.Token { return attribute[min(1, len(attribute)):] })...)
	}
	for at, token := range tokens {
		for _, name := range known[identifier(token)] {
			namespace := ""
			if at > 1 && tokens[at-1].Is(".") {
				namespace = identifier(tokens[at-2])
			}
			if token.IsName() && name != object.ID().Name && (namespace == name.Namespace || namespace == "public" && name.Namespace == "") {
				names = append(names, name)
			}
		}
	}
	slices.SortFunc(names, schema.Name.Compare)
	return slices.Compact(names)
}

func withoutParameterNames(tokens []sqltext.Token) []sqltext.Token {
	parameters, rest := group(tokens)
	return append(slices.Concat(spell.Each(sqltext.SplitList(parameters), parameterType)...), rest...)
}

// checkDefinition makes sure that a definition creates its object and does
// nothing else, and puts it in the form that the planner reads.
func checkDefinition(object *schema.Object) error {
	tokens, err := sqltext.Tokenize(schema.Postgres, object.Definition)
	if err != nil {
		return err
	}
	statements := statementsOf(object.Definition)
	switch {
	case object.Kind == schema.VirtualTable:
		return errors.New("PostgreSQL has no such object")
	case len(statements) == 0 || slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Is(`\`) }):
		return errors.New("it is not SQL")
	case statementEnd(tokenize(statements[len(statements)-1]+";")) < 0:
		return errors.New("its parentheses, or BEGIN and END, do not pair up")
	}
	if startsWith(tokens, "CREATE OR REPLACE") {
		statements[0] = without(statements[0], "OR REPLACE")
	}
	head := tokenize(statements[0])
	keyword := cmp.Or(spell.When(isAggregate(object), "AGGREGATE"), keywordOf(object))
	at := find(head, keyword)
	if at == len(head) || !head[0].Is("CREATE") && (object.Kind != schema.OtherConstraint || !head[0].Is("ALTER")) {
		return fmt.Errorf("it must be one CREATE %s statement", keyword)
	}
	if head = head[at+len(strings.Fields(keyword)):]; startsWith(head, "IF NOT EXISTS") {
		head = head[3:]
	}
	if name, _ := leadingName(head); name.Name != object.Name {
		return fmt.Errorf("it creates %q", name.Name)
	}
	for _, statement := range statements[1:] {
		if undoSQL(statement) == "" || !mentions(statement, object.Name) {
			return fmt.Errorf("it goes on with another statement: %s", statement)
		}
	}
	if isRoutine(object) && object.Arguments == "" {
		object.Arguments = argumentTypes(statements[0])
	}
	if on := find(head, "ON"); object.Table == "" && on < len(head) && (object.Kind == schema.Trigger || object.Kind == schema.Policy) {
		table, _ := leadingName(head[on+1:])
		object.Table = table.Name
	}
	object.Definition = strings.Join(statements, ";\n")
	return sqltext.CheckExpression(schema.Postgres, object.Arguments)
}

// parameterType strips a parameter's mode, name and default.
func parameterType(tokens []sqltext.Token) []sqltext.Token {
	tokens = tokens[:find(tokens, "DEFAULT", "=")]
	if len(tokens) > 1 && slices.ContainsFunc([]string{"IN", "OUT", "INOUT", "VARIADIC"}, tokens[0].Is) {
		tokens = tokens[1:]
	}
	if len(tokens) > 1 && tokens[1].IsName() && !slices.ContainsFunc([]string{"precision", "varying", "with", "without"}, tokens[1].Is) {
		tokens = tokens[1:]
	}
	return tokens
}

// argumentTypes lists the types that a routine is called with, as the server does.
func argumentTypes(definition string) string {
	parameters, _ := group(tokenize(definition))
	var types []string
	for _, parameter := range sqltext.SplitList(parameters) {
		if len(parameter) > 0 && !parameter[0].Is("OUT") && !parameter[0].Is("*") {
			bare, _ := splitModifier(sqltext.Span(definition, parameterType(parameter)))
			element, _, array := strings.Cut(bare, "[")
			types = append(types, longTypeName(strings.TrimSpace(element))+spell.When(array, "[]"))
		}
	}
	return spell.List(types)
}

// typeAliases lists the names of a type: the server's first, and one word last.
var typeAliases = [][]string{
	{"smallint", "int2"}, {"integer", "int", "int4"}, {"bigint", "int8"}, {"boolean", "bool"}, {"numeric", "decimal"},
	{"real", "float4"}, {"double precision", "float", "float8"}, {"character varying", "varchar"}, {"character", "char", "bpchar"},
	{"timestamp with time zone", "timestamptz"}, {"timestamp without time zone", "timestamp"},
	{"time with time zone", "timetz"}, {"time without time zone", "time"}, {"bit varying", "varbit"},
}

func aliasesOf(name string) []string {
	if !strings.Contains(name, `"`) {
		name = strings.ToLower(name)
	}
	for _, aliases := range typeAliases {
		if slices.Contains(aliases, name) {
			return aliases
		}
	}
	return []string{name}
}

func longTypeName(name string) string { return aliasesOf(name)[0] }

func shortTypeName(name string) string {
	aliases := aliasesOf(name)
	return aliases[len(aliases)-1]
}
