// Package localserver starts a private PostgreSQL, MySQL or MariaDB server from the installed programs. The server lives in a temporary
// folder, listens only on a socket there, and goes with the folder when it is closed or this process is killed.
package localserver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Product is a make of server, by the scheme of its URLs.
type Product string

// The products.
const (
	Postgres Product = "postgres"
	MySQL    Product = "mysql"
	MariaDB  Product = "mariadb"
)

// Installation is one version of a server's programs.
type Installation struct {
	Product      Product
	Major, Minor int
	// Program is the server, and BinDir holds the programs that come with it.
	Program, BinDir string
}

// usualFolders are where packages put the servers, which is seldom on PATH.
var usualFolders = []string{
	"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/local/pgsql/bin", "/usr/local/mysql/bin", "/usr/sbin", "/usr/libexec",
	"/opt/homebrew/opt/postgresql*/bin", "/opt/homebrew/opt/mysql*/bin", "/opt/homebrew/opt/mariadb*/bin",
	"/usr/local/opt/postgresql*/bin", "/usr/local/opt/mysql*/bin", "/usr/local/opt/mariadb*/bin",
}

// Find returns the first installation of a product on PATH, or else the newest in the usual folders. MySQL and MariaDB stand in for
// each other if only one is installed.
func Find(ctx context.Context, product Product) (Installation, error) {
	names := []string{"mysqld", "mariadbd"}
	if product == Postgres {
		names = []string{"postgres"}
	}
	var usual []string
	for _, pattern := range usualFolders {
		found, _ := filepath.Glob(pattern) // the patterns are valid
		usual = append(usual, found...)
	}
	elsewhere := InstalledIn(ctx, usual, names...)
	slices.SortStableFunc(elsewhere, func(a, b Installation) int { return cmp.Or(b.Major-a.Major, b.Minor-a.Minor) })
	all := append(InstalledIn(ctx, filepath.SplitList(os.Getenv("PATH")), names...), elsewhere...)
	if len(all) == 0 {
		return Installation{}, cmp.Or(ctx.Err(), notInstalled(product))
	}
	return all[max(slices.IndexFunc(all, func(i Installation) bool { return i.Product == product }), 0)], nil
}

func notInstalled(product Product) error {
	what := map[Product]string{
		Postgres: "PostgreSQL's server (the package postgresql)",
		MySQL:    "MySQL's server (the package mysql-server) or MariaDB's (mariadb-server)",
		MariaDB:  "MariaDB's server (the package mariadb-server)",
	}
	return fmt.Errorf("install %s, or put its folder on PATH", what[product])
}

// InstalledIn returns the servers with these names in these folders, in order.
func InstalledIn(ctx context.Context, folders []string, names ...string) (all []Installation) {
	var seen []string
	for _, folder := range folders {
		for _, name := range names {
			program, err := filepath.EvalSymlinks(filepath.Join(folder, name))
			if err != nil || !filepath.IsAbs(program) || slices.Contains(seen, program) {
				continue
			}
			seen = append(seen, program)
			version, err := exec.CommandContext(ctx, program, "--version").Output()
			found, ok := Identify(strings.TrimPrefix(string(version), program))
			if err != nil || !ok {
				continue
			}
			found.Program = program
			found.BinDir = filepath.Dir(program)
			if base := filepath.Base(found.BinDir); base == "sbin" || base == "libexec" {
				found.BinDir = filepath.Join(filepath.Dir(found.BinDir), "bin")
			}
			all = append(all, found)
		}
	}
	return all
}

// Identify reads what --version or SELECT version() says.
func Identify(version string) (Installation, bool) {
	number := regexp.MustCompile(`(\d+)(?:\.(\d+))?`).FindStringSubmatch(version)
	if number == nil {
		return Installation{}, false
	}
	found := Installation{Product: MySQL}
	found.Major, _ = strconv.Atoi(number[1])
	found.Minor, _ = strconv.Atoi(number[2])
	switch {
	case strings.Contains(version, "PostgreSQL"):
		found.Product = Postgres
	case strings.Contains(version, "MariaDB"):
		found.Product = MariaDB
	}
	return found, true
}
