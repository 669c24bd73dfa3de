package row

import (
	"strings"
	"time"
)

const (
	microsPerSecond = 1_000_000
	// MicrosPerDay is the length of a day in the unit of [Value.Micros].
	MicrosPerDay = 86_400 * microsPerSecond
)

// ParseTemporal reads ISO 8601 text as a Date (2031-03-04), a Time (10:00,
// 10:00:00.25), a DateTime (both, joined by T or a space) or an Instant (with Z
// or an offset). It refuses digits finer than a microsecond.
func ParseTemporal(text string) (Value, bool) {
	if len(text) < 10 || text[4] != '-' {
		micros, rest, ok := parseClock(text)
		return NewTemporal(Time, micros), ok && rest == ""
	}
	day, ok := parseDay(text)
	if !ok || len(text) == 10 {
		return NewTemporal(Date, day), ok
	}
	clock, zone, ok := parseClock(text[11:])
	if !ok || text[10] != ' ' && text[10] != 'T' {
		return Value{}, false
	}
	if zone == "" {
		return NewTemporal(DateTime, day+clock), true
	}
	offset, ok := parseOffset(strings.TrimPrefix(zone, " "))
	instant := NewTemporal(Instant, day+clock-offset)
	year := instant.Time().Year()
	return instant, ok && year >= 1 && year <= 9999
}

// twoDigits returns the number at text[at:], or a negative one.
func twoDigits(text string, at int) int {
	if at+2 > len(text) || text[at]-'0' > 9 || text[at+1]-'0' > 9 {
		return -10000
	}
	return int(text[at]-'0')*10 + int(text[at+1]-'0')
}

func parseDay(text string) (int64, bool) {
	year, month, day := twoDigits(text, 0)*100+twoDigits(text, 2), twoDigits(text, 5), twoDigits(text, 8)
	if year < 1 || month < 1 || month > 12 || day < 1 || text[7] != '-' {
		return 0, false
	}
	days := daysBefore(year, month) + day - 1
	return int64(days) * MicrosPerDay, day <= 28 || days < daysBefore(year, month+1)
}

// daysBefore counts the days from 1970 to the start of a month, in a fifth of the time that [time.Date] takes. Its years
// start in March, so that a leap day is their last.
func daysBefore(year, month int) int {
	const until1970 = 719_468
	months := uint(12*year + month - 3)
	years := months / 12
	return int(365*years+years/4-years/100+years/400+(153*(months%12)+2)/5) - until1970
}

func parseClock(text string) (micros int64, rest string, ok bool) {
	if len(text) > 1 && text[1] == ':' {
		text = "0" + text
	}
	hour, minute, second := twoDigits(text, 0), twoDigits(text, 3), 0
	if hour < 0 || hour > 23 || minute < 0 || minute > 59 || text[2] != ':' {
		return 0, "", false
	}
	if rest = text[5:]; strings.HasPrefix(rest, ":") {
		if second = twoDigits(rest, 1); second < 0 || second > 59 {
			return 0, "", false
		}
		if rest = rest[3:]; len(rest) > 1 && rest[0] == '.' && rest[1]-'0' <= 9 {
			unit := int64(microsPerSecond)
			for rest = rest[1:]; rest != "" && rest[0]-'0' <= 9; rest = rest[1:] {
				if unit /= 10; unit == 0 && rest[0] != '0' {
					return 0, "", false
				}
				micros += int64(rest[0]-'0') * unit
			}
		}
	}
	return micros + int64(hour*3600+minute*60+second)*microsPerSecond, rest, true
}

func parseOffset(zone string) (int64, bool) {
	if zone == "Z" || zone == "UTC" {
		return 0, true
	}
	hours, minutes := twoDigits(zone, 1), 0
	switch {
	case len(zone) == 5:
		minutes = twoDigits(zone, 3)
	case len(zone) == 6 && zone[3] == ':':
		minutes = twoDigits(zone, 4)
	case len(zone) != 3:
		return 0, false
	}
	offset := int64(hours*3600+minutes*60) * microsPerSecond
	if zone[0] == '-' {
		offset = -offset
	}
	return offset, (zone[0] == '+' || zone[0] == '-') && hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60
}

// SinceMidnight returns the microseconds into the day of a temporal value.
func (v Value) SinceMidnight() int64 {
	return (v.number%MicrosPerDay + MicrosPerDay) % MicrosPerDay
}

func (v Value) appendTemporal(to []byte) []byte {
	if v.kind != Time {
		year, month, day := v.Time().Date()
		if year < 0 || year > 9999 {
			to = v.Time().AppendFormat(to, time.DateOnly)
		} else {
			to = appendThree(to, uint64(year*1e4+int(month)*100+day), len("2006"), '-')
		}
		if v.kind == Date {
			return to
		}
		to = append(to, ' ')
	}
	micros := v.SinceMidnight()
	seconds := uint64(micros / microsPerSecond)
	to = appendThree(to, seconds/3600*1e4+seconds/60%60*100+seconds%60, len("15"), ':')
	to = appendFraction(to, micros%microsPerSecond)
	if v.kind == Instant {
		to = append(to, "+00:00"...)
	}
	return to
}
