package mask

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/brianvoe/gofakeit/v7/data"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

const (
	// hashLength gives a hash over 100 bits. From safeLength on, with over 80, two values never draw the same one in practice.
	hashLength = 20
	safeLength = 16
	// emailDomain is reserved, so no message to a masked address reaches anyone. No telephone has the area code 555 either.
	emailDomain = "@example.com"
	areaCode    = "555"
	// plainDraws is how often a name is drawn before it gets a number to tell it from another.
	plainDraws = 8

	microsPerSecond = 1_000_000
	// Moments are drawn from the 60 years from 1971 on, which every type of every engine holds.
	firstDay = 365
	days     = 60 * 365
)

// fake makes up a value in place of another. It reports whether there are so few such values that two may well be the same.
func (m *masker) fake(original row.Value, attempt int) (_ row.Value, mayRepeat bool, err error) {
	var text string
	switch kind := original.Kind(); {
	case kind != row.Text && (m.rule == Hash || m.kind.IsNumber()):
		value := m.fakeOfKind(kind)
		return value, kind != row.Bytes || len(value.Text()) < safeLength, nil
	case m.rule == Email:
		text, mayRepeat, err = m.email()
	case m.rule == Name:
		text = m.name(strings.Contains(strings.TrimSpace(original.Text()), " "), attempt)
		mayRepeat = true
	case m.rule == Phone:
		text = m.phone()
		mayRepeat = true
	case m.kind == schema.UUID:
		high, low := m.random.Uint64(), m.random.Uint64()
		text = fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", high>>32, high>>16&0xffff, high&0xfff, low>>48&0x3fff|0x8000, low&(1<<48-1))
	case m.kind == schema.JSON || m.kind == schema.JSONB || m.length == 0 && isDocument(original.Text()):
		text = `{"masked": "` + m.token(hashLength) + `"}` // an index or a generated column may parse it
	default:
		text = m.token(m.atMost(hashLength))
		mayRepeat = len(text) < safeLength
	}
	return row.NewText(text), mayRepeat, err
}

func isDocument(text string) bool {
	text = strings.TrimSpace(text)
	return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text))
}

func (m *masker) atMost(length int) int { return min(cmp.Or(m.length, length), length) }

// token starts with a letter, so that nothing takes it for a number.
func (m *masker) token(length int) string {
	const letters, alphabet = 26, "abcdefghijklmnopqrstuvwxyz0123456789"
	token := append(make([]byte, 0, length), alphabet[m.random.IntN(letters)])
	for len(token) < length {
		token = append(token, alphabet[m.random.IntN(len(alphabet))])
	}
	return string(token)
}

func (m *masker) pick(list string) string {
	choices := data.Person[list]
	return choices[m.random.IntN(len(choices))]
}

// email has a token in any column, so that an address gets the same mask where it must be unique and where it need not.
func (m *masker) email() (address string, mayRepeat bool, err error) {
	const tokenLength = 13 // with the names, that is over 80 bits
	room := m.atMost(math.MaxInt) - len(emailDomain)
	if room < 1 {
		return "", false, fmt.Errorf("%d characters are too few for an email address; use hash", m.length)
	}
	person := strings.ToLower(m.pick("first") + "." + strings.ReplaceAll(m.pick("last"), "'", ""))
	local := person + "." + m.token(tokenLength)
	if len(local) <= room {
		return local + emailDomain, false, nil
	}
	return m.token(min(room, hashLength)) + emailDomain, room < safeLength, nil
}

// name is a first name alone in place of a single word.
func (m *masker) name(full bool, attempt int) string {
	name := m.pick("first")
	if full || attempt > 0 {
		name += " " + m.pick("last")
	}
	number := ""
	if attempt >= plainDraws {
		number = fmt.Sprint(m.random.Int64N(int64(math.Pow10(min(attempt-plainDraws+1, m.atMost(hashLength)-1, 9)))))
	}
	name, _ = names.Cut(name, m.atMost(math.MaxInt)-len(number))
	return strings.TrimSpace(name) + number
}

func (m *masker) phone() string {
	digits := fmt.Sprintf("%s%07d", areaCode, m.random.IntN(10_000_000))
	if written := digits[:3] + "-" + digits[3:6] + "-" + digits[6:]; m.atMost(len(written)) == len(written) {
		return written
	}
	return digits[len(digits)-m.atMost(len(digits)):]
}

// fakeOfKind makes up a value that is not text.
func (m *masker) fakeOfKind(kind row.Kind) row.Value {
	t := m.members[0].Type
	day := (firstDay + m.random.Int64N(days)) * row.MicrosPerDay
	second := m.random.Int64N(row.MicrosPerDay/microsPerSecond) * microsPerSecond
	switch kind {
	case row.Bytes:
		length := m.atMost(safeLength)
		if t.Fixed {
			length = t.Length
		}
		bytes := make([]byte, length)
		for i := range bytes {
			bytes[i] = byte(m.random.Uint32())
		}
		return row.NewBytes(bytes)
	case row.Date:
		return row.NewTemporal(kind, day)
	case row.Time:
		return row.NewTemporal(kind, second)
	case row.DateTime, row.Instant:
		return row.NewTemporal(kind, day+second)
	case row.Float:
		return row.NewFloat(float64(m.random.IntN(10_000_000))) // a 32-bit float holds these exactly
	default:
		const mostDigits = 12
		return row.NewDecimal(m.random.Int64N(int64(math.Pow10(min(cmp.Or(t.Precision, mostDigits), mostDigits)))), t.Scale)
	}
}
