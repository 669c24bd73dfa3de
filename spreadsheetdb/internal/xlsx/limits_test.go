package xlsx

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

func TestSharedTextHasALimit(t *testing.T) {
	sheet := "<sheetData>" + strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 1100) + "</sheetData>"
	book, err := Read(t.Context(), booktest.Input(t, booktest.Xlsx(sheet, "", "<si><t>"+strings.Repeat("x", 1<<20)+"</t></si>")))
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	cursor, err := book.Sheets[0].Open(t.Context(), grid.Pass{})
	if err != nil {
		t.Fatal(err)
	}
	defer cursor.Close()
	err = grid.Each(t.Context(), cursor, func(int64, []row.Value) (bool, error) { return true, nil })
	if err == nil || !strings.Contains(err.Error(), "row 1025: the text that cells repeat") {
		t.Errorf("error %v", err)
	}
}
