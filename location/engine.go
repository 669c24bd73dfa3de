package location

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/sqlfile"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/dialect/postgres"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Database is both a source and a target.
type Database interface {
	Source
	Target
}

// engine is all that the program needs to know of one kind of database.
type engine struct {
	// dialects are the names that people may call it by. The first is its name in a schema.
	dialects []string
	// An engine with schemes runs on a server, and one with extensions keeps a file.
	schemes, extensions []string

	open       func(ctx context.Context, address string) (Database, error)
	readScript func(ctx context.Context, server string, script *sqlfile.Script) (Source, error)
	offline    func() dialect.Dumper
	// tenants is set if each schema of a database can be a target.
	tenants *tenants
}

type tenants struct {
	// query gives the names of the schemas, and choose sets the parameters of a URL that make one the target.
	query  string
	choose func(parameters url.Values, name string)
	// with is the parameter that limits a run to that schema, and to the others in its JSON list.
	with string
}

// engines is the one place where an engine is registered.
func engines() []engine {
	return []engine{{
		dialects:   []string{schema.SQLite, "sqlite3"},
		extensions: []string{".sqlite", ".sqlite3", ".db"},
		open:       func(_ context.Context, path string) (Database, error) { return asDatabase(sqlite.Open(path)) },
		readScript: func(ctx context.Context, _ string, script *sqlfile.Script) (Source, error) {
			return asSource(sqlite.ReadSQL(ctx, script))
		},
		offline: sqlite.Offline,
	}, {
		dialects: []string{schema.Postgres, "postgresql"},
		schemes:  []string{"postgres", "postgresql"},
		open:     func(ctx context.Context, url string) (Database, error) { return asDatabase(postgres.Open(ctx, url)) },
		readScript: func(ctx context.Context, server string, script *sqlfile.Script) (Source, error) {
			return asSource(postgres.ReadSQL(ctx, server, script))
		},
		offline: postgres.Offline,
		tenants: &tenants{
			query: "SELECT nspname::text FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'",
			with:  postgres.TenantParameter,
			choose: func(parameters url.Values, name string) {
				parameters.Set("search_path", sqltext.For(schema.Postgres).Quote(name))
			},
		},
	}, {
		dialects: []string{schema.MySQL, "mariadb"},
		schemes:  []string{"mysql", "mariadb"},
		open:     func(ctx context.Context, url string) (Database, error) { return asDatabase(mysql.Open(ctx, url)) },
		readScript: func(ctx context.Context, server string, script *sqlfile.Script) (Source, error) {
			return asSource(mysql.ReadSQL(ctx, server, script))
		},
		offline: mysql.Offline,
	}}
}

func (e *engine) name() string { return e.dialects[0] }

func findEngine(matches func(engine) bool) *engine {
	all := engines()
	if at := slices.IndexFunc(all, matches); at >= 0 {
		return &all[at]
	}
	return nil
}

// defaultEngine is the one that needs no server.
func defaultEngine() *engine {
	return findEngine(func(e engine) bool { return e.name() == schema.SQLite })
}

func engineOfFile(path string) *engine {
	return findEngine(func(e engine) bool { return slices.Contains(e.extensions, strings.ToLower(filepath.Ext(path))) })
}

func engineNamed(name string) (*engine, error) {
	if found := findEngine(func(e engine) bool { return slices.Contains(e.dialects, strings.ToLower(name)) }); found != nil {
		return found, nil
	}
	var known []string
	for _, e := range engines() {
		known = append(known, e.dialects...)
	}
	return nil, fmt.Errorf("unknown dialect %q: the dialects are %s%s", name, strings.Join(known, ", "), names.Hint(name, known))
}

// asDatabase and asSource keep a nil pointer out of the interface.
func asDatabase[D Database](db D, err error) (Database, error) {
	if err != nil {
		return nil, err
	}
	return db, nil
}

func asSource[S Source](source S, err error) (Source, error) {
	if err != nil {
		return nil, err
	}
	return source, nil
}

// Dialect returns what writes SQL for an engine, with no server.
func Dialect(name string) (dialect.Dumper, error) {
	engine, err := engineNamed(name)
	if err != nil {
		return nil, err
	}
	return engine.offline(), nil
}

// Scratch returns an empty database in memory, to check rows in.
func Scratch() (Database, error) { return asDatabase(sqlite.Memory()) }
