package sqlite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/sqltext"
	"github.com/schemactl/schemactl/schema"
)

// dependents is what a migration means for the views and triggers. SQLite lets
// a change break them unnoticed, so it is tried on empty scratch databases.
type dependents struct {
	// triggers holds, for each table or view, the definitions of the triggers
	// that stay, as they read after the renames.
	triggers map[string][]string
	// storedTriggers counts them all.
	storedTriggers map[string]int
	// fragile is set if DROP COLUMN could fail on a view or trigger, or reword one.
	fragile bool
}

func rehearse(ctx context.Context, m *dialect.Migration) (*dependents, error) {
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
	before, after := *m.From, *m.To
	if len(renames) > 0 {
		before.Objects, after.Objects = slices.Clone(before.Objects), slices.Clone(after.Objects)
		if err := followRenames(ctx, m.Stored, renames, leaving, &before, &after); err != nil {
			return nil, err
		}
	}
	for _, object := range before.Objects {
		if d.storedTriggers[object.Table]++; object.Kind == schema.Trigger && !leaving[object.ID()] {
			d.triggers[object.Table] = append(d.triggers[object.Table], object.Definition)
		}
	}
	if len(risks) == 0 {
		return d, nil
	}
	return d, d.checkBreakage(ctx, &before, &after, risks)
}

// followRenames rewords the objects that stay, as the engine will.
func followRenames(ctx context.Context, stored *schema.Schema, renames []schema.Change, leaving map[schema.ObjectID]bool, before, after *schema.Schema) error {
	type key struct {
		kind schema.ObjectKind
		name string
	}
	gone := map[key]bool{}
	for id := range leaving {
		gone[key{id.Kind, id.Name.Name}] = true
	}
	staying := slices.DeleteFunc(slices.Clone(stored.Objects), func(o schema.Object) bool { return gone[key{o.Kind, o.Name}] && o.Kind == schema.Trigger })
	scratch, err := newScratch(ctx, privateDatabase, stored.Tables, staying)
	if err != nil {
		return err
	}
	defer scratch.Close()
	for i := range staying {
		if staying[i].Kind == schema.Trigger {
			_ = scratch.run(ctx, staying[i].Definition) // one that cannot be made here keeps its words
		}
	}
	taken := namesIn(stored)
	for _, rename := range renames {
		if err := scratch.run(ctx, renaming(rename, taken)...); err != nil && !strings.HasPrefix(err.Error(), "no such table") {
			return fmt.Errorf("%s: cannot %s: %w", rename.Subject(), rename, err)
		}
	}
	entries, err := readCatalog(ctx, scratch.conn, "sqlite_master")
	reworded := map[key]string{}
	for _, object := range objectsIn(entries) {
		reworded[key{object.Kind, object.Name}] = object.Definition
	}
	for _, s := range []*schema.Schema{before, after} {
		for i := range s.Objects {
			object := &s.Objects[i]
			if k := (key{object.Kind, object.Name}); reworded[k] != "" && (s == before || !gone[k]) {
				object.Definition = reworded[k]
			}
		}
	}
	return errors.Join(err, checkIndexedContent(before, renames, leaving))
}

// checkIndexedContent refuses a rename under a text index, which SQLite does not follow.
func checkIndexedContent(s *schema.Schema, renames []schema.Change, leaving map[schema.ObjectID]bool) (err error) {
	for _, object := range s.Objects {
		if object.Kind != schema.VirtualTable || leaving[object.ID()] {
			continue
		}
		v := parseVirtual(object.Definition)
		for _, rename := range renames {
			table, isTable := rename.(schema.RenameTable)
			column, _ := rename.(schema.RenameColumn)
			if isTable && sameName(table.From.Name, v.options["content"]) || !isTable && sameName(column.Table.Name, v.options["content"]) &&
				slices.ContainsFunc(append(v.columns, v.options["content_rowid"]), func(name string) bool { return sameName(name, column.From) }) {
				err = errors.Join(err, fmt.Errorf("%s: cannot %s: %s would still use the old name; change its definition too", rename.Subject(), rename, object.ID()))
			}
		}
	}
	return err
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
		id, old := object.ID(), stored[object.ID()]
		worked := old != nil && old.Definition == object.Definition && brokenBefore[id] == nil
		if cause := usesDropped(object, risks, brokenAfter[id] != nil); cause != nil {
			problems = append(problems, fmt.Errorf("%s: cannot %s: %s uses it; change or drop that too", cause.Subject(), cause, id))
		} else if worked && brokenAfter[id] != nil {
			problems = append(problems, fmt.Errorf("%s would stop working (%w); change or drop it too", id, brokenAfter[id]))
		}
	}
	return errors.Join(problems...)
}

// usesDropped returns the drop of something that the object names. Of an object
// that compiles it reads only the part that compiling does not check: the
// columns that a trigger waits for.
func usesDropped(object *schema.Object, risks []schema.Change, broken bool) schema.Change {
	if !broken && object.Kind != schema.Trigger {
		return nil
	}
	tokens, relations := tokenize(object.Definition), relationsIn(object)
	if on := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is("ON") }); !broken && on > 3 {
		tokens, relations = tokens[3:on], []string{object.Table}
	}
	for _, risk := range risks {
		if !slices.ContainsFunc(relations, func(name string) bool { return sameName(name, risk.Subject().Name) }) {
			continue
		}
		switch c := risk.(type) {
		case schema.DropColumn:
			if mentions(tokens, c.Column.Name) {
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
