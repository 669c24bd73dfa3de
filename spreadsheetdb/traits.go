package spreadsheetdb

import (
	"encoding/json"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
)

// traits is what has been seen in a cell, or in all the cells of a column.
type traits uint32

const (
	word traits = 1 << iota
	truth
	whole
	fraction
	pointZero // a whole number with decimals, as in 12.0
	day
	clock
	dayAndClock
	instant
	identifier // a UUID
	nested     // a JSON list or object
	binary

	// The rest qualify a number or a date.

	// code is digits that a number would not give back, as in 0042 or +4400.
	code
	// beyondDouble has more digits than a float holds.
	beyondDouble
	// doubtful is a number only among fractions. It may be an address, a telephone
	// number or a footnote: 10.200.100.250, 555 123 456, (3).
	doubtful
	// spelled is a number or a truth that was stored as text.
	spelled
	// eitherPoint is 1.234, eitherComma 1,234 and eitherOrder 03/04/2031.
	eitherPoint
	eitherComma
	eitherOrder
	shortYear

	sorts    = code - 1
	decimals = fraction | pointZero
	numeric  = whole | decimals
)

// A reading is what one cell may be.
type reading struct {
	traits traits
	// needs is the decimal mark or date order that the cell proves, if any.
	needs local.Style
	value row.Value
}

func traitsOf(cell row.Value) traits { return readCell(cell, new(settings)).traits }

func readCell(cell row.Value, s *settings) reading {
	switch cell.Kind() {
	case row.Text:
		return readText(trim(cell.Text()), s)
	case row.Int, row.Decimal:
		return readNumber(cell)
	case row.Float:
		return reading{traits: fraction, value: cell}
	case row.Bool:
		return reading{traits: truth}
	case row.Bytes:
		return reading{traits: binary}
	default:
		return reading{traits: temporalTraits(cell)}
	}
}

func temporalTraits(v row.Value) traits {
	switch v.Kind() {
	case row.Date:
		return day
	case row.Time:
		return clock
	case row.DateTime:
		return dayAndClock
	case row.Instant:
		return instant
	default:
		return 0
	}
}

func readNumber(number row.Value) reading {
	r := reading{traits: whole, value: number}
	if !number.FitsFloat() {
		r.traits |= beyondDouble
	}
	if number.Kind() == row.Int {
		return r
	}
	unscaled, scale, short := number.Unscaled()
	if !short {
		if n, err := strconv.ParseInt(number.String(), 10, 64); err == nil {
			unscaled, short = n, true
		} else if !strings.Contains(number.String(), ".") && r.traits&beyondDouble != 0 {
			r.traits |= code
		}
	}
	written := scale
	for ; scale > 0 && unscaled%10 == 0; scale-- {
		unscaled /= 10
	}
	if !short || scale > 0 {
		r.traits ^= whole | fraction
		return r
	}
	r.value = row.NewInt(unscaled)
	if written > 0 {
		r.traits ^= whole | pointZero
	}
	return r
}

func readText(text string, s *settings) reading {
	if text == "" {
		return reading{}
	}
	if n, ok := grid.Integer(text); ok {
		r := readNumber(row.NewInt(n))
		r.traits |= spelled
		if text[0] == '0' && len(text) > 1 || text[0] == '-' && text[1] == '0' {
			r.traits |= code
		}
		return r
	}
	switch first := text[0]; {
	case len(text) == 36 && isUUID(text):
		return reading{traits: identifier}
	case first-'0' <= 9 || first == '(' || first-'+' <= '.'-'+' || first == "\u2212"[0] || first == "０"[0]:
		if moment, ok := row.ParseTemporal(text); ok && len(text) > len("1:23") { // that may be a score or a ratio
			return reading{traits: temporalTraits(moment)}
		}
		if r := readWrittenNumber(text, s.mark); r.traits != 0 {
			return r
		}
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return reading{traits: truth | spelled}
	case first == '{' || first == '[':
		if json.Valid([]byte(text)) {
			return reading{traits: nested}
		}
	}
	if last := text[len(text)-1]; last-'0' > 9 && last|0x20 != 'm' && last != 'Z' && last != '.' {
		return reading{traits: word}
	}
	return readWrittenDate(text, s.order)
}

func readWrittenNumber(text string, mark local.Style) reading {
	var r reading
	var extra traits
	var number row.Value
	point, ok := strings.IndexByte(text, '.'), false
	if strings.IndexByte(text, ':') >= 0 || strings.IndexByte(text, '/') >= 0 {
		return r
	} else if mark == 0 && point >= 0 && len(text)-point != len(".000") && strings.IndexByte(text, ',') < 0 {
		number, ok = row.ParseDecimal(text)
	}
	switch {
	case ok:
		r.needs = local.Point
	case mark != 0:
		number, ok = local.Number(text, mark)
	default:
		var same bool
		r.needs, number, same = local.Marks(text)
		ok = r.needs != 0
		if r.needs == local.AnyMark {
			r.needs = 0
			if !same && point >= 0 {
				extra = eitherPoint
			} else if !same {
				extra = eitherComma
			}
		}
	}
	if !ok {
		return reading{}
	}
	needs := r.needs
	r = readNumber(number)
	if extra != 0 {
		r.traits = whole // until the column's mark is known
	}
	r.traits, r.needs = r.traits|extra|spelled, needs
	r.traits |= spellingTraits(text, r, mark != 0)
	return r
}

// spellingTraits says what the way that a number is written makes of it.
func spellingTraits(text string, r reading, markGiven bool) traits {
	if strings.IndexByte(text, "０"[0]) >= 0 {
		text = width.Narrow.String(text)
	}
	digits := strings.TrimPrefix(strings.TrimPrefix(text, "-"), "\u2212")
	accounting := digits[0] == '(' || digits[len(digits)-1] == '-'
	if accounting {
		digits = strings.Trim(digits, "()-")
	}
	exponent := strings.IndexByte(digits, 'e') >= 0 || strings.IndexByte(digits, 'E') >= 0
	switch {
	case digits[0] == '+', len(digits) > 1 && digits[0] == '0' && digits[1]-'0' <= 9, digits[len(digits)-1]-'0' > 9:
		return code
	case exponent && !strings.ContainsAny(digits, ".,+-"): // 12E3 is as likely a part number
		return code
	case !exponent && r.traits&fraction != 0 && !strings.ContainsAny(digits, ".,"): // too long for an integer
		return code
	case r.traits&decimals != 0 || exponent:
		return 0
	case accounting, !markGiven && r.traits&(eitherPoint|eitherComma) == 0 && strings.ContainsAny(digits, ". "):
		return doubtful
	default:
		return 0
	}
}

func readWrittenDate(text string, order local.Style) reading {
	date, ok := local.ParseDate(text)
	if !ok {
		if moment, ok := row.ParseTemporal(local.Clock(text)); ok && len(text) > len("1:23") {
			return reading{traits: temporalTraits(moment)}
		}
		return reading{traits: word}
	}
	if order != 0 {
		if moment, ok := date.In(order); ok {
			return reading{traits: temporalTraits(moment)}
		}
		return reading{traits: word}
	}
	orders, moment, same := date.Orders()
	r := reading{traits: temporalTraits(moment)}
	switch {
	case orders == 0:
		r.traits = word
	case date.ShortYear():
		r.traits |= shortYear
	case orders != local.AnyOrder:
		r.needs = orders
	case !same:
		r.traits |= eitherOrder
	}
	return r
}

// isUUID accepts only the spelling that every engine gives back.
func isUUID(text string) bool {
	for i := range len(text) {
		if c := text[i]; (c == '-') != (i == 8 || i == 13 || i == 18 || i == 23) || c != '-' && c-'0' > 9 && c-'a' > 5 {
			return false
		}
	}
	return true
}
