package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/sqlfile"

	"modernc.org/sqlite"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Run runs a script in a throwaway database. It returns the tables that the script made in others, which it attached.
func Run(ctx context.Context, c conn.Conn, script *sqlfile.Script) ([]schema.Unmanaged, error) {
	guard := c.Link.(sqlite.AuthorizerRegisterer)
	if err := guard.RegisterAuthorizer(authorize); err != nil {
		return nil, err
	}
	r := scriptReader{Conn: c}
	err := script.Run(ctx, sqlfile.Engine{Lexicon: sqltext.SQLite, Run: r.runStatement, Comment: r.comment})
	switch {
	case err != nil:
		return nil, err
	case r.abandoned:
		return nil, errors.New(script.Name + ": the shell could not finish this dump")
	case r.Run(ctx, "BEGIN", "COMMIT") != nil:
		return nil, errors.Join(ctx.Err(), errors.New(script.Name+": the script ends inside a transaction; if it is complete, add COMMIT"))
	}
	err = errors.Join(r.listAttached(ctx), guard.RegisterAuthorizer(nil))
	// A dump writes its virtual tables straight into the catalog.
	return r.attached, errors.Join(err, r.Run(ctx, "PRAGMA writable_schema = RESET", "PRAGMA ignore_check_constraints = OFF"))
}

type scriptReader struct {
	conn.Conn
	// previous is the latest statement. abandoned is set if the script ends as the shell's dump of a damaged file does.
	previous  string
	abandoned bool
	// attached names the tables that the script made in other databases.
	attached []schema.Unmanaged
}

func (r *scriptReader) comment(text string) {
	r.abandoned = r.abandoned || r.previous == "ROLLBACK" && strings.Contains(text, "due to errors")
}

func (r *scriptReader) listAttached(ctx context.Context) error {
	const query = "SELECT type, name, schema FROM pragma_table_list WHERE schema NOT IN ('main', 'temp') ORDER BY 3, 2"
	return r.Query(ctx, query, func(values []row.Value) error {
		name := schema.Name{Namespace: values[2].Text(), Name: values[1].Text()}
		if syntax.IsReserved(name.Name) {
			return nil
		}
		found := schema.Unmanaged{Table: name, What: fmt.Sprintf("%s %s of the attached database %s", values[0], name.Name, name.Namespace)}
		if values[0].Text() != "view" {
			rows, err := r.QueryInt(ctx, "SELECT EXISTS (SELECT 1 FROM "+sqltext.SQLite.QuoteName(name)+")")
			if err != nil {
				return err
			}
			found.HoldsRows = rows > 0
		}
		r.attached = append(r.attached, found)
		return nil
	})
}

// displayCommands are the shell's commands that build nothing.
var displayCommands = []string{
	".bail", ".changes", ".dbconfig", ".echo", ".header", ".headers", ".indexes", ".mode", ".nullvalue", ".print", ".schema",
	".separator", ".tables", ".timeout", ".timer", ".width",
}

func (r *scriptReader) runStatement(ctx context.Context, statement *sqlfile.Piece) error {
	sql := statement.SQL
	r.previous = sql
	if statement.IsCommand {
		if command := strings.Fields(sql)[0]; !slices.Contains(displayCommands, command) {
			return fmt.Errorf("%s is a command of the sqlite3 shell, and only SQL is read", command)
		}
		return nil
	}
	// Rows, which are most of a dump, need no second look.
	s := &sqltext.Cursor{}
	if !strings.HasPrefix(sql, "INSERT ") {
		s = sqltext.SQLite.Cursor(sql)
	}
	switch {
	case s.At("VACUUM"):
		return nil
	case s.At("ATTACH"):
		s.SkipTo("AS")
		sql = "ATTACH '' " + s.Remainder()
	case s.Accept("CREATE", "TABLE"):
		// The shell's .schema prints SQLite's own tables, which nobody may create.
		s.Accept("IF", "NOT", "EXISTS")
		if _, name := s.Name(); syntax.IsReserved(name.Value()) {
			return nil
		}
	}
	if err := syntax.CheckBytes(sql); err != nil {
		return err
	}
	if err := r.Run(ctx, sql); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), dialect.ErrRejected.Error()+": ")) // no preview could explain it
	}
	return nil
}

// buildingPragmas are the settings that change what a script builds.
var buildingPragmas = append([]string{
	"foreign_keys", "defer_foreign_keys", "ignore_check_constraints", "legacy_alter_table", "recursive_triggers", "writable_schema",
}, syntax.SettingNames...)

func authorize(action sqlite.AuthorizerActionCode, first, second, _, _ string) sqlite.AuthorizerReturnCode {
	switch {
	case action == sqlite.AuthAttach && first != "":
		return sqlite.AuthorizerDeny
	case action == sqlite.AuthPragma && second != "" && !slices.Contains(buildingPragmas, syntax.Fold(first)):
		return sqlite.AuthorizerIgnore
	default:
		return sqlite.AuthorizerOK
	}
}
