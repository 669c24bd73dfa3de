package testdb

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// Program returns the path of the first of the names that is on PATH or in a
// folder of SCHEMACTL_TEST_BIN. If none is, it calls [Missing].
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		places := []string{name}
		for _, dir := range filepath.SplitList(os.Getenv("SCHEMACTL_TEST_BIN")) {
			places = append(places, filepath.Join(dir, name))
		}
		for _, place := range places {
			if path, err := exec.LookPath(place); err == nil {
				return path
			}
		}
	}
	Missing(t, strings.Join(names, " or ")+" on PATH")
	return ""
}

// Corpus returns the folder of public files that SCHEMACTL_CORPUS names. They
// are not part of the repository, so without it the test is skipped, in CI too.
func Corpus(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("SCHEMACTL_CORPUS")
	if dir == "" {
		skip(t, "the folder of public files in SCHEMACTL_CORPUS")
	}
	return dir
}

// Missing skips a test that needs something which is not installed, and says
// so even without -v. When CI is "true" it fails the test instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI needs %s", what)
	}
	skip(t, what)
}

var announced sync.Map

func skip(t testing.TB, what string) {
	t.Helper()
	if _, again := announced.LoadOrStore(what, true); !again && !testing.Verbose() {
		binary := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
		announce(fmt.Sprintf("skip\t%s: tests that need %s\n", strings.TrimSuffix(binary, ".test"), what))
	}
	t.Skipf("needs %s", what)
}

// announce writes past the go command, which discards the output of a package
// that passes: to that command's own standard error where the system offers
// it, and otherwise to the terminal.
func announce(line string) {
	out, err := goCommandStderr()
	if err != nil {
		out, err = os.OpenFile(terminal(), os.O_WRONLY, 0)
	}
	if err != nil {
		fmt.Fprint(os.Stderr, line)
		return
	}
	defer out.Close()
	fmt.Fprint(out, line)
}

func terminal() string {
	if runtime.GOOS == "windows" {
		return "CONOUT$"
	}
	return "/dev/tty"
}
