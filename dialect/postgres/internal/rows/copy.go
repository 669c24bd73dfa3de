package rows

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// analyzedRows is the size above which the planner is told about a temporary table that is searched.
const analyzedRows = 1000

func (s *session) copyRows(ctx context.Context, into relational.Destination, rows row.Reader) (_ int64, err error) {
	if questions := s.questionsFor(into.Columns); len(questions) > 0 {
		var vetted row.Spool
		defer func() { err = errors.Join(err, vetted.Close()) }()
		if err := s.vet(ctx, questions, rows, &vetted); err != nil {
			return 0, err
		}
		rows = vetted.Reader()
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	if err := s.beforeCopy(ctx, into); err != nil {
		return 0, err
	}
	stream := &copyStream{ctx: ctx, rows: rows, encode: AppendText}
	options := "FORMAT text"
	if haveBinaryForms(into.Columns) {
		options = "FORMAT binary"
		stream.encode = newBinaryEncoder(into.Columns).append
		stream.pending = []byte(binaryHeader)
	}
	if into.Fresh && s.canFreeze(into.Table) {
		options += ", FREEZE"
	}
	tag, err := s.Conn.CopyFrom(ctx, stream, "COPY "+target(into)+" FROM STDIN ("+options+")")
	if stream.err != nil && !errors.Is(stream.err, io.EOF) {
		return 0, stream.err
	}
	if err != nil {
		return 0, stream.locate(s.Explain(ctx, err), into)
	}
	if lookup := s.lookups[into.SQL]; len(lookup) > 0 && tag.RowsAffected() > analyzedRows {
		_, err = s.Exec(ctx, "ANALYZE "+into.SQL+" "+lexicon.QuoteList(lookup))
	}
	return tag.RowsAffected(), err
}

// TakesPacked implements [relational.Unpacker]. Values that are to be vetted must be seen.
func (s *session) TakesPacked(columns []*schema.Column) bool {
	return haveBinaryForms(columns) && len(s.questionsFor(columns)) == 0
}

func haveBinaryForms(columns []*schema.Column) bool {
	return !slices.ContainsFunc(columns, func(c *schema.Column) bool { return !hasBinaryForm(c.Type) })
}

// copyStream is the rows in the format of COPY.
type copyStream struct {
	ctx             context.Context
	rows            row.Reader
	encode          func([]byte, *row.Batch) ([]byte, error)
	batch           row.Batch
	buffer, pending []byte
	err             error
	// recent holds the places of the last batches, and passed counts the rows before them.
	recent []row.Batch
	passed int64
}

// recentBatches is more than can be on their way to the server.
const recentBatches = 128

func (c *copyStream) Read(to []byte) (int, error) {
	for len(c.pending) == 0 {
		if c.err = c.ctx.Err(); c.err == nil {
			c.err = c.rows.Read(&c.batch)
		}
		if c.err == nil {
			c.remember()
			c.buffer, c.err = c.encode(c.buffer[:0], &c.batch)
		}
		if c.err != nil {
			return 0, c.err
		}
		c.pending = c.buffer
	}
	n := copy(to, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

func (c *copyStream) remember() {
	var lines []int64
	if len(c.recent) == recentBatches {
		lines = c.recent[0].Lines
		c.recent = c.recent[1:]
		c.passed += int64(len(lines))
	}
	c.recent = append(c.recent, row.Batch{Origin: c.batch.Origin, Lines: append(lines[:0], c.batch.Lines...)})
}

// locate gives a value that only the server could judge its place in the source.
func (c *copyStream) locate(err error, into relational.Destination) error {
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	match := conn.CopyContext.FindStringSubmatch(server.Where)
	// A preview knows nothing of partitions, exclusion constraints and some domains.
	unforeseen := strings.HasPrefix(server.Code, "22") || server.Code == "23P01" || server.DataTypeName != "" ||
		server.Code == "23514" && server.ConstraintName == ""
	if match == nil || !unforeseen {
		return err
	}
	at := syntax.Number(match[1]) - 1 - c.passed
	for _, batch := range c.recent {
		if at >= 0 && at < int64(batch.Len()) {
			column := slices.IndexFunc(into.Columns, func(c *schema.Column) bool { return c.Name == match[2] })
			var problems row.Problems
			problems.Add(row.Problem{Place: batch.Place(int(at), column), Column: match[2], Message: err.Error()})
			return problems.Err()
		}
		at -= int64(batch.Len())
	}
	return err
}

// AppendText appends rows in the text format of COPY.
func AppendText(to []byte, batch *row.Batch) ([]byte, error) {
	for i := range batch.Len() {
		for c, value := range batch.Row(i) {
			if c > 0 {
				to = append(to, '\t')
			}
			switch value.Kind() {
			case row.Null:
				to = append(to, `\N`...)
			case row.Text:
				to = appendEscaped(to, value.Text())
			case row.Bytes:
				to = value.Append(append(to, '\\'))
			default:
				to = value.Append(to)
			}
		}
		to = append(to, '\n')
	}
	return to, nil
}

func appendEscaped(to []byte, value string) []byte {
	const special, escapes = "\\\t\n\r", `\tnr`
	for {
		at := strings.IndexAny(value, special)
		if at < 0 {
			return append(to, value...)
		}
		to = append(append(to, value[:at]...), '\\', escapes[strings.IndexByte(special, value[at])])
		value = value[at+1:]
	}
}
