package normalize

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/inspect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// normalizer writes each table as SQL and reads it back, so that the result is
// what inspection will give.
type normalizer struct {
	inspect.Parser
	problems schema.Problems
	notes    schema.Notes
	comments int
}

// Schema implements [dialect.Planner.Normalize].
func Schema(desired, current *schema.Schema) (schema.Notes, error) {
	var n normalizer
	desired.Engine = schema.SQLite
	stored := syntax.TablesByFold(current)
	for i := range desired.Tables {
		table := &desired.Tables[i]
		if old := stored[syntax.Fold(table.Name)]; old == nil {
			n.table(table, &schema.Table{})
		} else if !SameTable(table, old) {
			n.table(table, old)
		}
	}
	n.objects(desired, current)
	n.checkNames(desired)
	nameIndexes(desired, stored)
	tables := syntax.TablesByFold(desired)
	for i := range desired.Tables {
		inspect.ResolveParents(&desired.Tables[i], tables)
		n.checkParents(&desired.Tables[i], stored, tables)
	}
	inspect.ResolveObjects(desired)
	if desired.Statements[syntax.Statistics] != "" && len(current.Tables) == 0 {
		n.notes = append(n.notes, schema.NotCarried.Note("the source's statistics are not copied; run ANALYZE on the new database"))
	}
	if n.comments > 0 {
		n.notes = append(n.notes, schema.NotCarried.Note("SQLite stores no comments: %s left out", names.Count(n.comments, "comment")))
	}
	if len(n.problems) > 0 {
		return nil, n.problems
	}
	return n.notes, nil
}

func (n *normalizer) refuse(table schema.Name, part, format string, args ...any) {
	n.problems = append(n.problems, schema.Problem{Table: table, Part: part, Message: fmt.Sprintf(format, args...)})
}

func (n *normalizer) dropComment(comment *string) {
	if *comment != "" {
		*comment = ""
		n.comments++
	}
}

func (n *normalizer) table(table, old *schema.Table) {
	problems := len(n.problems)
	n.dropComment(&table.Comment)
	if table.Options.Partitioning != "" {
		n.notes = append(n.notes, schema.Altered.OnTable(table.ID(), "SQLite has no partitions, so it is one table"))
	}
	for i := range table.Columns {
		n.column(table, &table.Columns[i], old)
	}
	n.indexes(table)
	for i := range table.ForeignKeys {
		n.dropComment(&table.ForeignKeys[i].Comment)
	}
	for i := range table.Checks {
		n.dropComment(&table.Checks[i].Comment)
	}
	if SameTable(table, old) {
		return
	}
	n.checkFragments(table)
	if len(n.problems) == problems {
		n.readBack(table)
		keepStoredSpelling(table, old)
	}
}

func (n *normalizer) column(table *schema.Table, column *schema.Column, oldTable *schema.Table) {
	n.dropComment(&column.Comment)
	if column.DefaultNative != "" && !saysDefault(column) {
		column.DefaultNative = ""
	}
	if column.Default.Kind == schema.Literal && column.Type.Kind == schema.Boolean {
		if value, err := row.To(column.Type)(row.NewText(column.Default.Value)); err == nil {
			column.Default = schema.Default{Kind: schema.Expression, Value: fmt.Sprint(value.Int())} // as a STRICT table needs it too
		}
	}
	if column.Type.Kind != schema.Enum {
		column.Type = n.normalizeType(column.Type, table.Options.Strict, syntax.FindColumn(oldTable, column.Name))
	}
	isKey := slices.Equal(table.PrimaryKey, []string{column.Name})
	if column.AutoIncrement && (!isKey || table.Options.WithoutRowID) {
		column.AutoIncrement = false
		n.notes = append(n.notes, schema.NotCarried.OnColumn(table.ID(), column.Name,
			"auto-increment is left out, so new rows must give the value; "+
				"SQLite has it only for the whole primary key of a table with a rowid"))
	}
	if !column.AutoIncrement {
		column.Numbering = ""
		if isKey && syntax.RowIDAlias(table) != nil {
			column.Nullable = false // or it would number itself
		}
		return
	}
	column.Type = (schema.Type{Kind: schema.BigInt})
	column.Nullable = false
	if column.Numbering != syntax.RowIDNumbering {
		column.Numbering = ""
	}
}

// normalizeType keeps the stored spelling for a type that SQLite has no word for,
// such as a 32-bit integer, if the stored one is what it would become.
func (n *normalizer) normalizeType(given schema.Type, strict bool, old *schema.Column) schema.Type {
	if old != nil && given.Equal(old.Type) && !strict {
		return given
	}
	if given.Native != "" && given.Kind != schema.Other && !n.ParseType(given.Native).Like(given) {
		given.Native = "" // the size was edited, and the spelling was not
	}
	normalized := n.ParseType(syntax.Declaration(given))
	sameWords := old != nil && sqltext.SQLite.Equivalent(syntax.Declaration(normalized), syntax.Declaration(old.Type))
	if old != nil && normalized.Like(old.Type) && (!normalized.Like(given) || sameWords) {
		normalized = old.Type
	}
	if strict {
		return syntax.StrictType(normalized)
	}
	return normalized
}

func (n *normalizer) indexes(table *schema.Table) {
	kept := table.Indexes[:0]
	for _, index := range table.Indexes {
		n.dropComment(&index.Comment)
		isPlain := index.Type == schema.Regular && slices.Contains([]string{"", "btree", "hash"}, strings.ToLower(index.Method))
		if index.Type != schema.Unique && !isPlain {
			n.notes = append(n.notes, schema.NotCarried.OnTable(table.ID(),
				"index %s is left out: SQLite has no %s indexes", index.Label(), cmp.Or(string(index.Type), index.Method)))
			continue
		}
		if index.Deferral != schema.Immediate {
			n.refuse(table.ID(), index.Label(),
				"SQLite cannot defer a unique constraint; make it immediate, or leave it out with --exclude")
		}
		for p := range index.Parts {
			if part := &index.Parts[p]; part.Prefix > 0 && index.Type == schema.Unique && part.Column != "" {
				part.Expression = fmt.Sprintf("substr(%s, 1, %d)", syntax.Quote(part.Column), part.Prefix)
				part.Column = ""
			}
		}
		index.Constraint = index.Constraint && index.UniqueKey() != nil
		kept = append(kept, index)
	}
	table.Indexes = kept
}

// checkFragments keeps the schema's own SQL inside the places that it is put in.
func (n *normalizer) checkFragments(table *schema.Table) {
	check := func(part, sql string) {
		if sql == "" {
			return
		}
		if err := errors.Join(sqltext.SQLite.CheckClause(sql), syntax.CheckBytes(sql)); err != nil {
			n.refuse(table.ID(), part, "%s cannot be used: %v", sql, err)
		}
	}
	for _, sql := range table.Expressions() {
		check("", *sql)
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		check(column.Name, column.Type.Native)
		check(column.Name, column.Options.String())
		check(column.Name, column.Using)
		check(column.Name, column.Fill)
		if err := syntax.CheckBytes(column.Default.Value + strings.Join(column.Type.Values, "")); err != nil {
			n.refuse(table.ID(), column.Name, "its definition cannot be used: %v", err)
		}
		n.checkQuoted(table, column.Generated)
	}
	for _, index := range table.Indexes {
		check(index.Label(), index.Options.String())
		n.checkQuoted(table, index.Where)
		for _, part := range index.Parts {
			n.checkQuoted(table, part.Expression)
		}
	}
	for _, key := range table.ForeignKeys {
		check(key.Label(), key.OptionsText()+string(key.Deferral))
	}
	for _, c := range table.Checks {
		check(c.Name, c.Options.String())
		n.checkQuoted(table, c.Expression)
	}
}

// checkQuoted refuses a mistyped or dropped column, which SQLite would take for text.
func (n *normalizer) checkQuoted(table *schema.Table, sql string) {
	for _, token := range syntax.QuotedText(table, sql) {
		n.refuse(table.ID(), "", "%s names column %s, which the table does not have%s",
			sql, token.Text, names.Hint(token.Value(), table.ColumnNames()))
	}
}

// readBack replaces the definitions, and keeps what only guides a migration.
func (n *normalizer) readBack(table *schema.Table) {
	read, unknown := n.ParseTable(table.Name, syntax.CreateTable(table.Name, table))
	if len(unknown) > 0 || len(read.Columns) != len(table.Columns) {
		n.refuse(table.ID(), "", "SQLite has no such clause: %s", strings.Join(unknown, "; "))
		return
	}
	for i := range table.Indexes {
		if index := &table.Indexes[i]; !index.Constraint {
			parsed, _ := n.ParseIndex(index.Name, syntax.CreateIndex(table.Name, index), &read)
			read.Indexes = append(read.Indexes, parsed)
		}
	}
	for i := range read.Columns {
		column := &read.Columns[i]
		given := &table.Columns[i]
		column.RenamedFrom = given.RenamedFrom
		column.Using = given.Using
		column.Fill = given.Fill
		column.Unstated = given.Unstated
	}
	for k := range min(len(read.ForeignKeys), len(table.ForeignKeys)) {
		read.ForeignKeys[k].Unstated = table.ForeignKeys[k].Unstated
	}
	read.Namespace = table.Namespace
	read.RenamedFrom = table.RenamedFrom
	read.Steps = table.Steps
	read.Unstated = table.Unstated
	*table = read
}

// checkParents points out a new foreign key that SQLite accepts and cannot enforce.
func (n *normalizer) checkParents(table *schema.Table, stored, tables map[string]*schema.Table) {
	old := stored[syntax.Fold(table.Name)]
	for k := range table.ForeignKeys {
		key := &table.ForeignKeys[k]
		parent := tables[syntax.Fold(key.Parent.Name)]
		if old != nil && slices.ContainsFunc(old.ForeignKeys, func(k schema.ForeignKey) bool { return key.Like(&k) }) {
			continue
		}
		if parent == nil {
			n.notes = append(n.notes, schema.Caution.OnTable(table.ID(),
				"with foreign keys on, SQLite refuses writes to it until table %s exists", key.Parent))
		} else if !slices.ContainsFunc(parent.UniqueKeys(), func(unique []string) bool {
			return slices.Equal(slices.Sorted(slices.Values(unique)), slices.Sorted(slices.Values(key.ParentColumns)))
		}) {
			n.notes = append(n.notes, schema.Caution.OnTable(table.ID(),
				"with foreign keys on, SQLite refuses writes to it until (%s) is a unique key of %s",
				strings.Join(key.ParentColumns, ", "), parent.Name))
		}
	}
}

// saysDefault reports whether the column's own words for its default are one
// value, and still that default.
func saysDefault(column *schema.Column) bool {
	words := column.DefaultNative
	if sqltext.SQLite.CheckClause(words) != nil || column.Generated != "" {
		return false
	}
	tokens := sqltext.SQLite.Tokens(words)
	value := syntax.Unwrap(tokens)
	isOneValue := len(value) > 0 && (len(value) < len(tokens) || len(value) == 1 || syntax.IsConstant(value))
	return isOneValue && syntax.ParseDefault(words, value, column.Type) == column.Default
}
