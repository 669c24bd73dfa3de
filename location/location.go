// Package location opens what a person names: a workbook, a database file or
// URL, a .sql file, or env:NAME for one of those held in the environment. It is
// the only package that knows the engines.
package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// Options say how a location is read.
type Options struct {
	Workbook spreadsheetdb.Options
	// Scratch is the URL of a server on which a .sql source is read, in a
	// throwaway database. Without it, SQLite reads the file in memory.
	Scratch string
	// Stdin is what the location "-" reads.
	Stdin io.Reader
	// StallTimeout fails the download of a remote file that makes no progress for
	// so long; 0 means a minute.
	StallTimeout time.Duration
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
	p, err := parse(location, &options)
	if err != nil {
		return nil, err
	}
	if p.missing() {
		return nil, fmt.Errorf("%s does not exist", shown(p.address))
	}
	switch p.kind {
	case workbook:
		return opened(spreadsheetdb.Open(p.address, options.Workbook))
	case stdin:
		return openStdin(ctx, &options)
	case script:
		return openScript(ctx, p.address, &options)
	case remote:
		return openRemote(ctx, p.address, options)
	default:
		return engines()[p.kind].open(ctx, p.address)
	}
}

// OpenTarget opens a location to change it. A SQLite file or a workbook that is
// missing reads as empty, and is created by the first run that succeeds.
func OpenTarget(ctx context.Context, location string, options Options) (Target, error) {
	p, err := parseTarget(location, &options)
	if err != nil {
		return nil, err
	}
	if p.kind == workbook {
		return workbookTarget(p.address), nil
	}
	return engines()[p.kind].open(ctx, p.address)
}

// opened keeps a nil pointer out of the interface.
func opened[S Source](source S, err error) (Source, error) {
	if err != nil {
		return nil, err
	}
	return source, nil
}

func openStdin(ctx context.Context, options *Options) (Source, error) {
	if options.Stdin == nil {
		return nil, errors.New("there is no standard input to read")
	}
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

func openScript(ctx context.Context, path string, options *Options) (Source, error) {
	server := place{kind: schema.SQLite}
	if options.Scratch != "" {
		var err error
		if server, err = parse(options.Scratch, &Options{}); err != nil {
			return nil, fmt.Errorf("--scratch: %w", err)
		}
	}
	engine, ok := engines()[server.kind]
	if !ok {
		return nil, errors.New("--scratch takes the URL of a PostgreSQL, MySQL or MariaDB server")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source, err := engine.readScript(ctx, server.address, path, file)
	if err != nil && options.Scratch == "" {
		err = fmt.Errorf("%w\nSQLite read this file. If it is for PostgreSQL or MySQL, name a server to read it on with --scratch URL", err)
	}
	return source, err
}
