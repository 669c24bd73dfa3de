package xlsx

import (
	"errors"
	"iter"
	"strconv"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// A rewriting is a pass down a sheet in which cells are changed. Only the current row is in memory.
type rewriting struct {
	// pull gives the next old row, and ahead is one that has been pulled and not reached.
	pull  func() (*xmltree.Element, bool)
	stop  func()
	ahead *xmltree.Element

	current      *xmltree.Element
	line         int64
	passed       placeInRow
	columnStyles map[int]int
	// done holds the XML of the rows that have been passed, as one value each.
	done grid.RowEdits
	xml  []byte
}

// placeInRow is how many cells of a row have been passed, and the column of the last.
type placeInRow struct{ cells, column int }

// startRewriting allows calls of [worksheet.cell], from the top down.
func (w *worksheet) startRewriting() {
	r := &rewriting{columnStyles: map[int]int{}}
	r.pull, r.stop = iter.Pull(w.each)
	w.rewritings = append(w.rewritings, r)
}

func (w *worksheet) rewriting() *rewriting { return w.rewritings[len(w.rewritings)-1] }

// row returns the element of a line, or a new one if the sheet has none.
func (w *worksheet) row(line int64) *xmltree.Element {
	r := w.rewriting()
	if line < r.line {
		w.pack.fail(errors.New("the workbook is damaged: the rows of a sheet are out of order; open and save it in a spreadsheet"))
	}
	if line <= r.line {
		return r.current
	}
	w.pack.fail(r.leaveRow())
	r.line = line
	r.passed = placeInRow{}
	for more := true; more && (r.ahead == nil || lineOf(r.ahead) < line); {
		r.ahead, more = r.pull()
	}
	if r.ahead != nil && lineOf(r.ahead) == line {
		r.current = xmltree.Whole(r.ahead.AppendTo(nil))
	} else {
		r.current = newChild(w.root, "row", "r", strconv.FormatInt(line, 10))
	}
	return r.current
}

func (r *rewriting) leaveRow() error {
	if r.current == nil {
		return nil
	}
	r.xml = r.current.AppendTo(r.xml[:0])
	return r.done.Add(&grid.RowEdit{Line: r.line, Values: []row.Value{row.NewBytes(r.xml)}})
}

// endRewriting adds the change that puts the rewritten rows, and the new ones, in their places.
func (w *worksheet) endRewriting() {
	rewritten := w.rewriting()
	rewritten.stop()
	w.pack.fail(rewritten.leaveRow())
	w.changes = append(w.changes, func(next rowSink) rowSink {
		rows := rewritten.done.Cursor()
		more := rows.Next()
		return func(r *xmltree.Element) {
			replaced := false
			for ; more && (r == nil || rows.Row.Line <= lineOf(r)); more = rows.Next() {
				replaced = r != nil && rows.Row.Line == lineOf(r)
				next(xmltree.Whole([]byte(rows.Row.Values[0].Text())))
			}
			w.pack.fail(rows.Err)
			if !replaced {
				next(r)
			}
		}
	})
}

// close deletes the rewritten rows.
func (w *worksheet) close() (err error) {
	for _, r := range w.rewritings {
		err = errors.Join(err, r.done.Close())
	}
	return err
}
