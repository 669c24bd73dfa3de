package rows

import (
	"context"
	"fmt"
	"math"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/schema"
)

var _ query.Hasher = (*Store)(nil)

// Hash implements [query.Hasher]. The encoding is its seed, since the same bytes are other letters in another one.
//
// A record's hash is a weighted sum of its cells'. It is mixed once more, or two rows could swap values and keep their total.
func (*Store) Hash(columns []*schema.Column) string {
	const seed = "(SELECT pg_char_to_encoding(current_setting('server_encoding')))"
	cells := spell.List(spell.Each(columns, hashable))
	return fmt.Sprintf("(hashint4extended(0, hash_record_extended(ROW(%s), %s)) & %d)", cells, seed, int64(math.MaxInt64))
}

// hashable is a form of the column whose hash depends on all of its value. The server's own
// hashes fold a value of 64 bits in half, and pass over the sign and the scale of a decimal.
func hashable(column *schema.Column) string {
	name := lexicon.Quote(column.Name)
	if column.Type.Native == "" {
		switch column.Type.Kind {
		case schema.Boolean, schema.SmallInt, schema.Integer, schema.Date, schema.UUID, schema.Blob:
			return name
		case schema.BigInt:
			return "int8send(" + name + ")"
		case schema.Float:
			return "float8send(" + name + ")"
		case schema.Decimal:
			return "numeric_send(" + name + ")"
		case schema.DateTime:
			return "timestamp_send(" + name + ")"
		case schema.DateTimeTZ:
			return "timestamptz_send(" + name + ")"
		}
		if column.Type.Kind.IsText() && !column.Type.Fixed {
			return name + `::text COLLATE "C"`
		}
	}
	// A cast to text can lose what the type's own output keeps, as it does the padding of a char(n).
	return "ROW(" + name + `)::text COLLATE "C"`
}

// Totals implements [query.Hasher]. The planner expects a group for each row, and would sort them all.
func (t *Store) Totals(ctx context.Context, query string) ([][]string, error) {
	const savepoint = "SAVEPOINT schemactl_totals; "
	found, err := t.Batch(ctx, savepoint+"SET LOCAL enable_sort = off; "+query+"; ROLLBACK TO "+savepoint+"RELEASE "+savepoint)
	if err != nil {
		return nil, err
	}
	return spell.Each(found[0], func(r conn.Record) []string { return r }), nil
}

// SendsFaster implements [query.Hasher].
func (*Store) SendsFaster() bool { return false }

// Quote implements [query.Hasher].
func (*Store) Quote(name string) string { return lexicon.Quote(name) }
