package online

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// mirroring is set in a session while its change of a table is repeated in the copy.
const mirroring = "@schemactl_mirroring"

// feederName starts as the names of the tool's own triggers do.
func feederName() string { return "pt_osc_" + hiddenName() }

// feederSQL creates a trigger that writes to a copy.
func feederSQL(name, event, table, body string) string {
	return fmt.Sprintf("CREATE TRIGGER %s AFTER %s ON %s FOR EACH ROW %s", syntax.Quote(name), event, syntax.Quote(table), body)
}

// paired joins each column to the value of another in the row NEW or OLD.
func paired(columns []string, row string, values []string, separator string) string {
	pairs := make([]string, len(columns))
	for i := range columns {
		pairs[i] = syntax.Quote(columns[i]) + " = " + row + "." + syntax.Quote(values[i])
	}
	return strings.Join(pairs, separator)
}

// changes is the condition that an update gives any of the columns another value, in any collation.
func changes(columns []string) string {
	same := spell.Each(columns, func(c string) string {
		return fmt.Sprintf("CAST(OLD.%[1]s AS BINARY) <=> CAST(NEW.%[1]s AS BINARY)", syntax.Quote(c))
	})
	return "NOT (" + strings.Join(same, " AND ") + ")"
}

func changesChildren(action schema.Action) bool {
	return action == schema.Cascade || action == schema.SetNull
}

// feed creates the triggers that keep a copy up to date while it is filled, and then checks the rows that they have not met.
func (g *group) feed(ctx context.Context, m *member) error {
	remove := "DELETE FROM " + syntax.Quote(m.copied) + g.inCopy(m, m.key, m.key)
	replace := "REPLACE INTO " + syntax.Quote(m.copied) + m.assignments()
	move := "IF " + changes(m.copysKey) + " THEN " + remove + "; END IF; " + replace
	triggers := []string{g.feeder(m, "DELETE", remove), g.feeder(m, "UPDATE", move), g.feeder(m, "INSERT", replace)}
	triggers = append(triggers, g.imitateActions(m)...)
	if err := locked(ctx, g.Conn, []string{m.table, m.copied}, func() error { return g.Run(ctx, triggers...) }); err != nil {
		return err
	}
	return g.checkRows(ctx, g.guardsOf(m))
}

func (g *group) guardsOf(m *member) []dialect.Statement {
	return slices.DeleteFunc(slices.Clone(g.guards), func(guard dialect.Statement) bool { return guard.Table.Name != m.table })
}

// assignments gives a row of the copy the values of the row NEW. An expression reads that from the table, where it has its true types.
func (m *member) assignments() string {
	return " SET " + spell.List(spell.Each(m.columns, func(name string) string {
		if value := m.computed[name]; value != "" {
			return syntax.Quote(name) + " = (SELECT " + value + " FROM " + syntax.Quote(m.table) + m.newRow() + ")"
		}
		return syntax.Quote(name) + " = NEW." + syntax.Quote(name)
	}))
}

// feederBody has a change made in UTC, as the stored rows are copied, whatever the zone of the writer's session.
const feederBody = "BEGIN DECLARE schemactl_zone varchar(64) DEFAULT @@time_zone; " +
	"DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN SET %[1]s = NULL, time_zone = schemactl_zone; RESIGNAL; END; " +
	"SET %[1]s = 1, time_zone = '+00:00'; %[2]s; SET %[1]s = NULL, time_zone = schemactl_zone; END"

// feeder returns a trigger that repeats an event in the copy. It refuses a row that would not get there whole.
func (g *group) feeder(m *member, event, change string) string {
	const longestMessage = 128
	var checks string
	for _, guard := range g.guardsOf(m) {
		message := []rune(m.table + " is being changed, and takes no rows " + guard.Guard.Problem)
		checks += fmt.Sprintf("IF EXISTS (%s) THEN SIGNAL SQLSTATE '23000' SET MESSAGE_TEXT = %s; END IF; ",
			strings.ReplaceAll(guard.Guard.Query, syntax.EveryRow, m.newRow()),
			syntax.QuoteText(string(message[:min(len(message), longestMessage)])))
	}
	name := feederName()
	m.feeders = append(m.feeders, name)
	return feederSQL(name, event, m.table, fmt.Sprintf(feederBody, mirroring, spell.When(event != "DELETE", checks)+change))
}

// imitateActions does to a copy what the foreign keys that it still lacks do to the table. That fires no trigger of the table's.
func (g *group) imitateActions(m *member) (triggers []string) {
	copied := syntax.Quote(m.copied)
	for _, key := range m.stored.ForeignKeys {
		if g.member(key.Parent) == nil {
			continue
		}
		where := g.inCopy(m, key.Columns, key.ParentColumns)
		nulls := spell.Each(key.Columns, func(c string) string { return syntax.Quote(c) + " = NULL" })
		setNull := "UPDATE " + copied + " SET " + spell.List(nulls)
		onDelete := map[schema.Action]string{schema.Cascade: "DELETE FROM " + copied, schema.SetNull: setNull}[key.OnDelete]
		follow := "UPDATE " + copied + " SET " + paired(key.Columns, "NEW", key.ParentColumns, ", ")
		onUpdate := map[schema.Action]string{schema.Cascade: follow, schema.SetNull: setNull}[key.OnUpdate]
		if onDelete != "" {
			body := "IF @@foreign_key_checks THEN " + onDelete + where + "; END IF"
			triggers = append(triggers, feederSQL(feederName(), "DELETE", key.Parent.Name, body))
		}
		if onUpdate != "" {
			body := "IF @@foreign_key_checks AND " + changes(key.ParentColumns) + " THEN " + onUpdate + where + "; END IF"
			triggers = append(triggers, feederSQL(feederName(), "UPDATE", key.Parent.Name, body))
		}
	}
	return triggers
}

// mirror replaces the triggers, once the copy is full, by ones that repeat each change as it is. The copy can then
// be the parent of a foreign key, and have triggers. At no step does it keep a row that the table has lost.
func (g *group) mirror(ctx context.Context, m *member) error {
	copied := syntax.Quote(m.copied)
	drops := spell.Each(m.feeders, func(name string) string { return "DROP TRIGGER " + syntax.Quote(name) })
	statements := slices.Concat(
		[]string{
			g.feeder(m, "DELETE", "DELETE FROM "+copied+g.inCopy(m, m.key, m.key)),
			g.feeder(m, "UPDATE", "UPDATE "+copied+m.assignments()+g.inCopy(m, m.key, m.key)),
		},
		drops,
		[]string{g.feeder(m, "INSERT", "INSERT INTO "+copied+m.assignments())})
	return locked(ctx, g.Conn, []string{m.table}, func() error { return g.Run(ctx, statements...) })
}

// standInHead and standInTail surround the body of a trigger that stands in for another on the copy, since no two may have one name.
// It rests while the copy is only mirrored, and again once the table has the real trigger beside it.
const (
	standInHead = "BEGIN IF " + mirroring + " IS NULL THEN IF (SELECT count(*) FROM information_schema.triggers " +
		"WHERE trigger_schema = DATABASE() AND event_object_table = %s AND trigger_name IN (%s, %s)) < 2 THEN" + standInMark
	standInMark = " /* the trigger itself: */\n"
	standInTail = "\n; END IF; END IF; END"
)

func (g *group) addStandIns(ctx context.Context, m *member) error {
	for _, d := range m.triggers {
		// These literals mean the same in any sql_mode.
		text := func(name string) string { return fmt.Sprintf("_utf8mb4 X'%x'", name) }
		d.Rest = fmt.Sprintf(standInHead, text(m.table), text(d.Name), text(interim(d.Name))) + d.Rest + standInTail
		d.Name = interim(d.Name)
		d.Table = m.copied
		if err := locked(ctx, g.Conn, []string{m.table, m.copied}, func() error { return createTrigger(ctx, g.Conn, d) }); err != nil {
			return err
		}
	}
	return nil
}

// restoreTriggers puts the real triggers in the place of a table's stand-ins.
func restoreTriggers(ctx context.Context, c *conn.Conn, table string) error {
	triggers, err := readTriggers(ctx, c, table)
	if err != nil {
		return err
	}
	return locked(ctx, c, []string{table}, func() error {
		for _, d := range triggers {
			standIn := d.Name
			_, body, found := strings.Cut(d.Rest, standInMark)
			if !found {
				continue
			}
			d.Name = strings.TrimPrefix(standIn, syntax.InterimPrefix)
			d.Rest = strings.TrimSuffix(body, standInTail)
			d.Precedes = standIn
			if !slices.ContainsFunc(triggers, func(other syntax.Definition) bool { return other.Name == d.Name }) {
				if err := createTrigger(ctx, c, d); err != nil {
					return err
				}
			}
			if err := c.Run(ctx, "DROP TRIGGER "+syntax.Quote(standIn)); err != nil {
				return err
			}
		}
		return nil
	})
}

// createTrigger keeps the trigger's account and settings.
func createTrigger(ctx context.Context, c *conn.Conn, d syntax.Definition) error {
	settings, sql := c.SplitSettings(d.Statement("CREATE", d.Definer))
	return c.With(ctx, settings, func() error { return c.Run(ctx, sql) })
}

// readTriggers gives a table's own triggers, in the order in which they fire.
func readTriggers(ctx context.Context, c *conn.Conn, table string) (triggers []syntax.Definition, err error) {
	names, err := column(ctx, c, "SELECT trigger_name FROM information_schema.triggers WHERE "+c.Here("trigger_schema")+
		" AND event_object_table = "+syntax.QuoteText(table)+" ORDER BY action_order")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		shown, err := c.FirstRow(ctx, "SHOW CREATE TRIGGER "+syntax.Quote(name))
		if err != nil {
			return nil, err
		}
		session := c.WithText(c.WithMode(syntax.Session{}, shown[1]), shown[3], shown[4])
		d, err := syntax.ParseDefinition(session.Comments() + c.Unversioned(session.Lexicon(), shown[2]))
		if err != nil {
			return nil, fmt.Errorf("trigger %s: %w", name, err)
		}
		// The text is as it was typed, so it knows neither of a rename nor of the order.
		d.Name = name
		d.Table = table
		d.Follows = ""
		d.Precedes = ""
		triggers = append(triggers, d)
	}
	return triggers, nil
}
