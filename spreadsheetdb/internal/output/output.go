// Package output stages the files of a workbook that is being written, and puts them in place together.
package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
)

// Output is a workbook that is being written, out of sight until its commit.
type Output struct {
	Path   string
	Format *format.Format
	// Punctuation is that of the tables, if they are delimited text.
	Punctuation grid.Punctuation
	// Staged lists the files so far, which can be read once they are finished.
	Staged []Staged

	// extension is that of a folder's new files, with any compression.
	extension string
	replace   bool
	// folder is set for a folder, which has a file for each sheet.
	folder *atomicfile.Folder
	// main is the file at the path, and beside holds the reserved sheets of a format with one sheet to a file.
	main   *file
	beside []*file
}

// Staged is a file that is not yet in its place.
type Staged struct {
	// Path is where it is now.
	Path   string
	Format *format.Format
	Stem   string
}

// Create stages a new file, or a folder of files in a format, by default CSV.
func Create(path, folderFormat string, replace bool) (_ *Output, err error) {
	o := &Output{Path: path, replace: replace}
	if files.IsFolder(path) {
		return o, o.createFolder("." + cmp.Or(folderFormat, "csv"))
	}
	if folderFormat != "" {
		return nil, fmt.Errorf("%s: the extension says the format of a file; --format is for a folder", path)
	}
	if o.Format, err = files.Writable(path); err != nil {
		return nil, err
	}
	o.main, err = o.stage(path, o.Format, files.ParseName(path).Stem)
	return o, err
}

// Revise stages changes to a workbook that exists, given the first of its files. Nothing that they do not concern is written.
func Revise(path string, first *files.File) (*Output, error) {
	o := &Output{Path: path, Format: first.Format, replace: true}
	if files.IsFolder(path) {
		return o, o.createFolder(files.ParseName(first.Name).Extension)
	}
	return o, nil
}

func (o *Output) createFolder(extension string) (err error) {
	o.extension = extension
	if o.Format, err = files.Writable("sheet" + extension); err != nil || !o.Format.OneSheet {
		names := files.FormatNames("", func(f *format.Format) bool { return f.OneSheet })
		return fmt.Errorf("the files of a folder are %s, the text ones also with .gz or .zst, not %q", names, extension[1:])
	}
	entries, err := os.ReadDir(o.Path)
	o.folder, err = atomicfile.CreateFolder(o.Path, o.replace || err == nil && len(entries) == 0)
	return err
}

// IsFolder reports whether the output is a folder.
func (o *Output) IsFolder() bool { return o.folder != nil }

// HoldsOneTable reports whether the output is one file of one sheet.
func (o *Output) HoldsOneTable() bool { return o.Format.OneSheet && o.folder == nil }

// Editor returns that of a revised file of several sheets, or nil.
func (o *Output) Editor() grid.Editor {
	if o.main == nil || o.Format.OneSheet {
		return nil
	}
	editor, _ := o.main.writer.(grid.Editor)
	return editor
}

// StartEditing prepares a file of several sheets for changes.
func (o *Output) StartEditing(ctx context.Context, old *files.File) (err error) {
	if o.main, err = o.stage(o.Path, old.Format, old.Stem); err != nil {
		return err
	}
	return o.main.startEditing(ctx, old, format.UsualSyntax())
}

// fileFor returns the file that a sheet goes into, given the extension that it has in a folder.
func (o *Output) fileFor(sheet, extension string, f *format.Format) (_ *file, err error) {
	switch isReserved := reserved.IsSchema(sheet) || reserved.Is(sheet); {
	case o.folder != nil:
		return o.stage(filepath.Join(o.folder.Staged, sheet+extension), f, sheet)
	case o.Format.OneSheet && isReserved:
		staged, err := o.stage(files.Sidecar(o.Path, sheet), f, sheet)
		if err != nil {
			return nil, err
		}
		o.beside = append(o.beside, staged)
		return staged, staged.staged.Resemble(o.Path)
	case o.main == nil:
		o.main, err = o.stage(o.Path, f, files.ParseName(o.Path).Stem)
	}
	return o.main, err
}

func (o *Output) stage(path string, f *format.Format, stem string) (*file, error) {
	staged, err := stageFile(path, o.replace)
	if err != nil {
		return nil, err
	}
	if o.folder == nil {
		path = staged.staged.Name()
	}
	o.Staged = append(o.Staged, Staged{Path: path, Format: f, Stem: stem})
	return staged, nil
}

// WriteSheet adds a sheet, and closes the reader.
func (o *Output) WriteSheet(outline *grid.Outline, rows row.Reader) error {
	f, err := o.fileFor(outline.Name, o.extension, o.Format)
	if err != nil {
		return errors.Join(err, rows.Close())
	}
	if f.writer == nil {
		punctuation := o.Punctuation
		if reserved.IsSchema(outline.Name) || reserved.Is(outline.Name) {
			punctuation = grid.Punctuation{}
		}
		if o.Format.Typed {
			f.to = f.staged // its writer may begin the file again
		}
		f.writer = o.Format.NewWriter(f.to, punctuation)
	}
	return o.endSheet(f, f.writer.WriteSheet(outline, rows))
}

// EditSheet changes a sheet of an old file, and returns the name that it ends with.
func (o *Output) EditSheet(ctx context.Context, old *files.File, syntax format.Syntax, edit *grid.SheetEdit) (string, error) {
	if editor := o.Editor(); editor != nil {
		return editor.EditSheet(edit)
	}
	name := cmp.Or(edit.NewName, old.Stem)
	f, err := o.fileFor(name, files.ParseName(old.Name).Extension, old.Format)
	if err != nil {
		return "", err
	}
	if err = f.staged.Resemble(old.Name); err == nil {
		err = f.startEditing(ctx, old, syntax)
	}
	if err == nil {
		_, err = f.writer.(grid.Editor).EditSheet(edit)
	}
	return name, o.endSheet(f, err)
}

// endSheet closes a file of a folder, of which there may be too many to keep open. It is given the outcome of writing it.
func (o *Output) endSheet(f *file, err error) error {
	if o.folder == nil {
		return err
	}
	defer f.discard()
	if err == nil {
		err = f.finish()
	}
	if err == nil {
		err = f.staged.Commit()
	}
	return err
}

func (o *Output) open() []*file {
	if o.main == nil {
		return o.beside
	}
	return append([]*file{o.main}, o.beside...)
}

// Finish completes the staged files.
func (o *Output) Finish() error {
	for _, f := range o.open() {
		if err := f.finish(); err != nil {
			return err
		}
	}
	return nil
}

// Commit finishes the workbook, and puts it in its place. Of a folder that it replaces, the files that are not obsolete stay.
func (o *Output) Commit(obsolete func(name string) bool) error {
	if o.folder != nil {
		return o.folder.Commit(obsolete)
	}
	if err := o.Finish(); err != nil {
		return err
	}
	var staged []*atomicfile.File
	for _, f := range o.open() {
		staged = append(staged, f.staged)
	}
	if staged == nil {
		return nil
	}
	return atomicfile.CommitTogether(staged[0], staged[1:])
}

// Discard removes whatever has not been committed.
func (o *Output) Discard() {
	for _, f := range o.open() {
		f.discard()
	}
	if o.folder != nil {
		o.folder.Discard()
	}
}
