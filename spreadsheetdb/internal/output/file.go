package output

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// A file is one staged file, compressed as its name says.
type file struct {
	// writer is nil until the first sheet.
	writer grid.Writer
	to     io.Writer
	staged *atomicfile.File
	// flushes empty each layer into the next. It is nil once the file is finished.
	flushes []func() error
}

func stageFile(path string, replace bool) (*file, error) {
	staged, err := atomicfile.Create(path, replace)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewWriterSize(staged, 64<<10)
	f := &file{to: buffered, staged: staged, flushes: []func() error{buffered.Flush}}
	var packed io.WriteCloser
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz":
		packed = gzip.NewWriter(buffered)
	case ".zst":
		packed, _ = zstd.NewWriter(buffered) // only an option can fail
	default:
		return f, nil
	}
	f.to = packed
	f.flushes = []func() error{packed.Close, buffered.Flush}
	return f, nil
}

func (f *file) startEditing(ctx context.Context, old *files.File, syntax format.Syntax) error {
	if old.Format.Edit == nil {
		return fmt.Errorf("a %s file cannot be changed in place; export a new one with --force", old.Format.Name)
	}
	editor, err := old.Format.Edit(ctx, format.Original{Input: old.Input, Syntax: syntax, Stem: old.Stem}, f.to)
	if err == nil {
		f.writer = editor
	}
	return err
}

func (f *file) finish() (err error) {
	if f.flushes != nil && f.writer != nil {
		err = f.writer.Finish()
	}
	for _, flush := range f.flushes {
		if err == nil {
			err = flush()
		}
	}
	f.flushes = nil
	return err
}

func (f *file) discard() {
	if f.writer != nil {
		_ = f.writer.Close() // the outcome is known by now
	}
	f.staged.Discard()
}
