package location

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// workbookTarget merges and checks rows in a temporary SQLite file, which unlike
// a database in memory can be as large as the workbook.
func workbookTarget(path string) Target {
	return spreadsheetdb.NewTarget(path, func() (spreadsheetdb.Scratch, error) {
		folder, err := os.MkdirTemp("", "schemactl-scratch-")
		if err != nil {
			return nil, err
		}
		db, err := sqlite.Open(filepath.Join(folder, "scratch.sqlite"))
		if err != nil {
			return nil, errors.Join(err, os.Remove(folder))
		}
		return temporary{db, folder}, nil
	})
}

type temporary struct {
	*sqlite.DB
	folder string
}

func (t temporary) Close() error { return errors.Join(t.DB.Close(), os.RemoveAll(t.folder)) }
