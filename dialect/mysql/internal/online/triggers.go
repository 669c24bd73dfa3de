package online

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// mirroring is set in a session while its change of a table is repeated in the copy.
const mirroring = "@schemactl_mirroring"

// feederSQL creates a trigger that writes to a copy. Its name starts as those of the tool's do, so that it is found with them.
func feederSQL(event, table, body string) string {
	return fmt.Sprintf("CREATE TRIGGER %s AFTER %s ON %s FOR EACH ROW %s",
		syntax.Quote("pt_osc_"+hiddenName()), event, syntax.Quote(table), body)
}

// paired joins each column to the value of another in the row NEW or OLD.
func paired(columns []string, row string, values []string, separator string) string {
	pairs := make([]string, len(columns))
	for i := range columns {
		pairs[i] = syntax.Quote(columns[i]) + " = " + row + "." + syntax.Quote(values[i])
	}
	return strings.Join(pairs, separator)
}

func changesChildren(action schema.Action) bool {
	return action == schema.Cascade || action == schema.SetNull
}

// feed creates the tool's triggers, and those that it lacks.
func (g *group) feed(ctx context.Context, m *member, triggers []string) error {
	triggers = append(triggers, g.imitateActions(m)...)
	return locked(ctx, g.Conn, []string{m.table, m.copied}, func() error { return g.Run(ctx, triggers...) })
}

// imitateActions does to a copy what the foreign keys that it still lacks do to the table. That fires no trigger of the table's.
func (g *group) imitateActions(m *member) (triggers []string) {
	copied := syntax.Quote(m.copied)
	for _, key := range m.stored.ForeignKeys {
		if g.member(key.Parent) == nil {
			continue
		}
		where := " WHERE " + paired(key.Columns, "OLD", key.ParentColumns, " AND ")
		nulls := spell.Each(key.Columns, func(c string) string { return syntax.Quote(c) + " = NULL" })
		setNull := "UPDATE " + copied + " SET " + spell.List(nulls)
		onDelete := map[schema.Action]string{schema.Cascade: "DELETE FROM " + copied, schema.SetNull: setNull}[key.OnDelete]
		follow := "UPDATE " + copied + " SET " + paired(key.Columns, "NEW", key.ParentColumns, ", ")
		onUpdate := map[schema.Action]string{schema.Cascade: follow, schema.SetNull: setNull}[key.OnUpdate]
		same := spell.Each(key.ParentColumns, func(c string) string {
			return fmt.Sprintf("CAST(OLD.%[1]s AS BINARY) <=> CAST(NEW.%[1]s AS BINARY)", syntax.Quote(c))
		})
		if onDelete != "" {
			triggers = append(triggers, feederSQL("DELETE", key.Parent.Name, "IF @@foreign_key_checks THEN "+onDelete+where+"; END IF"))
		}
		if onUpdate != "" {
			body := "IF @@foreign_key_checks AND NOT (" + strings.Join(same, " AND ") + ") THEN " + onUpdate + where + "; END IF"
			triggers = append(triggers, feederSQL("UPDATE", key.Parent.Name, body))
		}
	}
	return triggers
}

// mirror replaces the tool's triggers, once the copy is full, by ones that repeat each change as it is. The copy can then
// be the parent of a foreign key, and have triggers.
func (g *group) mirror(ctx context.Context, m *member) error {
	made, err := readTable(ctx, g.Conn, m.copied)
	if err != nil {
		return err
	}
	columns := slices.DeleteFunc(made.ColumnNames(), func(name string) bool {
		return m.stored.Column(name) == nil || made.Column(name).Generated != ""
	})
	feeders, err := listFeeders(ctx, g.Conn)
	if err != nil {
		return err
	}
	var statements []string
	for _, f := range feeders {
		if f.table == m.table && !strings.Contains(f.name, CopyPrefix) {
			statements = append(statements, "DROP TRIGGER "+syntax.Quote(f.name))
		}
	}
	copied := syntax.Quote(m.copied)
	set := " SET " + paired(columns, "NEW", columns, ", ")
	where := " WHERE " + paired(m.stored.PrimaryKey, "OLD", m.stored.PrimaryKey, " AND ")
	const body = "BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN SET %[1]s = NULL; RESIGNAL; END; " +
		"SET %[1]s = 1; %[2]s; SET %[1]s = NULL; END"
	statements = append(statements,
		feederSQL("INSERT", m.table, fmt.Sprintf(body, mirroring, "INSERT INTO "+copied+set)),
		feederSQL("UPDATE", m.table, fmt.Sprintf(body, mirroring, "UPDATE "+copied+set+where)),
		feederSQL("DELETE", m.table, fmt.Sprintf(body, mirroring, "DELETE FROM "+copied+where)))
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
