package step

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// TypeName spells a type as a `__schema` sheet does: `integer`, `decimal(10,2)`.
type TypeName string

func (n TypeName) parse() (schema.Type, error) { return spreadsheetdb.ParseType(string(n)) }

// Validate checks the spelling.
func (n TypeName) Validate() error {
	_, err := n.parse()
	return err
}

// Cast gives columns other types. As in a load, nothing is cut, rounded or guessed.
type Cast []Conversion

// Conversion is the cast of one column.
type Conversion struct {
	Column  string   `setting:"key"`
	Type    TypeName `setting:"short,required"`
	Format  string   `help:"How dates and times are written, such as DD/MM/YYYY hh:mm:ss."`
	Invalid string   `enum:"error,null" help:"What becomes of a value that does not convert; it is an error if omitted."`
}

// Pure implements the optional method of [Step].
func (Cast) Pure() bool { return true }

// Validate implements the optional method of [Step].
func (c Cast) Validate() error {
	var problems []error
	for _, conversion := range c {
		t, err := conversion.Type.parse()
		if err == nil && conversion.Format != "" {
			_, err = layoutOf(conversion.Format, t)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// Plan implements [Step].
func (c Cast) Plan(_ context.Context, t *Table) (Transform, error) {
	conversions := make([]conversion, len(c))
	for i, cast := range c {
		var err error
		if conversions[i], err = cast.plan(t); err != nil {
			return nil, err
		}
	}
	return eachRow(func(r *Row, out *Output) bool {
		for i, cast := range c {
			if f := conversions[i].field; cast.Invalid == "null" && r.Get(f).Kind() == row.Invalid {
				r.Set(f, row.Value{})
			}
		}
		return out.pass.convert(r, conversions)
	}), nil
}

func (c Conversion) plan(t *Table) (conversion, error) {
	to, err := c.Type.parse()
	if err != nil {
		return conversion{}, err
	}
	s, err := t.need(c.Column)
	if err != nil {
		return conversion{}, err
	}
	// The source is asked for the new type, so that it reads local forms of numbers and dates.
	convert := row.To(to)
	ask := to
	if c.Format != "" {
		layout, err := layoutOf(c.Format, to)
		if err != nil {
			return conversion{}, err
		}
		convert = parseTime(c.Format, layout, to).Then(convert)
		ask = schema.Type{Kind: schema.Text}
	}
	t.read(s, ask, true)
	strict := convert
	if c.Invalid == "null" {
		convert = func(v row.Value) (row.Value, error) {
			if converted, err := strict(v); err == nil {
				return converted, nil
			}
			return row.Value{}, nil
		}
	}
	f, err := t.Declare(c.Column, to)
	return conversion{f, convert}, err
}

// layoutOf turns a format as spreadsheets spell it into Go's.
func layoutOf(format string, t schema.Type) (string, error) {
	if !t.Kind.IsTemporal() {
		return "", fmt.Errorf("a format is for dates and times, not for %s", t)
	}
	hour := "15"
	has := func(part string) bool { return strings.Contains(format, part) }
	if has("AM") {
		hour = "3"
	}
	if t.Kind != schema.Time && (!has("YY") || !strings.Contains(strings.ReplaceAll(format, "AM", ""), "M") || !has("D")) ||
		t.Kind == schema.Time && !has("h") || strings.ContainsAny(format, "0123456789") {
		return "", fmt.Errorf("%q is not a format for %s: spell it with YYYY, MM, DD, hh, mm and ss", format, t)
	}
	// Without separators between them, the parts need all their digits.
	month := "1"
	day := "2"
	if has("YM") || has("MD") || has("DM") || has("MY") {
		month = "01"
		day = "02"
	}
	return strings.NewReplacer("YYYY", "2006", "YY", "06", "MMMM", "January", "MMM", "Jan", "AM", "PM", "MM", month, "M", "1",
		"DD", day, "D", "2", "hh", hour, "HH", hour, "h", hour, "mm", "04", "ss", "05", "Z", "Z07:00").Replace(format), nil
}

func parseTime(format, layout string, t schema.Type) row.Converter {
	mismatch := fmt.Errorf("does not have the format %s", format)
	return func(v row.Value) (row.Value, error) {
		if v.Kind() >= row.Date && v.Kind() <= row.Instant {
			return v, nil
		}
		text := strings.TrimSpace(v.String())
		moment, err := time.Parse(layout, text)
		switch {
		case err != nil:
			// A sheet's true date cells arrive in this form, among the typed ones.
			if iso, ok := row.ParseTemporal(text); ok && !strings.HasPrefix(format, "YYYY-D") {
				return iso, nil
			}
			return v, mismatch
		case t.Kind == schema.Time:
			return row.NewTemporal(row.Time, row.NewDateTime(moment).SinceMidnight()), nil
		case t.Kind == schema.Date:
			return row.NewDateTime(moment), nil
		default:
			return row.NewInstant(moment), nil
		}
	}
}
