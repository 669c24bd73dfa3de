package rows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// A large table is read on connections of its own, in the snapshot of the transaction. They need no cursor,
// which makes the server store each row before it sends it, because hanging up is a way to stop early.
const (
	// largeValues is the size of a table that is worth the connections.
	largeValues = 500_000
	// partValues is about what a connection can read ahead while the others have their turns.
	partValues = 64 << 10
)

// selection is some columns of all the rows of a table.
type selection struct {
	table   *schema.Table
	columns []string
	// from is the table in a FROM clause. That of a parent may have a condition already.
	from     string
	isParent bool
	// size is an estimate of the rows.
	size int64
}

func (s selection) where(condition string) string {
	return selectRows(s.table, s.columns, s.from, condition)
}

func (t *Store) originOf(s selection) *row.Origin {
	return &row.Origin{File: t.Database.Name, Sheet: s.table.ID().String()}
}

// readTable gives the same rows in the same order, whichever way it reads them.
func (t *Store) readTable(ctx context.Context, s selection) (row.Reader, error) {
	origin := t.originOf(s)
	if s.size*int64(len(s.columns)) >= largeValues && dialect.Jobs(ctx) > 1 && t.CanShare() {
		r, err := t.readInParts(ctx, s, origin)
		if err != nil {
			return nil, err
		}
		if len(r.workers) > 0 {
			return s.offerPacking(r, spell.Each(r.workers, func(w *partWorker) *decoder { return w.decoder })), nil
		}
	}
	r, err := t.openCursor(ctx, s.where(""), origin, s.size)
	if err != nil {
		return nil, err
	}
	return s.offerPacking(r, []*decoder{r.decoder}), nil
}

// offerPacking does so if COPY takes each of the columns in binary.
func (s selection) offerPacking(r row.Reader, decoders []*decoder) row.Reader {
	if len(s.columns) == 0 || !haveBinaryForms(spell.Each(s.columns, s.table.Column)) {
		return r
	}
	return packer{r, decoders}
}

type packer struct {
	row.Reader
	decoders []*decoder
}

// Pack implements [row.Packer].
func (p packer) Pack() {
	for _, d := range p.decoders {
		d.pack()
	}
}

// keyRanges cuts a table into parts by the first column of its key.
type keyRanges struct {
	column              string
	lowest, step, count int64
}

// condition leaves the first range and the last open, so that each row is in one of them.
func (k keyRanges) condition(part int64) string {
	from := spell.When(part > 0, fmt.Sprint(k.column, " >= ", k.lowest+part*k.step))
	until := spell.When(part < k.count-1, fmt.Sprint(k.column, " < ", k.lowest+(part+1)*k.step))
	return spell.Words(from, spell.When(from != "" && until != "", "AND"), until)
}

// planParts names the snapshot, and cuts the table if it is stored in about the order of an integer key.
// Otherwise each part would read most of its pages.
func (t *Store) planParts(ctx context.Context, s selection) (snapshot string, ranges keyRanges, err error) {
	ranges.count = 1
	query := "SELECT pg_export_snapshot()"
	if key := s.table.PrimaryKey; len(key) > 0 && s.table.Column(key[0]).Type.Kind.IsInteger() && !s.isParent {
		ranges.column = lexicon.Quote(key[0])
		query += fmt.Sprintf(`; SELECT min(%s), max(%[1]s) FROM %s WHERE (SELECT min(correlation) > 0.9 FROM pg_stats
WHERE schemaname = coalesce(nullif(%s, ''), current_schema()) AND tablename = %s AND attname = %s)`,
			ranges.column, s.from, syntax.Literal(s.table.Namespace), syntax.Literal(s.table.Name), syntax.Literal(key[0]))
	}
	found, err := t.Batch(ctx, query)
	if err != nil {
		return "", ranges, err
	}
	if len(found) > 1 {
		ranges.lowest = syntax.Number(found[1][0][0])
		span := int64(min(uint64(syntax.Number(found[1][0][1])-ranges.lowest), math.MaxInt64))
		ranges.count = max(min(s.size*int64(len(s.columns))/partValues, span), 1)
		ranges.step = span / ranges.count
	}
	return found[0][0][0], ranges, nil
}

// partsReader takes the parts of a table in their order, from each of its connections in turn.
type partsReader struct {
	workers []*partWorker
	// started holds the readers of the workers. They start with the first Read, when the form of the rows is known.
	started         []row.Reader
	stop            context.CancelFunc
	turn            int
	count, estimate int64
}

// readInParts returns a reader with no workers if it gets no connection.
func (t *Store) readInParts(ctx context.Context, s selection, origin *row.Origin) (*partsReader, error) {
	t.cursors++
	snapshot, ranges, err := t.planParts(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", origin.Sheet, err)
	}
	workers := make([]*partWorker, min(int64(dialect.Jobs(ctx)), ranges.count))
	var joining errgroup.Group
	for i := range workers {
		joining.Go(func() (err error) {
			workers[i], err = t.newWorker(ctx, snapshot, s)
			return err
		})
	}
	// A server with no connection to spare is no reason to fail, and nor is a lock that only this session can have.
	_ = joining.Wait()
	workers = slices.DeleteFunc(workers, func(w *partWorker) bool { return w == nil })
	if len(workers) == 0 {
		return &partsReader{}, nil
	}
	ctx, stop := context.WithCancel(ctx)
	r := &partsReader{workers: workers, stop: stop, estimate: s.size}
	for i, w := range workers {
		w.ctx = ctx
		w.origin = origin
		next := int64(i - len(workers))
		w.nextQuery = func() string {
			next += int64(len(workers))
			return spell.When(next < ranges.count, s.where(ranges.condition(next)))
		}
	}
	return r, nil
}

func (r *partsReader) Read(batch *row.Batch) error {
	for _, w := range r.workers[len(r.started):] {
		r.started = append(r.started, row.Prefetch(w))
	}
	if err := r.readInTurn(batch); err != nil {
		return err
	}
	for i := range batch.Lines {
		r.count++
		batch.Lines[i] = r.count
	}
	batch.Progress = min(1, float64(r.count)/float64(r.estimate))
	return nil
}

// readInTurn goes on to the next worker at the end of a part. It gives io.EOF once each has.
func (r *partsReader) readInTurn(batch *row.Batch) error {
	for ended := 0; ended < len(r.started); r.turn = (r.turn + 1) % len(r.started) {
		err := r.started[r.turn].Read(batch)
		if errors.Is(err, io.EOF) {
			ended++
		} else if err != nil || batch.Len() > 0 {
			return err
		}
	}
	return io.EOF
}

func (r *partsReader) Close() (err error) {
	r.stop()
	for _, reader := range r.started {
		err = errors.Join(err, reader.Close())
	}
	for _, w := range r.workers[len(r.started):] {
		err = errors.Join(err, w.Close())
	}
	return err
}

// partWorker reads some parts on one connection. It gives an empty batch after each.
type partWorker struct {
	conn.Link
	ctx     context.Context
	origin  *row.Origin
	decoder *decoder
	// nextQuery gives "" after the last part.
	nextQuery func() string
	pipeline  *pgconn.Pipeline
	// asked counts the queries that are sent, and whose rows have not begun to be read.
	asked  int
	result *pgconn.ResultReader
	// partEnded is set between the last rows of a part and its empty batch.
	partEnded bool
}

// newWorker takes its locks at once, or not at all: a session that waits for this one's would be ahead of it.
func (t *Store) newWorker(ctx context.Context, snapshot string, s selection) (*partWorker, error) {
	joined, err := t.Join(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	var described *pgconn.StatementDescription
	if err = NewStore(joined).waitBriefly(ctx, s.where("")+" LIMIT 0; "); err == nil {
		described, err = joined.Conn.Prepare(ctx, "", s.where(""), nil)
	}
	if err != nil {
		conn.Disconnect(joined.Conn)
		return nil, err
	}
	w := &partWorker{Link: joined.Link, decoder: newDecoder(described.Fields)}
	w.decoder.preferBinary()
	return w, nil
}

func (w *partWorker) Read(batch *row.Batch) error {
	w.decoder.reset(batch, w.origin)
	if w.partEnded {
		w.partEnded = false
		return nil
	}
	err := w.fill(batch)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading %s: %w", w.origin.Sheet, w.Explain(w.ctx, err))
	}
	return err
}

func (w *partWorker) fill(batch *row.Batch) error {
	if w.result == nil {
		if err := w.beginPart(); err != nil {
			return err
		}
	}
	if w.decoder.fill(batch, w.result, 0) {
		return nil
	}
	_, err := w.result.Close()
	w.result = nil
	w.partEnded = batch.Len() > 0
	return err
}

// beginPart keeps one query ahead, so that the server never waits for the next.
func (w *partWorker) beginPart() error {
	if w.pipeline == nil {
		w.pipeline = w.Conn.StartPipeline(w.ctx)
	}
	for ; w.asked < 2; w.asked++ {
		query := w.nextQuery()
		if query == "" {
			break
		}
		w.pipeline.SendQueryParams(query, nil, nil, nil, w.decoder.formats)
		if err := w.pipeline.Sync(); err != nil {
			return err
		}
	}
	for w.asked > 0 {
		switch result, err := w.pipeline.GetResults(); result := result.(type) {
		case *pgconn.ResultReader:
			w.asked--
			w.result = result
			return nil
		case nil:
			return cmp.Or(err, errors.New("the server's answers ended early"))
		}
	}
	// The connection is idle now, and has nothing for the end of the context to cancel.
	return cmp.Or(w.pipeline.Close(), io.EOF)
}

// Close hangs up, which ends the transaction.
func (w *partWorker) Close() error {
	conn.Disconnect(w.Conn)
	return nil
}
