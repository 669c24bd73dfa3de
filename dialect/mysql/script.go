package mysql

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/internal/relational"
	"github.com/schemactl/schemactl/internal/sqltext"
)

// Offline returns a planner that needs no server. Where the two servers spell a
// thing differently, its SQL has both spellings, each in a versioned comment.
func Offline() dialect.Dumper { return planner{} }

func scriptHeader() string {
	return "SET NAMES utf8mb4;\nSET " + assignments(meaningSettings()) + ";\n"
}

// Script implements [dialect.Planner]. The mysql client stops at the first
// error, so a guard that fails keeps the rest from running.
func (p planner) Script(statements []dialect.Statement) string {
	if len(statements) == 0 {
		return ""
	}
	return scriptHeader() + p.scriptBody(statements)
}

func (p planner) scriptBody(statements []dialect.Statement) string {
	var out strings.Builder
	for _, statement := range statements {
		settings, sql := p.splitSettings(statement.SQL)
		out.WriteString("\n")
		if settings != nil {
			fmt.Fprintf(&out, "SET %s;\n", assignments(settings))
		}
		if slices.ContainsFunc(tokenize(sql), func(token sqltext.Token) bool { return token.Is(";") }) {
			delimiter := "$$"
			for n := 1; strings.Contains(sql, delimiter); n++ {
				delimiter = fmt.Sprint("$", n, "$")
			}
			fmt.Fprintf(&out, "DELIMITER %s\n%s\n%[1]s\nDELIMITER ;\n", delimiter, sql)
		} else {
			fmt.Fprintf(&out, "%s;\n", sql)
		}
		for _, usual := range meaningSettings() {
			if settings != nil && usual.name == settings[0].name {
				fmt.Fprintf(&out, "SET %s = %s;\n", usual.name, usual.value)
			}
		}
	}
	return out.String()
}

// Dump implements [dialect.Dumper].
func (p planner) Dump(ctx context.Context, w io.Writer, before []dialect.Statement, load *dialect.Load, after []dialect.Statement) error {
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprint(out, scriptHeader(), p.scriptBody(before), "\nSTART TRANSACTION;\n")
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
	fmt.Fprint(out, p.scriptBody(after))
	return out.Flush()
}
