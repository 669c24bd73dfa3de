package feed

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

// TableResult is what became of one table's rows.
type TableResult struct {
	Name string `json:"name"`
	dialect.Counts
	Rejected int64 `json:"rejected,omitempty"`
	// Dropped is how many more rows steps were given than they passed on.
	Dropped int64 `json:"dropped,omitempty"`
}

// tally is what a pass has seen of one table.
type tally struct {
	read     int64
	ended    bool
	rejected int64
	// leftToTarget marks the cells, by position, in which a row had no value of its own.
	leftToTarget map[int]bool
	// sum adds up a hash of each row, so that it does not depend on their order.
	sum    uint64
	buffer []byte
}

func (t *tally) reset() { *t = tally{} }

func (t *tally) hash(batch *row.Batch) {
	for i := range batch.Len() {
		t.buffer = t.buffer[:0]
		for _, value := range batch.Row(i) {
			t.buffer = value.Encode(t.buffer)
		}
		t.sum += xxhash.Sum64(t.buffer)
	}
}

// Results returns what became of each table's rows, given the target's counts.
func (p *Pass) Results(counts []dialect.Counts) []TableResult {
	results := make([]TableResult, len(p.feed.Tables))
	for i, t := range p.feed.Tables {
		results[i] = TableResult{Name: t.name(), Counts: counts[i], Rejected: p.tallies[t].rejected}
		results[i].Unchanged += t.rows.Unchanged
		if t.rows.Dropped != nil {
			results[i].Dropped = t.rows.Dropped()
		}
	}
	return results
}

// Account fails unless each row of the source was inserted, updated, found
// unchanged, rejected, or dropped by a step.
func (p *Pass) Account(counts []dialect.Counts) error {
	if len(counts) != len(p.feed.Tables) {
		return fmt.Errorf("the backend gave counts for %d of %d tables", len(counts), len(p.feed.Tables))
	}
	var problems []error
	for i, result := range p.Results(counts) {
		t := p.feed.Tables[i]
		tally := p.tallies[t]
		read := tally.read + t.rows.Unchanged + result.Dropped
		accounted := result.Inserted + result.Updated + result.Unchanged + result.Rejected + result.Dropped
		switch {
		case !tally.ended:
			problems = append(problems, fmt.Errorf("%s: the target did not read all of the rows", t.name()))
		case read != accounted:
			problems = append(problems, fmt.Errorf("%s: the source has %s, and the target accounts for %s (%s inserted, %s updated, "+
				"%s unchanged); if a trigger, a rule or an ON CONFLICT clause passes over rows, turn it off or leave those rows out",
				t.name(), names.Count(read, "row"), names.Number(accounted),
				names.Number(result.Inserted), names.Number(result.Updated), names.Number(result.Unchanged)))
		}
	}
	return errors.Join(problems...)
}

// EachRejected calls do with each row that the pass left out.
func (p *Pass) EachRejected(ctx context.Context, do func(Rejected) error) error {
	for _, t := range p.feed.Tables {
		if rejected := p.options.Rejects.of(t); rejected != nil {
			if err := rejected.each(ctx, t, do); err != nil {
				return err
			}
		}
	}
	return nil
}

// Digest stands for the rows that the pass gave, and how they are to be loaded.
func (p *Pass) Digest() string {
	sum := sha256.New()
	for _, t := range p.feed.Tables {
		tally := p.tallies[t]
		fmt.Fprintf(sum, "%q %q %q %q %d %d ", t.name(), t.Load.Mode, t.Load.Key, t.Load.Columns, tally.read, tally.rejected)
		sum.Write(binary.BigEndian.AppendUint64(nil, tally.sum))
	}
	return hex.EncodeToString(sum.Sum(nil))
}
