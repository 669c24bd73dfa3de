// Package cells reads the values in a column: what each may be, which type holds them all, and what each means once the
// column has a type.
package cells

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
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
	// bareWhole has only digits, and endsInZero has a fraction whose last digit is 0.
	bareWhole
	endsInZero
	// oneDecimal and moreDecimals count the digits after a comma.
	oneDecimal
	moreDecimals

	sorts    = code - 1
	decimals = fraction | pointZero
	numeric  = whole | decimals
)

// A guess is what one cell may be. It is small enough to stay in registers.
type guess struct {
	traits traits
	// needs is the decimal mark or date order that the cell proves, if any.
	needs local.Style
	// integer is the value, if isInteger is set.
	integer   int64
	isInteger bool
}

func traitsOf(cell row.Value) traits { return readCell(cell, new(reading.Settings)).traits }

func readCell(cell row.Value, s *reading.Settings) guess {
	switch cell.Kind() {
	case row.Text:
		return readText(Trim(cell.Text()), s)
	case row.Int, row.Decimal:
		return readNumber(cell)
	case row.Float:
		return guess{traits: fraction}
	case row.Bool:
		return guess{traits: truth}
	case row.Bytes:
		return guess{traits: binary}
	default:
		return guess{traits: temporalTraits(cell)}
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

func readNumber(number row.Value) guess {
	r := guess{traits: whole}
	if !number.FitsFloat() && !isPrintedDouble(number) {
		r.traits |= beyondDouble
	}
	if number.Kind() == row.Int {
		r.integer = number.Int()
		r.isInteger = true
		return r
	}
	unscaled, scale, short := number.Unscaled()
	if !short {
		if n, err := strconv.ParseInt(number.String(), 10, 64); err == nil {
			unscaled = n
			short = true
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
	r.integer = unscaled
	r.isInteger = true
	if written > 0 {
		r.traits ^= whole | pointZero
	}
	return r
}

func readText(text string, s *reading.Settings) guess {
	if text == "" {
		return guess{}
	}
	if r := readPlainNumber(text, s.Mark); r.traits != 0 {
		return r
	}
	switch first := text[0]; {
	case IsUUID(text):
		return guess{traits: identifier}
	case first-'0' <= 9 || first == '(' || first-'+' <= '.'-'+' || first == "\u2212"[0] || first == "０"[0]:
		if moment, ok := row.ParseTemporal(text); ok && len(text) > len("1:23") { // that may be a score or a ratio
			return guess{traits: temporalTraits(moment)}
		}
		if r := readWrittenNumber(text, s.Mark); r.traits != 0 {
			return r
		}
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return guess{traits: truth | spelled}
	case first == '{' || first == '[':
		if json.Valid([]byte(text)) {
			return guess{traits: nested}
		}
	}
	if last := text[len(text)-1]; last-'0' > 9 && last|0x20 != 'm' && last != 'Z' && last != '.' {
		return guess{traits: word}
	}
	return readWrittenDate(text, s.Order)
}

// readPlainNumber reads what programs write, several times as quickly as [readWrittenNumber]: an integer, or a few digits
// with a point among them and no zero in front but for that of 0.5. For anything else it returns nothing.
func readPlainNumber(text string, mark local.Style) guess {
	const mostDigits = 15
	unscaled, scale, ok := grid.Plain(text)
	if !ok {
		return guess{}
	}
	digits := strings.TrimPrefix(text, "-")
	if scale == 0 {
		r := guess{traits: whole | spelled | bareWhole, integer: unscaled, isInteger: true}
		if len(digits) > mostDigits && !row.NewInt(unscaled).FitsFloat() {
			r.traits |= beyondDouble
		}
		if digits[0] == '0' && len(text) > 1 {
			r.traits |= code
		}
		return r
	}
	point := len(digits) - scale - 1
	if mark != 0 || len(digits) > mostDigits+1 || digits[0] == '0' && point > 1 {
		return guess{}
	}
	r := guess{traits: fraction | spelled, needs: local.Point}
	endsWithZero := digits[len(digits)-1] == '0'
	if endsWithZero && strings.TrimRight(digits[point:], "0") == "." {
		r.traits = pointZero | spelled
		r.integer, r.isInteger = grid.Integer(text[:len(text)-scale-1])
	}
	// 1.234 may be a thousand.
	if point <= 3 && scale == 3 && digits[0] != '0' {
		r.traits = whole | eitherPoint | spelled
		r.needs = 0
		if endsWithZero {
			r.traits |= endsInZero
		}
	}
	return r
}

func readWrittenNumber(text string, mark local.Style) guess {
	if strings.IndexByte(text, ':') >= 0 || strings.IndexByte(text, '/') >= 0 {
		return guess{}
	}
	number, marks := parseNumber(text, mark)
	if number.IsNull() {
		return guess{}
	}
	r := readNumber(number)
	switch {
	case marks != local.AnyMark:
		r.needs = marks
	case strings.Contains(text, "."):
		r.traits = whole | eitherPoint // until the column's mark is known
	default:
		r.traits = whole | eitherComma
	}
	r.traits |= spelled
	r.traits |= spellingTraits(text, r, mark != 0) | fractionTraits(text, r)
	return r
}

// parseNumber returns a number or NULL, and the mark that it proves. That is both if they would give different numbers.
func parseNumber(text string, given local.Style) (row.Value, local.Style) {
	if given != 0 {
		number, _ := local.Number(text, given)
		return number, 0
	}
	// Most numbers have a point that cannot be a separator of thousands.
	if point := strings.IndexByte(text, '.'); point >= 0 && len(text)-point != len(".000") && strings.IndexByte(text, ',') < 0 {
		if number, ok := row.ParseDecimal(text); ok {
			return number, local.Point
		}
	}
	marks, number, same := local.Marks(text)
	if same {
		marks = 0
	}
	return number, marks
}

// fractionTraits describes the digits after what may be a decimal mark.
func fractionTraits(text string, r guess) (t traits) {
	withComma := r.needs == local.Comma && r.traits&decimals != 0
	if text[len(text)-1] == '0' && (withComma || r.traits&eitherPoint != 0) {
		t = endsInZero
	}
	switch {
	case !withComma:
		return t
	case text[len(text)-2] == ',':
		return t | oneDecimal
	default:
		return t | moreDecimals
	}
}

// isPrintedDouble reports whether a fraction is a double with all its digits, as C's %.17g and NumPy's %.18e print one.
// Some programs get the last of 17 digits wrong. An amount of money with as many has few of them after the point.
func isPrintedDouble(number row.Value) bool {
	const doubleDigits, mostDigits = 17, 19
	const fewestDecimals, manyDecimals = 5, 10
	if number.Kind() != row.Decimal {
		return false
	}
	units, fraction, _ := strings.Cut(strings.TrimPrefix(number.String(), "-"), ".")
	digits := strings.Trim(units+fraction, "0")
	if len(fraction) < fewestDecimals || digits == "" || len(digits) > mostDigits || number.Float() == 0 {
		return false
	}
	if len(digits) <= doubleDigits && len(fraction) >= manyDecimals {
		return true
	}
	printed, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(number.Float()), 'e', len(digits)-1, 64), "e")
	return strings.Replace(printed, ".", "", 1) == digits
}

// spellingTraits says what the way that a number is written makes of it.
func spellingTraits(text string, r guess, markGiven bool) traits {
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

func readWrittenDate(text string, order local.Style) guess {
	date, ok := local.ParseDate(text)
	if !ok {
		if moment, ok := row.ParseTemporal(local.Clock(text)); ok && len(text) > len("1:23") {
			return guess{traits: temporalTraits(moment)}
		}
		return guess{traits: word}
	}
	if order != 0 {
		if moment, ok := date.In(order); ok {
			return guess{traits: temporalTraits(moment)}
		}
		return guess{traits: word}
	}
	orders, moment, same := date.Orders()
	r := guess{traits: temporalTraits(moment)}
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

// IsUUID accepts only the spelling that every engine gives back.
func IsUUID(text string) bool {
	if len(text) != 36 {
		return false
	}
	for i := range len(text) {
		if c := text[i]; (c == '-') != (i == 8 || i == 13 || i == 18 || i == 23) || c != '-' && c-'0' > 9 && c-'a' > 5 {
			return false
		}
	}
	return true
}
