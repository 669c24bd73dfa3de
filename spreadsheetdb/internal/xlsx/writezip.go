package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/klauspost/compress/flate"

	"github.com/schemactl/schemactl/base/parallel"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// A packedPart is a part, compressed.
type packedPart struct {
	header zip.FileHeader
	data   io.Reader
}

// save writes the archive, in name order and with no times, so that the same workbook gives the same bytes.
func (w *Writer) save() error {
	var parts []*part
	for _, key := range slices.Sorted(maps.Keys(w.pack.parts)) {
		parts = append(parts, w.pack.parts[key])
	}
	packed := make([]packedPart, len(parts))
	for i, p := range parts {
		var err error
		if p.isUnchanged() {
			packed[i], err = w.copyPart(p.name)
		} else if p.sheet != nil {
			err = w.rewriteRows(p)
		}
		if err != nil {
			return err
		}
	}
	if err := cmp.Or(w.pack.err, w.compress(parts, packed)); err != nil {
		return err
	}
	archive := zip.NewWriter(w.to)
	for i := range packed {
		if err := packed[i].writeTo(archive); err != nil {
			return err
		}
	}
	return archive.Close()
}

// copyPart returns a part of the old workbook as it is stored.
func (w *Writer) copyPart(name string) (packedPart, error) {
	old, data, err := w.pack.archive.Packed(name)
	header := zip.FileHeader{
		Name: name, Method: old.Method, CRC32: old.CRC32, CompressedSize64: old.CompressedSize64,
		UncompressedSize64: old.UncompressedSize64,
	}
	return packedPart{header, data}, err
}

// rewriteRows streams the rows of an old sheet through their changes.
func (w *Writer) rewriteRows(p *part) (err error) {
	p.sheet.each(func(r *xmltree.Element) bool {
		w.xml = r.AppendTo(w.xml)
		err = w.flush()
		return err == nil
	})
	if err != nil {
		return err
	}
	p.rows, err = w.endRows()
	return err
}

// compress fills in the packed parts that have no data yet, of which a workbook may have thousands.
func (w *Writer) compress(parts []*part, packed []packedPart) error {
	strict := w.pack.isStrict()
	var deflaters [parallel.MostWorkers]*flate.Writer
	return parallel.Each(len(parts), func(worker, i int) (err error) {
		if packed[i].data != nil {
			return nil
		}
		if deflaters[worker] == nil {
			deflaters[worker], _ = flate.NewWriter(nil, deflateLevel) // only a level can be wrong
		}
		packed[i], err = w.compressPart(deflaters[worker], parts[i], strict)
		return err
	})
}

// compressPart puts the body of a sheet, which is compressed already, in the place of its marker.
func (w *Writer) compressPart(deflate *flate.Writer, p *part, strict bool) (packedPart, error) {
	xml := p.bytes()
	if strict {
		xml = []byte(toStrict.Replace(string(xml)))
	}
	before, after, _ := bytes.Cut(xml, []byte(rowsMarker))
	var head, tail bytes.Buffer
	deflate.Reset(&head)
	_, err := deflate.Write(before)
	_, heldErr := deflate.Write(p.rows.held)
	data := io.Reader(&head)
	if p.rows.size > 0 {
		err = errors.Join(err, deflate.Flush())
		deflate.Reset(&tail)
		data = io.MultiReader(&head, io.NewSectionReader(w.bodies.file, p.rows.offset, p.rows.packed), &tail)
	}
	_, afterErr := deflate.Write(after)
	err = errors.Join(err, heldErr, afterErr, deflate.Close())
	return packedPart{zip.FileHeader{
		Name: p.name, Method: zip.Deflate,
		CRC32:              crc32.Update(p.rows.after(crc32.ChecksumIEEE(before)), crc32.IEEETable, after),
		CompressedSize64:   uint64(int64(head.Len()+tail.Len()) + p.rows.packed),
		UncompressedSize64: uint64(int64(len(before)+len(p.rows.held)+len(after)) + p.rows.size),
	}, data}, err
}

func (p *packedPart) writeTo(archive *zip.Writer) error {
	// These are versions of the zip format, one of its flags, and the earliest day that it can spell.
	const (
		plainZip    = 20
		zip64       = 45
		sizesFollow = 0x8
		firstOf1980 = 1<<5 | 1
	)
	p.header.CreatorVersion = plainZip
	p.header.ReaderVersion = plainZip
	p.header.ModifiedDate = firstOf1980 //nolint:staticcheck // CreateRaw does not read Modified
	if p.header.UncompressedSize64 >= math.MaxUint32 {
		p.header.ReaderVersion = zip64
		p.header.Flags = sizesFollow
	}
	part, err := archive.CreateRaw(&p.header)
	if err == nil {
		_, err = io.Copy(part, p.data)
	}
	return err
}
