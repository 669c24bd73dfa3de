package csv

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

const (
	sampleSize    = 32 << 10
	sampleRecords = 30
)

var (
	// Excel takes a first line such as `sep=;` as the delimiter.
	announcement = grid.Pattern(`^"?(?i:sep)=(.)"?[\r\n]`)
	jsonStart    = grid.Pattern(`^\s*(\[\s*)?\{\s*"[^"\n]*"\s*:`)
)

// detect completes the syntax from the start of the text.
func detect(sample string, whole bool, syntax Syntax) (Syntax, error) {
	firstLine, _, _ := strings.Cut(sample, "\n")
	switch match := announcement().FindStringSubmatch(sample[:min(len(sample), 16)]); {
	case strings.Count(firstLine[:min(len(firstLine), 8)], "\x00") > 1:
		return syntax, errors.New("line 1 has NUL bytes, as UTF-16 has; name the file's encoding, as in --encoding utf-16le")
	case syntax.Delimiter == "" && jsonStart().MatchString(sample):
		return syntax, errors.New("this is JSON, not delimited text; use --input-format json or jsonl")
	case match != nil:
		syntax.announced = true
		if syntax.Delimiter == "" {
			syntax.Delimiter = match[1]
		}
	}
	if syntax.Delimiter != "" {
		return pad(sample, whole, syntax), nil
	}
	best := syntax
	bestFit := []int{0, 0}
	best.Delimiter = syntax.Usual
	// Commas are the likeliest to be inside values, so they lose a tie.
	for _, syntax.Delimiter = range []string{"\t", ";", ",", "|"} {
		if !strings.Contains(sample, syntax.Delimiter) {
			continue
		}
		candidate := pad(sample, whole, syntax)
		if fit := fitOf(sample, whole, candidate); slices.Compare(fit, bestFit) > 0 {
			best = candidate
			bestFit = fit
		}
	}
	return best, nil
}

// pad notices text written as `id, name, price`, where the space belongs to the
// delimiter. The first two rows that are split must both have it, since in a
// title or a value it may be prose.
func pad(sample string, whole bool, syntax Syntax) Syntax {
	p := newParser(syntax)
	p.rest = sample
	p.final = whole
	for record, split := 0, 0; record < sampleRecords && split < 2; record++ {
		text := p.rest
		if _, err := p.record(); err != nil {
			break
		}
		text = text[:len(text)-len(p.rest)]
		if len(p.cells) > 1 {
			if split++; split == 1 {
				syntax.padded = !p.cells[1].IsNull() && (record == 0 || len(p.cells) > 2)
			}
			// Past a quote, a field may be the tail of a quoted one.
			for i := 1; i < len(p.cells) && strings.IndexByte(p.cells[i-1].Text(), p.Quote) < 0; i++ {
				cell := p.cells[i].Text()
				// A quote needs no space before it, once the header has shown the habit.
				syntax.padded = syntax.padded &&
					(cell == "" || cell[0] == ' ' || split > 1 && strings.Contains(text, p.Delimiter+string(p.Quote)+cell[:1]))
			}
		}
	}
	return syntax
}

// fitOf scores a syntax: by whether all rows have as many fields, by those with the commonest number,
// then the rows that are split at all, then that number. It is nil for a
// delimiter that is only inside some values.
func fitOf(sample string, whole bool, syntax Syntax) []int {
	p := newParser(syntax)
	p.rest = sample
	p.final = whole
	var widths []int
	var title string
	hasDigits := false
	setOff := false // a blank row follows what may be a title
	for len(widths) < sampleRecords {
		_, err := p.record()
		if errors.Is(err, errShort) && widths == nil {
			widths = append(widths, strings.Count(sample, syntax.Delimiter)+1) // a header longer than the sample
		}
		if err != nil {
			break
		}
		if len(p.cells) > 1 || strings.TrimSpace(p.cells[0].Text()) != "" {
			if widths == nil {
				title = p.cells[0].Text()
			}
			widths = append(widths, len(p.cells))
			hasDigits = hasDigits || len(widths) > 2 && slices.ContainsFunc(p.cells, startsWithDigit)
		} else if len(widths) > 0 && slices.Max(widths) == 1 {
			setOff = true
		}
	}
	counts := make(map[int]int)
	split, commonest := 0, 0
	for _, width := range widths {
		if width > 1 {
			split++
			if counts[width]++; counts[width] >= counts[commonest] {
				commonest = width
			}
		}
	}
	if split == 0 {
		return nil
	}
	// A first row that is not split is a title only above a regular table.
	regular := 2*counts[commonest] > len(widths)-slices.Index(widths, commonest) && (counts[commonest] > 1 || commonest > 2)
	// One word above lists of words is the header of one column.
	mayBeHeader := syntax.Delimiter == "|" || syntax.Delimiter == ";" && !hasDigits && len(strings.Fields(title)) < 3
	if widths[0] == 1 && (!regular || mayBeHeader && !setOff) {
		return nil
	}
	uniform := 0
	if len(widths) > 1 && counts[commonest] == len(widths) {
		uniform = 1
	}
	return []int{uniform, counts[commonest], split, commonest}
}

func startsWithDigit(cell row.Value) bool {
	return cell.Text() != "" && unicode.IsDigit(rune(cell.Text()[0]))
}
