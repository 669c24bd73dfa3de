package syntax

import (
	"regexp"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/sqltext"
)

// Event is what follows an event's name, taken apart.
type Event struct {
	// At is set for an event that runs once, and Every for one that repeats. They and the next two are SQL.
	At, Every, Starts, Ends string
	Preserved               bool
	// Status is ENABLE, DISABLE, or REPLICA for one that runs on the server that this one copies.
	Status        string
	Comment, Body string
}

// ParseEvent fills in what the server takes for the clauses that are left out.
func ParseEvent(d Definition) Event {
	e := Event{Status: "ENABLE"}
	c := d.Lexicon().Cursor(d.Rest)
	value := func() string { return c.Span(c.Until("STARTS", "ENDS", "ON", "ENABLE", "DISABLE", "COMMENT", "DO")) }
	c.Accept("ON", "SCHEDULE")
	for !c.Done() && !c.Accept("DO") {
		switch {
		case c.Accept("AT"):
			e.At = value()
		case c.Accept("EVERY"):
			e.Every = value()
		case c.Accept("STARTS"):
			e.Starts = value()
		case c.Accept("ENDS"):
			e.Ends = value()
		case c.Accept("ON", "COMPLETION", "PRESERVE"):
			e.Preserved = true
		case c.Accept("DISABLE", "ON"):
			e.Status = "REPLICA"
		case c.Accept("DISABLE"):
			e.Status = "DISABLE"
		case c.Accept("COMMENT"):
			e.Comment = StoredComment(c.Next().Value())
		default:
			c.Next()
		}
	}
	e.Body = c.Remainder()
	return e
}

// SameEvent allows for the server's respelling of the schedule. The server works a time out when
// the event is created, so one that is left out or computed matches any.
func SameEvent(wanted, stored Definition) bool {
	a, b := ParseEvent(wanted), ParseEvent(stored)
	sameTimes := sameMoment(a.At, b.At) && sameMoment(a.Ends, b.Ends) && (a.Starts == "" || sameMoment(a.Starts, b.Starts))
	sameStatus := a.Status == b.Status || b.Status == "REPLICA"
	return sameTimes && sameStatus && a.Preserved == b.Preserved && a.Comment == b.Comment &&
		intervalKey(a.Every) == intervalKey(b.Every) && wanted.Lexicon().Equivalent(a.Body, b.Body)
}

func sameMoment(wanted, stored string) bool {
	if wanted == "" || stored == "" {
		return wanted == stored
	}
	literal := func(sql string) (micros int64, ok bool) {
		in := sqltext.MySQL.Tokens(sql)
		moment, ok := row.ParseTemporal(sqltext.At(in, 0).Value())
		return moment.Micros(), ok && len(in) == 1
	}
	a, isLiteral := literal(wanted)
	b, _ := literal(stored)
	return !isLiteral || a == b
}

var intervalPart = regexp.MustCompile(`[0-9]+|[A-Z_]+`)

// intervalKey is one text for `1 day` and `'01' DAY`.
func intervalKey(sql string) string {
	parts := intervalPart.FindAllString(strings.ToUpper(sql), -1)
	return strings.Join(spell.Each(parts, func(part string) string { return strings.TrimLeft(part, "0") }), " ")
}
