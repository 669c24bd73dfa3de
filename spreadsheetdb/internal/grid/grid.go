// Package grid is what the file formats have in common: a book of sheets whose
// rows are raw cells, the limits on them, date serials, and the escapes that
// make an export lossless.
package grid

import (
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Book is the sheets of one file or folder.
type Book struct {
	Sheets []*Sheet
	// Areas holds the Excel tables and the named ranges.
	Areas []Area
	// Skipped names what else the file has, that is not a sheet.
	Skipped []string
	// Closers are the files that the sheets read from.
	Closers []io.Closer
}

// Close releases the book's files.
func (b *Book) Close() error {
	var err error
	for _, closer := range b.Closers {
		err = errors.Join(err, closer.Close())
	}
	b.Closers = nil
	return err
}

// CheckRoom refuses one more sheet if the book is at the limit.
func (b *Book) CheckRoom() error {
	if len(b.Sheets)+len(b.Skipped) >= MaxSheets {
		return ErrSheets
	}
	return nil
}

// Area is a part of a sheet that has a name of its own.
type Area struct {
	Name, Sheet string
	Range
	// IsTable marks an Excel table. Its first row is its header unless NoHeader is set, and with HasTotals its last is no data.
	IsTable, NoHeader, HasTotals bool
}

// Shape says how a format lays out its rows.
type Shape uint8

// The shapes.
const (
	// Cells is a spreadsheet: a row ends at its last filled cell.
	Cells Shape = iota
	// Fields is delimited text: every cell is text, and a row has a length.
	Fields
	// Lists is JSON or YAML rows that are lists, after a header row.
	Lists
	// Objects is JSON or YAML rows that name their own columns.
	Objects
)

// Sheet is one table's rows, as the file has them.
type Sheet struct {
	Name string
	// File is the file that holds the sheet, as the user named it.
	File  string
	Shape Shape
	// Keys names the columns of a sheet of [Objects].
	Keys []string
	// Types gives the type of each of the Keys, in a format that stores them. The cells are then values of those types.
	Types []schema.Type
	// Nameless marks a sheet that has only its file's name.
	Nameless bool
	// Path is set for rows that lie deeper in JSON or YAML than a workbook's do: `data.orders`.
	Path string
	// Optional marks a sheet that is read only if it is asked for.
	Optional bool
	// Punctuation is that of a sheet of [Fields].
	Punctuation Punctuation
	// Costly marks a sheet that is slower to parse again than to spool.
	Costly bool
	// OwnNulls marks a sheet whose parser has applied the user's words for NULL.
	OwnNulls bool
	Epoch    Epoch
	// Size weighs the sheet against the others of its book.
	Size int64
	// Open starts a pass over the rows.
	Open func(ctx context.Context, pass Pass) (Cursor, error)
}

// Punctuation is how delimited text is written.
type Punctuation struct {
	Delimiter    string
	DecimalComma bool
}

// Semicolons reports the delimiter of the countries that write a decimal comma.
func (p Punctuation) Semicolons() bool { return p.Delimiter == ";" }

// Pass says how the rows are wanted.
type Pass struct {
	// Numbers marks the columns, from 0, in which a number is a number even if
	// its style is a date's.
	Numbers []bool
}

// Cursor is one pass over a sheet.
type Cursor interface {
	// Next returns a row and its number from 1, or io.EOF. An empty cell is
	// NULL, and an empty row may be left out. The slice is the caller's until
	// the next call.
	Next() (line int64, cells []row.Value, err error)
	// Progress is how much has been read, from 0 to 1.
	Progress() float64
	// Merged lists the merged ranges, once Next has returned io.EOF.
	Merged() []Range
	Close() error
}

// Range is a rectangle of cells. Rows and columns count from 1.
type Range struct {
	Top, Bottom int64
	Left, Right int
}

// String is `B2:C4`.
func (r Range) String() string { return CellName(r.Left, r.Top) + ":" + CellName(r.Right, r.Bottom) }

// Has reports whether a cell is in the range.
func (r Range) Has(line int64, column int) bool {
	return r.Top <= line && line <= r.Bottom && r.Left <= column && column <= r.Right
}

// CellName is `B2` for column 2 of row 2.
func CellName(column int, line int64) string {
	return (&row.Origin{Cells: []int{column}}).Place(line, 0).Cell
}

// Each calls do with every row of the cursor until it returns false.
func Each(ctx context.Context, cursor Cursor, do func(line int64, cells []row.Value) (bool, error)) error {
	for count := 0; ; count++ {
		if count%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		line, cells, err := cursor.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if more, err := do(line, cells); err != nil || !more {
			return err
		}
	}
}

// Put sets the cell in a column, from 0, lengthening the row with NULLs.
func Put(cells []row.Value, column int, v row.Value) []row.Value {
	for len(cells) < column {
		cells = append(cells, row.Value{})
	}
	if column == len(cells) {
		return append(cells, v)
	}
	cells[column] = v
	return cells
}

// NoResult is why a formula that was saved without its result cannot be used.
const NoResult = "is a formula with no saved result; open and save the file in a spreadsheet"

// FormulaError is a cell that shows an error such as #N/A.
func FormulaError(text string) row.Value { return row.NewInvalid(text, "is a formula error") }

// ColumnNumber is 28 for `AB`, and 0 for "".
func ColumnNumber(letters string) int {
	number := 0
	for _, letter := range letters {
		number = number*26 + int(letter-'A') + 1
	}
	return number
}
