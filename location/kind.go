package location

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/sqlfile"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// kind is what a place holds.
type kind int

const (
	unknown kind = iota
	workbook
	script
	database
)

// sqlFormat is the format, for an input or an export, that says SQL.
const sqlFormat = "sql"

// kind tells what the place holds from its name, or else from what the options say.
func (p Place) kind(options Options) kind {
	format := options.Workbook.Format
	switch {
	case p.Remote != nil:
		return kindOfFile(p.Remote.Name(), format)
	case p.address == standardInput && (format == sqlFormat || format == "" && options.statesDialect()):
		return script
	case p.address == standardInput:
		return workbook
	case p.engine() != nil:
		return database
	case p.Path == "": // what a commit has is known only once it has been copied
		return unknown
	case format == "" && p.IsFolder() && !hasSheets(p.Path) && sqlfile.IsFolder(p.Path):
		return script
	default:
		return kindOfFile(p.Path, format)
	}
}

func kindOfFile(path, format string) kind {
	switch {
	case engineOfFile(path) != nil:
		return database
	case sqlfile.IsFile(path), format == sqlFormat:
		return script
	case spreadsheetdb.IsWorkbook(path), strings.HasSuffix(path, "/"), format != "":
		return workbook
	default:
		return unknown
	}
}

// hasSheets reports whether a folder is a workbook, whatever else is in it.
func hasSheets(folder string) bool {
	entries, _ := os.ReadDir(folder) // opening it reports the error
	formats := spreadsheetdb.Formats()
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(spreadsheetdb.Uncompressed(entry.Name())), "."))
		return !isLitter(entry.Name(), "") && slices.ContainsFunc(formats, func(f spreadsheetdb.Format) bool {
			return f.InFolder && (f.Name == extension || slices.Contains(f.Aliases, extension))
		})
	})
}

func (o Options) statesDialect() bool { return o.SQLDialect != "" || o.Scratch != "" }

// IsSQL reports whether the place is a file or a folder of SQL. A folder with no
// files yet counts as one if the options say what SQL is written in.
func (p Place) IsSQL(options Options) bool {
	return p.kind(options) == script || p.IsFolder() && !hasSheets(p.Path) && options.statesDialect()
}

// engine returns nil unless the place is a local database or one on a server.
func (p Place) engine() *engine {
	scheme, _, isURL := strings.Cut(p.address, "://")
	switch {
	case p.Path != "" && p.sqlite:
		return defaultEngine()
	case p.Path != "":
		return engineOfFile(p.Path)
	case isURL && !p.sqlite:
		return findEngine(func(e engine) bool { return slices.Contains(e.schemes, strings.ToLower(scheme)) })
	default:
		return nil
	}
}

// IsServer reports whether the place is a database on a server.
func (p Place) IsServer() bool { return p.Path == "" && p.engine() != nil }

// Dialect names the SQL of a database, and is empty for any other place.
func (p Place) Dialect() string {
	engine := p.engine()
	if engine == nil {
		return ""
	}
	// A scheme may tell more than the engine's name does, as mariadb does.
	if scheme, _, _ := strings.Cut(strings.ToLower(p.address), "://"); slices.Contains(engine.dialects, scheme) {
		return scheme
	}
	return engine.name()
}

// CommonDialect is the dialect of the first place if they all have one engine, and otherwise empty.
func CommonDialect(places []Place) string {
	for _, p := range places {
		if p.engine() == nil || p.engine().name() != places[0].engine().name() {
			return ""
		}
	}
	if len(places) == 0 {
		return ""
	}
	return places[0].Dialect()
}

// IsWorkbook reports whether the place would be read as a workbook.
func (p Place) IsWorkbook(options Options) bool { return p.kind(options) == workbook }

func (p Place) unknownKind() error {
	switch {
	case p.Remote != nil:
		return fmt.Errorf("%s: the name does not say what kind of file it is; give --input-format", p)
	case p.variable != "": // the value may be a secret in a form that Shown does not know
		return fmt.Errorf("the environment variable %s does not hold a location; %s", p.variable, knownLocations())
	default:
		return fmt.Errorf("%s: unknown kind of location%s; %s", p, hintForPath(p.Name), knownLocations())
	}
}

// Kinds lists the ways to write a location, for help and for messages.
type Kinds struct {
	// Workbooks and Databases are extensions of files, and Servers the starts of URLs.
	Workbooks, Databases, Servers []string
}

// Known returns the kinds of location that the formats and the engines give.
func Known() Kinds {
	var known Kinds
	for _, format := range spreadsheetdb.Formats() {
		known.Workbooks = append(known.Workbooks, "."+format.Name)
	}
	for _, e := range engines() {
		known.Databases = append(known.Databases, e.extensions...)
		for _, scheme := range e.schemes {
			known.Servers = append(known.Servers, scheme+"://")
		}
	}
	return known
}

func knownLocations() string {
	known := Known()
	return fmt.Sprintf("a location is a workbook (%s, or a folder of CSV files; end a new one with /), "+
		"a SQLite file (%s, or sqlite:PATH), a server's URL (%s), a .sql file, or env:NAME",
		strings.Join(known.Workbooks, ", "), strings.Join(known.Databases, ", "), strings.Join(known.Servers, ", "))
}

// CheckTarget returns an error if the place is of no kind that can be a target. It opens nothing.
func (p Place) CheckTarget() error {
	switch kind := p.kind(Options{}); {
	case kind == unknown && p.Remote == nil && p.committed == nil:
		return p.unknownKind()
	case p.engine() != nil, kind == workbook && p.Path != "":
		return nil
	default:
		return fmt.Errorf("%s can be read, but cannot be a target", p)
	}
}

// DefaultTarget is the SQLite file named after a source file, beside it.
func DefaultTarget(source string) (string, error) {
	p, err := Parse(source, "", Options{})
	if kind := p.kind(Options{}); err != nil || p.Path == "" || kind != workbook && kind != script || p.isPattern() {
		return "", errors.New("name a target for " + Shown(source) + ": only one workbook or .sql file has a target by default")
	}
	path := filepath.Clean(p.Path)
	if p.IsFolder() {
		if base := filepath.Base(path); base == "." || base == ".." {
			path, _ = filepath.Abs(path) // it exists, so this cannot fail
		}
		return path + ".sqlite", nil
	}
	path = spreadsheetdb.Uncompressed(path)
	return strings.TrimSuffix(path, filepath.Ext(path)) + ".sqlite", nil
}
