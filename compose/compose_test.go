package compose_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// full is a source in which every field of the contents is set. They are set by
// reflection, so a field that is added later is tested without a change here.
type full struct {
	schema   *schema.Schema
	contents *dialect.Contents
}

var (
	plain   = schema.Name{Name: "plain"}
	virtual = schema.Name{Name: "virtual"}
)

func newFull(t *testing.T, seed uint64) *full {
	random := rand.New(rand.NewPCG(seed, 0))
	columns := []schema.Column{{Name: "a", Type: schema.Type{Kind: schema.BigInt}}, {Name: "b", Type: schema.Type{Kind: schema.BigInt}}}
	f := &full{contents: new(dialect.Contents), schema: &schema.Schema{
		Tables:  []schema.Table{{Name: plain.Name, Columns: columns}},
		Objects: []schema.Object{{Kind: schema.VirtualTable, Name: virtual.Name, Definition: "CREATE VIRTUAL TABLE virtual"}},
	}}
	fill(t, reflect.ValueOf(f.contents).Elem(), random)
	f.contents.Tables = map[schema.Name]*dialect.Rows{}
	for _, name := range []schema.Name{plain, virtual} {
		rows := new(dialect.Rows)
		fill(t, reflect.ValueOf(rows).Elem(), random)
		rows.Columns = []string{"a", "b"}
		rows.Virtual = nil
		f.contents.Tables[name] = rows
	}
	f.contents.Tables[virtual].Virtual = &schema.Table{Name: virtual.Name, Columns: columns}
	return f
}

func (f *full) Inspect(context.Context) (*schema.Schema, error) { return f.schema.Clone(), nil }
func (f *full) Identity(context.Context) ([]string, error)      { return []string{"mark"}, nil }
func (f *full) String() string                                  { return "full" }

func (f *full) Rows(context.Context, *schema.Schema) (*dialect.Contents, error) {
	return f.contents, nil
}

// fill gives a value, and everything in it, a random value that is not zero.
func fill(t *testing.T, v reflect.Value, random *rand.Rand) {
	n := 1 + random.Int64N(1000)
	switch field := v.Addr().Interface().(type) {
	case *dialect.Opener:
		origin := &row.Origin{Sheet: fmt.Sprint("sheet", n), Cells: []int{3, 5}}
		*field = func(context.Context) (row.Reader, error) {
			return row.FromRows(origin, []row.Value{row.NewInt(n), {}}, []row.Value{row.NewInt(-n), row.NewInt(n)}), nil
		}
		return
	case *func(context.Context) (bool, error):
		*field = func(context.Context) (bool, error) { return true, nil }
		return
	case *func() int64:
		*field = func() int64 { return n }
		return
	case *func(context.Context, dialect.Merge) (dialect.Source, error):
		*field = func(context.Context, dialect.Merge) (dialect.Source, error) { return nil, fmt.Errorf("edits %d", n) }
		return
	case **schema.Table, *map[schema.Name]*dialect.Rows, *[]schema.Table:
		return // the caller sets these
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(n)
	case reflect.String:
		v.SetString(fmt.Sprint("text", n))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0), random)
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(t, key, random)
		fill(t, value, random)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for i := range v.NumField() {
			fill(t, v.Field(i), random)
		}
	default:
		t.Fatalf("teach this test to fill a %s, and the combinators to keep it", v.Type())
	}
}

// facts lists what each field of a source's contents holds or yields, by its path.
func facts(t *testing.T, source dialect.Source) map[string][]string {
	t.Helper()
	s, err := source.Inspect(t.Context())
	must(t, err)
	contents, err := source.Rows(t.Context(), s)
	must(t, err)
	found := map[string][]string{"schema": {s.Hash()}}
	collect(t, found, "", reflect.ValueOf(*contents))
	return found
}

func collect(t *testing.T, found map[string][]string, path string, v reflect.Value) {
	if v.IsZero() {
		return
	}
	switch field := v.Interface().(type) {
	case dialect.Opener:
		found[path] = append(found[path], linesOf(t, field)...)
	case func(context.Context) (bool, error):
		found[path] = append(found[path], fmt.Sprint(field(t.Context())))
	case func() int64:
		found[path] = append(found[path], fmt.Sprint(field()))
	case func(context.Context, dialect.Merge) (dialect.Source, error):
		_, err := field(t.Context(), dialect.Merge{})
		found[path] = append(found[path], err.Error())
	case map[schema.Name]*dialect.Rows:
		for name, rows := range field {
			collect(t, found, name.Name, reflect.ValueOf(*rows))
		}
	case dialect.Contents, dialect.Rows, dialect.Export, dialect.RowIDs:
		for i := range v.NumField() {
			collect(t, found, strings.TrimPrefix(path+"."+v.Type().Field(i).Name, "."), v.Field(i))
		}
	default:
		switch v.Kind() {
		case reflect.Slice:
			for i := range v.Len() {
				collect(t, found, path, v.Index(i))
			}
		case reflect.Map:
			for key, value := range v.Seq2() {
				found[path] = append(found[path], fmt.Sprint(key, value))
			}
		default:
			found[path] = append(found[path], fmt.Sprint(field))
		}
	}
}

func linesOf(t *testing.T, open dialect.Opener) (lines []string) {
	t.Helper()
	must(t, compose.Each(t.Context(), open, func(batch *row.Batch) error {
		for i := range batch.Len() {
			line := batch.Place(i, 0).String()
			for _, value := range batch.Row(i) {
				if value.IsAbsent() {
					line += " absent"
				} else {
					line += " " + value.Quoted()
				}
			}
			lines = append(lines, line)
		}
		return nil
	}))
	return lines
}

func TestACombinatorKeepsWhatItDoesNotChange(t *testing.T) {
	combinators := map[string]func(dialect.Source) dialect.Source{
		"map":    func(s dialect.Source) dialect.Source { return compose.Map(s, compose.Mapping{}) },
		"schema": func(s dialect.Source) dialect.Source { return compose.WithSchema(s, s) },
		"concat": func(s dialect.Source) dialect.Source { return compose.Concat(s) },
		"freeze": func(s dialect.Source) dialect.Source {
			frozen, err := compose.Freeze(t.Context(), s, compose.FreezeOptions{})
			must(t, err)
			t.Cleanup(func() { must(t, frozen.Close()) })
			return frozen
		},
		"snapshot": func(s dialect.Source) dialect.Source {
			view, _, err := dialect.Snapshot(t.Context(), s)
			must(t, err)
			return view
		},
	}
	kinds := []string{"map", "schema", "concat", "freeze", "snapshot"}
	for seed := range uint64(60) {
		original := newFull(t, seed)
		want := facts(t, original)
		random := rand.New(rand.NewPCG(seed, 1))
		var source dialect.Source = original
		var applied []string
		for range 1 + seed%4 {
			applied = append(applied, kinds[random.IntN(len(kinds))])
			source = combinators[applied[len(applied)-1]](source)
		}
		if got := facts(t, source); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d, after %v:\n got %v\nwant %v", seed, applied, got, want)
		}
		if identity, _ := compose.Identity(t.Context(), source); compose.Name(source) != "full" || len(identity) != 1 {
			t.Fatalf("seed %d, after %v: the name is %q and the identity %v", seed, applied, compose.Name(source), identity)
		}
		if got := facts(t, original); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: %v changed the source itself", seed, applied)
		}
	}
}

func TestConcatKeepsEveryFieldOfBothParts(t *testing.T) {
	for seed := range uint64(20) {
		first, second := newFull(t, seed), newFull(t, seed+100)
		second.contents.Engine = first.contents.Engine
		a, b, got := facts(t, first), facts(t, second), facts(t, compose.Concat(first, second))
		for path := range a {
			number := func(text []string) (n int64) {
				_, err := fmt.Sscan(text[0], &n)
				must(t, err)
				return n
			}
			want := slices.Concat(a[path], b[path])
			switch path[strings.LastIndex(path, ".")+1:] {
			case "Size", "Unchanged", "Dropped":
				want = []string{fmt.Sprint(number(a[path]) + number(b[path]))}
			case "Counter":
				want = []string{fmt.Sprint(max(number(a[path]), number(b[path])))}
			case "schema", "Columns", "Virtual", "Exact", "Engine", "TimeZone", "Mixed", "AllNew", "Needed", "Partial":
				want = a[path]
			case "Gaps", "AreFew":
				want = nil
			case "Sequences":
				slices.Sort(want)
				slices.Sort(got[path])
			}
			if !slices.Equal(got[path], want) {
				t.Errorf("seed %d: %s is %v, want %v", seed, path, got[path], want)
			}
		}
	}
}

func TestAMappingThatChangesRowsSaysSo(t *testing.T) {
	source := newFull(t, 1)
	source.contents.Mixed = ""
	mapped := compose.Map(source, compose.Mapping{Changes: "with steps"})
	identity, err := mapped.Identity(t.Context())
	must(t, err)
	if got := facts(t, mapped)["Mixed"]; identity != nil || !slices.Equal(got, []string{"with steps"}) {
		t.Errorf("the identity is %v, and the rows are mixed %v", identity, got)
	}
}

func sheet(unstated schema.Aspect, columns map[string]schema.Kind, order []string, values ...row.Value) dialect.Static {
	table := schema.Table{Name: "t"}
	for _, name := range order {
		table.Columns = append(table.Columns, schema.Column{Name: name, Type: schema.Type{Kind: columns[name]}})
	}
	return dialect.Static{
		Schema: &schema.Schema{Tables: []schema.Table{table}, Unstated: unstated},
		Sheets: []dialect.Sheet{{Table: table.ID(), Columns: order, Rows: [][]row.Value{values}}},
	}
}

func TestConcatCombinesByColumnName(t *testing.T) {
	for _, unstated := range []schema.Aspect{0, schema.Everything} {
		first := sheet(unstated, map[string]schema.Kind{"id": schema.BigInt, "qty": schema.BigInt}, []string{"id", "qty"},
			row.NewInt(1), row.NewInt(5))
		second := sheet(unstated, map[string]schema.Kind{"id": schema.BigInt, "qty": schema.Decimal, "note": schema.Text},
			[]string{"note", "qty", "id"}, row.NewText("late"), row.NewDecimal(25, 1), row.NewInt(2))
		second.Schema.Objects = []schema.Object{{Kind: schema.View, Name: "v", Definition: "CREATE VIEW v AS SELECT 1"}}
		both := compose.Concat(compose.Label(first, "file", "jan"), compose.Label(second, "file", "feb"))

		s, err := both.Inspect(t.Context())
		must(t, err)
		table := &s.Tables[0]
		if got := table.ColumnNames(); !slices.Equal(got, []string{"id", "qty", "file", "note"}) ||
			table.Column("qty").Type.Kind != schema.Decimal || !table.Column("note").Nullable {
			t.Errorf("the table is %+v", table)
		}
		if unstated == 0 && len(s.Objects) != 1 {
			t.Errorf("the objects are %v", s.Objects)
		}
		want := []string{`t row 1 1 5 "jan" absent`, `t row 1 2 2.5 "feb" "late"`}
		if got := facts(t, both)["t.Open"]; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// stored is a database of one engine.
type stored struct{ dialect.Static }

func (s stored) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	contents, err := s.Static.Rows(ctx, want)
	contents.Exact = true
	contents.Engine = schema.SQLite
	return contents, err
}

func TestConcatPassesValuesUnconvertedOnlyIfTheTypesAgree(t *testing.T) {
	of := func(kind schema.Kind) dialect.Source {
		return stored{sheet(0, map[string]schema.Kind{"v": kind}, []string{"v"}, row.NewInt(1))}
	}
	for kind, want := range map[schema.Kind][]string{schema.BigInt: {schema.SQLite}, schema.Text: nil} {
		if got := facts(t, compose.Concat(of(schema.BigInt), of(kind))); !slices.Equal(got["Engine"], want) || got["Exact"] == nil {
			t.Errorf("beside a %s: the engine is %v, and exact is %v", kind, got["Engine"], got["Exact"])
		}
	}
}
