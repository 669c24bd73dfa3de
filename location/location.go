// Package location parses and opens what a person names: a workbook, a database
// file or URL, a .sql file, a remote file, or env:NAME for one of those held in
// the environment. It is the only package that knows the engines.
package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// Options say how a location is read.
type Options struct {
	Workbook spreadsheetdb.Options `options:""`

	// Without Scratch, SQLite reads SQL in memory, and another engine on a private server.
	Scratch string `for:"files" group:"source" help:"Read SQL in a throwaway database on the server at this <URL>."`

	SQLDialect string `name:"sql_dialect" for:"files" group:"source" help:"The <ENGINE> that SQL is for; the other side's if omitted."`

	// ForServer says that the source is headed for a server, or for SQL. A source that is SQL
	// is then not read as SQLite's: it is refused unless Scratch or SQLDialect says what it is.
	ForServer bool

	StallTimeout time.Duration `group:"source" help:"Fail a download that makes no progress for this <DURATION>; 1m if omitted."`

	// Headers are not sent on to another server that a request is redirected to.
	Headers map[string]string `flag:"http-header" group:"source" help:"A header to send to an https source, as <NAME=VALUE>."`

	// Stdin is what the location "-" reads.
	Stdin io.Reader
}

// OrDialect returns the options with a dialect for SQL, unless they say what SQL is written in already.
func (o Options) OrDialect(dialect string) Options {
	if !o.statesDialect() {
		o.SQLDialect = dialect
	}
	return o
}

// Validate reports the options that have no meaning, whatever location they are for.
func (o Options) Validate() error {
	var unknownDialect error
	if o.SQLDialect != "" {
		_, unknownDialect = engineNamed(o.SQLDialect)
	}
	if o.Workbook.Format == sqlFormat {
		o.Workbook.Format = ""
	}
	return errors.Join(o.Workbook.Validate(), unknownDialect)
}

// Source is an open source. Its String shows no password.
type Source interface {
	dialect.Source
	io.Closer
	fmt.Stringer
}

// Target is an open target. Its String shows no password.
type Target interface {
	dialect.Backend
	io.Closer
	fmt.Stringer
}

// OpenSource opens a location to read it. It is never written to or created.
func OpenSource(ctx context.Context, location string, options Options) (Source, error) {
	p, err := Parse(location, "", options)
	if err != nil {
		return nil, err
	}
	return p.OpenSource(ctx, options)
}

// OpenTarget opens a location to change it. A SQLite file or a workbook that is
// missing reads as empty, and is created by the first run that succeeds.
func OpenTarget(ctx context.Context, location string, options Options) (Target, error) {
	p, err := Parse(location, "", options)
	if err != nil {
		return nil, err
	}
	return p.OpenTarget(ctx)
}

// OpenSource is the function [OpenSource] for a location that has been parsed.
func (p Place) OpenSource(ctx context.Context, options Options) (Source, error) {
	switch kind := p.kind(options); {
	case p.Remote != nil:
		return p.openRemote(ctx, options)
	case p.committed != nil:
		return p.openCopy(ctx, options)
	case kind == unknown:
		return nil, p.unknownKind()
	case p.address == standardInput && options.Stdin == nil:
		return nil, errors.New("there is no standard input to read")
	case p.address == standardInput && kind == script:
		return openScriptReader(ctx, "stdin", options.Stdin, options)
	case p.address == standardInput:
		return openStdin(ctx, options)
	case p.IsMissing(ctx):
		return nil, fmt.Errorf("%s does not exist", p.Path)
	case kind == workbook:
		return asSource(spreadsheetdb.Open(p.Path, options.Workbook))
	case kind == script:
		return openScript(ctx, p.Path, options)
	default:
		return p.engine().open(ctx, p.address)
	}
}

// OpenTarget is the function [OpenTarget] for a location that has been parsed.
func (p Place) OpenTarget(ctx context.Context) (Target, error) {
	if err := p.CheckTarget(); err != nil {
		return nil, err
	}
	if engine := p.engine(); engine != nil {
		return engine.open(ctx, p.address)
	}
	// The rows are merged and checked in a throwaway SQLite database. That can be as
	// large as the workbook, and has no name that a kill would leave behind.
	return spreadsheetdb.NewTarget(p.Path, func() (spreadsheetdb.Scratch, error) { return sqlite.Memory() }), nil
}

func openStdin(ctx context.Context, options Options) (Source, error) {
	book, err := spreadsheetdb.OpenReader("stdin", options.Stdin, options.Workbook)
	if err != nil {
		return nil, err
	}
	// Whoever feeds the pipe must not be able to hold the target's lock.
	if err := book.Drain(ctx); err != nil {
		return nil, errors.Join(err, book.Close())
	}
	return book, nil
}
