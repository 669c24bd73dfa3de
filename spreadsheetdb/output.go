package spreadsheetdb

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// An output is a workbook that is being written, out of sight until its commit.
type output struct {
	encoder
	path    string
	replace bool
	// folder is set for a folder, which has a file for each sheet. Otherwise a
	// format with one sheet to a file puts the reserved sheets beside the path.
	folder *atomicfile.Folder
	files  []*outputFile
}

type outputFile struct {
	grid.Writer
	to     io.Writer
	staged *atomicfile.File
	// flushes empty each layer into the next.
	flushes []func() error
}

// newOutput stages a file, or a folder of files in a format, by default CSV.
func newOutput(path, folderFormat string, replace bool) (o *output, err error) {
	o = &output{path: path, replace: replace}
	if !isFolder(path) {
		if folderFormat != "" {
			return nil, fmt.Errorf("%s: the extension says the format of a file; --format is for a folder", path)
		}
		if o.encoder, err = encoderOf(path); err != nil {
			return nil, err
		}
		_, err = o.addFile(o.encoder, path, replace)
		return o, err
	}
	if o.encoder, err = encoderOf("sheet." + cmp.Or(folderFormat, "csv")); err != nil || !o.OneSheet {
		return nil, fmt.Errorf("the files of a folder are csv, tsv or jsonl, each also with .gz or .zst, not %q", folderFormat)
	}
	entries, err := os.ReadDir(path)
	o.folder, err = atomicfile.CreateFolder(path, replace || err == nil && len(entries) == 0)
	return o, err
}

// holdsOneTable reports whether the output is one file of one sheet.
func (o *output) holdsOneTable() bool { return o.OneSheet && o.folder == nil }

func (o *output) addFile(e encoder, path string, replace bool) (*outputFile, error) {
	staged, err := atomicfile.Create(path, replace)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewWriterSize(staged, 64<<10)
	file := &outputFile{to: buffered, staged: staged, flushes: []func() error{buffered.Flush}}
	var packed io.WriteCloser
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz":
		packed = gzip.NewWriter(buffered)
	case ".zst":
		packed, _ = zstd.NewWriter(buffered) // only an option can fail
	}
	if packed != nil {
		file.to, file.flushes = packed, []func() error{packed.Close, buffered.Flush}
	}
	file.Writer = e.NewWriter(file.to, e.punctuation)
	o.files = append(o.files, file)
	return file, nil
}

// write adds a sheet, and closes the reader.
func (o *output) write(outline *grid.Outline, rows row.Reader) error {
	return o.writeAs(o.encoder, outline, rows)
}

// writeAs writes a sheet that has a file to itself with another encoder.
func (o *output) writeAs(e encoder, outline *grid.Outline, rows row.Reader) error {
	if o.folder == nil {
		if o.OneSheet {
			o.files[0].Writer = e.NewWriter(o.files[0].to, e.punctuation)
		}
		return o.files[0].WriteSheet(outline, rows)
	}
	file, err := o.addFile(e, filepath.Join(o.folder.Staged, outline.Name+e.extension), false)
	if err != nil {
		return errors.Join(err, rows.Close())
	}
	if err := file.WriteSheet(outline, rows); err != nil {
		return err
	}
	o.files = o.files[:0]
	defer file.discard()
	if err := file.finish(); err != nil {
		return err
	}
	return file.staged.Commit()
}

// writeReserved adds a sheet that is not a table.
func (o *output) writeReserved(outline *grid.Outline, rows row.Reader) error {
	if !o.holdsOneTable() {
		return o.write(outline, rows)
	}
	file, err := o.addFile(o.encoder, sidecarPath(o.path, outline.Name), o.replace)
	if err != nil {
		return errors.Join(err, rows.Close())
	}
	return file.WriteSheet(outline, rows)
}

func (f *outputFile) finish() error {
	err := f.Finish()
	for _, flush := range f.flushes {
		if err == nil {
			err = flush()
		}
	}
	return err
}

func (f *outputFile) discard() {
	_ = f.Close() // the outcome is settled
	f.staged.Discard()
}

// commit puts the workbook in its place. Of a folder that it replaces, the files
// that are not obsolete stay.
func (o *output) commit(obsolete func(name string) bool) error {
	if o.folder != nil {
		return o.folder.Commit(obsolete)
	}
	for _, file := range o.files {
		if err := file.finish(); err != nil {
			return err
		}
	}
	// A new table appears only after its schema. One that is replaced goes first,
	// since old rows beside a new record would pass for edits.
	files := slices.Clone(o.files)
	if _, err := os.Stat(o.path); err != nil {
		slices.Reverse(files)
	}
	for _, file := range files {
		if err := file.staged.Commit(); err != nil {
			return err
		}
	}
	return nil
}

// discard removes whatever has not been committed.
func (o *output) discard() {
	for _, file := range o.files {
		file.discard()
	}
	if o.folder != nil {
		o.folder.Discard()
	}
}
