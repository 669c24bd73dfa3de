package layout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/cells"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// A watcher looks, during a pass, for what the first rows could not show: notes and a total at the end, the header
// again, a second table, and values under no header.
type watcher struct {
	table  *Table
	active bool
	gaps   gapFinder
	// mostInNote is how many cells a note may have.
	mostInNote int

	// last is the line of the latest row, and lastData that of the latest that is no note.
	last, lastData int64
	// lastFull is the line of the latest row with more cells than a note.
	lastFull int64
	// lastPair holds the columns of the latest row of data if that is short and has two cells, and is otherwise zero.
	lastPair [2]int
	// afterHeading is set while all the rows since a blank one have had few cells.
	afterHeading bool
	// notes is the first line of the notes that the rows so far end with, or 0.
	notes int64
	// noteCount counts the rows of those notes, and dataCount the rows above them.
	noteCount, dataCount int
	// totals holds the lines of the first rows that are labelled as totals, and total the latest of them.
	totals []int64
	total  headRow
	// repeats holds the lines that say the header again.
	repeats []int64
	// second is the first line of another table, or 0, and beforeSecond the last line of this one.
	second, beforeSecond int64
	// strays holds the first line with a value in each column that has no name.
	strays map[int]int64
	beside bool
}

func newWatcher(t *Table) watcher {
	w := watcher{table: t, gaps: gapFinder{shape: t.Sheet.Shape, line: t.Header.Last}, strays: map[int]int64{}}
	w.active = t.Sheet.HasGrid() && !t.scanned && !t.Literal
	named := len(t.Names) - max(t.block.Left-1, 0)
	w.mostInNote = min(named/2, 2)
	return w
}

func (w *watcher) seeStray(line int64, column int) {
	if w.strays[column] == 0 && w.table.mayName(column) && !w.table.Literal {
		w.strays[column] = line
	}
}

func (w *watcher) see(line int64, values []row.Value, filled, beside bool) {
	w.beside = w.beside || beside
	afterGap := w.gaps.see(line, filled)
	// A range that has a last row says that all its rows are data.
	if !filled || w.table.Settings.Range.Bottom > 0 {
		return
	}
	w.last = line
	first := slices.IndexFunc(values, cells.IsFilled)
	short := countFilled(values[first:], w.mostInNote+1) <= w.mostInNote
	isTotal := isTotalLabel(values[first].Text())
	if short && w.lastFull > 0 && !isTotal && w.continuesNotes(line, values, afterGap) {
		w.notes = cmp.Or(w.notes, line)
		w.noteCount++
		return
	}
	afterNotes := w.notes > 0
	w.notes = 0
	w.dataCount += w.noteCount + 1
	w.noteCount = 0
	switch {
	case isTotal:
		const mostListed = 10
		w.total = newHeadRow(line, values, afterGap)
		if len(w.totals) < mostListed {
			w.totals = append(w.totals, line)
		}
	case first < len(w.table.Written) && values[first].Text() == w.table.Written[first] && w.isHeader(values):
		w.repeats = append(w.repeats, line)
	case (afterGap || afterNotes || w.afterHeading) && !short && w.lastFull > 0 && w.second == 0 && w.isOtherHeader(line, values):
		w.second = line
		w.beforeSecond = w.lastFull
	}
	w.afterHeading = short && (afterGap || w.afterHeading)
	w.lastData = line
	w.lastPair = [2]int{}
	if !short {
		w.lastFull = line
	} else if next := slices.IndexFunc(values[first+1:], cells.IsFilled); next >= 0 {
		w.lastPair = [2]int{first, first + 1 + next}
	}
}

// countFilled stops counting at a limit.
func countFilled(values []row.Value, limit int) int {
	count := 0
	for i := 0; i < len(values) && count < limit; i++ {
		if cells.IsFilled(values[i]) {
			count++
		}
	}
	return count
}

// isHeader reports whether a row says the header again. In a table with only words, that may be data.
func (w *watcher) isHeader(values []row.Value) bool {
	for column, name := range w.table.Written {
		if name != "" && (column >= len(values) || values[column].String() != name) {
			return false
		}
	}
	return w.isOtherHeader(0, values)
}

// isOtherHeader reports whether a row has words over all of the table's numbers and dates that it reaches.
func (w *watcher) isOtherHeader(line int64, values []row.Value) bool {
	withRow := append(rows{newHeadRow(line, values, false)}, w.table.head...)
	return withRow.isLabels() && withRow.hasEvidence() && (line == 0 || 2*withRow.evidence() >= len(withRow[0].columns))
}

var (
	// noteStart is how a note begins in the languages that statistics are most often published in.
	noteStart = grid.Pattern(`(?i)^([*†‡©#]|[-_=]{3}|(notes?|footnotes?|sources?|data sources?|quelle|hinweis|anmerkung(en)?|` +
		`fuente|fonte|notas?|bron|remarques?|källa|kilde|copyright)\s*(\(s\))?\s*[:.\d])`)
	// noteAfterGap is what also begins one, if a blank row sets it off.
	noteAfterGap = grid.Pattern(`(?i)^([(\[]\w{1,6}( \d+)?[)\]]|\w{1,2}[)/] ?\pL|\d{1,2}\.? \S+ \pL|[¹²³⁴⁵]|` +
		`(notes?|footnotes?|sources?|key|legend|symbols?|special values?|available flags|end of \w+)\b)|\pL.*[:.]$`)
)

// continuesNotes reports whether a row of one or two cells is a note, or follows one and has no value beside its label.
func (w *watcher) continuesNotes(line int64, values []row.Value, afterGap bool) bool {
	first := slices.IndexFunc(values, cells.IsFilled)
	if slices.ContainsFunc(values[first+1:], func(cell row.Value) bool { return cells.IsFilled(cell) && !cells.IsWord(cell) }) {
		return false
	}
	// Most short rows are ruled out without a closer look.
	if w.notes == 0 && !afterGap && !strings.ContainsAny(values[first].Text(), " :-_=") {
		return false
	}
	r := newHeadRow(line, values, afterGap)
	return (w.notes > 0 || w.isNote(r)) && !w.isLikeData(r)
}

// hasNotes reports whether the rows end with notes. A sheet that is mostly prose has none: that is what it holds.
func (w *watcher) hasNotes() bool {
	isTyped := func(column int) bool { return w.table.head.typed(column) > 0 }
	return w.notes > 0 && (w.noteCount <= w.dataCount || slices.ContainsFunc(w.table.head.used(), isTyped))
}

// isNote reports whether a row of one or two cells is a note, rather than a row of data with little in it.
func (w *watcher) isNote(r headRow) bool {
	const wordsInSentence = 4
	text := r.text()
	words := len(strings.Fields(text))
	if noteStart().MatchString(text) && (r.afterGap || words > 1) {
		return true
	}
	if !r.afterGap && words < 2*wordsInSentence {
		return false
	}
	// What the rows of data say in that column shows how long a sentence has to be.
	longest := 0
	for _, data := range w.table.head {
		if len(data.columns) > w.mostInNote {
			longest = max(longest, len(strings.Fields(data.cell(r.columns[0]).Text())))
		}
	}
	if !r.afterGap {
		return words > 2*longest && noteAfterGap().MatchString(text)
	}
	return noteAfterGap().MatchString(text) && (words > 1 || !strings.HasSuffix(text, ".")) || words >= wordsInSentence && words > longest
}

var totalLabels = []string{
	"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "gesamtsumme", "totale", "totaal", "totalt", "total général",
}

func isTotalLabel(text string) bool {
	text = cells.Trim(text)
	if len(text) < len("sum") || len(text) > len("total général :") {
		return false
	}
	// Nearly every row is ruled out by its first two letters.
	switch string([]byte{text[0] | 0x20, text[1] | 0x20}) {
	case "to", "su", "gr", "ge":
		return slices.Contains(totalLabels, strings.TrimRight(names.Fold(text), ": "))
	default:
		return false
	}
}
