package formula

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Kind is the sort of a [Value].
type Kind uint8

// The kinds of value.
const (
	Blank Kind = iota
	IsNumber
	IsText
	IsTruth
)

// Value is what a cell holds. A truth has the number 1 or 0.
type Value struct {
	Kind   Kind
	Number float64
	Text   string
}

// Number returns a number. A spreadsheet has no negative zero.
func Number(n float64) Value {
	if n == 0 {
		return Value{Kind: IsNumber}
	}
	return Value{Kind: IsNumber, Number: n}
}

// Text returns a text.
func Text(text string) Value { return Value{Kind: IsText, Text: text} }

// Truth returns TRUE or FALSE.
func Truth(truth bool) Value {
	if truth {
		return Value{Kind: IsTruth, Number: 1}
	}
	return Value{Kind: IsTruth}
}

// Error is a result that a spreadsheet shows as an error, such as #DIV/0!. Any other error means that the result is not known.
type Error string

func (e Error) Error() string { return string(e) }

const (
	// shownDigits is how many digits of a number a spreadsheet shows.
	shownDigits = 15
	// noise is the relative difference below which programs disagree on whether two numbers are equal.
	noise = 1e-14
)

var (
	errNoise      = errors.New("its result depends on how a spreadsheet program rounds")
	errConversion = errors.New("it converts between text, numbers and truths, which depends on the program and its language")
	errCollation  = errors.New("it compares or changes text in a way that depends on the program and its language")
)

func roundToDigits(n float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'e', digits-1, 64), 64)
	return rounded
}

func (v Value) asNumber() (float64, error) {
	if v.Kind == IsText {
		return 0, errConversion
	}
	return v.Number, nil
}

// asText spells only whole numbers, since a fraction has the decimal mark of the computer that calculates it.
func (v Value) asText() (string, error) {
	switch {
	case v.Kind == Blank || v.Kind == IsText:
		return v.Text, nil
	case v.Kind == IsNumber && v.Number == math.Trunc(v.Number) && math.Abs(v.Number) < 1e15:
		return strconv.FormatInt(int64(v.Number), 10), nil
	default:
		return "", errConversion
	}
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// compare orders two numbers. Of two texts, it tells only whether they are equal.
func compare(a, b Value) (int, error) {
	switch {
	case a.Kind != b.Kind && a.Kind != Blank && b.Kind != Blank:
		if a.Kind == IsTruth || b.Kind == IsTruth {
			return 0, errConversion
		}
		return int(a.Kind) - int(b.Kind), nil // any text is greater than any number
	case a.Text == b.Text && a.Number == b.Number:
		return 0, nil
	case a.Kind == IsText || b.Kind == IsText:
		if strings.EqualFold(a.Text, b.Text) || a.Text != "" && b.Text != "" && !isASCII(a.Text+b.Text) {
			return 0, errCollation
		}
		return 1, nil
	case math.Abs(a.Number-b.Number) <= noise*math.Abs(a.Number):
		return 0, errNoise
	case a.Number < b.Number:
		return -1, nil
	default:
		return 1, nil
	}
}

// add refuses a sum that nearly cancels, which some programs turn into 0.
func add(a, b float64) (float64, error) {
	sum := a + b
	if sum != 0 && math.Abs(sum) <= noise*math.Abs(a) {
		return 0, errNoise
	}
	return sum, nil
}
