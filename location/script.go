package location

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// openScript has an engine run a .sql file in a throwaway database.
func openScript(ctx context.Context, path string, options Options) (Source, error) {
	engine, server, err := scriptReader(filepath.Base(path), options)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source, err := engine.readScript(ctx, server, path, file)
	if err != nil && options.Scratch == "" && options.SQLDialect == "" {
		err = fmt.Errorf("%w\nSQLite read this file. If it is for PostgreSQL or MySQL, name a server to read it on with --scratch URL", err)
	}
	return source, err
}

// scriptReader chooses the engine that a file is written for, and the server that runs it.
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
	case stated != nil && len(stated.schemes) > 0:
		return nil, "", fmt.Errorf("%s is written for %s, and only such a server can read it; name one with --scratch URL",
			name, stated.name())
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
