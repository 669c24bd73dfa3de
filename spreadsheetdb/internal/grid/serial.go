package grid

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/row"
)

// Epoch is the day from which a spreadsheet counts its dates.
type Epoch uint8

// The date systems.
const (
	// NoEpoch is a format in which a number is never a date.
	NoEpoch Epoch = iota
	Epoch1900
	Epoch1904
)

const (
	millisPerDay = row.MicrosPerDay / 1000
	// unixSerial and lastSerial are 1970-01-01 and 9999-12-31 in the 1900 system.
	unixSerial = 25_569
	lastSerial = 2_958_465
	// phantomSerial is 1900-02-29, a day that only spreadsheets have.
	phantomSerial = 60
	epochGap      = 1462
)

// Moment returns what a serial number stands for, as a Date, a Time or a
// DateTime, or as Invalid. It is of the kind asked for unless that would lose a
// part of it. A double holds a moment only to about a microsecond, and programs
// save fewer digits still, so it is rounded to the millisecond.
func (e Epoch) Moment(number row.Value, kind row.Kind) row.Value {
	serial := number.Float()
	if !(serial >= 0 && serial < lastSerial+1) {
		return row.NewInvalid(number.String(), "is outside the range of a spreadsheet's dates")
	}
	millis := int64(math.Round(serial * millisPerDay))
	day := millis / millisPerDay
	clock := millis % millisPerDay * 1000
	switch {
	case day == 0 && (kind == row.Time || e != Epoch1904 && (kind != row.Date || clock != 0)):
		return row.NewTemporal(row.Time, clock)
	case e == Epoch1904:
		day += epochGap
	case day == 0:
		return row.NewInvalid(number.String(), "is formatted as a date, but there is no day 0")
	case day == phantomSerial:
		return row.NewInvalid(number.String(), "stands for 1900-02-29, a day that did not exist")
	case day < phantomSerial:
		day++
	}
	if day > lastSerial {
		return row.NewInvalid(number.String(), "is outside the range of a spreadsheet's dates")
	}
	if kind != row.Date || clock != 0 {
		kind = row.DateTime
	}
	return row.NewTemporal(kind, (day-unixSerial)*row.MicrosPerDay+clock)
}

// Elapsed returns a length of time as a Time or, if it is negative or a day or
// more, as text such as `36:15:00`.
func Elapsed(micros int64) row.Value {
	if micros >= 0 && micros < row.MicrosPerDay {
		return row.NewTemporal(row.Time, micros)
	}
	const hour = row.MicrosPerDay / 24
	sign := ""
	if micros < 0 {
		sign = "-"
		micros = -micros
	}
	return row.NewText(fmt.Sprintf("%s%02d%s", sign, micros/hour, row.NewTemporal(row.Time, micros%hour).String()[2:]))
}

// ParseMoment reads a date or a time that a spreadsheet has saved as ISO 8601. It rounds to the millisecond, as for the
// serial number that the program held.
func ParseMoment(text string) (row.Value, bool) {
	fraction := 0.0
	if point := strings.IndexByte(text, '.'); point >= len("15:04:05") {
		zone := strings.TrimLeft(text[point+1:], "0123456789")
		fraction, _ = strconv.ParseFloat(text[point:len(text)-len(zone)], 64)
		text = text[:point] + zone
	}
	v, ok := row.ParseTemporal(text)
	micros := v.Micros() + int64(math.Round(fraction*1000))*1000
	if v.Kind() == row.Time {
		micros = min(micros, row.MicrosPerDay-1000)
	}
	return row.NewTemporal(v.Kind(), micros), ok
}
