package spreadsheetdb

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

const (
	// longestSheet is Excel's limit, in UTF-16 units.
	longestSheet = 31
	// longestFile leaves room for an extension in 255 bytes, at three to a unit.
	longestFile = 75
)

// devices are the names that Windows keeps, with any extension.
var devices = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

// A sheetNamer gives out names that a format allows and that no reader confuses.
type sheetNamer struct {
	encoder encoder
	// taken holds folded names.
	taken map[string]bool
}

func newSheetNamer(e encoder) *sheetNamer {
	// Excel keeps History for itself.
	return &sheetNamer{encoder: e, taken: map[string]bool{schemasheet.Name: true, "history": e.IsSpreadsheet()}}
}

// nameAll names a sheet for each table. Those that can have their own names do.
func (n *sheetNamer) nameAll(tables []string) []string {
	sheets := make([]string, len(tables))
	for i, table := range tables {
		if n.legal(table, "") == table && n.take(table) {
			sheets[i] = table
		}
	}
	for i, table := range tables {
		if sheets[i] == "" {
			sheets[i] = n.name(table)
		}
	}
	return sheets
}

// name returns the free name that is nearest to the wanted one.
func (n *sheetNamer) name(wanted string) string {
	name := n.legal(wanted, "")
	for number := 2; !n.take(name); number++ {
		name = n.legal(wanted, fmt.Sprintf(" (%d)", number))
	}
	return name
}

func (n *sheetNamer) take(name string) bool {
	free := !n.taken[names.Fold(name)]
	n.taken[names.Fold(name)] = true
	return free
}

func (n *sheetNamer) legal(name, suffix string) string {
	forbidden, room := "", 0
	if n.encoder.IsSpreadsheet() {
		forbidden, room = `:\/?*[]'`, longestSheet
	} else if n.encoder.OneSheet {
		forbidden, room = `:\/?*"<>|`, longestFile
		name = strings.TrimLeft(strings.ReplaceAll(name, ".__", "_"), ".~")
		if devices.MatchString(name) {
			name = "_" + name
		}
	}
	if isReserved(name) {
		name = strings.TrimLeft(names.Fold(name), "_")
	}
	var kept []rune
	units := len(suffix)
	for _, r := range strings.TrimSpace(name) {
		if units += utf16.RuneLen(r); room > 0 && units > room {
			break
		}
		if strings.ContainsRune(forbidden, r) || !unicode.IsPrint(r) {
			r = '_'
		}
		kept = append(kept, r)
	}
	// A spreadsheet program would read _x0041_ as the letter A.
	name = strings.TrimSpace(string(kept))
	if n.encoder.IsSpreadsheet() {
		name = escapeLike.ReplaceAllString(name, "-$1")
	}
	return cmp.Or(name, "table") + suffix
}

var escapeLike = regexp.MustCompile(`_(x[[:xdigit:]]{4}_)`)
