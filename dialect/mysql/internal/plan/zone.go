package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// rezoned lists the columns whose stored times gain or lose their zone with no `using` to say how.
func rezoned(old, table *schema.Table) (columns []*schema.Column) {
	for i := range table.Columns {
		column := &table.Columns[i]
		before := old.Column(column.Name)
		if before != nil && column.Using == "" && column.Generated == "" &&
			(before.Type.Kind == schema.DateTimeTZ) != (column.Type.Kind == schema.DateTimeTZ) {
			columns = append(columns, column)
		}
	}
	return columns
}

// chooseZone finds the server's name for the zone that the user has stated, if a column needs it and it is not UTC.
func (p *planning) chooseZone(ctx context.Context) error {
	needed := slices.ContainsFunc(p.m.Changes, func(change schema.Change) bool {
		modify, ok := change.(schema.ModifyColumn)
		return ok && rezoned(modify.Old, modify.New) != nil
	})
	if !needed || p.m.TimeZone == "" {
		return nil
	}
	location, err := time.LoadLocation(p.m.TimeZone)
	if err != nil {
		return err
	}
	// A timestamp starts in 1970, so a zone that has not changed since is just an offset.
	start := time.Unix(0, 0).In(location)
	if _, end := start.ZoneBounds(); end.IsZero() {
		p.zone = strings.TrimPrefix(start.Format("-07:00"), "+00:00")
		return nil
	}
	p.zone = p.m.TimeZone
	if p.live == nil {
		return nil
	}
	known, err := p.live.FirstRow(ctx, "SELECT CONVERT_TZ(NOW(), '+00:00', "+syntax.QuoteText(p.zone)+")")
	if err == nil && known[0] == conn.Null {
		return fmt.Errorf("the server does not know the time zone %s; load its zones with mysql_tzinfo_to_sql, "+
			"or give the column a `using` expression", p.zone)
	}
	return err
}

// zoneGuards stops at the times whose zone is a guess, or that the stated zone skips or repeats.
// relation is the table in SQL, and stored gives the name that a column has there.
func (p *planning) zoneGuards(old, table *schema.Table, relation string, stored func(string) string) (guards []dialect.Statement) {
	for _, column := range rezoned(old, table) {
		value := syntax.Quote(stored(column.Name))
		guard := &dialect.Guard{Sample: []string{column.Name}, Query: "SELECT " + value + " FROM " + relation + " t WHERE "}
		switch {
		case p.zone != "":
			from, to := syntax.QuoteText(p.zone), "'+00:00'"
			if column.Type.Kind != schema.DateTimeTZ {
				from, to = to, from
			}
			guard.Query += fmt.Sprintf("CONVERT_TZ(CONVERT_TZ(%s, %s, %s), %[3]s, %[2]s) <> CAST(%[1]s AS DATETIME(6))", value, from, to)
			guard.Problem = fmt.Sprintf("whose %s is a time that %s skips or repeats", column.Name, p.zone)
			guard.Advice = "Mend those rows, or give the column a `using` expression that converts them."
		case p.m.TimeZone == "" && p.TimeZone != "":
			guard.Query += value + " IS NOT NULL"
			guard.Problem = fmt.Sprintf("whose %s would gain or lose its zone, in a database whose zone is %s", column.Name, p.TimeZone)
			guard.Advice = "Name the zone of the times that have none with `--time-zone ZONE`, or give the column a `using` expression."
		default:
			continue
		}
		sql := p.Assert(guard.Query, table.Name+" has rows "+guard.Problem)
		guards = append(guards, dialect.Statement{Phase: dialect.Check, Table: table.ID(), SQL: sql, Guard: guard})
	}
	return guards
}

// inZone plans an ALTER TABLE that converts times in the stated zone.
func (p *planning) inZone(statement dialect.Statement, table *schema.Table) {
	statement.SQL = "/* time_zone=" + p.zone + " */ " + statement.SQL
	statement.Undo = ""
	p.add(statement)
	// The statement has read these in that zone too, and they are written in UTC.
	var defaults []string
	for i := range table.Columns {
		if column := &table.Columns[i]; column.Type.Kind == schema.DateTimeTZ && column.Default.Kind == schema.Literal {
			defaults = append(defaults, "ALTER COLUMN "+syntax.Quote(column.Name)+" SET DEFAULT "+syntax.DefaultSQL(column))
		}
	}
	p.add(dialect.Statement{Phase: statement.Phase, Table: table.ID(), SQL: syntax.AlterSQL(table.Name, defaults...)})
}
