package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// converger gives desired the words of current, wherever they mean the same.
type converger struct {
	*normalizer
	oracle
	applied map[schema.ObjectID]string
	// own holds the names of the user's routines and views. The planner looks
	// through those, so equal keys do not prove that the same ones are used.
	own map[string]bool
	// changing holds the names of the routines that the run adds, drops or replaces.
	// What the server says of a call to one today proves nothing.
	changing map[string]bool
}

func (n *normalizer) converge(ctx context.Context, server *tx) error {
	c := &converger{normalizer: n, oracle: oracle{keys: map[string]string{}}, own: map[string]bool{}, changing: map[string]bool{}}
	if server != nil {
		c.applied = server.applied
	}
	for i := range n.current.Objects {
		if object := &n.current.Objects[i]; isRoutine(object) || isView(object) {
			c.own[object.Name] = true
		}
	}
	c.findChangingRoutines()
	// The first pass settles what the text can, and collects the questions.
	c.pass()
	if server == nil || len(c.queued) == 0 {
		return nil
	}
	if err := c.learn(ctx, server); err != nil {
		return err
	}
	c.pass()
	return nil
}

func (c *converger) findChangingRoutines() {
	stored, wanted := c.current.ObjectsByID(), c.desired.ObjectsByID()
	for id, object := range wanted {
		if before := stored[id]; isRoutine(object) && (before == nil || !c.isAlready(object, before)) {
			c.changing[object.Name] = true
		}
	}
	for id, object := range stored {
		if isRoutine(object) && wanted[id] == nil {
			c.changing[object.Name] = true
		}
	}
}

// isAlready takes what the server reports for a definition that it has just run
// to be that definition.
func (c *converger) isAlready(object, before *schema.Object) bool {
	return before.Definition == object.Definition || c.applied[object.ID()] == object.Definition || c.sameObject(object, before)
}

func (c *converger) pass() {
	for i := range c.desired.Tables {
		if table := &c.desired.Tables[i]; c.storedFor(table) != nil {
			c.convergeTable(table, c.storedFor(table))
		}
	}
	stored := c.current.ObjectsByID()
	for i := range c.desired.Objects {
		object := &c.desired.Objects[i]
		before := stored[object.ID()]
		if before != nil && before.Definition != object.Definition && c.isAlready(object, before) {
			object.Definition, object.DependsOn = before.Definition, before.DependsOn
		}
	}
}

func (c *converger) ownNames(sql string) (names []string) {
	for _, token := range tokenize(sql) {
		if token.IsName() && c.own[identifier(token)] {
			names = append(names, identifier(token))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// canCompare reports whether equal answers would prove two pieces of SQL the same.
func (c *converger) canCompare(a, b string) bool {
	used := c.ownNames(a)
	return slices.Equal(used, c.ownNames(b)) && !slices.ContainsFunc(used, func(name string) bool { return c.changing[name] })
}

func equivalent(a, b string) bool {
	again := func(sql string) string {
		return strings.Join(spell.Each(reprinted(tokenize("("+sql+")")), func(t sqltext.Token) string { return t.Text }), " ")
	}
	return sqltext.Equivalent(schema.Postgres, a, b) || sqltext.Equivalent(schema.Postgres, again(a), again(b))
}

// sameValue compares expressions over the columns that relation defines.
func (c *converger) sameValue(a, b, relation string) bool {
	if equivalent(a, b) {
		return true
	}
	key := func(sql string) string {
		return c.key(explain + "SELECT (" + sql + ")" + spell.Around(" FROM ", relation, ""))
	}
	return a != "" && b != "" && c.canCompare(a, b) && key(a) == key(b)
}

func recordOf(alias string, columns []string) string {
	return spell.When(len(columns) > 0, "jsonb_to_record(NULL) AS "+quote(alias)+"("+spell.List(columns)+")")
}

// sameExpression compares expressions over the columns of a table. One over a
// column that changes its type is read anew, so it is the same only as text.
func (c *converger) sameExpression(table, stored *schema.Table, a, b string) bool {
	if a == b || a == "" || b == "" {
		return a == b
	}
	var columns []string
	tokens := tokenize(a + " " + b)
	for i := range table.Columns {
		column := &table.Columns[i]
		if !slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Names(schema.Postgres, column.Name) }) {
			continue
		}
		before := stored.Column(column.Name)
		if before == nil || before.Type.Kind != column.Type.Kind {
			return equivalent(a, b)
		}
		columns = append(columns, spell.Words(quote(column.Name), typeSQL(before.Type), collate(before.Collation)))
	}
	return c.sameValue(a, b, recordOf(table.Name, columns))
}
