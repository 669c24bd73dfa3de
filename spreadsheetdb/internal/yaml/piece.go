package yaml

import (
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// usualPiece is about how much text an editor gives the library at once.
const usualPiece = 64 << 10

// A piece is some rows of one sheet that can be parsed by themselves, or else the whole file.
type piece struct {
	whole bool
	// offset and line are where it starts in the text.
	offset int64
	line   int
	// sheet is empty if the file is only its rows, and then bare is set.
	sheet string
	bare  bool
	// before counts the sheet's rows in earlier pieces, and through those and its own.
	before, through int64
	// continues is set if the next piece has more of the sheet.
	continues bool
}

// A pieceList notes where a [cutter] could stop.
type pieceList struct {
	pieces []piece
	size   int64
}

// cutPieces returns pieces of about a size, or one if the file is not in block style.
func cutPieces(ctx context.Context, in *input.Input, size int64) ([]piece, error) {
	list := &pieceList{size: size}
	book, err := build(ctx, in, func(b *builder, text io.Reader) error {
		return (&cutter{builder: b, indent: -1, pieces: list}).cut(text)
	})
	if _, unusual := errors.AsType[*unusualError](err); unusual {
		return []piece{{whole: true, line: 1}}, nil
	} else if err != nil {
		return nil, err
	}
	list.pieces[0].offset = 0
	list.pieces[0].line = 1
	return list.pieces, book.Close()
}

func (l *pieceList) last() *piece { return &l.pieces[len(l.pieces)-1] }

func (l *pieceList) startSheet(c *cutter, name string) {
	if l != nil {
		l.pieces = append(l.pieces, piece{offset: c.offset, line: c.line, sheet: name, bare: c.bare})
	}
}

// startRow may start a piece. No alias reaches back past a row before which nothing is pending.
func (l *pieceList) startRow(c *cutter) {
	if l == nil || len(c.pending) > 0 || c.records.Len() == 0 || c.offset-l.last().offset < l.size {
		return
	}
	l.endRows(c.records)
	full := l.last()
	full.continues = true
	l.pieces = append(l.pieces, piece{offset: c.offset, line: c.line, sheet: full.sheet, bare: c.bare, before: full.through})
}

func (l *pieceList) endRows(records *grid.Records) {
	if l != nil {
		l.last().through = records.Len()
	}
}
