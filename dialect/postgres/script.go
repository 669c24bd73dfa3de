package postgres

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
)

func (offline) Script(statements []dialect.Statement) string { return script(statements, "") }

func (offline) Steps(statements []dialect.Statement) []string { return steps(statements) }

// Script implements [dialect.Planner].
func (t *tx) Script(statements []dialect.Statement) string {
	return script(statements, spell.When(t.home != "public", "SET search_path = "+quote(t.home)+", "+t.earlier["search_path"]+";\n"))
}

// Steps implements [dialect.Stepper].
func (*tx) Steps(statements []dialect.Statement) []string { return steps(statements) }

// spelledFor are the settings that the text of the statements relies on.
var spelledFor = []string{
	"client_encoding = 'UTF8'", "standard_conforming_strings = on", "TimeZone = 'UTC'", "DateStyle = 'ISO, YMD'", "IntervalStyle = 'postgres'",
}

// safeguards start the transaction of a migration.
var safeguards = []string{
	block(fmt.Sprintf("BEGIN PERFORM pg_advisory_xact_lock(%d); END", int64(runLock))),
	"SET LOCAL lock_timeout = '" + lockTimeout + "'", "SET LOCAL row_security = off",
}

// preamble also makes psql stop at the first error.
func preamble() string {
	return "\\set ON_ERROR_STOP on\nSET " + strings.Join(spelledFor, ";\nSET ") + ";\n"
}

func steps(statements []dialect.Statement) []string {
	return slices.Concat(spell.Each(spelledFor, func(setting string) string { return "SET LOCAL " + setting }), safeguards,
		spell.Each(statements, func(s dialect.Statement) string { return s.SQL }))
}

func script(statements []dialect.Statement, path string) string {
	if len(statements) == 0 {
		return ""
	}
	var out strings.Builder
	last := slices.IndexFunc(statements, func(s dialect.Statement) bool { return s.Phase == dialect.Finish })
	if last < 0 {
		last = len(statements)
	}
	out.WriteString(preamble() + path)
	if last > 0 {
		out.WriteString("\nBEGIN;\n" + strings.Join(safeguards, ";\n") + ";\n\n")
		writeStatements(&out, statements[:last])
		out.WriteString("\nCOMMIT;\n")
	}
	for _, statement := range statements[last:] {
		if statement.Has(dialect.BlocksWrites) {
			fmt.Fprintf(&out, "SET lock_timeout = '%s';\n%s;\nRESET lock_timeout;\n", lockTimeout, statement.SQL)
		} else {
			out.WriteString(statement.SQL + ";\n")
		}
	}
	return out.String()
}

func writeStatements(w io.Writer, statements []dialect.Statement) {
	for _, statement := range statements {
		fmt.Fprint(w, statement.SQL, ";\n")
	}
}
