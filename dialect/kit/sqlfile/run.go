package sqlfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/sqltext"
)

// Engine is what runs a script.
type Engine struct {
	Lexicon *sqltext.Lexicon
	// Run runs a statement, or a command of the client. On an error it may set the piece's Line to the exact one. In a folder, a
	// statement that has failed may be given again later.
	Run func(ctx context.Context, piece *Piece) error
	// Comment, if set, is given each comment.
	Comment func(text string)
}

// Piece is a statement with its place.
type Piece struct {
	sqltext.Statement
	// File is how messages name its file.
	File string
	// Scanner has the rest of that file, such as the rows of a COPY.
	Scanner *sqltext.Scanner
}

// Error is a failure at a line of a file.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Run gives the engine every statement. A failure is an [*Error], or in a folder several of them joined.
func (s *Script) Run(ctx context.Context, engine Engine) error {
	if s.order == byNeed {
		return s.runByNeed(ctx, engine)
	}
	paths := s.paths
	if s.stream != nil {
		paths = []string{""}
	}
	for _, path := range paths {
		if err := s.runFile(ctx, engine, path); err != nil {
			return err
		}
	}
	return nil
}

func (s *Script) runFile(ctx context.Context, engine Engine, path string) error {
	r := &reader{script: s, engine: engine, first: path}
	defer r.close()
	for {
		piece, err := r.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := engine.run(ctx, piece); err != nil {
			return err
		}
	}
}

// run takes a copy of the piece, which the engine may change.
func (e Engine) run(ctx context.Context, piece Piece) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := e.Run(ctx, &piece); err != nil {
		return &Error{File: piece.File, Line: piece.Line, Err: err}
	}
	return nil
}

// reader gives the pieces of a file, with those of the files that it includes in their places.
type reader struct {
	script *Script
	engine Engine
	// first is the path of the file, which is opened when its first piece is wanted.
	first   string
	started bool
	// open holds that file, and each that is being included.
	open []*openFile
}

type openFile struct {
	path    string
	text    io.Closer
	scanner *sqltext.Scanner
	intents intentReader
}

// next returns io.EOF after the last piece.
func (r *reader) next() (Piece, error) {
	if !r.started {
		r.started = true
		if err := r.push(r.first); err != nil {
			return Piece{}, fmt.Errorf("%s: %w", r.script.shown(r.first), err)
		}
	}
	for len(r.open) > 0 {
		file := r.open[len(r.open)-1]
		statement, err := file.scanner.Next()
		piece := Piece{Statement: statement, File: file.intents.file, Scanner: file.scanner}
		ended := errors.Is(err, io.EOF)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the compressed file is cut short; copy or download it again")
		}
		if err != nil && !ended {
			return piece, &Error{File: piece.File, Line: piece.Line, Err: err}
		}
		intents, err := file.intents.read(statement)
		if err != nil {
			return piece, err
		}
		r.script.intents = append(r.script.intents, intents...)
		if ended {
			r.pop()
			continue
		}
		if !statement.IsCommand || r.script.stream != nil {
			return piece, nil
		}
		included, ok := includedBy(file.path, statement.SQL)
		if !ok {
			return piece, nil
		}
		if err := r.include(included); err != nil {
			return piece, &Error{File: piece.File, Line: piece.Line,
				Err: fmt.Errorf("%s is not run: %w", strings.Fields(piece.SQL)[0], err)}
		}
	}
	return Piece{}, io.EOF
}

func (r *reader) include(path string) error {
	const deepest = 50
	switch {
	case !fs.ValidPath(path):
		return fmt.Errorf("%s is outside the folder %s, and only files in that can be included", path, r.script.folder)
	case !IsFile(path):
		return fmt.Errorf("%s is not a .sql file", path)
	case len(r.open) == deepest || slices.ContainsFunc(r.open, func(file *openFile) bool { return file.path == path }):
		return fmt.Errorf("%s includes itself", path)
	default:
		return r.push(path)
	}
}

func (r *reader) push(path string) error {
	text, err := r.script.open(path)
	if err == nil && r.script.order == byVersion {
		text, err = upStep(text)
	}
	if err != nil {
		return err
	}
	lexicon := r.engine.Lexicon
	file := &openFile{path: path, text: text, scanner: lexicon.NewScanner(text)}
	file.intents = intentReader{lexicon: lexicon, file: r.script.shown(path)}
	if lexicon.DelimiterCommand && r.script.order != oneFile {
		// Migration tools leave it to the server to find the end of a routine, so their files have no DELIMITER.
		file.scanner.Lexicon.Bodies |= sqltext.CompoundBodies
	}
	file.scanner.OnComment = func(comment string) {
		file.intents.see(comment, file.scanner.Line())
		if r.engine.Comment != nil {
			r.engine.Comment(comment)
		}
	}
	r.open = append(r.open, file)
	return nil
}

func (r *reader) pop() {
	last := len(r.open) - 1
	_ = r.open[last].text.Close() // it was only read
	r.open = slices.Delete(r.open, last, last+1)
}

func (r *reader) close() {
	for len(r.open) > 0 {
		r.pop()
	}
}

// Unordered reports whether the script is a folder whose files run in whatever order they need.
func (s *Script) Unordered() bool { return s.order == byNeed }
