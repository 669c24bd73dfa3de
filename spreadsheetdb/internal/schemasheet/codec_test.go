package schemasheet

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
)

func sheetOf(cells [][]row.Value) Sheet {
	sheet := Sheet{HeaderLine: 1, Rows: new(row.Batch)}
	origin := &row.Origin{Sheet: Name}
	for i, header := range cells[0] {
		sheet.Header, origin.Cells = append(sheet.Header, header.String()), append(origin.Cells, i+1)
	}
	sheet.Rows.Reset(len(sheet.Header), origin)
	for i, values := range cells[1:] {
		copy(sheet.Rows.Add(int64(i+2)), values)
	}
	return sheet
}

// decodeText reads lines of cells that are separated by bars.
func decodeText(text string) (*Document, error) {
	var cells [][]row.Value
	for line := range strings.SplitSeq(text, "\n") {
		var values []row.Value
		for cell := range strings.SplitSeq(line, "|") {
			values = append(values, row.NewText(cell))
		}
		cells = append(cells, values)
	}
	return Decode(sheetOf(cells))
}

// A filler sets every field of the model, so that one which the codec lacks is
// noticed as soon as it is added.
type filler struct {
	*rand.Rand
	count int
}

func (f *filler) text() string {
	awkward := []string{"plain", "a.b", `"q"`, " padded ", "=1", "a, b", "[x]", "{",
		"two\r\nlines", "\x01\uffff", "é😀", `back\slash`, "12", "null"}
	f.count++
	return strings.Replace(awkward[f.IntN(len(awkward))]+"#", "#", fmt.Sprint(f.count), 1) + []string{"", " "}[f.IntN(2)]
}

func oneOf[T any](f *filler, choices ...T) T { return choices[f.IntN(len(choices))] }

func (f *filler) fill(v reflect.Value) {
	switch target := v.Addr().Interface().(type) {
	case *schema.Aspect:
		*target = schema.Aspect(f.Uint32()) & schema.Everything
	case *schema.Action:
		*target = oneOf(f, schema.NoAction, schema.Restrict, schema.Cascade, schema.SetNull, schema.SetDefault)
	case *schema.Deferral:
		*target = oneOf(f, schema.Immediate, schema.Deferrable, schema.Deferred)
	case *schema.IndexType:
		*target = oneOf(f, schema.Regular, schema.Unique, schema.Fulltext, schema.Spatial)
	case *schema.ObjectKind:
		*target = oneOf(f, schema.ObjectKinds()...)
	case *schema.Kind:
		*target = oneOf(f, schema.Kinds()...)
	case *schema.Default:
		*target = oneOf(f, schema.Default{}, schema.Default{Kind: schema.Literal}, schema.Default{Kind: schema.Literal, Value: f.text()},
			schema.Default{Kind: schema.Expression,
				Value: "CURRENT_TIMESTAMP"}, schema.Default{Kind: schema.Now}, schema.Default{Kind: schema.RandomUUID})
	case *[]schema.Platform:
		*target = []schema.Platform{{Engine: schema.Postgres, Collation: f.text()}, {Engine: schema.MySQL, Charset: f.text()}}
	case *schema.ColumnOptions, *schema.IndexOptions, *schema.PartOptions, *schema.ForeignKeyOptions, *schema.CheckOptions:
		// They depend on the engine, so addOptions sets them.
	case *[]reading.Option:
		*target = []reading.Option{{Name: "date-order", Value: "dmy"}, {Name: "null", Value: f.text()}, {Name: "null", Value: f.text()}}
	case *map[string]ColumnLayout: // it depends on the table's columns
	case *map[string]string: // the statements that created the tables are never saved
	case *json.RawMessage:
		*target = json.RawMessage(oneOf(f, `{"z":1,"a":[true]}`, `"qty > 0"`))
	default:
		f.fillByKind(v)
	}
}

func (f *filler) fillByKind(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(f.text())
	case reflect.Bool:
		v.SetBool(f.IntN(2) == 0)
	case reflect.Int, reflect.Int64:
		v.SetInt(f.Int64N(7))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(v.Index(0))
		f.fill(v.Index(1))
	default:
		for _, field := range v.Fields() {
			f.fill(field)
		}
	}
}

func (f *filler) addOptions(engine string, table *schema.Table) {
	table.PrimaryKeyDetail = schema.Index{}
	table.ForeignKeys[0].SetColumns, table.ForeignKeys[1].SetColumns = nil, nil
	switch engine {
	case schema.Postgres:
		table.PrimaryKeyDetail = schema.Index{Deferral: schema.Deferred, Comment: f.text()}
		table.Columns[0].Options.Postgres = schema.Pack(schema.PostgresColumn{Sequence: schema.PostgresSequence{Name: f.text()}})
		table.Indexes[0].Options.Postgres.NullsNotDistinct = true
		table.Indexes[1].Parts[0].Options.Postgres.OperatorClass = "text_pattern_ops"
		table.ForeignKeys[0].SetColumns = table.ForeignKeys[0].Columns[:1]
		table.Checks[0].Options.Postgres.NotValid = true
	case schema.SQLite:
		table.PrimaryKeyDetail = schema.Index{Parts: []schema.IndexPart{{Descending: true}, {Collation: f.text()}}}
		table.Columns[0].Options.SQLite = schema.Pack(schema.SQLiteColumn{NotNull: true, Name: f.text()})
		table.ForeignKeys[0].Options.SQLite.Match = "FULL"
	}
}

// document is random, and then made coherent.
func (f *filler) document() *Document {
	d := &Document{Schema: new(schema.Schema), Layouts: make(map[schema.Name]Layout),
		Sequences: make(map[schema.Name]int64), Export: json.RawMessage(`{"a":1}`)}
	s := d.Schema
	f.fill(reflect.ValueOf(s).Elem())
	s.Engine, s.Tables[0].Namespace, s.Unmanaged[0].Table = oneOf(f, "", schema.SQLite, schema.Postgres), "", schema.Name{}
	s.Objects[0].Kind, d.Sequences[s.Objects[0].ID().Name] = schema.Sequence, 9007199254740993
	for i := range s.Tables {
		table := &s.Tables[i]
		for c := range table.Columns {
			column := &table.Columns[c]
			column.Type.Scale = min(column.Type.Scale, column.Type.Precision)
			if column.AutoIncrement = column.AutoIncrement && column.Type.Kind.IsInteger(); column.AutoIncrement ||
				column.Default.Kind != schema.NoDefault {
				column.Generated = ""
			}
			if column.AutoIncrement || column.Generated != "" {
				column.Fill = ""
			}
		}
		columns := table.ColumnNames()
		table.PrimaryKey, table.Indexes[1].Name, table.Checks[1].Name = columns, "", ""
		for x := range table.Indexes {
			index := &table.Indexes[x]
			index.Include, index.Parts[1].Column = columns, ""
			index.Parts[0].Column, index.Parts[0].Expression = columns[0], ""
		}
		table.Indexes[0].Parts = schema.PartsOf(columns...)
		for k := range table.ForeignKeys {
			key := &table.ForeignKeys[k]
			key.Columns, key.Parent, key.ParentColumns = columns, s.Tables[k].ID(), s.Tables[k].ColumnNames()
		}
		f.addOptions(s.Engine, table)
		var layout Layout
		f.fill(reflect.ValueOf(&layout).Elem())
		layout.Sheets = layout.Sheets[i:]
		var stored ColumnLayout
		f.fill(reflect.ValueOf(&stored).Elem())
		layout.SetColumn(columns[0], stored)
		d.Layouts[table.ID()] = layout
	}
	return d
}

func TestWholeModelRoundTrips(t *testing.T) {
	readable := []string{"type", "nullable", "length", "primary_key", "default", "values", "columns",
		"comment", "sheet", "expression", "depends_on", "pre_commit_pipeline"}
	for seed := range uint64(200) {
		want := (&filler{Rand: rand.New(rand.NewPCG(seed, 0))}).document()
		for _, spread := range [][]string{nil, readable} {
			cells := Cells(Encode(want), spread...)
			for _, values := range cells {
				for _, cell := range values {
					if cell.Kind() == row.Text && grid.Escape(cell.Text(), grid.ForCells) != cell.Text() && cell.Text()[0] != '"' ||
						strings.HasPrefix(cell.Text(), "=") {
						t.Fatalf("seed %d: a spreadsheet would change the cell %q", seed, cell)
					}
				}
			}
			got, err := Decode(sheetOf(cells))
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("seed %d, spread %v: %s", seed, spread != nil, diff)
			}
		}
	}
}

const derafu = `type|name|properties
type|name|properties
index|t.old|{"columns":["a"],"unique":true,"flags":["clustered"]}
index|t.words|{"columns":["a"],"unique":false,"flags":["fulltext"]}
index|t.new|{"columns":["a"],"type":"spatial","clustered":false}
foreign_key|t.up|{"local_columns":["id"],"foreign_table":"t","foreign_columns":["id"],"on_delete":"set null"}
column|t.id|{"type":"integer","precision":10,"scale":0,"primary_key":true,"platform_options":[]}
column|t.a|[]
column|t.at|{"type":"datetime_immutable","nullable":false,"default":"CURRENT_TIMESTAMP"}
column|t.on|{"type":"boolean","default":1,"platform_options":{"mysql":{"collation":"x"},"sqlite":[]}}
table|t|{"primary_key":["id"]}
metadata|schema_info|{"name":"Shop","tables_count":1,"generated_at":"2031-03-04"}`

func TestDerafuSheetStatesOnlyWhatItSays(t *testing.T) {
	got, err := decodeText(derafu)
	if err != nil {
		t.Fatal(err)
	}
	typed := columnAspects &^ schema.DataType
	want := &schema.Schema{Name: "Shop", Unstated: schema.Objects, Tables: []schema.Table{{
		Name: "t", PrimaryKey: []string{"id"}, Unstated: schema.Comment | schema.EngineOptions | schema.Checks,
		Columns: []schema.Column{
			{Name: "id", Type: schema.Type{Kind: schema.Integer}, Unstated: typed},
			{Name: "a", Type: schema.Type{Kind: schema.String}, Nullable: true, Unstated: columnAspects},
			{Name: "at", Type: schema.Type{Kind: schema.DateTime}, Default: schema.Default{Kind: schema.Now},
				Unstated: typed &^ (schema.Nullability | schema.DefaultValue)},
			{
				Name: "on", Type: schema.Type{Kind: schema.Boolean}, Nullable: true,
				Default:   schema.Default{Kind: schema.Literal, Value: "true"},
				Platforms: []schema.Platform{{Engine: schema.MySQL, Collation: "x"}}, Unstated: typed &^ schema.DefaultValue,
			},
		},
		Indexes: []schema.Index{
			{Name: "old", Type: schema.Unique, Clustered: true, Parts: schema.PartsOf("a")},
			{Name: "words", Type: schema.Fulltext, Parts: schema.PartsOf("a")},
			{Name: "new", Type: schema.Spatial, Parts: schema.PartsOf("a")},
		},
		ForeignKeys: []schema.ForeignKey{{
			Name: "up", Columns: []string{"id"}, Parent: schema.Name{Name: "t"}, ParentColumns: []string{"id"},
			OnDelete: schema.SetNull, Unstated: schema.UpdateAction,
		}},
	}}}
	if diff := cmp.Diff(want, got.Schema); diff != "" {
		t.Error(diff)
	}
}

const withColumns = `Type|Name|Data type|Nullable|Primary key|Values|Columns|foreign_table|local_columns|pre_commit_pipeline
table|iris||||||||["trim", {"filter": "n > 0"}]
column|iris.Sepal.Length|Decimal(10, 2)|no|yes
column|iris.size||||s, m
Foreign Key|iris||||||iris|Sepal.Length
index|iris|unique||||size, Sepal.Length`

func TestPropertyColumns(t *testing.T) {
	got, err := decodeText(withColumns)
	if err != nil {
		t.Fatal(err)
	}
	table := got.Schema.Tables[0]
	summary := fmt.Sprintf("%s %v %v %v %s %s %s", table.Columns[0].Type,
		table.Columns[0].Nullable, table.PrimaryKey, table.Columns[1].Type,
		table.ForeignKeys[0].Link(), table.UniqueKeys()[1], table.Steps)
	if want := `decimal(10,2) false [Sepal.Length] enum(s,m) (Sepal.Length) -> iris(Sepal.Length) [size Sepal.Length] [{trim } ` +
		`{filter "n > 0"}]`; summary != want {
		t.Errorf("got  %s\nwant %s", summary, want)
	}
}

func TestColumnsImplyTheirTablesInAnyOrder(t *testing.T) {
	got, err := decodeText("type|name|columns\nindex|t.x|a\ncolumn|t.a")
	if err != nil || len(got.Schema.Tables) != 1 || len(got.Schema.Tables[0].Indexes) != 1 ||
		!got.Schema.Tables[0].Unstated.Has(schema.PrimaryKey) {
		t.Errorf("got %+v, error %v", got, err)
	}
}

func TestTypeNames(t *testing.T) {
	for spelling, want := range map[string]string{
		"int": "integer", "BOOL": "boolean", "guid": "uuid", "timestamp(3)": "datetime(3)",
		"timestamp(0) with time zone": "datetimetz(0)", "varchar(40)": "string(40)",
		"char(2)": "string(2) fixed", "number": "decimal", "numeric(5)": "decimal(5,0)",
		"int(11) unsigned": "integer unsigned", "time_mutable": "time",
		"enum('a,b', 'it''s')": "enum(a,b,it's)", "simple_array": "text", "dateinterval": "interval",
	} {
		var got schema.Type
		if err := native.ReadType(spelling, &got); err != nil || got.String() != want {
			t.Errorf("%s: got %s (%v), want %s", spelling, got, err, want)
		}
	}
}

func TestFaultsGiveTheCellAndTheNearestSpelling(t *testing.T) {
	const start = "type|name|properties|length\ntable|orders|\ncolumn|orders.id|\n"
	for text, want := range map[string][]string{
		start + "colum|orders.a|":                                  {"!A4", `did you mean "column"`},
		start + "column|order.a|":                                  {"!B4", `did you mean "orders"`},
		start + "column|a|":                                        {"!B4", "table.column"},
		start + "column|orders.id|":                                {"!B4", "defined twice"},
		start + `column|orders.a|{"type":"integr"}`:                {"!C4", `did you mean "integer"`},
		start + `column|orders.a|{"nulable":true}`:                 {"!C4", `did you mean "nullable"`},
		start + `column|orders.a|{“type”:“int”}`:                   {"!C4", "curly quotes"},
		start + `column|orders.a|{"type":"int"`:                    {"!C4", "closing"},
		start + `column|orders.a|{"type":"int"} x`:                 {"!C4", "follows"},
		start + `column|orders.a|{"scale":1,"scale":2}`:            {"!C4", "twice"},
		start + `column|orders.a|int`:                              {"!C4", "JSON object"},
		start + `column|orders.a|{"type":"varchar(80)"}|40`:        {"!B4", "disagrees"},
		start + `column|orders.a||long`:                            {"!D4", "whole number"},
		start + `column|orders.a|{"length":1}|2`:                   {"!D4", "both"},
		start + `index|orders.x|{"columns":["idd"]}`:               {"!B4", `did you mean "id"`},
		start + `index|orders.x|{"columns":["id"],"type":"uniqe"}`: {"!C4", `did you mean "unique"`},
		start + `foreign_key|orders.x|{"foreign_table":"order"}`:   {"!B4", `did you mean "orders"`},
		start + `metadata|schema|{"novelty":1,"version":3}`:        {"!C4", "upgrade"},
		"type|name|nulable":                                        {"!C1", `did you mean "nullable"`},
		"name|properties":                                          {"row 1", "type and name"},
	} {
		if _, err := decodeText(text); err == nil || !strings.Contains(err.Error(), want[0]) || !strings.Contains(err.Error(), want[1]) {
			t.Errorf("%s\nerror: %v\nwant %q", text, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(derafu)
	f.Add(withColumns)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := decodeText(strings.ToValidUTF8(text, ""))
		if err != nil {
			return
		}
		second, err := Decode(sheetOf(Cells(Encode(first))))
		if err != nil || first.Schema.Hash() != second.Schema.Hash() {
			t.Fatalf("what was read does not round-trip: %v", err)
		}
	})
}
