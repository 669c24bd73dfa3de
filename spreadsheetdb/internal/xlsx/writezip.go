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
	if w.pack.err != nil {
		return w.pack.err
	}
	if err := w.compress(parts, packed); err != nil {
		return err
	}
	archive := zip.NewWriter(w.to)
	buffer := make([]byte, 256<<10)
	for i := range packed {
		if err := packed[i].writeTo(archive, buffer); err != nil {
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
	var packers [parallel.MostWorkers]packer
	shells := make([]shell, len(parts))
	err := parallel.Each(len(parts), func(worker, i int) (err error) {
		if packed[i].data == nil {
			shells[i], err = packers[worker].pack(parts[i], strict)
		}
		return err
	})
	if err := cmp.Or(err, w.bodies.finish()); err != nil {
		return err
	}
	for i, p := range parts {
		if packed[i].data == nil {
			packed[i] = shells[i].around(p, w.bodies.file)
		}
	}
	return nil
}

// A shell is a part without the rows of its sheet, if it has any.
type shell struct {
	// head and tail are compressed.
	head, tail []byte
	// size counts the XML of both, sum is the checksum of the head's, and after is the tail's.
	size  int
	sum   uint32
	after []byte
}

// around puts the body of a sheet, which is compressed already, in the place of its marker.
func (s *shell) around(p *part, bodies io.ReaderAt) packedPart {
	rows := cmp.Or(p.rows, new(body))
	header := zip.FileHeader{
		Name: p.name, Method: zip.Deflate,
		CRC32:              crc32.Update(rows.after(s.sum), crc32.IEEETable, s.after),
		CompressedSize64:   uint64(int64(len(s.head)+len(s.tail)) + rows.packed),
		UncompressedSize64: uint64(int64(s.size) + rows.size),
	}
	data := io.MultiReader(bytes.NewReader(s.head), io.NewSectionReader(bodies, rows.offset, rows.packed), bytes.NewReader(s.tail))
	return packedPart{header, data}
}

// A packer compresses one part after another. The zero value is ready.
type packer struct {
	deflate *flate.Writer
	xml     []byte
	out     bytes.Buffer
}

func (k *packer) pack(p *part, strict bool) (s shell, err error) {
	k.xml = p.appendTo(k.xml[:0])
	if strict {
		k.xml = []byte(toStrict.Replace(string(k.xml)))
	}
	before, after, isSheet := bytes.Cut(k.xml, []byte(rowsMarker))
	s = shell{size: len(before) + len(after), sum: crc32.ChecksumIEEE(before), after: bytes.Clone(after)}
	s.head, err = k.blocks(before, !isSheet)
	if isSheet && err == nil {
		s.tail, err = k.blocks(after, true)
	}
	return s, err
}

// blocks compresses some XML, as the end of a part or so that more can follow.
func (k *packer) blocks(xml []byte, last bool) (_ []byte, err error) {
	if k.deflate == nil {
		k.deflate, _ = flate.NewWriter(nil, deflateLevel) // only a level can be wrong
	}
	k.out.Reset()
	k.deflate.Reset(&k.out)
	end := k.deflate.Flush
	if last {
		end = k.deflate.Close
	}
	_, err = k.deflate.Write(xml)
	err = errors.Join(err, end())
	return bytes.Clone(k.out.Bytes()), err
}

func (p *packedPart) writeTo(archive *zip.Writer, buffer []byte) error {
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
		// Left to itself, a reader of several parts makes a buffer for each copy.
		_, err = io.CopyBuffer(part, struct{ io.Reader }{p.data}, buffer)
	}
	return err
}
