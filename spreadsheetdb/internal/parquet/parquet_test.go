package parquet

import (
	"bytes"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// duckDB runs SQL in a folder, and returns the lines that it prints.
func duckDB(t *testing.T, folder, sql string) []string {
	t.Helper()
	command := exec.Command(testdb.Program(t, "duckdb"), "-init", os.DevNull, "-batch", "-list", "-noheader", "-c",
		"SET autoinstall_known_extensions = false; "+sql)
	command.Dir = folder
	command.Env = append(os.Environ(), "TZ=UTC")
	var messages bytes.Buffer
	command.Stderr = &messages
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &messages)
	}
	return strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
}

func readAll(t testing.TB, data []byte) (sheet *grid.Sheet, rows [][]row.Value, err error) {
	in, err := input.Stream("t.parquet", bytes.NewReader(data))
	must(t, err)
	defer in.Close()
	book, err := Format.Read(t.Context(), in, format.Syntax{})
	if err != nil {
		return nil, nil, err
	}
	cursor, err := book.Sheets[0].Open(t.Context(), grid.Pass{})
	must(t, err)
	defer cursor.Close()
	err = grid.Each(t.Context(), cursor, func(_ int64, cells []row.Value) (bool, error) {
		rows = append(rows, slices.Clone(cells))
		return len(rows) < 1e6, nil
	})
	return book.Sheets[0], rows, err
}

func writeAll(t testing.TB, columns []grid.Column, rows ...[]row.Value) []byte {
	out, err := os.Create(filepath.Join(t.TempDir(), "t.parquet"))
	must(t, err)
	writeTo(t, out, columns, rows)
	must(t, out.Close())
	data, err := os.ReadFile(out.Name())
	must(t, err)
	return data
}

func writeTo(t testing.TB, out io.Writer, columns []grid.Column, rows [][]row.Value) {
	w := Format.NewWriter(out, grid.Punctuation{})
	must(t, w.WriteSheet(&grid.Outline{Columns: columns}, row.FromRows(nil, rows...)))
	must(t, w.Finish())
}

func TestReadsWhatDuckDBWrites(t *testing.T) {
	cases := []struct{ sql, typ, value string }{
		{"true", "boolean", "true"},
		{"(-128)::tinyint", "smallint", "-128"},
		{"65535::usmallint", "integer", "65535"},
		{"4294967295::uinteger", "bigint", "4294967295"},
		{"(-9223372036854775808)::bigint", "bigint", "-9223372036854775808"},
		{"18446744073709551615::ubigint", "decimal(20,0)", "18446744073709551615"},
		{"-1.50::decimal(4,2)", "decimal(4,2)", "-1.50"},
		{"999999999999999.999::decimal(18,3)", "decimal(18,3)", "999999999999999.999"},
		{"'-1234567890123456789012345678.0123456780'::decimal(38,10)", "decimal(38,10)", "-1234567890123456789012345678.0123456780"},
		{"0::decimal(38,2)", "decimal(38,2)", "0.00"},
		{"0.1::float", "smallfloat", "0.1"},
		{"'-inf'::double", "float", "-Infinity"},
		{"''", "text", ""},
		{`'\N é'`, "text", `\N é`},
		{`'\x00\xFF'::blob`, "blob", `\x00ff`},
		{"'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'::uuid", "uuid", "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"},
		{"date '1850-03-04'", "date", "1850-03-04"},
		{"date '-infinity'", "date", "-infinity"},
		{"time '23:59:59.000001'", "time", "23:59:59.000001"},
		{"time '24:00:00'", "time", "24:00:00"},
		{"timestamp '1969-12-31 23:59:59.25'", "datetime", "1969-12-31 23:59:59.25"},
		{"timestamp_ms '2031-03-04 10:00:00.125'", "datetime", "2031-03-04 10:00:00.125"},
		{"timestamp_ns '2031-03-04 10:00:00.123456'", "datetime", "2031-03-04 10:00:00.123456"},
		{"timestamp_ns '1969-03-04 10:00:00.123456789'", "datetime", "1969-03-04 10:00:00.123456789"},
		{"timestamptz '2031-03-04 10:00:00+05:30'", "datetimetz", "2031-03-04 04:30:00+00:00"},
		{"interval '14 months 2 days 3.5 seconds'", "interval", "P14M2DT3.5S"},
		{"[[1, NULL], [], NULL, [2]]", "json", "[[1,null],[],null,[2]]"},
		{"[{a: 'x<', b: [1.50]}, NULL, {a: NULL, b: []}]", "json", `[{"a":"x<","b":[1.50]},null,{"a":null,"b":[]}]`},
		{"map {1: [date '2031-03-04'], 2: NULL}", "json", `{"1":["2031-03-04"],"2":null}`},
	}
	var values []string
	for _, c := range cases {
		values = append(values, c.sql)
	}
	folder := t.TempDir()
	for _, options := range []string{"COMPRESSION snappy", "COMPRESSION zstd, PARQUET_VERSION v2", "COMPRESSION gzip"} {
		duckDB(t, folder, "CREATE TABLE t AS SELECT "+strings.Join(values, ", ")+" FROM range(5000); INSERT INTO t DEFAULT VALUES;"+
			"COPY t TO 't.parquet' (ROW_GROUP_SIZE 2048, "+options+")")
		data, err := os.ReadFile(filepath.Join(folder, "t.parquet"))
		must(t, err)
		sheet, rows, err := readAll(t, data)
		must(t, err)
		if len(rows) != 5001 {
			t.Fatalf("%s: got %d rows", options, len(rows))
		}
		for i, c := range cases {
			got := rows[4999][i]
			if sheet.Types[i].String() != c.typ || got.String() != c.value || got.IsNull() || !rows[5000][i].IsNull() {
				t.Errorf("%s: got %s %q, then %q", c.sql, sheet.Types[i], got, rows[5000][i])
			}
		}
	}
}

func TestDuckDBReadsWhatIsWritten(t *testing.T) {
	of := func(kind schema.Kind) schema.Type { return schema.Type{Kind: kind} }
	parsed := func(v row.Value, _ bool) row.Value { return v }
	number := func(text string) row.Value { return parsed(row.ParseDecimal(text)) }
	when := func(text string) row.Value { return parsed(row.ParseTemporal(text)) }
	text := row.NewText
	const id = "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"
	long := "-" + strings.Repeat("9", 36) + ".10"
	cases := []struct {
		typ    schema.Type
		values [2]row.Value
		want   string
	}{
		{of(schema.Boolean), [2]row.Value{row.NewBool(true), row.NewBool(false)}, "BOOLEAN true false"},
		{of(schema.SmallInt), [2]row.Value{row.NewInt(-32768)}, "SMALLINT -32768"},
		{of(schema.SmallInt), [2]row.Value{row.NewInt(math.MaxInt64)}, "BIGINT 9223372036854775807"},
		{of(schema.Integer), [2]row.Value{}, "INTEGER"},
		{schema.Type{Kind: schema.Decimal, Precision: 5, Scale: 2}, [2]row.Value{number("-0.10")}, "DECIMAL(5,2) -0.10"},
		{schema.Type{Kind: schema.Decimal, Precision: 12, Scale: 2}, [2]row.Value{number("19.90")}, "DECIMAL(12,2) 19.90"},
		{schema.Type{Kind: schema.Decimal, Precision: 38, Scale: 2}, [2]row.Value{number(long)}, "DECIMAL(38,2) " + long},
		{of(schema.Decimal), [2]row.Value{number("20"), number("-0.125")}, "DECIMAL(38,3) 20.000 -0.125"},
		{of(schema.SmallFloat), [2]row.Value{row.NewFloat(0.1)}, "FLOAT 0.1"},
		{of(schema.SmallFloat), [2]row.Value{row.NewFloat(0.123456789012)}, "DOUBLE 0.123456789012"},
		{of(schema.Text), [2]row.Value{text(`\N`), text("")}, `VARCHAR \N `},
		{of(schema.UUID), [2]row.Value{text(id)}, "UUID " + id},
		{of(schema.UUID), [2]row.Value{text(strings.ToUpper(id))}, "VARCHAR " + strings.ToUpper(id)},
		{of(schema.Blob), [2]row.Value{row.NewBytes([]byte{0, 255}), row.NewBytes(nil)}, `BLOB \x00\xFF `},
		{of(schema.Date), [2]row.Value{when("1850-03-04")}, "DATE 1850-03-04"},
		{of(schema.Time), [2]row.Value{when("10:00:00.25")}, "TIME 10:00:00.25"},
		{of(schema.DateTime), [2]row.Value{when("1969-03-04 10:00:00.000001")}, "TIMESTAMP 1969-03-04 10:00:00.000001"},
		{of(schema.DateTimeTZ), [2]row.Value{when("2031-03-04 10:00Z")}, "TIMESTAMP WITH TIME ZONE 2031-03-04 10:00:00+00"},
		{of(schema.Other), [2]row.Value{row.NewInt(5), text("5")}, "VARCHAR 5 '5"},
		{of(schema.Text), [2]row.Value{row.NewBytes([]byte{1}), text("\xff")}, `VARCHAR \x01 "\xff"`},
	}
	var columns []grid.Column
	var sql strings.Builder
	rows := make([][]row.Value, 2)
	for i, c := range cases {
		name := "c" + row.ColumnLetters(len(cases)-i) // in an order that sorting would change
		columns = append(columns, grid.Column{Name: name, Type: c.typ})
		rows[0] = append(rows[0], c.values[0])
		rows[1] = append(rows[1], c.values[1])
		sql.WriteString(strings.ReplaceAll(
			"SELECT concat_ws(' ', first(typeof($)), string_agg($::text, ' ')) FROM 't.parquet';", "$", name))
	}
	data := writeAll(t, columns, rows...)
	_, again, err := readAll(t, data)
	must(t, err)
	if !slices.EqualFunc(again, rows, slices.Equal) {
		t.Errorf("read back\n%v\nfrom\n%v", again, rows)
	}
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "t.parquet"), data, 0o600))
	lines := duckDB(t, folder, sql.String())
	for i, c := range cases {
		if lines[i] != c.want {
			t.Errorf("%s: DuckDB reads %q, want %q", c.typ, lines[i], c.want)
		}
	}
}

func TestMoreRowsThanOneGroupHolds(t *testing.T) {
	text := row.NewText(strings.Repeat("x", 10_000))
	var rows [][]row.Value
	for i := range int64(groupSize/10_000 + 2000) {
		rows = append(rows, []row.Value{row.NewDecimal(i*i*i-100, 2), text})
	}
	columns := []grid.Column{{Name: "n", Type: schema.Type{Kind: schema.Decimal, Precision: 5, Scale: 2}}, {Name: "t"}}
	_, again, err := readAll(t, writeAll(t, columns, rows...))
	if err != nil || !slices.EqualFunc(again, rows, slices.Equal) {
		t.Errorf("read %d of %d rows, or other ones (%v)", len(again), len(rows), err)
	}
}

// A file that is begun again must hold what one does whose types were chosen from all the rows.
func TestALateValueOfAnotherType(t *testing.T) {
	money := schema.Type{Kind: schema.Decimal, Precision: 20, Scale: 2}
	cases := []struct {
		typ         schema.Type
		usual, late row.Value
	}{
		{schema.Type{Kind: schema.SmallInt}, row.NewInt(-7), row.NewInt(1 << 40)},
		{schema.Type{Kind: schema.BigInt}, row.NewInt(7), row.NewText("7")},
		{money, row.NewDecimal(-150, 2), row.NewDecimal(1, 3)},
		{money, row.NewDecimal(15, 1), row.NewText("NaN")},
		{money, row.NewInt(15), row.NewText("NaN")},
		{schema.Type{Kind: schema.Decimal}, row.NewDecimal(15, 1), row.NewDecimal(125, 3)},
		{schema.Type{Kind: schema.SmallFloat}, row.NewFloat(0.1), row.NewFloat(0.123456789012)},
		{schema.Type{Kind: schema.Boolean}, row.NewBool(true), row.NewInt(2)},
		{schema.Type{Kind: schema.Text}, row.NewText(""), row.NewText("\xff")},
		{schema.Type{Kind: schema.JSON}, row.NewText("[1]"), row.NewText("[")},
		{schema.Type{Kind: schema.UUID}, row.NewText("f81d4fae-7dec-11d0-a765-00a0c91e6bf6"), row.NewText("none")},
		{schema.Type{Kind: schema.Blob}, row.NewBytes([]byte{0, 255}), row.NewText("text")},
		{schema.Type{Kind: schema.Date}, row.NewTemporal(row.Date, -row.MicrosPerDay), row.NewText("infinity")},
		{schema.Type{Kind: schema.Time}, row.NewTemporal(row.Time, 1), row.NewText("24:00:00")},
		{schema.Type{Kind: schema.DateTimeTZ}, row.NewTemporal(row.Instant, -1), row.NewTemporal(row.DateTime, 1)},
	}
	for _, c := range cases {
		var rows [][]row.Value
		for i := range int64(10_000) {
			rows = append(rows, []row.Value{row.NewInt(i), c.usual}, []row.Value{row.NewInt(-i), {}})
		}
		rows = append(rows, []row.Value{{}, c.late}, []row.Value{{}, c.usual})
		columns := []grid.Column{{Name: "id", Type: schema.Type{Kind: schema.Integer}}, {Name: "value", Type: c.typ}}
		var whole bytes.Buffer
		writeTo(t, &whole, columns, rows)
		if again := writeAll(t, columns, rows...); !bytes.Equal(again, whole.Bytes()) {
			t.Errorf("%s with %s: the file differs from one that was written after the last row", c.typ, c.late.Quoted())
		}
	}
}

func TestRowsOfTheDeclaredTypesNeedNoTemporaryFile(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "t.parquet"))
	must(t, err)
	defer out.Close()
	t.Setenv("TMPDIR", filepath.Join(out.Name(), "missing"))
	writeTo(t, out, grid.TextColumns("a"), [][]row.Value{{row.NewText("some text")}})
	if !inPlace {
		t.Error("the library's values have changed, so each is copied to give it a level")
	}
}

func TestDecimalsThatNoScaleHoldsAreText(t *testing.T) {
	for _, numbers := range [][]string{{"1.50", "2.125"}, {strings.Repeat("7", 39)}} {
		var rows [][]row.Value
		for _, text := range numbers {
			number, _ := row.ParseDecimal(text)
			rows = append(rows, []row.Value{number})
		}
		_, again, err := readAll(t, writeAll(t, []grid.Column{{Name: "n", Type: schema.Type{Kind: schema.Decimal}}}, rows...))
		if err != nil || again[0][0] != row.NewText(numbers[0]) {
			t.Errorf("%v: got %v, %v", numbers, again, err)
		}
	}
}

func sample(t testing.TB) []byte {
	return writeAll(t, grid.TextColumns("a"), []row.Value{row.NewText("some text")}, []row.Value{{}})
}

func TestBadFilesAreRefused(t *testing.T) {
	good := string(sample(t))
	for data, message := range map[string]string{
		"":                 "empty",
		"a,b\n1,2\n":       "not a Parquet file",
		"PARE" + good[4:]:  "encrypted",
		good[:len(good)-9]: "truncated or damaged",
		strings.ReplaceAll(good, "some text", "same text"): "truncated or damaged",
	} {
		if _, _, err := readAll(t, []byte(data)); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%.20q: got %v, want %q", data, err, message)
		}
	}
}

// Whichever byte is damaged, reading ends without a crash.
func TestEachByteDamaged(t *testing.T) {
	good := sample(t)
	refused := 0
	for at := range good {
		for _, b := range []byte{0, 0x7f, 0xff} {
			bad := slices.Clone(good)
			bad[at] = b
			if _, _, err := readAll(t, bad); err != nil {
				refused++
			}
		}
	}
	if refused < len(good) {
		t.Errorf("only %d of %d damaged files were refused", refused, 3*len(good))
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		sheet, rows, _ := readAll(t, data)
		for _, cells := range rows {
			if len(cells) != len(sheet.Keys) {
				t.Fatalf("a row has %d cells under %d columns", len(cells), len(sheet.Keys))
			}
		}
	})
}
