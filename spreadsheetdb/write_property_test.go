package spreadsheetdb_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	"github.com/schemactl/schemactl/sqltext"
	schemasync "github.com/schemactl/schemactl/sync"
)

var awkwardTexts = []string{
	"", " ", "  a ", "0042", "+4400", "1e5", "=tbd", "-1", "@x", "'quoted", `"`, `""`,
	`"=x"`, `\N`, `\x00`, `\x`, "NULL", "null", "~", "yes",
	"TRUE", "#N/A", "a,b;c|d", "a\nb", "a\r\nb", "\r", "\ta", "a\tb\nc", "\x01\x1f",
	"\x00", "\x7f\u0085\u2028", "\ufeff", "\uffff", "_x000D_",
	"_x0041_x0042_", "_xA_", "<&>]]>", "é😀中", "2031-03-04", "7,25", "- a", "a: b", "{", "# c", "\u00a0", "a\n", strings.Repeat("long ", 60),
}

var awkwardNames = []string{
	"plain", "Mixed Case", "a.b", "it's", `q"q`, "=sum", "a/b:c*[d]?", "History", "con", "naïve 表", "0", "true", "_x0041_", "a,b;c",
	"a name that is longer than any sheet can have", "a name that is longer than any sheet can hold", `\N`, "<&>",
}

// awkwardTypes are types with the values, as text, that are hard to write.
var awkwardTypes = []struct {
	spelling string
	values   []string
}{
	{"text", awkwardTexts},
	{"varchar(400)", awkwardTexts},
	{"boolean", []string{"true", "false"}},
	{"smallint", []string{"-32768", "0", "7"}},
	{"bigint", []string{"9007199254740993", "-9223372036854775808", "9223372036854775807", "999999999999999", "1000000000000000", "-1"}},
	{"decimal(12,3)", []string{"1.234", "-0.001", "0", "999999999.999", "1000"}},
	{"decimal(40,20)", []string{"12345678901234567.89", "0.00000000000000000001", "-1.5", "100000000000000000", "0.1"}},
	{"float", []string{"0.30000000000000004", "1e-300", "5e-324", "1.7976931348623157e308", "1e21", "-2.5",
		"5875806061.435595", "9.38595867742349e-7", "NaN", "-Infinity", "7046056278520025"}},
	{"smallfloat", []string{"0.1", "-3.5", "16777216"}},
	{"date", []string{"1900-01-15", "1900-02-28", "1900-03-01", "1066-10-14", "9999-12-31", "2031-03-04"}},
	{"time", []string{"00:00:00", "23:59:59.999999", "12:00:00.123", "07:08:09"}},
	{"datetime", []string{"1899-12-31 23:59:59", "2031-03-04 00:00:00", "2031-03-04 23:59:59",
		"2031-03-04 10:00:00.000001", "9999-12-31 23:59:59"}},
	{"datetimetz", []string{"2031-03-04T10:00:00+05:30", "1999-12-31T23:59:59.5-08:00", "2000-01-01T00:00:00Z"}},
	{"blob", []string{"", "\x00", "\xff\xfe", "text", `\x41`}},
	{"json", []string{`{"k": [1, 2.50]}`, `null`, `"=x"`, `""`, `-1`, `[]`, "{\n\t\"a\": 1}", `true`, `12345678901234567890`}},
	{"uuid", []string{"00000000-0000-0000-0000-000000000000", "123e4567-e89b-12d3-a456-426614174000"}},
	{"enum", []string{"a,b", "01", "=x", "it's", "no"}},
}

// seedCount is fewer with -short, which the race detector is run with.
func seedCount(usual uint64) uint64 {
	if testing.Short() {
		return 1
	}
	return usual
}

func oneOf[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// randomSource makes tables with awkward names and values. Between them, the
// tables of one seed have every type.
func randomSource(t *testing.T, seed uint64) dialect.Static {
	random, source := rand.New(rand.NewPCG(seed, 5)), dialect.Static{Schema: new(schema.Schema)}
	tableNames, kinds := random.Perm(len(awkwardNames)), random.Perm(len(awkwardTypes))
	for n := 0; len(kinds) > 0; n++ {
		own := kinds[:min(1+random.IntN(7), len(kinds))]
		kinds = kinds[len(own):]
		table, rows := schema.Table{Name: awkwardNames[tableNames[n]]}, make([][]row.Value, oneOf(random, []int{0, 1, 12, 60, 60, 60}))
		if random.IntN(4) > 0 {
			table.Columns, table.PrimaryKey = []schema.Column{{Name: "id", Type: schema.Type{Kind: schema.BigInt},
				AutoIncrement: random.IntN(2) == 0}}, []string{"id"}
			for i := range rows {
				rows[i] = []row.Value{row.NewInt(int64(i*3 + 1))}
			}
		}
		for c, name := range random.Perm(len(awkwardNames))[:len(own)] {
			awkward := awkwardTypes[own[c]]
			column := schema.Column{Name: awkwardNames[name], Nullable: random.IntN(3) > 0,
				Type: schema.Type{Kind: schema.Enum, Values: awkward.values}}
			if awkward.spelling != "enum" {
				var err error
				column.Type, err = spreadsheetdb.ParseType(awkward.spelling)
				noError(t, err)
			}
			table.Columns = append(table.Columns, column)
			for i := range rows {
				rows[i] = append(rows[i], randomValue(t, random, &column, awkward.values))
			}
		}
		source.Schema.Tables = append(source.Schema.Tables, table)
		source.Sheets = append(source.Sheets, dialect.Sheet{Table: table.ID(), Columns: table.ColumnNames(), Rows: rows})
	}
	return source
}

func randomValue(t *testing.T, random *rand.Rand, column *schema.Column, awkward []string) row.Value {
	v := row.NewText(oneOf(random, awkward))
	switch kind := column.Type.Kind; {
	case column.Nullable && random.IntN(4) == 0:
		return row.Value{}
	case random.IntN(2) == 0:
	case kind == schema.Float:
		v = row.NewFloat(random.NormFloat64() * math.Pow10(random.IntN(30)-10))
	case kind == schema.DateTime:
		v = row.NewTemporal(row.DateTime, random.Int64N(4e9)*1e6)
	case kind == schema.Time:
		v = row.NewTemporal(row.Time, random.Int64N(86_400)*1e6)
	case kind.IsText() && len(v.Text()) < 20:
		v = row.NewText(v.Text() + oneOf(random, awkward))
	}
	if f, ok := row.ParseDecimal(v.Text()); ok && column.Type.Kind == schema.Float {
		v = row.NewFloat(f.Float())
	}
	converted, err := row.To(column.Type)(v)
	noError(t, err)
	return converted
}

// fillDatabase loads what the engine can hold of a source. It must refuse the rest by place.
func fillDatabase(t *testing.T, source dialect.Static, address string) {
	target, err := location.OpenTarget(t.Context(), address, location.Options{})
	noError(t, err)
	defer target.Close()
	_, err = schemasync.Load(t.Context(), source, target, schemasync.Options{ProblemLimit: 1000})
	if problems, refused := errors.AsType[*row.Problems](err); refused {
		for _, problem := range problems.List {
			sheet := source.Sheets[slices.IndexFunc(source.Sheets, func(s dialect.Sheet) bool { return s.Table.Name == problem.Sheet })]
			sheet.Rows[problem.Row-1][slices.Index(sheet.Columns, problem.Column)] = row.NewText("1")
		}
		_, err = schemasync.Load(t.Context(), source, target, schemasync.Options{})
	}
	noError(t, err)
}

// storedRows reads every table through the plain driver.
func storedRows(t *testing.T, s *schema.Schema, engine, address string) (rows []string) {
	for _, table := range s.Tables {
		cells := table.ColumnNames()
		for i, name := range cells {
			cells[i] = sqltext.For(engine).Quote(name)
			switch engine {
			case schema.SQLite:
				cells[i] = fmt.Sprintf("typeof(%s), +%[1]s", cells[i])
			case schema.Postgres:
				cells[i] += "::text"
			}
		}
		rows = append(rows, querySQL(t, address, "SELECT "+strings.Join(cells, ", ")+" FROM "+sqltext.For(engine).Quote(table.Name))...)
	}
	return rows
}

func expectNoDifference(t *testing.T, from, to string) {
	t.Helper()
	source, err := location.OpenSource(t.Context(), from, location.Options{})
	noError(t, err)
	defer source.Close()
	target, err := location.OpenTarget(t.Context(), to, location.Options{})
	noError(t, err)
	defer target.Close()
	plan, err := schemasync.Diff(t.Context(), source, target, schemasync.Options{Prune: true})
	noError(t, err)
	for _, change := range plan.Changes {
		t.Errorf("the plan is not empty: %s", schemasync.Describe(change))
	}
}

func checkRandomExports(t *testing.T, engine string, seeds uint64, newDatabase func() string) {
	formats := [][2]string{{"b.xlsx"}, {"b.json"}, {"b.yaml"}, {"b.json.zst"}, {"b", "csv"}, {"b", "tsv.gz"}, {"b", "jsonl"}}
	for seed := range seeds {
		source, original := randomSource(t, seed), newDatabase()
		fillDatabase(t, source, original)
		want := storedRows(t, source.Schema, engine, original)
		for _, format := range formats {
			t.Run(fmt.Sprint("seed ", seed, " ", format), func(t *testing.T) {
				path, copied := filepath.Join(t.TempDir(), format[0]), newDatabase()
				noError(t, tryExport(t, original, path, spreadsheetdb.ExportOptions{Format: format[1]}))
				loadInto(t, path, copied, schemasync.Options{})
				equalTo(t, storedRows(t, source.Schema, engine, copied), want)
				expectNoDifference(t, original, copied)
				expectNoDifference(t, path, original)
				expectNoEdits(t, path, original)
			})
		}
	}
}

// expectNoEdits loads an export back in the way that would change the most.
func expectNoEdits(t *testing.T, path, origin string) {
	t.Helper()
	equalTo(t, loadInto(t, path, origin, schemasync.Options{Mode: dialect.Mirror, Prune: true}), "")
}

func TestRandomExportsOnSQLite(t *testing.T) {
	t.Parallel()
	checkRandomExports(t, schema.SQLite, seedCount(8), func() string { return filepath.Join(t.TempDir(), "db.sqlite") })
}

func TestRandomExportsOnServers(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		engine := schema.MySQL
		if server.Engine == testdb.Postgres {
			engine = schema.Postgres
		}
		checkRandomExports(t, engine, seedCount(2), func() string { return server.Database(t) })
	})
}

// With the rows gone from the database, any that seems edited is a conflict.
func TestRandomExportsSurviveLibreOffice(t *testing.T) {
	t.Parallel()
	var paths, databases []string
	for seed := range seedCount(8) {
		source, database := randomSource(t, seed), filepath.Join(t.TempDir(), "db.sqlite")
		fillDatabase(t, source, database)
		paths, databases = append(paths, exportAs(t, database, fmt.Sprint(seed, ".xlsx"))), append(databases, database)
		for _, table := range source.Schema.Tables {
			runSQL(t, database, "DELETE FROM "+sqltext.SQLite.Quote(table.Name))
		}
	}
	for _, format := range []string{"xlsx", "ods"} {
		for seed, path := range resaveAll(t, format, paths...) {
			t.Run(fmt.Sprint("seed ", seed, " ", format), func(t *testing.T) { expectNoEdits(t, path, databases[seed]) })
		}
	}
}

// A workbook as the target holds every value, those that SQLite cannot too.
func TestRandomLoadsIntoWorkbooks(t *testing.T) {
	t.Parallel()
	for seed := range seedCount(6) {
		for _, name := range []string{"b.xlsx", "b", "b.json", "b.yaml"} {
			t.Run(fmt.Sprint("seed ", seed, " ", name), func(t *testing.T) {
				source, path := randomSource(t, seed), filepath.Join(t.TempDir(), name)
				target, half := spreadsheetdb.NewTarget(path, memoryScratch), dialect.Static{Schema: source.Schema}
				for _, sheet := range source.Sheets {
					half.Sheets = append(half.Sheets,
						dialect.Sheet{Table: sheet.Table, Columns: sheet.Columns, Rows: sheet.Rows[:len(sheet.Rows)/2]})
				}
				for _, step := range []dialect.Static{half, source} {
					_, err := schemasync.Load(t.Context(), step, target, schemasync.Options{Mode: dialect.Mirror})
					noError(t, err)
				}
				book, err := spreadsheetdb.Open(path, spreadsheetdb.Options{})
				noError(t, err)
				defer book.Close()
				equalTo(t, typedRows(t, book, source.Schema), typedRows(t, source, source.Schema))
			})
		}
	}
}

func typedRows(t *testing.T, source dialect.Source, s *schema.Schema) (lines []string) {
	contents, err := schemasync.Typed(source).Rows(t.Context(), s)
	noError(t, err)
	for name, table := range contents.Tables {
		rows, err := table.Open(t.Context())
		noError(t, err)
		noError(t, row.Each(rows, func(batch *row.Batch) error {
			for i := range batch.Len() {
				line := name.String()
				for _, v := range batch.Row(i) {
					line += fmt.Sprintf(" %d%q", v.Kind(), v)
				}
				lines = append(lines, line)
			}
			return nil
		}))
	}
	slices.Sort(lines)
	return lines
}
