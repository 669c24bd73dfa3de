package temporal

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/request"
	"github.com/schemactl/schemactl/row"
	schemasync "github.com/schemactl/schemactl/sync"
)

// The types of error in a history.
const (
	refused   = "refused"
	transient = "transient"
)

func refusal(message string) error { return sdk.NewNonRetryableApplicationError(message, refused, nil) }

// rowless is an error that arose before any row was read, and so can be shown whole.
type rowless struct{ error }

func (r rowless) Unwrap() error { return r.error }

// isTransient reports whether trying again may help: the connection was lost, or other writers were in the way.
func isTransient(err error) bool {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A broken connection, a server that is stopping or starting, too many connections, and conflicts.
		startsWith := func(class string) bool { return strings.HasPrefix(server.Code, class) }
		return slices.ContainsFunc([]string{"08", "57P01", "57P02", "57P03", "53300", "40"}, startsWith)
	}
	if server, ok := errors.AsType[*mysql.MySQLError](err); ok {
		const killed, idle, deadlock = 1927, 4031, 1213
		return string(server.SQLState[:2]) == "08" || slices.Contains([]uint16{killed, idle, deadlock}, server.Number)
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	_, isConnecting := errors.AsType[*pgconn.ConnectError](err)
	lost := []error{
		dialect.ErrConflict, dialect.ErrUnknownOutcome, driver.ErrBadConn, mysql.ErrInvalidConn, pgconn.ErrConnClosed, io.ErrUnexpectedEOF,
	}
	return isNetwork || isConnecting || slices.ContainsFunc(lost, func(cause error) bool { return errors.Is(err, cause) })
}

// withoutRows describes an error by its type alone. Its own words may quote values, so they are used only where they cannot.
func withoutRows(err error) string {
	if _, ok := errors.AsType[rowless](err); ok {
		return err.Error()
	}
	text := describe(err)
	if _, partial := errors.AsType[*schemasync.PartialError](err); partial {
		text += "; the target may be partly changed"
	}
	return text
}

func describe(err error) string {
	if problems, ok := errors.AsType[*row.Problems](err); ok && len(problems.List) > 0 {
		first := problems.List[0]
		first.Message = "the first of " + names.Count(problems.Total, "problem") + " with the rows"
		return first.Error()
	}
	if violation, ok := errors.AsType[*dialect.Violation](err); ok {
		return fmt.Sprintf("%s has rows %s", violation.Table, violation.Problem)
	}
	if found, ok := errors.AsType[*request.Found](err); ok {
		return "the check found differences or problems: " + found.Summary
	}
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return "PostgreSQL gave the error " + server.Code
	}
	if server, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return fmt.Sprint("MySQL gave the error ", server.Number)
	}
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return file.Error()
	}
	switch {
	case errors.Is(err, schemasync.ErrNotApproved):
		return schemasync.ErrNotApproved.Error()
	case isTransient(err):
		return "the connection was lost, or other writers were in the way"
	default:
		return "the work was refused"
	}
}

// messageOf returns the words of an error that has come through Temporal, without those that it adds.
func messageOf(err error) string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var lines []string
		for _, each := range joined.Unwrap() {
			lines = append(lines, messageOf(each))
		}
		return strings.Join(lines, "\n")
	}
	if sdk.IsTimeoutError(err) {
		return "the workers that took it stopped answering"
	}
	if failure, ok := errors.AsType[*sdk.ApplicationError](err); ok {
		return failure.Message()
	}
	return err.Error()
}

// outcomeOf is the outcome of a target whose activity has failed.
func outcomeOf(err error) outcome {
	o := outcome{Text: messageOf(err), Failed: true}
	if failure, ok := errors.AsType[*sdk.ApplicationError](err); ok && failure.HasDetails() {
		_ = failure.Details(&o.Target) // the report then lacks only the name
	}
	return o
}
