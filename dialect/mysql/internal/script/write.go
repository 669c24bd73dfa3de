// Package script writes plans and dumps for the mysql client, and reads .sql files through a throwaway database.
package script

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Steps returns the statements with the settings that they need. The last step gives the session its own settings back.
func Steps(s syntax.Server, statements []dialect.Statement) []string {
	if len(statements) == 0 {
		return nil
	}
	steps := lockedSteps(s, statements)
	if slices.ContainsFunc(statements, func(s dialect.Statement) bool { return strings.HasPrefix(s.SQL, syntax.Online) }) {
		const first = "SET @schemactl_lock_wait_timeout = @@lock_wait_timeout, lock_wait_timeout = 1"
		steps = slices.Concat([]string{first}, steps, []string{"SET lock_wait_timeout = @schemactl_lock_wait_timeout"})
	}
	return slices.Concat(firstSteps(), steps, lastSteps())
}

// scriptSettings are the variables that a script sets. SET NAMES sets the first three.
func scriptSettings() []string {
	names := []string{"character_set_client", "character_set_results", "collation_connection"}
	return append(names, spell.Each(syntax.MeaningSettings(), func(s syntax.Setting) string { return s.Name })...)
}

func firstSteps() []string {
	saves := spell.Each(scriptSettings(), func(name string) string { return "@schemactl_" + name + " = @@" + name })
	return []string{"SET " + strings.Join(saves, ",\n  "), "SET NAMES utf8mb4", "SET " + syntax.Assignments(syntax.MeaningSettings())}
}

func lastSteps() []string {
	restores := spell.Each(scriptSettings(), func(name string) string { return name + " = @schemactl_" + name })
	return []string{"SET " + strings.Join(restores, ",\n  ")}
}

func lockedSteps(s syntax.Server, statements []dialect.Statement) (steps []string) {
	var locked []schema.Name
	lock := func(tables []schema.Name) {
		if slices.Equal(tables, locked) {
			return
		}
		if locked != nil {
			steps = append(steps, "UNLOCK TABLES")
		}
		if tables != nil {
			steps = append(steps, syntax.LockSQL(tables))
		}
		locked = tables
	}
	for _, statement := range statements {
		if statement.Memo != nil { // a script is its own record of what is left to do
			continue
		}
		lock(statement.Lock)
		for _, guard := range statement.Recheck {
			steps = append(steps, guard.SQL)
		}
		settings, sql := s.SplitSettings(strings.TrimPrefix(statement.SQL, syntax.Online))
		if settings == nil {
			steps = append(steps, sql)
			continue
		}
		steps = append(steps, "SET "+syntax.Assignments(settings), sql, usualSettings(settings))
	}
	lock(nil)
	return steps
}

// ForClient writes the steps as a script for the mysql client.
func ForClient(steps []string) string {
	var out strings.Builder
	for i, sql := range steps {
		if i > 0 && strings.Contains(sql+steps[i-1], "\n") {
			out.WriteString("\n")
		}
		// Under another sql_mode, a backslash may not mean what it does to the tokenizer.
		hasSemicolon := slices.ContainsFunc(sqltext.MySQL.Tokens(sql), func(token sqltext.Token) bool { return token.Is(";") })
		mayHideOne := strings.Contains(sql, `\`) && strings.Contains(sql, ";")
		if !hasSemicolon && !mayHideOne {
			fmt.Fprintf(&out, "%s;\n", sql)
			continue
		}
		delimiter := "$$"
		for n := 1; strings.Contains(sql, delimiter); n++ {
			delimiter = fmt.Sprint("$", n, "$")
		}
		fmt.Fprintf(&out, "DELIMITER %s\n%s\n%[1]s\nDELIMITER ;\n", delimiter, sql)
	}
	return out.String()
}

// Dump writes a script that makes the schema and rows in an empty database.
func Dump(
	ctx context.Context, s syntax.Server, w io.Writer, before []dialect.Statement, load *dialect.Load, after []dialect.Statement,
) error {
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprint(out, ForClient(append(firstSteps(), lockedSteps(s, before)...)), "\nSTART TRANSACTION;\n")
	load = syntax.ExplicitLoad(load, syntax.ExplicitSchema)
	for i := range load.Tables {
		table := &load.Tables[i]
		// Strict mode refuses the blank that a lax server stores in an enum. The other values have been checked.
		lax := slices.ContainsFunc(table.Table.Columns, func(column schema.Column) bool { return syntax.MayBeBlank(&column) })
		mode := []syntax.Setting{syntax.LaxMode()}
		fmt.Fprint(out, spell.When(lax, "SET "+syntax.Assignments(mode)+";\n"))
		if err := relational.WriteInserts(ctx, out, s, table, "", syntax.AppendLiteral); err != nil {
			return err
		}
		fmt.Fprint(out, spell.When(lax, usualSettings(mode)+";\n"))
	}
	fmt.Fprint(out, "COMMIT;\n")
	for i := range load.Tables {
		if table := &load.Tables[i]; table.Counter > 0 && syntax.HasCounter(table.Table) {
			fmt.Fprintf(out, "%s;\n", syntax.SetCounterSQL(table.Table.Name, table.Counter))
		}
	}
	fmt.Fprint(out, "\n", ForClient(append(lockedSteps(s, after), lastSteps()...)))
	return out.Flush()
}

// usualSettings is the statement that takes back the settings of one step.
func usualSettings(changed []syntax.Setting) string {
	usual := slices.DeleteFunc(syntax.MeaningSettings(), func(s syntax.Setting) bool {
		return !slices.ContainsFunc(changed, func(other syntax.Setting) bool { return other.Name == s.Name })
	})
	names := spell.When(len(usual) < len(changed), "NAMES utf8mb4")
	return "SET " + spell.List(spell.Present([]string{names, syntax.Assignments(usual)}))
}

// A timestamp's default is written in UTC, and a date with zeros in it needs a lax sql_mode.
var (
	zonedDefault = regexp.MustCompile(`(?m)^  .* timestamp.* DEFAULT '`)
	zeroDefault  = regexp.MustCompile(`DEFAULT '[0-9]{4}-(00|[0-9]{2}-00)`)
)

// File writes statements for a file that is kept by hand, and read with the server's default settings.
func File(s syntax.Server, statements []dialect.Statement) string {
	var steps []string
	for _, statement := range statements {
		settings, sql := s.StatedSettings(statement.SQL)
		for _, usual := range syntax.MeaningSettings() {
			needed := usual.Name == "time_zone" && zonedDefault.MatchString(sql) || usual.Name == "sql_mode" && zeroDefault.MatchString(sql)
			if needed && strings.HasPrefix(sql, "CREATE TABLE") {
				settings = append(settings, usual)
			}
		}
		settings = slices.DeleteFunc(settings, func(s syntax.Setting) bool { return s.Name == "foreign_key_checks" })
		if len(settings) == 0 {
			steps = append(steps, sql)
			continue
		}
		back := spell.Each(settings, func(s syntax.Setting) string {
			if s.Name == "sql_mode" || s.Name == "time_zone" {
				return s.Name + " = DEFAULT"
			}
			return "NAMES utf8mb4"
		})
		steps = append(steps, "SET "+syntax.Assignments(settings), sql, "SET "+spell.List(slices.Compact(back)))
	}
	return ForClient(steps)
}
