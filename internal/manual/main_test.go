package main

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/command"
)

func TestEveryCommandHasAPage(t *testing.T) {
	dir := t.TempDir()
	if err := writeAll(dir); err != nil {
		t.Fatal(err)
	}
	for _, cmd := range new(command.App).Command().Commands() {
		file, err := os.Open(filepath.Join(dir, "man", "schemactl-"+cmd.Name()+".1.gz"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		unpacked, err := gzip.NewReader(file)
		if err != nil {
			t.Fatal(err)
		}
		if page, err := io.ReadAll(unpacked); err != nil || !strings.Contains(string(page), ".SH EXAMPLE") {
			t.Errorf("%s: no examples (%v) in\n%s", cmd.Name(), err, page)
		}
	}
	if scripts, _ := os.ReadDir(filepath.Join(dir, "completions")); len(scripts) != 4 {
		t.Errorf("got completions %v, want four", scripts)
	}
}

func TestHelpIsNotReadAsMarkdown(t *testing.T) {
	const prose, table = "Reads __schema and __meta, <name> and *.csv or *.tsv.", "  add    one\n  drop   another"
	cmd := &cobra.Command{Use: "try", Long: prose + "\n\nModes:\n" + table}
	cmd.Flags().String("only", "", "a `GLOB` such as *a* or <b>")
	var page strings.Builder
	if err := writePage(&page, cmd); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{prose, ".EX\n" + table + "\n.EE", "a GLOB such as *a* or <b>"} {
		// \& prints nothing.
		if !strings.Contains(strings.ReplaceAll(page.String(), `\&`, ""), want) {
			t.Errorf("want %q in\n%s", want, page.String())
		}
	}
}

func TestNoticesHoldEachLicence(t *testing.T) {
	var text strings.Builder
	if err := writeNotices(&text, "schemactl", runtime.GOOS); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"github.com/d2lang/elk-go@", "Eclipse Public License - v 2.0", "Mozilla Public License Version 2.0", "Apache License",
		"SIL OPEN FONT LICENSE Version 1.1", "Adobe Systems Incorporated", "The FreeType Project LICENSE", "rough.js", "The Go Authors",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the notices lack %q", want)
		}
	}
	if strings.Contains(text.String(), "pgregory.net/rapid") {
		t.Error("the notices name a module that only tests use")
	}
}
