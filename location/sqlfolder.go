package location

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/render/sqlfolder"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// exportSQLFolder writes the source's schema as a file of SQL for each table and object.
func exportSQLFolder(ctx context.Context, source dialect.Source, path string, options *ExportOptions) (*spreadsheetdb.Exported, error) {
	if !options.SchemaOnly {
		return nil, errors.New("a folder of SQL holds a schema and no rows; pass --schema-only, or export to one .sql file")
	}
	s, err := source.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	planner, err := Dialect(cmp.Or(options.Dialect, s.Engine, schema.SQLite))
	if err != nil {
		return nil, err
	}
	plan, err := schemasync.Create(ctx, s, planner, schemasync.Options{Include: options.Include, Exclude: options.Exclude})
	if err != nil {
		return nil, err
	}
	isPart := len(options.Include)+len(options.Exclude) > 0
	if err := sqlfolder.Write(path, plan, planner, sqlfolder.Options{Force: options.Force, KeepOthers: isPart}); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &spreadsheetdb.Exported{Notes: plan.Notes}, nil
}
