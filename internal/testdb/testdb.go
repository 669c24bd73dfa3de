// Package testdb gives tests and the benchmark real PostgreSQL, MySQL and
// MariaDB servers.
//
// A server is started from the installed programs when a test first needs it,
// on a free loopback port. It is stopped and removed when the test binary
// ends, however it ends, so a package needs no TestMain. A test whose engine
// is missing is skipped, or fails when CI is "true".
//
// Two environment variables change where servers come from:
//
//	SCHEMACTL_TEST_BIN      more folders of programs, listed like PATH
//	SCHEMACTL_TEST_SERVERS  administrators' URLs of running servers, separated
//	                        by spaces, to use instead of starting any
package testdb

import (
	"database/sql"
	"os"
	"strings"
	"sync"
	"testing"
)

// Engine is a kind of server. Its value is the scheme of its URLs.
type Engine string

// The engines that run as servers.
const (
	Postgres Engine = "postgres"
	MySQL    Engine = "mysql"
	MariaDB  Engine = "mariadb"
)

// Engines lists every engine.
func Engines() []Engine { return []Engine{Postgres, MySQL, MariaDB} }

// Each runs test as a subtest on every available version of the engines, or
// of all engines if none is named. The servers are shared between tests.
// With -short, it runs only the oldest version of each engine.
func Each(t *testing.T, test func(*testing.T, *Server), engines ...Engine) {
	t.Helper()
	if len(engines) == 0 {
		engines = Engines()
	}
	for _, engine := range engines {
		servers := sharedServers(t, engine)
		if len(servers) == 0 {
			t.Run(string(engine), func(t *testing.T) { missingEngine(t, engine) })
		}
		if testing.Short() && len(servers) > 1 {
			servers = servers[:1]
		}
		for _, shared := range servers {
			t.Run(shared.name, func(t *testing.T) { test(t, shared.get(t)) })
		}
	}
}

// First returns the shared server of the engine's oldest available version.
func First(t testing.TB, engine Engine) *Server {
	t.Helper()
	servers := sharedServers(t, engine)
	if len(servers) == 0 {
		missingEngine(t, engine)
	}
	return servers[0].get(t)
}

// Private starts a server for this test alone, which it may stop and restart.
// The arguments are added to the server's command line.
func Private(t testing.TB, engine Engine, args ...string) *Server {
	t.Helper()
	installation, ok := Oldest(engine)
	if !ok {
		missingEngine(t, engine)
	}
	return startFor(t, installation, Options{Args: args})
}

func startFor(t testing.TB, installation Installation, options Options) *Server {
	t.Helper()
	server, err := installation.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}

// Database returns the URL of a new empty database, dropped when the test ends.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	url, err := s.CreateDatabase()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.DropDatabase(url); err != nil {
			t.Error(err)
		}
	})
	return url
}

// SQL connects to a URL with the plain driver until the test ends. One Exec
// may hold several statements.
func SQL(t testing.TB, url string) *sql.DB {
	t.Helper()
	db, err := Open(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

// sharedServer starts when a test first asks for it.
type sharedServer struct {
	name   string
	engine Engine
	start  func() (*Server, error)
}

func (s sharedServer) get(t testing.TB) *Server {
	t.Helper()
	server, err := s.start()
	if err != nil {
		t.Fatal(err)
	}
	return server
}

var allShared = sync.OnceValues(func() ([]sharedServer, error) {
	var all []sharedServer
	for _, url := range strings.Fields(os.Getenv("SCHEMACTL_TEST_SERVERS")) {
		server, err := Connect(url)
		if err != nil {
			return nil, err
		}
		all = append(all, sharedServer{server.Name, server.Engine, func() (*Server, error) { return server, nil }})
	}
	if len(all) > 0 {
		return all, nil
	}
	for _, found := range Usual() {
		start := sync.OnceValues(func() (*Server, error) { return found.Start(Options{}) })
		all = append(all, sharedServer{found.Name, found.Engine, start})
	}
	return all, nil
})

func sharedServers(t testing.TB, engine Engine) []sharedServer {
	t.Helper()
	all, err := allShared()
	if err != nil {
		t.Fatalf("SCHEMACTL_TEST_SERVERS: %v", err)
	}
	var servers []sharedServer
	for _, server := range all {
		if server.engine == engine {
			servers = append(servers, server)
		}
	}
	return servers
}

func missingEngine(t testing.TB, engine Engine) {
	t.Helper()
	Missing(t, "a "+string(engine)+" server (install one, or set SCHEMACTL_TEST_BIN or SCHEMACTL_TEST_SERVERS)")
}
