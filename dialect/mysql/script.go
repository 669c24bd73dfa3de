package mysql

import (
	"bufio"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Offline returns a planner that needs no server. Where the two servers spell a
// thing differently, its SQL has both spellings, each in a versioned comment.
func Offline() dialect.Dumper { return planner{} }

// Steps implements [dialect.Stepper]. The last step gives the session its own settings back.
func (p planner) Steps(statements []dialect.Statement) []string {
	if len(statements) == 0 {
		return nil
	}
	return slices.Concat(firstSteps(), p.steps(statements), lastSteps())
}

// scriptSettings are the variables that a script sets. SET NAMES sets the first three.
func scriptSettings() []string {
	names := []string{"character_set_client", "character_set_results", "collation_connection"}
	return append(names, spell.Each(meaningSettings(), func(s setting) string { return s.name })...)
}

func firstSteps() []string {
	saves := spell.Each(scriptSettings(), func(name string) string { return "@schemactl_" + name + " = @@" + name })
	return []string{"SET " + strings.Join(saves, ",\n  "), "SET NAMES utf8mb4", "SET " + assignments(meaningSettings())}
}

func lastSteps() []string {
	restores := spell.Each(scriptSettings(), func(name string) string { return name + " = @schemactl_" + name })
	return []string{"SET " + strings.Join(restores, ",\n  ")}
}

func (p planner) steps(statements []dialect.Statement) (steps []string) {
	var locked []schema.Name
	lock := func(tables []schema.Name) {
		if slices.Equal(tables, locked) {
			return
		}
		if locked != nil {
			steps = append(steps, "UNLOCK TABLES")
		}
		if tables != nil {
			steps = append(steps, lockSQL(tables))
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
		settings, sql := p.splitSettings(statement.SQL)
		if settings == nil {
			steps = append(steps, sql)
			continue
		}
		usual := slices.DeleteFunc(meaningSettings(), func(s setting) bool { return s.name != settings[0].name })
		steps = append(steps, "SET "+assignments(settings), sql, "SET "+assignments(usual))
	}
	lock(nil)
	return steps
}

// Script implements [dialect.Planner]. The mysql client stops at the first
// error, so a guard that fails keeps the rest from running.
func (p planner) Script(statements []dialect.Statement) string { return forClient(p.Steps(statements)) }

func forClient(steps []string) string {
	var out strings.Builder
	for i, sql := range steps {
		if i > 0 && strings.Contains(sql+steps[i-1], "\n") {
			out.WriteString("\n")
		}
		if !slices.ContainsFunc(tokenize(sql), func(token sqltext.Token) bool { return token.Is(";") }) {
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

// Dump implements [dialect.Dumper].
func (p planner) Dump(ctx context.Context, w io.Writer, before []dialect.Statement, load *dialect.Load, after []dialect.Statement) error {
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprint(out, forClient(append(firstSteps(), p.steps(before)...)), "\nSTART TRANSACTION;\n")
	load = explicitLoad(load, explicitSchema)
	for i := range load.Tables {
		if err := relational.WriteInserts(ctx, out, p, &load.Tables[i], "", appendLiteral); err != nil {
			return err
		}
	}
	fmt.Fprint(out, "COMMIT;\n")
	for i := range load.Tables {
		if table := &load.Tables[i]; table.Counter > 0 && hasCounter(table.Table) {
			fmt.Fprintf(out, "%s;\n", setCounterSQL(table.Table.Name, table.Counter))
		}
	}
	fmt.Fprint(out, "\n", forClient(append(p.steps(after), lastSteps()...)))
	return out.Flush()
}

func appendLiteral(to []byte, _ *schema.Column, value row.Value) []byte {
	switch value.Kind() {
	case row.Bool, row.Int:
		return strconv.AppendInt(to, value.Int(), 10)
	case row.Float:
		return strconv.AppendFloat(to, value.Float(), 'e', -1, 64)
	case row.Decimal:
		return value.Append(to)
	case row.Bytes:
		return append(hex.AppendEncode(append(to, "x'"...), []byte(value.Text())), '\'')
	default:
		return appendQuoted(to, zoneless(value).String())
	}
}
