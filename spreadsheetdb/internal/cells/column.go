package cells

import (
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
)

// Column is what has been seen in the cells of one column.
type Column struct {
	Settings *reading.Settings
	// Keys is set for a column that may be the primary key.
	Keys *KeySet

	traits traits
	// proven holds each mark and order that a value needs, and first the one of each that came first.
	proven, first local.Style
	// typed counts the numbers and dates, and words what is neither; word is the first of those.
	typed, words int64
	// commas counts the numbers with a decimal comma.
	commas int64
	// amounts counts the words that are numbers with a unit, for as long as all are.
	amounts  int64
	word     row.Value
	wordLine int64
}

// Surroundings is what a column's values may depend on besides each other.
type Surroundings struct {
	Sheet *grid.Sheet
	// Marks holds the decimal marks that the sheet's columns of fractions prove.
	Marks local.Style
}

// SurroundingsOf returns those of a sheet's columns.
func SurroundingsOf(sheet *grid.Sheet, columns []Column) Surroundings {
	s := Surroundings{Sheet: sheet}
	for i := range columns {
		if c := &columns[i]; c.only(numeric) && c.has(decimals) && !c.has(code) {
			s.Marks |= c.proven & local.AnyMark
		}
	}
	return s
}

// Add takes a cell that is not NULL.
func (c *Column) Add(line int64, cell row.Value) {
	const longestWord = 256
	r := readCell(cell, c.Settings)
	c.traits |= r.traits
	if r.traits&(numeric|day|dayAndClock|instant) != 0 {
		c.typed++
		if r.traits&(oneDecimal|moreDecimals) != 0 {
			c.commas++
		}
	} else if r.traits&word != 0 {
		c.words++
		if c.words == 1 {
			c.word = row.NewText(strings.Clone(cell.Text()[:min(len(cell.Text()), longestWord)]))
			c.wordLine = line
		}
		if c.amounts+1 == c.words {
			c.addAmount(cell.Text())
		}
	}
	if r.needs&^c.proven != 0 {
		c.prove(r.needs)
	}
	if c.Keys != nil && r.traits != 0 {
		c.Keys.add(cell, r)
	}
}

// addAmount learns the decimal mark from a number with a unit, which leaves an inferred column as text.
func (c *Column) addAmount(text string) {
	bare, unit := local.CutUnit(text)
	if unit == "" {
		return
	}
	if r := readText(bare, c.Settings); r.traits&numeric != 0 {
		c.amounts++
		c.traits |= r.traits & (eitherPoint | eitherComma)
		if r.needs != 0 {
			c.prove(r.needs)
		}
	}
}

func (c *Column) prove(style local.Style) {
	family := local.AnyOrder
	if style&local.AnyMark != 0 {
		family = local.AnyMark
	}
	if c.proven&family == 0 {
		c.first |= style
	}
	c.proven |= style
}

func (c *Column) has(t traits) bool { return c.traits&t != 0 }

// only reports whether the column has values, all of these sorts.
func (c *Column) only(t traits) bool { return c.has(sorts) && !c.has(sorts&^t) }

// HasOnlyNumbers reports whether no value is anything else, as a number with the style of a date is.
func (c *Column) HasOnlyNumbers() bool { return !c.has(sorts &^ numeric) }

// IsAmbiguous reports whether a value could be read in two ways, were it not for the others.
func (c *Column) IsAmbiguous() bool { return c.has(eitherPoint | eitherComma | eitherOrder) }

// ProvenMark returns the decimal mark of the first value that can be read only one way, or 0.
func (c *Column) ProvenMark() local.Style { return c.first & local.AnyMark }

// Mark returns the decimal mark, or 0 if the rows do not show it.
//
// Values that are all like 1.234 have a point, as programs write numbers, unless the rest of the sheet comes from a
// country of decimal commas. No program writes both 12 and 25.000, though.
func (c *Column) Mark(s Surroundings) local.Style {
	if c.ProvenMark() != 0 || c.has(eitherComma) {
		return c.ProvenMark()
	}
	amongCommas := s.Marks&local.Comma != 0 || s.Sheet.Punctuation.Semicolons() && s.Marks == 0
	if c.has(eitherPoint) && (amongCommas || c.has(bareWhole) && c.has(endsInZero) && s.Marks == 0) {
		return 0
	}
	return local.Point
}

// Order returns the order of the dates, or 0 if the rows do not show it.
func (c *Column) Order() local.Style { return c.first & local.AnyOrder }

// mayBeLists reports whether the commas may separate items. That is so of 2,10 beside 2,1, which would be one number,
// and of a few commas in a file that is itself separated by them. Semicolons come from a country of decimal commas.
func (c *Column) mayBeLists(s Surroundings) bool {
	if s.Sheet.Punctuation.Delimiter == "," && c.commas > 0 && (4*c.commas < c.typed || s.Marks&local.Point != 0) {
		return true
	}
	return c.has(endsInZero) && c.has(oneDecimal) && c.has(moreDecimals) && !s.Sheet.Punctuation.Semicolons()
}

// Kind returns the narrowest kind that holds every value without loss.
func (c *Column) Kind(s Surroundings) schema.Kind {
	quoted := c.has(spelled) && !s.Sheet.HasGrid() // JSON and YAML have numbers of their own
	mixed := c.proven&local.AnyMark == local.AnyMark || c.proven&local.AnyOrder == local.AnyOrder
	ambiguous := c.has(eitherPoint|eitherComma) && c.Mark(s) == 0 || c.has(eitherOrder) && c.Order() == 0 || c.mayBeLists(s)
	switch {
	case quoted, mixed, ambiguous, c.has(shortYear), c.has(doubtful) && !c.has(decimals), c.has(code):
		return schema.Text
	case c.only(numeric):
		return c.numberKind(c.Mark(s))
	case c.only(day):
		return schema.Date
	case c.only(day | dayAndClock):
		return schema.DateTime
	case c.only(nested) && !s.Sheet.HasGrid():
		return schema.JSON
	case c.only(truth):
		return schema.Boolean
	case c.only(clock):
		return schema.Time
	case c.only(instant):
		return schema.DateTimeTZ
	case c.only(identifier):
		return schema.UUID
	case c.only(binary):
		return schema.Blob
	default:
		return schema.Text
	}
}

func (c *Column) numberKind(mark local.Style) schema.Kind {
	// Data frames write whole numbers as 12.0. Of an id, no fraction is expected.
	fractional := c.has(fraction) || c.has(pointZero) && c.Keys == nil ||
		c.has(eitherPoint) && mark == local.Point || c.has(eitherComma) && mark == local.Comma
	switch {
	case !fractional:
		return schema.BigInt
	case c.has(beyondDouble):
		return schema.Decimal
	default:
		return schema.Float
	}
}

// WhyText explains a column of text that looks like numbers or dates, or returns "". It is at a position, from 0.
func (c *Column) WhyText(s Surroundings, position int) string {
	where := s.Sheet.Place(c.wordLine, position)
	where.File = ""
	switch {
	case c.has(code):
		return ""
	case c.amounts > 0:
		return fmt.Sprintf("%s in %s has a currency or percent sign, which a column of a numeric type would read", c.word.Quoted(), where)
	case c.words > 0 && c.typed > c.words:
		return fmt.Sprintf("%s in %s is not a number or a date like most of the column; correct it or, if it means no value, use --null",
			c.word.Quoted(), where)
	case c.only(numeric) && c.has(spelled) && !s.Sheet.HasGrid():
		return "its numbers are in quotes"
	case c.only(numeric) && c.proven&local.AnyMark == local.AnyMark:
		return "it has both decimal points and decimal commas"
	case c.only(numeric) && c.mayBeLists(s):
		return "its commas may separate the items of lists; if they are decimal marks, use --decimal comma"
	case c.only(numeric) && c.has(eitherPoint|eitherComma) && !c.has(doubtful):
		return "no value shows which is the decimal mark; use --decimal point or --decimal comma"
	case c.only(day|dayAndClock) && c.proven&local.AnyOrder == local.AnyOrder:
		return "some dates have the day first, and some the month"
	case c.only(day|dayAndClock) && c.has(eitherOrder|shortYear):
		return "no date shows the order of day, month and year; use --date-order dmy, mdy or ymd"
	case c.has(instant) && c.only(day|dayAndClock|instant):
		return "only some of its times have a zone"
	default:
		return ""
	}
}
