package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/internal/names"
	"github.com/schemactl/schemactl/internal/sqltext"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// normalizer writes each table as SQL and reads it back, so that the result is
// what inspection will give.
type normalizer struct {
	// exact is set for a schema that comes from SQLite, which means each word.
	exact    bool
	problems schema.Problems
	notes    []string
	comments int
}

func (planner) Normalize(_ context.Context, desired, current *schema.Schema) ([]string, error) {
	n := normalizer{exact: desired.Engine == schema.SQLite}
	desired.Engine = schema.SQLite
	stored := tablesByFold(current)
	for i := range desired.Tables {
		table := &desired.Tables[i]
		if old := stored[fold(table.Name)]; old == nil {
			n.table(table, &schema.Table{})
		} else if !reflect.DeepEqual(table, old) {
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
		n.notes = append(n.notes, "SQLite stores no comments: "+names.Count(n.comments, "comment")+" left out")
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
		n.notes = append(n.notes, table.Name+": SQLite has no partitions, so it is one table")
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
	if n.checkFragments(table); len(n.problems) == problems {
		n.readBack(table)
		adoptWords(table, old, n.exact)
	}
}

func (n *normalizer) column(table *schema.Table, column *schema.Column, oldTable *schema.Table) {
	n.dropComment(&column.Comment)
	if column.Default.Kind == schema.Literal && !n.exact {
		column.Default = canonicalLiteral(column)
	}
	t := &column.Type
	if spelled := parseType(t.Native); t.Native != "" && t.Kind != schema.Other && !spelled.Like(*t) {
		t.Native = "" // the size was edited, and the spelling was not
	}
	if table.Options.Strict && t.Kind != schema.Enum {
		*t = strictType(*t)
	}
	old, inKey := findColumn(oldTable, column.Name), slices.Contains(table.PrimaryKey, column.Name)
	if old != nil && t.Kind != schema.Enum && (!n.exact && t.Native == "" && parseType(declaration(*t)).Like(old.Type) &&
		table.Options.Strict == oldTable.Options.Strict || sameDeclaration(*t, old.Type)) {
		*t = old.Type
	}
	if inKey && !n.exact && (old == nil || !old.Nullable || !slices.Contains(oldTable.PrimaryKey, old.Name)) {
		column.Nullable = false
	}
	if !column.AutoIncrement {
		column.Numbering = ""
		if inKey && len(table.PrimaryKey) == 1 && rowidAlias(table) != nil {
			column.Nullable = false // or it would number itself
		}
		return
	}
	if !inKey || len(table.PrimaryKey) > 1 || table.Options.WithoutRowID {
		n.refuse(table.ID(), column.Name, "SQLite can auto-increment only the whole primary key of a table with a rowid; turn auto_increment off for this column")
	}
	if column.Type, column.Nullable = (schema.Type{Kind: schema.BigInt}), false; column.Numbering != rowidNumbering {
		column.Numbering = ""
	}
	if old != nil && old.AutoIncrement && !n.exact && column.Numbering == "" {
		column.Numbering = old.Numbering
	}
}

func sameDeclaration(a, b schema.Type) bool {
	return a.Kind == b.Kind && equivalent(declaration(a), declaration(b))
}

// canonicalLiteral spells a default as a loaded value is stored, so that the two compare.
func canonicalLiteral(column *schema.Column) schema.Default {
	if kind := column.Type.Kind; kind == schema.Boolean || kind.IsTemporal() {
		if value, err := row.To(column.Type)(row.NewText(column.Default.Value)); err == nil {
			if column.Default.Value = value.String(); kind == schema.Boolean {
				column.Default = schema.Default{Kind: schema.Expression, Value: fmt.Sprint(value.Int())} // also right for a STRICT integer
			}
		}
	}
	return column.Default
}

func (n *normalizer) indexes(table *schema.Table) {
	kept := table.Indexes[:0]
	for _, index := range table.Indexes {
		n.dropComment(&index.Comment)
		if index.Type != schema.Unique && (index.Type != schema.Regular || !slices.Contains([]string{"", "btree", "hash"}, strings.ToLower(index.Method))) {
			n.notes = append(n.notes, fmt.Sprintf("%s: index %s is left out: SQLite has no %s indexes", table.Name, index.Label(), cmp.Or(string(index.Type), index.Method)))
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
		check(column.Name, column.Native, sqltext.CheckClause)
		check(column.Name, column.Using, sqltext.CheckClause)
		if err := checkBytes(column.Default.Value + strings.Join(column.Type.Values, "")); err != nil {
			n.refuse(table.ID(), column.Name, "its definition cannot be used: %v", err)
		}
		n.checkQuoted(table, column.Generated)
	}
	for _, index := range table.Indexes {
		check(index.Label(), index.Native, sqltext.CheckClause)
		n.checkQuoted(table, index.Where)
		for _, part := range index.Parts {
			n.checkQuoted(table, part.Expression)
		}
	}
	for _, key := range table.ForeignKeys {
		check(key.Label(), key.Native+string(key.Deferral), sqltext.CheckClause)
	}
	for _, c := range table.Checks {
		check(c.Name, c.Native, sqltext.CheckClause)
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
	read, unknown := parseTable(table.Name, createTable(table.Name, table))
	if len(unknown) > 0 || len(read.Columns) != len(table.Columns) {
		n.refuse(table.ID(), "", "SQLite has no such clause: %s", strings.Join(unknown, "; "))
		return
	}
	for i := range table.Indexes {
		if index := &table.Indexes[i]; !index.Constraint {
			parsed, _ := parseIndex(index.Name, createIndex(table.Name, index), &read)
			read.Indexes = append(read.Indexes, parsed)
		}
	}
	for i := range read.Columns {
		column, given := &read.Columns[i], &table.Columns[i]
		column.RenamedFrom, column.Using, column.Unstated = given.RenamedFrom, given.Using, given.Unstated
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
		if object := &s.Objects[i]; object.Kind == schema.Trigger {
			check(object.ID().Name, "trigger ")
		} else {
			check(object.ID().Name, "relation ")
		}
	}
}

// checkParents refuses a new foreign key that SQLite would accept, and then fail
// every write with.
func (n *normalizer) checkParents(table *schema.Table, stored, tables map[string]*schema.Table) {
	old := stored[fold(table.Name)]
	for k := range table.ForeignKeys {
		key := &table.ForeignKeys[k]
		parent := tables[fold(key.Parent.Name)]
		if n.exact || parent == nil || old != nil && slices.ContainsFunc(old.ForeignKeys, func(k schema.ForeignKey) bool { return key.Like(&k) }) {
			continue
		}
		if !slices.ContainsFunc(parent.UniqueKeys(), func(unique []string) bool {
			return slices.Equal(slices.Sorted(slices.Values(unique)), slices.Sorted(slices.Values(key.ParentColumns)))
		}) {
			n.refuse(table.ID(), key.Label(), "SQLite needs (%s) to be the primary key or a unique index of %s", strings.Join(key.ParentColumns, ", "), parent.Name)
		}
	}
}
