package xlsx

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// compareWithExcelize checks the stored value of every cell, both ways.
func compareWithExcelize(t *testing.T, data []byte) {
	t.Helper()
	judge, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{RawCellValue: true})
	if err != nil {
		t.Fatal(err)
	}
	defer judge.Close()
	book, err := Read(t.Context(), booktest.Input(t, string(data)))
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	compared := 0
	for _, sheet := range book.Sheets {
		rows, err := judge.GetRows(sheet.Name, excelize.Options{RawCellValue: true})
		if err != nil {
			t.Fatal(err)
		}
		want := make(map[string]string)
		for y, cells := range rows {
			for x, cell := range cells {
				if cell != "" {
					want[grid.CellName(x+1, int64(y+1))] = cell
				}
			}
		}
		cursor, err := sheet.Open(t.Context(), grid.Pass{Numbers: slices.Repeat([]bool{true}, grid.MaxColumns)})
		if err != nil {
			t.Fatal(err)
		}
		defer cursor.Close()
		err = grid.Each(t.Context(), cursor, func(line int64, cells []row.Value) (bool, error) {
			for x, cell := range cells {
				name := grid.CellName(x+1, line)
				if formula, _ := judge.GetCellFormula(sheet.Name, name); formula != "" && want[name] == "" {
					continue // we calculate it
				}
				compared++
				if !sameAsStored(cell, want[name]) {
					t.Errorf("%s!%s is %s, and for excelize %q", sheet.Name, name, booktest.Show(cell), want[name])
				}
				delete(want, name)
			}
			return true, nil
		})
		if err != nil || len(want) > 0 {
			t.Errorf("%s: error %v; cells that only excelize has: %v", sheet.Name, err, want)
		}
	}
	if compared == 0 {
		t.Error("no cell was compared")
	}
}

func sameAsStored(v row.Value, stored string) bool {
	switch v.Kind() {
	case row.Int, row.Decimal, row.Float, row.Bool:
		number, err := strconv.ParseFloat(stored, 64)
		return err == nil && number == v.Float()
	default:
		return v.String() == stored
	}
}

func TestCellsMatchExcelize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", " ", "\n", "\t", "<", "&", ">", `"`, "é", "😀", "_", "0", "</t>"}
	value := func() any {
		switch random.IntN(8) {
		case 0:
			return nil
		case 1:
			return random.IntN(2) == 0
		case 2:
			return random.Int64() >> random.IntN(64)
		case 3:
			return random.NormFloat64() * float64(random.Int64()>>random.IntN(64)) / 1e9
		case 4:
			return float64(random.IntN(200_000)-100_000) / 100
		case 5:
			return time.Unix(random.Int64N(4e9), 0).UTC()
		case 6:
			return []excelize.RichTextRun{{Text: "bold ", Font: &excelize.Font{Bold: true}}, {Text: pieces[random.IntN(len(pieces))]}}
		default:
			var text strings.Builder
			for range random.IntN(30) {
				text.WriteString(pieces[random.IntN(len(pieces))])
			}
			return text.String()
		}
	}
	// One sheet has shared strings, and the other has them inline.
	file := excelize.NewFile()
	_, err := file.NewSheet("streamed")
	stream, streamErr := file.NewStreamWriter("streamed")
	errs := []error{err, streamErr}
	for y := int64(1); y < 900; y += 1 + random.Int64N(2) {
		cells := make([]any, 30)
		for x := range cells {
			cells[x] = value()
			if runs, rich := cells[x].([]excelize.RichTextRun); rich {
				errs = append(errs, file.SetCellRichText("Sheet1", grid.CellName(x+1, y), runs))
			} else {
				errs = append(errs, file.SetCellValue("Sheet1", grid.CellName(x+1, y), cells[x]))
			}
		}
		errs = append(errs, stream.SetRow(grid.CellName(1, y), cells))
	}
	var data bytes.Buffer
	for _, err := range append(errs, stream.Flush(), file.Write(&data)) {
		if err != nil {
			t.Fatal(err)
		}
	}
	compareWithExcelize(t, data.Bytes())
}

func TestCorpusMatchesExcelize(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testdb.Corpus(t), "*", "*.xlsx"))
	if len(paths) == 0 {
		t.Fatal("the corpus has no workbooks")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			compareWithExcelize(t, data)
		})
	}
}

func TestUnusualCells(t *testing.T) {
	sheet := `<sheetData><row><c t="s"><v>0</v></c><c t="s"><v>1</v></c><c t="s"><v>9</v></c></row>` +
		`<x:row r="4"><x:c t='d' r="b4"><x:v>2031-03-04T10:00:00Z</x:v></x:c><c><v> 1E3 </v></c><c t="str"><v>a_x000D_b</v></c><c><v>` +
		`x</v></c></x:row></sheetData>`
	got, err := booktest.Print(Read(t.Context(), booktest.Input(t, booktest.Xlsx(sheet, "",
		`<si><r><t>漢</t></r><r><t>字</t></r><rPh><t>かんじ</t></rPh></si>`, `<si><t>_x005F_x0041_ _xD83D__xDE00_</t></si>`))))
	if want := "t[]\n1: \"漢字\" \"_x0041_ 😀\" !9\n4: NULL 2031-03-04 10:00:00 1000 \"a\\rb\" !x\n"; err != nil || got != want {
		t.Errorf("got\n%swant\n%serror: %v", got, want, err)
	}
}

func TestNumberFormats(t *testing.T) {
	for code, want := range map[string]numberFormat{
		"General": 0, "0.00E+00": 0, `[Red]0.0`: 0, `0 "days"`: 0, `#,##0\ [$CHF]`: 0, `_-* #,##0\ _D_M`: 0, "0.0 m": 0, "@": 0,
		"yyyy-mm-dd": showsDate, "[$-409]mmmm": showsDate, `DD\.MM\.YY;@`: showsDate, "h:mm AM/PM": showsTime, "mm:ss.000": showsTime,
		"d/m/yy h:mm": showsDate | showsTime, "[h]:mm": showsElapsed,
	} {
		if got := parseFormat(code); got != want {
			t.Errorf("%s: got %03b, want %03b", code, got, want)
		}
	}
}

// A space in a cell's tag means nothing, but sends the cell through the
// tokenizer. So the two ways of reading a cell can be held against each other.
func FuzzSheet(f *testing.F) {
	for _, seed := range []string{
		`<c r="A1" s="1"><v>46000</v></c><c r="C1" t="s"><v>0</v></c><c r="D1" s="2"/><c t="b"><v>1</v></c>`,
		`<c r="A1" t="inlineStr"><is><t xml:space="preserve"> a&amp;_x0041_</t></is></c><c s="5"><v>-1.5</v></c>`,
		`<c r="B1"><v>1</v></c><c r="B1"><v>2</v></c>`,
	} {
		f.Add(seed, "<si><t>a</t></si>")
	}
	f.Fuzz(func(t *testing.T, cells, shared string) {
		if strings.Contains(cells, "<!") || strings.Contains(cells, "<f") ||
			strings.Count(cells, `"`)%2 != 0 || strings.Contains(cells, "'") {
			cells = "" // the space might land in a value, and formulas are excelize's
		}
		read := func(cells string) string {
			sheet := "<sheetData><row>" + cells + "</row></sheetData>" + strings.Repeat(" ", 200)
			got, err := booktest.Print(Read(t.Context(), booktest.Input(t, booktest.Xlsx(sheet, "", shared))))
			return fmt.Sprint(got, err != nil)
		}
		if quick, byTokens := read(cells), read(strings.NewReplacer("<c ", "<c  ", "<c>", "<c >").Replace(cells)); quick != byTokens {
			t.Fatalf("matched outright: %s\nby tokens: %s", quick, byTokens)
		}
	})
}
