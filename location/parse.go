package location

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// The kinds of location that are not engines.
const (
	workbook = "workbook"
	script   = "script"
	stdin    = "stdin"
	remote   = "remote"
)

// place is a location with its kind settled. address is a path or a URL.
type place struct{ kind, address string }

func (p place) isFile() bool {
	return p.kind == workbook || p.kind == script || p.kind == schema.SQLite
}

func parse(text string, options *Options) (place, error) {
	name, fromEnvironment := strings.CutPrefix(text, "env:")
	if !fromEnvironment {
		return classify(text, options)
	}
	value := os.Getenv(name)
	if value == "" {
		return place{}, fmt.Errorf("the environment variable %s is not set", shown(name))
	}
	p, err := classify(value, options)
	if err != nil {
		// The value may be a secret in a form that Redact does not know.
		return place{}, fmt.Errorf("the environment variable %s does not hold a location; %s", name, knownLocations)
	}
	return p, nil
}

const knownLocations = "a location is a workbook (.xlsx, .xlsm, .ods, .csv, .tsv, .json, .jsonl, .yaml, or a folder of CSV files; end a new one with /), " +
	"a SQLite file (.sqlite, .sqlite3, .db, or sqlite:PATH), a postgres://, mysql:// or mariadb:// URL, a .sql file, or env:NAME"

func classify(text string, options *Options) (place, error) {
	scheme, _, isURL := strings.Cut(text, "://")
	extension := strings.ToLower(filepath.Ext(text))
	switch scheme = strings.ToLower(scheme); {
	case text == "":
		return place{}, errors.New("the location is empty")
	case text == "-":
		return place{stdin, text}, nil
	case strings.HasPrefix(text, "sqlite:"):
		return place{schema.SQLite, strings.TrimPrefix(strings.TrimPrefix(text, "sqlite:"), "//")}, nil
	case isURL && (scheme == "postgres" || scheme == "postgresql"):
		return place{schema.Postgres, text}, nil
	case isURL && (scheme == "mysql" || scheme == "mariadb"):
		return place{schema.MySQL, text}, nil
	case isURL && slices.Contains([]string{"http", "https", "s3", "sftp"}, scheme):
		return place{remote, text}, nil
	case isURL:
	case slices.Contains([]string{".sqlite", ".sqlite3", ".db"}, extension):
		return place{schema.SQLite, text}, nil
	case extension == ".sql":
		return place{script, text}, nil
	case spreadsheetdb.IsWorkbook(text), strings.HasSuffix(text, "/"), options.Workbook.Format != "":
		return place{workbook, text}, nil
	}
	return place{}, fmt.Errorf("%s: unknown kind of location; %s", shown(text), knownLocations)
}

var (
	// A password that was not escaped may hold any character, so this runs to the last @.
	passwordInURL       = regexp.MustCompile(`(://[^\s:/@]*):\S*@`)
	leadingScheme       = regexp.MustCompile(`^(?:jdbc:)?[\w+]+:/+`)
	passwordAsParameter = regexp.MustCompile(`(?i)((?:password|passwd|pwd|secret|token|signature)=)[^\s&"]+`)
)

// Redact hides the passwords in any URLs that the text holds.
func Redact(text string) string {
	return passwordAsParameter.ReplaceAllString(passwordInURL.ReplaceAllString(text, "$1@"), "${1}xxxxx")
}

// shown is a whole location for a message. It may be mistyped, or in another
// tool's form, and its password may hold anything.
func shown(location string) string {
	if before, host, ok := cutLast(location, "@"); ok {
		scheme := leadingScheme.FindString(before)
		if user, _, hasPassword := strings.Cut(before[len(scheme):], ":"); hasPassword && !filepath.IsAbs(location) {
			location = scheme + user + "@" + host
		}
	}
	return Redact(location)
}

func cutLast(text, separator string) (before, after string, found bool) {
	at := strings.LastIndex(text, separator)
	if at < 0 {
		return text, "", false
	}
	return text[:at], text[at+len(separator):], true
}

// DefaultTarget is the SQLite file named after a source file, beside it.
func DefaultTarget(source string) (string, error) {
	p, err := parse(source, &Options{})
	if err != nil || p.kind != workbook && p.kind != script {
		return "", fmt.Errorf("name a target for %s: only a workbook or a .sql file has one by default", shown(source))
	}
	path := filepath.Clean(p.address)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if base := filepath.Base(path); base == "." || base == ".." {
			path, _ = filepath.Abs(path) // it exists, so this cannot fail
		}
		return path + ".sqlite", nil
	}
	for _, compressed := range []string{".gz", ".zst"} {
		path = strings.TrimSuffix(path, compressed)
	}
	return strings.TrimSuffix(path, filepath.Ext(path)) + ".sqlite", nil
}

// Same reports whether two locations are plainly one file or one URL.
func Same(a, b string) bool {
	first, errFirst := parse(a, &Options{})
	second, errSecond := parse(b, &Options{})
	if errFirst != nil || errSecond != nil {
		return false
	}
	if !first.isFile() || !second.isFile() {
		return first == second
	}
	infoFirst, errFirst := os.Stat(first.address)
	infoSecond, errSecond := os.Stat(second.address)
	return errFirst == nil && errSecond == nil && os.SameFile(infoFirst, infoSecond)
}
