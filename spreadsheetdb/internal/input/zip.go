package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"
	"github.com/richardlehane/mscfb"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

const (
	zipMagic = "PK\x03\x04"
	// compoundMagic starts the container of old Office files, and of new ones
	// that have a password.
	compoundMagic = "\xd0\xcf\x11\xe0"
)

// The errors for workbooks that cannot be read as they are.
var (
	ErrPassword = errors.New("the workbook is protected by a password; save a copy without one")
	errOldExcel = errors.New("this is an old .xls workbook (Excel 97-2003); save it as .xlsx")
	ErrBinary   = errors.New("this is a binary .xlsb workbook; save it as .xlsx")
	ErrEmpty    = errors.New("the file is empty")
)

// Archive is an input that is a zip file.
type Archive struct {
	// Bytes is the whole file.
	Bytes *io.SectionReader
	// Inflated is the size of all the parts.
	Inflated uint64

	in    *Input
	file  *os.File // nil for a stream
	parts map[string]*zip.File
}

// Archive opens the input as a zip file, or says what else it is.
func (in *Input) Archive(ctx context.Context) (_ *Archive, err error) {
	a := &Archive{in: in, parts: make(map[string]*zip.File)}
	if err := in.Drain(ctx); err != nil {
		return nil, err
	}
	if in.stream != nil {
		a.Bytes = io.NewSectionReader(in.stream.file, 0, in.Size())
	} else if a.file, err = in.openFile(); err != nil {
		return nil, err
	} else {
		a.Bytes = io.NewSectionReader(a.file, 0, in.Size())
	}
	if err := a.index(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *Archive) index() error {
	start := make([]byte, 4)
	n, _ := a.Bytes.ReadAt(start, 0)
	if string(start) == compoundMagic {
		return explainCompound(a.Bytes)
	}
	directory, err := zip.NewReader(a.Bytes, a.Bytes.Size())
	switch {
	case directory != nil: // a part's odd path is harmless, since none is extracted
	case n == 0:
		return ErrEmpty
	case string(start) == zipMagic:
		return fmt.Errorf("the workbook is a truncated or damaged zip file; copy or download it again (%w)", err)
	case bytes.HasPrefix(bytes.TrimLeft(start, "\ufeff \r\n"), []byte("<")):
		return errors.New("this is HTML or XML under a workbook's name; open it in a spreadsheet and save it as .xlsx")
	default:
		return errors.New("this is not a workbook, which would be a zip file; if it is text, give it its right extension or use " +
			"--input-format")
	}
	for _, part := range directory.File {
		if part.Flags&1 != 0 {
			return ErrPassword
		}
		// The zip reader refuses a part that outgrows its declared size.
		a.Inflated += min(part.UncompressedSize64, 1<<40)
		a.parts[partKey(part.Name)] = part
	}
	return grid.CheckInflation(uint64(a.Bytes.Size()), a.Inflated)
}

func explainCompound(file io.ReaderAt) error {
	if container, err := mscfb.New(file); err == nil {
		for _, entry := range container.File {
			if entry.Name == "EncryptedPackage" {
				return ErrPassword
			}
		}
	}
	return errOldExcel
}

func partKey(name string) string {
	return strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "/"))
}

// Has reports whether there is a part of this name.
func (a *Archive) Has(name string) bool { return a.parts[partKey(name)] != nil }

// Names lists the parts, as the file spells them.
func (a *Archive) Names() []string {
	var names []string
	for _, part := range a.parts {
		if !strings.HasSuffix(part.Name, "/") { // some programs list folders
			names = append(names, strings.TrimPrefix(strings.ReplaceAll(part.Name, `\`, "/"), "/"))
		}
	}
	slices.Sort(names)
	return names
}

// Packed returns a part as it is stored, to be copied without inflating it.
func (a *Archive) Packed(name string) (zip.FileHeader, io.Reader, error) {
	part := a.parts[partKey(name)]
	packed, err := part.OpenRaw()
	return part.FileHeader, packed, errors.Join(damaged(err), a.checkUnchanged())
}

// Size is the inflated size of a part, or 0.
func (a *Archive) Size(name string) int64 {
	if part := a.parts[partKey(name)]; part != nil {
		return int64(part.UncompressedSize64)
	}
	return 0
}

// Open starts a pass over a part.
func (a *Archive) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if !a.Has(name) {
		return nil, fmt.Errorf("the workbook is damaged: it lacks its part %s", name)
	}
	part, err := a.parts[partKey(name)].Open()
	if changed := a.checkUnchanged(); changed != nil || err != nil {
		return nil, errors.Join(changed, damaged(err))
	}
	return &aheadReader{ReadCloser: &partReader{part, ctx, a}}, nil
}

func (a *Archive) checkUnchanged() error {
	if a.file == nil {
		return nil
	}
	return a.in.checkUnchanged(a.file)
}

// Close closes the file.
func (a *Archive) Close() error {
	if a.file == nil {
		return nil
	}
	return a.file.Close()
}

type partReader struct {
	io.ReadCloser
	ctx     context.Context
	archive *Archive
}

func (r *partReader) Read(to []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.ReadCloser.Read(to)
	if err == nil {
		return n, nil
	}
	if changed := r.archive.checkUnchanged(); changed != nil {
		return n, changed
	}
	return n, damaged(err)
}

func damaged(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("the workbook is a damaged zip file; copy or download it again (%w)", err)
}
