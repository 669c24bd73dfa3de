package script

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/sqltext"
)

// Write makes one unit of the statements, also inside someone's transaction.
//
// Unless it is told to bail, the sqlite3 shell goes on after an error with the
// next line that follows a closing semicolon. So where going on could do harm,
// semicolons start the lines, and the shell takes them all as one input that it
// abandons at the first error. What follows then undoes the work; after a
// success it finds a new savepoint with nothing to undo.
func Write(statements []dialect.Statement) string {
	if len(statements) == 0 {
		return ""
	}
	sql := make([]string, len(statements))
	for i := range statements {
		sql[i] = statements[i].SQL
	}
	if !slices.ContainsFunc(statements, isRisky) {
		return "SAVEPOINT schemactl;\n" + strings.Join(sql, ";\n") + ";\nRELEASE schemactl;\n"
	}
	script := "SAVEPOINT schemactl;\n" +
		"-- Semicolons start the lines, so that the sqlite3 shell stops at the first error.\n" +
		"SAVEPOINT steps\n; " + strings.Join(sql, "\n; ") + "\n; RELEASE steps\n; SAVEPOINT steps;\n" +
		"-- This undoes the steps only if one of them failed.\n" +
		"ROLLBACK TO steps;\nRELEASE schemactl;\n"
	if strings.Contains(script, "PRAGMA legacy_alter_table = ON") {
		script += "PRAGMA legacy_alter_table = OFF;\n"
	}
	if strings.Contains(script, "\n; DROP TABLE ") {
		script = "PRAGMA foreign_keys = OFF;\n" + script + "PRAGMA foreign_keys = ON;\n"
	}
	return script
}

// isRisky reports whether the statement does more than add to the schema, or
// can fail on the stored rows.
func isRisky(statement dialect.Statement) bool {
	s := sqltext.SQLite.Cursor(statement.SQL[:min(len(statement.SQL), 16)])
	adds := s.At("CREATE") || s.At("ALTER") && statement.Phase == dialect.Alter
	return !adds || statement.Has(dialect.MayFail)
}
