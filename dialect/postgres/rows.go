package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// fetchRows bounds what a reader that is closed early has to drain.
const fetchRows = 20_000

// Rows implements [dialect.Source].
func (t *tx) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	stored, err := t.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	tables, spelling := stored.TablesByName(), syntaxFor(stored)
	var wanted []schema.Name
	for i := range want.Tables {
		if name := want.Tables[i].ID(); tables[name] != nil {
			wanted = append(wanted, name)
		}
	}
	if err := t.holdTables(ctx, stored, wanted); err != nil {
		return nil, err
	}
	sizes, counters, hidden, err := t.measure(ctx)
	if err != nil {
		return nil, err
	}
	contents := &dialect.Contents{
		Exact: true, Engine: schema.Postgres, TimeZone: spell.When(t.zone != utc, t.zone),
		Tables: map[schema.Name]*dialect.Rows{}, Sequences: map[schema.Name]int64{},
	}
	for _, object := range stored.Objects {
		if last, used := counters[object.ID().Name]; used && object.Kind == schema.Sequence {
			contents.Sequences[object.ID().Name] = last
		}
	}
	eachColumn(stored, func(table *schema.Table, column *schema.Column) {
		// A table's Counter cannot speak for one that descends.
		if c := column.Options.Postgres.Get(); c.Sequence.Descends() {
			if last, used := counters[sequenceName(table.ID(), column.Name, c)]; used {
				contents.Sequences[sequenceName(table.ID(), column.Name, c)] = last
			}
		}
	})
	if contents.Notes, err = t.accountForCounters(stored, want, hidden); err != nil {
		return nil, err
	}
	for i := range want.Tables {
		table := tables[want.Tables[i].ID()]
		if table == nil {
			continue
		}
		rows := &dialect.Rows{Size: sizes[table.ID()]}
		for _, wanted := range want.Tables[i].Columns {
			column := table.Column(wanted.Name)
			if column == nil || wanted.Generated != "" {
				continue
			}
			rows.Columns = append(rows.Columns, column.Name)
			if c := column.Options.Postgres.Get(); column.AutoIncrement && rows.Counter == 0 && !c.Sequence.Descends() {
				rows.Counter = counters[sequenceName(table.ID(), column.Name, c)]
			}
		}
		query := spell.Words("SELECT", spell.List(spell.Each(rows.Columns, quote)), "FROM", spelling.Table(table.ID()),
			spell.Around("ORDER BY ", spell.List(spell.Each(table.PrimaryKey, quote)), ""))
		rows.Open = func(ctx context.Context) (row.Reader, error) {
			return t.read(ctx, query, &row.Origin{File: t.db.name, Sheet: table.ID().String()}, rows.Size)
		}
		contents.Tables[table.ID()] = rows
	}
	return contents, nil
}

// measure returns the estimated rows of each table, and the last value of each
// sequence that has moved and that the user may read. The others are hidden.
func (t *tx) measure(ctx context.Context) (sizes, counters map[schema.Name]int64, hidden map[schema.Name]bool, err error) {
	found, err := t.records(ctx, `SELECT nspname, relname, relkind, CASE WHEN relkind <> 'S' THEN greatest(reltuples, 0)::bigint
WHEN has_sequence_privilege(c.oid, 'SELECT, USAGE') THEN pg_sequence_last_value(c.oid) END,
CASE WHEN relkind = 'S' THEN has_sequence_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') END,
(SELECT seqstart - sign(seqincrement::numeric) FROM pg_sequence WHERE seqrelid = c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'S') AND `+userNamespace)
	sizes, counters = map[schema.Name]int64{}, map[schema.Name]int64{}
	hidden = map[schema.Name]bool{}
	var restarted []record
	var queries []string
	for _, r := range found {
		switch name := nameIn(t.home, r[0], r[1]); {
		case r[2] != "S":
			sizes[name] = number(r[3])
		case r[3] != "":
			counters[name] = number(r[3])
		case r[4] == "t": // only the sequence itself knows whether it was restarted
			restarted, queries = append(restarted, r), append(queries, lastValue(name))
		default:
			hidden[name] = true
		}
	}
	if err != nil || len(queries) == 0 {
		return sizes, counters, hidden, err
	}
	answers, err := t.ask(ctx, queries)
	for i, a := range answers {
		if r := restarted[i]; len(a.rows) > 0 && a.rows[0][0] != r[5] {
			counters[nameIn(t.home, r[0], r[1])] = number(a.rows[0][0])
		}
	}
	return sizes, counters, hidden, err
}

// Scan implements relational.Scanner.
func (s *session) Scan(ctx context.Context, query string) (row.Reader, error) {
	return s.read(ctx, query, &row.Origin{Sheet: "the stored rows"}, 0)
}

// read opens a cursor on a query that gives about so many rows.
func (t *tx) read(ctx context.Context, query string, origin *row.Origin, estimate int64) (row.Reader, error) {
	t.cursors++
	cursor := fmt.Sprint("schemactl_", t.cursors)
	r := &tableReader{link: t.link, ctx: ctx, cursor: cursor, origin: origin, estimate: estimate}
	if _, err := t.Exec(ctx, "DECLARE "+cursor+" NO SCROLL CURSOR FOR "+query); err != nil {
		return nil, fmt.Errorf("reading %s: %w", origin.Sheet, err)
	}
	fetch, err := t.conn.Prepare(ctx, "", "FETCH 0 FROM "+cursor, nil)
	if err != nil {
		return nil, t.explain(ctx, err)
	}
	r.decoder = newDecoder(fetch.Fields)
	r.decoder.preferBinary()
	return r, nil
}

type tableReader struct {
	link
	ctx             context.Context
	cursor          string
	origin          *row.Origin
	count, estimate int64
	// asked is the size of the last fetch. They start small, for a reader that
	// is soon closed.
	asked   int64
	result  *pgconn.ResultReader
	decoder *decoder
	ended   bool
}

func (r *tableReader) Read(batch *row.Batch) error {
	batch.Reset(len(r.decoder.types), r.origin)
	for !r.ended && !batch.Full() {
		if r.result == nil {
			r.asked = min(max(2*r.asked, 2000), fetchRows)
			r.result = r.conn.ExecParams(r.ctx, fmt.Sprint("FETCH ", r.asked, " FROM ", r.cursor), nil, nil, nil, r.decoder.formats)
		}
		if r.result.NextRow() {
			r.count++
			r.decoder.decode(r.result.Values(), batch.Add(r.count))
			continue
		}
		tag, err := r.result.Close()
		r.result, r.ended = nil, tag.RowsAffected() < r.asked
		if err != nil {
			return fmt.Errorf("reading %s: %w", r.origin.Sheet, r.explain(r.ctx, err))
		}
	}
	if batch.Len() == 0 {
		return io.EOF
	}
	if r.estimate > 0 {
		batch.Progress = min(1, float64(r.count)/float64(r.estimate))
	}
	return nil
}

func (r *tableReader) Close() error {
	if r.result != nil {
		_, _ = r.result.Close() // these rows are no longer wanted
		r.result = nil
	}
	if r.ctx.Err() != nil || r.conn.IsClosed() || r.conn.TxStatus() != 'T' {
		return nil //nolint:nilerr // the cursor ends with the transaction
	}
	_, err := r.Exec(r.ctx, "CLOSE "+r.cursor)
	return err
}

// accountForCounters deals with the wanted sequences that the user may not read. One that numbers
// a column can go on from the column's values. Any other would hand out its numbers again.
func (t *tx) accountForCounters(stored, want *schema.Schema, hidden map[schema.Name]bool) (notes schema.Notes, err error) {
	if len(hidden) == 0 {
		return nil, nil
	}
	wanted, numbering := want.TablesByName(), map[schema.Name]bool{}
	eachColumn(stored, func(table *schema.Table, column *schema.Column) {
		sequence := numberedBy(table, column)
		name := nameIn(t.home, sequence.Namespace, sequence.Name)
		numbering[name] = true
		if hidden[name] && wanted[table.ID()] != nil {
			notes.Add(schema.NotCarried.OnColumn(table.ID(), column.Name,
				"its counter goes on from its highest value, because this user may not read its sequence"))
		}
	})
	for _, object := range want.Objects {
		if name := object.ID().Name; object.Kind == schema.Sequence && hidden[name] && !numbering[name] {
			err = errors.Join(err, fmt.Errorf("this user may not read the counter of %s: GRANT SELECT on it, or pass --exclude %q", object.ID(), name))
		}
	}
	return notes, err
}
