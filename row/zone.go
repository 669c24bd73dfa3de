package row

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // for a machine that has no zone files
)

// LoadZone returns the zone with an IANA name, such as Europe/Berlin or UTC.
func LoadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// Local would make a run depend on the machine that it runs on.
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%q is not a time zone; give its IANA name, such as Europe/Berlin or UTC", name)
	}
	return zone, nil
}

// temporal returns the value as a date or a time, if it is one or spells one.
func temporal(v Value) (Value, bool) {
	if v.kind == Text {
		return ParseTemporal(strings.TrimSpace(v.text))
	}
	return v, v.kind >= Date && v.kind <= Instant
}

// ToInstantIn returns a converter that takes a Date or a DateTime as a reading of
// a zone's clocks. It refuses one that they skip or show twice. Other values pass.
func ToInstantIn(zone *time.Location) Converter {
	skipped := fmt.Errorf("does not exist in %s, where the clocks skip it", zone)
	repeated := fmt.Errorf("comes twice in %s, where the clocks go back; give it an offset, such as +01:00", zone)
	return func(v Value) (Value, error) {
		reading, ok := temporal(v)
		if !ok || reading.kind != Date && reading.kind != DateTime {
			return v, nil
		}
		// The zone's offset is one of those that it has a day before and a day after.
		var instants []int64
		for _, shift := range []int64{-MicrosPerDay, MicrosPerDay} {
			_, offset := time.UnixMicro(reading.number + shift).In(zone).Zone()
			instant := reading.number - int64(offset)*microsPerSecond
			if NewDateTime(time.UnixMicro(instant).In(zone)).number == reading.number && !slices.Contains(instants, instant) {
				instants = append(instants, instant)
			}
		}
		switch len(instants) {
		case 0:
			return v, skipped
		case 1:
			return NewTemporal(Instant, instants[0]), nil
		default:
			return v, repeated
		}
	}
}

// ToReadingIn returns a converter that gives what a zone's clocks show at an Instant.
// Other values pass.
func ToReadingIn(zone *time.Location) Converter {
	return func(v Value) (Value, error) {
		if instant, ok := temporal(v); ok && instant.kind == Instant {
			return NewDateTime(instant.Time().In(zone)), nil
		}
		return v, nil
	}
}

// RefusingKinds returns a converter that refuses these kinds of date and time,
// and text that spells them. Other values pass.
func RefusingKinds(reason error, kinds ...Kind) Converter {
	return func(v Value) (Value, error) {
		moment, ok := temporal(v)
		if !ok {
			return v, nil
		}
		if slices.Contains(kinds, moment.kind) {
			return v, reason
		}
		return moment, nil
	}
}
