package normalize

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

const (
	// indexPrefix is how many characters of a long text a plain index takes.
	indexPrefix = 255
	maxKeyChain = 32
)

// isHashed reports whether a unique index is MariaDB's kind that takes any length.
func isHashed(on syntax.Flavor, index *schema.Index) bool {
	return on != syntax.MySQL && index.Type == schema.Unique && strings.EqualFold(index.Method, "hash")
}

// keysOf lists the sets of columns whose whole values must fit in an index.
func keysOf(on syntax.Flavor, table *schema.Table) (keys [][]string) {
	if table.PrimaryKeyDetail.Parts == nil {
		keys = append(keys, table.PrimaryKey)
	}
	for i := range table.Indexes {
		if index := &table.Indexes[i]; index.Type == schema.Unique && !isHashed(on, index) {
			var whole []string
			for _, part := range index.Parts {
				if part.Column != "" && part.Prefix == 0 {
					whole = append(whole, part.Column)
				}
			}
			keys = append(keys, whole)
		}
	}
	for i := range table.ForeignKeys {
		keys = append(keys, table.ForeignKeys[i].Columns)
	}
	return keys
}

func inKey(table *schema.Table, column string) bool {
	return slices.ContainsFunc(keysOf(syntax.Either, table), func(key []string) bool { return slices.Contains(key, column) })
}

// comparedColumns lists the columns whose collation decides which rows a table
// takes, or what it computes: under a case-blind one, `code = upper(code)` always holds.
func comparedColumns(on syntax.Flavor, table *schema.Table) []string {
	compared := slices.Concat(keysOf(on, table)...)
	expressions := spell.Each(table.Checks, func(check schema.Check) string { return check.Expression })
	for i := range table.Columns {
		generated := table.Columns[i].Generated
		if strings.ContainsAny(generated, "=<>") || slices.ContainsFunc(sqltext.MySQL.Tokens(generated), isComparison) {
			expressions = append(expressions, generated)
		}
	}
	for _, index := range table.Indexes {
		for _, part := range index.Parts {
			if index.Type == schema.Unique && part.Expression != "" {
				expressions = append(expressions, part.Expression)
			}
		}
	}
	for _, sql := range expressions {
		in := sqltext.MySQL.Tokens(sql)
		for i, token := range in {
			measured := sqltext.At(in, i+1).Is(")") && sqltext.At(in, i-2).IsAny("length", "char_length")
			if token.IsName() && !measured && !sqltext.At(in, i+1).Is("IS") && !sqltext.At(in, i+1).Is("(") {
				compared = append(compared, token.Value())
			}
		}
	}
	return compared
}

func isComparison(token sqltext.Token) bool { return token.IsAny("IN", "BETWEEN", "CASE", "nullif") }

// fitKeys gives text that is compared an exact collation, text in keys a length
// that an index takes, and both ends of each foreign key one type.
func (n *normalizer) fitKeys() {
	for i := range n.desired.Tables {
		table := &n.desired.Tables[i]
		for _, name := range comparedColumns(n.Flavor, table) {
			if column := table.Column(name); column != nil && n.isOpen(table, column) {
				n.keyCollation(table, column)
			}
		}
	}
	// A type passes down one foreign key a round. Two parents that disagree would pass theirs for ever.
	for round, changed := 0, true; changed && round < maxKeyChain; round++ {
		changed = false
		for i := range n.desired.Tables {
			for k := range n.desired.Tables[i].ForeignKeys {
				changed = n.alignEnds(&n.desired.Tables[i], &n.desired.Tables[i].ForeignKeys[k]) || changed
			}
		}
	}
	for i := range n.desired.Tables {
		table := &n.desired.Tables[i]
		keys := keysOf(n.Flavor, table)
		for k := range table.ForeignKeys {
			if parent := n.tables[table.ForeignKeys[k].Parent]; parent != nil {
				n.boundKey(parent, table.ForeignKeys[k].ParentColumns)
			}
		}
		for _, key := range keys {
			n.boundKey(table, key)
		}
	}
}

// keyCollation makes a column exact, unless the target compares it already, or
// has it and the source is silent.
func (n *normalizer) keyCollation(table *schema.Table, column *schema.Column) {
	before := n.old(table)
	charset := "utf8mb4"
	collation := n.ExactCollation()
	if old := before.Column(column.Name); old != nil && syntax.HasCollation(old.Type) &&
		(slices.Contains(comparedColumns(syntax.Either, before), old.Name) ||
			column.Unstated.Has(schema.Collation) && (!syntax.IsLong(old.Type) || !inKey(table, old.Name))) {
		charset, collation = syntax.TextOf(before, old)
	}
	syntax.SetText(table, column, charset, collation)
}

// alignEnds gives the columns of a foreign key the integer type or the collation
// of their parent's, as the servers demand, and reports whether any changed.
func (n *normalizer) alignEnds(table *schema.Table, key *schema.ForeignKey) (changed bool) {
	parent := n.tables[key.Parent]
	for i, name := range key.Columns {
		if parent == nil || i >= len(key.ParentColumns) {
			break
		}
		child := table.Column(name)
		referred := parent.Column(key.ParentColumns[i])
		switch {
		case child == nil || referred == nil:
		case child.Type.Kind.IsInteger() && referred.Type.Kind.IsInteger():
			childLow, childHigh := syntax.IntegerRange(child.Type)
			parentLow, parentHigh := syntax.IntegerRange(referred.Type)
			if childLow == parentLow && childHigh == parentHigh {
				continue
			}
			// Every value of the child is one of the parent's, so the parent's type loses nothing.
			n.note(schema.Altered, table, "%s takes the type of %s.%s, as a foreign key needs", name, parent.Name, referred.Name)
			child.Type = referred.Type
			changed = true
		case syntax.HasCollation(child.Type) && syntax.HasCollation(referred.Type):
			charset, collation := syntax.TextOf(parent, referred)
			if _, own := syntax.TextOf(table, child); own != collation {
				syntax.SetText(table, child, charset, collation)
				changed = true
			}
		}
	}
	return changed
}

// boundKey shortens the columns of a key to what an index takes. Loading then
// refuses a longer value.
func (n *normalizer) boundKey(table *schema.Table, key []string) {
	for i, length := range n.Shares(table, key) {
		if length == 0 {
			continue
		}
		column := table.Column(key[i])
		if old := n.old(table).Column(key[i]); old != nil && old.Type.Equal(column.Type) && !syntax.IsLong(old.Type) && !n.foreign[table] {
			continue // the server is the judge of what it has
		}
		if column.Type.Length > 0 {
			n.note(schema.Altered, table, "%s is limited to %d rather than %d, to fit in a key", column.Name, length, column.Type.Length)
		}
		kind := schema.Binary
		if column.Type.Kind.IsText() {
			kind = schema.String
		}
		column.Type = schema.Type{Kind: kind, Length: length}
	}
}
