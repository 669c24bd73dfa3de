package normalize

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// objects spells each definition as the catalog will.
func (n *normalizer) objects(desired, current *schema.Schema) {
	stored := current.ObjectsByID()
	kept := desired.Objects[:0]
	for _, object := range desired.Objects {
		if !slices.Contains([]schema.ObjectKind{schema.View, schema.Trigger, schema.VirtualTable, schema.Setting}, object.Kind) {
			n.notes = append(n.notes, schema.NotCarried.OnObject(object.ID(), "left out, since SQLite has none"))
			continue
		}
		n.dropComment(&object.Comment)
		if old := stored[object.ID()]; old == nil || old.Definition != object.Definition {
			if err := normalizeDefinition(&object); err != nil {
				n.refuse(object.ID().Name, "", "the definition of the %s cannot be used: %v", object.Kind, err)
			}
		}
		if old := stored[object.ID()]; old != nil && sqltext.SQLite.Equivalent(old.Definition, object.Definition) {
			object.Definition = old.Definition
		}
		if object.Kind != schema.Setting || object.Definition != syntax.SettingSQL(object.Name, 0) {
			kept = append(kept, object)
		}
	}
	desired.Objects = kept
}

// normalizeDefinition makes sure that the definition is one statement, which creates this
// object and nothing else. A view may give only its query.
func normalizeDefinition(object *schema.Object) error {
	tokens, err := sqltext.SQLite.Tokenize(object.Definition)
	if err = errors.Join(err, syntax.CheckBytes(object.Definition)); err != nil {
		return err
	}
	end := sqltext.SQLite.StatementEnd(tokens)
	if end < 0 {
		end = len(tokens)
	}
	if slices.ContainsFunc(tokens[end:], func(t sqltext.Token) bool { return !t.Is(";") }) {
		return errors.New("it holds more than one statement")
	}
	s := &sqltext.Cursor{SQL: object.Definition, Rest: tokens[:end]}
	if object.Kind == schema.Setting {
		return normalizeSetting(object, s)
	}
	head := "CREATE " + strings.ToUpper(string(object.Kind)) + " "
	if object.Kind == schema.View && s.AtAny("SELECT", "WITH", "VALUES") {
		object.Definition = head + syntax.Quote(object.Name) + " AS " + sqltext.Span(s.SQL, s.Rest)
		return nil
	}
	if !s.Accept(strings.Fields(head)...) {
		return errors.New("it must start with " + strings.TrimSpace(head))
	}
	s.Accept("IF", "NOT", "EXISTS")
	name := syntax.TakeName(s)
	if !syntax.SameName(name.Value(), object.Name) || s.Done() {
		return fmt.Errorf("it must create %s", syntax.Quote(object.Name))
	}
	object.Name = name.Value()
	object.Definition = head + s.SQL[name.Start:s.Rest[len(s.Rest)-1].End()]
	if object.Kind == schema.Trigger {
		if !s.Rest[len(s.Rest)-1].Is("END") {
			return errors.New("it must end with END")
		}
		s.SkipTo("ON")
		s.Accept("ON")
		if table := syntax.TakeName(s).Value(); !syntax.SameName(table, object.Table) {
			object.Table = table
		}
	}
	return nil
}
