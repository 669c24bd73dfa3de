package local

import (
	"strings"
	"time"

	"github.com/schemactl/schemactl/row"
)

// Date is the parts of a written date, in their written order, and its time.
type Date struct {
	parts [3]part
	// clock is the rest of the text, in the form that row.ParseTemporal reads.
	clock string
}

type part struct {
	number, digits int // a month's name has no digits
}

// ParseDate splits text such as `4/3/2031`, `04.03.31 9:05 PM` or `Mar 4, 2031`.
func ParseDate(text string) (d Date, ok bool) {
	for i := range d.parts {
		if i > 0 {
			rest := strings.TrimLeft(text, "/.-, ")
			separator := text[:len(text)-len(rest)]
			// Numbers with only spaces or commas between them are a list.
			named := d.parts[0].digits == 0 || i == 2 && d.parts[1].digits == 0 || rest != "" && rest[0] > '9'
			if separator == "" || len(separator) > 2 || !named && (separator[0] == ' ' || separator[0] == ',') {
				return d, false
			}
			text = rest
		}
		if d.parts[i], text, ok = parsePart(text); !ok {
			return d, false
		}
	}
	if text = strings.TrimPrefix(text, "."); text == "" {
		return d, true
	}
	d.clock = Clock(strings.TrimLeft(text, " ,T"))
	return d, strings.ContainsAny(text[:1], " ,T") && d.clock != ""
}

func parsePart(text string) (p part, rest string, ok bool) {
	for ; p.digits < len(text) && text[p.digits]-'0' <= 9 && p.digits < 5; p.digits++ {
		p.number = p.number*10 + int(text[p.digits]-'0')
	}
	if p.digits > 0 {
		return p, text[p.digits:], p.digits <= 2 || p.digits == 4
	}
	letters := 0
	for letters < min(len(text), 10) && text[letters]|0x20-'a' < 26 {
		letters++
	}
	for month := time.January; month <= time.December && letters >= 3; month++ {
		if name := month.String(); letters <= len(name) && strings.EqualFold(name[:letters], text[:letters]) {
			return part{number: int(month)}, text[letters:], true
		}
	}
	return p, text, false
}

// Clock returns a time of day with any AM or PM turned into 24 hours.
func Clock(text string) string {
	if len(text) < 6 || text[len(text)-1]|0x20 != 'm' {
		return text
	}
	half := text[len(text)-2] | 0x20
	hour, rest, ok := parsePart(strings.TrimRight(text[:len(text)-2], " \u00a0\u202f"))
	if !ok || hour.digits == 0 || hour.number < 1 || hour.number > 12 || half != 'a' && half != 'p' {
		return text
	}
	hour.number %= 12
	if half == 'p' {
		hour.number += 12
	}
	return string([]byte{byte('0' + hour.number/10), byte('0' + hour.number%10)}) + rest
}

// ShortYear reports whether no part has the four digits of a year.
func (d Date) ShortYear() bool { return d.parts[0].digits != 4 && d.parts[2].digits != 4 }

// In returns the date with its parts in an order. The order counts only where
// neither a year in front nor a month's name shows it. A two-digit year is
// from 1969 to 2068.
func (d Date) In(order Style) (row.Value, bool) {
	day := d.parts[0]
	month := d.parts[1]
	year := d.parts[2]
	switch {
	case day.digits == 4 || order == YearFirst && d.ShortYear():
		year, day = day, year
	case day.digits == 0 || month.digits != 0 && order == MonthFirst:
		day, month = month, day
	case month.digits != 0 && order != DayFirst:
		return row.Value{}, false
	}
	if year.digits == 2 {
		year.number = 1969 + (year.number+31)%100
	}
	if year.digits < 2 || day.digits == 0 || day.digits > 2 || month.digits > 2 {
		return row.Value{}, false
	}
	iso := make([]byte, 0, 48)
	for i, pair := range []int{year.number / 100, year.number % 100, month.number, day.number} {
		if i > 1 {
			iso = append(iso, '-')
		}
		iso = append(iso, byte('0'+pair/10), byte('0'+pair%10))
	}
	if d.clock != "" {
		iso = append(append(iso, ' '), d.clock...)
	}
	return row.ParseTemporal(string(iso))
}

// Orders returns the orders, of [DayFirst] and [MonthFirst], under which the
// date exists, and the date under the first. If there are two, the readings
// differ unless same is set.
func (d Date) Orders() (orders Style, moment row.Value, same bool) {
	return readings(d.In, DayFirst, MonthFirst)
}

func readings(read func(Style) (row.Value, bool), first, second Style) (Style, row.Value, bool) {
	a, isFirst := read(first)
	b, isSecond := read(second)
	switch {
	case isFirst && isSecond:
		return first | second, a, a == b
	case isFirst:
		return first, a, false
	case isSecond:
		return second, b, false
	default:
		return 0, row.Value{}, false
	}
}
