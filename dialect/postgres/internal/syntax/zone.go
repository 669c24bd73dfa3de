package syntax

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

const UTC = "UTC"

// ZoneOfReadings is the zone of a time that states none: the one that the user
// gave, or UTC in a database that keeps UTC. Any other would be a guess, and is "".
func ZoneOfReadings(stated, databases string) string {
	return cmp.Or(stated, spell.When(databases == UTC, UTC))
}

// crossesZones reports whether a conversion may turn a reading into an instant, or back.
func crossesZones(from, to schema.Kind) bool {
	return isDay(to) && from != to && (!isDay(from) || from == schema.DateTimeTZ || to == schema.DateTimeTZ)
}

// changesSide is a condition that a value is a reading which becomes an instant, or the reverse.
func changesSide(from, to schema.Kind, value string) string {
	switch {
	case isDay(from):
		return "isfinite(" + value + ")"
	case to == schema.DateTimeTZ:
		return "NOT " + hasZone(Cast(value, "text"))
	default:
		return hasZone(Cast(value, "text"))
	}
}

// inZone converts a value for which crossesZones holds.
func inZone(from, to schema.Kind, value, zone string) string {
	own, other := "timestamp", "timestamptz"
	if to == schema.DateTimeTZ {
		own, other = other, own
	}
	if isDay(from) {
		return fmt.Sprintf("timezone(%s, %s)", Literal(zone), Cast(value, other))
	}
	asText := Cast(value, "text")
	return fmt.Sprintf("CASE WHEN %s THEN timezone(%s, %s) ELSE %s END",
		changesSide(from, to, value), Literal(zone), Cast(asText, other), Cast(asText, own))
}

// isSkippedOrRepeated is a condition that the clocks of a zone never show a reading, or show it twice.
func isSkippedOrRepeated(reading, zone string) string {
	const shownAt = "timezone(%[1]s, timezone(%[1]s, %[2]s) - interval '%[3]d minutes')"
	shown := func(minutesEarlier int) string { return fmt.Sprintf(shownAt, Literal(zone), reading, minutesEarlier) }
	return fmt.Sprintf("isfinite(%[1]s) AND (%[2]s <> %[1]s OR %[1]s IN (%[3]s, %[4]s))", reading, shown(0), shown(30), shown(60))
}

// zoneGuess is a condition that converting a value would have to guess its zone, or "".
func (s Dialect) zoneGuess(from, to schema.Type, value string) string {
	switch {
	case s.Zone == UTC:
		return ""
	case to.Kind == schema.Other:
		// No expression can place the times inside such a value, so a stated zone does not help.
		return s.Layouts.AnyPart(TypeSQL(to), Cast(value, "text"), LacksZone)
	case s.Zone == "" && crossesZones(from.Kind, to.Kind):
		return changesSide(from.Kind, to.Kind, value)
	default:
		return ""
	}
}

// AdviceOnGuesses says how to state what a conversion will not guess, or is "".
func (s Dialect) AdviceOnGuesses(from, to schema.Type) string {
	switch {
	case s.zoneGuess(from, to, "v") == "":
		return spell.When(strings.HasPrefix(familyOf(TypeSQL(to)), "interval") && from.Kind != schema.Interval,
			"A bare number has no unit: `using` can give it one, as in `n * interval '1 second'`.")
	case to.Kind == schema.Other:
		return "A time with no zone is not taken to be in any: `using` can place it with AT TIME ZONE."
	default:
		return "The database's time zone is not UTC, so say which zone the times without one are in, with --time-zone."
	}
}
