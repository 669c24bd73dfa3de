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
func carry(s *schema.Schema, selected selection, rules rules) (carried, error) {
	engine := rules.engine.Name
	if engine == "" {
		return carried{}, nil
	}
	c := &carrier{from: s.Engine, to: engine, selected: selected, lenient: rules.Lenient}
	_, c.emulates = rules.planner.(dialect.Emulator)
	fromAnother := c.from != c.to && c.from != ""
	if fromAnother {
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
			c.leave(&s.Objects[i])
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
		c.note(schema.NotCarried.OnObject(object.ID(), "not carried from %s to %s", c.from, c.to))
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
		c.note(schema.NotCarried.OnTable(t.ID(), "its partitioning is not carried to %s", c.to))
	}
	if len(t.Columns) == 0 {
		c.refusals = append(c.refusals, fmt.Errorf("table %s has no columns, which %s needs; to go without it, pass --exclude %q",
			t.ID(), c.to, t.ID().String()))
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
		c.leaveDefault(table, column)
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
	shown := names.Abridge(column.Default.String(), longestSQL)
	c.note(schema.NotCarried.OnColumn(table, column.Name, "the default %s is not carried to %s", shown, c.to))
	column.Default = schema.Default{}
	column.Unstated |= schema.DefaultValue
}

func (c *carrier) stripPrimaryKey(t *schema.Table) {
	key := t.PrimaryKeyDetail
	if slices.ContainsFunc(key.Parts, func(part schema.IndexPart) bool { return part.Prefix > 0 || !comparesExactly(part.Collation) }) {
		c.refuse(t.ID(), "the prefix or collation of the primary key", keyOptions)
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
