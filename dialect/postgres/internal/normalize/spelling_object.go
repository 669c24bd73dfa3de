package normalize

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var grammars = map[schema.ObjectKind]syntax.Grammar{
	schema.Function:  syntax.RoutineGrammar,
	schema.Procedure: syntax.RoutineGrammar,
	schema.Trigger: {
		Implied: []string{"FOR EACH STATEMENT", "NOT DEFERRABLE", "INITIALLY IMMEDIATE", "EACH", "FUNCTION", "PROCEDURE"},
	},
	schema.Policy:          {Unordered: []string{",", "USING", "WITH"}, Implied: []string{"AS PERMISSIVE", "FOR ALL", "TO PUBLIC"}},
	schema.Domain:          {Unordered: []string{"COLLATE", "DEFAULT", "NOT NULL", "CONSTRAINT", "CHECK"}, Implied: []string{"AS"}},
	schema.Extension:       {Implied: []string{"IF NOT EXISTS", "WITH", "SCHEMA public", "CASCADE"}},
	schema.EventTrigger:    {Implied: []string{"FUNCTION", "PROCEDURE"}},
	schema.Namespace:       {Implied: []string{"IF NOT EXISTS"}},
	schema.OtherIndex:      {Implied: []string{"IF NOT EXISTS", "USING btree"}},
	schema.OtherConstraint: {Implied: []string{"USING btree"}},
}

// sameObject reports whether two definitions mean the same. When it cannot tell,
// they differ, and the object is replaced.
func (c *speller) sameObject(object, before *schema.Object) bool {
	a, b := lexicon.Statements(object.Definition), lexicon.Statements(before.Definition)
	rest := func(statements []string) []string {
		canonical := func(sql string) string { return strings.Join(syntax.Canonical(lexicon.Tokens(sql)), " ") }
		return slices.Sorted(slices.Values(spell.Each(statements[1:], canonical)))
	}
	switch {
	case !slices.Equal(rest(a), rest(b)):
		return false
	case syntax.Equivalent(lexicon.Without(a[0], syntax.WithNoData), lexicon.Without(b[0], syntax.WithNoData)):
		return true
	case syntax.IsView(object):
		return c.sameView(before, a[0], b[0])
	case object.Kind == schema.Sequence:
		x, err := syntax.SequenceOptions(a[0])
		y, _ := syntax.SequenceOptions(b[0])
		return err == nil && x == y && lexicon.Has(a[0], "UNLOGGED") == lexicon.Has(b[0], "UNLOGGED")
	case object.Kind == schema.Partition:
		return slices.Equal(syntax.BoundValues(syntax.WithoutNotNulls(a[0])), syntax.BoundValues(syntax.WithoutNotNulls(b[0])))
	}
	shapeA, valuesA := shapeOf(object, a[0])
	shapeB, valuesB := shapeOf(before, b[0])
	same := slices.Equal(shapeA, shapeB) && len(valuesA) == len(valuesB)
	if same {
		for i := range valuesA { // every one is asked about, whatever the others give
			same = c.sameValue(valuesA[i], valuesB[i], scopeOf(before)) && same
		}
	}
	return same
}

var serversCheckName = regexp.MustCompile(`_check\d*$`)

// shapeOf takes the expressions out of a statement, and gives the rest one form.
func shapeOf(object *schema.Object, sql string) (shape, expressions []string) {
	g := grammars[object.Kind]
	tokens := lexicon.Tokens(sql)
	var kept []sqltext.Token
	var body []string
	for at := 0; at < len(tokens); {
		rest := tokens[at:]
		implied := slices.IndexFunc(g.Implied, func(phrase string) bool { return sqltext.StartsWith(rest, phrase) })
		switch {
		case implied >= 0:
			at += len(strings.Fields(g.Implied[implied]))
		case syntax.IsRoutine(object) && (rest[0].Is("RETURN") || rest[0].Is("BEGIN")):
			body = syntax.Canonical(rest)
			at = len(tokens)
		case syntax.IsRoutine(object) && (rest[0].Is("=") || rest[0].Is("TO")),
			object.Kind == schema.Procedure && rest[0].Is("IN"):
			at++
		case object.Kind == schema.Domain && rest[0].Is("CONSTRAINT") && serversCheckName.MatchString(lexicon.NameOf(sqltext.At(rest, 1))):
			at += 2
		case sqltext.StartsWith(rest, "CHECK (", "WHEN (", "USING (", "WHERE ("):
			inside, after := sqltext.Group(rest)
			kept = append(kept, rest[0])
			expressions = append(expressions, sqltext.Span(sql, inside))
			at = len(tokens) - len(after)
		default:
			kept = append(kept, rest[0])
			at++
		}
	}
	if object.Kind == schema.Trigger {
		return triggerShape(kept), expressions
	}
	// The server lists the columns of statistics in their table's order, which may differ between two databases.
	if on, from := sqltext.Find(kept, "ON"), sqltext.Find(kept, "FROM"); object.Kind == schema.Statistics && on < from {
		return slices.Concat(syntax.Canonical(kept[:on]), syntax.Items(kept[on+1:from], ","), syntax.Canonical(kept[from:])), expressions
	}
	return append(syntax.Items(kept, g.Unordered...), body...), expressions
}

// triggerShape puts the events in one order.
func triggerShape(tokens []sqltext.Token) []string {
	first := sqltext.Find(tokens, "INSERT", "UPDATE", "DELETE", "TRUNCATE")
	end := sqltext.Find(tokens, "ON")
	if first > end {
		return syntax.Canonical(tokens)
	}
	events := slices.DeleteFunc(slices.Clone(tokens[first:end]), func(t sqltext.Token) bool { return t.Is("OR") })
	sorted := syntax.Items(events, "INSERT", "UPDATE", "DELETE", "TRUNCATE")
	return slices.Concat(syntax.Canonical(tokens[:first]), sorted, syntax.Canonical(tokens[end:]))
}

// scopeOf is the FROM clause for an object's expressions.
func scopeOf(object *schema.Object) string {
	switch table := lexicon.QuoteName(syntax.TableOf(object)); object.Kind {
	case schema.Domain:
		return recordOf("t", []string{"value " + syntax.ParseDomain(lexicon.Statements(object.Definition)[0]).Base})
	case schema.Trigger:
		return table + " old, " + table + " new"
	default:
		return spell.When(object.Table != "", table)
	}
}

// splitView separates a view's query from its options.
func splitView(create string) (options []string, columns, query string) {
	tokens := lexicon.Tokens(create)
	as := min(sqltext.Find(tokens, "AS"), len(tokens)-1)
	head := tokens[:as]
	body := tokens[as+1:]
	with := sqltext.Find(head, "WITH")
	if names, _ := sqltext.Group(head[:with]); names != nil {
		columns = "(" + sqltext.Span(create, names) + ")"
	}
	settings, _ := sqltext.Group(head[with:])
	end := sqltext.Find(body, "WITH CHECK OPTION", "WITH CASCADED CHECK", "WITH LOCAL CHECK", "WITH DATA", "WITH NO DATA")
	stated := sqltext.Span(create, settings)
	if tail := sqltext.Span(create, body[end:]); lexicon.Has(tail, "CHECK") {
		reach := cmp.Or(spell.When(lexicon.Has(tail, "LOCAL"), "local"), "cascaded")
		stated = spell.List(spell.Present([]string{stated, "check_option=" + reach}))
	}
	options = spell.Each(syntax.Items(lexicon.Tokens(stated), ","), func(option string) string {
		return strings.TrimSuffix(strings.ReplaceAll(option, `"`, ""), " = true")
	})
	return options, columns, sqltext.Span(create, body[:end])
}

func (c *speller) sameView(before *schema.Object, a, b string) bool {
	optionsA, columnsA, queryA := splitView(a)
	optionsB, columnsB, queryB := splitView(b)
	// A star stands for the columns that the tables will have.
	if slices.ContainsFunc(lexicon.Tokens(queryA), func(t sqltext.Token) bool { return t.Is("*") }) {
		for _, name := range before.DependsOn {
			if table, stored := c.wanted[name], c.stored[name]; table != nil && stored != nil &&
				slices.ContainsFunc(table.Columns, func(column schema.Column) bool { return stored.Column(column.Name) == nil }) {
				return false
			}
		}
	}
	key := func(columns, query string) string {
		return c.key(explain+query) + c.key("SELECT * FROM ("+query+") v"+columns+" LIMIT 0")
	}
	return slices.Equal(optionsA, optionsB) && c.canCompare(queryA, queryB) && key(columnsA, queryA) == key(columnsB, queryB)
}
