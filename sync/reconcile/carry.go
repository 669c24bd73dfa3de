package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// longestSQL is how many characters of an expression a message shows.
const longestSQL = 200

// carried is what [carry] left behind.
type carried struct {
	notes       schema.Notes
	leftIndexes []Part
	// behaviours are for the engine to emulate. Each has the note for if it cannot.
	behaviours []behaviour
	// views holds those that were translated, by their names in the source.
	views map[schema.Name]schema.Object
}

// carrier takes a schema from one engine to another.
type carrier struct {
	carried
	from, to string
	selected selection
	// lenient leaves constraints behind too, for a check that has no target.
	lenient bool
	// emulates is set for a [dialect.Emulator].
	emulates bool
	refusals []error
}

// carry respells a schema for an engine. A constraint that the engine would not
// enforce in the same way is refused. Anything else is left behind with a note.
func carry(s, stored *schema.Schema, selected selection, rules rules) (carried, error) {
	engine := rules.engine.Name
	if engine == "" {
		return carried{}, nil
	}
	c := &carrier{from: s.Engine, to: engine, selected: selected, lenient: rules.Lenient}
	_, c.emulates = rules.planner.(dialect.Emulator)
	fromAnother := c.from != c.to && c.from != ""
	if fromAnother {
		c.views = translateViews(s, stored, rules)
		typeReferences(s)
		c.behaviours = behavioursOf(s, engine)
	}
	for i := range s.Tables {
		table := &s.Tables[i]
		if c.from != c.to {
			c.translate(table)
		}
		if fromAnother {
			c.strip(table)
		}
		c.keepOwnOptions(table)
		choosePlatform(table, c.to)
	}
	if fromAnother {
		for i := range s.Objects {
			if object := &s.Objects[i]; object.Kind == schema.View {
				c.leaveView(object, stored, rules)
			} else {
				c.leave(object)
			}
		}
		s.Objects = nil
		s.Unstated |= schema.Objects
	}
	s.Engine = c.to
	return c.carried, errors.Join(append(c.refusals, checkSQL(s))...)
}

// typeReferences gives a column with no type that of the column it refers to.
func typeReferences(s *schema.Schema) {
	tables := s.TablesByName()
	for _, table := range s.TablesInOrder() {
		for _, key := range table.ForeignKeys {
			parent := tables[key.Parent]
			for i := 0; parent != nil && i < min(len(key.Columns), len(key.ParentColumns)); i++ {
				column, referred := table.Column(key.Columns[i]), parent.Column(key.ParentColumns[i])
				if column != nil && referred != nil && column.Type.Equal(schema.Type{Kind: schema.Other}) {
					column.Type = referred.Type
				}
			}
		}
	}
}

func (c *carrier) leave(object *schema.Object) {
	constrains := func(token sqltext.Token) bool { return token.IsAny("CHECK", "NOT") }
	switch {
	case object.Kind == schema.Domain && !c.lenient && slices.ContainsFunc(sqltext.For(c.from).Tokens(object.Definition), constrains):
		c.refusals = append(c.refusals,
			fmt.Errorf("the constraints of %s cannot be carried from %s to %s; to go without them, pass --exclude %q",
				object.ID(), c.from, c.to, object.ID().Name.String()))
	case object.Kind == schema.Partition || object.Kind == schema.Namespace: // the rows come through their table
	case object.IsPrivilege():
		if note := schema.NotCarried.Note("grants are not carried from %s to %s", c.from, c.to); !slices.Contains(c.notes, note) {
			c.note(note)
		}
	case object.Kind == schema.OtherConstraint:
		c.refuse(schema.Name{Namespace: object.Namespace, Name: object.Table}, "constraint "+object.Name, object.Name)
	default:
		c.note(schema.NotCarried.OnObject(object.ID(), "not carried from %s to %s", c.from, c.to).With(object.Definition))
	}
}

// leaveView says nothing of a view that is carried, or that the target has already.
func (c *carrier) leaveView(view *schema.Object, stored *schema.Schema, rules rules) {
	name := Naming{Engine: rules.engine, Style: rules.Names}.Table(view.ID().Name)
	isStored := slices.ContainsFunc(stored.Objects, func(o schema.Object) bool { return o.Kind == schema.View && o.ID().Name == name })
	switch {
	case isStored || c.views[view.ID().Name].Name != "":
	case rules.Views != nil && rules.Views.Left[view.ID().Name] != "":
		why := rules.Views.Left[view.ID().Name]
		c.note(schema.NotCarried.OnObject(view.ID(), "not carried from %s to %s, since %s", c.from, c.to, why).With(view.Definition))
	default:
		c.leave(view)
	}
}

func (c *carrier) note(note schema.Note) { c.notes = append(c.notes, note) }

// refuse takes a description of the part, and the label by which it can be excluded.
func (c *carrier) refuse(table schema.Name, what, label string) {
	what = names.Abridge(what, longestSQL)
	if c.lenient {
		c.note(schema.NotChecked.OnTable(table, "%s is not checked: only %s can", what, c.from))
		return
	}
	c.refusals = append(c.refusals, fmt.Errorf("%s: %s cannot be carried from %s to %s; to go without it, pass --exclude %q",
		table, what, c.from, c.to, table.String()+"."+label))
}

// strip removes what only the source's engine can say, and leaves it unstated.
func (c *carrier) strip(t *schema.Table) {
	if t.Options.Partitioning != "" {
		c.note(schema.NotCarried.OnTable(t.ID(), "its partitioning is not carried to %s",
			c.to).With("PARTITION BY " + t.Options.Partitioning))
	}
	if len(t.Columns) == 0 {
		c.refusals = append(c.refusals, fmt.Errorf("table %s has no columns, which %s needs; to go without it, pass --exclude %q",
			t.ID(), c.to, t.ID().String()))
	}
	if c.from == schema.SQLite {
		numberRowID(t)
	}
	for i := range t.Columns {
		c.stripColumn(t.ID(), &t.Columns[i])
	}
	c.stripPrimaryKey(t)
	c.stripForeignKeys(t)
	t.Options = schema.Options{}
	t.Unstated |= schema.EngineOptions
	if t.Comment == "" {
		t.Unstated |= schema.Comment
	}
}

func (c *carrier) stripColumn(table schema.Name, column *schema.Column) {
	if column.Type.Kind == schema.Other {
		c.note(schema.Altered.OnColumn(table, column.Name, "%s becomes text on %s",
			cmp.Or(column.Type.Native, "a column with no type"), c.to))
		column.Type = schema.Type{Kind: schema.Text}
		column.Unstated |= schema.DataType
	}
	isEmulated := func(b behaviour) bool {
		return b.Kind == dialect.IgnoresCase && b.Table == table && b.Column == column.Name
	}
	if !comparesExactly(column.Collation) && !slices.ContainsFunc(c.behaviours, isEmulated) {
		c.note(collationNote(table, column.Name, column.Collation, c.to))
	}
	if renewal := column.Options.MySQL.Get(); renewal.OnUpdate != "" {
		renewal.OnUpdate = ""
		column.Options.MySQL = schema.Pack(renewal)
	}
	if column.Type.Kind.IsTemporal() && column.Default.Kind == schema.Literal && strings.HasPrefix(column.Default.Value, "0000-00-00") {
		// The default stands for no date, which is what NULL is for.
		c.note(schema.Altered.OnColumn(table, column.Name, "its default of a zero date becomes NULL"))
		column.Default = schema.Default{}
		column.Nullable = true
	}
	// Queries compare MySQL's json, which PostgreSQL can do only with jsonb.
	if c.from == schema.MySQL && c.to == schema.Postgres && column.Type.Equal(schema.Type{Kind: schema.JSON}) {
		column.Type.Kind = schema.JSONB
	}
	column.Type.Native = ""
	column.Numbering = ""
	column.Charset, column.Collation = "", ""
	column.Unstated |= schema.Collation | schema.EngineOptions
	if column.Comment == "" {
		column.Unstated |= schema.Comment
	}
}

// keepOwnOptions removes the options that only another engine has.
func (c *carrier) keepOwnOptions(t *schema.Table) {
	stated := map[int]schema.ColumnOptions{}
	for i := range t.Columns {
		if options := t.Columns[i].Options; options != (schema.ColumnOptions{}) {
			stated[i] = options.Behaviour()
		}
	}
	t.KeepOptionsOf(c.to)
	for i := range t.Columns {
		if column := &t.Columns[i]; stated[i] != (schema.ColumnOptions{}) && column.Options == (schema.ColumnOptions{}) {
			c.note(schema.NotCarried.OnColumn(t.ID(), column.Name, "%s is not carried to %s", stated[i], c.to))
		}
	}
}

func comparesExactly(collation string) bool {
	collation = strings.ToLower(collation)
	return collation == "" || collation == "c" || strings.Contains(collation, "bin")
}

func (c *carrier) leaveDefault(table schema.Name, column *schema.Column) {
	lexicon := sqltext.For(c.from)
	shown := names.Abridge(column.Default.String(), longestSQL)
	c.note(schema.NotCarried.OnColumn(table, column.Name, "the default %s is not carried to %s", shown, c.to).With(
		fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET DEFAULT %s", lexicon.QuoteName(table), lexicon.Quote(column.Name), column.Default)))
	column.Default = schema.Default{}
	column.Unstated |= schema.DefaultValue
}

// numberRowID marks the INTEGER key that SQLite numbers, even if it is declared NOT NULL.
// One that is a foreign key takes its parent's values, and a stored column stays as it is.
func numberRowID(t *schema.Table) {
	if len(t.PrimaryKey) != 1 || t.Options.WithoutRowID || t.PrimaryKeyDetail.Options.SQLite.NotRowID {
		return
	}
	column := t.Column(t.PrimaryKey[0])
	refers := slices.ContainsFunc(t.ForeignKeys, func(key schema.ForeignKey) bool { return slices.Contains(key.Columns, t.PrimaryKey[0]) })
	if column != nil && !column.AutoIncrement && !refers && column.Default.Kind == schema.NoDefault &&
		column.Type.Equal(schema.Type{Kind: schema.BigInt}) {
		column.AutoIncrement = true
		column.Unstated |= schema.AutoIncrement
	}
}

func (c *carrier) stripPrimaryKey(t *schema.Table) {
	key := t.PrimaryKeyIndex()
	hasPrefix := slices.ContainsFunc(key.Parts, func(part schema.IndexPart) bool { return part.Prefix > 0 })
	if hasPrefix && !c.emulates ||
		slices.ContainsFunc(key.Parts, func(part schema.IndexPart) bool { return !comparesExactly(part.Collation) }) {
		c.refuse(t.ID(), "the prefix or collation of the primary key", keyOptions)
	} else if hasPrefix { // the key takes the whole columns, and an index keeps the prefixes unique
		t.Indexes = append(t.Indexes, schema.Index{Name: t.Name + "_key_prefix", Type: schema.Unique, Parts: key.Parts})
	}
	if clause := cmp.Or(string(key.Deferral), key.Options.SQLite.OnConflict.String()); clause != "" {
		c.note(schema.NotCarried.OnTable(t.ID(), "%s of its primary key is not carried to %s", clause, c.to))
	}
	t.PrimaryKeyName = ""
	t.PrimaryKeyDetail = schema.Index{}
}

func (c *carrier) stripForeignKeys(t *schema.Table) {
	for i := range t.ForeignKeys {
		key := &t.ForeignKeys[i]
		if len(key.SetColumns) > 0 && !sameColumns(key.SetColumns, key.Columns) {
			what := fmt.Sprintf("foreign key %s, with ON DELETE %s (%s),", key.Label(), key.OnDelete, strings.Join(key.SetColumns, ", "))
			c.refuse(t.ID(), what, c.selected.label(t.ID(), key.Name, foreignKeys.noun, i))
		}
		key.SetColumns = nil
		nullable := slices.ContainsFunc(key.Columns, func(name string) bool { return t.Column(name) != nil && t.Column(name).Nullable })
		if key.Options.Postgres.MatchFull && len(key.Columns) > 1 && nullable {
			t.Checks = append(t.Checks, schema.Check{Expression: allOrNone(key.Columns, sqltext.For(c.to))})
		}
	}
	t.ForeignKeys = slices.DeleteFunc(t.ForeignKeys, func(key schema.ForeignKey) bool {
		if len(key.ParentColumns) == 0 {
			c.note(schema.NotCarried.OnTable(t.ID(), "foreign key %s refers to no key that exists, and is not carried", key.Label()))
		}
		return len(key.ParentColumns) == 0
	})
}

// allOrNone is the condition that MATCH FULL puts on the columns of a foreign key.
func allOrNone(columns []string, lexicon *sqltext.Lexicon) string {
	var blank, filled []string
	for _, name := range columns {
		blank = append(blank, lexicon.Quote(name)+" IS NULL")
		filled = append(filled, lexicon.Quote(name)+" IS NOT NULL")
	}
	return "(" + strings.Join(blank, " AND ") + ") OR (" + strings.Join(filled, " AND ") + ")"
}

func choosePlatform(t *schema.Table, engine string) {
	for _, platform := range t.Platforms {
		if platform.Engine == engine {
			t.Options.Charset, t.Options.Collation = platform.Charset, platform.Collation
		}
	}
	for i := range t.Columns {
		column := &t.Columns[i]
		for _, platform := range column.Platforms {
			if platform.Engine == engine {
				column.Charset, column.Collation = platform.Charset, platform.Collation
				column.Unstated &^= schema.Collation
			}
		}
	}
}
