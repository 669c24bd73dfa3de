// Package normalize rewrites a schema to what PostgreSQL would report after creating it, and keeps the stored
// spelling of whatever says the same in other words.
package normalize

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var lexicon = sqltext.Postgres

// normalizer rewrites desired in the engine's terms.
type normalizer struct {
	desired, current *schema.Schema
	wanted, stored   map[schema.Name]*schema.Table
	notes            schema.Notes
	problems         schema.Problems
	// namesNotNulls is unset for a server whose NOT NULL has no name.
	namesNotNulls bool
}

// Schema is [dialect.Planner.Normalize]. applied holds the definitions that this
// transaction has run. With a nil server it compares only text.
func Schema(
	ctx context.Context, server *conn.Tx, applied map[schema.ObjectID]string, desired, current *schema.Schema,
) (schema.Notes, error) {
	if current == nil {
		current = &schema.Schema{}
	}
	desired.Engine = schema.Postgres
	home := "public"
	if server != nil {
		home = server.Home
	}
	if err := checkNamespace(desired, home); err != nil {
		return nil, err
	}
	n := &normalizer{desired: desired, current: current, wanted: desired.TablesByName(), stored: current.TablesByName()}
	n.namesNotNulls = server == nil || conn.MajorVersion(server.Conn) >= 18
	n.keepKeysInteger()
	for i := range desired.Tables {
		n.table(&desired.Tables[i])
	}
	n.objects()
	if len(n.problems) > 0 {
		return nil, n.problems
	}
	if err := n.keepStoredSpelling(ctx, server, applied); err != nil {
		return nil, err
	}
	done := map[*schema.Table]bool{}
	for i := range desired.Tables {
		n.inherit(&desired.Tables[i], done)
	}
	n.name()
	if err := n.privileges(ctx, server, home); err != nil {
		return nil, err
	}
	syntax.DropImplied(desired)
	if len(n.problems) > 0 {
		return nil, n.problems
	}
	return n.notes, nil
}

// checkNamespace refuses a second name for the default schema.
func checkNamespace(s *schema.Schema, home string) error {
	for i := range s.Tables {
		if table := &s.Tables[i]; table.Namespace == home {
			return fmt.Errorf("%s: %s is the target's default schema, whose tables have no namespace; "+
				"leave it out of the source, or give both sides the same ?search_path=", table.ID(), home)
		}
	}
	return nil
}

func (n *normalizer) refuse(table schema.Name, part, format string, args ...any) {
	n.problems = append(n.problems, schema.Problem{Table: table, Part: part, Message: fmt.Sprintf(format, args...)})
}

func (n *normalizer) checkName(table schema.Name, part, name string) {
	if len(name) > syntax.MaxNameBytes {
		n.refuse(table, part, "the name is %d bytes long, and PostgreSQL would cut it to %d; shorten it", len(name), syntax.MaxNameBytes)
	}
}

// checkSQL keeps a user's fragments within their place in a statement.
func (n *normalizer) checkSQL(table schema.Name, part string, check func(sql string) error, fragments ...string) {
	for _, sql := range fragments {
		if sql == "" {
			continue
		}
		if err := check(sql); err != nil {
			n.refuse(table, part, "%q is not usable SQL: %v", sql, err)
		}
	}
}

// keepKeysInteger keeps an unsigned bigint that auto-increments, and those that
// refer to it, from becoming numeric. A value above the range is then refused.
func (n *normalizer) keepKeysInteger() {
	isHuge := func(c *schema.Column) bool { return c != nil && c.Type.Kind == schema.BigInt && c.Type.Unsigned }
	syntax.EachColumn(n.desired, func(_ *schema.Table, column *schema.Column) {
		if isHuge(column) && column.AutoIncrement {
			column.Type.Unsigned = false
		}
	})
	for changed := true; changed; {
		changed = false
		for _, table := range n.wanted {
			for _, key := range table.ForeignKeys {
				for i := 0; n.wanted[key.Parent] != nil && i < min(len(key.Columns), len(key.ParentColumns)); i++ {
					child, parent := table.Column(key.Columns[i]), n.wanted[key.Parent].Column(key.ParentColumns[i])
					if isHuge(child) && parent != nil && parent.Type.Kind.IsInteger() && !isHuge(parent) {
						child.Type.Unsigned = false
						changed = true
					}
				}
			}
		}
	}
}

func collationFor(collation string, platforms []schema.Platform) string {
	for _, platform := range platforms {
		if platform.Engine == schema.Postgres {
			collation = cmp.Or(collation, platform.Collation)
		}
	}
	return collation
}

func (n *normalizer) table(table *schema.Table) {
	id := table.ID()
	o := table.Options
	n.checkName(id, "", table.Name)
	n.checkName(id, "", table.Namespace)
	table.Options = schema.Options{
		Unlogged: o.Unlogged, RowSecurity: o.RowSecurity, Inherits: o.Inherits, Parameters: o.Parameters, Partitioning: o.Partitioning,
	}
	if !slices.Contains([]string{"", "enabled", "forced", "enabled,forced"}, o.RowSecurity) {
		n.refuse(id, "", "row security is `enabled`, `forced` or `enabled,forced`, not %q", o.RowSecurity)
	}
	n.checkSQL(id, "", lexicon.CheckExpression, o.Inherits, o.Parameters)
	n.checkSQL(id, "", lexicon.CheckClause, o.Partitioning, table.PrimaryKeyDetail.Options.String())
	table.Options.Inherits = spell.List(spell.Each(syntax.ParentsOf(table), func(parent schema.Name) string {
		for name, other := range n.wanted {
			if n.wanted[parent] == nil && name.Namespace == parent.Namespace && other.RenamedFrom == parent.Name {
				return lexicon.QuoteName(name)
			}
		}
		return lexicon.QuoteName(parent)
	}))
	n.comment(id, &table.Comment)
	for i := range table.Columns {
		n.column(table, &table.Columns[i])
	}
	table.Platforms = nil
	kept := table.Indexes[:0]
	for _, index := range table.Indexes {
		if n.index(table, &index) {
			kept = append(kept, index)
		}
	}
	table.Indexes = kept
	for i := range table.ForeignKeys {
		key := &table.ForeignKeys[i]
		n.comment(id, &key.Comment)
	}
	for i := range table.Checks {
		check := &table.Checks[i]
		n.checkSQL(id, check.Label(), lexicon.CheckExpression, check.Expression)
		n.comment(id, &check.Comment)
	}
	if len(table.PrimaryKey) == 0 {
		table.SetPrimaryKey(schema.Index{})
	}
}

func (n *normalizer) comment(table schema.Name, comment *string) {
	if strings.ContainsRune(*comment, 0) {
		*comment = ""
		n.notes.Add(schema.NotCarried.OnTable(table, "a comment is left out, because PostgreSQL cannot store its NUL character"))
	}
}

func (n *normalizer) column(table *schema.Table, column *schema.Column) {
	id := table.ID()
	n.checkName(id, column.Name, column.Name)
	n.checkSQL(id, column.Name, lexicon.CheckClause, column.Type.Native, column.Options.String())
	n.checkSQL(id, column.Name, lexicon.CheckExpression, column.Generated, column.Using, column.Fill)
	n.comment(id, &column.Comment)
	if column.Type.Kind == schema.Other && column.Type.Native != "" {
		column.Type = syntax.ParseType(column.Type.Native)
	}
	column.Type = syntax.HoldingType(column.Type)
	for _, value := range column.Type.Values {
		if len(value) > syntax.MaxNameBytes || strings.ContainsRune(value, 0) {
			n.refuse(id, column.Name, "the enum value %q has a NUL character or more than %d bytes", value, syntax.MaxNameBytes)
		}
	}

	column.Collation = collationFor(column.Collation, column.Platforms)
	if column.Type.Kind.IsText() {
		column.Collation = collationFor(column.Collation, table.Platforms)
	}
	if column.Collation == "default" && column.Type.Native == "" || !column.Type.Kind.IsText() && column.Type.Kind != schema.Other {
		column.Collation = ""
	}
	column.Charset = ""
	column.Platforms = nil

	c := column.Options.Postgres.Get()
	if column.AutoIncrement || slices.Contains(table.PrimaryKey, column.Name) {
		column.Nullable = false
	}
	if column.AutoIncrement {
		column.Default = schema.Default{}
		c.Sequence = syntax.ShortestSequence(c.Sequence, column.Type.Kind)
	} else {
		column.Numbering = ""
		c.Sequence = schema.PostgresSequence{}
	}
	if !slices.Contains([]string{"", syntax.Always, syntax.Serial}, column.Numbering) {
		n.refuse(id, column.Name, "on PostgreSQL the numbering is `always` or `serial`, not %q", column.Numbering)
	}
	c.Virtual = c.Virtual && column.Generated != ""
	column.Stored = column.Generated != "" && !c.Virtual
	n.defaultOf(id, column, &c)
	c.NullDefault = c.NullDefault && column.Default.Kind == schema.NoDefault && !column.AutoIncrement && column.Generated == ""
	if column.Nullable || !n.namesNotNulls || c.NotNullName == syntax.ServerName(table.Name, column.Name, "not_null") {
		c.NotNullName = ""
	}
	n.checkName(id, column.Name, c.NotNullName)
	column.Options.Postgres = schema.Pack(c)
}

func (n *normalizer) defaultOf(table schema.Name, column *schema.Column, c *schema.PostgresColumn) {
	d := &column.Default
	if d.Kind == schema.Expression {
		n.checkSQL(table, column.Name, lexicon.CheckExpression, d.Value)
		readSimpleDefault(column, c)
	}
	if syntax.Synonyms[c.Synonym] != d.Kind {
		c.Synonym = ""
	}
	if d.Kind != schema.Literal {
		return
	}
	value, err := syntax.LiteralValue(d.Value, column.Type)
	if err == nil {
		_, err = syntax.StorableText(value)
	}
	if _, hexErr := hex.DecodeString(d.Value); hexErr != nil && column.Type.Kind == schema.Blob {
		err = fmt.Errorf("is not hexadecimal")
	}
	switch kind := column.Type.Kind; {
	case err != nil:
		n.refuse(table, column.Name, "the default %s %v", row.NewText(d.Value).Quoted(), err)
	case kind == schema.Boolean, kind.IsInteger(), kind == schema.Blob:
		d.Value = value.String()
	}
}

// readSimpleDefault gives an expression its kind if it is a lone constant or call. Any other is not in the server's spelling.
func readSimpleDefault(column *schema.Column, c *schema.PostgresColumn) {
	bare := syntax.Unwrapped(column.Default.Value)
	tokens := lexicon.Tokens(bare)
	if column.Type.Kind == schema.Blob || len(tokens) != 1 && (len(tokens) != 3 || !tokens[2].Is(")")) {
		return
	}
	spellings := []string{bare}
	if tokens[0].Kind == sqltext.Word {
		spellings = append(spellings, strings.ToUpper(bare), strings.ToLower(bare))
	}
	for _, spelling := range spellings {
		if parsed, synonym := syntax.ParseDefault(spelling, column.Type); parsed.Kind != schema.Expression {
			column.Default = parsed
			c.Synonym = synonym
			return
		}
	}
}
