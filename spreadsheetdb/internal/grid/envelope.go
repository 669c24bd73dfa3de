package grid

import (
	"slices"
	"strings"
)

// MaxEnvelope is how many maps deep a list of records is looked for.
const MaxEnvelope = 8

// WholeFile is the path of a sheet whose one row is the whole of a file.
const WholeFile = "."

// Envelope gathers the sheets of JSON or YAML, whose lists of records may lie inside other values, as in the reply of
// a web service. The zero value is ready.
type Envelope struct {
	// depths holds how many maps each sheet is inside.
	depths map[*Records]int
}

// NewRecords adds a sheet at the end of a path of keys.
func (e *Envelope) NewRecords(book *Book, store *Store, path []string) *Records {
	r := NewRecords(book, store, path[len(path)-1], false)
	if len(path) > 1 {
		r.sheet.Path = strings.Join(path, ".")
	}
	if e.depths == nil {
		e.depths = map[*Records]int{}
	}
	e.depths[r] = len(path)
	return r
}

// Finish leaves the lists that lie deeper than the outermost with rows to be asked for, and names them as skipped.
func (e *Envelope) Finish(book *Book) {
	outermost := MaxEnvelope
	for r, depth := range e.depths {
		if r.Len() > 0 {
			outermost = min(outermost, depth)
		}
	}
	for r, depth := range e.depths {
		r.sheet.Optional = depth > outermost
	}
	for _, sheet := range book.Sheets {
		if sheet.Optional {
			book.Skipped = append(book.Skipped, sheet.Path)
		}
	}
}

// IsOneRecord reports whether the file is better read as a single row: it has values, and no list that could be a table.
func (e *Envelope) IsOneRecord(book *Book) bool {
	for r, depth := range e.depths {
		if r.Len() > 0 || depth == 1 {
			return false
		}
	}
	return slices.ContainsFunc(book.Skipped, func(path string) bool { return len(e.depths) == 0 || !strings.Contains(path, ".") })
}

// NewRecord empties a book, and adds the sheet for a file that is a single row.
func NewRecord(book *Book, store *Store) *Records {
	book.Sheets = nil
	book.Skipped = nil
	r := NewRecords(book, store, "", true)
	r.sheet.Path = WholeFile
	return r
}

// Search calls look for the value at a path. If that finds no sheet, the value is named as skipped, rather than its parts.
func Search(book *Book, path []string, look func() error) error {
	sheets := len(book.Sheets)
	skipped := len(book.Skipped)
	err := look()
	if len(book.Sheets) == sheets {
		book.Skipped = append(book.Skipped[:skipped], strings.Join(path, "."))
	}
	return err
}
