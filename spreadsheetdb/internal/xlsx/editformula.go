package xlsx

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/row"
)

// When it removes a row, excelize respells every formula, and points a reference
// to that row at the one above. So the formulas are lifted out of the workbook
// first, follow the cells here, and are put back at the end.

// formulas holds those of one sheet.
type formulas map[Cell]string

// allFormulas returns those of the sheets that stay.
func (e *Editor) allFormulas() map[string]formulas {
	all := map[string]formulas{}
	for _, sheet := range e.file.GetSheetList() {
		if e.hasFormulas && !slices.Contains(e.removed, sheet) {
			all[sheet] = e.formulasIn(sheet)
		}
	}
	return all
}

// setFormulas writes the formulas to their cells or, with lift, takes them out.
func (e *Editor) setFormulas(all map[string]formulas, lift bool) (err error) {
	if e.file.CalcChain != nil {
		e.file.CalcChain.C = nil // it is searched for every cell, and spreadsheets rebuild it
	}
	for sheet, inSheet := range all {
		for cell, formula := range inSheet {
			if lift {
				formula = ""
			}
			err = errors.Join(err, e.file.SetCellFormula(sheet, cell.String(), formula))
		}
	}
	return err
}

func (e *Editor) formulasIn(sheet string) formulas {
	found := formulas{}
	rows, _ := e.file.GetRows(sheet) // a chart sheet has none
	for r, cells := range rows {
		for c := range cells {
			cell := Cell{int64(r + 1), c + 1}
			if formula, _ := e.file.GetCellFormula(sheet, cell.String()); formula != "" {
				found[cell] = formula
			}
		}
	}
	return found
}

// A removal is of some lines or some columns of a sheet, in order, or of all of it.
type removal struct {
	sheet   string
	lines   []int64
	columns []int64
	whole   bool
}

// span returns what is left of a run of lines or columns, which may be nothing.
func span(removed []int64, first, last int64) (from, to int64) {
	before, _ := slices.BinarySearch(removed, first)
	through, _ := slices.BinarySearch(removed, last+1)
	return first - int64(before), last - int64(through)
}

// move returns where a cell of the sheet goes, unless it is removed.
func (r *removal) move(cell Cell) (Cell, bool) {
	line, lineEnd := span(r.lines, cell.Line, cell.Line)
	column, columnEnd := span(r.columns, int64(cell.Column), int64(cell.Column))
	return Cell{line, int(column)}, line == lineEnd && column == columnEnd && !r.whole
}

// follow returns the formulas as they are after the removal. It refuses to leave
// one with nothing to read.
func (r *removal) follow(all map[string]formulas) (map[string]formulas, error) {
	moved := map[string]formulas{}
	for _, sheet := range slices.Sorted(maps.Keys(all)) {
		moved[sheet] = formulas{}
		for _, cell := range slices.SortedFunc(maps.Keys(all[sheet]), Cell.compare) {
			to, stays := cell, true
			if sheet == r.sheet {
				to, stays = r.move(cell)
			}
			if !stays {
				continue
			}
			formula, lost := r.rewrite(sheet, all[sheet][cell])
			if lost != "" {
				return nil, fmt.Errorf("%s!%s: the formula =%s reads %s, which would be deleted; change the formula first", sheet, cell, all[sheet][cell], lost)
			}
			moved[sheet][to] = formula
		}
	}
	return moved, nil
}

const (
	columnPattern, linePattern = `\$?[A-Z]{1,3}`, `\$?\d+`
	cellPattern                = columnPattern + linePattern
	sheetPattern               = `(?:'(?:[^']|'')+'|[\pL\pN_.]+)!`
)

var (
	// formulaToken is a text, something in brackets with any sheet of another
	// workbook after it, a reference with its sheet, or a word. A reference that
	// runs on, as in LOG10( or A1_rate, is a name.
	formulaToken = regexp.MustCompile(`"(?:[^"]|"")*"|\[[^\]]*\](?:[\pL\pN_.]+![$\w:]+)?|` +
		`(` + sheetPattern + `)?(` + cellPattern + `(?::` + cellPattern + `)?|` + columnPattern + `:` + columnPattern + `|` + linePattern + `:` + linePattern + `)([\pL\pN_.]*\(?)|` +
		`(?:` + sheetPattern + `)?[\pL\pN_.]+`)
	referenceEnd = regexp.MustCompile(`^(\$??)([A-Z]*)(\$?)(\d*)$`)
)

// rewrite adjusts a formula of a sheet, or returns a reference of which nothing is left.
func (r *removal) rewrite(sheet, formula string) (rewritten, lost string) {
	rewritten = formulaToken.ReplaceAllStringFunc(formula, func(token string) string {
		parts := formulaToken.FindStringSubmatch(token)
		named := strings.TrimSuffix(parts[1], "!")
		if len(named) > 1 && named[0] == '\'' {
			named = strings.ReplaceAll(named[1:len(named)-1], "''", "'")
		}
		if parts[2] == "" || parts[3] != "" || !strings.EqualFold(cmp.Or(named, sheet), r.sheet) {
			return token
		}
		reference, ok := r.shrink(parts[2])
		if !ok {
			lost = token
		}
		return parts[1] + reference
	})
	return rewritten, lost
}

func (r *removal) shrink(reference string) (string, bool) {
	const columnAt, lineAt = 2, 4
	from, to, isRange := strings.Cut(reference, ":")
	first, last := referenceEnd.FindStringSubmatch(from), referenceEnd.FindStringSubmatch(cmp.Or(to, from))
	left := !r.whole
	if top, err := strconv.ParseInt(first[lineAt], 10, 64); err == nil {
		bottom, _ := strconv.ParseInt(last[lineAt], 10, 64)
		top, bottom = span(r.lines, min(top, bottom), max(top, bottom))
		first[lineAt], last[lineAt], left = strconv.FormatInt(top, 10), strconv.FormatInt(bottom, 10), left && top <= bottom
	}
	if start, err := excelize.ColumnNameToNumber(first[columnAt]); err == nil {
		end, _ := excelize.ColumnNameToNumber(last[columnAt])
		a, b := span(r.columns, int64(min(start, end)), int64(max(start, end)))
		first[columnAt], last[columnAt], left = row.ColumnLetters(int(a)), row.ColumnLetters(int(b)), left && a <= b
	}
	reference = strings.Join(first[1:], "")
	if isRange {
		reference += ":" + strings.Join(last[1:], "")
	}
	return reference, left
}
