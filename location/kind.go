package location

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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

// kind tells what the place holds from its name, or else from the format that the user gave.
func (p Place) kind(format string) kind {
	switch {
	case p.Remote != nil:
		return kindOfFile(p.Remote.Name(), format)
	case p.address == standardInput:
		return workbook
	case p.engine() != nil:
		return database
	case p.Path == "":
		return unknown
	default:
		return kindOfFile(p.Path, format)
	}
}

func kindOfFile(path, format string) kind {
	switch {
	case engineOfFile(path) != nil:
		return database
	case strings.EqualFold(filepath.Ext(path), ".sql"):
		return script
	case spreadsheetdb.IsWorkbook(path), strings.HasSuffix(path, "/"), format != "":
		return workbook
	default:
		return unknown
	}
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

// IsWorkbook reports whether the place would be read as a workbook.
func (p Place) IsWorkbook(options Options) bool { return p.kind(options.Workbook.Format) == workbook }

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
	switch kind := p.kind(""); {
	case kind == unknown && p.Remote == nil:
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
	if kind := p.kind(""); err != nil || p.Path == "" || kind != workbook && kind != script || p.isPattern() {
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
