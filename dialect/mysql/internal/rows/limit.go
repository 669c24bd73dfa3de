package rows

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Limits knows the values that a server would refuse or change.
type Limits struct{ server syntax.Server }

// NewLimits returns the limits of a server.
func NewLimits(server syntax.Server) Limits { return Limits{server} }

// refusing makes a converter of a check that returns what is wrong, or "".
func refusing(problem func(row.Value) string) row.Converter {
	return func(v row.Value) (row.Value, error) {
		if text := problem(v); text != "" {
			return v, errors.New(text)
		}
		return v, nil
	}
}

// Limit implements [dialect.Limiter].
func (s Limits) Limit(table *schema.Table, column *schema.Column) row.Converter {
	switch t := column.Type; {
	case t.Kind.IsInteger() && t.Native != "":
		low, high := syntax.IntegerRange(t)
		return refusing(func(v row.Value) string {
			n := v.Int()
			if v.Kind() != row.Int || n >= low && (n < 0 || uint64(n) <= high) && (t.Native != "year" || n == 0 || n > 1900) {
				return ""
			}
			return "is out of range for " + t.Native
		})
	case t.Kind.IsFloat():
		return refusing(func(v row.Value) string { return s.floatProblem(t, v.Float()) })
	case t.Kind.IsTemporal() && t.Kind != schema.Time:
		first, last := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro(), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
		if t.Kind == schema.DateTimeTZ {
			first, last = time.Unix(1, 0).UnixMicro(), time.Unix(1<<31, 0).UnixMicro()
		}
		outside := fmt.Sprintf("is outside the years that a %s %s holds", s.server.Flavor, syntax.TypeSQL(t))
		return refusing(func(v row.Value) string { return spell.When(v.Micros() < first || v.Micros() >= last, outside) })
	case syntax.BaseOf(t) == "set":
		allowed := syntax.Members(t)
		return refusing(func(v row.Value) string {
			unknown := slices.ContainsFunc(strings.Split(v.Text(), ","),
				func(member string) bool { return !slices.Contains(allowed, member) })
			return spell.When(unknown && v.Text() != "", "is not a list of "+spell.List(allowed))
		})
	case t.Kind.IsText():
		charset, _ := syntax.TextOf(table, column)
		return refusing(func(v row.Value) string { return s.textProblem(t, charset, v.Text()) })
	case t.Kind.IsBytes():
		return refusing(func(v row.Value) string {
			if size := len(v.Text()); t.Fixed && size < t.Length {
				return fmt.Sprintf("is %d bytes long, and %s would pad it with zeros", size, syntax.TypeSQL(t))
			}
			return s.sizeProblem(t, len(v.Text()))
		})
	case syntax.IsVector(t):
		return func(v row.Value) (row.Value, error) { return asVector(t, v) }
	case t.Kind == schema.JSON:
		return refusing(func(v row.Value) string { return s.jsonProblem(v.Text()) })
	default:
		return nil
	}
}

func (s Limits) floatProblem(t schema.Type, f float64) string {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return fmt.Sprintf("is not a number that %s holds", s.server.Flavor)
	case t.Native == "":
		return ""
	}
	digits, places := syntax.SizesOf(t)
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'f', places, 64), 64)
	return spell.When(f < 0 && strings.Contains(t.Native, "unsigned") ||
		digits > 0 && (rounded != f || math.Abs(f) >= math.Pow10(digits-places)),
		"does not fit "+t.Native)
}

func (s Limits) sizeProblem(t schema.Type, size int) string {
	switch {
	case size <= math.MaxUint8:
		return ""
	case syntax.IsLong(t) && int64(size) > syntax.ByteLimit(t):
		return fmt.Sprintf("is %d bytes long, more than %s holds", size, syntax.TypeSQL(t))
	case s.server.MaxPacket > 0 && size >= s.server.MaxPacket:
		return fmt.Sprintf("is %d bytes long, more than the server's max_allowed_packet of %d", size, s.server.MaxPacket)
	default:
		return ""
	}
}

func (s Limits) textProblem(t schema.Type, charset, text string) string {
	if !utf8.ValidString(text) {
		return "is not valid UTF-8"
	}
	// Text that is padded to the full length comes from a column of the same sort.
	if t.Fixed && strings.HasSuffix(text, " ") && utf8.RuneCountInString(text) != t.Length {
		return "ends with a space, which " + syntax.TypeSQL(t) + " would drop"
	}
	size := len(text)
	if charset != "utf8mb4" {
		for _, r := range text {
			if !encodes(charset, r) {
				return fmt.Sprintf("has the character %q, which character set %s lacks", r, charset)
			}
		}
		if !strings.HasPrefix(charset, "utf8") {
			size = utf8.RuneCountInString(text)
		}
	}
	return s.sizeProblem(t, size)
}

// encodes knows the common character sets. With the others, the server refuses the row.
func encodes(charset string, r rune) bool {
	switch charset {
	case "ascii":
		return r < utf8.RuneSelf
	case "latin1":
		_, known := charmap.Windows1252.EncodeRune(r)
		return known || strings.ContainsRune("\u0081\u008d\u008f\u0090\u009d", r)
	case "utf8mb3", "ucs2":
		return !syntax.IsSupplementary(r)
	default:
		return true
	}
}

// jsonProblem finds what the server would refuse or, on MySQL, lose as it parses
// the text: a repeated key, and the digits of a number beyond 64 bits.
func (s Limits) jsonProblem(text string) string {
	maxDepth := 100
	if s.server.Flavor == syntax.MariaDB {
		maxDepth = 31
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	// Each open object has its keys so far; an array has nil.
	var open []map[string]bool
	for isKey := false; ; {
		token, err := decoder.Token()
		if err != nil { // the text is valid, so this is its end
			return s.sizeProblem(schema.Type{}, len(text))
		}
		switch v := token.(type) {
		case json.Delim:
			if v == '}' || v == ']' {
				open = open[:len(open)-1]
			} else if open = append(open, nil); len(open) > maxDepth {
				return fmt.Sprintf("is nested deeper than the %d levels that %s takes", maxDepth, s.server.Flavor)
			} else if v == '{' {
				open[len(open)-1] = map[string]bool{}
			}
		case json.Number:
			if s.server.Flavor == syntax.MySQL && !fits64Bits(string(v)) {
				return fmt.Sprintf("has the number %s, which MySQL's JSON would round", v)
			}
		case string:
			if isKey {
				if open[len(open)-1][v] && s.server.Flavor == syntax.MySQL {
					return fmt.Sprintf("has the key %q twice, and MySQL's JSON would keep only one", v)
				}
				open[len(open)-1][v], isKey = true, false
				continue
			}
		}
		isKey = len(open) > 0 && open[len(open)-1] != nil
	}
}

func fits64Bits(number string) bool {
	_, signedErr := strconv.ParseInt(number, 10, 64)
	_, unsignedErr := strconv.ParseUint(number, 10, 64)
	if signedErr == nil || unsignedErr == nil {
		return true
	}
	exact, ok := row.ParseDecimal(number)
	return ok && exact.FitsFloat()
}

// asVector gives a vector the text that it has when it is read back. Its numbers are 32-bit floats by their nature.
func asVector(t schema.Type, v row.Value) (row.Value, error) {
	packed, err := syntax.PackVector(v.String())
	if most, _ := syntax.SizesOf(t); err == nil && len(packed) > 4*most {
		err = fmt.Errorf("has %d numbers, more than %s holds", len(packed)/4, t.Native)
	}
	if err != nil {
		return v, err
	}
	return row.NewText(syntax.VectorText(packed)), nil
}

var (
	duration = regexp.MustCompile(`^-?([0-9]{1,3}):[0-5][0-9]:[0-5][0-9](?:\.([0-9]+))?$`)
	zeroDate = regexp.MustCompile(`^[0-9]{4}-(00-(?:[0-2][0-9]|3[01])|(?:0[0-9]|1[0-2])-00)( 00:00:00(\.0+)?)?$`)
)

// Holds reports whether text is a value of a time column that is a length of time, such as 25:30:00.
func (Limits) Holds(column *schema.Column, text string) bool {
	if column.Type.Kind != schema.Time {
		return false
	}
	parts := duration.FindStringSubmatch(text)
	return parts != nil && syntax.Atoi(parts[1]) <= 838 && len(strings.TrimRight(parts[2], "0")) <= 6-column.Type.Coarseness
}

// Restores reports whether text is a value that a lax server stores, and that a column of the
// same type takes back: any tinyint in a boolean, a date with zeros in it, or a blank enum.
func (Limits) Restores(column *schema.Column, text string) bool {
	switch t := column.Type; t.Kind {
	case schema.Boolean:
		_, err := strconv.ParseInt(text, 10, 8)
		return err == nil && t.Native == ""
	case schema.Date, schema.DateTime:
		return zeroDate.MatchString(text)
	case schema.DateTimeTZ:
		return zeroDate.MatchString(text) && strings.HasPrefix(text, "0000-00-00")
	default:
		return t.Kind == schema.Enum && text == ""
	}
}
