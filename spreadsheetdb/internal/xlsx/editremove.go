package xlsx

import (
	"errors"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/row"
)

// removalBudget bounds the rows removed times the workbook's inflated size, since
// every cell is visited for each.
const removalBudget = 8 << 30

// Remove deletes some lines, and some columns numbered from 1. Formulas and notes
// follow the cells that move. Where that would take too long, or could split an
// array formula, the cells are emptied instead.
func (s *SheetEditor) Remove(lines []int64, columns []int) {
	if len(lines)+len(columns) == 0 || s.err != nil {
		return
	}
	r := &removal{sheet: s.name, lines: slices.Sorted(slices.Values(lines))}
	for _, column := range slices.Sorted(slices.Values(columns)) {
		r.columns = append(r.columns, int64(column))
	}
	e := s.editor
	e.stale = true
	if !e.arrays && uint64(len(lines)+len(columns))*e.inflated <= removalBudget {
		s.try(s.closeUp(r))
	} else {
		s.try(s.empty(r))
	}
}

func (s *SheetEditor) closeUp(r *removal) error {
	e, all := s.editor, s.editor.allFormulas()
	moved, err := r.follow(all)
	if err != nil {
		return err
	}
	err = errors.Join(e.setFormulas(all, true), s.moveNotes(r.move))
	for _, line := range slices.Backward(r.lines) {
		err = errors.Join(err, s.file.RemoveRow(s.name, int(line)))
	}
	for _, column := range slices.Backward(r.columns) {
		err = errors.Join(err, s.file.RemoveCol(s.name, row.ColumnLetters(int(column))))
	}
	s.width, s.height = s.width-len(r.columns), s.height-len(r.lines)
	return errors.Join(err, e.setFormulas(moved, false))
}

func (s *SheetEditor) empty(r *removal) error {
	if _, err := r.follow(s.editor.allFormulas()); err != nil {
		return err
	}
	err := s.moveNotes(func(cell Cell) (Cell, bool) {
		_, stays := r.move(cell)
		return cell, stays
	})
	for line := range int64(s.height) {
		for column := range s.width {
			cell := Cell{line + 1, column + 1}
			if _, stays := r.move(cell); !stays {
				err = errors.Join(err, s.file.SetCellDefault(s.name, cell.String(), ""))
			}
		}
	}
	return err
}

// moveNotes does what excelize leaves undone when cells move.
func (s *SheetEditor) moveNotes(move func(Cell) (to Cell, stays bool)) error {
	notes, err := s.file.GetComments(s.name)
	var moved []excelize.Comment
	for _, note := range notes {
		if to, stays := move(ParseCell(note.Cell)); !stays || to != ParseCell(note.Cell) {
			err = errors.Join(err, s.file.DeleteComment(s.name, note.Cell))
			if stays {
				note.Cell, note.Width, note.Height = to.String(), noteWidth, 5*noteLine
				moved = append(moved, note)
			}
		}
	}
	for _, note := range moved {
		err = errors.Join(err, s.file.AddComment(s.name, note))
	}
	return err
}

// RemoveSheets deletes sheets, unless a formula elsewhere reads one.
func (e *Editor) RemoveSheets(sheets []string) error {
	e.removed = append(e.removed, sheets...)
	for _, sheet := range sheets {
		if _, err := (&removal{sheet: sheet, whole: true}).follow(e.allFormulas()); err != nil {
			return err
		}
	}
	return nil
}
