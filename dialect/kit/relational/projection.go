package relational

import (
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// projection shows the stored rows as they will be after a migration that has
// not been applied, so that they can be checked by someone who may only read.
type projection struct {
	speller
	migration *dialect.Migration
	from, to  map[schema.Name]*schema.Table
	// renamedSQL keeps what renamed has given, since each changed column asks for it.
	renamedSQL map[schema.Name]string
}

func project(syntax Syntax, m *dialect.Migration) projection {
	to := m.To.TablesByName()
	return projection{speller{syntax, to}, m, m.From.TablesByName(), to, map[schema.Name]string{}}
}

// renamed is the stored table with its columns under their new names.
func (p projection) renamed(table schema.Name) string {
	if sql, known := p.renamedSQL[table]; known {
		return sql
	}
	names := p.from[table].ColumnNames()
	stored := spell.Each(names, func(name string) string { return p.migration.StoredColumn(table, name) })
	p.renamedSQL[table] = p.selecting(names, p.of("", stored), p.Table(p.migration.StoredTable(table)))
	return p.renamedSQL[table]
}

// migrated is the stored table with the columns that it will have.
func (p projection) migrated(table schema.Name) string {
	old, next := p.from[table], p.to[table]
	var names, values []string
	var generated []*schema.Column
	for i := range next.Columns {
		column := &next.Columns[i]
		before := old.Column(column.Name)
		if column.Generated != "" && (before == nil || before.Generated != column.Generated) {
			generated = append(generated, column)
			continue
		}
		names, values = append(names, column.Name), append(values, p.value(old, before, column))
	}
	relation := p.selecting(names, values, p.renamed(table))
	for _, column := range generated {
		relation = p.selecting(append(slices.Clone(names), column.Name),
			append(p.of("", names), p.expression(next, column.Generated)), relation)
		names = append(names, column.Name)
	}
	return relation
}

// value is what a column will hold, in terms of the renamed table.
func (p projection) value(old *schema.Table, before, column *schema.Column) string {
	switch {
	case before == nil && column.AutoIncrement:
		return "ROW_NUMBER() OVER ()"
	case before == nil && column.Fill != "":
		from, value := Filling(p.Syntax, old, column)
		return p.Convert(from, column, value)
	case before == nil:
		return p.harmlessDefault(column)
	case !before.Differences(column).Has(schema.DataType | schema.Collation):
		return p.quote(column.Name)
	default:
		from, value := Conversion(p.Syntax, old, before, column)
		return p.Convert(from, column, value)
	}
}

// harmlessDefault leaves out an expression, which could use up a sequence.
func (s speller) harmlessDefault(column *schema.Column) string {
	if column.Default.Kind == schema.Expression {
		bare := *column
		bare.Default = schema.Default{}
		column = &bare
	}
	return s.Default(column)
}

// Conversion returns the arguments for [Syntax.Convert] and [Syntax.Misfit]
// when a column changes: its stored value or, for a new type, its `using`.
func Conversion(syntax Syntax, table *schema.Table, before, after *schema.Column) (from *schema.Column, value string) {
	s := speller{Syntax: syntax}
	if after.Using == "" || before.Type.Equal(after.Type) {
		return before, s.quote(after.Name)
	}
	return &schema.Column{Name: after.Name, Type: schema.Type{Kind: schema.Other}}, s.expression(table, after.Using)
}

// Filling is [Conversion] for a new column that has a `fill` expression, which reads the stored row.
func Filling(syntax Syntax, table *schema.Table, column *schema.Column) (from *schema.Column, value string) {
	return &schema.Column{Name: column.Name, Type: schema.Type{Kind: schema.Other}}, speller{Syntax: syntax}.expression(table, column.Fill)
}

// selecting names the values of a relation, unless they have those names.
func (p projection) selecting(names, values []string, relation string) string {
	quoted := p.of("", names)
	if slices.Equal(quoted, values) {
		return relation
	}
	return "(SELECT " + spell.List(pairs(values, quoted, " AS ")) + " FROM " + relation + " t)"
}
