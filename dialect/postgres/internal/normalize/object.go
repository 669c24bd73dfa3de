package normalize

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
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
			slices.ContainsFunc(all, func(other schema.Object) bool { return syntax.IsMoved(&object, &other) })
	})
	known := map[string][]schema.Name{}
	for name := range n.wanted {
		known[name.Name] = append(known[name.Name], name)
	}
	for _, object := range append(syntax.ImpliedObjects(n.desired), n.desired.Objects...) {
		if syntax.CanBeNeeded(&object) {
			known[object.Name] = append(known[object.Name], object.ID().Name)
		}
	}
	for i := range n.desired.Objects {
		object := &n.desired.Objects[i]
		if object.IsPrivilege() {
			continue
		}
		n.comment(object.ID().Name, &object.Comment)
		if before := stored[object.ID()]; before == nil || before.Definition != object.Definition {
			if object.Kind != schema.TableSetting && object.Kind != schema.Cast {
				n.checkName(object.ID().Name, "", object.Name)
			}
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
	tokens := lexicon.Tokens(object.Definition)
	if object.Kind != schema.Publication && object.Kind != schema.TextSearchConfiguration {
		tokens = lexicon.Tokens(lexicon.Statements(object.Definition)[0])
	}
	if syntax.IsRoutine(object) {
		tokens = withoutParameterNames(tokens)
	} else if object.Kind == schema.CompositeType {
		inside, _ := sqltext.Group(tokens)
		withoutName := func(attribute []sqltext.Token) []sqltext.Token { return attribute[min(1, len(attribute)):] }
		tokens = slices.Concat(spell.Each(sqltext.SplitList(inside), withoutName)...)
	}
	for at, token := range tokens {
		for _, name := range known[lexicon.NameOf(token)] {
			namespace := ""
			if at > 1 && tokens[at-1].Is(".") {
				namespace = lexicon.NameOf(tokens[at-2])
			}
			inNamespace := namespace == name.Namespace || namespace == "public" && name.Namespace == ""
			if token.IsName() && name != object.ID().Name && inNamespace {
				names = append(names, name)
			}
		}
	}
	slices.SortFunc(names, schema.Name.Compare)
	return slices.Compact(names)
}

func withoutParameterNames(tokens []sqltext.Token) []sqltext.Token {
	parameters, rest := sqltext.Group(tokens)
	return append(slices.Concat(spell.Each(sqltext.SplitList(parameters), parameterType)...), rest...)
}

// checkDefinition makes sure that a definition creates its object and does
// nothing else, and puts it in the form that the planner reads.
func checkDefinition(object *schema.Object) error {
	tokens, err := lexicon.Tokenize(object.Definition)
	if err != nil {
		return err
	}
	statements := lexicon.Statements(object.Definition)
	switch {
	case object.Kind == schema.VirtualTable || object.Kind == schema.Event || object.Kind == schema.Setting:
		return errors.New("PostgreSQL has no such object")
	case len(statements) == 0 || slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Is(`\`) }):
		return errors.New("it is not SQL")
	case lexicon.StatementEnd(lexicon.Tokens(statements[len(statements)-1]+";")) < 0:
		return errors.New("its parentheses, or BEGIN and END, do not pair up")
	}
	if object.Kind == schema.TableSetting {
		object.Definition = strings.Join(statements, ";\n")
		return checkSetting(statements)
	}
	if sqltext.StartsWith(tokens, "CREATE OR REPLACE") {
		statements[0] = lexicon.Without(statements[0], "OR REPLACE")
	}
	head := lexicon.Tokens(statements[0])
	keyword := cmp.Or(spell.When(syntax.IsAggregate(object), "AGGREGATE"), syntax.KeywordOf(object))
	at := sqltext.Find(head, keyword)
	if at == len(head) || !head[0].Is("CREATE") && (object.Kind != schema.OtherConstraint || !head[0].Is("ALTER")) {
		return fmt.Errorf("it must be one CREATE %s statement", keyword)
	}
	if head = head[at+len(strings.Fields(keyword)):]; sqltext.StartsWith(head, "IF NOT EXISTS") {
		head = head[3:]
	}
	if err := checkCreatedName(object, statements[0], head); err != nil {
		return err
	}
	for _, statement := range statements[1:] {
		if syntax.UndoSQL(statement) == "" || !lexicon.Mentions(statement, object.Name) {
			return fmt.Errorf("it goes on with another statement: %s", statement)
		}
	}
	if syntax.IsRoutine(object) && object.Arguments == "" {
		object.Arguments = argumentTypes(statements[0])
	}
	on := sqltext.Find(head, "ON")
	if object.Table == "" && on < len(head) && (object.Kind == schema.Trigger || object.Kind == schema.Policy) {
		table, _ := syntax.LeadingName(head[on+1:])
		object.Table = table.Name
	}
	object.Definition = strings.Join(statements, ";\n")
	return lexicon.CheckExpression(object.Arguments)
}

// checkCreatedName takes the tokens that follow the keyword of a statement.
func checkCreatedName(object *schema.Object, create string, head []sqltext.Token) error {
	name, _ := syntax.LeadingName(head)
	switch object.Kind {
	case schema.Operator:
		if strings.Trim(object.Name, "+-*/<>=~!@#%^&|`?") != "" || strings.Contains(object.Name, "--") ||
			strings.Contains(object.Name, "/*") {
			return errors.New("its name is not that of an operator")
		}
		return nil
	case schema.Cast:
		types, _ := sqltext.Group(head)
		name.Name = sqltext.Span(create, types)
	}
	if name.Name != object.Name {
		return fmt.Errorf("it creates %q", name.Name)
	}
	return nil
}

// checkSetting allows only what can be taken back.
func checkSetting(statements []string) error {
	for _, statement := range statements {
		if syntax.UndoSQL(statement) == "" {
			return fmt.Errorf("this is not a setting of a table: %s", statement)
		}
	}
	return nil
}

// parameterType strips a parameter's mode, name and default.
func parameterType(tokens []sqltext.Token) []sqltext.Token {
	tokens = tokens[:sqltext.Find(tokens, "DEFAULT", "=")]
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
	parameters, _ := sqltext.Group(lexicon.Tokens(definition))
	var types []string
	for _, parameter := range sqltext.SplitList(parameters) {
		if len(parameter) > 0 && !parameter[0].Is("OUT") && !parameter[0].Is("*") {
			bare, _ := syntax.SplitModifier(sqltext.Span(definition, parameterType(parameter)))
			element, _, array := strings.Cut(bare, "[")
			types = append(types, syntax.LongTypeName(strings.TrimSpace(element))+spell.When(array, "[]"))
		}
	}
	return spell.List(types)
}
