package sqlite

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"modernc.org/sqlite"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// ReadScript runs hand-written SQL, or what the shell's .dump or .schema printed,
// in a throwaway database, and returns that. The name is for messages.
//
// The script can touch no file: ATTACH gets another throwaway database, and
// VACUUM and the pragmas that do not affect what it builds are passed over.
func ReadScript(ctx context.Context, name string, script io.Reader) (*DB, error) {
	c, err := connect(privateDatabase)
	if err != nil {
		return nil, err
	}
	r := scriptReader{conn: c, line: 1}
	if err := r.read(ctx, script); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: line %d: %w", name, r.line, err), c.Close())
	}
	db := newDB(name, newMemoryStore(c))
	db.unmanaged = r.attached
	return db, nil
}

type scriptReader struct {
	conn
	// pending is the text that has not run yet, and line the one that it starts on.
	pending strings.Builder
	line    int
	// attached names the tables that the script made in other databases.
	attached []schema.Unmanaged
}

func (r *scriptReader) read(ctx context.Context, script io.Reader) error {
	guard := r.link.(sqlite.AuthorizerRegisterer)
	if err := guard.RegisterAuthorizer(authorize); err != nil {
		return err
	}
	lines := bufio.NewReader(transform.NewReader(script, unicode.BOMOverride(transform.Nop)))
	for ended := false; !ended; {
		line, err := lines.ReadString('\n')
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return err
		}
		if err := r.take(ctx, line, ended); err != nil {
			return err
		}
	}
	if r.run(ctx, "BEGIN", "COMMIT") != nil {
		return errors.Join(ctx.Err(), errors.New("the script ends inside a transaction; if it is complete, add COMMIT"))
	}
	err := r.query(ctx, "SELECT type, name, schema FROM pragma_table_list WHERE schema NOT IN ('main', 'temp') ORDER BY 3, 2", func(v []row.Value) error {
		if !isReserved(v[1].Text()) {
			r.attached = append(r.attached, schema.Unmanaged{What: fmt.Sprintf("%s %s of the attached database %s", v[0], v[1], v[2])})
		}
		return nil
	})
	// A dump writes its virtual tables straight into the catalog.
	return errors.Join(err, guard.RegisterAuthorizer(nil), r.run(ctx, "PRAGMA writable_schema = RESET", "PRAGMA ignore_check_constraints = OFF"))
}

// displayCommands are the shell's commands that build nothing.
var displayCommands = strings.Fields(".bail .changes .dbconfig .echo .header .headers .indexes .mode .nullvalue .print .schema .separator .tables .timeout .timer .width")

// take adds a line, and runs the statements that it completes.
func (r *scriptReader) take(ctx context.Context, line string, last bool) error {
	if strings.HasPrefix(line, ".") {
		if tokens, err := sqltext.Tokenize(schema.SQLite, r.pending.String()); err == nil && len(tokens) == 0 {
			if command := strings.Fields(line)[0]; !slices.Contains(displayCommands, command) {
				r.line += strings.Count(r.pending.String(), "\n")
				return fmt.Errorf("%s is a command of the sqlite3 shell, and only SQL is read", command)
			}
			line = "\n"
		}
	}
	r.pending.WriteString(line)
	if !last && !strings.Contains(line, ";") {
		return checkBytes(line)
	}
	text := r.pending.String()
	tokens, unclosed := sqltext.Tokenize(schema.SQLite, text)
	done := 0
	for len(tokens) > 0 {
		end := statementEnd(tokens)
		if end < 0 && !last {
			break
		}
		r.line += strings.Count(text[done:tokens[0].Start], "\n")
		done = tokens[0].Start
		if end < 0 {
			end = len(tokens) - 1
			if unclosed != nil {
				return unclosed
			}
		}
		if err := r.runStatement(ctx, scanPart(text, tokens[:end+1])); err != nil {
			return err
		}
		r.line += strings.Count(text[done:tokens[end].End()], "\n")
		done, tokens = tokens[end].End(), tokens[end+1:]
	}
	if last {
		return unclosed
	}
	if done > 0 {
		r.pending.Reset()
		r.pending.WriteString(text[done:])
	}
	return nil
}

func (r *scriptReader) runStatement(ctx context.Context, s scanner) error {
	sql := sqltext.Span(s.SQL, s.Rest)
	switch {
	case s.At("VACUUM"):
		return nil
	case s.At("ROLLBACK", ";") && strings.Contains(s.SQL[s.Rest[1].End():], "due to errors"):
		return errors.New("the shell could not finish this dump")
	case s.At("ATTACH"):
		as := slices.IndexFunc(s.Rest, func(t sqltext.Token) bool { return t.Is("AS") })
		sql = "ATTACH '' " + sqltext.Span(s.SQL, s.Rest[max(as, 0):])
	case s.Accept("CREATE", "TABLE"):
		// The shell's .schema prints SQLite's own tables, which nobody may create.
		s.Accept("IF", "NOT", "EXISTS")
		if isReserved(s.name().Value()) {
			return nil
		}
	}
	if err := checkBytes(sql); err != nil {
		return err
	}
	if err := r.run(ctx, sql); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), dialect.ErrRejected.Error()+": ")) // no preview could explain it
	}
	return nil
}

// buildingPragmas are the settings that change what a script builds.
var buildingPragmas = strings.Fields("foreign_keys defer_foreign_keys ignore_check_constraints legacy_alter_table recursive_triggers writable_schema")

func authorize(action sqlite.AuthorizerActionCode, first, second, _, _ string) sqlite.AuthorizerReturnCode {
	switch {
	case action == sqlite.AuthAttach && first != "":
		return sqlite.AuthorizerDeny
	case action == sqlite.AuthPragma && second != "" && !slices.Contains(buildingPragmas, fold(first)):
		return sqlite.AuthorizerIgnore
	default:
		return sqlite.AuthorizerOK
	}
}
