package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/base/localserver"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/sqlfile"
	"github.com/schemactl/schemactl/schema"
)

// openScript has an engine run a file or a folder of SQL in a throwaway database.
func openScript(ctx context.Context, path string, options Options) (Source, error) {
	script, err := sqlfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer script.Close()
	return scriptSource(ctx, script, options)
}

// openScriptReader is [openScript] for SQL that is not in a file.
func openScriptReader(ctx context.Context, name string, r io.Reader, options Options) (Source, error) {
	return scriptSource(ctx, sqlfile.FromReader(name, r), options)
}

func scriptSource(ctx context.Context, script *sqlfile.Script, options Options) (Source, error) {
	built, err := runScript(ctx, script, options)
	switch {
	case err != nil:
		return nil, err
	case built.server == nil && !script.HasIntents():
		return built.source, nil
	}
	return compose.Map(built.source, compose.Mapping{
		Schema: func(ctx context.Context, inner dialect.Source) (*schema.Schema, error) {
			s, err := inner.Inspect(ctx)
			if err != nil {
				return nil, err
			}
			return s, script.AddIntents(s)
		},
		Close: built.Close,
	}), nil
}

// openScriptTarget returns the throwaway database of some SQL, to plan against. A path that is missing gives an empty one.
func openScriptTarget(ctx context.Context, path string, options Options) (Target, error) {
	script, err := sqlfile.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		script = sqlfile.FromReader(path, strings.NewReader(""))
	} else if err != nil {
		return nil, err
	}
	defer script.Close()
	built, err := runScript(ctx, script, options)
	if err != nil {
		return nil, err
	}
	backend, _ := built.source.(dialect.Backend)
	if throwaway, ok := built.source.(interface{ Backend() dialect.Backend }); ok {
		backend = throwaway.Backend()
	}
	transactor, ok := backend.(dialect.Transactor)
	if !ok {
		return nil, errors.Join(fmt.Errorf("%s cannot be planned against", path), built.Close())
	}
	return scriptTarget{backend, transactor, built}, nil
}

type scriptTarget struct {
	dialect.Backend
	dialect.Transactor
	throwaway
}

// throwaway is the database that a script has built. server is nil unless one was started for it.
type throwaway struct {
	source Source
	server *localserver.Server
}

func (t throwaway) String() string { return t.source.String() }

func (t throwaway) Close() (err error) {
	if t.source != nil {
		err = t.source.Close()
	}
	if t.server != nil {
		err = errors.Join(err, t.server.Close())
	}
	return err
}

func runScript(ctx context.Context, script *sqlfile.Script, options Options) (built throwaway, err error) {
	name := filepath.Base(script.Name)
	engine, server, err := scriptReader(name, options)
	if err != nil {
		return built, err
	}
	if server == "" && len(engine.schemes) > 0 {
		if built.server, err = startServer(ctx, engine, options.SQLDialect); err != nil {
			return built, fmt.Errorf("%s is written for %s, and only such a server can read it; name one with --scratch URL, or %w",
				name, engine.name(), err)
		}
		server = built.server.URL
		script.Private = true
	}
	built.source, err = engine.readScript(ctx, server, script)
	if err == nil {
		return built, nil
	}
	if options.Scratch == "" && options.SQLDialect == "" {
		err = fmt.Errorf("%w\nSQLite read this file. If it is for PostgreSQL or MySQL, say so with --sql-dialect, "+
			"or name a server to read it on with --scratch URL", err)
	}
	return throwaway{}, errors.Join(err, built.Close())
}

func startServer(ctx context.Context, engine *engine, dialect string) (*localserver.Server, error) {
	product := localserver.Product(engine.name())
	if strings.EqualFold(dialect, string(localserver.MariaDB)) {
		product = localserver.MariaDB
	}
	installed, err := localserver.Find(ctx, product)
	if err != nil {
		return nil, err
	}
	server, err := installed.Start(ctx)
	if err != nil {
		return nil, fmt.Errorf("mend what keeps a private one from starting: %w", err)
	}
	return server, nil
}

// scriptReader chooses the engine that a file is written for, and the server that runs it if the user has named one.
func scriptReader(name string, options Options) (_ *engine, server string, err error) {
	var stated *engine
	if options.SQLDialect != "" {
		if stated, err = engineNamed(options.SQLDialect); err != nil {
			return nil, "", err
		}
	}
	switch {
	case options.Scratch != "":
		return scratchServer(options.Scratch, stated)
	case stated != nil:
		return stated, "", nil
	case options.ForServer:
		// SQLite takes most of another engine's SQL without an error, and means something else by it.
		return nil, "", fmt.Errorf("%s does not say what it is written in; if it is for PostgreSQL or MySQL, "+
			"name a server to read it on with --scratch URL, and otherwise pass --sql-dialect sqlite", name)
	default:
		return defaultEngine(), "", nil
	}
}

func scratchServer(location string, stated *engine) (_ *engine, server string, err error) {
	scratch, err := Parse(location, "", Options{})
	if err != nil {
		return nil, "", fmt.Errorf("--scratch: %w", err)
	}
	switch engine := scratch.engine(); {
	case engine == nil:
		return nil, "", errors.New("--scratch takes the URL of a PostgreSQL, MySQL or MariaDB server")
	case stated != nil && stated.name() != engine.name():
		return nil, "", fmt.Errorf("--sql-dialect says %s, but --scratch is a %s server", stated.name(), engine.name())
	default:
		return engine, scratch.address, nil
	}
}
