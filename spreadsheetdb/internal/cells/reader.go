package cells

import (
	"cmp"
	"math"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
)

// Reader turns the cells of one column into values that mean the same in every country. The first value that can be
// read only one way shows the column's decimal mark or date order. If one that can be read two ways comes first, the
// rows ahead are asked.
type Reader struct {
	// Verbatim is set if every cell is its own value, so that [Reader.Read] need not be called.
	Verbatim bool
	// KeepsCodes refuses a number whose leading zero or plus sign would be lost.
	KeepsCodes bool

	kind   schema.Kind
	epoch  grid.Epoch
	number bool
	// moment is the kind of value in a column of dates or times.
	moment row.Kind
	// style is the mark or the order, or 0 while it is not known. given is set if the user chose it.
	style local.Style
	given bool
	// ask returns the style that the rows show, or 0. It is called once at most.
	ask func() local.Style
	// currency is the first currency sign in the column.
	currency string
}

// NewReader returns the reader for a column of a kind.
func NewReader(kind schema.Kind, epoch grid.Epoch, s *reading.Settings, ask func() local.Style) Reader {
	r := Reader{kind: kind, epoch: epoch, number: kind.IsNumber(), style: s.Order, ask: ask}
	switch kind {
	case schema.Date:
		r.moment = row.Date
	case schema.Time:
		r.moment = row.Time
	case schema.DateTime, schema.DateTimeTZ:
		r.moment = row.DateTime
	case schema.Boolean, schema.UUID, schema.JSON, schema.JSONB, schema.Interval:
	default:
		r.Verbatim = !r.number
	}
	if r.number {
		r.style = s.Mark
	}
	r.given = r.style != 0
	return r
}

// Read returns the value of a cell. One that it cannot improve on is left for [row.To] to convert or refuse.
func (r *Reader) Read(cell row.Value) row.Value {
	if cell.Kind() != row.Text {
		if r.moment != row.Null {
			return r.fromSerial(cell)
		}
		return r.fitDouble(cell)
	}
	text := Trim(cell.Text())
	switch {
	case text == "":
		return row.Value{}
	case r.number:
		if r.KeepsCodes && text[0] <= '0' && r.isCode(text) {
			return row.NewInvalid(cell.Text(), "would lose its leading zero or plus sign as a number; "+
				"use --widen to make the column text, or --leading-zeros drop")
		}
		switch n, scale, plain := grid.Plain(text); {
		case !plain, n == 0 && text[0] == '-', scale > 0 && r.style != local.Point:
			return r.fitDouble(r.readNumber(cell, text))
		case scale > 0:
			return r.fitDouble(row.NewDecimal(n, scale))
		default:
			return row.NewInt(n)
		}
	case r.moment != row.Null:
		if moment, ok := row.ParseTemporal(text); ok {
			return moment
		}
		return r.readDate(cell, text)
	case r.kind == schema.Boolean && (text == "true" || text == "false"):
		return row.NewBool(text == "true")
	case r.kind == schema.UUID:
		return row.NewText(text)
	default:
		return cell
	}
}

// isCode reports whether text is digits that a number would not give back, as a postcode or a telephone number is.
// Among fractions, a plus sign is only a sign.
func (r *Reader) isCode(text string) bool {
	marked := text[0] == '0' || text[0] == '+' && r.kind.IsInteger()
	return marked && len(text) > 1 && strings.Trim(text[1:], "0123456789") == ""
}

// fitDouble drops the digits that a program has printed beyond those that identify a double.
func (r *Reader) fitDouble(v row.Value) row.Value {
	if r.kind == schema.Float && v.Kind() == row.Decimal && !v.FitsFloat() && isPrintedDouble(v) {
		return row.NewFloat(v.Float())
	}
	return v
}

// fromSerial reads a spreadsheet's number that has no style to say it is a date.
func (r *Reader) fromSerial(cell row.Value) row.Value {
	isNumber := cell.Kind() == row.Int || cell.Kind() == row.Decimal || cell.Kind() == row.Float
	if isNumber && r.epoch != grid.NoEpoch && (r.moment != row.Time || cell.Float() < 1) {
		return r.epoch.Moment(cell, r.moment)
	}
	return cell
}

// shortened is how a spreadsheet saves a number of twelve digits or more as CSV.
var shortened = grid.Pattern(`^-?\d([.,]\d{1,5})?E\+1[1-9]$`)

func (r *Reader) readNumber(cell row.Value, text string) row.Value {
	if len(text) > 4 && text[len(text)-3] == '+' && r.kind.IsInteger() && shortened().MatchString(text) {
		return row.NewInvalid(cell.Text(),
			"is a long number that a spreadsheet has shortened, losing digits; format the column as text there, and save it again")
	}
	if number, ok := r.withMark(text); ok {
		return number
	}
	marks, number, same := local.Marks(text)
	switch {
	case marks == 0:
		return r.readAmount(cell, text)
	case text == "-0": // only a Float has a sign on its zero
		return row.NewFloat(math.Copysign(0, -1))
	case same:
		return number
	case r.choose(marks, local.AnyMark) == 0:
		return row.NewInvalid(cell.Text(), "may have a decimal mark or a thousands separator, and no value in the column shows which; "+
			"use --decimal point or --decimal comma")
	}
	if number, ok := r.withMark(text); ok {
		return number
	}
	return r.conflict(cell, "--decimal")
}

// readAmount reads a number with a currency sign, or a percentage.
func (r *Reader) readAmount(cell row.Value, text string) row.Value {
	bare, unit := local.CutUnit(text)
	if marks, _, _ := local.Marks(bare); unit == "" || marks == 0 {
		return cell
	}
	number := r.readNumber(cell, bare)
	switch {
	case number.Kind() == row.Invalid:
		return number
	case unit == "%":
		hundredth, _ := row.ParseDecimal(number.String() + "e-2")
		return cmp.Or(hundredth, cell)
	case unit == "¢" || r.currency != "" && r.currency != unit:
		return row.NewInvalid(cell.Text(), "is in another unit than the column's other amounts, which its number alone would not show")
	default:
		r.currency = unit
		return number
	}
}

// withMark reads a number with the column's decimal mark, if that is known.
func (r *Reader) withMark(text string) (row.Value, bool) {
	if r.style == 0 {
		return row.Value{}, false
	}
	if r.style == local.Point {
		if number, ok := grid.Exact(text); ok {
			return number, true
		}
	}
	return local.Number(text, r.style)
}

func (r *Reader) readDate(cell row.Value, text string) row.Value {
	date, ok := local.ParseDate(text)
	if !ok {
		return readClock(cell, text)
	}
	if date.ShortYear() && !r.given {
		return row.NewInvalid(cell.Text(), "has no four-digit year to show the order of its parts; use --date-order dmy, mdy or ymd")
	}
	if moment, ok := date.In(r.style); ok {
		return moment
	}
	orders, moment, same := date.Orders()
	switch {
	case orders == 0:
		return cell
	case same && !r.given:
		return moment
	case r.choose(orders, local.AnyOrder) == 0:
		return row.NewInvalid(cell.Text(), "may have the day or the month first, and no value in the column shows which; "+
			"use --date-order dmy or --date-order mdy")
	}
	if moment, ok := date.In(r.style); ok {
		return moment
	}
	return r.conflict(cell, "--date-order")
}

// readClock reads what is no date in a column of dates or times.
func readClock(cell row.Value, text string) row.Value {
	if moment, ok := row.ParseTemporal(local.Clock(text)); ok {
		return moment
	}
	if days, _, _ := strings.Cut(text, "."); len(days) == len("46000") && strings.Trim(text, "0123456789.") == "" {
		return row.NewInvalid(cell.Text(),
			"is not a date, though it may be a spreadsheet's serial number for one; format the column as dates there, and save it again")
	}
	return cell
}

// choose returns the column's style, given those of a family that a value allows.
func (r *Reader) choose(allowed, family local.Style) local.Style {
	switch {
	case r.style != 0:
	case allowed != family:
		r.style = allowed
	case r.ask != nil:
		r.style = r.ask()
		r.ask = nil
	}
	return r.style
}

func (r *Reader) conflict(cell row.Value, flag string) row.Value {
	style := map[local.Style]string{
		local.Point: "a decimal point", local.Comma: "a decimal comma",
		local.DayFirst: "the day first", local.MonthFirst: "the month first", local.YearFirst: "the year first",
	}[r.style]
	if r.given {
		return row.NewInvalid(cell.Text(), "does not have "+style+", as "+flag+" says")
	}
	return row.NewInvalid(cell.Text(),
		"does not have "+style+" like the values above it; make them agree, or say which is right with "+flag)
}
