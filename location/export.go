package location

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/sqlfile"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// ExportOptions adjust an [Export].
type ExportOptions struct {
	spreadsheetdb.ExportOptions

	// Include and Exclude choose a part of the source, as in the sync package.
	Include, Exclude []string

	// Jobs is the number of [dialect.WithJobs].
	Jobs int `group:"run" help:"Carry rows over up to <N> connections to a server; 3 if omitted."`

	// Dialect is SQLite by default if the source has no engine.
	Dialect string `group:"output" help:"The <ENGINE> that a .sql dump is for, such as postgres; the source's if omitted."`
}

// Export writes the source, from one snapshot, as a new workbook or a .sql dump.
// A workbook's cells are checked against its schema on the way.
func Export(ctx context.Context, source dialect.Source, path string, options ExportOptions) (exported *spreadsheetdb.Exported, err error) {
	if _, err := LocalPath(path, ""); err != nil {
		return nil, fmt.Errorf("%s: export writes a file or a folder; to copy into a database, use load", Shown(path))
	}
	if options.Jobs < 0 {
		return nil, errors.New("--jobs cannot be negative")
	}
	ctx = dialect.WithJobs(ctx, options.Jobs)
	source, release, err := dialect.Snapshot(ctx, source)
	if err != nil {
		return nil, err
	}
	defer func() { _ = release() }() // it only read
	switch {
	case options.Format == sqlFormat && !sqlfile.IsFile(path):
		exported, err = exportSQLFolder(ctx, source, path, &options)
	case strings.EqualFold(filepath.Ext(path), ".sql"):
		exported, err = dump(ctx, source, path, &options)
	case options.Dialect != "":
		err = errors.New("--dialect is for a .sql dump")
	default:
		selected := schemasync.Select(source, options.Include, options.Exclude)
		exported, err = spreadsheetdb.Export(ctx, schemasync.Typed(selected), path, options.ExportOptions)
	}
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%w; pass --force to replace it", err)
	}
	return exported, err
}

func dump(ctx context.Context, source dialect.Source, path string, options *ExportOptions) (*spreadsheetdb.Exported, error) {
	if options.Format != "" {
		return nil, fmt.Errorf("%s: the extension says the format of a file; --format is for a folder", path)
	}
	file, err := atomicfile.Create(path, options.Force)
	if err != nil {
		return nil, err
	}
	defer file.Discard()
	s, err := source.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	dumper, err := Dialect(cmp.Or(options.Dialect, s.Engine, schema.SQLite))
	if err != nil {
		return nil, err
	}
	if options.SchemaOnly {
		source = dialect.Static{Schema: s}
	}
	settings := schemasync.Options{Include: options.Include, Exclude: options.Exclude}
	if options.Progress != nil {
		settings.Progress = func(p schemasync.Progress) { options.Progress(p.Doing, p.Rows, p.Done) }
	}
	buffered := bufio.NewWriterSize(file, 64<<10)
	notes, err := schemasync.Dump(ctx, buffered, source, dumper, settings)
	if err == nil {
		err = buffered.Flush()
	}
	if err != nil {
		return nil, err
	}
	return &spreadsheetdb.Exported{Notes: notes}, file.Commit()
}
