package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// normalizer writes each table as SQL and reads it back, so that the result is
// what inspection will give.
type normalizer struct {
	parser
	problems schema.Problems
	notes    schema.Notes
	comments int
}

func (planner) Normalize(_ context.Context, desired, current *schema.Schema) (schema.Notes, error) {
	var n normalizer
	desired.Engine = schema.SQLite
	stored := tablesByFold(current)
	for i := range desired.Tables {
		table := &desired.Tables[i]
		if old := stored[fold(table.Name)]; old == nil {
			n.table(table, &schema.Table{})
		} else if !sameTable(table, old) {
			n.table(table, old)
		}
	}
	n.objects(desired, current)
	n.checkNames(desired)
	nameIndexes(desired, stored)
	tables := tablesByFold(desired)
	for i := range desired.Tables {
		resolveParents(&desired.Tables[i], tables)
		n.checkParents(&desired.Tables[i], stored, tables)
	}
	resolveObjects(desired)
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
	if sameTable(table, old) {
		return
	}
	n.checkFragments(table)
	if len(n.problems) == problems {
		n.readBack(table)
		adoptWords(table, old)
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
		column.Type = n.settleType(column.Type, table.Options.Strict, findColumn(oldTable, column.Name))
	}
	isKey := slices.Equal(table.PrimaryKey, []string{column.Name})
	if column.AutoIncrement && (!isKey || table.Options.WithoutRowID) {
		column.AutoIncrement = false
		n.notes = append(n.notes, schema.NotCarried.OnColumn(table.ID(), column.Name, "auto-increment is left out, so new rows must give the value; "+
			"SQLite has it only for the whole primary key of a table with a rowid"))
	}
	if !column.AutoIncrement {
		column.Numbering = ""
		if isKey && rowidAlias(table) != nil {
			column.Nullable = false // or it would number itself
		}
		return
	}
	column.Type, column.Nullable = (schema.Type{Kind: schema.BigInt}), false
	if column.Numbering != rowidNumbering {
		column.Numbering = ""
	}
}

// settleType keeps the stored spelling for a type that SQLite has no word for,
// such as a 32-bit integer, if the stored one is what it would become.
func (n *normalizer) settleType(given schema.Type, strict bool, old *schema.Column) schema.Type {
	if old != nil && given.Equal(old.Type) && !strict {
		return given
	}
	if given.Native != "" && given.Kind != schema.Other && !n.parseType(given.Native).Like(given) {
		given.Native = "" // the size was edited, and the spelling was not
	}
	settled := n.parseType(declaration(given))
	if old != nil && settled.Like(old.Type) && (!settled.Like(given) || equivalent(declaration(settled), declaration(old.Type))) {
		settled = old.Type
	}
	if strict {
		return strictType(settled)
	}
	return settled
}

func (n *normalizer) indexes(table *schema.Table) {
	kept := table.Indexes[:0]
	for _, index := range table.Indexes {
		n.dropComment(&index.Comment)
		if index.Type != schema.Unique && (index.Type != schema.Regular || !slices.Contains([]string{"", "btree", "hash"}, strings.ToLower(index.Method))) {
			n.notes = append(n.notes, schema.NotCarried.OnTable(table.ID(),
				"index %s is left out: SQLite has no %s indexes", index.Label(), cmp.Or(string(index.Type), index.Method)))
			continue
		}
		if index.Deferral != schema.Immediate {
			n.refuse(table.ID(), index.Label(), "SQLite cannot defer a unique constraint; make it immediate, or leave it out with --exclude")
		}
		for p := range index.Parts {
			if part := &index.Parts[p]; part.Prefix > 0 && index.Type == schema.Unique && part.Column != "" {
				part.Column, part.Expression = "", fmt.Sprintf("substr(%s, 1, %d)", quote(part.Column), part.Prefix)
			}
		}
		index.Constraint = index.Constraint && index.UniqueKey() != nil
		kept = append(kept, index)
	}
	table.Indexes = kept
}

// checkFragments keeps the schema's own SQL inside the places that it is put in.
func (n *normalizer) checkFragments(table *schema.Table) {
	check := func(part, sql string, check func(engine, sql string) error) {
		if sql == "" {
			return
		}
		if err := errors.Join(check(schema.SQLite, sql), checkBytes(sql)); err != nil {
			n.refuse(table.ID(), part, "%s cannot be used: %v", sql, err)
		}
	}
	for _, sql := range table.Expressions() {
		check("", *sql, sqltext.CheckClause)
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		check(column.Name, column.Type.Native, sqltext.CheckClause)
		check(column.Name, column.Options.String(), sqltext.CheckClause)
		check(column.Name, column.Using, sqltext.CheckClause)
		if err := checkBytes(column.Default.Value + strings.Join(column.Type.Values, "")); err != nil {
			n.refuse(table.ID(), column.Name, "its definition cannot be used: %v", err)
		}
		n.checkQuoted(table, column.Generated)
	}
	for _, index := range table.Indexes {
		check(index.Label(), index.Options.String(), sqltext.CheckClause)
		n.checkQuoted(table, index.Where)
		for _, part := range index.Parts {
			n.checkQuoted(table, part.Expression)
		}
	}
	for _, key := range table.ForeignKeys {
		check(key.Label(), key.OptionsText()+string(key.Deferral), sqltext.CheckClause)
	}
	for _, c := range table.Checks {
		check(c.Name, c.Options.String(), sqltext.CheckClause)
		n.checkQuoted(table, c.Expression)
	}
}

func checkBytes(sql string) error {
	if strings.ContainsRune(sql, 0) {
		return errors.New("it holds a NUL character")
	}
	return nil
}

// checkQuoted refuses a mistyped or dropped column, which SQLite would take for text.
func (n *normalizer) checkQuoted(table *schema.Table, sql string) {
	for _, token := range quotedText(table, sql) {
		n.refuse(table.ID(), "", "%s names column %s, which the table does not have%s", sql, token.Text, names.Hint(token.Value(), table.ColumnNames()))
	}
}

// readBack replaces the definitions, and keeps what only guides a migration.
func (n *normalizer) readBack(table *schema.Table) {
	read, unknown := n.parseTable(table.Name, createTable(table.Name, table))
	if len(unknown) > 0 || len(read.Columns) != len(table.Columns) {
		n.refuse(table.ID(), "", "SQLite has no such clause: %s", strings.Join(unknown, "; "))
		return
	}
	for i := range table.Indexes {
		if index := &table.Indexes[i]; !index.Constraint {
			parsed, _ := n.parseIndex(index.Name, createIndex(table.Name, index), &read)
			read.Indexes = append(read.Indexes, parsed)
		}
	}
	for i := range read.Columns {
		column, given := &read.Columns[i], &table.Columns[i]
		column.RenamedFrom, column.Using, column.Unstated = given.RenamedFrom, given.Using, given.Unstated
	}
	for k := range min(len(read.ForeignKeys), len(table.ForeignKeys)) {
		read.ForeignKeys[k].Unstated = table.ForeignKeys[k].Unstated
	}
	read.Namespace, read.RenamedFrom, read.Steps, read.Unstated = table.Namespace, table.RenamedFrom, table.Steps, table.Unstated
	*table = read
}

// checkNames refuses what would be one name to SQLite, or none that it allows.
func (n *normalizer) checkNames(s *schema.Schema) {
	seen := map[string]string{}
	check := func(name schema.Name, set string) {
		switch other, taken := seen[set+fold(name.Name)]; {
		case name.Namespace != "":
			n.refuse(name, "", "SQLite has no namespaces; leave it out with --exclude")
		case isReserved(name.Name):
			n.refuse(name, "", "SQLite keeps names that start with sqlite_ for itself")
		case taken:
			n.refuse(name, "", "SQLite cannot tell it from %s", other)
		default:
			seen[set+fold(name.Name)] = name.Name
		}
	}
	for i := range s.Tables {
		table := &s.Tables[i]
		check(table.ID(), "relation ")
		for c := range table.Columns {
			if column := &table.Columns[c]; findColumn(table, column.Name) != column {
				n.refuse(table.ID(), column.Name, "SQLite cannot tell it from %s", findColumn(table, column.Name).Name)
			}
		}
	}
	for i := range s.Objects {
		if object := &s.Objects[i]; !isRelation(object) {
			check(object.ID().Name, string(object.Kind)+" ")
		} else {
			check(object.ID().Name, "relation ")
		}
	}
}

// checkParents points out a new foreign key that SQLite accepts and cannot enforce.
func (n *normalizer) checkParents(table *schema.Table, stored, tables map[string]*schema.Table) {
	old := stored[fold(table.Name)]
	for k := range table.ForeignKeys {
		key := &table.ForeignKeys[k]
		parent := tables[fold(key.Parent.Name)]
		if parent == nil || old != nil && slices.ContainsFunc(old.ForeignKeys, func(k schema.ForeignKey) bool { return key.Like(&k) }) {
			continue
		}
		if !slices.ContainsFunc(parent.UniqueKeys(), func(unique []string) bool {
			return slices.Equal(slices.Sorted(slices.Values(unique)), slices.Sorted(slices.Values(key.ParentColumns)))
		}) {
			n.notes = append(n.notes, schema.Caution.OnTable(table.ID(), "with foreign keys on, SQLite refuses writes to it until (%s) is a unique key of %s",
				strings.Join(key.ParentColumns, ", "), parent.Name))
		}
	}
}
