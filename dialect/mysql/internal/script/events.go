package script

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// aboutEvent deals with the statements that create and drop events.
func (r *scriptRun) aboutEvent(ctx context.Context, sql string) (handled bool, err error) {
	c := r.lexicon.Cursor(sql)
	if c.Accept("DROP", "EVENT") {
		c.Accept("IF", "EXISTS")
		_, name := syntax.TakeName(c)
		r.dropEvent(name)
		return true, nil
	}
	if c.At("ALTER", "EVENT") {
		return true, errors.New("ALTER EVENT is not read; state the event as it is to be, with CREATE EVENT")
	}
	if !c.At("CREATE", "EVENT") && !c.At("CREATE", "OR", "REPLACE", "EVENT") {
		return false, nil
	}
	session, err := r.session(ctx)
	if err != nil {
		return true, err
	}
	zone, err := r.conn.FirstRow(ctx, "SELECT IF(@@time_zone = @@global.time_zone, '', @@time_zone)")
	if err != nil {
		return true, err
	}
	session.TimeZone = zone[0]
	d, err := syntax.ParseDefinition(session.Comments() + sql)
	if err != nil {
		return true, err
	}
	r.dropEvent(d.Name)
	r.events = append(r.events, schema.Object{Kind: schema.Event, Name: d.Name, Definition: d.String()})
	return true, nil
}

func (r *scriptRun) dropEvent(name string) {
	r.events = slices.DeleteFunc(r.events, func(event schema.Object) bool { return strings.EqualFold(event.Name, name) })
}
