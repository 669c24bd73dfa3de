package postgres

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
	"github.com/schemactl/schemactl/sqltext"
)

// canonical gives one spelling to tokens that differ in case, quoting, the name
// of a type, the cast of a constant, or naming the default schema.
func canonical(tokens []sqltext.Token) (spelled []string) {
	tokens = reprinted(tokens)
	for at := 0; at < len(tokens); at++ {
		token := tokens[at]
		switch {
		case token.IsName() && identifier(token) == "public" && startsWith(tokens[at+1:], "."):
			at++
		case token.Is("::") && at > 0 && at+1 < len(tokens) && tokens[at-1].Kind == sqltext.String:
			at += typeLength(tokens[at+1:])
		case token.Kind == sqltext.String || token.Kind == sqltext.Number:
			value := token.Value()
			if strings.HasPrefix(token.Text, "$") {
				value = strings.TrimSpace(value)
			}
			spelled = append(spelled, strconv.Quote(value))
		case token.Kind == sqltext.Word:
			size := typeLength(tokens[at:])
			spelled = append(spelled, shortTypeName(strings.Join(spell.Each(tokens[at:at+size], identifier), " ")))
			at += size - 1
		default:
			spelled = append(spelled, token.Value())
		}
	}
	return spelled
}

// typeLength is the number of words in the name of a type that starts the tokens.
func typeLength(tokens []sqltext.Token) int {
	for _, aliases := range typeAliases {
		if startsWith(tokens, aliases[0]) {
			return strings.Count(aliases[0], " ") + 1
		}
	}
	return 1
}

// items splits tokens before each of the keywords, and sorts the pieces.
func items(tokens []sqltext.Token, keywords ...string) (pieces []string) {
	for len(tokens) > 0 {
		end := 1 + find(tokens[1:], keywords...)
		if tokens[0].Is("(") {
			end = max(end, sqltext.Closing(tokens, 0)+1)
		}
		piece := canonical(tokens[:end])
		if tokens[0].Is(",") {
			pieces = append(pieces, strings.Join(piece[1:], " "))
		} else {
			pieces = append(pieces, strings.Join(piece, " "))
		}
		tokens = tokens[end:]
	}
	slices.Sort(pieces)
	return pieces
}

// grammar says how the clauses of a kind of definition may vary.
type grammar struct {
	// unordered starts the clauses that come in any order.
	unordered []string
	// implied are the phrases that say what is so anyway.
	implied []string
}

var routineGrammar = grammar{
	unordered: strings.Fields("LANGUAGE AS IMMUTABLE STABLE STRICT LEAKPROOF SECURITY PARALLEL COST ROWS SET WINDOW SUPPORT RETURNS"),
	implied:   []string{"VOLATILE", "CALLED ON NULL INPUT", "SECURITY INVOKER", "PARALLEL UNSAFE", "NOT LEAKPROOF"},
}

var grammars = map[schema.ObjectKind]grammar{
	schema.Function:        routineGrammar,
	schema.Procedure:       routineGrammar,
	schema.Trigger:         {implied: []string{"FOR EACH STATEMENT", "NOT DEFERRABLE", "INITIALLY IMMEDIATE", "EACH", "FUNCTION", "PROCEDURE"}},
	schema.Policy:          {unordered: []string{",", "USING", "WITH"}, implied: []string{"AS PERMISSIVE", "FOR ALL", "TO PUBLIC"}},
	schema.Domain:          {unordered: []string{"COLLATE", "DEFAULT", "NOT NULL", "CONSTRAINT", "CHECK"}, implied: []string{"AS"}},
	schema.Extension:       {implied: []string{"IF NOT EXISTS", "WITH", "SCHEMA public", "CASCADE"}},
	schema.Namespace:       {implied: []string{"IF NOT EXISTS"}},
	schema.OtherIndex:      {implied: []string{"IF NOT EXISTS", "USING btree"}},
	schema.OtherConstraint: {implied: []string{"USING btree"}},
}

// sameObject reports whether two definitions mean the same. When it cannot tell,
// they differ, and the object is replaced.
func (c *converger) sameObject(object, before *schema.Object) bool {
	a, b := statementsOf(object.Definition), statementsOf(before.Definition)
	rest := func(statements []string) []string {
		return slices.Sorted(slices.Values(spell.Each(statements[1:], func(sql string) string { return strings.Join(canonical(tokenize(sql)), " ") })))
	}
	switch {
	case !slices.Equal(rest(a), rest(b)):
		return false
	case equivalent(a[0], b[0]):
		return true
	case isView(object):
		return c.sameView(before, a[0], b[0])
	case object.Kind == schema.Sequence:
		x, err := sequenceOptions(a[0])
		y, _ := sequenceOptions(b[0])
		return err == nil && x == y && has(a[0], "UNLOGGED") == has(b[0], "UNLOGGED")
	case object.Kind == schema.Partition:
		return slices.Equal(boundValues(a[0]), boundValues(b[0]))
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

func sequenceOptions(create string) (schema.PostgresSequence, error) {
	tokens := tokenize(without(create, "IF NOT EXISTS"))
	_, options := leadingName(tokens[find(tokens, "SEQUENCE")+1:])
	s, known := native.PostgresSequence(options)
	if !known {
		return s, errors.New("it has an option that a sequence lacks, or one without its number")
	}
	return shortestSequence(s, schema.BigInt), nil
}

// boundValues spells a partition so that a day equals its first moment.
func boundValues(create string) []string {
	return spell.Each(canonical(tokenize(create)), func(word string) string {
		if value, ok := row.ParseTemporal(strings.Trim(word, `"`)); ok {
			return strconv.FormatInt(value.Micros(), 10)
		}
		return word
	})
}

var serversCheckName = regexp.MustCompile(`_check\d*$`)

// shapeOf takes the expressions out of a statement, and gives the rest one form.
func shapeOf(object *schema.Object, sql string) (shape, expressions []string) {
	g := grammars[object.Kind]
	tokens := tokenize(sql)
	var kept []sqltext.Token
	var body []string
	for at := 0; at < len(tokens); {
		rest := tokens[at:]
		implied := slices.IndexFunc(g.implied, func(phrase string) bool { return startsWith(rest, phrase) })
		switch {
		case implied >= 0:
			at += len(strings.Fields(g.implied[implied]))
		case isRoutine(object) && (rest[0].Is("RETURN") || rest[0].Is("BEGIN")):
			body, at = canonical(rest), len(tokens)
		case isRoutine(object) && (rest[0].Is("=") || rest[0].Is("TO")),
			object.Kind == schema.Procedure && rest[0].Is("IN"):
			at++
		case object.Kind == schema.Domain && len(rest) > 1 && rest[0].Is("CONSTRAINT") && serversCheckName.MatchString(identifier(rest[1])):
			at += 2
		case slices.ContainsFunc([]string{"CHECK (", "WHEN (", "USING (", "WHERE ("}, func(phrase string) bool { return startsWith(rest, phrase) }):
			inside, after := group(rest)
			kept, expressions, at = append(kept, rest[0]), append(expressions, sqltext.Span(sql, inside)), len(tokens)-len(after)
		default:
			kept, at = append(kept, rest[0]), at+1
		}
	}
	if object.Kind == schema.Trigger {
		return triggerShape(kept), expressions
	}
	return append(items(kept, g.unordered...), body...), expressions
}

// triggerShape puts the events in one order.
func triggerShape(tokens []sqltext.Token) []string {
	first, end := find(tokens, "INSERT", "UPDATE", "DELETE", "TRUNCATE"), find(tokens, "ON")
	if first > end {
		return canonical(tokens)
	}
	events := slices.DeleteFunc(slices.Clone(tokens[first:end]), func(t sqltext.Token) bool { return t.Is("OR") })
	return slices.Concat(canonical(tokens[:first]), items(events, "INSERT", "UPDATE", "DELETE", "TRUNCATE"), canonical(tokens[end:]))
}

// scopeOf is the FROM clause for an object's expressions.
func scopeOf(object *schema.Object) string {
	switch table := qualified(tableOf(object)); object.Kind {
	case schema.Domain:
		return recordOf("t", []string{"value " + parseDomain(statementsOf(object.Definition)[0]).base})
	case schema.Trigger:
		return table + " old, " + table + " new"
	default:
		return spell.When(object.Table != "", table)
	}
}

// splitView separates a view's query from its options.
func splitView(create string) (options []string, columns, query string) {
	tokens := tokenize(create)
	as := min(find(tokens, "AS"), len(tokens)-1)
	head, body := tokens[:as], tokens[as+1:]
	with := find(head, "WITH")
	if names, _ := group(head[:with]); names != nil {
		columns = "(" + sqltext.Span(create, names) + ")"
	}
	settings, _ := group(head[with:])
	end := find(body, "WITH CHECK OPTION", "WITH CASCADED CHECK", "WITH LOCAL CHECK", "WITH DATA", "WITH NO DATA")
	stated := sqltext.Span(create, settings)
	if tail := sqltext.Span(create, body[end:]); has(tail, "CHECK") {
		stated = spell.List(spell.Present([]string{stated, "check_option=" + map[bool]string{true: "local", false: "cascaded"}[has(tail, "LOCAL")]}))
	}
	options = spell.Each(items(tokenize(stated), ","), func(option string) string {
		return strings.TrimSuffix(strings.ReplaceAll(option, `"`, ""), " = true")
	})
	return options, columns, sqltext.Span(create, body[:end])
}

func (c *converger) sameView(before *schema.Object, a, b string) bool {
	optionsA, columnsA, queryA := splitView(a)
	optionsB, columnsB, queryB := splitView(b)
	// A star stands for the columns that the tables will have.
	if slices.ContainsFunc(tokenize(queryA), func(t sqltext.Token) bool { return t.Is("*") }) {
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
