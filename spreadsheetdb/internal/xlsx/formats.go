package xlsx

import (
	"context"
	"math"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// numberFormat is what a style makes of a number: 0 leaves it a number.
type numberFormat uint8

const (
	showsDate numberFormat = 1 << iota
	showsTime
	showsElapsed
)

func (f numberFormat) apply(number row.Value, epoch grid.Epoch) row.Value {
	switch {
	case f&showsElapsed != 0:
		millis := math.Round(number.Float() * row.MicrosPerDay / 1000)
		if !(math.Abs(millis) < 1e15) {
			return row.NewInvalid(number.String(), "is too large for a length of time")
		}
		return grid.Elapsed(int64(millis) * 1000)
	case f == showsDate:
		return epoch.Moment(number, row.Date)
	case f == showsTime:
		return epoch.Moment(number, row.Time)
	default:
		return epoch.Moment(number, row.DateTime)
	}
}

func readFormats(ctx context.Context, archive *input.Archive, part string) ([]numberFormat, error) {
	custom := make(map[int]numberFormat)
	var ids []int
	section := ""
	err := xmlscan.EachElement(ctx, archive, part, func(s *xmlscan.Scanner) {
		id, _ := xmlscan.Number(s.Raw("numFmtId"))
		switch {
		case s.Depth == 2:
			section = string(s.Name)
		case section == "numFmts" && s.Is("numFmt"):
			custom[id] = parseFormat(s.Attribute("formatCode"))
		case section == "cellXfs" && s.Is("Fallback"): // the same style again, for older programs
			s.SkipElement()
		case section == "cellXfs" && s.Is("xf"):
			ids = append(ids, id)
		}
	})
	formats := make([]numberFormat, len(ids))
	for style, id := range ids {
		var defined bool
		if formats[style], defined = custom[id]; !defined {
			formats[style] = builtInFormat(id)
		}
	}
	return formats, err
}

// builtInFormat covers the formats that have only a number, those of the East
// Asian and Thai locales included.
func builtInFormat(id int) numberFormat {
	switch id {
	case 14, 15, 16, 17, 27, 28, 29, 30, 31, 34, 35, 36, 50, 51, 52, 53, 54, 55, 56, 57, 58, 71, 72, 73, 74, 81:
		return showsDate
	case 18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80:
		return showsTime
	case 22, 77:
		return showsDate | showsTime
	case 46, 79:
		return showsElapsed
	default:
		return 0
	}
}

func parseFormat(code string) numberFormat {
	var format numberFormat
	monthOrMinute, digits := false, false
	for code = strings.ToLower(code); code != "" && code[0] != ';'; {
		c := code[0]
		switch code = code[1:]; c {
		case '"':
			_, code, _ = strings.Cut(code, `"`)
		case '\\', '_', '*': // a literal, a gap or a filler
			code = code[min(1, len(code)):]
		case '[': // a colour, a condition, a locale or an elapsed unit
			var inside string
			if inside, code, _ = strings.Cut(code, "]"); inside != "" && strings.Trim(inside, "hms") == "" {
				format |= showsElapsed
			}
		case '#', '?', '0':
			digits = digits || format == 0
		case 'd', 'y':
			format |= showsDate
		case 'h', 's':
			format |= showsTime
		case 'm':
			monthOrMinute = true
		}
	}
	switch {
	case digits: // the letters are a unit that lacks its quotes, as in `0.0 m`
		return 0
	case format == 0 && monthOrMinute:
		return showsDate
	default:
		return format
	}
}
