// Package formula reads the formulas of a spreadsheet: it finds and moves their references, and calculates those whose
// result is the same in every spreadsheet program.
package formula

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

const (
	columnPattern = `\$?[A-Z]{1,3}`
	linePattern   = `\$?\d+`
	cellPattern   = columnPattern + linePattern
	areaPattern   = cellPattern + `(?::` + cellPattern + `)?|` + columnPattern + `:` + columnPattern + `|` + linePattern + `:` + linePattern
	sheetPattern  = `(?:'(?:[^']|'')+'|[\pL\pN_.]+)!`
	textPattern   = `"(?:[^"]|"")*"`
	// bracketPattern is a part of an Excel table, or another workbook with any cell of it.
	bracketPattern = `\[(?:[^\[\]]|\[[^\]]*\])*\](?:[\pL\pN_.]+![$\w:]+)?`
	// tokenPattern is a text, something in brackets, a reference with its sheet, or a word. A reference that runs on, as
	// in LOG10( or A1_rate, is a word.
	tokenPattern = textPattern + `|` + bracketPattern + `|` +
		`(` + sheetPattern + `)?(` + areaPattern + `)([\pL\pN_.]*\(?)|(?:` + sheetPattern + `)?[\pL\pN_.]+\(?`
)

var (
	token  = grid.Pattern(tokenPattern)
	corner = grid.Pattern(`^(\$??)([A-Z]*)(\$?)(\d*)$`)
)

// A Corner is one end of a reference. Its column or its line is 0 where the reference spans all of them.
type Corner struct {
	Column int
	Line   int64
	// FixedColumn and FixedLine are the dollar signs.
	FixedColumn, FixedLine bool
}

// Reference is a cell or a rectangle of cells.
type Reference struct {
	// Sheet is "" for the formula's own.
	Sheet    string
	From, To Corner

	// prefix is the sheet as it is written, and paired is set if both corners are.
	prefix string
	paired bool
}

// ParseReference reads `B2`, `$B:$C` or `'My sheet'!B2:C4`.
func ParseReference(text string) (Reference, bool) {
	parts := token().FindStringSubmatch(text)
	if parts == nil || parts[0] != text || parts[2] == "" || parts[3] != "" {
		return Reference{}, false
	}
	from, to, paired := strings.Cut(parts[2], ":")
	r := Reference{From: parseCorner(from), To: parseCorner(cmp.Or(to, from)), prefix: parts[1], paired: paired}
	r.Sheet = strings.TrimSuffix(r.prefix, "!")
	if strings.HasPrefix(r.Sheet, "'") {
		r.Sheet = strings.ReplaceAll(r.Sheet[1:len(r.Sheet)-1], "''", "'")
	}
	if r.From.Column > r.To.Column {
		r.From.Column, r.To.Column = r.To.Column, r.From.Column
	}
	if r.From.Line > r.To.Line {
		r.From.Line, r.To.Line = r.To.Line, r.From.Line
	}
	return r, r.To.Column <= grid.MaxColumns && r.To.Line <= grid.MaxLines && r.Area().Top > 0
}

func parseCorner(text string) Corner {
	parts := corner().FindStringSubmatch(text)
	c := Corner{Column: grid.ColumnNumber(parts[2]), FixedColumn: parts[1] != "", FixedLine: parts[3] != ""}
	c.Line, _ = strconv.ParseInt(parts[4], 10, 64) // it is 0 if there are no digits
	return c
}

// String spells the reference.
func (r Reference) String() string {
	if r.paired {
		return r.prefix + r.From.spell() + ":" + r.To.spell()
	}
	return r.prefix + r.From.spell()
}

func (c Corner) spell() string {
	var text string
	if c.FixedColumn {
		text = "$"
	}
	if c.Column > 0 {
		text += row.ColumnLetters(c.Column)
	}
	if c.FixedLine {
		text += "$"
	}
	if c.Line > 0 {
		text += strconv.FormatInt(c.Line, 10)
	}
	return text
}

// Area returns the cells.
func (r Reference) Area() grid.Range {
	area := grid.Range{Top: r.From.Line, Bottom: r.To.Line, Left: r.From.Column, Right: r.To.Column}
	if area.Bottom == 0 {
		area.Top = 1
		area.Bottom = grid.MaxLines
	}
	if area.Right == 0 {
		area.Left = 1
		area.Right = grid.MaxColumns
	}
	return area
}

// Rewrite replaces each reference of a formula.
func Rewrite(formula string, change func(Reference) Reference) string {
	return token().ReplaceAllStringFunc(formula, func(text string) string {
		old, ok := ParseReference(text)
		if !ok {
			return text
		}
		if changed := change(old); changed != old {
			return changed.String()
		}
		return text
	})
}

// Shift returns a formula as it reads when it is copied so many lines down and columns to the right.
func Shift(formula string, lines int64, columns int) string {
	shift := func(c Corner) Corner {
		if c.Line > 0 && !c.FixedLine {
			c.Line = max(c.Line+lines, 1)
		}
		if c.Column > 0 && !c.FixedColumn {
			c.Column = max(c.Column+columns, 1)
		}
		return c
	}
	return Rewrite(formula, func(r Reference) Reference {
		r.From = shift(r.From)
		r.To = shift(r.To)
		return r
	})
}

var (
	thisRow = grid.Pattern(`[\pL\pN_.]+\[\[#This Row\],\[[^\]]*\]\]`)
	// indirect matches the functions whose results depend on more than the values of their arguments.
	indirect = grid.Pattern(`(?i)^(INDIRECT|OFFSET|ROW|COLUMN|CELL|GETPIVOTDATA|FORMULATEXT)\($`)
	constant = grid.Pattern(`(?i)^("|[\d.]|TRUE$|FALSE$)`)
	// threeD is a reference to a run of sheets.
	threeD = grid.Pattern(`[\pL_]\d*:[\pL\pN_.]+!|:[^']*'!`)
)

// Reads returns the cells that a formula in a line reads. It reports false if they cannot all be told, as with a name.
func Reads(formula string, line int64) ([]Reference, bool) {
	number := strconv.FormatInt(line, 10)
	formula = thisRow().ReplaceAllString(formula, number+":"+number)
	var found []Reference
	for _, text := range token().FindAllString(formula, -1) {
		r, isReference := ParseReference(text)
		switch {
		case isReference:
			found = append(found, r)
		case constant().MatchString(text):
		case !strings.HasSuffix(text, "(") || indirect().MatchString(text):
			return nil, false
		}
	}
	return found, !threeD().MatchString(formula)
}

// OnSheet returns the same cells of another sheet.
func (r Reference) OnSheet(name string) Reference {
	r.Sheet = name
	r.prefix = "'" + strings.ReplaceAll(name, "'", "''") + "'!"
	return r
}
