package normalize

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// speller gives desired the words of current, wherever they mean the same.
type speller struct {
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

func (n *normalizer) keepStoredSpelling(ctx context.Context, server *conn.Tx, applied map[schema.ObjectID]string) error {
	c := &speller{
		normalizer: n, oracle: oracle{keys: map[string]string{}}, applied: applied, own: map[string]bool{}, changing: map[string]bool{},
	}
	for i := range n.current.Objects {
		if object := &n.current.Objects[i]; syntax.IsRoutine(object) || syntax.IsView(object) {
			c.own[object.Name] = true
		}
	}
	c.findChangingRoutines()
	// The first pass decides what the text alone can, and collects the questions.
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

func (c *speller) findChangingRoutines() {
	stored := c.current.ObjectsByID()
	wanted := c.desired.ObjectsByID()
	for id, object := range wanted {
		if before := stored[id]; syntax.IsRoutine(object) && (before == nil || !c.isAlready(object, before)) {
			c.changing[object.Name] = true
		}
	}
	for id, object := range stored {
		if syntax.IsRoutine(object) && wanted[id] == nil {
			c.changing[object.Name] = true
		}
	}
}

// isAlready takes what the server reports for a definition that it has just run
// to be that definition.
func (c *speller) isAlready(object, before *schema.Object) bool {
	return before.Definition == object.Definition || c.applied[object.ID()] == object.Definition || c.sameObject(object, before)
}

func (c *speller) pass() {
	for i := range c.desired.Tables {
		if table := &c.desired.Tables[i]; c.storedFor(table) != nil {
			c.keepTable(table, c.storedFor(table))
		}
	}
	stored := c.current.ObjectsByID()
	for i := range c.desired.Objects {
		object := &c.desired.Objects[i]
		before := stored[object.ID()]
		if before != nil && before.Definition != object.Definition && !object.IsPrivilege() && c.isAlready(object, before) {
			object.Definition = before.Definition
			object.DependsOn = before.DependsOn
		}
	}
}

func (c *speller) ownNames(sql string) (names []string) {
	for _, token := range lexicon.Tokens(sql) {
		if token.IsName() && c.own[lexicon.NameOf(token)] {
			names = append(names, lexicon.NameOf(token))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// canCompare reports whether equal answers would prove two pieces of SQL the same.
func (c *speller) canCompare(a, b string) bool {
	used := c.ownNames(a)
	return slices.Equal(used, c.ownNames(b)) && !slices.ContainsFunc(used, func(name string) bool { return c.changing[name] })
}

// sameValue compares expressions over the columns that relation defines.
func (c *speller) sameValue(a, b, relation string) bool {
	if syntax.Equivalent(a, b) {
		return true
	}
	key := func(sql string) string {
		return c.key(explain + "SELECT (" + sql + ")" + spell.Around(" FROM ", relation, ""))
	}
	return a != "" && b != "" && c.canCompare(a, b) && key(a) == key(b)
}

func recordOf(alias string, columns []string) string {
	return spell.When(len(columns) > 0, "jsonb_to_record(NULL) AS "+lexicon.Quote(alias)+"("+spell.List(columns)+")")
}

// sameExpression compares expressions over the columns of a table. One over a
// column that changes its type is read anew, so it is the same only as text.
func (c *speller) sameExpression(table, stored *schema.Table, a, b string) bool {
	if a == b || a == "" || b == "" {
		return a == b
	}
	var columns []string
	tokens := lexicon.Tokens(a + " " + b)
	for i := range table.Columns {
		column := &table.Columns[i]
		if !slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return lexicon.Names(t, column.Name) }) {
			continue
		}
		before := stored.Column(column.Name)
		if before == nil || before.Type.Kind != column.Type.Kind {
			return syntax.Equivalent(a, b)
		}
		columns = append(columns, spell.Words(lexicon.Quote(column.Name), syntax.TypeSQL(before.Type), syntax.Collate(before.Collation)))
	}
	return c.sameValue(a, b, recordOf(table.Name, columns))
}
