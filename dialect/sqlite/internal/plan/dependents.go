package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/inspect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// dependents is what a migration means for the views and triggers. SQLite lets
// a change break them unnoticed, so it is tried on empty scratch databases.
type dependents struct {
	// triggers holds, for each table or view, the definitions of the triggers
	// that stay, as they read after the renames.
	triggers map[string][]string
	// storedTriggers counts them all.
	storedTriggers map[string]int
	// setAside holds the views and triggers that stay, but need an object that is
	// away during a rename, which fails on any that does not compile.
	setAside []schema.Object
	// fragile is set if DROP COLUMN could fail on a view or trigger, or reword one.
	fragile bool
}

func findDependents(ctx context.Context, m *dialect.Migration) (*dependents, error) {
	d := &dependents{triggers: map[string][]string{}, storedTriggers: map[string]int{}}
	if len(m.From.Objects)+len(m.To.Objects) == 0 {
		return d, nil
	}
	// leaving holds the objects that are dropped or replaced.
	leaving := map[schema.ObjectID]bool{}
	var renames, risks []schema.Change
	for _, change := range m.Changes {
		switch c := change.(type) {
		case schema.RenameTable, schema.RenameColumn:
			renames = append(renames, c)
		case schema.DropObject:
			leaving[c.Object.ID()], risks = true, append(risks, c)
		case schema.ModifyObject:
			leaving[c.From.ID()], risks = true, append(risks, c)
		case schema.AddColumn, schema.DropColumn, schema.DropTable, schema.DropIndex, schema.ModifyPrimaryKey, schema.ModifyTable:
			risks = append(risks, c)
		}
	}
	before := *m.From
	after := *m.To
	absent := leaving
	if len(renames) > 0 {
		before.Objects = slices.Clone(before.Objects)
		after.Objects = slices.Clone(after.Objects)
		absent = withDependents(m.From, leaving)
		if err := followRenames(ctx, m.Stored, renames, leaving, absent, &before, &after); err != nil {
			return nil, err
		}
	}
	for _, object := range before.Objects {
		switch d.storedTriggers[object.Table]++; {
		case leaving[object.ID()]:
		case absent[object.ID()]:
			d.setAside = append(d.setAside, object)
		case object.Kind == schema.Trigger:
			d.triggers[object.Table] = append(d.triggers[object.Table], object.Definition)
		}
	}
	if len(risks) == 0 {
		return d, nil
	}
	return d, d.checkBreakage(ctx, &before, &after, risks)
}

// checkBreakage refuses the migration if an object would stop working.
func (d *dependents) checkBreakage(ctx context.Context, before, after *schema.Schema, risks []schema.Change) error {
	brokenAfter, err := findBroken(ctx, after)
	if err != nil {
		return err
	}
	d.fragile = len(brokenAfter) > 0
	var brokenBefore map[schema.ObjectID]error
	if d.fragile {
		if brokenBefore, err = findBroken(ctx, before); err != nil {
			return err
		}
	}
	stored := before.ObjectsByID()
	var problems []error
	for i := range after.Objects {
		object := &after.Objects[i]
		id := object.ID()
		old := stored[object.ID()]
		worked := old != nil && old.Definition == object.Definition && brokenBefore[id] == nil
		if cause := usesDropped(object, risks, brokenAfter[id] != nil); cause != nil {
			problems = append(problems, fmt.Errorf("%s: cannot %s: %s uses it; change or drop that too", cause.Subject(), cause, id))
		} else if worked && brokenAfter[id] != nil {
			problems = append(problems, wouldStop(id, brokenAfter[id]))
		}
	}
	return errors.Join(problems...)
}

func wouldStop(id schema.ObjectID, cause error) error {
	return fmt.Errorf("%s would stop working (%w); change or drop it too", id, cause)
}

// usesDropped returns the drop of something that the object names. Of an object
// that compiles it reads only the part that compiling does not check: the
// columns that a trigger waits for.
func usesDropped(object *schema.Object, risks []schema.Change, broken bool) schema.Change {
	if !broken && object.Kind != schema.Trigger {
		return nil
	}
	tokens := sqltext.SQLite.Tokens(object.Definition)
	relations := inspect.RelationsIn(object)
	if on := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is("ON") }); !broken && on > 3 {
		tokens = tokens[3:on]
		relations = []string{object.Table}
	}
	for _, risk := range risks {
		if !slices.ContainsFunc(relations, func(name string) bool { return syntax.SameName(name, risk.Subject().Name) }) {
			continue
		}
		switch c := risk.(type) {
		case schema.DropColumn:
			if syntax.Mentions(tokens, c.Column.Name) {
				return c
			}
		case schema.DropTable:
			if broken {
				return c
			}
		}
	}
	return nil
}
