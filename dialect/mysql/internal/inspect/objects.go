package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// readObjects adds the views, routines and triggers.
func (in *Result) readObjects(ctx context.Context, views []string) error {
	slices.Sort(views)
	objects := spell.Each(views, func(name string) schema.Object { return schema.Object{Kind: schema.View, Name: name} })
	listings := []string{
		"SELECT routine_type, routine_name, '' FROM information_schema.routines WHERE " + in.Here("routine_schema") + " ORDER BY 1, 2",
		"SELECT 'trigger', trigger_name, event_object_table FROM information_schema.triggers WHERE " + in.Here("trigger_schema") +
			" ORDER BY event_object_table, event_manipulation, action_timing, action_order",
		"SELECT 'event', event_name, '' FROM information_schema.events WHERE " + in.Here("event_schema"),
	}
	for _, listing := range listings {
		err := in.conn.EachRow(ctx, listing, func(row []string) {
			if table := row[2]; table != "" && (in.isOthers(table) || !in.wanted(table)) {
				return
			}
			if kind := schema.ObjectKind(strings.ToLower(row[0])); slices.Contains(syntax.ObjectKinds(), kind) {
				objects = append(objects, schema.Object{Kind: kind, Name: row[1], Table: in.newName(row[2])})
			} else {
				in.unmanaged("", string(kind)+" "+row[1])
			}
		})
		if err != nil {
			return err
		}
	}
	own := syntax.OwnNames(&schema.Schema{Tables: in.Schema.Tables, Objects: objects})
	var previous syntax.Definition
	show := func(o schema.Object) string { return "SHOW CREATE " + string(o.Kind) + " " + syntax.Quote(o.Name) }
	err := in.conn.ShowAll(ctx, spell.Each(objects, show), func(i int, row []string) {
		object := objects[i]
		d, why := in.parseShown(object.Kind, row)
		if why != "" {
			in.unseen[object.ID()] = true
			in.unmanaged(object.Table, fmt.Sprintf("%s %s, %s", object.Kind, object.Name, why))
			return
		}
		// The text is as it was typed, so it knows neither of a rename nor of the order.
		d.Name, d.Table, d.Follows, d.Precedes = object.Name, object.Table, "", ""
		if d.Kind == schema.Trigger && previous.Table == d.Table && previous.Event == d.Event {
			d.Follows = previous.Name
		}
		d.Rest = syntax.Unqualify(d.Rest, in.Database, func(name string) bool { return own[name] })
		if d.Kind == schema.View {
			d.Rest = syntax.WithoutIntroducers(d.Rest)
		}
		object.Definition, object.DependsOn = d.String(), d.Dependencies(own)
		in.Schema.Objects, in.Definers[object.ID()], previous = append(in.Schema.Objects, object), d.Definer, d
	})
	if err != nil {
		return err
	}
	return in.noteHiddenKinds(ctx, objects)
}

// parseShown reads a row of SHOW CREATE, or says why it cannot.
func (in *Result) parseShown(kind schema.ObjectKind, row []string) (_ syntax.Definition, why string) {
	if row == nil || kind != schema.View && row[2] == conn.Null {
		return syntax.Definition{}, "whose definition this user may not see"
	}
	sql := row[2]
	if kind == schema.View {
		sql = row[1]
	}
	d, err := syntax.ParseDefinition(in.Unversioned(sql))
	if err == nil && kind != schema.View {
		in.SetMode(&d, row[1])
	}
	return d, spell.When(err != nil, "whose definition is of a form that is not known")
}

// noteHiddenKinds says so if triggers or routines could be there unseen: the
// catalog leaves them out without a word.
func (in *Result) noteHiddenKinds(ctx context.Context, listed []schema.Object) error {
	held, err := in.conn.Privileges(ctx)
	if err != nil {
		return err
	}
	has := func(kinds ...schema.ObjectKind) bool {
		return slices.ContainsFunc(listed, func(o schema.Object) bool { return slices.Contains(kinds, o.Kind) })
	}
	if !has(schema.Trigger) && !held.OnDatabase("TRIGGER") {
		in.unseen[schema.ObjectID{Kind: schema.Trigger}] = true
		in.unmanaged("", "any triggers, since seeing them needs the TRIGGER privilege")
	}
	if !has(schema.Function, schema.Procedure) && !held.OnDatabase("EXECUTE", "ALTER ROUTINE", "CREATE ROUTINE") && !held.OnServer("SELECT", "SHOW_ROUTINE") {
		in.unseen[schema.ObjectID{Kind: schema.Function}], in.unseen[schema.ObjectID{Kind: schema.Procedure}] = true, true
		in.unmanaged("", "any routines, since this user may not see them")
	}
	if len(in.unseen) > 0 {
		in.Schema.Unstated |= schema.Objects // as a source, it must not have them pruned
	}
	return nil
}

func (in *Result) IsUnseen(id schema.ObjectID) bool {
	return in != nil && (in.unseen[id] || in.unseen[schema.ObjectID{Kind: id.Kind}])
}
