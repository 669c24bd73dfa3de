package spreadsheetdb_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/dialecttest"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

func memoryScratch() (spreadsheetdb.Scratch, error) { return sqlite.Memory() }

func TestTargetConformance(t *testing.T) {
	catalogs := map[string]func(*testing.T, string) [][]string{"book.xlsx": xlsxCatalog, "book": folderCatalog, "book.json": jsonCatalog}
	skip := map[string]string{"generated columns are computed, not loaded": "a workbook declares a generated column, and stores no " +
		"values for it"}
	for name, catalog := range catalogs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dialecttest.Run(t, dialecttest.Harness{Seeds: int(seedCount(10)), Skip: skip, New: func(t *testing.T) *dialecttest.Database {
				path := filepath.Join(t.TempDir(), name)
				return &dialecttest.Database{
					Backend: spreadsheetdb.NewTarget(path, memoryScratch),
					Catalog: func(t *testing.T) string {
						if _, err := os.Stat(path); err != nil {
							return ""
						}
						return catalogText(t, catalog(t, path))
					},
				}
			}})
		})
	}
}

// catalogText is the rows of `__schema`, without what says where the rows are kept.
func catalogText(t *testing.T, rows [][]string) string {
	var lines []string
	for _, cells := range rows[1:] {
		properties := map[string]any{}
		for i, cell := range cells {
			if rows[0][i] == "properties" && cell != "" {
				noError(t, json.Unmarshal([]byte(cell), &properties))
			} else if cell != "" {
				properties["column "+rows[0][i]] = cell
			}
		}
		for _, key := range []string{"sheet", "counter", "escapes"} {
			delete(properties, key)
		}
		if cells[0] != "metadata" {
			lines = append(lines, fmt.Sprint(properties))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func xlsxCatalog(t *testing.T, path string) [][]string {
	rows, err := openXlsx(t, path).GetRows("__schema")
	noError(t, err)
	return rows
}

func folderCatalog(t *testing.T, path string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(fileText(t, filepath.Join(path, "__schema.csv")))).ReadAll()
	noError(t, err)
	return rows
}

func jsonCatalog(t *testing.T, path string) [][]string {
	var book struct {
		Entries []struct {
			Type, Name string
			Properties json.RawMessage
		} `json:"__schema"`
	}
	noError(t, json.Unmarshal([]byte(fileText(t, path)), &book))
	rows := [][]string{{"type", "name", "properties"}}
	for _, entry := range book.Entries {
		rows = append(rows, []string{entry.Type, entry.Name, strings.TrimPrefix(string(entry.Properties), "null")})
	}
	return rows
}
