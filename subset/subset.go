// Package subset reads a part of a database: the rows that conditions choose, with
// the rows that go with them, and the results of views and queries as tables.
//
// All of it runs in the source, in one read-only snapshot.
package subset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/schema"
)

// Options choose the part. The zero value is the whole database.
type Options struct {
	// Where has conditions in the engine's own SQL. A row is chosen if any of its table's holds.
	Where []Statement `group:"tables" help:"Take the rows that meet a condition, their children, and the parents they need: <TABLE=SQL>."`

	// Queries become tables.
	Queries []Statement `name:"query" group:"tables" help:"Take the result of a query as a table: <NAME=SQL>."`

	// Views, if set, names those that become tables, with their rows. So does a view that has a condition.
	Views func(stored *schema.Schema) []schema.Name

	// Excluded, if set, reports whether a table is not wanted. It is then read only if it lies between a chosen table and a wanted one.
	Excluded func(schema.Name) bool

	// Scrub, if set, rewords the errors that arise while the SQL runs, which may quote stored values. It must keep io.EOF.
	Scrub func(error) error
}

// Statement is some SQL, and the table that it is for.
type Statement struct {
	Table string `setting:"key"`
	SQL   string `setting:"short,required"`
}

// Validate reports an empty statement.
func (o Options) Validate() error {
	var problems []error
	for _, statement := range slices.Concat(o.Where, o.Queries) {
		if strings.TrimSpace(statement.SQL) == "" {
			problems = append(problems, fmt.Errorf("%s= needs some SQL after it", statement.Table))
		}
	}
	return errors.Join(problems...)
}

// part is a snapshot, with what has been chosen of it.
type part struct {
	source dialect.Source
	runner query.Runner
	// stored is the database's schema, and schema that of the part.
	stored, schema *schema.Schema
	// chosen has the tables of which only some rows are taken.
	chosen map[schema.Name]*table
	// results has the tables that are views and queries.
	results map[schema.Name]*result
}

// Open takes a snapshot of a database, and finds the rows of the part in it.
// Closing the result ends the snapshot, and leaves the source open.
func Open(ctx context.Context, source dialect.Source, options Options) (*compose.Mapped, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	snapshot, release, err := dialect.Snapshot(ctx, source)
	if err != nil {
		return nil, err
	}
	p := &part{source: snapshot, results: map[schema.Name]*result{}}
	p.runner, _ = snapshot.(query.Runner)
	if p.runner == nil {
		err = fmt.Errorf("--where and --query are SQL, and %s is not one database; "+
			"load it into a SQLite file and take the subset of that, or use a pipeline's filter step", compose.Name(source))
	} else {
		err = p.choose(ctx, options)
	}
	if err != nil {
		return nil, errors.Join(err, release())
	}
	return compose.Map(snapshot, compose.Mapping{
		Schema:   func(context.Context, dialect.Source) (*schema.Schema, error) { return p.schema.Clone(), nil },
		Contents: p.narrow,
		Close:    release,
	}), nil
}

func (p *part) choose(ctx context.Context, options Options) (err error) {
	if options.Scrub != nil {
		p.runner = scrubbingRunner{p.runner, options.Scrub}
	}
	if p.stored, err = p.source.Inspect(ctx); err != nil {
		return err
	}
	p.schema = p.stored.Clone()
	conditions, err := p.conditionsByTable(options.Where)
	if err != nil {
		return err
	}
	ofViews := map[schema.Name][]string{}
	if options.Views != nil {
		for _, view := range options.Views(p.stored) {
			ofViews[view] = nil
		}
	}
	for name := range conditions {
		if p.stored.Table(name) == nil {
			ofViews[name] = conditions[name]
			delete(conditions, name)
		}
	}
	if err := p.walk(ctx, conditions, options.Excluded); err != nil {
		return err
	}
	for _, view := range slices.SortedFunc(maps.Keys(ofViews), schema.Name.Compare) {
		if err := p.addView(ctx, view, ofViews[view]); err != nil {
			return fmt.Errorf("view %s: %w", view, err)
		}
	}
	for _, statement := range options.Queries {
		if err := p.addQuery(ctx, statement); err != nil {
			return fmt.Errorf("--query %s: %w", statement.Table, err)
		}
	}
	return nil
}

// conditionsByTable resolves the names of tables and views, and puts each condition in parentheses.
func (p *part) conditionsByTable(where []Statement) (map[schema.Name][]string, error) {
	known := tablesAndViews(p.stored)
	conditions := map[schema.Name][]string{}
	for _, statement := range where {
		name := names.Find(known, statement.Table, schema.Name.String)
		if name == nil {
			var spelled []string
			for _, each := range known {
				spelled = append(spelled, each.String())
			}
			return nil, fmt.Errorf("--where takes TABLE=SQL, and the source has no table %q%s", statement.Table,
				names.Hint(statement.Table, spelled))
		}
		condition, err := p.enclosable(statement.SQL)
		if err != nil {
			return nil, fmt.Errorf("--where %s: %w", statement.Table, err)
		}
		conditions[*name] = append(conditions[*name], "("+condition+")")
	}
	return conditions, nil
}

// narrow leaves the contents with the rows of the part.
func (p *part) narrow(_ context.Context, want *schema.Schema, contents *dialect.Contents) error {
	var empty []string
	for i := range want.Tables {
		wanted := &want.Tables[i]
		name := wanted.ID()
		if computed := p.results[name]; computed != nil {
			contents.Tables[name] = computed.rows(p.runner, wanted)
			if slices.ContainsFunc(computed.from, func(read schema.Name) bool { return p.chosen[read] != nil }) {
				contents.Notes.Add(schema.Caution.OnTable(name, "it is computed from all the rows, not only from those of --where"))
			}
			continue
		}
		rows := contents.Tables[name]
		if rows == nil || len(p.chosen) == 0 {
			continue
		}
		if chosen := p.chosen[names.FindTable(p.stored, name.String()).ID()]; chosen != nil {
			chosen.narrow(rows)
			if !chosen.reachable {
				empty = append(empty, name.String())
			}
		}
	}
	if empty != nil {
		contents.Notes.Add(schema.Remark.Note("the chosen rows have neither children nor parents in %s, so nothing is taken from there; "+
			"to take rows, add a --where for each", strings.Join(empty, ", ")))
	}
	return nil
}
