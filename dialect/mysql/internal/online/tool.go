package online

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/inspect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

const tool = "pt-online-schema-change"

// CopyPrefix starts the hidden name of the tool's copy of a table.
const CopyPrefix = conn.HiddenPrefix + "00000000"

// copy has the tool fill a copy of the table, which triggers keep up to date, and swap the two.
func (a Alter) copy(ctx context.Context, c *conn.Conn) error {
	before, err := a.read(ctx, c)
	if err != nil {
		return err
	}
	options, err := os.CreateTemp("", "schemactl-*.cnf")
	if err != nil {
		return err
	}
	defer os.Remove(options.Name())
	_, err = options.WriteString(c.DB.Address.OptionFile())
	if err := errors.Join(err, options.Close()); err != nil {
		return err
	}
	// The name is new each time, since the tool of a run that was killed may still be at work.
	copied := CopyPrefix + conn.HiddenName(rand.Text())[len(CopyPrefix):]
	tries := fmt.Sprintf("%d:1", max(int(c.DB.Address.Patience().Seconds())/2, 1))
	command := exec.CommandContext(ctx, tool, "--execute", "--alter", a.clauses, "--new-table-name", copied,
		"--no-version-check", "--recursion-method", "none", "--no-check-replication-filters",
		"--progress", "time,1", "--charset", "utf8mb4",
		"--set-vars", `lock_wait_timeout=1,time_zone=+00:00,sql_mode=STRICT_ALL_TABLES\,NO_ENGINE_SUBSTITUTION`,
		"--tries", "create_triggers:"+tries+",drop_triggers:"+tries+",swap_tables:"+tries,
		"F="+options.Name()+",D="+c.Database+",t="+a.table)
	command.Env = append(os.Environ(), "MYSQL_PWD="+c.DB.Address.Config.Passwd)
	failure := run(ctx, command)
	ctx = context.WithoutCancel(ctx)
	err = CleanUp(ctx, c, copied)
	var after schema.Table
	if err == nil {
		after, err = a.read(ctx, c)
	}
	if err != nil {
		return errors.Join(failure, fmt.Errorf("%w: %w", dialect.ErrUnknownOutcome, err))
	}
	if failure != nil && reflect.DeepEqual(before, after) {
		return failure
	}
	return a.restoreNames(ctx, c, &before, &after)
}

var progressLine = regexp.MustCompile(`^Copying .*: +([0-9]+)% `)

// run passes the tool's progress on, and gives its last words as the error.
func run(ctx context.Context, command *exec.Cmd) error {
	output, err := command.StderrPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	var said []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if found := progressLine.FindStringSubmatch(lines.Text()); found != nil {
			dialect.ReportProgress(ctx, float64(syntax.Atoi(found[1]))/100)
		} else if line := strings.TrimSpace(lines.Text()); line != "" {
			said = append(said, line)
		}
	}
	if err := command.Wait(); err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("%s failed (%w): %s", tool, err, strings.Join(said[max(len(said)-3, 0):], " ")))
	}
	return nil
}

// restoreNames gives the foreign keys their names back. The copy could not have them while the table did.
func (a Alter) restoreNames(ctx context.Context, c *conn.Conn, before, after *schema.Table) error {
	var clauses []string
	for _, key := range after.ForeignKeys {
		isOriginal := func(old schema.ForeignKey) bool { return old.Like(&key) && old.Name != key.Name }
		if at := slices.IndexFunc(before.ForeignKeys, isOriginal); at >= 0 {
			clauses = append(clauses, "DROP FOREIGN KEY "+syntax.Quote(key.Name), "ADD "+syntax.ForeignKeySQL(&before.ForeignKeys[at]))
			before.ForeignKeys = slices.Delete(before.ForeignKeys, at, at+1)
		}
	}
	if clauses == nil {
		return nil
	}
	unchecked := []syntax.Setting{{Name: "foreign_key_checks", Value: "0"}}
	if err := c.With(ctx, unchecked, func() error { return c.RunDDL(ctx, syntax.AlterSQL(a.table, clauses...)) }); err != nil {
		return fmt.Errorf("%w: the table is changed, but its foreign keys have other names: %w", dialect.ErrUnknownOutcome, err)
	}
	return nil
}

func (a Alter) read(ctx context.Context, c *conn.Conn) (schema.Table, error) {
	shown, err := c.FirstRow(ctx, "SHOW CREATE TABLE "+syntax.Quote(a.table))
	if err != nil {
		return schema.Table{}, err
	}
	table, _ := inspect.ParseTable(c.Server, shown[1])
	return table, nil
}
