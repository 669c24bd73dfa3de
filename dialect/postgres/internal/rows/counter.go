package rows

import (
	"context"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// counter is the state of a sequence.
type counter struct {
	name            string
	last, increment int64
	// known is unset if the user may not read the sequence.
	known, owned bool
}

// readCounter takes SQL for the name of a sequence.
func (s *session) readCounter(ctx context.Context, name string) (c counter, err error) {
	found, err := s.firstRow(ctx, `SELECT oid::regclass, seqincrement, has_sequence_privilege(oid, 'SELECT'),
pg_has_role(relowner, 'USAGE'), CASE WHEN has_sequence_privilege(oid, 'SELECT, USAGE') THEN pg_sequence_last_value(oid) END
FROM pg_class JOIN pg_sequence ON seqrelid = oid WHERE oid = to_regclass(`+name+")")
	if err != nil || found == nil {
		return c, err
	}
	yes := row.NewBool(true)
	c = counter{name: found[0].Text(), last: found[4].Int(), increment: found[1].Int(), known: !found[4].IsNull(), owned: found[3] == yes}
	if !c.known && found[2] == yes {
		if found, err = s.firstRow(ctx, "SELECT last_value FROM "+c.name); err == nil {
			c.last = found[0].Int() - max(-1, min(1, c.increment))
			c.known = true
		}
	}
	return c, err
}

func (c counter) isBehind(value int64) bool {
	return c.increment > 0 && value > c.last || c.increment < 0 && value < c.last
}

// moveOn is the statement that sets the sequence to a value, unless it has passed that meanwhile.
func (c counter) moveOn(value int64) string {
	return fmt.Sprintf("SELECT setval(%[1]s, %[2]d) "+
		"WHERE coalesce(%[2]d::numeric * %[3]d > pg_sequence_last_value(%[1]s)::numeric * %[3]d, true)",
		syntax.Literal(c.name), value, c.increment)
}

// advance makes a sequence go on from a value, unless it is already past it.
func (s *session) advance(ctx context.Context, name string, value int64) error {
	c, err := s.readCounter(ctx, name)
	if err != nil || !c.isBehind(value) {
		return err
	}
	if !c.owned {
		// Only the owner can restart a sequence, and setval survives a rollback.
		s.AtCommit = append(s.AtCommit, c.moveOn(value))
		return nil
	}
	// This changes nothing, but keeps nextval out, and gives the sequence new
	// storage that a rollback discards, setval included.
	if _, err := s.run(ctx, fmt.Sprintf("ALTER SEQUENCE %s INCREMENT BY %d", c.name, c.increment)); err != nil {
		return err
	}
	if c, err = s.readCounter(ctx, name); err != nil || !c.isBehind(value) {
		return err
	}
	_, err = s.run(ctx, c.moveOn(value))
	return err
}

func (s *session) Counter(ctx context.Context, table *schema.Table, column *schema.Column) (int64, error) {
	c, err := s.readCounter(ctx, syntax.SequenceOf(table, column))
	if c.increment < 0 || !c.known {
		return relational.UnknownCounter, err
	}
	return c.last, err
}

// AdvanceCounter leaves a descending sequence to advanceOthers.
func (s *session) AdvanceCounter(ctx context.Context, table *schema.Table, column *schema.Column, highest int64) error {
	if column.Options.Postgres.Get().Sequence.Descends() {
		return nil
	}
	if s.Created[table.ID()] && column.Numbering != syntax.Serial {
		// The sequence was made with its table, and a rollback drops it.
		_, err := s.run(ctx, fmt.Sprintf("SELECT setval(%s, %d)", syntax.SequenceOf(table, column), highest))
		return err
	}
	return s.advance(ctx, syntax.SequenceOf(table, column), highest)
}

// advanceOthers moves the sequences that are not a table's one ascending counter:
// as far as the source's, and past the values that were loaded.
func (s *session) advanceOthers(ctx context.Context, load *dialect.Load) error {
	var jobs []func() error
	for name, last := range load.Sequences {
		jobs = append(jobs, func() error {
			if !s.Created[name] {
				return s.advance(ctx, syntax.Literal(lexicon.QuoteName(name)), last)
			}
			_, err := s.run(ctx, syntax.SetCounter(name, last))
			return err
		})
	}
	if err := s.queue.Run(ctx, jobs); err != nil {
		return err
	}
	jobs = nil
	for _, loaded := range load.Tables {
		for i := range loaded.Table.Columns {
			column := &loaded.Table.Columns[i]
			if name := syntax.SequenceBehind(loaded.Table, column); name != "" && column != countedColumn(loaded.Table) {
				jobs = append(jobs, func() error { return s.advancePast(ctx, name, syntax.Furthest(loaded.Table, column, name)) })
			}
		}
	}
	return s.queue.Run(ctx, jobs)
}

// advancePast takes SQL for the value.
func (s *session) advancePast(ctx context.Context, name, value string) error {
	found, err := s.firstRow(ctx, "SELECT "+value)
	if err != nil || found[0].IsNull() {
		return err
	}
	return s.advance(ctx, name, found[0].Int())
}
