package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// errBadCell ends a load at its first bad cell. A second pass then finds them all.
var errBadCell = fmt.Errorf("%w: a cell is bad", dialect.ErrRejected)

// PassOptions adjust one reading of a feed.
type PassOptions struct {
	// Lenient goes on past a bad cell, which becomes NULL.
	Lenient bool
	// Rejects are left out. It may be nil.
	Rejects *Rejects
	// ProblemLimit is the [row.Problems.Limit].
	ProblemLimit int
	// Digest asks for [Pass.Digest], and for that of the target.
	Digest bool
	// Verify prepares for [Pass.Verify].
	Verify bool
	// Progress, if set, is told the table, the rows read so far, and the part of
	// the pass that is over, from 0 to 1.
	Progress func(table string, rows int64, done float64)
}

// Pass is one reading of a feed, with its values converted.
type Pass struct {
	// Problems has the bad cells that the pass has met.
	Problems row.Problems

	feed    *Feed
	options PassOptions
	tallies map[*Table]*tally
	// read counts the rows so far. sizeRead is the size of the tables that have
	// been opened, and size that of them all.
	read, sizeRead, size int64
}

// NewPass starts a reading. Its rows are read by whoever is given [Pass.Load].
func (f *Feed) NewPass(options PassOptions) *Pass {
	p := &Pass{feed: f, options: options, tallies: map[*Table]*tally{}}
	p.Problems.Limit = options.ProblemLimit
	p.Problems.Grouped = f.exact && options.ProblemLimit == 0
	for _, t := range f.Tables {
		p.tallies[t] = new(tally)
		p.size += t.rows.Size
	}
	return p
}

// FindRejects gives each problem that the pass meets to its [PassOptions.Rejects].
func (p *Pass) FindRejects(ctx context.Context) {
	p.Problems.Limit = p.options.Rejects.listed.Limit
	p.Problems.Each = func(problem row.Problem) { p.options.Rejects.Note(ctx, problem) }
}

// Load returns the rows as a load into a schema.
func (p *Pass) Load(into *schema.Schema) *dialect.Load {
	load := &dialect.Load{
		Schema: into, Sequences: p.feed.sequences, AllowEmpty: p.feed.options.AllowEmpty || p.feed.options.Mode == Replace,
		ProblemLimit: p.options.ProblemLimit, Reject: p.Problems.Each, Online: p.feed.options.Online,
		TimeZone: p.feed.options.TimeZone, Digest: p.options.Digest, Verbatim: p.feed.Verbatim && p.options.Rejects == nil,
	}
	for _, t := range p.feed.Tables {
		table := t.Load
		table.Open = func(ctx context.Context) (row.Reader, error) { return p.open(ctx, t) }
		if p.mayPack(t) {
			table.OpenPacked = func(ctx context.Context) (row.Reader, error) { return p.openPacked(ctx, t) }
		}
		spare := t.rows.Spare
		if rejected := p.options.Rejects.of(t); rejected != nil {
			spare = func(ctx context.Context) (row.Reader, error) { return t.spare(ctx, rejected) }
		}
		table.Omitted = t.converted(t.rows.Omitted, (*cellRule).asKey)
		table.Spare = t.converted(spare, (*cellRule).asKey)
		table.Compared = t.converted(t.rows.Compared, (*cellRule).asStored)
		load.Tables = append(load.Tables, table)
	}
	return load
}

func (p *Pass) open(ctx context.Context, t *Table) (row.Reader, error) {
	rows, err := t.rows.Open(ctx)
	if err != nil {
		return nil, err
	}
	return p.follow(ctx, t, rows), nil
}

// mayPack reports whether the pass has nothing to do with a table's rows but to count them.
func (p *Pass) mayPack(t *Table) bool {
	return p.feed.exact && !p.options.Digest && !p.options.Verify && p.options.Rejects == nil && len(t.cells) == len(t.rows.Columns) &&
		!slices.ContainsFunc(t.cells, func(rule cellRule) bool { return rule.needsValues() })
}

func (p *Pass) openPacked(ctx context.Context, t *Table) (row.Reader, error) {
	rows, err := t.rows.Open(ctx)
	if err != nil {
		return nil, err
	}
	if packer, ok := rows.(row.Packer); ok {
		packer.Pack()
	}
	return p.follow(ctx, t, rows), nil
}

// follow converts and counts the rows of a table as they are read.
func (p *Pass) follow(ctx context.Context, t *Table, rows row.Reader) row.Reader {
	sizeBefore := p.sizeRead
	p.sizeRead += t.rows.Size
	tally := p.tallies[t]
	tally.reset()
	rejected := p.options.Rejects.of(t)
	if rejected != nil {
		rejected.restart()
	}
	project := t.projector()
	return row.Prefetch(row.Map(sourceReader{rows, p, tally}, func(batch *row.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		tally.read += int64(batch.Len())
		p.read += int64(batch.Len())
		if p.options.Progress != nil {
			done := (float64(sizeBefore) + batch.Progress*float64(t.rows.Size)) / float64(max(p.size, 1))
			p.options.Progress(t.name(), p.read, min(done, 1))
		}
		if rejected != nil {
			if err := rejected.takeFrom(ctx, batch, &tally.rejected); err != nil {
				return err
			}
		}
		if err := project(batch); err != nil {
			return err
		}
		if err := t.convert(batch, &p.Problems, p.options.Lenient); err != nil {
			return err
		}
		if p.options.Verify {
			tally.noteSupplied(t, batch)
		}
		if p.options.Digest {
			tally.hash(batch)
		}
		return nil
	}))
}

// convert gives the values their columns' types. A bad cell is added to problems,
// and unless the pass is lenient it is the last.
func (t *Table) convert(batch *row.Batch, problems *row.Problems, lenient bool) error {
	for i := range batch.Len() {
		values := batch.Row(i)
		broken := false
		for c := range values {
			rule := &t.cells[c]
			converted, err := rule.apply(values[c])
			if err != nil {
				// The other cells of a broken line are likely out of place, not wrong.
				broken = broken || slices.ContainsFunc(values[c:], row.Value.IsRowFault)
				if !broken || values[c].IsRowFault() {
					problems.Add(rule.problem(t.name(), batch.Place(i, c), values[c], err))
				}
				if !lenient {
					return errBadCell
				}
				converted = row.Value{}
			}
			values[c] = converted
		}
	}
	return nil
}

// projector returns what removes the columns that are not loaded from a batch.
func (t *Table) projector() func(*row.Batch) error {
	if len(t.cells) == len(t.rows.Columns) {
		return func(*row.Batch) error { return nil }
	}
	positions := make([]int, len(t.cells))
	for i, rule := range t.cells {
		positions[i] = rule.position
	}
	return row.Arranger(positions)
}

// converted returns the rows that stand beside those to load, in the same columns. open may be nil.
func (t *Table) converted(open dialect.Opener, convert func(*cellRule, row.Value) row.Value) dialect.Opener {
	if open == nil {
		return nil
	}
	return func(ctx context.Context) (row.Reader, error) {
		rows, err := open(ctx)
		if err != nil {
			return nil, err
		}
		return row.Map(row.Map(rows, t.projector()), func(batch *row.Batch) error {
			for i, value := range batch.Values {
				batch.Values[i] = convert(&t.cells[i%batch.Width], value)
			}
			return nil
		}), nil
	}
}

// Drain reads every row only to find the bad cells, and counts each as an insert.
func (p *Pass) Drain(ctx context.Context) ([]dialect.Counts, error) {
	counts := make([]dialect.Counts, len(p.feed.Tables))
	for i, table := range p.Load(nil).Tables {
		err := compose.Each(ctx, table.Open, func(batch *row.Batch) error {
			counts[i].Inserted += int64(batch.Len())
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// spare yields the rows that a mirror keeps: the rejected ones, and the source's own.
func (t *Table) spare(ctx context.Context, leftOut *rejectedRows) (row.Reader, error) {
	rejected := keyedRows{t, leftOut.values.Sorted(ctx)}
	if t.rows.Spare == nil {
		return rejected, nil
	}
	own, err := t.rows.Spare(ctx)
	if err != nil {
		return nil, err
	}
	return row.Concat(rejected, own), nil
}

// sourceReader notes the end of a source's rows, and takes the problems that it reports there.
type sourceReader struct {
	row.Reader
	pass  *Pass
	tally *tally
}

func (r sourceReader) Read(batch *row.Batch) error {
	err := r.Reader.Read(batch)
	if problems, ok := errors.AsType[*row.Problems](err); ok {
		r.pass.Problems.Merge(problems)
		if !r.pass.options.Lenient {
			return errBadCell
		}
		err = io.EOF
	}
	r.tally.ended = errors.Is(err, io.EOF)
	return err
}
