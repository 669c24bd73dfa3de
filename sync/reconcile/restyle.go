package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// restyleParts gives a style to the names of a table's indexes and constraints.
func restyleParts(table *schema.Table, style NameStyle) {
	if style == "" {
		return
	}
	table.PrimaryKeyName = style.Apply(table.PrimaryKeyName)
	for i := range table.Indexes {
		table.Indexes[i].Name = style.Apply(table.Indexes[i].Name)
	}
	for i := range table.ForeignKeys {
		key := &table.ForeignKeys[i]
		key.Name = style.Apply(key.Name)
	}
	for i := range table.Checks {
		table.Checks[i].Name = style.Apply(table.Checks[i].Name)
	}
}

// restyledKinds are the objects whose own names take a style. The names of the
// others stand in defaults, types and applications' SQL, where they cannot follow.
var restyledKinds = []schema.ObjectKind{
	schema.View, schema.MaterializedView, schema.VirtualTable, schema.Trigger, schema.Partition, schema.Namespace,
}

// restyleObjects makes the objects follow the names that a style gives to tables
// and columns. It returns the new names of those that hold or show rows.
func restyleObjects(s *schema.Schema, naming Naming) (map[schema.Name]schema.Name, error) {
	if naming.Style == "" || len(s.Objects) == 0 {
		return nil, nil
	}
	lexicon := sqltext.For(s.Engine)
	respelled := changedNames(s, naming.Style, lexicon)
	restyled := map[schema.Name]schema.Name{}
	var problems []error
	for i := range s.Objects {
		object := &s.Objects[i]
		if name := mentionedInBody(object, lexicon, respelled); name != "" {
			problems = append(problems,
				fmt.Errorf("%s names %s inside a string, where --names cannot follow it; to go without it, pass --exclude %q",
					object.ID(), name, object.ID().Name.String()))
		}
		respell := func(tokens []sqltext.Token, at int) (sqltext.Edit, bool) {
			token := tokens[at]
			name, changed := respelled[lexicon.Fold(lexicon.NameOf(token))]
			// A bare word that changes only in case may be a keyword, so it stays bare.
			if token.Kind == sqltext.Word && name == strings.ToLower(token.Text) {
				return token.Replace(name), changed
			}
			return token.Replace(lexicon.Quote(name)), changed && token.IsName()
		}
		object.Definition = lexicon.Rewrite(object.Definition, respell)
		if object.IsPrivilege() {
			object.Arguments = lexicon.Rewrite(object.Arguments, respell)
		}
		original := object.ID().Name
		object.Namespace = naming.Style.Apply(object.Namespace)
		if slices.Contains(restyledKinds, object.Kind) {
			object.Name = naming.Style.Apply(object.Name)
		}
		if object.Table == "" && !object.IsPrivilege() {
			restyled[original] = object.ID().Name
		}
		for d, need := range object.DependsOn {
			object.DependsOn[d].Namespace = naming.Style.Apply(need.Namespace)
			if name, changed := respelled[lexicon.Fold(need.Name)]; changed {
				object.DependsOn[d].Name = name
			}
		}
	}
	return restyled, errors.Join(problems...)
}

// changedNames maps each folded name that a style changes to its new spelling.
func changedNames(s *schema.Schema, style NameStyle, lexicon *sqltext.Lexicon) map[string]string {
	respelled := map[string]string{}
	add := func(all ...string) {
		for _, name := range all {
			if style.Apply(name) != name {
				respelled[lexicon.Fold(name)] = style.Apply(name)
			}
		}
	}
	for i := range s.Tables {
		add(s.Tables[i].Namespace, s.Tables[i].Name)
		add(s.Tables[i].ColumnNames()...)
	}
	for _, object := range s.Objects {
		add(object.Namespace)
		if slices.Contains(restyledKinds, object.Kind) {
			add(object.Name)
		}
		if object.Kind == schema.VirtualTable { // its columns are among its arguments
			arguments, _ := sqltext.Group(lexicon.Tokens(object.Definition))
			for _, argument := range sqltext.SplitList(arguments) {
				if len(argument) > 0 && argument[0].IsName() && !sqltext.At(argument, 1).Is("=") {
					add(lexicon.NameOf(argument[0]))
				}
			}
		}
	}
	return respelled
}

// mentionedInBody returns a changed name that an object has in a string of SQL, or "".
func mentionedInBody(object *schema.Object, lexicon *sqltext.Lexicon, respelled map[string]string) string {
	if !slices.Contains([]schema.ObjectKind{schema.Function, schema.Procedure, schema.VirtualTable}, object.Kind) {
		return ""
	}
	for _, token := range lexicon.Tokens(object.Definition) {
		if token.Kind != sqltext.String {
			continue
		}
		for _, inner := range lexicon.Tokens(token.Value()) {
			name := lexicon.NameOf(inner)
			if spelled, changed := respelled[lexicon.Fold(name)]; changed && inner.IsName() && !lexicon.SameName(name, spelled) {
				return name
			}
		}
	}
	return ""
}
