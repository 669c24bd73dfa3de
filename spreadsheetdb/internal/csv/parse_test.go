package csv

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
)

// parseInSteps gives the parser so many more bytes each time that it asks.
func parseInSteps(text string, syntax Syntax, step int) (records [][]string, lines []int64, err error) {
	p := newParser(syntax)
	for {
		line, err := p.record()
		switch {
		case errors.Is(err, errShort):
			size := min(step, len(text))
			p.rest, text, p.final = p.rest+text[:size], text[size:], size == len(text)
			continue
		case errors.Is(err, io.EOF):
			return records, lines, nil
		case err != nil:
			return records, lines, err
		}
		var fields []string
		for _, cell := range p.cells {
			fields = append(fields, cell.Text())
		}
		records, lines = append(records, fields), append(lines, line)
	}
}

func TestLineEndsInsideQuotesAreKept(t *testing.T) {
	records, lines, err := parseInSteps("a,\"x\r\ny\rz\"\r5\" nail,\"\"\"\" \n",
		Syntax{Syntax: format.Syntax{Delimiter: ",", Quote: '"'}}, 100)
	if got := fmt.Sprintf("%q %v %v", records, lines, err); got != `[["a" "x\r\ny\rz"] ["5\" nail" "\""]] [1 4] <nil>` {
		t.Error(got)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "\"a\"\"b\",\"c\nd\"\r\n,\r",
		"a\\,b,'c\\'d' ||e\\", "\"a\"b", "a, \"b\"  ,c", "\x00,\x00a",
		"eight by,a\tb\x0bc\x0e-,longer than eight bytes\r\né,-,\x8d\xac,\n1234567\n"} {
		f.Add(seed)
	}
	plain := Syntax{Syntax: format.Syntax{Delimiter: ",", Quote: '"'}}
	f.Fuzz(func(t *testing.T, text string) {
		for _, syntax := range []Syntax{
			plain, {Syntax: format.Syntax{Delimiter: ",", Quote: '"'}, padded: true}, {Syntax: format.Syntax{Delimiter: "||", Quote: '\'',
				Escape: '\\'}}, {Syntax: format.Syntax{Delimiter: ",", Escape: '\\'}}, {Syntax: format.Syntax{Delimiter: ","}},
		} {
			whole, inSteps := fmt.Sprint(parseInSteps(text, syntax, len(text))), fmt.Sprint(parseInSteps(text, syntax, 1))
			if whole != inSteps {
				t.Fatalf("%+v: read whole: %q\nbyte by byte: %q", syntax, whole, inSteps)
			}
		}
		if _, err := detect(text, true, Syntax{Usual: ",", Syntax: format.UsualSyntax()}); err != nil {
			return
		}
		standard := csv.NewReader(strings.NewReader(text))
		standard.FieldsPerRecord = -1
		want, err := standard.ReadAll()
		if err != nil || strings.Contains(text, "\r") { // which it rewrites
			return
		}
		got, _, err := parseInSteps(text, plain, len(text))
		blank := func(record []string) bool { return len(record) == 1 && record[0] == "" }
		if err != nil || !slices.EqualFunc(slices.DeleteFunc(got, blank), slices.DeleteFunc(want, blank), slices.Equal) {
			t.Fatalf("got %q (%v), encoding/csv has %q", got, err, want)
		}
	})
}
