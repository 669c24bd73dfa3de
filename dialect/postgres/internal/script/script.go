// Package script writes scripts and dumps for psql, and runs SQL files in a throwaway database.
package script

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/sqltext"
)

var lexicon = sqltext.Postgres

const (
	stopOnError = "\\set ON_ERROR_STOP on\n"
	// beginScript lets a guard see the rows that were committed while it waited for its lock.
	beginScript = "BEGIN ISOLATION LEVEL READ COMMITTED;\n"
)

var (
	takeTurns   = syntax.Block(fmt.Sprintf("BEGIN PERFORM pg_advisory_xact_lock(%d); END", int64(conn.RunLock)))
	boundedWait = conn.Setting{Name: "lock_timeout", Value: "'" + conn.LockTimeout + "'"}
)

// opening starts the transaction of a migration. The wait for another run is not bounded.
func opening(settings []conn.Setting) []string {
	return append(spell.Each(settings, conn.Setting.Local), takeTurns, boundedWait.Local())
}

// Steps ends by restoring the settings, since a tool may run several migrations in one transaction.
func Steps(statements []dialect.Statement) []string {
	names := spell.Each(append([]conn.Setting{boundedWait}, conn.SpelledFor...), func(s conn.Setting) string { return s.Name })
	note := syntax.Block("BEGIN PERFORM set_config('schemactl.settings', json_object_agg(name, current_setting(name))::text, true) " +
		"FROM unnest('{" + strings.Join(names, ",") + "}'::text[]) name; END")
	restore := syntax.Block("BEGIN PERFORM set_config(key, value, true) " +
		"FROM json_each_text(nullif(current_setting('schemactl.settings'), '')::json); END")
	sql := spell.Each(statements, func(s dialect.Statement) string { return s.SQL })
	return slices.Concat([]string{note}, opening(conn.SpelledFor), sql, []string{restore})
}

// Write is for psql. path is the search path, if the usual one will not do.
func Write(statements []dialect.Statement, path string) string {
	if len(statements) == 0 {
		return ""
	}
	settings := slices.Clone(conn.SpelledFor)
	if path != "" {
		settings = append(settings, conn.Setting{Name: "search_path", Value: path})
	}
	last := slices.IndexFunc(statements, func(s dialect.Statement) bool { return s.Phase == dialect.Finish })
	if last < 0 {
		last = len(statements)
	}
	var out strings.Builder
	out.WriteString(stopOnError)
	if last > 0 {
		out.WriteString(beginScript + strings.Join(opening(settings), ";\n") + ";\n\n")
		writeStatements(&out, statements[:last])
		out.WriteString("\nCOMMIT;\n")
	}
	for _, statement := range statements[last:] {
		out.WriteString(finishingLine(statement, path))
	}
	return out.String()
}

// finishingLine is a statement that follows the commit, with the settings that it needs.
func finishingLine(statement dialect.Statement, path string) string {
	sql := statement.SQL + ";"
	if conn.IsConcurrent(statement) {
		return spell.Words(spell.Around("SET search_path = ", path, ";"), sql, spell.When(path != "", "RESET search_path;")) + "\n"
	}
	return spell.Words("BEGIN;", spell.Around("SET LOCAL search_path = ", path, ";"),
		spell.When(statement.Has(dialect.BlocksWrites), boundedWait.Local()+";"),
		spell.Around("", syntax.TakeLocks(syntax.Blocked(statement)), ";"), sql, "COMMIT;\n")
}

func writeStatements(w io.Writer, statements []dialect.Statement) {
	for _, statement := range statements {
		fmt.Fprint(w, statement.SQL, ";\n")
	}
}
