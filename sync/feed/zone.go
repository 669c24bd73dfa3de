package feed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// zone says how a time gains or loses its zone on the way into a column.
type zone struct {
	// given is the zone that the user named, or nil.
	given *time.Location
	// source and target are those of the two databases, or empty for UTC.
	source, target string
}

func (b *builder) chooseZone(ctx context.Context) (zone, error) {
	if b.options.TimeZone != "" {
		given, err := row.LoadZone(b.options.TimeZone)
		return zone{given: given}, err
	}
	z := zone{source: unlessUTC(b.contents.TimeZone)}
	hasTimes := slices.ContainsFunc(b.target.To.Tables, func(t schema.Table) bool {
		return slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return c.Type.Kind.IsTemporal() })
	})
	if b.target.Zoned == nil || !hasTimes {
		return z, nil
	}
	name, err := b.target.Zoned.TimeZone(ctx)
	z.target = unlessUTC(name)
	return z, err
}

func unlessUTC(name string) string {
	if name == "UTC" {
		return ""
	}
	return name
}

// converter returns what runs before [row.To] for a kind of column. It is nil
// where that one's rule holds, which is to take UTC.
func (z zone) converter(kind schema.Kind) row.Converter {
	hasNoZone := kind == schema.DateTime || kind == schema.Date
	switch known := cmp.Or(z.target, z.source); {
	case z.given == time.UTC:
		return nil
	case z.given != nil && kind == schema.DateTimeTZ:
		return row.ToInstantIn(z.given)
	case z.given != nil && hasNoZone:
		return row.ToReadingIn(z.given)
	case known != "" && kind == schema.DateTimeTZ:
		return row.RefusingKinds(fmt.Errorf("has no time zone, and the database's is %s; say which it is in with --time-zone ZONE", known),
			row.DateTime, row.Date)
	case z.target != "" && hasNoZone:
		return row.RefusingKinds(fmt.Errorf("has a time zone, which the column cannot keep, and the database's is %s; "+
			"say which clock to store with --time-zone ZONE", z.target), row.Instant)
	default:
		return nil
	}
}
