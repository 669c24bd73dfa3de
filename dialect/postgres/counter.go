package postgres

import (
	"context"
	"fmt"
	"strconv"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// lastValue selects the last value that a sequence handed out or, if there is
// none yet, the one before its first.
func lastValue(sequence schema.Name) string {
	return fmt.Sprintf("SELECT CASE WHEN is_called THEN last_value ELSE last_value - sign(seqincrement::numeric) END FROM %s, pg_sequence WHERE seqrelid = %s",
		qualified(sequence), regclass(sequence))
}

func regclass(name schema.Name) string { return text(qualified(name)) + "::regclass" }

func sequenceOf(table *schema.Table, column *schema.Column) string {
	return fmt.Sprintf("pg_get_serial_sequence(%s, %s)", text(qualified(table.ID())), text(column.Name))
}

// counter is the state of a sequence.
type counter struct {
	name            string
	last, increment int64
	// known is unset if the user may not read the sequence.
	known, owned bool
}

// readCounter takes SQL for the name of a sequence.
func (t *tx) readCounter(ctx context.Context, name string) (c counter, err error) {
	found, err := t.records(ctx, `SELECT oid::regclass, seqincrement, has_sequence_privilege(oid, 'SELECT'), pg_has_role(relowner, 'USAGE'),
CASE WHEN has_sequence_privilege(oid, 'SELECT, USAGE') THEN pg_sequence_last_value(oid) END
FROM pg_class JOIN pg_sequence ON seqrelid = oid WHERE oid = to_regclass(`+name+")")
	if err != nil || len(found) == 0 {
		return c, err
	}
	r := found[0]
	c = counter{name: r[0], last: number(r[4]), increment: number(r[1]), known: r[4] != "", owned: r[3] == "t"}
	if !c.known && r[2] == "t" {
		if found, err = t.records(ctx, "SELECT last_value FROM "+c.name); err == nil {
			c.last, c.known = number(found[0][0])-max(-1, min(1, c.increment)), true
		}
	}
	return c, err
}

func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64) // the server wrote it, or NULL stands for 0
	return n
}

func (c counter) isBehind(value int64) bool {
	return c.increment > 0 && value > c.last || c.increment < 0 && value < c.last
}

// advance makes a sequence go on from a value, unless it is already past it.
func (t *tx) advance(ctx context.Context, name string, value int64) error {
	c, err := t.readCounter(ctx, name)
	if err != nil || !c.isBehind(value) {
		return err
	}
	if !c.owned {
		// Only the owner can restart a sequence, and setval survives a rollback.
		t.atCommit = append(t.atCommit, fmt.Sprintf("SELECT setval(%[1]s, %[2]d) WHERE coalesce(%[2]d::numeric * %[3]d > pg_sequence_last_value(%[1]s)::numeric * %[3]d, true)",
			text(c.name), value, c.increment))
		return nil
	}
	// This changes nothing, but keeps nextval out, and gives the sequence new
	// storage that a rollback discards, setval included.
	if _, err := t.Exec(ctx, fmt.Sprintf("ALTER SEQUENCE %s INCREMENT BY %d", c.name, c.increment)); err != nil {
		return err
	}
	if c, err = t.readCounter(ctx, name); err != nil || !c.isBehind(value) {
		return err
	}
	_, err = t.Exec(ctx, fmt.Sprintf("SELECT setval(%s, %d)", text(c.name), value))
	return err
}

func (s *session) Counter(ctx context.Context, table *schema.Table, column *schema.Column) (int64, error) {
	c, err := s.readCounter(ctx, sequenceOf(table, column))
	if c.increment < 0 {
		return 0, err
	}
	return c.last, err
}

// AdvanceCounter leaves a descending sequence to advanceOthers.
func (s *session) AdvanceCounter(ctx context.Context, table *schema.Table, column *schema.Column, highest int64) error {
	if column.Options.Postgres.Get().Sequence.Descends() {
		return nil
	}
	if s.created[table.ID()] && column.Numbering != serial {
		// The sequence was made with its table, and a rollback drops it.
		_, err := s.Exec(ctx, fmt.Sprintf("SELECT setval(%s, %d)", sequenceOf(table, column), highest))
		return err
	}
	return s.advance(ctx, sequenceOf(table, column), highest)
}

// sequenceBehind returns SQL for the name of the sequence that numbers a column, or "".
func sequenceBehind(table *schema.Table, column *schema.Column) string {
	if column.AutoIncrement {
		return sequenceOf(table, column)
	}
	if name := numberedBy(table, column); name.Name != "" {
		return text(qualified(name))
	}
	return ""
}

// numberedBy names the sequence whose values a column takes, if any. The default
// may name it as text, and have casts: nextval(('s'::text)::regclass)::integer.
func numberedBy(table *schema.Table, column *schema.Column) schema.Name {
	if column.AutoIncrement {
		return sequenceName(table.ID(), column.Name, column.Options.Postgres.Get())
	}
	if kind := column.Type.Kind; column.Default.Kind != schema.Expression || !kind.IsInteger() && kind != schema.Decimal {
		return schema.Name{}
	}
	var kept []sqltext.Token
	inCast := false
	for _, token := range tokenize(column.Default.Value) {
		inCast = token.Is("::") || inCast && token.IsName()
		if !inCast && !token.Is("(") && !token.Is(")") && !token.Is("pg_catalog") && !token.Is(".") {
			kept = append(kept, token)
		}
	}
	if len(kept) != 2 || !kept[0].Is("nextval") || kept[1].Kind != sqltext.String {
		return schema.Name{}
	}
	name, _ := leadingName(tokenize(kept[1].Value()))
	return name
}

// advanceOthers moves the sequences that are not a table's one ascending counter:
// as far as the source's, and past the values that were loaded.
func (s *session) advanceOthers(ctx context.Context, load *dialect.Load) error {
	for name, last := range load.Sequences {
		if err := s.advance(ctx, text(qualified(name)), last); err != nil {
			return err
		}
	}
	for _, loaded := range load.Tables {
		counted := false
		for i := range loaded.Table.Columns {
			column := &loaded.Table.Columns[i]
			name := sequenceBehind(loaded.Table, column)
			first := column.AutoIncrement && !counted
			counted = counted || first
			if name == "" || first && !column.Options.Postgres.Get().Sequence.Descends() {
				continue
			}
			found, err := s.records(ctx, "SELECT "+furthest(loaded.Table, column, name))
			if err == nil && found[0][0] != "" {
				err = s.advance(ctx, name, number(found[0][0]))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// furthest is the stored value that the sequence would reach last, or NULL.
func furthest(table *schema.Table, column *schema.Column, sequence string) string {
	return fmt.Sprintf("(SELECT CASE WHEN min(seqincrement) > 0 THEN max(t.%[1]s) ELSE min(t.%[1]s) END::bigint FROM %s t, pg_sequence s "+
		"WHERE s.seqrelid = to_regclass(%s) AND t.%[1]s BETWEEN s.seqmin AND s.seqmax)", quote(column.Name), qualified(table.ID()), sequence)
}
