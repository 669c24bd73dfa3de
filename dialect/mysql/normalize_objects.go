package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// objects gives each view, trigger and routine the target's definition if it
// means the same, and otherwise the form that the model holds.
func (n *normalizer) objects(ctx context.Context) error {
	n.desired.Objects = slices.DeleteFunc(n.desired.Objects, func(object schema.Object) bool {
		switch {
		case !slices.Contains(objectKinds(), object.Kind):
			n.notes = append(n.notes, schema.NotCarried.OnObject(object.ID(), "not carried to %s", n.flavor))
		case n.live != nil && n.live.access != dialect.ReadWrite && n.live.seen.hides(object.ID()):
			n.notes = append(n.notes, schema.NotCompared.OnObject(object.ID(), "not compared, since this user may not see the target's"))
		default:
			return false
		}
		return true
	})
	objects, stored, own := n.desired.Objects, n.current.ObjectsByID(), ownNames(n.desired)
	definitions := make([]definition, len(objects))
	for i := range objects {
		object := &objects[i]
		d, err := n.definition(ctx, object, stored)
		if err != nil {
			return fmt.Errorf("%s: %w", object.ID(), err)
		}
		if object.Comment != "" {
			n.notes = append(n.notes, schema.NotCarried.OnObject(object.ID(), "%s keeps no comment beside its definition", n.flavor))
		}
		object.Comment, definitions[i] = "", d
	}
	if err := orderTriggers(definitions, n.current); err != nil {
		return err
	}
	for i, d := range definitions {
		objects[i].Definition, objects[i].DependsOn = d.String(), d.dependencies(own)
		if stored[objects[i].ID()] == nil {
			n.noteMixedCollations(&objects[i], d)
		}
		// A renamed table's trigger still has the old name in the target's text.
		if old := stored[objects[i].ID()]; old != nil && definitionOf(old).String() == objects[i].Definition {
			objects[i].Definition = old.Definition
		}
	}
	return nil
}

// noteMixedCollations warns of a routine whose text parameters, which take the
// database's collation, cannot be compared with the columns of its tables.
func (n *normalizer) noteMixedCollations(object *schema.Object, d definition) {
	if !d.isRoutine() || mentions(d.rest, "COLLATE") || !slices.ContainsFunc([]string{"char", "varchar", "text"}, func(word string) bool { return mentions(d.rest, word) }) {
		return
	}
	for _, name := range object.DependsOn {
		if table := n.tables[name]; table != nil && table.Options.Charset == charsetOf(n.collation) && table.Options.Collation != n.collation {
			n.notes = append(n.notes, schema.Caution.OnObject(object.ID(), "it takes the database's collation, %s, and may fail to compare text with %s; "+
				"ALTER DATABASE COLLATE %s before it is created avoids that", n.collation, table.Name, table.Options.Collation))
			return
		}
	}
}

// definitionOf parses an object that Inspect or Normalize has given.
func definitionOf(object *schema.Object) definition {
	d, _ := parseDefinition(object.Definition)
	d.table = object.Table
	return d
}

func (n *normalizer) definition(ctx context.Context, object *schema.Object, stored map[schema.ObjectID]*schema.Object) (d definition, err error) {
	if old := stored[object.ID()]; old != nil && old.Definition == object.Definition {
		return definitionOf(old), nil
	}
	if d, err = parseDefinition(object.Definition); err != nil {
		return d, err
	}
	if d.kind != object.Kind || d.name != object.Name || d.database != "" || object.Namespace != "" {
		return d, fmt.Errorf("its definition creates %s %s", d.kind, schema.Name{Namespace: d.database, Name: d.name})
	}
	if object.Table == "" {
		object.Table = d.table
	}
	if d.kind == schema.Trigger && n.tables[schema.Name{Name: object.Table}] == nil {
		return d, fmt.Errorf("there is no table %s", object.Table)
	}
	if err := n.checkSingle(d); err != nil {
		return d, err
	}
	d.table, object.Arguments = object.Table, ""
	if d.hasMode {
		n.setMode(&d, d.mode)
	}
	if d.rest, err = n.collations.respell(ctx, d.rest); err != nil {
		return d, err
	}
	if d.kind == schema.View {
		d.rest, d.hasMode = n.ownWords(withoutIntroducers(d.rest)), false
	}
	if old := stored[object.ID()]; old != nil {
		was := definitionOf(old)
		same := equivalent(d.rest, was.rest)
		switch {
		case same:
		case d.isRoutine():
			same = n.sameRoutine(d.rest, was.rest)
		case d.kind == schema.View:
			same, err = n.sameView(ctx, d, was)
		}
		if same {
			d.rest = was.rest
			if d.algorithm == "MERGE" && was.algorithm == "" && n.cannotMerge(d) {
				d.algorithm = ""
			}
			return d, err
		} else if err != nil {
			return d, err
		}
	}
	return d, n.checkSyntax(ctx, d)
}

// cannotMerge reports whether the server turns ALGORITHM=MERGE into the default.
func (*normalizer) cannotMerge(d definition) bool {
	return slices.ContainsFunc([]string{"GROUP", "DISTINCT", "UNION", "HAVING", "LIMIT", "OVER", "count", "sum", "min", "max", "avg"},
		func(word string) bool { return mentions(d.rest, word) })
}

// checkSyntax has the server parse a definition, before the old one is dropped for it.
func (n *normalizer) checkSyntax(ctx context.Context, d definition) error {
	if n.live == nil {
		return nil
	}
	settings, sql := n.splitSettings(d.String())
	return n.live.with(ctx, settings, func() error {
		// The text goes in as bytes, which read the same under any sql_mode.
		err := n.live.run(ctx, fmt.Sprintf("SET @schemactl_probe = _utf8mb4 x'%x'", sql),
			"PREPARE schemactl_probe FROM @schemactl_probe", "DEALLOCATE PREPARE schemactl_probe")
		if err := n.live.run(ctx, "SET @schemactl_probe = NULL"); err != nil {
			return err
		}
		if hasNumber(err, errSyntax) {
			return errors.New(serverMessage(err))
		} else if isRefusal(err) { // it parsed
			return nil
		}
		return err
	})
}

// viewParts splits what follows a view's name.
func viewParts(rest string) (columns []string, query, checkOption string) {
	c := newCursor(rest)
	if c.Peek().Is("(") {
		columns = c.nameList()
	}
	c.Accept("AS")
	if end := len(c.Rest); at(c.Rest, end-2).Is("CHECK") && at(c.Rest, end-1).Is("OPTION") {
		checkOption, end = "CASCADED", end-3
		if at(c.Rest, end).Is("LOCAL") {
			checkOption = "LOCAL"
		}
		if !at(c.Rest, end).Is("WITH") {
			end--
		}
		c.Rest = c.Rest[:max(end, 0)]
	}
	return columns, c.remainder(), checkOption
}

// sameView asks the server whether a view as someone wrote it is the stored one.
func (n *normalizer) sameView(ctx context.Context, wanted, stored definition) (bool, error) {
	columns, query, checkOption := viewParts(wanted.rest)
	oldColumns, oldQuery, oldCheckOption := viewParts(stored.rest)
	if n.live == nil || checkOption != oldCheckOption {
		return false, nil
	}
	names, err := n.live.resultNames(ctx, "SELECT * FROM "+quote(stored.name))
	if err == nil && columns == nil {
		// The server makes up a name where an expression is too long to be one.
		columns, err = n.live.resultNames(ctx, "SELECT * FROM ("+query+") q")
		for i := range min(len(columns), len(names)) {
			if nameProblem(columns[i]) != "" && oldColumns == nil {
				columns[i] = names[i]
			}
		}
	}
	if isRefusal(err) {
		return false, nil
	} else if err != nil || !slices.Equal(columns, names) {
		return false, err
	}
	// The aliases then no longer matter, unless a WITH inside gives them a meaning.
	whole := func(query string) string {
		return fmt.Sprintf("WITH schemactl_view %s AS (%s) SELECT 1 FROM schemactl_view", quotedList(names), query)
	}
	return n.live.sameQuery(ctx, whole(query), whole(oldQuery), mentions(query, "WITH"))
}

// orderTriggers makes each trigger follow the one before it on its table and
// event. Where the source gives no order, the target's is kept.
func orderTriggers(definitions []definition, current *schema.Schema) error {
	rank := map[string]int{}
	for i, object := range current.ObjectsInOrder() {
		if object.Kind == schema.Trigger {
			rank[object.Name] = i - len(current.Objects)
		}
	}
	groups := map[[2]string][]*definition{}
	for i := range definitions {
		if d := &definitions[i]; d.kind == schema.Trigger {
			groups[[2]string{d.table, d.event}] = append(groups[[2]string{d.table, d.event}], d)
		}
	}
	for _, waiting := range groups {
		slices.SortStableFunc(waiting, func(a, b *definition) int { return rank[a.name] - rank[b.name] })
		var order []*definition
		for len(waiting) > 0 {
			position := func(in []*definition, name string) int {
				return slices.IndexFunc(in, func(d *definition) bool { return d.name == name })
			}
			next := slices.IndexFunc(waiting, func(d *definition) bool { return position(waiting, d.follows+d.precedes) < 0 })
			if next < 0 {
				return fmt.Errorf("trigger %s: the triggers of %s follow each other in a circle", waiting[0].name, waiting[0].table)
			}
			d, place := waiting[next], len(order)
			if neighbour := position(order, d.follows+d.precedes); neighbour >= 0 {
				place = neighbour
				if d.follows != "" {
					place++
				}
			}
			order, waiting = slices.Insert(order, place, d), slices.Delete(waiting, next, next+1)
		}
		previous := ""
		for _, d := range order {
			d.follows, d.precedes, previous = previous, "", d.name
		}
	}
	return nil
}
