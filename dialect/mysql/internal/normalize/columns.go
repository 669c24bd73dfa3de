package normalize

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// column normalizes what does not depend on the other columns. old is nil for a new one.
func (n *normalizer) column(ctx context.Context, table *schema.Table, column, old *schema.Column) (err error) {
	if problem := nameProblem(column.Name); problem != "" {
		n.refuse(table, "%s takes no name that %s, as column %q does; rename it in the source", n.Flavor, problem, column.Name)
	}
	column.Numbering = ""
	column.Stored = column.Stored && column.Generated != ""
	column.Comment = n.comment(table, column.Name, column.Comment, maxComment)
	if column.Generated != "" && !column.Nullable && n.Flavor == syntax.MariaDB {
		column.Nullable = true
		n.note(schema.NotCarried, table, "generated column %s cannot be NOT NULL on MariaDB", column.Name)
	}

	charset, collation := syntax.TextOf(table, column)
	if column.Charset != "" || column.Collation != "" {
		if charset, collation, err = n.text(ctx, table, charset, collation); err != nil {
			return err
		}
	} else if column.Unstated.Has(schema.Collation) && old != nil && syntax.HasCollation(old.Type) {
		charset, collation = syntax.TextOf(n.old(table), old) // even if the table's changes
	}
	column.Type = n.storable(column.Type, old, n.CharWidth(charset))
	if values := column.Type.Values; values != nil {
		if slices.ContainsFunc(values, func(v string) bool { return strings.HasSuffix(v, " ") || len([]rune(v)) > syntax.MaxChar }) {
			n.refuse(table, "%s cannot hold the values of enum %s: one ends with a space or has over %d characters",
				n.Flavor, column.Name, syntax.MaxChar)
		}
		folded := slices.Sorted(slices.Values(spell.Each(values, names.Fold)))
		mayClash := len(slices.Compact(folded)) < len(values) || !syntax.IsASCII(strings.Join(values, ""))
		if mayClash && n.isOpen(table, column) && (old == nil || !old.Type.Equal(column.Type) || old.Collation != "") {
			charset, collation = n.Complete("", n.ExactCollation())
		}
	}
	syntax.SetText(table, column, charset, collation)

	syntax.NormalizeOnUpdate(column)
	n.keepOwnOptions(table, column)
	return nil
}

// isOpen reports whether nobody has chosen a collation for a column of text.
func (n *normalizer) isOpen(table *schema.Table, column *schema.Column) bool {
	return syntax.HasCollation(column.Type) && column.Charset == "" && column.Collation == "" && !hasOwnText(table) &&
		(n.foreign[table] || column.Unstated.Has(schema.Collation))
}

// hasOwnText reports whether a workbook names a table's collation for these servers.
func hasOwnText(table *schema.Table) bool {
	return slices.ContainsFunc(table.Platforms, func(p schema.Platform) bool { return p.Engine == schema.MySQL && p.Collation != "" })
}

// keepOwnOptions leaves out the options of a column that only the other server has.
func (n *normalizer) keepOwnOptions(table *schema.Table, column *schema.Column) {
	kept := column.Options.MySQL.Get()
	var lost schema.MySQLColumn
	switch n.Flavor {
	case syntax.MySQL:
		lost = schema.MySQLColumn{Compressed: kept.Compressed, RefSystemID: kept.RefSystemID}
		kept.Compressed = false
		kept.RefSystemID = ""
	case syntax.MariaDB:
		lost = schema.MySQLColumn{SRID: kept.SRID, Format: kept.Format, Storage: kept.Storage}
		kept.SRID = ""
		kept.Format = ""
		kept.Storage = ""
	}
	if lost != (schema.MySQLColumn{}) {
		n.note(schema.NotCarried, table, "%s has no %s for column %s", n.Flavor, lost, column.Name)
		column.Options.MySQL = schema.Pack(kept)
	}
}

// storable returns the type that the server will report for the one wanted.
func (n *normalizer) storable(t schema.Type, old *schema.Column, width int) schema.Type {
	if t.Native == "" {
		// A source that names no size of text, or no way to keep an instant, accepts the target's.
		if old != nil && old.Type.Like(t) &&
			(syntax.IsLong(old.Type) || t.Kind == schema.DateTimeTZ || t.Kind == schema.UUID || showsWidth(old.Type)) {
			return old.Type
		}
		return syntax.NeutralType(t, width)
	}
	c := sqltext.MySQL.Cursor(t.Native)
	parsed := n.ParseType(c)
	switch {
	case !c.Done():
		return t
	case n.Flavor == syntax.MySQL && parsed.Kind == schema.UUID:
		return syntax.NeutralType(parsed, width)
	case n.Flavor == syntax.MySQL && (parsed.Native == "inet4" || parsed.Native == "inet6"):
		return schema.Type{Kind: schema.String, Length: len("ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255")}
	default:
		return parsed
	}
}

// showsWidth reports whether an integer differs from the plain one only in its display width.
func showsWidth(t schema.Type) bool {
	return slices.Contains([]string{"smallint", "int", "bigint"}, syntax.BaseOf(t)) && !strings.HasSuffix(t.Native, "zerofill")
}

// fitRow moves the longest columns of a table from another engine out of the
// row, until it fits the 65,535 bytes that a row may have.
func (n *normalizer) fitRow(table *schema.Table) {
	const overhead, staging = 3, 32 // a length and a NULL flag; the columns that a load adds
	for n.foreign[table] {
		size := staging
		longest := (*schema.Column)(nil)
		for i := range table.Columns {
			column := &table.Columns[i]
			size += n.ColumnBytes(table, column) + overhead
			if old := n.old(table).Column(column.Name); column.Type.Length > syntax.MaxKeyBytes/16 &&
				(old == nil || !old.Type.Equal(column.Type)) &&
				(longest == nil || n.ColumnBytes(table, column) >= n.ColumnBytes(table, longest)) && !inKey(table, column.Name) {
				longest = column
			}
		}
		if size <= syntax.MaxRowBytes || longest == nil {
			return
		}
		n.note(schema.NotCarried, table, "%s loses its limit of %d, since a row holds only 65,535 bytes of such columns",
			longest.Name, longest.Type.Length)
		longest.Type = syntax.NeutralType(schema.Type{Kind: longest.Type.Kind}, 0)
	}
}

// defaults follows the choice of types, on which the form of a default depends.
func (n *normalizer) defaults(table *schema.Table) {
	before := n.old(table)
	for i := range table.Columns {
		column := &table.Columns[i]
		if column.AutoIncrement {
			column.Default = schema.Default{}
		}
		if column.Default.Kind == schema.NoDefault {
			continue
		}
		if old := before.Column(column.Name); old != nil && old.Default == column.Default && old.Type.Equal(column.Type) {
			continue
		}
		if column.Default.Kind == schema.Expression {
			column.Default = syntax.ParseDefault(column.Type, column.Default.Value)
		}
		d := &column.Default
		switch kind := column.Type.Kind; {
		case d.Kind == schema.Now && kind == schema.Date:
			d.Kind = schema.CurrentDate
		case d.Kind == schema.Now && kind == schema.Time:
			d.Kind = schema.CurrentTime
		case d.Kind == schema.Literal:
			value, err := syntax.CanonicalLiteral(column.Type, d.Value)
			// These servers take a zero date, a time beyond a day, and any tinyint for a boolean.
			d.Value = value
			if err != nil && (n.foreign[table] || !kind.IsTemporal() && kind != schema.Boolean) {
				n.refuse(table, "the default %s of %s %w", d, column.Name, err)
			}
		}
	}
}

// oneCounter leaves auto-increment to one column, the primary key's if it can.
// The others go without it, as they would without any default that is not carried.
func (n *normalizer) oneCounter(table *schema.Table) {
	var counters []string
	for _, name := range slices.Concat(table.PrimaryKey, table.ColumnNames()) {
		if column := table.Column(name); column != nil && column.AutoIncrement && !slices.Contains(counters, name) {
			counters = append(counters, name)
		}
	}
	for _, name := range counters[min(1, len(counters)):] {
		table.Column(name).AutoIncrement = false
		n.note(schema.NotCarried, table, "%s does not auto-increment: on %s only one column can, and %s does", name, n.Flavor, counters[0])
	}
}
