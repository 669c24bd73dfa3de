package online

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
)

const tool = "pt-online-schema-change"

//go:embed plugin.pl
var plugin []byte

// hooks are called while the tool is at work. It waits for the first two.
type hooks struct {
	// created follows the creation of the empty copy. It returns the start of the statement that copies rows, up to its FROM.
	created func() (string, error)
	// copying must create the triggers that keep the copy up to date.
	copying  func() error
	progress func(done float64)
}

// toolLock names the lock that the tool's session holds.
func toolLock(c *conn.Conn) string { return "schemactl:" + conn.HiddenName(c.Database) }

// fill has the tool fill a copy of a table. It leaves the copy also if it fails, and the triggers that keep it up to date.
func fill(ctx context.Context, c *conn.Conn, table, copied string, h hooks) error {
	dir, err := os.MkdirTemp("", "schemactl-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	options := filepath.Join(dir, "client.cnf")
	script := filepath.Join(dir, "plugin.pl")
	err = errors.Join(os.WriteFile(options, []byte(c.DB.Address.OptionFile()), 0o600), os.WriteFile(script, plugin, 0o600))
	if err != nil {
		return err
	}
	patience := max(int(c.DB.Address.Patience().Seconds()), 2)
	// MySQL cannot be told not to wait for a row, so the plugin does that for it.
	rowWait := spell.When(c.Flavor != syntax.MySQL, "innodb_lock_wait_timeout=0,")
	// The tool never gets as far as the triggers and the foreign keys, but refuses to start without being told about them.
	command := exec.CommandContext(ctx, tool, "--execute", "--plugin", script, "--new-table-name", copied,
		"--no-drop-new-table", "--alter-foreign-keys-method", "rebuild_constraints", "--preserve-triggers",
		"--no-version-check", "--recursion-method", "none", "--no-check-replication-filters",
		"--progress", "time,1", "--charset", "utf8mb4", "--chunk-time", "0.1",
		"--set-vars", rowWait+"lock_wait_timeout=1",
		"--tries", fmt.Sprintf("copy_rows:%d:0.02", patience*50),
		"F="+options+",D="+c.Database+",t="+table)
	command.Env = append(os.Environ(), "MYSQL_PWD="+c.DB.Address.Config.Passwd, "SCHEMACTL_TOOL_LOCK="+toolLock(c),
		"SCHEMACTL_TOOL_SETTINGS="+syntax.Assignments(syntax.MeaningSettings()))
	return run(ctx, command, h)
}

// longestLine holds an error that quotes a statement for the most columns that a table can have.
const longestLine = 8 << 20

var (
	progressLine = regexp.MustCompile(`^Copying .*: +([0-9]+)% `)
	reasonLine   = regexp.MustCompile(`(?i)error|cannot|does not|message:`)
)

// run answers the plugin, and gives the tool's last words as the error. Should this program be killed, the tool
// dies of its next word.
func run(ctx context.Context, command *exec.Cmd, h hooks) error {
	output, outputErr := command.StderrPipe()
	input, inputErr := command.StdinPipe()
	if err := cmp.Or(outputErr, inputErr); err != nil {
		return err
	}
	var printed strings.Builder
	command.Stdout = &printed
	if err := command.Start(); err != nil {
		return err
	}
	var said []string
	waits := map[string]func() (string, error){
		"schemactl: created": h.created,
		"schemactl: copying": func() (string, error) { return "", h.copying() },
	}
	var failure error
	copied := false
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, longestLine)
	for failure == nil && lines.Scan() {
		line := strings.TrimSpace(lines.Text())
		switch found := progressLine.FindStringSubmatch(line); {
		case found != nil:
			h.progress(float64(syntax.Atoi(found[1])) / 100)
		case waits[line] != nil:
			var answer string
			if answer, failure = waits[line](); failure == nil {
				_, failure = fmt.Fprintf(input, "%x\n", answer)
			}
		case line == "schemactl: copied":
			copied = true
		case line != "":
			said = append(said, line)
		}
	}
	_ = input.Close() // that stops a tool which still waits
	err := command.Wait()
	if failure != nil || err == nil && copied {
		return failure
	}
	// It gives most of its reasons on the standard output, and its warnings on the other.
	reasons := slices.DeleteFunc(strings.Split(printed.String(), "\n"), func(line string) bool { return !reasonLine.MatchString(line) })
	said = append(said[max(len(said)-3, 0):], reasons...)
	if len(said) == 0 {
		said = strings.Split(strings.TrimSpace(printed.String()), "\n")
	}
	return cmp.Or(context.Cause(ctx), fmt.Errorf("%s failed: %s", tool, strings.Join(said[max(len(said)-6, 0):], " ")))
}
