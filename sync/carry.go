package sync

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// carrier respells a schema for the target's engine. A constraint that cannot
// be carried is a refusal; anything else is left behind with a note.
type carrier struct {
	from, to string
	notes    schema.Notes
	refusals []error
	// lenient leaves constraints behind too, for a check that has no target.
	lenient bool
	// left holds the indexes that were left behind. A target may have its own.
	left map[child]bool
}

type child struct {
	table schema.Name
	name  string
}

func (c *carrier) carry(s *schema.Schema) error {
	if c.from != c.to && c.from != "" {
		typeReferences(s)
	}
	for i := range s.Tables {
		table := &s.Tables[i]
		if c.from != c.to && c.from != "" {
			c.strip(table)
		}
		if c.from != c.to {
			c.translate(table)
		}
		c.keepOwnOptions(table)
		c.choosePlatform(table)
		c.checkTable(table)
	}
	if c.from != c.to && c.from != "" {
		for i := range s.Objects {
			c.leave(&s.Objects[i])
		}
		s.Objects, s.Unstated = nil, s.Unstated|schema.Objects
	}
	for i := range s.Objects {
		if tokens, _ := sqltext.Tokenize(c.to, s.Objects[i].Definition); len(tokens) > 0 && !tokens[0].Is("CREATE") &&
			(s.Objects[i].Kind != schema.OtherConstraint || !tokens[0].Is("ALTER")) {
			c.refusals = append(c.refusals, fmt.Errorf("%s: its definition must be one CREATE statement", s.Objects[i].ID()))
		}
	}
	s.Engine = c.to
	return errors.Join(c.refusals...)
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
	if tokens, _ := sqltext.Tokenize(c.from, object.Definition); object.Kind == schema.Domain && !c.lenient &&
		slices.ContainsFunc(tokens, func(token sqltext.Token) bool { return token.Is("CHECK") || token.Is("NOT") }) {
		c.refusals = append(c.refusals, fmt.Errorf("the constraints of %s cannot be carried from %s to %s; to go without them, pass --exclude %q",
			object.ID(), c.from, c.to, object.ID().Name.String()))
		return
	}
	switch object.Kind {
	case schema.Partition, schema.Namespace: // the rows come through their table
	case schema.OtherConstraint:
		c.refuse(&schema.Table{Namespace: object.Namespace, Name: object.Table}, "constraint "+object.Name, object.Name)
	default:
		c.note(schema.NotCarried.OnObject(object.ID(), "not carried from %s to %s", c.from, c.to))
	}
}

func (c *carrier) note(note schema.Note) { c.notes = append(c.notes, note) }

func (c *carrier) refuse(table *schema.Table, what, name string) {
	if c.lenient {
		c.note(schema.NotChecked.OnTable(table.ID(), "%s is not checked: only %s can", what, c.from))
		return
	}
	c.refusals = append(c.refusals, fmt.Errorf("%s: %s cannot be carried from %s to %s; to go without it, pass --exclude %q",
		table.ID(), what, c.from, c.to, table.ID().String()+"."+name))
}

// strip removes what only the source's engine can say, and leaves it unstated.
func (c *carrier) strip(t *schema.Table) {
	if t.Options.Partitioning != "" {
		c.note(schema.NotCarried.OnTable(t.ID(), "its partitioning is not carried to %s", c.to))
	}
	shared, unique := t.Options.Collation, slices.Concat(t.UniqueKeys()...)
	t.Options = schema.Options{}
	t.PrimaryKeyName, t.PrimaryKeyDetail = "", schema.Index{}
	t.Unstated |= schema.EngineOptions
	if t.Comment == "" {
		t.Unstated |= schema.Comment
	}
	for i := range t.Columns {
		column := &t.Columns[i]
		if column.Type.Kind == schema.Other {
			c.note(schema.Altered.OnColumn(t.ID(), column.Name, "%s becomes text on %s", cmp.Or(column.Type.Native, "a column with no type"), c.to))
			column.Type = schema.Type{Kind: schema.Text}
			column.Unstated |= schema.DataType
		}
		if column.Type.Kind.IsText() && slices.Contains(unique, column.Name) { // there the table's own decides what is a duplicate
			column.Collation = cmp.Or(column.Collation, shared)
		}
		if collation := strings.ToLower(column.Collation); collation != "" && collation != "c" && !strings.Contains(collation, "bin") {
			c.note(schema.NotCarried.OnColumn(t.ID(), column.Name, "collation %s is not carried to %s, where keys and checks compare text exactly", column.Collation, c.to))
		}
		if hasZeroDateDefault(column) {
			c.note(schema.NotCarried.OnColumn(t.ID(), column.Name, "the default %s is not carried to %s", column.Default, c.to))
			column.Default, column.Unstated = schema.Default{}, column.Unstated|schema.DefaultValue
		}
		column.Type.Native, column.Numbering, column.Charset, column.Collation = "", "", "", ""
		column.Unstated |= schema.Collation | schema.EngineOptions
		if column.Comment == "" {
			column.Unstated |= schema.Comment
		}
	}
}

func hasZeroDateDefault(column *schema.Column) bool {
	return column.Type.Kind.IsTemporal() && column.Default.Kind == schema.Literal && strings.HasPrefix(column.Default.Value, "0000-00-00")
}

// respell translates SQL in place. What a person typed for no engine in
// particular passes as it is if it is not portable: it may be meant for this one.
func (c *carrier) respell(t *schema.Table, sql *string) bool {
	if *sql == "" {
		return true
	}
	translated, ok := sqltext.Translate(*sql, c.from, c.to, t)
	if ok {
		*sql = translated
	}
	return ok || c.from == ""
}

func (c *carrier) translate(t *schema.Table) {
	for i := range t.Columns {
		column := &t.Columns[i]
		c.respell(t, &column.Using)
		if !c.respell(t, &column.Generated) {
			c.refuse(t, fmt.Sprintf("generated column %s (%s)", column.Name, column.Generated), column.Name)
			column.Generated, column.Stored, column.Nullable = "", false, true
		}
		if column.Default.Kind == schema.Expression && !c.respell(t, &column.Default.Value) {
			c.note(schema.NotCarried.OnColumn(t.ID(), column.Name, "the default %s is not carried to %s", column.Default, c.to))
			column.Default, column.Unstated = schema.Default{}, column.Unstated|schema.DefaultValue
		}
	}
	var checks []schema.Check
	for i, check := range t.Checks {
		if c.respell(t, &check.Expression) {
			checks = append(checks, check)
		} else {
			c.refuse(t, "check "+strings.TrimSpace(check.Name+" ("+check.Expression+")"), childName(check.Name, "check", i))
		}
	}
	var indexes []schema.Index
	for i, index := range t.Indexes {
		switch label := index.Label(); {
		case c.translateIndex(t, &index):
			indexes = append(indexes, index)
		case index.Type == schema.Unique || index.Constraint:
			c.refuse(t, "constraint "+label, childName(index.Name, "index", i))
		default:
			c.note(schema.NotCarried.OnTable(t.ID(), "index %s is not carried from %s to %s", label, c.from, c.to))
			c.left[child{t.ID(), index.Name}] = true
		}
	}
	t.Checks, t.Indexes = checks, indexes
}

func (c *carrier) translateIndex(t *schema.Table, index *schema.Index) bool {
	ok := c.respell(t, &index.Where)
	for i := range index.Parts {
		ok = c.respell(t, &index.Parts[i].Expression) && ok
	}
	if c.from == "" {
		return ok
	}
	unique := index.Type == schema.Unique
	for i := range index.Parts {
		part := &index.Parts[i]
		ok = ok && (!unique || part.Collation == "" && part.Prefix == 0)
		part.Collation, part.Prefix = "", 0
	}
	ordinary := slices.Contains([]string{"", "btree", "hash"}, strings.ToLower(index.Method))
	ok = ok && (ordinary || index.Type == schema.Fulltext || index.Type == schema.Spatial) &&
		(unique || !index.Constraint) && !index.Options.Postgres.NullsNotDistinct
	index.Method, index.Include = "", nil
	return ok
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

func (c *carrier) choosePlatform(t *schema.Table) {
	for _, platform := range t.Platforms {
		if platform.Engine == c.to {
			t.Options.Charset, t.Options.Collation = platform.Charset, platform.Collation
		}
	}
	for i := range t.Columns {
		column := &t.Columns[i]
		for _, platform := range column.Platforms {
			if platform.Engine == c.to {
				column.Charset, column.Collation = platform.Charset, platform.Collation
				column.Unstated &^= schema.Collation
			}
		}
	}
}

// checkTable refuses SQL that would break out of its place in a statement.
func (c *carrier) checkTable(t *schema.Table) {
	check := func(how func(engine, sql string) error, fragments ...string) {
		for _, sql := range fragments {
			if sql == "" {
				continue
			}
			if err := how(c.to, sql); err != nil {
				c.refusals = append(c.refusals, fmt.Errorf("%s: the SQL %q is refused: %w", t.ID(), sql, err))
			}
		}
	}
	for _, sql := range t.Expressions() {
		check(sqltext.CheckExpression, *sql)
	}
	check(sqltext.CheckExpression, t.Options.Parameters, t.Options.Inherits)
	check(sqltext.CheckClause, t.PrimaryKeyDetail.Options.String(), t.PrimaryKeyDetail.Method, t.Options.StorageEngine)
	for i := range t.Columns {
		column := &t.Columns[i]
		check(sqltext.CheckExpression, column.Using)
		check(sqltext.CheckClause, column.Options.String(), column.Type.Native, column.Numbering)
	}
	for i := range t.Indexes {
		check(sqltext.CheckClause, t.Indexes[i].Options.String(), t.Indexes[i].Method)
		for _, part := range t.Indexes[i].Parts {
			check(sqltext.CheckClause, part.Options.String())
		}
	}
	for i := range t.ForeignKeys {
		check(sqltext.CheckClause, t.ForeignKeys[i].OptionsText())
	}
	for i := range t.Checks {
		check(sqltext.CheckClause, t.Checks[i].Options.String())
	}
}
