package ods

import (
	"math"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// cell reads a cell that starts at a column, from 0, in a row that is repeated so
// many times. It returns how many columns the cell fills.
func (p *parser) cell(column int, rowRepeats int64) int {
	var v row.Value
	var formula []byte
	repeats, across, down := 1, 1, 1
	isText := true
	isError := false
	typed := false
	// What a merged range covers is not shown, and may be left from before.
	covered := len(p.Name) > len("table-cell")
	for _, a := range p.Attributes {
		switch string(a.Name) {
		case "value-type":
			typed = true
			isError = isError || string(a.Value) == "error"
			isText = isText && (string(a.Value) == "string" || string(a.Value) == "void")
		case "formula":
			formula = a.Value
		case "number-columns-repeated":
			repeats = p.count(a.Value)
		case "number-columns-spanned":
			across = p.count(a.Value)
		case "number-rows-spanned":
			down = p.count(a.Value)
		}
	}
	var unsaved string
	switch {
	case string(formula) == "of:=TRUE()" || string(formula) == "of:=FALSE()":
		// This is how LibreOffice saves a truth from Excel, as the number 1 or 0.
		v = row.NewBool(string(formula) == "of:=TRUE()")
	case !isText && !isError:
		v = p.storedValue()
	case !typed:
		unsaved = string(p.Decode(nil, formula))
	case !isError && len(p.Raw("string-value")) > 0:
		v = row.NewText(p.Attribute("string-value"))
	}
	if v.IsNull() {
		text, shown := p.paragraphs()
		switch {
		case isError:
			v = grid.FormulaError(string(text))
		case !shown && unsaved != "":
			v = row.NewInvalid(strings.TrimPrefix(unsaved, "of:"), grid.NoResult)
		case len(text) > 0:
			v = row.NewText(p.texts.Keep(text))
		}
	} else {
		p.SkipElement()
	}
	if across > 1 || down > 1 {
		p.stored.Merged = append(p.stored.Merged, grid.Range{
			Top: p.line + 1, Bottom: p.line + max(int64(down), rowRepeats), Left: column + 1, Right: column + across,
		})
	}
	switch {
	case v.IsNull() || covered:
	case column+repeats > grid.MaxColumns:
		p.Fail(grid.ErrTooWide)
	case repeats == 1 || p.repeat(int64(repeats-1)):
		for i := range repeats {
			p.cells = grid.Put(p.cells, column+i, v)
		}
	}
	return min(repeats, grid.MaxColumns)
}

// storedValue reads the attribute that holds a number, a truth, a date or a time.
func (p *parser) storedValue() row.Value {
	for _, a := range p.Attributes {
		var v row.Value
		var ok bool
		switch string(a.Name) {
		case "value":
			v, ok = grid.Double(a.Value)
		case "boolean-value":
			v = row.NewBool(string(a.Value) == "true")
			ok = string(a.Value) == "true" || string(a.Value) == "false"
		case "date-value":
			v, ok = grid.ParseMoment(p.texts.Keep(a.Value))
		case "time-value":
			v, ok = parseDuration(string(a.Value))
		default:
			continue
		}
		if !ok {
			return row.NewInvalid(string(p.Decode(nil, a.Value)), "is not what the cell's type says, or is out of range")
		}
		return v
	}
	return row.NewInvalid("", "is a cell that has a type but no value; the file is damaged")
}

// parseDuration reads a length of time such as PT09H30M00.5S or -P1DT2H.
func parseDuration(text string) (row.Value, bool) {
	rest, negative := strings.CutPrefix(text, "-")
	rest, ok := strings.CutPrefix(rest, "P")
	days, rest, _ := strings.Cut(rest, "T")
	seconds := 0.0
	for i, unit := range []string{"D", "H", "M", "S"} {
		from := &rest
		if i == 0 {
			from = &days
		}
		if digits, after, found := strings.Cut(*from, unit); found {
			n, err := strconv.ParseFloat(digits, 64)
			seconds += n * []float64{86400, 3600, 60, 1}[i]
			*from = after
			ok = ok && err == nil
		}
	}
	if !ok || days != "" || rest != "" || !(math.Abs(seconds) < 1e12) {
		return row.Value{}, false
	}
	if negative {
		seconds = -seconds
	}
	return grid.Elapsed(int64(math.Round(seconds*1000)) * 1000), true
}

// paragraphs reads the text of a cell, and reports whether it has any paragraph.
func (p *parser) paragraphs() (text []byte, shown bool) {
	text = p.text[:0]
	for depth := p.Depth; p.Within(depth); {
		if p.Is("p") || p.Is("h") {
			if shown {
				text = append(text, '\n')
			}
			text = p.paragraph(text)
			shown = true
		} else if p.Kind == xmlscan.Start { // a note or a drawing
			p.SkipElement()
		}
	}
	p.text = text
	return text, shown
}

func (p *parser) paragraph(text []byte) []byte {
	for depth := p.Depth; p.Within(depth); {
		switch {
		case p.Kind == xmlscan.Text:
			text = p.AppendText(text)
		case p.Is("s"):
			if spaces := p.count(p.Raw("c")); len(text)+spaces > grid.MaxCell {
				p.Fail(grid.ErrTooLong)
			} else if p.repeat(int64(spaces / 8)) {
				text = append(text, strings.Repeat(" ", spaces)...)
			}
		case p.Is("tab"):
			text = append(text, '\t')
		case p.Is("line-break"):
			text = append(text, '\n')
		case p.Is("annotation") || p.Is("ruby-text"):
			p.SkipElement()
		}
	}
	return text
}
