package testdb

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/schemactl/schemactl/base/localserver"
)

// On Windows, servers come only from SCHEMACTL_TEST_SERVERS.
const canStartServers = runtime.GOOS != "windows"

// Installation is one version of an engine.
type Installation struct {
	Name   string // such as postgres-15, mysql-8.4 or mariadb-10.11
	Engine Engine
	// BinDir holds the client programs. It is empty for a running server
	// whose engine is not installed here.
	BinDir string

	major, minor int
	program      string // the server's
}

// Usual finds the servers in SCHEMACTL_TEST_BIN, on PATH and in the places where
// Debian puts them, one of each version, oldest first. To save time it leaves MySQL 9
// to [Hosted], unless that is the only MySQL.
func Usual() []Installation {
	oldest, _ := Oldest(MySQL)
	return slices.DeleteFunc(slices.Clone(installed()), func(i Installation) bool { return i.isMySQL9() && i != oldest })
}

func (i Installation) isMySQL9() bool { return i.Engine == MySQL && i.major >= 9 }

// Oldest returns the engine's oldest installed version.
func Oldest(engine Engine) (Installation, bool) {
	for _, found := range installed() {
		if found.Engine == engine {
			return found, true
		}
	}
	return Installation{}, false
}

var installed = sync.OnceValue(func() (all []Installation) {
	if !canStartServers {
		return nil
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	folders := slices.Concat(filepath.SplitList(os.Getenv("SCHEMACTL_TEST_BIN")),
		filepath.SplitList(os.Getenv("PATH")), debian, []string{"/usr/sbin"})
	for _, server := range localserver.InstalledIn(context.Background(), folders, "postgres", "mysqld", "mariadbd") {
		found := named(server)
		if !slices.ContainsFunc(all, func(other Installation) bool { return other.Name == found.Name }) {
			all = append(all, found)
		}
	}
	slices.SortFunc(all, func(a, b Installation) int {
		return cmp.Or(cmp.Compare(b.Engine, a.Engine), a.major-b.major, a.minor-b.minor)
	})
	return all
})

func named(server localserver.Installation) Installation {
	name := fmt.Sprintf("%s-%d.%d", server.Product, server.Major, server.Minor)
	if server.Product == localserver.Postgres {
		name = fmt.Sprintf("%s-%d", server.Product, server.Major)
	}
	return Installation{
		Name: name, Engine: Engine(server.Product), BinDir: server.BinDir,
		major: server.Major, minor: server.Minor, program: server.Program,
	}
}

// identify reads what --version or SELECT version() says.
func identify(version string) (Installation, bool) {
	server, ok := localserver.Identify(version)
	return named(server), ok
}
