package testdb

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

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

var installed = sync.OnceValue(func() []Installation {
	var all []Installation
	for _, program := range serverPrograms() {
		version, err := exec.Command(program, "--version").Output()
		if err != nil {
			continue
		}
		found, ok := identify(strings.TrimPrefix(string(version), program))
		if !ok || slices.ContainsFunc(all, func(other Installation) bool { return other.Name == found.Name }) {
			continue
		}
		found.program = program
		found.BinDir = filepath.Dir(program)
		if filepath.Base(found.BinDir) == "sbin" {
			found.BinDir = filepath.Join(filepath.Dir(found.BinDir), "bin")
		}
		all = append(all, found)
	}
	slices.SortFunc(all, func(a, b Installation) int {
		return cmp.Or(cmp.Compare(b.Engine, a.Engine), a.major-b.major, a.minor-b.minor)
	})
	return all
})

func serverPrograms() []string {
	if !canStartServers {
		return nil
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	dirs := slices.Concat(filepath.SplitList(os.Getenv("SCHEMACTL_TEST_BIN")),
		filepath.SplitList(os.Getenv("PATH")), debian, []string{"/usr/sbin"})
	var programs []string
	for _, dir := range dirs {
		for _, name := range []string{"postgres", "mysqld", "mariadbd"} {
			program, err := filepath.EvalSymlinks(filepath.Join(dir, name))
			if err == nil && filepath.IsAbs(program) && !slices.Contains(programs, program) {
				programs = append(programs, program)
			}
		}
	}
	return programs
}

var versionNumber = regexp.MustCompile(`(\d+)(?:\.(\d+))?`)

// identify reads what --version or SELECT version() says.
func identify(version string) (Installation, bool) {
	number := versionNumber.FindStringSubmatch(version)
	if number == nil {
		return Installation{}, false
	}
	found := Installation{Engine: MySQL}
	found.major, _ = strconv.Atoi(number[1])
	found.minor, _ = strconv.Atoi(number[2])
	release := number[0]
	switch {
	case strings.Contains(version, "PostgreSQL"):
		found.Engine = Postgres
		release = number[1]
	case strings.Contains(version, "MariaDB"):
		found.Engine = MariaDB
	}
	found.Name = string(found.Engine) + "-" + release
	return found, true
}
