// Package online alters tables that are in use: by the server where it can do that beside writers, and otherwise by
// swapping in copies that pt-online-schema-change has filled.
package online

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/sqltext"
)

// Alter is an ALTER TABLE that must not keep writers out.
type Alter struct {
	table, clauses string
	// helpers are the clauses that come first, for the columns that get their values from expressions.
	helpers []string
	// computed holds those expressions, by the columns' names.
	computed map[string]string
}

// ParseAlters recognises the statement by its first clause, [syntax.NoLock]. Several in one text take effect together.
func ParseAlters(sql string) (alters []Alter) {
	if !strings.HasPrefix(sql, "ALTER TABLE ") {
		return nil
	}
	for _, statement := range sqltext.MySQL.Statements(sql) {
		c := sqltext.MySQL.Cursor(statement)
		c.Accept("ALTER", "TABLE")
		table := c.Next().Value()
		if !c.Accept("LOCK", "=", "NONE") {
			return nil
		}
		c.Accept(",")
		if last := len(alters) - 1; last >= 0 && alters[last].table == table {
			alters[last].helpers = append(alters[last].helpers, alters[last].clauses)
			alters[last].clauses = c.Remainder()
		} else {
			alters = append(alters, Alter{table: table, clauses: c.Remainder()})
		}
	}
	for i := range alters {
		alters[i].takeExpressions()
	}
	return alters
}

// takeExpressions makes the helpers plain columns. The rows get their values as they are copied.
func (a *Alter) takeExpressions() {
	a.computed = map[string]string{}
	byHelper := map[string]string{}
	for i, clause := range a.helpers {
		tokens := sqltext.MySQL.Tokens(clause)
		if at := sqltext.Find(tokens, "GENERATED ALWAYS AS"); at < len(tokens) {
			a.helpers[i] = sqltext.Span(clause, tokens[:at])
			byHelper[tokens[2].Value()] = sqltext.Span(clause, tokens[at+3:len(tokens)-1])
		}
	}
	for _, tokens := range sqltext.SplitList(sqltext.MySQL.Tokens(a.clauses)) {
		if value := byHelper[sqltext.At(tokens, 2).Value()]; value != "" && sqltext.StartsWith(tokens, "CHANGE COLUMN") {
			a.computed[tokens[3].Value()] = value
		}
	}
}

// The errors by which the servers say that they cannot alter a table in the way that was asked.
const (
	errNotSupported       = 1845
	errNotSupportedReason = 1846
	errTooManyVersions    = 4092 // MySQL, after 64 instant changes
	errRowTooLarge        = 4080 // likewise
	errChildColumn        = 1832
	errParentColumn       = 1833
	errColumnsDiffer      = 3780
)

// Run asks the server for the cheapest way first, unless there are guards, which only a copy can keep true.
func Run(ctx context.Context, c *conn.Conn, alters []Alter, guards []dialect.Statement) error {
	reason := "a foreign key ties the columns that change"
	if guards != nil || alters[0].helpers != nil {
		reason = "it has to check or compute a value in every row"
	} else if len(alters) == 1 {
		err := alters[0].inServer(ctx, c)
		if !needsCopy(err) {
			return conn.UnknownIfLost(err)
		}
		reason = strings.TrimSuffix(conn.ServerMessage(err), ".")
	}
	g, err := readGroup(ctx, c, alters, guards)
	if _, refused := errors.AsType[obstacleError](err); refused {
		return fmt.Errorf("the server cannot do this online (%s), and %s %w. Without `--online` it is done while writers wait",
			reason, tool, err)
	}
	if err != nil {
		return err
	}
	if err := g.replace(ctx); err != nil {
		return err
	}
	if err := restoreChecks(ctx, c); err != nil {
		return fmt.Errorf("%w: the table is changed, but its checks have other names: %w", dialect.ErrUnknownOutcome, err)
	}
	return nil
}

func needsCopy(err error) bool {
	return conn.HasNumber(err, errNotSupported, errNotSupportedReason, errTooManyVersions, errRowTooLarge,
		errChildColumn, errParentColumn, errColumnsDiffer)
}

func (a Alter) inServer(ctx context.Context, c *conn.Conn) (err error) {
	separator := ", "
	if sqltext.MySQL.Cursor(a.clauses).AtAny("PARTITION", "REMOVE") {
		separator = " "
	}
	for _, way := range []string{"ALGORITHM=INSTANT", "ALGORITHM=INPLACE, " + syntax.NoLock} {
		err = c.RunDDL(ctx, "ALTER TABLE "+syntax.Quote(a.table)+" "+way+separator+a.clauses)
		if !needsCopy(err) {
			break
		}
	}
	return err
}
