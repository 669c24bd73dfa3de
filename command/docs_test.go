package command_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schemactl/schemactl/command"
	"github.com/schemactl/schemactl/internal/testdb"
)

const checkout = ".."

var (
	fence        = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	prompt       = regexp.MustCompile(`(?m)^\$ `)
	anyLines     = regexp.MustCompile(`(?m)^ *\\\.\\\.\\\.\n`)
	longFlag     = regexp.MustCompile(`\s--([a-z][a-z-]*)`)
	quotedFlag   = regexp.MustCompile("`(?:(?:schemactl )?[a-z]+ )?--([a-z][a-z-]*)")
	link         = regexp.MustCompile(`(?:\]\(|<img src=")([^):#"]*)(?:#([^)]+))?[)"]`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\w -]`)
)

type page struct{ path, text string }

func readPage(t *testing.T, path string) page {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return page{path, string(text)}
}

func eachPage(t *testing.T, test func(*testing.T, page)) {
	top, _ := filepath.Glob(checkout + "/*.md") // the patterns are valid
	manual, _ := filepath.Glob(checkout + "/docs/*/*.md")
	indexes := []string{checkout + "/docs/README.md", checkout + "/testdata/README.md", checkout + "/testdata/cases/README.md"}
	if len(top) == 0 || len(manual) == 0 {
		t.Fatal("found no pages")
	}
	for _, path := range slices.Concat(top, manual, indexes) {
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, readPage(t, path)) })
	}
}

func (p page) blocks(language string) (blocks []string) {
	for _, match := range fence.FindAllStringSubmatch(p.text, -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

// prose is the page without its blocks of code.
func (p page) prose() string { return fence.ReplaceAllString(p.text, "") }

func folderWithExamples(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(checkout+"/examples")); err != nil {
		t.Fatal(err)
	}
	return dir
}

// sessionEnvironment keeps the user's own settings out of a page's commands, and
// gives them an empty PostgreSQL database if they name one.
func sessionEnvironment(t *testing.T, session string) []string {
	env := append(os.Environ(), "XDG_CONFIG_HOME="+t.TempDir())
	if strings.Contains(session, "$ git ") {
		testdb.Program(t, "git")
		// A hook that runs the tests sets GIT_DIR and the like, which name the real repository.
		env = slices.DeleteFunc(env, func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
		env = append(env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
			"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com")
	}
	if strings.Contains(session, "env:DATABASE_URL") {
		env = append(env, "DATABASE_URL="+testdb.First(t, testdb.Postgres).Database(t))
	}
	return env
}

// TestDocsSessions runs each page's console blocks in order. Output that is
// shown must match, where a line of three dots stands for any lines. Each
// command has its own shell, so the test itself remembers a cd or an export.
func TestDocsSessions(t *testing.T) {
	shell := testdb.Program(t, "sh")
	eachPage(t, func(t *testing.T, p page) {
		t.Parallel()
		dir := folderWithExamples(t)
		session := strings.Join(p.blocks("console"), "")
		env := sessionEnvironment(t, session)
		code := 0
		for _, entry := range prompt.Split(session, -1)[1:] {
			line, want, _ := strings.Cut(entry, "\n")
			got := strconv.Itoa(code) + "\n"
			if line != "echo $?" && code != 0 {
				break
			}
			code = 0
			if folder, ok := strings.CutPrefix(line, "cd "); ok {
				dir = filepath.Join(dir, folder)
			} else if variable, ok := strings.CutPrefix(line, "export "); ok {
				env = append(env, variable)
			} else if line != "echo $?" {
				cmd := exec.Command(shell, "-c", strings.Replace(line, "go run ./cmd/schemactl", "schemactl", 1))
				cmd.Dir = dir
				cmd.Env = env
				got, code = combinedOutput(t, cmd)
			}
			pattern := anyLines.ReplaceAllLiteralString(regexp.QuoteMeta(strings.TrimRight(want, "\n")+"\n"), `(?s:.*)`)
			if strings.TrimSpace(want) != "" && !regexp.MustCompile(`\A`+pattern+`\n*\z`).MatchString(got) {
				t.Errorf("$ %s\n%s\nbut the page shows\n%s", line, got, want)
			} else if code != 0 {
				t.Logf("$ %s\n%s", line, got)
			}
		}
		if code != 0 {
			t.Errorf("that exited with %d, which the page does not show", code)
		}
	})
}

func combinedOutput(t *testing.T, cmd *exec.Cmd) (string, int) {
	output, err := cmd.CombinedOutput()
	if exited := new(exec.ExitError); err != nil && !errors.As(err, &exited) {
		t.Fatal(err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}

// TestDocsPrograms runs the whole Go programs of the pages. Each ends with a
// comment that holds its last line of output.
func TestDocsPrograms(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds programs")
	}
	eachPage(t, func(t *testing.T, p page) {
		for _, program := range p.blocks("go") {
			_, want, ok := strings.Cut(program, "// Prints: ")
			if !ok {
				continue
			}
			dir := folderWithExamples(t)
			source := filepath.Join(dir, "main.go")
			binary := filepath.Join(dir, "main.exe")
			if err := os.WriteFile(source, []byte(program), 0o600); err != nil {
				t.Fatal(err)
			}
			if output, code := combinedOutput(t, exec.Command("go", "build", "-o", binary, source)); code != 0 {
				t.Fatal(output)
			}
			cmd := exec.Command(binary)
			cmd.Dir = dir
			want, _, _ = strings.Cut(want, "\n")
			if got, code := combinedOutput(t, cmd); code != 0 || !strings.HasSuffix(got, want+"\n") {
				t.Errorf("exit code %d and %q, want %q", code, got, want)
			}
		}
	})
}

// TestShownFlagsExist covers the commands that need a server or a file of the reader's.
func TestShownFlagsExist(t *testing.T) {
	root := (&command.App{}).Command()
	root.InitDefaultCompletionCmd()
	check := func(t *testing.T, text string) {
		for line := range strings.Lines(text) {
			words := strings.Fields(line)
			if len(words) < 2 || words[0] != "schemactl" {
				continue
			}
			at := slices.IndexFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == words[1] })
			if at < 0 {
				t.Errorf("no such command: %s", line)
				continue
			}
			line, _, _ = strings.Cut(line, " #")
			for _, flag := range longFlag.FindAllStringSubmatch(line, -1) {
				if flag[1] != "help" && root.Commands()[at].Flag(flag[1]) == nil {
					t.Errorf("no flag --%s: %s", flag[1], line)
				}
			}
		}
	}
	for _, command := range append(root.Commands(), root) {
		check(t, command.Example)
	}
	eachPage(t, func(t *testing.T, p page) { check(t, strings.Join(p.blocks("sh"), "")) })
}

// TestDocsNameEveryFlagAndNoOther keeps the reference and the command in step.
func TestDocsNameEveryFlagAndNoOther(t *testing.T) {
	flags := map[string]bool{}
	for _, cmd := range (&command.App{}).Command().Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags[flag.Name] = true })
	}
	reference := ""
	eachPage(t, func(t *testing.T, p page) {
		// The other pages also name the flags of other programs, or of an earlier release.
		if !strings.Contains(p.path, "/reference/") || filepath.Base(p.path) == "temporal.md" {
			return
		}
		reference += p.text
		for _, match := range quotedFlag.FindAllStringSubmatch(p.prose(), -1) {
			if !flags[match[1]] && match[1] != "help" {
				t.Errorf("no command has the flag --%s", match[1])
			}
		}
	})
	for name := range flags {
		if !regexp.MustCompile("--" + name + "[^a-z-]").MatchString(reference) {
			t.Errorf("the reference does not mention --%s", name)
		}
	}
}

func TestDocsIndexListsEveryPage(t *testing.T) {
	index := readPage(t, checkout+"/docs/README.md")
	eachPage(t, func(t *testing.T, p page) {
		name, inManual := strings.CutPrefix(p.path, checkout+"/docs/")
		if inManual && p != index && !strings.Contains(index.text, "]("+name+")") {
			t.Errorf("docs/README.md does not link to %s", name)
		}
	})
}

func TestDocsLinks(t *testing.T) {
	eachPage(t, func(t *testing.T, p page) {
		for _, match := range link.FindAllStringSubmatch(p.prose(), -1) {
			path := p.path
			anchor := match[2]
			if match[1] != "" {
				path = filepath.Join(filepath.Dir(p.path), match[1])
			}
			if _, err := os.Stat(path); err != nil {
				t.Error(err)
			} else if anchor != "" && !slices.Contains(readPage(t, path).anchors(), anchor) {
				t.Errorf("%s has no heading for #%s", path, anchor)
			}
		}
	})
}

func (p page) anchors() (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(p.prose(), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}
