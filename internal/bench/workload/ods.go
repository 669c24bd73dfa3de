package workload

import (
	"archive/zip"
	"bufio"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
)

const (
	odsType      = "application/vnd.oasis.opendocument.spreadsheet"
	odsNamespace = "urn:oasis:names:tc:opendocument:xmlns:"
)

func writeODS(w io.Writer, sheets []sheet) error {
	book := archive{zip: zip.NewWriter(w)}
	// The format wants this part first, stored, and with its size in its header.
	mimetype, err := book.zip.CreateRaw(&zip.FileHeader{
		Name: "mimetype", CRC32: crc32.ChecksumIEEE([]byte(odsType)),
		CompressedSize64: uint64(len(odsType)), UncompressedSize64: uint64(len(odsType)),
	})
	if err != nil {
		return err
	}
	_, book.err = io.WriteString(mimetype, odsType)
	book.add("META-INF/manifest.xml", `<manifest:manifest xmlns:manifest="`+odsNamespace+`manifest:1.0" manifest:version="1.3">`+
		`<manifest:file-entry manifest:full-path="/" manifest:media-type="`+odsType+`"/>`+
		`<manifest:file-entry manifest:full-path="content.xml" manifest:media-type="text/xml"/></manifest:manifest>`)
	book.stream("content.xml", func(w *bufio.Writer) {
		fmt.Fprintf(w, `<office:document-content xmlns:office="%[1]soffice:1.0" xmlns:table="%[1]stable:1.0" `+
			`xmlns:text="%[1]stext:1.0" office:version="1.3"><office:body><office:spreadsheet>`, odsNamespace)
		for _, s := range sheets {
			writeODSTable(w, s)
		}
		fmt.Fprint(w, `</office:spreadsheet></office:body></office:document-content>`)
	})
	return book.close()
}

func writeODSTable(w *bufio.Writer, s sheet) {
	fmt.Fprintf(w, `<table:table table:name="%s"><table:table-column table:number-columns-repeated="%d"/><table:table-row>`,
		s.Name, len(s.Columns))
	for _, name := range s.Header() {
		fmt.Fprint(w, odsCell(Text, name))
	}
	for cells := range s.rows {
		fmt.Fprint(w, `</table:table-row><table:table-row>`)
		for i, cell := range cells {
			fmt.Fprint(w, odsCell(s.Columns[i].Kind, cell))
		}
	}
	fmt.Fprint(w, `</table:table-row></table:table>`)
}

func odsCell(kind Kind, cell string) string {
	value := `"string"`
	switch {
	case cell == "":
		return `<table:table-cell/>`
	case kind.numeric():
		value = `"float" office:value="` + cell + `"`
	case kind == Boolean:
		value = `"boolean" office:boolean-value="` + cell + `"`
	case kind == Date || kind == Datetime:
		value = `"date" office:date-value="` + strings.Replace(cell, " ", "T", 1) + `"`
	}
	shown := strings.ReplaceAll(escapeXML(cell), "\n", "</text:p><text:p>")
	return `<table:table-cell office:value-type=` + value + `><text:p>` + shown + `</text:p></table:table-cell>`
}
