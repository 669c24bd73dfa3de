package location

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/location/remote"
)

const (
	environmentPrefix = "env:"
	sqlitePrefix      = "sqlite:"
	standardInput     = "-"
)

// Place is a location that has been parsed: a local file or folder, a remote
// file, a database on a server, or standard input.
type Place struct {
	// Name is the location as it was written, but a remote file's has no
	// credentials. A database's may have a password: see [Shown].
	Name string
	// Path is set for a local file or folder, and Remote for a remote one.
	Path   string
	Remote *remote.File
	// Tenant is set for one schema of a database.
	Tenant string
	// Filled is the name that was put into a template, if one was.
	Filled string

	// address is the path or the URL that opens the place.
	address string
	// variable names the environment variable that held the address, if one did.
	variable string
	// sqlite is set if the location begins with sqlite:.
	sqlite bool
	// committed is set for git:REF:PATH.
	committed *committed
	// listed is set if a server has just listed the file.
	listed bool
}

// Parse reads a location. A relative path starts in dir. Of the options, those for downloads are used.
func Parse(location, dir string, options Options) (Place, error) {
	return parse(location, dir, options, func(address string) (string, error) { return address, nil })
}

// ParseTemplate is [Parse] for a location, perhaps in the environment, in which {} stands for a name.
func ParseTemplate(template, name, dir string) (Place, error) {
	p, err := parse(template, dir, Options{}, func(address string) (string, error) { return fillIn(address, name) })
	p.Filled = name
	if p.variable == "" {
		p.Name, _ = fillIn(template, name) // any error is in err
	} else {
		p.Name += " for " + Shown(name)
	}
	return p, err
}

func parse(location, dir string, options Options, complete func(address string) (string, error)) (p Place, err error) {
	p = Place{Name: location, address: location}
	if variable, ok := strings.CutPrefix(location, environmentPrefix); ok {
		p.variable = variable
		p.address = os.Getenv(variable)
		dir = "" // the environment knows nothing of a pipeline's folder
		if p.address == "" {
			return p, fmt.Errorf("the environment variable %s is not set", Shown(variable))
		}
	}
	if p.address, err = complete(p.address); err != nil {
		return p, err
	}
	if remote.Is(p.address) {
		file, err := remote.Parse(p.address, options.StallTimeout)
		return AtRemote(file.WithHeaders(options.Headers)), err
	}
	if path, ok := strings.CutPrefix(p.address, sqlitePrefix); ok {
		p.sqlite = true
		p.address = strings.TrimPrefix(path, "//")
	}
	switch path := join(dir, p.address); {
	case p.address == "":
		return p, errors.New("the location is empty")
	case strings.Contains(p.address, "://"):
		if err := remote.CheckEscapes(p.address); err != nil {
			return p, fmt.Errorf("%s: %w", p, err)
		}
	case p.address == standardInput:
	case exists(path):
		p.Path = path
		p.address = path
	case strings.HasPrefix(p.address, gitPrefix) && !p.sqlite:
		p.committed, err = parseCommitted(p.address, dir)
		return p, err
	case HasPassword(p.address): // a mistyped URL must not name a file
	case p.variable == "" || p.sqlite || kindOfFile(path, "") != unknown: // any other text in the environment may be a secret
		p.Path = path
		p.address = path
	}
	return p, nil
}

// AtRemote returns the place of a remote file.
func AtRemote(file remote.File) Place {
	return Place{Name: file.String(), Remote: &file, address: file.Location()}
}

// Within returns a location with any relative path in it taken from a folder.
func Within(dir, location string) string {
	p, err := Parse(location, dir, Options{})
	if err != nil || p.Path == "" {
		return location
	}
	return p.text()
}

// text is the location that parses to the place from the working folder.
func (p Place) text() string {
	switch {
	case p.variable != "":
		return p.Name
	case p.sqlite:
		return sqlitePrefix + p.address
	default:
		return p.address
	}
}

// String is the place in messages. It has no password.
func (p Place) String() string {
	if p.Remote != nil || p.committed != nil {
		return p.Name
	}
	if p.Path != "" {
		return p.text()
	}
	if p.Tenant != "" {
		return p.Tenant + " in " + Shown(p.Name)
	}
	return Shown(p.Name)
}

// FileName is the Name of a local or remote file, without any sqlite: before it.
func (p Place) FileName() string { return strings.TrimPrefix(p.Name, sqlitePrefix) }

// InEnvironment reports whether a location is env:NAME, and so is not known until it is used.
func InEnvironment(location string) bool { return strings.HasPrefix(location, environmentPrefix) }

// LocalPath returns the path of a local file or folder that is named by its path. It refuses
// any other location, so that no file is named after a URL and its password.
func LocalPath(location, dir string) (string, error) {
	p, err := Parse(location, dir, Options{})
	if err != nil || p.Path == "" || p.sqlite || p.variable != "" {
		return "", fmt.Errorf("%q is not the path of a local file or folder%s", Shown(location), hintForPath(location))
	}
	return p.Path, nil
}

func hintForPath(location string) string {
	if HasPassword(location) && !strings.Contains(location, ":/") {
		return "; if it is meant as one, begin it with ./"
	}
	return ""
}

func join(dir, path string) string {
	if dir == "" || filepath.IsAbs(path) {
		return path
	}
	if strings.HasSuffix(path, "/") {
		return filepath.Join(dir, path) + "/"
	}
	return filepath.Join(dir, path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Same reports whether two places are plainly one file or one URL.
func (p Place) Same(other Place) bool {
	if p.Path == "" || other.Path == "" {
		return p.address == other.address
	}
	first, errFirst := os.Stat(p.Path)
	second, errSecond := os.Stat(other.Path)
	if errFirst != nil || errSecond != nil {
		return filepath.Clean(p.Path) == filepath.Clean(other.Path)
	}
	return os.SameFile(first, second)
}
