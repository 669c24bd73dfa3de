package location

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/dialect/postgres"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/schema"
)

// Database is both a source and a target.
type Database interface {
	Source
	Target
}

type engine struct {
	open       func(ctx context.Context, address string) (Database, error)
	readScript func(ctx context.Context, server, name string, script io.Reader) (Source, error)
	offline    func() dialect.Dumper
}

func engines() map[string]engine {
	return map[string]engine{
		schema.MySQL: {
			open: func(ctx context.Context, url string) (Database, error) { return database(mysql.Open(ctx, url)) },
			readScript: func(ctx context.Context, server, name string, script io.Reader) (Source, error) {
				return opened(mysql.ReadScript(ctx, server, name, script))
			},
			offline: mysql.Offline,
		},
		schema.SQLite: {
			open: func(_ context.Context, path string) (Database, error) { return database(sqlite.Open(path)) },
			readScript: func(ctx context.Context, _, name string, script io.Reader) (Source, error) {
				return opened(sqlite.ReadScript(ctx, name, script))
			},
			offline: sqlite.Offline,
		},
		schema.Postgres: {
			open: func(ctx context.Context, url string) (Database, error) { return database(postgres.Open(ctx, url)) },
			readScript: func(ctx context.Context, server, name string, script io.Reader) (Source, error) {
				return opened(postgres.ReadScript(ctx, server, name, script))
			},
			offline: postgres.Offline,
		},
	}
}

func database[D Database](db D, err error) (Database, error) {
	if err != nil {
		return nil, err
	}
	return db, nil
}

// Dialect returns what writes SQL for an engine, with no server.
func Dialect(name string) (dialect.Dumper, error) {
	aliases := map[string]string{"postgresql": schema.Postgres, "mariadb": schema.MySQL, "sqlite3": schema.SQLite}
	kind := strings.ToLower(name)
	if alias, ok := aliases[kind]; ok {
		kind = alias
	}
	engine, ok := engines()[kind]
	if !ok {
		return nil, fmt.Errorf("unknown dialect %q: the dialects are sqlite, postgres, mysql and mariadb", name)
	}
	return engine.offline(), nil
}

// Scratch returns an empty database in memory, to check rows in.
func Scratch() (Database, error) { return database(sqlite.Memory()) }
