// Package reserved names the sheets and the columns that are bookkeeping, and are never loaded.
package reserved

import (
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/roundtrip"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// The sheets of the schema, of an export's record and of a report, and the columns that say why a row was rejected.
const (
	Schema   = schemasheet.Name
	Record   = roundtrip.Sheet
	Problems = "__problems"
	Reason   = "__reason"
	Source   = "__source"
)

// Is reports whether an export, a report or a file of rejects has added a sheet or a header.
func Is(name string) bool {
	return strings.HasPrefix(name, "__schemactl") || name == Record || name == Problems || name == Reason || name == Source
}

// IsSchema reports whether a sheet is `__schema`.
func IsSchema(name string) bool { return names.Fold(name) == Schema }
