package nested

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// madeKey is the column that identifies the records of a sheet which has lists and no key.
const madeKey = "record_key"

// family is a sheet with nested values, and the tables that it becomes.
type family struct {
	// sheet is the table as the source has it, and spread marks its nested columns.
	sheet  *schema.Table
	spread map[string]*shape
	// key names the sheet's own key. If hasMadeKey is set, there is none.
	key        []string
	hasMadeKey bool
	// members has the sheet's own table first.
	members []*member
}

// member is one table of a family.
type member struct {
	table schema.Table
	// lists holds the way to a child's rows. The first path starts with a column of
	// the sheet, and each other at an item of the list before.
	lists [][]string
	// leaves holds the path to each column that follows the key: from an item, or in
	// the sheet's own table from the row.
	leaves [][]string
}

// namer hands out names that differ in more than case.
type namer map[string]bool

func (n namer) take(name string) string {
	free := name
	for count := 2; n[names.Fold(free)]; count++ {
		free = fmt.Sprint(name, "_", count)
	}
	n[names.Fold(free)] = true
	return free
}

// findFamily returns nil if the table's sheet has nothing to spread.
func findFamily(ctx context.Context, source dialect.Source, table *schema.Table, tableNames namer) (*family, error) {
	f := &family{sheet: new(table.Clone()), spread: map[string]*shape{}}
	if !table.Unstated.Has(schema.Columns) {
		inferred, err := compose.SheetsOf(source).Infer(ctx, table.ID())
		if inferred == nil {
			return nil, err
		}
		f.sheet.Columns = inferred.Columns
	}
	for _, column := range f.sheet.Columns {
		own := names.FindColumn(table, column.Name)
		if (column.Type.Kind == schema.JSON || column.Type.Kind == schema.Text) && (own == nil || own.Unstated.Has(schema.DataType)) {
			f.spread[column.Name] = new(shape)
		}
	}
	if err := f.survey(ctx, source); err != nil || len(f.spread) == 0 {
		return nil, err
	}
	for _, name := range table.PrimaryKey {
		if column := names.FindColumn(f.sheet, name); column != nil && f.spread[column.Name] == nil {
			f.key = append(f.key, column.Name)
		}
	}
	if len(f.key) < len(table.PrimaryKey) {
		f.key = nil
	}
	f.layOut(tableNames)
	return f, nil
}

// survey leaves in spread only the columns that have one shape.
func (f *family) survey(ctx context.Context, source dialect.Source) error {
	if len(f.spread) == 0 {
		return nil
	}
	contents, err := source.Rows(ctx, &schema.Schema{Tables: []schema.Table{*f.sheet}})
	if err != nil {
		return err
	}
	if rows := contents.Tables[f.sheet.ID()]; rows != nil {
		err = compose.Each(ctx, rows.Open, func(batch *row.Batch) error {
			for at, name := range rows.Columns {
				f.surveyColumn(name, batch, at)
			}
			if len(f.spread) == 0 {
				return io.EOF
			}
			return nil
		})
	}
	if errors.Is(err, io.EOF) && len(f.spread) == 0 {
		return nil
	}
	for name, s := range f.spread {
		if !s.isObject() && !s.isList() {
			delete(f.spread, name)
		}
	}
	return err
}

// surveyColumn gives a column up at its first cell that is not an object or a list.
func (f *family) surveyColumn(name string, batch *row.Batch, at int) {
	for i := 0; i < batch.Len() && f.spread[name] != nil; i++ {
		value := batch.Row(i)[at]
		if value.IsNull() {
			continue
		}
		if n, err := parse(value.Text()); value.Kind() == row.Text && err == nil &&
			n != nil && strings.ContainsAny(string(n.text[:1]), "{[") {
			f.spread[name].see(n)
		} else {
			delete(f.spread, name)
		}
	}
}

// parseRow returns the nested values of a row, by their columns.
func (f *family) parseRow(columns []string, batch *row.Batch, i int) (map[string]*node, error) {
	nodes := make(map[string]*node, len(f.spread))
	for at, value := range batch.Row(i) {
		if f.spread[columns[at]] == nil || value.IsNull() {
			continue
		}
		text, err := row.Converter(row.Unchanged).Convert(value)
		if err == nil {
			nodes[columns[at]], err = parse(text.String())
		}
		if err != nil {
			problems := new(row.Problems)
			problems.Add(row.Problem{Place: batch.Place(i, at), Column: columns[at], Message: fmt.Sprintf("%s: %v", value.Quoted(), err)})
			return nil, problems
		}
	}
	return nodes, nil
}

// list is one that was met in a member, and becomes its child.
type list struct {
	name  string
	path  []string
	items *shape
}

// builder adds the columns of one member.
type builder struct {
	*member
	columnNames namer
	lists       []list
}

func (b *builder) addColumn(name string, t schema.Type, nullable bool) string {
	name = b.columnNames.take(name)
	b.table.Columns = append(b.table.Columns, schema.Column{Name: name, Type: t, Nullable: nullable, Unstated: schema.Everything})
	return name
}

// addValue adds what a value at a path becomes.
func (b *builder) addValue(name string, path []string, s *shape) {
	switch {
	case s.isObject():
		for _, key := range s.keys {
			inner := key
			if len(path) > 0 {
				inner = name + "_" + key
			}
			b.addValue(inner, append(slices.Clone(path), key), s.fields[key])
		}
	case s.isList():
		b.lists = append(b.lists, list{name, path, s.items})
	default:
		if name == "" {
			name = "value"
		}
		b.addColumn(name, s.columnType(), true)
		b.leaves = append(b.leaves, path)
	}
}

func (f *family) layOut(tableNames namer) {
	b := &builder{member: &member{table: f.sheet.Clone()}, columnNames: namer{}}
	b.table.Columns = nil
	for _, column := range f.sheet.Columns {
		if f.spread[column.Name] == nil {
			b.columnNames.take(column.Name)
		}
	}
	for _, column := range f.sheet.Columns {
		if s := f.spread[column.Name]; s != nil {
			b.addValue(column.Name, []string{column.Name}, s)
		} else {
			b.table.Columns = append(b.table.Columns, column)
			b.leaves = append(b.leaves, []string{column.Name})
		}
	}
	b.table.PrimaryKey = f.key
	if f.key == nil && b.lists != nil {
		f.hasMadeKey = true
		b.table.PrimaryKey = []string{b.addColumn(madeKey, schema.Type{Kind: schema.String, Length: 2 * madeKeyBytes}, false)}
	}
	f.members = []*member{b.member}
	f.addChildren(b, tableNames)
}

func (f *family) addChildren(parent *builder, tableNames namer) {
	for _, l := range parent.lists {
		name := l.name
		if name == "" {
			name = "items"
		}
		b := &builder{columnNames: namer{}, member: &member{
			table: schema.Table{Namespace: parent.table.Namespace, Name: tableNames.take(parent.table.Name + "_" + name),
				Unstated: schema.Everything},
			lists: append(slices.Clone(parent.member.lists), l.path),
		}}
		key := schema.ForeignKey{Parent: parent.table.ID(), ParentColumns: parent.table.PrimaryKey, OnDelete: schema.Cascade}
		for _, referred := range parent.table.PrimaryKey {
			key.Columns = append(key.Columns,
				b.addColumn(f.referringName(parent.member, referred), parent.table.Column(referred).Type, false))
		}
		b.table.ForeignKeys = []schema.ForeignKey{key}
		b.table.PrimaryKey = append(slices.Clone(key.Columns), b.addColumn("position", schema.Type{Kind: schema.BigInt}, false))
		b.addValue("", nil, l.items)
		f.members = append(f.members, b.member)
		f.addChildren(b, tableNames)
	}
}

// referringName is what a child calls a column of its parent's key: order_id, line_position.
func (f *family) referringName(parent *member, column string) string {
	isSheet := len(parent.lists) == 0
	if isSheet && len(names.Words(column)) > 1 || !isSheet && column != "position" {
		return column
	}
	words := append([]string{"parent"}, names.Words(parent.table.Name)...)
	return names.Singular(words[len(words)-1]) + "_" + column
}

// request is the table to ask the source for. A plain column is asked for in the type
// that it is headed for, unless a made key must come out the same every time.
func (f *family) request(wanted *schema.Table) schema.Table {
	request := f.sheet.Clone()
	for i := 0; i < len(request.Columns) && wanted != nil && !f.hasMadeKey; i++ {
		column := &request.Columns[i]
		if headed := names.FindColumn(wanted, column.Name); headed != nil && f.spread[column.Name] == nil {
			column.Type = headed.Type
		}
	}
	return request
}
