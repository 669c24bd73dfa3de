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
	// savedSettings holds the session's own settings between the first of [Steps] and the last.
	savedSettings = "schemactl.settings"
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
	note := syntax.Block("BEGIN PERFORM set_config('" + savedSettings + "', json_object_agg(name, current_setting(name))::text, " +
		"true) FROM unnest('{" + strings.Join(names, ",") + "}'::text[]) name; END")
	restore := syntax.Block("BEGIN PERFORM set_config(key, value, true) " +
		"FROM json_each_text(nullif(current_setting('" + savedSettings + "'), '')::json); END")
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
	var out strings.Builder
	out.WriteString(stopOnError)
	for _, group := range transactions(statements) {
		if group[0].Phase.IsOutside() {
			out.WriteString(lineOutside(group[0], path))
			continue
		}
		out.WriteString(beginScript + strings.Join(opening(settings), ";\n") + ";\n\n")
		writeStatements(&out, group)
		out.WriteString("\nCOMMIT;\n")
	}
	return out.String()
}

// transactions groups the statements that commit together.
func transactions(statements []dialect.Statement) (groups [][]dialect.Statement) {
	for i, statement := range statements {
		if i == 0 || statement.Phase.IsOutside() || statements[i-1].Phase.IsOutside() {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], statement)
	}
	return groups
}

// lineOutside is a statement that comes before or after the transaction, with the settings that it needs.
func lineOutside(statement dialect.Statement, path string) string {
	sql := statement.SQL + ";"
	if conn.RunsAlone(statement) {
		return spell.Words(spell.Around("SET search_path = ", path, ";"), sql, spell.When(path != "", "RESET search_path;")) + "\n"
	}
	setPath := spell.Around("SET LOCAL search_path = ", path, ";")
	return spell.Words("BEGIN;", setPath, strings.Join(stepsOutside(statement), "; ")+";", "COMMIT;\n")
}

// stepsOutside is such a statement in a transaction of its own.
func stepsOutside(statement dialect.Statement) []string {
	var steps []string
	if statement.Guard != nil {
		steps = spell.Each(conn.SpelledFor, conn.Setting.Local)
	}
	wait := spell.When(statement.Has(dialect.BlocksWrites), boundedWait.Local())
	return spell.Present(append(steps, wait, syntax.TakeLocks(syntax.Blocked(statement)), statement.SQL))
}

// Parts is [dialect.Splitter.Parts].
func Parts(statements []dialect.Statement) (parts []dialect.Part) {
	for _, group := range transactions(statements) {
		first := group[0]
		// What comes before the transaction only checks, or is hidden, but for the types and routines that it needs.
		part := dialect.Part{Repeatable: group[len(group)-1].Phase <= dialect.Ahead && len(first.Changes) == 0}
		switch {
		case conn.RunsAlone(first):
			part.Steps = []string{first.SQL}
			part.Alone = true
			// Each build follows a statement that drops what it would leave.
			part.Repeatable = part.Repeatable || lexicon.Has(first.SQL, "CONCURRENTLY IF EXISTS") || lexicon.Has(first.SQL, "CREATE")
		case first.Phase.IsOutside():
			part.Steps = stepsOutside(first)
		default:
			part.Steps = Steps(group)
		}
		parts = append(parts, part)
	}
	return parts
}

func writeStatements(w io.Writer, statements []dialect.Statement) {
	for _, statement := range statements {
		fmt.Fprint(w, statement.SQL, ";\n")
	}
}
