// Package changes is the changes to a database's rows, as data. A [File] saves those
// of a load, a dry run or a comparison, and [Undo] takes a load's back.
package changes

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// The actions of a change.
const (
	insertAction = "insert"
	updateAction = "update"
	deleteAction = "delete"
)

func actionOf(old, next []row.Value) string {
	switch {
	case old == nil:
		return insertAction
	case next == nil:
		return deleteAction
	default:
		return updateAction
	}
}

// format is one way to write changes.
type format interface {
	dialect.ChangeLog
	// Finish writes what is left.
	Finish() error
	io.Closer
}

// File saves changes: as JSON Lines, which [Undo] reads, or as a workbook for a
// reviewer. It appears whole or not at all, and is a sync.ChangeLog.
type File struct {
	path   string
	staged *atomicfile.File
	buffer *bufio.Writer
	format format
	// complete is set once the file is in its place.
	complete bool
}

// CheckName refuses a path that is not one for a [File].
func CheckName(path string) error {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".jsonl" && extension != ".xlsx" {
		return fmt.Errorf("%s: a file of changes ends in .jsonl, or in .xlsx for a reviewer", path)
	}
	return nil
}

func isWorkbook(path string) bool { return strings.EqualFold(filepath.Ext(path), ".xlsx") }

// Create starts a file. It will replace one only if that is a file of changes too.
func Create(path string) (*File, error) {
	if err := CheckName(path); err != nil {
		return nil, err
	}
	isOurs := hasHeader
	if isWorkbook(path) {
		isOurs = func(path string) bool { return spreadsheetdb.IsReview(context.Background(), path) }
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && !isOurs(path) {
		return nil, fmt.Errorf("%s exists, and is not a file of changes; name another", path)
	}
	return &File{path: path}, nil
}

// Begin discards what was written before. dryRun marks changes that are not made.
func (f *File) Begin(engine string, dryRun bool) (err error) {
	f.Close()
	if f.staged, err = atomicfile.Create(f.path, true); err != nil {
		return err
	}
	f.buffer = bufio.NewWriterSize(f.staged, 1<<16)
	if isWorkbook(f.path) {
		f.format = spreadsheetdb.NewReview(f.buffer, dryRun)
	} else {
		f.format, err = newLines(f.buffer, engine, dryRun)
	}
	return err
}

// Table implements [dialect.ChangeLog].
func (f *File) Table(table dialect.ChangedTable) error { return f.format.Table(table) }

// Row implements [dialect.ChangeLog].
func (f *File) Row(old, next []row.Value) error { return f.format.Row(old, next) }

// Complete puts the file in its place, and on disk.
func (f *File) Complete() error {
	if err := errors.Join(f.format.Finish(), f.buffer.Flush()); err != nil {
		return fmt.Errorf("write %s: %w", f.path, err)
	}
	err := f.staged.Commit()
	f.complete = f.complete || err == nil
	return err
}

// IsComplete reports whether the file is in its place.
func (f *File) IsComplete() bool { return f.complete }

// Withdraw removes a complete file whose changes were then not committed.
func (f *File) Withdraw() error {
	if !f.complete {
		return nil
	}
	f.complete = false
	return os.Remove(f.path)
}

// Close discards a file that is not complete.
func (f *File) Close() {
	if f.format != nil {
		_ = f.format.Close() // it only deletes temporary files
	}
	if f.staged != nil {
		f.staged.Discard()
	}
	f.format, f.staged = nil, nil
}
