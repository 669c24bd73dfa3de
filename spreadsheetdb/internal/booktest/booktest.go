// Package booktest builds small workbooks from their XML, and prints what is read
// from them, for tests.
package booktest

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// Zip returns an archive of the parts, which are not compressed.
func Zip(parts map[string]string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		part, _ := archive.CreateHeader(&zip.FileHeader{Name: name}) // writing to memory cannot fail
		_, _ = part.Write([]byte(parts[name]))
	}
	_ = archive.Close()
	return out.String()
}

// The styles of [Xlsx].
const (
	DateStyle = iota + 1
	DateTimeStyle
	TimeStyle
	OneDecimalStyle
	ElapsedStyle
)

// Xlsx returns a workbook whose one sheet, t, has the given XML inside its
// worksheet element. properties goes before the workbook's list of sheets.
func Xlsx(sheet, properties string, shared ...string) string {
	const (
		main      = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
		relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	)
	related := func(kind, target string) string {
		return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` +
			`<Relationship Id="r1" Type="` + relations + "/" + kind + `" Target="` + target + `"/></Relationships>`
	}
	return Zip(map[string]string{
		"[Content_Types].xml":        `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>`,
		"_rels/.rels":                related("officeDocument", "xl/workbook.xml"),
		"xl/_rels/workbook.xml.rels": related("worksheet", "worksheets/sheet1.xml"),
		"xl/workbook.xml": `<workbook ` + main + ` xmlns:r="` + relations + `">` + properties +
			`<sheets><sheet name="t" sheetId="1" r:id="r1"/></sheets></workbook>`,
		"xl/styles.xml": `<styleSheet ` + main +
			`><numFmts><numFmt numFmtId="164" formatCode="0.0"/></numFmts><cellXfs><xf numFmtId="0"/>` +
			`<xf numFmtId="14"/><xf numFmtId="22"/><xf numFmtId="21"/><xf numFmtId="164"/><xf numFmtId="46"/></cellXfs></styleSheet>`,
		"xl/sharedStrings.xml":     `<sst ` + main + `>` + strings.Join(shared, "") + `</sst>`,
		"xl/worksheets/sheet1.xml": `<worksheet ` + main + `>` + sheet + `</worksheet>`,
	})
}

// Ods returns a spreadsheet whose one sheet, t, has the given rows.
func Ods(rows string) string {
	return Zip(map[string]string{"content.xml": `<office:document-content><office:body><office:spreadsheet>` +
		`<table:table table:name="t">` + rows + `</table:table></office:spreadsheet></office:body></office:document-content>`})
}

// Input returns an input that holds the data until the test ends.
func Input(t testing.TB, data string) *input.Input {
	t.Helper()
	in, err := input.Stream("test", strings.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = in.Close() })
	return in
}

// Print returns a line for each row of a book, and closes it.
func Print(book *grid.Book, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer book.Close()
	var out strings.Builder
	for _, sheet := range book.Sheets {
		cursor, err := sheet.Open(context.Background(), grid.Pass{})
		if err != nil {
			return "", err
		}
		rows, err := printRows(cursor)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&out, "%s%q\n%s", sheet.Name, sheet.Keys, rows)
	}
	return out.String(), nil
}

// printRows returns a line for each row of a cursor, and closes it.
func printRows(cursor grid.Cursor) (string, error) {
	defer cursor.Close()
	var out strings.Builder
	err := grid.Each(context.Background(), cursor, func(line int64, cells []row.Value) (bool, error) {
		fmt.Fprintf(&out, "%d:", line)
		for _, cell := range cells {
			out.WriteString(" " + Show(cell))
		}
		out.WriteByte('\n')
		return true, nil
	})
	return out.String(), err
}

// Show prints a value so that its sort can be seen: only text has quotes.
func Show(v row.Value) string {
	switch v.Kind() {
	case row.Null:
		return "NULL"
	case row.Text:
		return fmt.Sprintf("%q", v.Text())
	case row.Invalid:
		return "!" + v.String()
	default:
		return v.String()
	}
}
