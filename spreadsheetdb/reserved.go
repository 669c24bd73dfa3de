package spreadsheetdb

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/roundtrip"
)

// The sheet of a report, and the columns that say why a row was rejected.
const (
	problemsSheet = "__problems"
	reasonColumn  = "__reason"
	sourceColumn  = "__source"
)

// isReserved reports whether a sheet or a header is bookkeeping that an export,
// a report or a file of rejects has added. A load passes over it.
func isReserved(name string) bool {
	return strings.HasPrefix(name, "__schemactl") || slices.Contains([]string{roundtrip.Sheet, problemsSheet, reasonColumn, sourceColumn}, name)
}
