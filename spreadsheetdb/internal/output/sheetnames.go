package output

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

const (
	// LongestSheet is Excel's limit, in UTF-16 units.
	LongestSheet = 31
	// longestFile leaves room for an extension in 255 bytes, at three to a unit.
	longestFile = 75
)

// devices are the names that Windows keeps, with any extension.
var devices = grid.Pattern(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

// Namer gives out names that a format allows and that no reader confuses.
type Namer struct {
	format *format.Format
	// taken holds folded names.
	taken map[string]bool
}

// NewNamer returns a namer for a format.
func NewNamer(f *format.Format) *Namer {
	// Excel keeps History for itself.
	return &Namer{format: f, taken: map[string]bool{schemasheet.Name: true, "history": f.IsSpreadsheet()}}
}

// NameAll names a sheet for each table. Those that can have their own names do.
func (n *Namer) NameAll(tables []string) []string {
	sheets := make([]string, len(tables))
	for i, table := range tables {
		if n.legal(table, "") == table && n.Take(table) {
			sheets[i] = table
		}
	}
	for i, table := range tables {
		if sheets[i] == "" {
			sheets[i] = n.Name(table)
		}
	}
	return sheets
}

// Name returns the free name that is nearest to the wanted one.
func (n *Namer) Name(wanted string) string {
	name := n.legal(wanted, "")
	for number := 2; !n.Take(name); number++ {
		name = n.legal(wanted, fmt.Sprintf(" (%d)", number))
	}
	return name
}

// Take reserves a name, and reports whether it was free.
func (n *Namer) Take(name string) bool {
	free := !n.taken[names.Fold(name)]
	n.taken[names.Fold(name)] = true
	return free
}

func (n *Namer) legal(name, suffix string) string {
	forbidden := ""
	room := 0
	if n.format.IsSpreadsheet() {
		forbidden = `:\/?*[]'`
		room = LongestSheet
	} else if n.format.OneSheet {
		forbidden = `:\/?*"<>|`
		room = longestFile
		name = strings.TrimLeft(strings.ReplaceAll(name, ".__", "_"), ".~")
		if devices().MatchString(name) {
			name = "_" + name
		}
	}
	if reserved.Is(name) {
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
	if n.format.IsSpreadsheet() {
		name = escapeLike().ReplaceAllString(name, "-$1")
	}
	return cmp.Or(name, "table") + suffix
}

var escapeLike = grid.Pattern(`_(x[[:xdigit:]]{4}_)`)
