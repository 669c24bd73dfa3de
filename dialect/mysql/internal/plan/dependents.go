package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// dependents looks after the objects that a migration leaves as they are. The
// servers let a table be renamed or dropped from under them, and they then fail.
type dependents struct {
	// tables holds the new name of each stored table, view or routine that is
	// renamed, or "" if it is dropped. columns holds the same by the stored
	// table's name and the column's in lower case.
	tables  map[string]string
	columns map[string]map[string]string
	stored  map[schema.Name]*schema.Table
	own     map[string]bool
}

func (p *planning) dependents() dependents {
	d := dependents{tables: map[string]string{}, columns: map[string]map[string]string{},
		stored: p.m.Stored.TablesByName(), own: syntax.OwnNames(p.m.Stored)}
	column := func(table schema.Name, old, name string) {
		stored := p.m.StoredTable(table).Name
		if d.columns[stored] == nil {
			d.columns[stored] = map[string]string{}
		}
		d.columns[stored][strings.ToLower(old)] = name
	}
	remaining := syntax.OwnNames(p.m.To)
	for _, change := range p.m.Changes {
		switch c := change.(type) {
		case schema.RenameTable:
			d.tables[c.From.Name] = c.To.Name
		case schema.RenameColumn:
			column(c.Table, c.From, c.To)
		case schema.DropColumn:
			column(c.Subject(), c.Column.Name, "")
		case schema.DropTable:
			if !remaining[c.Table.Name] {
				d.tables[c.Table.Name] = ""
			}
		case schema.DropObject:
			if c.Object.Table == "" && c.Object.Kind != schema.Event && !c.Object.IsPrivilege() && !remaining[c.Object.Name] {
				d.tables[c.Object.Name] = ""
			}
		}
	}
	return d
}

// follow returns the rest of a definition with the renames made in it. It fails
// if the definition uses what is dropped, or if it cannot be sure of a name.
func (d dependents) follow(object *schema.Object, def syntax.Definition) (_ string, err error) {
	if len(d.tables) == 0 && len(d.columns) == 0 {
		return def.Rest, nil
	}
	for old, name := range d.tables {
		if name != "" && name == def.Table {
			def.Table = old
		}
	}
	used := spell.Each(def.Dependencies(d.own), func(name schema.Name) string { return name.Name })
	aliases := aliasesIn(def, used)
	broken := func(what string) {
		err = fmt.Errorf("%s uses %s, which would be dropped; change it in the source too, or drop it with --prune", object.ID(), what)
	}
	return def.Lexicon().Rewrite(def.Rest, func(in []sqltext.Token, i int) (sqltext.Edit, bool) {
		token := in[i]
		before := sqltext.At(in, i-1)
		after := sqltext.At(in, i+1)
		if !token.IsName() || before.Is("@") || before.Is("AS") {
			return sqltext.Edit{}, false
		}
		name := token.Value()
		if to, changes := d.tables[name]; changes && slices.Contains(used, name) && !before.Is(".") &&
			(syntax.StartsTable(before) || after.IsAny(".", "(") || def.Kind == schema.View && before.IsAny("(", ",")) {
			if to == "" {
				broken(name)
			}
			return token.Replace(syntax.Quote(to)), to != ""
		}
		owners := used
		if before.Is(".") {
			owners = aliases[strings.ToLower(sqltext.At(in, i-2).Value())]
		} else if after.IsAny(".", "(") {
			return sqltext.Edit{}, false
		}
		owners = slices.DeleteFunc(slices.Clone(owners), func(table string) bool { return !d.has(table, name) })
		changing := slices.DeleteFunc(slices.Clone(owners), func(table string) bool {
			_, changes := d.columns[table][strings.ToLower(name)]
			return !changes
		})
		if len(changing) == 0 {
			return sqltext.Edit{}, false
		}
		column := changing[0] + "." + name
		to := d.columns[changing[0]][strings.ToLower(name)]
		switch sure := len(changing) == len(owners); {
		case sure && to == "":
			broken(column)
		case sure && before.Is("."):
			return token.Replace(syntax.Quote(to)), true
		case def.Kind == schema.View && !before.Is("."): // the server qualifies every column of a view
		case sure || to != "":
			// A bare name could be a variable's, or another table's.
			err = fmt.Errorf("%s may use %s, which is renamed to %s; give its new definition in the source", object.ID(), column, to)
		}
		return sqltext.Edit{}, false
	}), err
}

func (d dependents) has(table, column string) bool {
	stored := d.stored[schema.Name{Name: table}]
	return stored != nil && slices.ContainsFunc(stored.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, column) })
}

// aliasesIn holds the tables that each name before a dot, in lower case, may stand for.
func aliasesIn(def syntax.Definition, used []string) map[string][]string {
	aliases := map[string][]string{}
	add := func(alias, table string) {
		if alias = strings.ToLower(alias); !slices.Contains(aliases[alias], table) {
			aliases[alias] = append(aliases[alias], table)
		}
	}
	if def.Kind == schema.Trigger {
		add("new", def.Table)
		add("old", def.Table)
	}
	in := def.Lexicon().Tokens(def.Rest)
	for i, token := range in {
		if !token.IsName() || !slices.Contains(used, token.Value()) || sqltext.At(in, i-1).Is(".") {
			continue
		}
		add(token.Value(), token.Value())
		alias := sqltext.At(in, i+1)
		if alias.Is("AS") {
			alias = sqltext.At(in, i+2)
		}
		if alias.Kind == sqltext.Identifier || alias.Kind == sqltext.Word {
			add(alias.Value(), token.Value())
		}
	}
	return aliases
}
