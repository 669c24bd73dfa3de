// Manual writes the shell completions and man pages that a release carries,
// from the commands themselves, and the licence notices of what it links:
//
//	go run ./internal/manual DIR
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/command"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: manual DIR")
		os.Exit(2)
	}
	dir := os.Args[1]
	notices := func(program, folder string) error {
		return writeFile(filepath.Join(folder, "NOTICES.txt"),
			func(w io.Writer) error { return writeNotices(w, program, "linux", "darwin", "windows") })
	}
	err := errors.Join(writeAll(dir), notices("schemactl", dir), notices("schemactl-temporal", filepath.Join(dir, "temporal")))
	if err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func writeAll(dir string) error {
	root := new(command.App).Command()
	root.InitDefaultCompletionCmd()
	for name, generate := range map[string]func(io.Writer) error{
		"schemactl.bash": func(w io.Writer) error { return root.GenBashCompletionV2(w, true) },
		"schemactl.fish": func(w io.Writer) error { return root.GenFishCompletion(w, true) },
		"schemactl.ps1":  root.GenPowerShellCompletionWithDesc,
		"_schemactl":     root.GenZshCompletion,
	} {
		if err := writeFile(filepath.Join(dir, "completions", name), generate); err != nil {
			return err
		}
	}
	return writePages(filepath.Join(dir, "man"), root)
}

func writePages(dir string, cmd *cobra.Command) error {
	name := strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ".1.gz"
	err := writeFile(filepath.Join(dir, name), func(w io.Writer) error {
		packed := gzip.NewWriter(w)
		return errors.Join(writePage(packed, cmd), packed.Close())
	})
	for _, child := range cmd.Commands() {
		if err == nil && child.IsAvailableCommand() {
			err = writePages(dir, child)
		}
	}
	return err
}

func writeFile(path string, generate func(io.Writer) error) error {
	var content bytes.Buffer
	if err := generate(&content); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}
