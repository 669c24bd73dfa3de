package relational

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// An update writes only the cells that the source changes. Each row of the table
// of changes has a bit for each compared column, in as many masks as that takes.
const (
	maskPrefix  = "schemactl_cells"
	bitsPerMask = 60
)

// cells says which of the compared columns the updates change.
type cells struct {
	columns []*schema.Column
	// inAny and inAll are the masks of the cells that some update, and each, changes.
	inAny, inAll []int64
}

func newCells(columns []*schema.Column) cells {
	count := (len(columns) + bitsPerMask - 1) / bitsPerMask
	return cells{columns: columns, inAny: make([]int64, count), inAll: slices.Repeat([]int64{-1}, count)}
}

func (c *cells) maskNames() []string { return numbered(maskPrefix, len(c.inAny)) }

// masks returns the SQL of the masks, from a condition for each column.
func (c *cells) masks(differs []string) []string {
	var masks []string
	for chunk := range slices.Chunk(differs, bitsPerMask) {
		bits := make([]string, len(chunk))
		for i, condition := range chunk {
			bits[i] = fmt.Sprintf("CASE WHEN %s THEN %d ELSE 0 END", condition, int64(1)<<i)
		}
		// The first term is as wide as the sum, or an engine may add in 32 bits.
		slices.Reverse(bits)
		masks = append(masks, strings.Join(bits, " + "))
	}
	return masks
}

func (c *cells) add(masks []row.Value) {
	for i, mask := range masks {
		c.inAny[i] |= mask.Int()
		c.inAll[i] &= mask.Int()
	}
}

func hasBit(masks []int64, at int) bool { return masks[at/bitsPerMask]>>(at%bitsPerMask)&1 == 1 }

// changed reports whether any update changes the column.
func (c *cells) changed(column *schema.Column) bool {
	at := slices.Index(c.columns, column)
	return at >= 0 && hasBit(c.inAny, at)
}

// isChanged is the condition that the change s alters the column at this position.
func (c *cells) isChanged(at int) string {
	return fmt.Sprintf("(s.%s%d & %d) <> 0", maskPrefix, at/bitsPerMask, int64(1)<<(at%bitsPerMask))
}

// replaced is the stored value of each column where its condition holds, and NULL elsewhere.
func (t *tableWork) replaced(conditions []string) []string {
	values := make([]string, len(conditions))
	for i, condition := range conditions {
		values[i] = fmt.Sprintf("CASE WHEN %s THEN t.%s END", condition, t.quote(t.cells.columns[i].Name))
	}
	return values
}

func (t *tableWork) changedConditions() []string {
	conditions := make([]string, len(t.cells.columns))
	for i := range conditions {
		conditions[i] = t.cells.isChanged(i)
	}
	return conditions
}

// fingerprint stands for the stored values that an update replaces, or is "" if
// nobody else can change them.
func (t *tableWork) fingerprint(conditions []string) string {
	if t.locker() == nil || t.held || len(conditions) == 0 {
		return ""
	}
	return t.locker().Fingerprint(t.replaced(conditions))
}

// countChanges reads how many rows the table of changes inserts and updates, and which cells.
func (t *tableWork) countChanges(ctx context.Context) error {
	groups := spell.List(append([]string{actionColumn}, t.cells.maskNames()...))
	query := fmt.Sprintf("SELECT count(*), %s FROM %s GROUP BY %[1]s", groups, t.changes)
	return t.session.Query(ctx, query, func(values []row.Value) error {
		if values[1].Int() == insert {
			t.counts.Inserted += values[0].Int()
		} else {
			t.counts.Updated += values[0].Int()
			t.cells.add(values[2:])
		}
		return nil
	})
}

// updateCells writes the changed cells of the updates that meet a condition on s,
// and returns how many rows the engine wrote.
func (t *tableWork) updateCells(ctx context.Context, which string) (int64, error) {
	var columns []*schema.Column
	var values []string
	for at, column := range t.cells.columns {
		value := "s." + t.quote(column.Name)
		switch {
		case hasBit(t.cells.inAll, at):
		case column.Options.MySQL.Get().OnUpdate != "": // left out, it would take the current time
		case hasBit(t.cells.inAny, at):
			value = fmt.Sprintf("CASE WHEN %s THEN %s ELSE t.%s END", t.cells.isChanged(at), value, t.quote(column.Name))
		default:
			continue
		}
		columns = append(columns, column)
		values = append(values, value)
	}
	return t.session.Exec(ctx, t.session.UpdateFrom(t.destination(columns), values, t.changes, t.isAsCompared()+" AND "+which))
}

// isAsCompared matches the update s with its stored row t, while that still has
// the values which the update replaces.
func (t *tableWork) isAsCompared() string {
	condition := fmt.Sprintf("%s AND s.%s = %d", t.sameKey("t", "s"), actionColumn, update)
	if fingerprint := t.fingerprint(t.changedConditions()); fingerprint != "" {
		condition += " AND s." + fingerprintColumn + " = " + fingerprint
	}
	return condition
}

// holdUpdates locks the rows that are still to be updated, and fails if any is not
// as it was compared.
func (t *tableWork) holdUpdates(ctx context.Context) error {
	if t.fingerprint(t.changedConditions()) == "" {
		return nil
	}
	pending := fmt.Sprintf("s.%s = %d", actionColumn, update)
	from := fmt.Sprintf("%s s JOIN %s t ON %s WHERE %s", t.changes, t.stored, t.sameKey("t", "s"), pending)
	if err := t.locker().LockRows(ctx, from); err != nil {
		return err
	}
	changed, err := t.hasCurrentRows(ctx,
		fmt.Sprintf("%s s WHERE %s AND NOT %s", t.changes, pending, exists(t.stored+" t", t.isAsCompared())))
	if changed {
		return dialect.ErrConflict
	}
	t.held = true
	return err
}

// ChangeCounter is a session whose Exec leaves out of its count the rows that an
// UPDATE finds and does not change, and whose triggers cannot skip a row.
type ChangeCounter interface{ CountsOnlyChanges() }

// checkUpdated explains why the engine wrote another number of rows than was planned.
func (t *tableWork) checkUpdated(ctx context.Context, written int64) error {
	skipped := t.counts.Updated - written
	if _, ok := t.session.(ChangeCounter); skipped == 0 || ok && skipped > 0 {
		// A trigger has given these rows the values that they had.
		t.counts.Updated -= skipped
		t.counts.Unchanged += skipped
		return nil
	}
	if t.fingerprint(t.changedConditions()) != "" {
		untouched, err := t.hasCurrentRows(ctx, fmt.Sprintf("%s s JOIN %s t ON %s", t.changes, t.stored, t.isAsCompared()))
		if err != nil {
			return err
		}
		if !untouched {
			return dialect.ErrConflict
		}
	}
	return errSkipped("update", skipped, t.counts.Updated)
}
