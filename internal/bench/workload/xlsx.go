package workload

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

const (
	sheetML       = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	packageML     = "http://schemas.openxmlformats.org/package/2006"
	contentType   = "application/vnd.openxmlformats-officedocument.spreadsheetml"

	// SheetRows is how many rows fit under a header.
	SheetRows = 1<<20 - 1

	// Cell formats 1 and 2 are a date, and a date with a time.
	xlsxStyles = `<styleSheet xmlns="` + sheetML + `"><fonts count="1"><font/></fonts>` +
		`<fills count="1"><fill><patternFill patternType="none"/></fill></fills><borders count="1"><border/></borders>` +
		`<cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="3"><xf numFmtId="0"/>` +
		`<xf numFmtId="14" applyNumberFormat="1"/><xf numFmtId="22" applyNumberFormat="1"/></cellXfs></styleSheet>`
)

var escapeXML = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// archive is a zip of XML parts that keeps its first error.
type archive struct {
	zip *zip.Writer
	err error
}

func (a *archive) stream(name string, write func(*bufio.Writer)) {
	if a.err != nil {
		return
	}
	var part io.Writer
	if part, a.err = a.zip.Create(name); a.err == nil {
		a.err = buffered(part, func(w *bufio.Writer) {
			fmt.Fprint(w, xml.Header)
			write(w)
		})
	}
}

func (a *archive) add(name, content string) {
	a.stream(name, func(w *bufio.Writer) { fmt.Fprint(w, content) })
}

func (a *archive) close() error {
	if a.err != nil {
		return a.err
	}
	return a.zip.Close()
}

// writeXLSX writes as Excel does: text is shared, and dates are styled numbers.
func writeXLSX(w io.Writer, sheets []sheet) error {
	book := archive{zip: zip.NewWriter(w)}
	var types, links, tabs strings.Builder
	declare := func(id, path, kind string) string {
		fmt.Fprintf(&types, `<Override PartName="/xl/%s" ContentType="%s.%s+xml"/>`, path, contentType, kind)
		fmt.Fprintf(&links, `<Relationship Id="%s" Type="%s/%s" Target="%s"/>`, id, relationships, kind, path)
		return "xl/" + path
	}
	shared := sharedStrings{index: map[string]int{}}
	for i, s := range sheets {
		if s.Count > SheetRows {
			return fmt.Errorf("%d rows do not fit in a sheet", s.Count)
		}
		id := fmt.Sprintf("rId%d", i+1)
		fmt.Fprintf(&tabs, `<sheet name="%s" sheetId="%d" r:id="%s"/>`, s.Name, i+1, id)
		book.stream(declare(id, fmt.Sprintf("worksheets/sheet%d.xml", i+1), "worksheet"), func(w *bufio.Writer) {
			writeWorksheet(w, s, &shared)
		})
	}
	book.stream(declare("strings", "sharedStrings.xml", "sharedStrings"), shared.write)
	book.add(declare("styles", "styles.xml", "styles"), xlsxStyles)
	book.add("xl/workbook.xml", `<workbook xmlns="`+sheetML+`" xmlns:r="`+relationships+`"><sheets>`+tabs.String()+`</sheets></workbook>`)
	list := `<Relationships xmlns="` + packageML + `/relationships">%s</Relationships>`
	book.add("xl/_rels/workbook.xml.rels", fmt.Sprintf(list, links.String()))
	book.add("_rels/.rels", fmt.Sprintf(list, `<Relationship Id="book" Type="`+relationships+`/officeDocument" Target="xl/workbook.xml"/>`))
	book.add("[Content_Types].xml", `<Types xmlns="`+packageML+`/content-types">`+
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>`+
		`<Override PartName="/xl/workbook.xml" ContentType="`+contentType+`.sheet.main+xml"/>`+types.String()+`</Types>`)
	return book.close()
}

func writeWorksheet(w *bufio.Writer, s sheet, shared *sharedStrings) {
	letters := make([]string, len(s.Columns))
	for i := range letters {
		for n := i + 1; n > 0; n = (n - 1) / 26 {
			letters[i] = string(rune('A'+(n-1)%26)) + letters[i]
		}
	}
	fmt.Fprintf(w, `<worksheet xmlns="%s"><dimension ref="A1:%s%d"/><sheetData>`, sheetML, letters[len(letters)-1], s.Count+1)
	n := 0
	writeRow := func(cells []string) {
		n++
		number := strconv.Itoa(n)
		fmt.Fprint(w, `<row r="`, number, `">`)
		for i, cell := range cells {
			kind := s.Columns[i].Kind
			if n == 1 {
				kind = Text
			}
			if cell != "" {
				attribute, value := xlsxCell(kind, cell, shared)
				_, _ = w.WriteString(`<c r="` + letters[i] + number + `"` + attribute + `><v>` + value + `</v></c>`)
			}
		}
		fmt.Fprint(w, `</row>`)
	}
	writeRow(s.Header())
	for cells := range s.rows {
		writeRow(cells)
	}
	fmt.Fprint(w, `</sheetData></worksheet>`)
}

func xlsxCell(kind Kind, cell string, shared *sharedStrings) (attribute, value string) {
	switch {
	case kind.numeric():
		return "", cell
	case kind == Boolean:
		return ` t="b"`, bit(cell)
	case kind == Date:
		return ` s="1"`, daySerial(dateLayout, cell)
	case kind == Datetime:
		return ` s="2"`, daySerial(datetimeLayout, cell)
	}
	return ` t="s"`, strconv.Itoa(shared.add(cell))
}

func bit(boolean string) string {
	if boolean == "true" {
		return "1"
	}
	return "0"
}

func daySerial(layout, cell string) string {
	const day, unixEpoch = 86400, 25569
	t, _ := time.Parse(layout, cell) // generated with this layout
	return strconv.FormatFloat(float64(t.Unix()+unixEpoch*day)/day, 'f', -1, 64)
}

type sharedStrings struct {
	index map[string]int
	list  []string
}

func (s *sharedStrings) add(text string) int {
	i, known := s.index[text]
	if !known {
		i = len(s.list)
		s.index[text] = i
		s.list = append(s.list, text)
	}
	return i
}

func (s *sharedStrings) write(w *bufio.Writer) {
	fmt.Fprintf(w, `<sst xmlns="%s" uniqueCount="%d">`, sheetML, len(s.list))
	for _, text := range s.list {
		fmt.Fprint(w, `<si><t>`, escapeXML(text), `</t></si>`)
	}
	fmt.Fprint(w, `</sst>`)
}
