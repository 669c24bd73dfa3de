// Package json reads workbooks in JSON and JSON Lines. A sheet's columns are not
// known until its last row, so the file is parsed once, into a store.
package json

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// Format is JSON, and Lines is JSON Lines.
var (
	Format = &format.Format{
		Name: "json", Text: true,
		Read:      func(ctx context.Context, in *input.Input, _ format.Syntax) (*grid.Book, error) { return Read(ctx, in) },
		NewWriter: func(to io.Writer, _ grid.Punctuation) grid.Writer { return &Writer{To: to} },
		Edit: func(ctx context.Context, old format.Original, to io.Writer) (grid.Editor, error) {
			return edit(ctx, old.Input, to, old.Stem, false)
		},
		AsJSON: asJSON,
	}
	Lines = &format.Format{
		Name: "jsonl", Aliases: []string{"ndjson"}, OneSheet: true, Text: true,
		Read: func(ctx context.Context, in *input.Input, _ format.Syntax) (*grid.Book, error) {
			return ReadLines(ctx, in)
		},
		NewWriter: func(to io.Writer, _ grid.Punctuation) grid.Writer { return &Writer{To: to, Lines: true} },
		Edit: func(ctx context.Context, old format.Original, to io.Writer) (grid.Editor, error) {
			return edit(ctx, old.Input, to, old.Stem, true)
		},
	}
)

// Read parses a map with lists of rows in it, one list of rows, or one row.
func Read(ctx context.Context, in *input.Input) (*grid.Book, error) {
	book, err := parse(ctx, in, (*parser).document)
	if errors.Is(err, errOneRecord) {
		return parse(ctx, in, (*parser).record)
	}
	return book, err
}

var errOneRecord = errors.New("the file is a single row")

// ReadLines parses one row after another.
func ReadLines(ctx context.Context, in *input.Input) (*grid.Book, error) {
	return parse(ctx, in, (*parser).lines)
}

func asJSON(ctx context.Context, in *input.Input) ([]byte, error) {
	text, err := in.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	return []byte(text), nil
}

type parser struct {
	*jsontext.Decoder
	source *input.Text
	read   int64
	// failure is the source's error, which the decoder would wrap in its own words.
	failure  error
	book     grid.Book
	store    grid.Store
	envelope grid.Envelope
	texts    grid.Texts
	plain    []byte
}

func parse(ctx context.Context, in *input.Input, top func(*parser) error) (*grid.Book, error) {
	source, err := in.Text(ctx)
	if err != nil {
		return nil, err
	}
	p := &parser{source: source}
	p.book.Closers = []io.Closer{&p.store}
	// A row's keys are checked by its builder, which is quicker at it.
	p.Decoder = jsontext.NewDecoder(readerFunc(p.feed), jsontext.AllowDuplicateNames(true))
	if err = top(p); err != nil {
		err = cmp.Or(p.failure, explain(ctx, in, err))
	}
	if err := errors.Join(err, source.Close()); err != nil {
		return nil, errors.Join(err, p.book.Close())
	}
	return &p.book, nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(to []byte) (int, error) { return f(to) }

// feed stops the decoder, which holds a whole value, from growing without end.
func (p *parser) feed(to []byte) (int, error) {
	if p.read-p.InputOffset() > 2*grid.MaxCell {
		p.failure = grid.ErrTooLong
		return 0, p.failure
	}
	n, err := p.source.Read(to)
	p.read += int64(n)
	if !errors.Is(err, io.EOF) {
		p.failure = err
	}
	return n, err
}

func (p *parser) document() error {
	token, err := p.ReadToken()
	switch {
	case errors.Is(err, io.EOF):
		return input.ErrEmpty
	case err != nil:
		return err
	case token.Kind() == '[':
		err = p.rows(grid.NewRecords(&p.book, &p.store, "", true))
	case token.Kind() == '{':
		err = p.sheets(nil)
	}
	if err != nil {
		return err
	}
	if _, err := p.ReadToken(); err == nil {
		return errors.New("the file has more than one JSON value; for one row a line, name it .jsonl or use --input-format jsonl")
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	p.envelope.Finish(&p.book)
	switch {
	case p.envelope.IsOneRecord(&p.book):
		return errOneRecord
	case p.book.Sheets == nil:
		return grid.ErrNoSheets
	default:
		return nil
	}
}

func (p *parser) record() error {
	records := grid.NewRecord(&p.book, &p.store)
	if err := p.row(records); err != nil {
		return records.Fail(err)
	}
	return records.Finish()
}

// sheets reads through the end of the map at a path.
func (p *parser) sheets(path []string) error {
	for p.PeekKind() != '}' {
		key, err := p.ReadToken()
		if err = cmp.Or(err, p.book.CheckRoom()); err != nil {
			return err
		}
		inner := append(slices.Clip(path), key.String())
		if err := grid.Search(&p.book, inner, func() error { return p.member(inner) }); err != nil {
			return err
		}
	}
	_, err := p.ReadToken()
	return err
}

// member reads the value at a path. Rows that are lists count only at the top, since deeper ones are mostly coordinates.
func (p *parser) member(path []string) error {
	kind := p.PeekKind()
	if kind != '[' && (kind != '{' || len(path) == grid.MaxEnvelope) {
		return p.SkipValue()
	}
	if _, err := p.ReadToken(); err != nil {
		return err
	}
	switch first := p.PeekKind(); {
	case kind == '{':
		return p.sheets(path)
	case first == '{' || first == ']' || first == '[' && len(path) == 1:
		return p.rows(p.envelope.NewRecords(&p.book, &p.store, path))
	}
	for p.PeekKind() != ']' {
		if err := p.SkipValue(); err != nil {
			return err
		}
	}
	_, err := p.ReadToken()
	return err
}

// rows reads through the end of a list.
func (p *parser) rows(records *grid.Records) error {
	for p.PeekKind() != ']' {
		if err := p.row(records); err != nil {
			return records.Fail(err)
		}
	}
	if _, err := p.ReadToken(); err != nil {
		return err
	}
	return records.Finish()
}

func (p *parser) lines() error {
	records := grid.NewRecords(&p.book, &p.store, "", true)
	if p.PeekKind() == '[' && isListOfObjects(p.UnreadBuffer()) {
		p.book.Sheets = nil
		return p.document()
	}
	for {
		if err := p.row(records); errors.Is(err, io.EOF) {
			return records.Finish()
		} else if err != nil {
			return records.Fail(err)
		}
	}
}

// isListOfObjects tells, from its start, one list of rows from JSON Lines whose first row is a header.
func isListOfObjects(start []byte) bool {
	inside, isList := bytes.CutPrefix(bytes.TrimSpace(start), []byte("["))
	return isList && bytes.HasPrefix(bytes.TrimLeft(inside, "[ \t\r\n"), []byte("{"))
}

func (p *parser) row(records *grid.Records) error {
	open, err := p.ReadToken()
	if err != nil {
		return err
	}
	shape := grid.Objects
	closing := jsontext.Kind('}')
	if open.Kind() == '[' {
		shape = grid.Lists
		closing = ']'
	} else if open.Kind() != '{' {
		return grid.ErrNotRow
	}
	if err := records.Begin(shape); err != nil {
		return err
	}
	for column := 0; p.PeekKind() != closing; column++ {
		if shape == grid.Objects {
			key, err := p.ReadValue()
			if err != nil {
				return err
			}
			if column, err = records.Column(p.unquote(key)); err != nil {
				return err
			}
		}
		cell, err := p.cell()
		if err != nil {
			return err
		}
		if err := records.Set(column, cell); err != nil {
			return err
		}
	}
	if _, err := p.ReadToken(); err != nil {
		return err
	}
	return records.End()
}

// unquote returns the text of a string that the decoder has checked.
func (p *parser) unquote(quoted jsontext.Value) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	p.plain, _ = jsontext.AppendUnquote(p.plain[:0], quoted)
	return p.plain
}

func (p *parser) cell() (row.Value, error) {
	value, err := p.ReadValue()
	if err != nil {
		return row.Value{}, err
	}
	switch value[0] {
	case '"':
		return row.NewText(p.texts.Keep(p.unquote(value))), nil
	case 'n':
		return row.Value{}, nil
	case 't', 'f':
		return row.NewBool(value[0] == 't'), nil
	case '[', '{':
		if tooDeep(value) {
			return row.Value{}, grid.ErrTooDeep
		}
		compact := append(jsontext.Value(p.plain[:0]), value...)
		err := compact.Compact(jsontext.AllowDuplicateNames(true))
		p.plain = compact
		return row.NewText(p.texts.Keep(compact)), err
	default:
		text := p.texts.Keep(value)
		if number, ok := grid.Exact(text); ok {
			return number, nil
		}
		return row.NewInvalid(text, "is out of range for a number"), nil
	}
}

func tooDeep(value []byte) bool {
	if bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) <= grid.MaxNesting {
		return false
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true))
	for d.StackDepth() <= grid.MaxNesting {
		if _, err := d.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
