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
	"github.com/schemactl/schemactl/sqltext"
)

// IsToolsTrigger is the condition for a trigger by which pt-online-schema-change fills a hidden copy for us.
const IsToolsTrigger = "trigger_name LIKE 'pt_osc_%' AND action_statement LIKE '%`zz_" + conn.HiddenPrefix + "%'"

// StartsWith is the condition that a column of the catalog starts with a word.
func StartsWith(column, prefix string) string {
	return fmt.Sprintf("(LEFT(%s, %d) = '%s')", column, len(prefix), prefix)
}

// listObjects lists the objects that are managed, the triggers in the order in which they fire, and the others.
func (in *Result) listObjects(ctx context.Context) (managed, others []schema.Object, err error) {
	listings := []string{
		"SELECT routine_type, routine_name, '' FROM information_schema.routines WHERE " + in.Here("routine_schema") + " ORDER BY 1, 2",
		"SELECT IF(" + IsToolsTrigger + " OR " + StartsWith("trigger_name", syntax.InterimPrefix) + ", '', 'trigger'), " +
			"trigger_name, event_object_table FROM information_schema.triggers WHERE " + in.Here("trigger_schema") +
			" ORDER BY event_object_table, event_manipulation, action_timing, action_order",
		"SELECT 'event', event_name, '' FROM information_schema.events WHERE " + in.Here("event_schema") + " ORDER BY 2",
	}
	if in.Flavor == syntax.MySQL && in.Version >= 90200 {
		listings = append(listings, "SELECT 'library', library_name, '' FROM information_schema.libraries WHERE "+in.Here("library_schema"))
	}
	add := func(row []string) {
		object := schema.Object{Kind: schema.ObjectKind(strings.ToLower(row[0])), Name: row[1], Table: in.newName(row[2])}
		switch table := row[2]; {
		case object.Kind == "":
			in.HasCopies = true
		case table != "" && (in.isOthers(table) || !in.wanted(table)):
		case slices.Contains(syntax.ObjectKinds(), object.Kind):
			managed = append(managed, object)
		default:
			others = append(others, object)
		}
	}
	_, err = in.conn.Batch(ctx, spell.Each(listings, func(listing string) conn.Batched { return conn.Text(listing, add) }))
	return managed, others, err
}

func showCreate(object schema.Object) string {
	return "SHOW CREATE " + string(object.Kind) + " " + syntax.Quote(object.Name)
}

// readObjects adds the views, routines, triggers and events.
func (in *Result) readObjects(ctx context.Context, views, sequences []schema.Object) error {
	objects, others, err := in.listObjects(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(views, func(a, b schema.Object) int { return strings.Compare(a.Name, b.Name) })
	objects = append(views, objects...)
	shown, err := in.conn.ShowAll(ctx, spell.Each(objects, showCreate))
	if err != nil {
		return err
	}
	own := syntax.OwnNames(&schema.Schema{Tables: in.Schema.Tables, Objects: objects})
	var previous syntax.Definition
	for i, object := range objects {
		d, ok := in.parseShown(&object, shown[i])
		if !ok {
			in.unseen[object.ID()] = true
			continue
		}
		if d.Kind == schema.Trigger && previous.Table == d.Table && previous.Event == d.Event {
			d.Follows = previous.Name
		}
		d.Rest = syntax.Unqualify(d.Lexicon(), d.Rest, in.Database, func(name string) bool { return own[name] })
		object.Definition = d.String()
		object.DependsOn = d.Dependencies(own)
		in.Schema.Objects = append(in.Schema.Objects, object)
		in.Definers[object.ID()] = d.Definer
		previous = d
	}
	if err := in.readOthers(ctx, append(sequences, others...)); err != nil {
		return err
	}
	return in.noteUnseenKinds(ctx, objects)
}

// parseShown reads a row of SHOW CREATE, or lists the object as unmanaged.
func (in *Result) parseShown(object *schema.Object, row []string) (_ syntax.Definition, ok bool) {
	var session syntax.Session
	// After the name come the settings that the kind has, the statement, and then its character set and collation.
	at := 1
	if row != nil && object.Kind != schema.View {
		session = in.WithMode(session, row[at])
		at++
	}
	if row != nil && object.Kind == schema.Event {
		session.TimeZone = row[at]
		at++
	}
	label := fmt.Sprintf("%s %s", object.Kind, object.Name)
	if row == nil || row[at] == conn.Null {
		in.unmanaged(object.Table, label+", whose definition this user may not see", "")
		return syntax.Definition{}, false
	}
	session = in.WithText(session, row[at+1], row[at+2])
	d, err := syntax.ParseDefinition(session.Comments() + in.Unversioned(session.Lexicon(), row[at]))
	if err != nil {
		in.unmanaged(object.Table, label+", whose definition is of a form that is not known", in.portable(row[at]))
		return d, false
	}
	// The text is as it was typed, so it knows neither of a rename nor of the order.
	d.Name = object.Name
	d.Table = object.Table
	d.Follows = ""
	d.Precedes = ""
	return d, true
}

// readOthers lists as unmanaged the sequences, packages and libraries.
func (in *Result) readOthers(ctx context.Context, objects []schema.Object) error {
	shown, err := in.conn.ShowAll(ctx, spell.Each(objects, showCreate))
	for i, row := range shown {
		definition := ""
		if at := slices.IndexFunc(row, func(cell string) bool { return strings.HasPrefix(cell, "CREATE ") }); at >= 0 {
			definition = in.portable(row[at])
		}
		in.unmanaged("", string(objects[i].Kind)+" "+objects[i].Name, definition)
	}
	return err
}

// portable is a CREATE statement without its definer and its database, in which two copies of it may differ.
func (in *Result) portable(sql string) string {
	return syntax.WithoutDefiner(sqltext.MySQL, syntax.Unqualify(sqltext.MySQL, sql, in.Database, func(string) bool { return true }))
}

// UnseenEvents is the unmanaged entry for a user who may not list events.
const UnseenEvents = "any events, since seeing them needs the EVENT privilege"

// noteUnseenKinds says so if triggers, routines or events could be there unseen: the
// catalog leaves them out without a word.
func (in *Result) noteUnseenKinds(ctx context.Context, listed []schema.Object) error {
	held, err := in.conn.Privileges(ctx)
	if err != nil {
		return err
	}
	note := func(maySee bool, what string, kinds ...schema.ObjectKind) {
		if maySee || slices.ContainsFunc(listed, func(o schema.Object) bool { return slices.Contains(kinds, o.Kind) }) {
			return
		}
		for _, kind := range kinds {
			in.unseen[schema.ObjectID{Kind: kind}] = true
		}
		in.unmanaged("", what, "")
	}
	seesRoutines := held.OnDatabase("EXECUTE", "ALTER ROUTINE", "CREATE ROUTINE") || held.OnServer("SELECT", "SHOW_ROUTINE")
	note(seesRoutines, "any routines, since this user may not see them", schema.Function, schema.Procedure)
	note(held.OnDatabase("TRIGGER"), "any triggers, since seeing them needs the TRIGGER privilege", schema.Trigger)
	note(held.OnDatabase("EVENT"), UnseenEvents, schema.Event)
	if len(in.unseen) > 0 {
		in.Schema.Unstated |= schema.Objects // as a source, it must not have them pruned
	}
	return nil
}

// IsUnseen reports whether the database may have the object, and the user may not see it.
func (in *Result) IsUnseen(id schema.ObjectID) bool {
	return in != nil && (in.unseen[id] || in.unseen[schema.ObjectID{Kind: id.Kind}])
}

// SeeAll records that the caller knows of every object that the user may not see.
func (in *Result) SeeAll() { clear(in.unseen) }
