package subset

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

// conditionsFor returns conditions that hold for the rows between them, each within the engine's limit.
func (t *table) conditionsFor(addresses []string) (conditions []string) {
	// This puts whole numbers in order.
	slices.SortFunc(addresses, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	start, size := 0, 0
	for i, address := range addresses {
		size += len(address)
		if i == len(addresses)-1 || t.picker.MaxBytes > 0 && size >= t.picker.MaxBytes {
			conditions = append(conditions, t.picker.Among(addresses[start:i+1]))
			start = i + 1
			size = 0
		}
	}
	return conditions
}

// narrow leaves the table's rows with those that have been taken.
func (t *table) narrow(rows *dialect.Rows) {
	rows.Partial = true
	rows.Size = int64(len(t.taken))
	read := rows.Clone()
	rows.Open = func(ctx context.Context) (row.Reader, error) {
		return &pieces{
			open:       func(condition string) (row.Reader, error) { return t.picker.Open(ctx, read, condition) },
			conditions: t.conditionsFor(slices.Collect(maps.Keys(t.taken))),
			total:      read.Size,
		}, nil
	}
}

// pieces reads the rows for each condition in turn. A snapshot has only one reader open at a time.
type pieces struct {
	open       func(condition string) (row.Reader, error)
	conditions []string
	current    row.Reader
	// earlier counts the rows of the pieces before the current one, and count all so far.
	earlier, count, total int64
}

func (p *pieces) Read(batch *row.Batch) (err error) {
	for len(p.conditions) > 0 {
		if p.current == nil {
			if p.current, err = p.open(p.conditions[0]); err != nil {
				return err
			}
		}
		if err = p.current.Read(batch); err == nil {
			for i := range batch.Lines {
				batch.Lines[i] += p.earlier
			}
			p.count += int64(batch.Len())
			batch.Progress = float64(p.count) / float64(max(p.total, p.count))
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		p.conditions = p.conditions[1:]
		p.earlier = p.count
		if err := p.Close(); err != nil {
			return err
		}
	}
	if p.count < p.total {
		return errors.New("some rows of the subset were not found again: a table that has no snapshots changed while it was read")
	}
	return io.EOF
}

func (p *pieces) Close() error {
	current := p.current
	p.current = nil
	if current == nil {
		return nil
	}
	return current.Close()
}
