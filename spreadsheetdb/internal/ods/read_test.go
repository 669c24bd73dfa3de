package ods

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
)

const sample = `<table:table-header-rows><table:table-row>
<table:table-cell office:value-type="string"><office:annotation><text:p>a note</text:p></office:annotation>
<text:p>a<text:s text:c="2"/><text:span>b</text:span><text:tab/>&amp;</text:p><text:p/><text:p>c<text:line-break/></text:p>` +
	`</table:table-cell>
<table:table-cell table:number-columns-repeated="2"/>
<table:table-cell office:value-type="percentage" office:value="0.19996"><text:p>20%</text:p></table:table-cell>
<table:table-cell table:number-columns-repeated="16000"/></table:table-row></table:table-header-rows>
<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>
<table:table-row table:number-rows-repeated="2"><table:table-cell table:number-columns-repeated="2" office:value-type="boolean" ` +
	`office:boolean-value="true"/></table:table-row>
<table:table-row>
<table:table-cell office:value-type="date" office:date-value="2031-03-04T09:59:59.999999998"/>
<table:table-cell office:value-type="time" office:time-value="PT09H30M00.5S"/>
<table:table-cell office:value-type="time" office:time-value="-PT36H15M00S"/>
<table:table-cell table:formula="of:=FALSE()" office:value-type="float" office:value="0"/>
<table:table-cell table:formula="of:=1/0" office:value-type="string" office:string-value="" calcext:value-type="error"><text:p>` +
	`#DIV/0!</text:p></table:table-cell>
<table:table-cell table:formula="of:=6*7"/>
<table:table-cell table:formula="of:=&quot;&quot;"><text:p/></table:table-cell>
</table:table-row><table:table-row table:number-rows-repeated="1048000"><table:table-cell table:number-columns-repeated="16384"/>` +
	`</table:table-row>`

func TestCells(t *testing.T) {
	const want = `t[]
1: "a  b\t&\n\nc\n" NULL NULL 0.19996
5: true true
6: true true
7: 2031-03-04 10:00:00 09:30:00.5 "-36:15:00" false !#DIV/0! !=6*7
`
	if got, err := booktest.Print(Read(t.Context(), booktest.Input(t, booktest.Ods(sample)))); err != nil || got != want {
		t.Errorf("got\n%swant\n%serror: %v", got, want, err)
	}
}

func FuzzRows(f *testing.F) {
	f.Add(strings.ReplaceAll(sample, "000", ""))
	f.Fuzz(func(t *testing.T, rows string) {
		if got, err := booktest.Print(Read(t.Context(), booktest.Input(t, booktest.Ods(rows)))); err == nil && !utf8.ValidString(got) {
			t.Fatalf("got %q", got)
		}
	})
}
