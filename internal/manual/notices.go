package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/image/font/sfnt"
)

const preface = `schemactl is under the MIT licence, in LICENSE. Its program also holds the work below, unchanged
and under its own terms. The source of each module, those under the MPL and the EPL included, is at
the address that its name gives, and "go mod download NAME@VERSION" fetches it.

This software is based in part on the work of the FreeType Team, under the FreeType License.
`

// listed is a package as `go list -json` gives it.
type listed struct {
	Dir        string
	EmbedFiles []string
	Module     *struct {
		Path, Version, Dir string
		Main               bool
	}
}

// notices holds the texts of a module by the names of their files.
type notices map[string]string

// writeNotices gathers the licences of all that a program links on any of the systems.
func writeNotices(w io.Writer, program string, systems ...string) error {
	modules := map[string]notices{}
	for _, system := range systems {
		if err := gather(modules, program, system); err != nil {
			return err
		}
	}
	root, err := goCommand(runtime.GOOS, "env", "GOROOT")
	if err != nil {
		return err
	}
	standard := notices{}
	dir := strings.TrimSpace(string(root))
	if err := standard.addFolder(dir, dir); err != nil {
		return err
	}
	modules["The Go standard library, "+runtime.Version()] = standard
	fmt.Fprint(w, preface)
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		if len(modules[name]) == 0 {
			return fmt.Errorf("%s has no licence file", name)
		}
		fmt.Fprintf(w, "\n%s\n%s\n%[1]s\n", strings.Repeat("=", 100), name)
		for _, file := range slices.Sorted(maps.Keys(modules[name])) {
			fmt.Fprintf(w, "\n--- %s\n\n%s\n", file, strings.Trim(modules[name][file], "\r\n"))
		}
	}
	return nil
}

func goCommand(system string, args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0")
	cmd.Stderr = os.Stderr
	return cmd.Output()
}

func gather(modules map[string]notices, program, system string) error {
	list, err := goCommand(system, "list", "-deps", "-json=Dir,EmbedFiles,Module", "github.com/schemactl/schemactl/cmd/"+program)
	if err != nil {
		return fmt.Errorf("list the packages for %s: %w", system, err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(list)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			return err
		}
		if p.Module == nil || p.Module.Main {
			continue
		}
		name := p.Module.Path + "@" + p.Module.Version
		if modules[name] == nil {
			modules[name] = notices{}
		}
		if err := modules[name].addPackage(&p); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (n notices) addPackage(p *listed) error {
	for dir := p.Dir; len(dir) >= len(p.Module.Dir); dir = filepath.Dir(dir) {
		if err := n.addFolder(p.Module.Dir, dir); err != nil {
			return err
		}
	}
	for _, name := range p.EmbedFiles {
		if extract := embeddedNotices[filepath.Ext(name)]; extract != nil {
			if err := n.add(p.Module.Dir, filepath.Join(p.Dir, name), extract); err != nil {
				return err
			}
		}
	}
	return nil
}

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|copyright|notice|patents)`)

func (n notices) addFolder(root, dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if err != nil || !licenceFile.MatchString(entry.Name()) || filepath.Ext(path) == ".go" {
			continue
		}
		if entry.IsDir() {
			// FreeType offers a choice of two licences there.
			if path = filepath.Join(path, "ftl.txt"); !exists(path) {
				return fmt.Errorf("%s is a folder of licences; choose which to ship", filepath.Dir(path))
			}
		}
		err = n.add(root, path, func(data []byte) (string, error) { return string(data), nil })
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (n notices) add(root, path string, extract func([]byte) (string, error)) error {
	name := filepath.ToSlash(path[len(root)+1:])
	if n[name] != "" {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, err := extract(data)
	if text != "" {
		n[name] = text
	}
	return err
}

// Fonts and scripts carry their notices inside them.
var embeddedNotices = map[string]func([]byte) (string, error){".ttf": fontNotice, ".js": scriptNotice}

func fontNotice(data []byte) (string, error) {
	font, err := sfnt.Parse(data)
	if err != nil {
		return "", err
	}
	copyright, err := font.Name(nil, sfnt.NameIDCopyright)
	if err != nil {
		return "", err
	}
	licence, err := font.Name(nil, sfnt.NameIDLicense)
	return copyright + "\n" + licence, err
}

var openingComment = regexp.MustCompile(`\A(?:/[/*].*\n)+`)

func scriptNotice(data []byte) (string, error) {
	if comment := openingComment.Find(data); bytes.Contains(comment, []byte("License")) {
		return string(comment), nil
	}
	return "", nil
}
