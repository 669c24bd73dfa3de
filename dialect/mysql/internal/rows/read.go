package rows

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/smalltables"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Source reads the rows of one transaction.
type Source struct {
	*conn.Conn
	// Origin names the database in the place of a row.
	Origin string
	// frozen is set once the snapshot is locked.
	frozen *frozen
}

// NewSource returns a source whose snapshot is not locked.
func NewSource(c *conn.Conn) *Source { return &Source{Conn: c, Origin: c.Database} }

// Rows returns the wanted rows of the tables that the database has.
func (s *Source) Rows(ctx context.Context, current, want *schema.Schema) (*dialect.Contents, error) {
	contents := &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}, Exact: true, Engine: schema.MySQL, TimeZone: s.TimeZone}
	if len(want.Tables) == 0 {
		return contents, nil
	}
	stored := current.TablesByName()
	// names holds each table's name by the one that the catalog has just now.
	names := map[string]schema.Name{}
	for i := range want.Tables {
		wanted := &want.Tables[i]
		table := stored[wanted.ID()]
		if table == nil {
			continue
		}
		rows := &dialect.Rows{}
		for _, column := range wanted.Columns {
			if column.Generated == "" && table.Column(column.Name) != nil {
				rows.Columns = append(rows.Columns, column.Name)
			}
		}
		rows.Open = func(ctx context.Context) (row.Reader, error) { return s.read(ctx, table, rows, "") }
		contents.Tables[table.ID()] = rows
		names[s.StoredName(table.Name)] = table.ID()
	}
	const listing = "SELECT table_name, table_rows, auto_increment, table_type, data_length FROM information_schema.tables WHERE "
	small := &smalltables.Group{Fetch: s.fetchSmall}
	return contents, s.EachRow(ctx, listing+s.Here("table_schema"), func(facts []string) {
		name := names[facts[0]]
		rows := contents.Tables[name]
		if rows == nil {
			return
		}
		rows.Size = int64(syntax.Atoi(facts[1]))
		rows.Counter = handedOut(facts[2])
		if facts[3] == "SYSTEM VERSIONED" && s.frozen != nil && !s.DB.Address.SkipsHistory {
			rows.Open = func(ctx context.Context) (row.Reader, error) { return s.readVersioned(ctx, stored[name], rows) }
		} else if s.mayReadAhead(name.Name) && len(rows.Columns) > 0 &&
			rows.Size <= smalltables.MostRows && syntax.Atoi(facts[4]) <= smalltables.MostBytes {
			columns := spell.Each(rows.Columns, stored[name].Column)
			small.Add(&smalltables.Table{
				Query: s.selectRows(stored[name], columns, ""), Stored: stored[name], Columns: columns,
				Origin: &row.Origin{File: s.Origin, Sheet: name.Name},
			}, rows)
		}
	})
}

// mayReadAhead reports whether a table may be read before it is opened. A caller's transaction may write to it in between.
func (s *Source) mayReadAhead(table string) bool {
	return !s.IsNested() && (s.frozen == nil || s.frozen.engines[table].hasSnapshots)
}

// readVersioned refuses a table whose past rows would be left behind.
func (s *Source) readVersioned(ctx context.Context, table *schema.Table, rows *dialect.Rows) (row.Reader, error) {
	const query = "SELECT (SELECT count(*) FROM %s FOR SYSTEM_TIME ALL) - (SELECT count(*) FROM %[1]s)"
	past, err := s.FirstRow(ctx, fmt.Sprintf(query, syntax.Quote(table.Name)))
	if err != nil {
		return nil, err
	}
	if past[0] != "0" {
		return nil, fmt.Errorf("%s is system-versioned, and its past rows (%s) cannot be carried; put skip-history=true in the "+
			"source's URL to take only the current ones, or pass `--exclude %[1]s`", table.Name, past[0])
	}
	return s.read(ctx, table, rows, "")
}

// read takes a condition, which may be empty.
func (s *Source) read(ctx context.Context, table *schema.Table, rows *dialect.Rows, condition string) (row.Reader, error) {
	columns := spell.Each(rows.Columns, table.Column)
	result, err := s.readerOf(table.Name).Runner.QueryContext(ctx, s.selectRows(table, columns, condition))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", table.Name, conn.Explain(err))
	}
	scanner, err := newTableScanner(result, table, columns)
	if err != nil {
		return nil, errors.Join(err, result.Close())
	}
	return &reader{
		scanner: scanner, origin: &row.Origin{File: s.Origin, Sheet: table.Name}, width: len(columns), estimate: rows.Size,
		atEnd: func() error { return s.checkStill(ctx, table.Name) },
	}, nil
}

// selectRows gives the rows in the order of their key, so that each pass is the same.
func (s *Source) selectRows(table *schema.Table, columns []*schema.Column, condition string) string {
	selected := spell.Each(columns, func(column *schema.Column) string {
		if hasGaps(table, column) {
			return textOrBytes(syntax.Quote(column.Name))
		}
		return selectable(column, syntax.Quote(column.Name))
	})
	if len(selected) == 0 {
		selected = []string{"1"}
	}
	query := "SELECT " + spell.List(selected) + " FROM " + s.Table(table.ID()) + spell.Around(" WHERE ", condition, "")
	if table.PrimaryKeyDetail.Parts == nil && table.PrimaryKey != nil {
		query += " ORDER BY " + spell.List(spell.Each(table.PrimaryKey, syntax.Quote))
	}
	return query
}

// newTableScanner takes the result of [Source.selectRows].
func newTableScanner(result *sql.Rows, table *schema.Table, columns []*schema.Column) (*scanner, error) {
	scanner, err := newScanner(result, columns)
	if err != nil {
		return nil, err
	}
	for i, column := range columns {
		if hasGaps(table, column) {
			scanner.cells[i].checked = column.Name
		}
	}
	return scanner, nil
}

// hasGaps reports whether a column can hold bytes that are no character, which the server sends as question marks.
func hasGaps(table *schema.Table, column *schema.Column) bool {
	charset, _ := syntax.TextOf(table, column)
	return column.Type.Kind.IsText() && charset != "latin1" && !strings.HasPrefix(charset, "utf")
}

// notText is a byte that starts no UTF-8.
const notText = 0xFF

// textOrBytes selects a value as UTF-8 or, if that would add question marks, as [notText] and its own bytes.
func textOrBytes(value string) string {
	marks := func(bytes string) string { return fmt.Sprintf("LENGTH(%s) - LENGTH(REPLACE(%[1]s, '?', ''))", bytes) }
	own := "CAST(" + value + " AS BINARY)"
	return fmt.Sprintf("IF(%s > %s, CONCAT(x'%x', %s), %s)", marks(syntax.BytesOf(value)), marks(own), notText, own, syntax.BytesOf(value))
}

func newReader(result *sql.Rows, origin *row.Origin) (*reader, error) {
	scanner, err := newScanner(result, nil)
	if err != nil {
		return nil, errors.Join(err, result.Close())
	}
	return &reader{scanner: scanner, origin: origin, width: len(scanner.cells)}, nil
}

type reader struct {
	*scanner
	origin         *row.Origin
	width          int
	line, estimate int64
	// atEnd, if set, may still fail the reading once the last row is read.
	atEnd func() error
}

func (r *reader) Read(batch *row.Batch) error {
	batch.Reset(r.width, r.origin)
	for !batch.Full() && r.rows.Next() {
		r.line++
		if err := r.scan(batch.Add(r.line)); err != nil {
			return fmt.Errorf("%s, row %d: %w", r.origin.Sheet, r.line, err)
		}
	}
	if err := r.rows.Err(); err != nil {
		return fmt.Errorf("%s: %w", r.origin.Sheet, conn.Explain(err))
	}
	if batch.Len() == 0 && r.atEnd != nil {
		return cmp.Or(r.atEnd(), io.EOF)
	}
	if batch.Len() == 0 {
		return io.EOF
	}
	batch.Progress = float64(r.line) / float64(max(r.estimate, r.line))
	return nil
}

func (r *reader) Close() error { return r.rows.Close() }
