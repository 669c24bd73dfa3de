package location

import (
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// workbookTarget merges and checks rows in a throwaway SQLite database. That can
// be as large as the workbook, and has no name that a kill would leave behind.
func workbookTarget(path string) Target {
	return spreadsheetdb.NewTarget(path, func() (spreadsheetdb.Scratch, error) { return sqlite.Memory() })
}
