package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// readObjects adds the views, routines and triggers.
func (in *inspection) readObjects(ctx context.Context, views []string) error {
	slices.Sort(views)
	objects := spell.Each(views, func(name string) schema.Object { return schema.Object{Kind: schema.View, Name: name} })
	listings := []string{
		"SELECT routine_type, routine_name, '' FROM information_schema.routines WHERE " + in.here("routine_schema") + " ORDER BY 1, 2",
		"SELECT 'trigger', trigger_name, event_object_table FROM information_schema.triggers WHERE " + in.here("trigger_schema") +
			" ORDER BY event_object_table, event_manipulation, action_timing, action_order",
		"SELECT 'event', event_name, '' FROM information_schema.events WHERE " + in.here("event_schema"),
	}
	for _, listing := range listings {
		err := in.tx.eachRow(ctx, listing, func(row []string) {
			if table := row[2]; table != "" && (in.isOthers(table) || !in.tx.frozen.has(table)) {
				return
			}
			if kind := schema.ObjectKind(strings.ToLower(row[0])); slices.Contains(objectKinds(), kind) {
				objects = append(objects, schema.Object{Kind: kind, Name: row[1], Table: in.newName(row[2])})
			} else {
				in.unmanaged("", string(kind)+" "+row[1])
			}
		})
		if err != nil {
			return err
		}
	}
	own := ownNames(&schema.Schema{Tables: in.schema.Tables, Objects: objects})
	var previous definition
	show := func(o schema.Object) string { return "SHOW CREATE " + string(o.Kind) + " " + quote(o.Name) }
	err := in.tx.showAll(ctx, spell.Each(objects, show), func(i int, row []string) {
		object := objects[i]
		d, why := in.parseShown(object.Kind, row)
		if why != "" {
			in.hidden[object.ID()] = true
			in.unmanaged(object.Table, fmt.Sprintf("%s %s, %s", object.Kind, object.Name, why))
			return
		}
		// The text is as it was typed, so it knows neither of a rename nor of the order.
		d.name, d.table, d.follows, d.precedes = object.Name, object.Table, "", ""
		if d.kind == schema.Trigger && previous.table == d.table && previous.event == d.event {
			d.follows = previous.name
		}
		d.rest = unqualify(d.rest, in.database, func(name string) bool { return own[name] })
		if d.kind == schema.View {
			d.rest = withoutIntroducers(d.rest)
		}
		object.Definition, object.DependsOn = d.String(), d.dependencies(own)
		in.schema.Objects, in.definers[object.ID()], previous = append(in.schema.Objects, object), d.definer, d
	})
	if err != nil {
		return err
	}
	return in.noteHiddenKinds(ctx, objects)
}

// parseShown reads a row of SHOW CREATE, or says why it cannot.
func (s server) parseShown(kind schema.ObjectKind, row []string) (_ definition, why string) {
	if row == nil || kind != schema.View && row[2] == null {
		return definition{}, "whose definition this user may not see"
	}
	sql := row[2]
	if kind == schema.View {
		sql = row[1]
	}
	d, err := parseDefinition(s.unversioned(sql))
	if err == nil && kind != schema.View {
		s.setMode(&d, row[1])
	}
	return d, spell.When(err != nil, "whose definition is of a form that is not known")
}

// noteHiddenKinds says so if triggers or routines could be there unseen: the
// catalog leaves them out without a word.
func (in *inspection) noteHiddenKinds(ctx context.Context, listed []schema.Object) error {
	held, err := in.tx.privileges(ctx)
	if err != nil {
		return err
	}
	has := func(kinds ...schema.ObjectKind) bool {
		return slices.ContainsFunc(listed, func(o schema.Object) bool { return slices.Contains(kinds, o.Kind) })
	}
	if !has(schema.Trigger) && !held.onDatabase("TRIGGER") {
		in.hidden[schema.ObjectID{Kind: schema.Trigger}] = true
		in.unmanaged("", "any triggers, since seeing them needs the TRIGGER privilege")
	}
	if !has(schema.Function, schema.Procedure) && !held.onDatabase("EXECUTE", "ALTER ROUTINE", "CREATE ROUTINE") && !held.onServer("SELECT", "SHOW_ROUTINE") {
		in.hidden[schema.ObjectID{Kind: schema.Function}], in.hidden[schema.ObjectID{Kind: schema.Procedure}] = true, true
		in.unmanaged("", "any routines, since this user may not see them")
	}
	if len(in.hidden) > 0 {
		in.schema.Unstated |= schema.Objects // as a source, it must not have them pruned
	}
	return nil
}

func (in *inspection) hides(id schema.ObjectID) bool {
	return in != nil && (in.hidden[id] || in.hidden[schema.ObjectID{Kind: id.Kind}])
}
