package postgres

import (
	"context"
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
	sizes, counters, err := t.measure(ctx)
	if err != nil {
		return nil, err
	}
	contents := &dialect.Contents{Engine: schema.Postgres, Tables: map[schema.Name]*dialect.Rows{}, Sequences: map[schema.Name]int64{}}
	for _, object := range stored.Objects {
		if last, used := counters[object.ID().Name]; used && object.Kind == schema.Sequence {
			contents.Sequences[object.ID().Name] = last
		}
	}
	eachColumn(stored, func(table *schema.Table, column *schema.Column) {
		// A table's Counter cannot speak for one that descends.
		if c := clausesOf(column); c.sequence.descends() {
			if last, used := counters[sequenceName(table.ID(), column.Name, c)]; used {
				contents.Sequences[sequenceName(table.ID(), column.Name, c)] = last
			}
		}
	})
	tables, spelling := stored.TablesByName(), syntaxFor(stored)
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
			if c := clausesOf(column); column.AutoIncrement && rows.Counter == 0 && !c.sequence.descends() {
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
// sequence that has moved and that the user may read.
func (t *tx) measure(ctx context.Context) (sizes, counters map[schema.Name]int64, err error) {
	found, err := t.records(ctx, `SELECT nspname, relname, relkind, CASE WHEN relkind <> 'S' THEN greatest(reltuples, 0)::bigint
WHEN has_sequence_privilege(c.oid, 'SELECT, USAGE') THEN pg_sequence_last_value(c.oid) END,
CASE WHEN relkind = 'S' THEN has_sequence_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') END,
(SELECT seqstart - sign(seqincrement::numeric) FROM pg_sequence WHERE seqrelid = c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'S') AND `+userNamespace)
	sizes, counters = map[schema.Name]int64{}, map[schema.Name]int64{}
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
		}
	}
	if err != nil || len(queries) == 0 {
		return sizes, counters, err
	}
	answers, err := t.ask(ctx, queries)
	for i, a := range answers {
		if r := restarted[i]; len(a.rows) > 0 && a.rows[0][0] != r[5] {
			counters[nameIn(t.home, r[0], r[1])] = number(a.rows[0][0])
		}
	}
	return sizes, counters, err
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
