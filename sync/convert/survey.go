package convert

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Choices are what a database's values ask of another engine, beyond their columns' types.
type Choices struct {
	Conversions []Conversion
	Types       map[reconcile.Part]schema.Type
	// Notes say why.
	Notes schema.Notes
}

// MayStray reports whether an engine lets a column hold values that its type does not.
func MayStray(engine string, column *schema.Column) bool {
	kind := column.Type.Kind
	switch {
	case column.Generated != "":
		return false
	case engine == schema.MySQL:
		return kind == schema.Boolean || kind == schema.Enum || kind.IsTemporal()
	default:
		return engine == schema.SQLite && kind != schema.Other && !column.AutoIncrement && (!kind.IsText() || column.Type.Length > 0)
	}
}

// MayChooseValues reports whether a [Survey] of an engine's rows can give conversions, and not only types.
func MayChooseValues(engine string) bool { return engine == schema.MySQL }

// Survey reads the selected columns that may hold stray values, and chooses for
// each that does a form in which all its values arrive, if there is one.
func Survey(ctx context.Context, source dialect.Source, declared *schema.Schema, filter *reconcile.Filter) (*Choices, error) {
	want := &schema.Schema{Engine: declared.Engine}
	for i := range declared.Tables {
		table := declared.Tables[i].Clone()
		table.Columns = slices.DeleteFunc(table.Columns, func(c schema.Column) bool {
			return !MayStray(declared.Engine, &c) || !filter.HasColumn(&declared.Tables[i], c.Name)
		})
		if len(table.Columns) > 0 && filter.HasTable(table.ID()) {
			want.Tables = append(want.Tables, table)
		}
	}
	contents, err := source.Rows(ctx, want)
	if err != nil {
		return nil, err
	}
	choices := &Choices{Types: map[reconcile.Part]schema.Type{}}
	for i := range want.Tables {
		if rows := contents.Tables[want.Tables[i].ID()]; rows != nil {
			if err := choices.addTable(ctx, declared.Engine, &want.Tables[i], rows); err != nil {
				return nil, err
			}
		}
	}
	return choices, nil
}

// tally counts a column's values.
type tally struct {
	column *schema.Column
	toType row.Converter

	nulls, fitting, strays int64
	// These count some of the strays.
	zeroDates, empty, integers, numbers, notText int64
}

func (t *tally) see(value row.Value) {
	if value.IsNull() {
		t.nulls++
		return
	}
	if _, err := t.toType.Convert(value); err == nil {
		t.fitting++
		return
	}
	t.strays++
	switch kind := value.Kind(); {
	case IsZeroDate(value):
		t.zeroDates++
	case kind == row.Int:
		t.integers++
		t.numbers++
	case kind == row.Float || kind == row.Decimal:
		t.numbers++
	case kind == row.Invalid || !utf8.ValidString(value.Text()):
		t.notText++
	case kind == row.Text && value.Text() == "":
		t.empty++
	}
}

func (c *Choices) addTable(ctx context.Context, engine string, table *schema.Table, rows *dialect.Rows) error {
	var tallies []*tally
	positions := map[*tally]int{}
	for position, name := range rows.Columns {
		if column := table.Column(name); column != nil {
			t := &tally{column: column, toType: row.To(column.Type)}
			tallies = append(tallies, t)
			positions[t] = position
		}
	}
	err := compose.Each(ctx, rows.Open, func(batch *row.Batch) error {
		for _, t := range tallies {
			for at := positions[t]; at < len(batch.Values); at += batch.Width {
				t.see(batch.Values[at])
			}
		}
		return nil
	})
	for _, t := range tallies {
		if t.strays > 0 {
			c.choose(engine, table, t)
		}
	}
	return err
}

func (c *Choices) choose(engine string, table *schema.Table, t *tally) {
	column := t.column
	id := reconcile.Part{Table: table.ID(), Name: column.Name}
	retype := func(to schema.Type, why string) {
		c.Types[id] = to
		c.Notes = append(c.Notes, schema.Altered.OnColumn(id.Table, id.Name, "%s, since it holds %s", to, why))
	}
	switch kind := column.Type.Kind; {
	case kind.IsTemporal() && engine == schema.MySQL:
		// Beside NULLs, the zero dates could not be told from them again.
		if t.zeroDates > 0 && t.nulls == 0 && !slices.Contains(table.PrimaryKey, column.Name) {
			c.Conversions = append(c.Conversions, Conversion{reconcile.ExactGlob(id), ZeroDateNull})
			c.Notes = append(c.Notes, schema.Altered.OnColumn(id.Table, id.Name, "zero dates become NULL"))
		}
	case kind == schema.Enum && t.empty == t.strays:
		retype(schema.Type{Kind: schema.Enum, Values: append([]string{""}, column.Type.Values...)}, "the empty value")
	case kind == schema.Boolean && t.integers == t.strays && engine == schema.MySQL:
		retype(schema.Type{Kind: schema.SmallInt}, "more than 0 and 1")
	case engine != schema.SQLite || t.notText > 0:
	case kind.IsTemporal() && t.fitting == 0 && t.numbers == t.strays: // counts, in a unit that only the user knows
	case (kind == schema.Boolean || kind.IsInteger()) && t.integers == t.strays:
		retype(schema.Type{Kind: schema.BigInt}, "larger numbers than its type does")
	case kind.IsNumber() && t.numbers == t.strays:
		retype(schema.Type{Kind: schema.Decimal}, "numbers that its type does not")
	default:
		retype(schema.Type{Kind: schema.Text}, "values that its type does not")
	}
}
