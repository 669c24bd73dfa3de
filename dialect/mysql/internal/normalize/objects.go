package normalize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// objects gives each view, trigger and routine the target's definition if it
// means the same, and otherwise the form that the model holds.
func (n *normalizer) objects(ctx context.Context) error {
	n.desired.Objects = slices.DeleteFunc(n.desired.Objects, func(object schema.Object) bool {
		switch {
		case !slices.Contains(syntax.ObjectKinds(), object.Kind):
			n.notes = append(n.notes, schema.NotCarried.OnObject(object.ID(), "not carried to %s", n.Flavor))
		case n.live != nil && n.live.Access != dialect.ReadWrite && n.seen.IsUnseen(object.ID()):
			n.notes = append(n.notes, schema.NotCompared.OnObject(object.ID(), "not compared, since this user may not see the target's"))
		default:
			return false
		}
		return true
	})
	n.dropNamesakes()
	objects := n.desired.Objects
	stored := n.current.ObjectsByID()
	own := syntax.OwnNames(n.desired)
	definitions := make([]syntax.Definition, len(objects))
	for i := range objects {
		object := &objects[i]
		d, err := n.definition(ctx, object, stored)
		if err != nil {
			return fmt.Errorf("%s: %w", object.ID(), err)
		}
		if object.Comment != "" {
			n.notes = append(n.notes, schema.NotCarried.OnObject(object.ID(), "%s keeps no comment beside its definition", n.Flavor))
		}
		object.Comment = ""
		definitions[i] = d
	}
	if err := orderTriggers(definitions, n.current); err != nil {
		return err
	}
	for i, d := range definitions {
		objects[i].Definition = d.String()
		objects[i].DependsOn = d.Dependencies(own)
		if stored[objects[i].ID()] == nil {
			n.noteMixedCollations(&objects[i], d)
		}
		// A renamed table's trigger still has the old name in the target's text.
		if old := stored[objects[i].ID()]; old != nil && syntax.DefinitionOf(old).String() == objects[i].Definition {
			objects[i].Definition = old.Definition
		}
	}
	return nil
}

// dropNamesakes removes the stored routine or event that a new one differs from only in the case
// of its name. The server takes them for one, so the plan replaces it.
func (n *normalizer) dropNamesakes() {
	stored := n.current.ObjectsByID()
	added := map[schema.ObjectID]bool{}
	for i := range n.desired.Objects {
		if id := n.desired.Objects[i].ID(); stored[id] == nil {
			added[syntax.FoldID(id)] = true
		}
	}
	n.desired.Objects = slices.DeleteFunc(n.desired.Objects, func(object schema.Object) bool {
		return stored[object.ID()] != nil && added[syntax.FoldID(object.ID())]
	})
}

// noteMixedCollations warns of a routine whose text parameters, which take the
// database's collation, cannot be compared with the columns of its tables.
func (n *normalizer) noteMixedCollations(object *schema.Object, d syntax.Definition) {
	mentions := func(word string) bool { return d.Lexicon().Mentions(d.Rest, word) }
	if !d.IsRoutine() || mentions("COLLATE") || !slices.ContainsFunc([]string{"char", "varchar", "text"}, mentions) {
		return
	}
	for _, name := range object.DependsOn {
		table := n.tables[name]
		if table != nil && table.Options.Charset == syntax.CharsetOf(n.DefaultCollation) && table.Options.Collation != n.DefaultCollation {
			n.notes = append(n.notes, schema.Caution.OnObject(object.ID(),
				"it takes the database's collation, %s, and may fail to compare text with %s; "+
					"ALTER DATABASE COLLATE %s before it is created avoids that", n.DefaultCollation, table.Name, table.Options.Collation))
			return
		}
	}
}

func (n *normalizer) definition(
	ctx context.Context, object *schema.Object, stored map[schema.ObjectID]*schema.Object,
) (d syntax.Definition, err error) {
	if old := stored[object.ID()]; old != nil && old.Definition == object.Definition {
		return syntax.DefinitionOf(old), nil
	}
	if d, err = syntax.ParseDefinition(object.Definition); err != nil {
		return d, err
	}
	if n.TableCase == 1 && d.Kind == schema.View && strings.EqualFold(d.Name, object.Name) {
		d.Name = object.Name
	}
	if d.Kind != object.Kind || d.Name != object.Name || d.Database != "" || object.Namespace != "" {
		return d, fmt.Errorf("its definition creates %s %s", d.Kind, schema.Name{Namespace: d.Database, Name: d.Name})
	}
	if object.Table == "" {
		object.Table = d.Table
	}
	if d.Kind == schema.Trigger && n.tables[schema.Name{Name: object.Table}] == nil {
		return d, fmt.Errorf("there is no table %s", object.Table)
	}
	if err := n.CheckSingle(d); err != nil {
		return d, err
	}
	d.Table = object.Table
	object.Arguments = ""
	if err := n.ownSpelling(ctx, &d); err != nil {
		return d, err
	}
	if old := stored[object.ID()]; old != nil {
		if same, err := n.keepStoredDefinition(ctx, &d, syntax.DefinitionOf(old)); same || err != nil {
			return d, err
		}
	}
	return d, n.checkSyntax(ctx, d)
}

// ownSpelling gives a definition, which may be the other server's, this one's settings, collations and functions.
func (n *normalizer) ownSpelling(ctx context.Context, d *syntax.Definition) (err error) {
	if d.HasMode {
		d.Session = n.WithMode(d.Session, d.Mode)
	}
	if d.Kind == schema.View {
		d.Mode = ""
		d.HasMode = false
		d.Rest = n.ownWords(d.Rest)
	}
	collation, err := n.collations.Nearest(ctx, d.Collation)
	if err != nil {
		return err
	}
	d.Session = n.WithText(d.Session, d.Client, collation)
	// The statement is sent in UTF-8.
	if text := d.String(); !syntax.IsASCII(text) && (d.Client != "utf8mb3" || strings.ContainsFunc(text, syntax.IsSupplementary)) {
		d.Client = ""
	}
	d.Rest, err = n.collations.Respell(ctx, d.Lexicon(), d.Rest)
	return err
}

// keepStoredDefinition takes the stored words if they mean the same, and then the stored settings that are not stated.
func (n *normalizer) keepStoredDefinition(ctx context.Context, d *syntax.Definition, stored syntax.Definition) (same bool, err error) {
	switch {
	case d.Lexicon().Equivalent(d.Rest, stored.Rest):
		same = true
	case d.IsRoutine():
		same = n.SameRoutine(*d, stored)
	case d.Kind == schema.Event:
		same = syntax.SameEvent(*d, stored)
	case d.Kind == schema.View:
		same, err = n.sameView(ctx, *d, stored)
	}
	if !same {
		return false, err
	}
	d.Rest = stored.Rest
	d.Client = cmp.Or(d.Client, stored.Client)
	d.Collation = cmp.Or(d.Collation, stored.Collation)
	d.TimeZone = cmp.Or(d.TimeZone, stored.TimeZone)
	if d.Algorithm == "MERGE" && stored.Algorithm == "" && cannotMerge(*d) {
		d.Algorithm = ""
	}
	return true, err
}

// cannotMerge reports whether the server turns ALGORITHM=MERGE into the default.
func cannotMerge(d syntax.Definition) bool {
	return slices.ContainsFunc([]string{"GROUP", "DISTINCT", "UNION", "HAVING", "LIMIT", "OVER", "count", "sum", "min", "max", "avg"},
		func(word string) bool { return sqltext.MySQL.Mentions(d.Rest, word) })
}

// checkSyntax has the server parse a definition, before the old one is dropped for it.
func (n *normalizer) checkSyntax(ctx context.Context, d syntax.Definition) error {
	if n.live == nil {
		return nil
	}
	settings, sql := n.SplitSettings(d.String())
	return n.live.With(ctx, settings, func() error {
		// The text goes in as bytes, which read the same under any sql_mode.
		err := n.live.Run(ctx, fmt.Sprintf("SET @schemactl_probe = _utf8mb4 x'%x'", sql),
			"PREPARE schemactl_probe FROM @schemactl_probe", "DEALLOCATE PREPARE schemactl_probe")
		if err := n.live.Run(ctx, "SET @schemactl_probe = NULL"); err != nil {
			return err
		}
		if conn.HasNumber(err, conn.ErrSyntax) {
			return errors.New(conn.ServerMessage(err))
		} else if conn.IsRefusal(err) { // it parsed
			return nil
		}
		return err
	})
}

// viewParts splits what follows a view's name.
func viewParts(rest string) (columns []string, query, checkOption string) {
	c := sqltext.MySQL.Cursor(rest)
	if c.Peek().Is("(") {
		columns = c.Names()
	}
	c.Accept("AS")
	if end := len(c.Rest); sqltext.At(c.Rest, end-2).Is("CHECK") && sqltext.At(c.Rest, end-1).Is("OPTION") {
		checkOption = "CASCADED"
		end -= 3
		if sqltext.At(c.Rest, end).Is("LOCAL") {
			checkOption = "LOCAL"
		}
		if !sqltext.At(c.Rest, end).Is("WITH") {
			end--
		}
		c.Rest = c.Rest[:max(end, 0)]
	}
	return columns, c.Remainder(), checkOption
}

// sameView asks the server whether a view as someone wrote it is the stored one.
func (n *normalizer) sameView(ctx context.Context, wanted, stored syntax.Definition) (bool, error) {
	columns, query, checkOption := viewParts(wanted.Rest)
	oldColumns, oldQuery, oldCheckOption := viewParts(stored.Rest)
	if n.live == nil || checkOption != oldCheckOption {
		return false, nil
	}
	names, err := n.live.ResultNames(ctx, "SELECT * FROM "+syntax.Quote(stored.Name))
	if err == nil && columns == nil {
		// The server makes up a name where an expression is too long to be one.
		columns, err = n.live.ResultNames(ctx, "SELECT * FROM ("+query+") q")
		for i := range min(len(columns), len(names)) {
			if nameProblem(columns[i]) != "" && oldColumns == nil {
				columns[i] = names[i]
			}
		}
	}
	if conn.IsRefusal(err) {
		return false, nil
	} else if err != nil || !slices.Equal(columns, names) {
		return false, err
	}
	// The aliases then no longer matter, unless a WITH inside gives them a meaning.
	whole := func(query string) string {
		return fmt.Sprintf("WITH schemactl_view %s AS (%s) SELECT 1 FROM schemactl_view", sqltext.MySQL.QuoteList(names), query)
	}
	return sameQuery(ctx, n.live, whole(query), whole(oldQuery), sqltext.MySQL.Mentions(query, "WITH"))
}

// orderTriggers makes each trigger follow the one before it on its table and
// event. Where the source gives no order, the target's is kept.
func orderTriggers(definitions []syntax.Definition, current *schema.Schema) error {
	rank := map[string]int{}
	for i, object := range current.ObjectsInOrder() {
		if object.Kind == schema.Trigger {
			rank[object.Name] = i - len(current.Objects)
		}
	}
	groups := map[[2]string][]*syntax.Definition{}
	for i := range definitions {
		if d := &definitions[i]; d.Kind == schema.Trigger {
			groups[[2]string{d.Table, d.Event}] = append(groups[[2]string{d.Table, d.Event}], d)
		}
	}
	for _, waiting := range groups {
		slices.SortStableFunc(waiting, func(a, b *syntax.Definition) int { return rank[a.Name] - rank[b.Name] })
		var order []*syntax.Definition
		for len(waiting) > 0 {
			position := func(in []*syntax.Definition, name string) int {
				return slices.IndexFunc(in, func(d *syntax.Definition) bool { return d.Name == name })
			}
			next := slices.IndexFunc(waiting, func(d *syntax.Definition) bool { return position(waiting, d.Follows+d.Precedes) < 0 })
			if next < 0 {
				return fmt.Errorf("trigger %s: the triggers of %s follow each other in a circle", waiting[0].Name, waiting[0].Table)
			}
			d := waiting[next]
			place := len(order)
			if neighbour := position(order, d.Follows+d.Precedes); neighbour >= 0 {
				place = neighbour
				if d.Follows != "" {
					place++
				}
			}
			order = slices.Insert(order, place, d)
			waiting = slices.Delete(waiting, next, next+1)
		}
		previous := ""
		for _, d := range order {
			d.Follows = previous
			d.Precedes = ""
			previous = d.Name
		}
	}
	return nil
}
