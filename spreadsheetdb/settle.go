package spreadsheetdb

import (
	"context"
	"math"
	"regexp"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
)

// glanceRows is how far a pass looks ahead to settle a column, before it takes
// the time to look at every row.
func (p *sheetPass) glanceRows() int64 {
	const fewest, most, cells = 200, 5000, 100_000
	return int64(min(max(cells/max(len(p.header.names), 1), fewest), most))
}

// A settler turns the cells of one column into values that mean the same in
// every country. The first value that can be read only one way sets the column's
// decimal mark or date order. If one that can be read two ways comes first, the
// rows ahead are asked.
type settler struct {
	ctx    context.Context
	pass   *sheetPass
	column int
	kind   schema.Kind
	// verbatim is set if every cell is its own value.
	verbatim, number bool
	// moment is the kind of value in a column of dates or times.
	moment row.Kind
	// style is the mark or the order, or 0 while it is not known.
	style local.Style
	// given is set if the user chose the style, and asked once the rows have been.
	given, asked bool
}

func newSettler(ctx context.Context, pass *sheetPass, column int, kind schema.Kind) settler {
	c := settler{ctx: ctx, pass: pass, column: column, kind: kind, number: kind.IsNumber()}
	switch kind {
	case schema.Date:
		c.moment = row.Date
	case schema.Time:
		c.moment = row.Time
	case schema.DateTime, schema.DateTimeTZ:
		c.moment = row.DateTime
	case schema.Boolean, schema.UUID, schema.JSON, schema.JSONB, schema.Interval:
	default:
		c.verbatim = !c.number
	}
	c.style = pass.sheet.settings.order
	if c.number {
		c.style = pass.sheet.settings.mark
	}
	c.given = c.style != 0
	return c
}

func (c *settler) settle(cell row.Value) row.Value {
	if cell.Kind() != row.Text {
		if c.moment != row.Null {
			return c.fromSerial(cell)
		}
		return cell
	}
	text := trim(cell.Text())
	switch {
	case text == "":
		return row.Value{}
	case c.number:
		if n, ok := grid.Integer(text); ok && (n != 0 || text[0] != '-') {
			return row.NewInt(n)
		}
		return c.settleNumber(cell, text)
	case c.moment != row.Null:
		if moment, ok := row.ParseTemporal(text); ok {
			return moment
		}
		return c.settleDate(cell, text)
	case c.kind == schema.Boolean && (text == "true" || text == "false"):
		return row.NewBool(len(text) == len("true"))
	case c.kind == schema.UUID:
		return row.NewText(text)
	default:
		return cell
	}
}

// fromSerial reads a spreadsheet's number that has no style to say it is a date.
func (c *settler) fromSerial(cell row.Value) row.Value {
	isNumber := cell.Kind() == row.Int || cell.Kind() == row.Decimal || cell.Kind() == row.Float
	if epoch := c.pass.sheet.Epoch; isNumber && epoch != grid.NoEpoch && (c.moment != row.Time || cell.Float() < 1) {
		return epoch.Moment(cell, c.moment)
	}
	return cell
}

// shortened is how a spreadsheet saves a number of twelve digits or more as CSV.
var shortened = regexp.MustCompile(`^-?\d([.,]\d{1,5})?E\+1[1-9]$`)

func (c *settler) settleNumber(cell row.Value, text string) row.Value {
	if len(text) > 4 && text[len(text)-3] == '+' && c.kind.IsInteger() && shortened.MatchString(text) {
		return row.NewInvalid(cell.Text(), "is a long number that a spreadsheet has shortened, losing digits; format the column as text there, and save it again")
	}
	if number, ok := c.withMark(text); ok {
		return number
	}
	marks, number, same := local.Marks(text)
	switch {
	case marks == 0:
		return cell
	case text == "-0": // only a Float has a sign on its zero
		return row.NewFloat(math.Copysign(0, -1))
	case same:
		return number
	case c.resolve(marks, local.AnyMark) == 0:
		return row.NewInvalid(cell.Text(), "may have a decimal mark or a thousands separator, and no value in the column shows which; use --decimal point or --decimal comma")
	}
	if number, ok := c.withMark(text); ok {
		return number
	}
	return c.conflict(cell, "--decimal")
}

// withMark reads a number with the column's decimal mark, if that is known.
func (c *settler) withMark(text string) (row.Value, bool) {
	if c.style == 0 {
		return row.Value{}, false
	}
	if c.style == local.Point {
		if number, ok := grid.Exact(text); ok {
			return number, true
		}
	}
	return local.Number(text, c.style)
}

func (c *settler) settleDate(cell row.Value, text string) row.Value {
	date, ok := local.ParseDate(text)
	if !ok {
		if moment, ok := row.ParseTemporal(local.Clock(text)); ok {
			return moment
		}
		if whole, _, _ := strings.Cut(text, "."); len(whole) == len("46000") && strings.Trim(text, "0123456789.") == "" {
			return row.NewInvalid(cell.Text(), "is not a date, though it may be a spreadsheet's serial number for one; format the column as dates there, and save it again")
		}
		return cell
	}
	if date.ShortYear() && !c.given {
		return row.NewInvalid(cell.Text(), "has no four-digit year to show the order of its parts; use --date-order dmy, mdy or ymd")
	}
	if moment, ok := date.In(c.style); ok {
		return moment
	}
	orders, moment, same := date.Orders()
	switch {
	case orders == 0:
		return cell
	case same && !c.given:
		return moment
	case c.resolve(orders, local.AnyOrder) == 0:
		return row.NewInvalid(cell.Text(), "may have the day or the month first, and no value in the column shows which; use --date-order dmy or --date-order mdy")
	}
	if moment, ok := date.In(c.style); ok {
		return moment
	}
	return c.conflict(cell, "--date-order")
}

// resolve returns the column's style, given those of a family that a value allows.
func (c *settler) resolve(allowed, family local.Style) local.Style {
	switch {
	case c.style != 0:
	case allowed != family:
		c.style = allowed
	case !c.asked:
		c.asked = true
		for _, limit := range []int64{c.pass.glanceRows(), math.MaxInt64} {
			v := c.pass.survey(c.ctx, limit)
			if v == nil {
				break
			}
			c.style = v.order(c.column)
			if c.number {
				c.style = v.mark(c.column)
			}
			// A glance that did not reach the value knows nothing about it.
			if c.style != 0 && (!v.partial || v.columns[c.column].traits&(eitherPoint|eitherOrder|eitherComma) != 0 || v.columns[c.column].proven != 0) {
				break
			}
		}
	}
	return c.style
}

func (c *settler) conflict(cell row.Value, flag string) row.Value {
	style := map[local.Style]string{
		local.Point: "a decimal point", local.Comma: "a decimal comma",
		local.DayFirst: "the day first", local.MonthFirst: "the month first", local.YearFirst: "the year first",
	}[c.style]
	if c.given {
		return row.NewInvalid(cell.Text(), "does not have "+style+", as "+flag+" says")
	}
	return row.NewInvalid(cell.Text(), "does not have "+style+" like the values above it; make them agree, or say which is right with "+flag)
}

// survey returns what at least so many rows hold, or nil if they cannot be read.
func (p *sheetPass) survey(ctx context.Context, limit int64) *survey {
	s, glanceRows := p.sheet, p.glanceRows()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// Only the survey of an inference is there before the first pass. Any other
	// must not stand in for a glance, or a later pass could read differently.
	if known := s.surveyed; known != nil && known.header.line == p.header.line && len(known.columns) == len(p.header.names) &&
		(s.guessed != nil || limit > glanceRows) {
		return known
	}
	if p.glance != nil && (limit == glanceRows || !p.glance.partial) {
		return p.glance
	}
	v := newSurvey(s, p.header)
	if p.err = v.run(ctx, limit); p.err != nil {
		return nil
	}
	if limit == glanceRows {
		p.glance = v
	} else if s.guessed == nil {
		s.surveyed = v
	}
	return v
}
