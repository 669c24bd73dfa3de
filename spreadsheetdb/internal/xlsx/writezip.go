package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// partCatcher takes the parts of the document from excelize, uncompressed.
type partCatcher map[string]*bytes.Buffer

func (p partCatcher) Create(name string) (io.Writer, error) {
	p[name] = new(bytes.Buffer)
	return p[name], nil
}
func (partCatcher) AddFS(fs.FS) error { return errors.ErrUnsupported }
func (partCatcher) Close() error      { return nil }

// declare adds an entry to a part that does not mention it. excelize writes styles
// for a workbook that had none, and leaves them out of its lists.
func (p partCatcher) declare(name, end, mention, entry string) {
	if part := p[name]; part != nil && !bytes.Contains(part.Bytes(), []byte(mention)) {
		p[name] = bytes.NewBuffer(bytes.Replace(part.Bytes(), []byte(end), []byte(entry+end), 1))
	}
}

// document returns the parts of the workbook, without the rows of the new sheets.
func (w *Writer) document() (*pack, error) {
	caught := partCatcher{}
	w.file.SetZipWriter(func(io.Writer) excelize.ZipWriter { return caught })
	if _, err := w.file.WriteToBuffer(); err != nil {
		return nil, err
	}
	caught.declare(contentTypesPart, "</Types>", "spreadsheetml.styles+xml",
		`<Override PartName="/xl/styles.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.styles+xml"/>`)
	caught.declare("xl/_rels/workbook.xml.rels", "</Relationships>", "relationships/styles",
		`<Relationship Id="rIdStyles" Type="`+relationshipsNamespace+`/styles" Target="styles.xml"/>`)
	parts := newPack()
	for name, xml := range caught {
		if !strings.HasSuffix(name, "/") { // some programs list folders
			parts.put(name, xml.Bytes())
		}
	}
	return parts, nil
}

// save writes the archive, in name order and with no times, so that the same document gives the same bytes.
func (w *Writer) save(parts *pack) error {
	parts.addNotes(w.notes)
	if parts.err != nil {
		return parts.err
	}
	bodies := map[string]body{}
	for _, sheet := range w.written {
		bodies[sheet.part] = sheet.body
	}
	deflate, err := flate.NewWriter(nil, deflateLevel)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w.to)
	for _, name := range slices.Sorted(maps.Keys(parts.parts)) {
		p := parts.parts[name]
		switch {
		case p.isUnchanged():
			err = copyPart(archive, parts.archive, p.name)
		case p.sheet != nil:
			err = w.saveOldSheet(archive, deflate, p)
		default:
			err = w.savePart(archive, deflate, p.name, p.bytes(), bodies[name])
		}
		if err != nil {
			return err
		}
		delete(bodies, name)
	}
	if len(bodies) > 0 {
		return errors.New("the document has no place for the rows of a new sheet")
	}
	return archive.Close()
}

// The versions of the zip format, and the earliest day that it can spell.
const (
	plainZip    = 20
	zip64       = 45
	firstOf1980 = 1<<5 | 1
)

func createPart(archive *zip.Writer, header *zip.FileHeader, packed io.Reader) error {
	header.CreatorVersion = plainZip
	header.ReaderVersion = plainZip
	header.ModifiedDate = firstOf1980 //nolint:staticcheck // CreateRaw does not read Modified
	if header.UncompressedSize64 >= math.MaxUint32 {
		const sizesFollow = 0x8
		header.ReaderVersion = zip64
		header.Flags = sizesFollow
	}
	part, err := archive.CreateRaw(header)
	if err == nil {
		_, err = io.Copy(part, packed)
	}
	return err
}

func copyPart(archive *zip.Writer, from *input.Archive, name string) error {
	old, packed, err := from.Packed(name)
	if err != nil {
		return err
	}
	return createPart(archive, &zip.FileHeader{
		Name: name, Method: old.Method, CRC32: old.CRC32, CompressedSize64: old.CompressedSize64, UncompressedSize64: old.UncompressedSize64,
	}, packed)
}

// saveOldSheet streams the rows of a sheet through their changes.
func (w *Writer) saveOldSheet(archive *zip.Writer, deflate *flate.Writer, p *part) error {
	const chunk = 256 << 10
	err := w.bodies.begin()
	w.xml = append(w.xml[:0], '\n') // a body is never empty
	p.sheet.each(func(r *xmltree.Element) bool {
		w.xml = r.AppendTo(w.xml)
		if err == nil && len(w.xml) > chunk {
			err = w.flush()
		}
		return err == nil
	})
	if err = cmp.Or(err, p.sheet.pack.err); err == nil {
		err = w.flush()
	}
	if err != nil {
		return err
	}
	rows, err := w.bodies.end()
	if err != nil {
		return err
	}
	return w.savePart(archive, deflate, p.name, p.bytes(), rows)
}

// placeForRows returns the XML of a sheet without what stands for its rows, and where those go.
func placeForRows(xml []byte) (_ []byte, at int, found bool) {
	if before, after, found := bytes.Cut(xml, []byte(rowsMarker)); found {
		return slices.Concat(before, after), len(before), true
	}
	// A new sheet has empty cells where it has links.
	start := bytes.Index(xml, []byte("<sheetData>"))
	end := bytes.Index(xml, []byte("</sheetData>"))
	if start < 0 || end < start {
		return nil, 0, false
	}
	at = start + len("<sheetData>")
	return slices.Delete(xml, at, end), at, true
}

func (w *Writer) savePart(archive *zip.Writer, deflate *flate.Writer, name string, xml []byte, rows body) error {
	at := 0
	if rows.size > 0 {
		var found bool
		if xml, at, found = placeForRows(xml); !found {
			return fmt.Errorf("%s has no place for its rows", name)
		}
	}
	var head, tail bytes.Buffer
	pack := func(to *bytes.Buffer, data []byte, end func() error) error {
		deflate.Reset(to)
		_, err := deflate.Write(data)
		return errors.Join(err, end())
	}
	if at > 0 {
		if err := pack(&head, xml[:at], deflate.Flush); err != nil {
			return err
		}
	}
	if err := pack(&tail, xml[at:], deflate.Close); err != nil {
		return err
	}
	return createPart(archive, &zip.FileHeader{
		Name: name, Method: zip.Deflate,
		CRC32:              crc32.Update(rows.after(crc32.ChecksumIEEE(xml[:at])), crc32.IEEETable, xml[at:]),
		CompressedSize64:   uint64(int64(head.Len()+tail.Len()) + rows.packed),
		UncompressedSize64: uint64(int64(len(xml)) + rows.size),
	}, io.MultiReader(&head, io.NewSectionReader(w.bodies.file, rows.offset, rows.packed), &tail))
}
