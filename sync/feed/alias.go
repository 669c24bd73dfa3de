package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/compose"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// aliases tie a source's own tables and columns to those of a schema that
// describes it in other spellings. The zero value changes no name.
type aliases struct {
	// tables is keyed by the described names.
	tables map[schema.Name]alias
	// skipped names the source's tables and columns that have no place.
	skipped []string
}

type alias struct {
	own schema.Name
	// columns holds the source's own columns, by their described names.
	columns map[string]*schema.Column
}

// findAliases gives every selected table and column of the source a place, or
// refuses those that have none.
func findAliases(source Source, naming reconcile.Naming, filter *reconcile.Filter) (aliases, error) {
	var own, spelled, described []string
	for i := range source.Own.Tables {
		own = append(own, source.Own.Tables[i].ID().String())
		spelled = append(spelled, naming.Table(source.Own.Tables[i].ID()).String())
	}
	for i := range source.Described.Tables {
		described = append(described, source.Described.Tables[i].ID().String())
	}
	a := aliases{tables: map[schema.Name]alias{}}
	var problems []error
	for i, at := range pairNames(own, spelled, described) {
		table := &source.Own.Tables[i]
		switch {
		case !filter.HasTable(table.ID()):
			if at >= 0 {
				a.tables[source.Described.Tables[at].ID()] = alias{own: table.ID()}
			}
		case at >= 0:
			problems = append(problems, a.addTable(table, &source.Described.Tables[at], naming, filter))
		case !reconcile.IsBookkeeping(table.Name):
			problems = append(problems, a.noPlace("table", own[i], names.Hint(own[i], described)))
		}
	}
	return a, errors.Join(problems...)
}

func (a *aliases) addTable(table, described *schema.Table, naming reconcile.Naming, filter *reconcile.Filter) error {
	own := table.ColumnNames()
	spelled := make([]string, len(own))
	for i, name := range own {
		spelled[i] = naming.Column(name)
	}
	found := alias{own: table.ID(), columns: map[string]*schema.Column{}}
	var problems []error
	for i, at := range pairNames(own, spelled, described.ColumnNames()) {
		column := &table.Columns[i]
		switch label := table.ID().String() + "." + column.Name; {
		case !filter.HasColumn(table, column.Name):
		case at < 0:
			problems = append(problems, a.noPlace("column", label, names.Hint(column.Name, described.ColumnNames())))
		case described.Columns[at].Generated != "" && column.Generated == "":
			problems = append(problems, fmt.Errorf("the source's column %s has values of its own, and the schema generates it; "+
				"to go without them, pass --exclude %q", label, label))
		default:
			found.columns[described.Columns[at].Name] = column
		}
	}
	a.tables[described.ID()] = found
	return errors.Join(problems...)
}

func (a *aliases) noPlace(kind, name, hint string) error {
	a.skipped = append(a.skipped, name)
	return noPlace(kind, name, hint)
}

func noPlace(kind, name, hint string) error {
	return fmt.Errorf("the source's %s %s has no place in the schema; to go without it, pass --exclude %q%s", kind, name, name, hint)
}

// pairNames returns the position in described of each own name, or -1. A name
// matches as it is, else as it is spelled for the target, else as a sheet's would.
func pairNames(own, spelled, described []string) []int {
	pairs := slices.Repeat([]int{-1}, len(own))
	taken := make([]bool, len(described))
	for _, fold := range []func(string) string{func(name string) string { return name }, names.Fold} {
		free := map[string][]int{}
		for at, name := range described {
			if !taken[at] {
				free[fold(name)] = append(free[fold(name)], at)
			}
		}
		for _, forms := range [][]string{own, spelled} {
			for i, name := range forms {
				if found := free[fold(name)]; pairs[i] < 0 && len(found) == 1 && !taken[found[0]] {
					pairs[i] = found[0]
					taken[found[0]] = true
				}
			}
		}
	}
	return pairs
}

// request puts the wanted tables in the source's own names. One that the source
// does not declare is asked for as it is, since a sheet among its parts may have it.
func (a aliases) request(want *schema.Schema) *schema.Schema {
	request := *want
	request.Tables = nil
	for _, table := range want.Tables {
		found, declared := a.tables[table.ID()]
		if !declared {
			request.Tables = append(request.Tables, table)
			continue
		}
		asked := schema.Table{Namespace: found.own.Namespace, Name: found.own.Name, Unstated: table.Unstated}
		for _, column := range table.Columns {
			if own := found.columns[column.Name]; own != nil {
				column.Name = own.Name
				asked.Columns = append(asked.Columns, column)
			}
		}
		if asked.Columns != nil {
			request.Tables = append(request.Tables, asked)
		}
	}
	return &request
}

// rename puts the answer to a request in the described names.
func (a aliases) rename(contents *dialect.Contents) {
	renamed := map[schema.Name]*dialect.Rows{}
	for name, found := range a.tables {
		rows := contents.Tables[found.own]
		if rows == nil {
			continue
		}
		described := map[string]string{}
		for column, own := range found.columns {
			described[own.Name] = column
		}
		for i, column := range rows.Columns {
			rows.Columns[i] = described[column]
		}
		renamed[name] = rows
		delete(contents.Tables, found.own)
	}
	for name, rows := range renamed {
		contents.Tables[name] = rows
	}
}

// Under returns what puts the rows of a database under another schema. Each table and column
// of its own must have a place in it, or be left out by the filter.
func Under(own, described *schema.Schema, filter *reconcile.Filter) (compose.Mapping, error) {
	a, err := findAliases(Source{Own: own, Described: described}, reconcile.Naming{Engine: dialect.Engine{HasNamespaces: true}}, filter)
	return compose.Mapping{
		Want: func(_ context.Context, want *schema.Schema) (*schema.Schema, error) { return a.request(want), nil },
		Contents: func(_ context.Context, _ *schema.Schema, contents *dialect.Contents) error {
			a.rename(contents)
			contents.Engine = "" // the values have the source's types, and not yet the schema's
			return nil
		},
	}, err
}
