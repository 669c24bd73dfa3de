package conn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect"
)

// The SQLSTATE codes that are acted on.
const (
	ForeignKeyViolation   = "23503"
	InsufficientPrivilege = "42501"
	serializationFailure  = "40001"
	deadlock              = "40P01"
	UndefinedTable        = "42P01"
	UndefinedSchema       = "3F000"
	UndefinedObject       = "42704"
	UndefinedFunction     = "42883"
	LockNotAvailable      = "55P03"
	RaisedException       = "P0001"
)

var ErrOnlineInTx = errors.New("an online change cannot run inside the caller's transaction")

func CodeOf(err error) string {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server.Code
	}
	return ""
}

// wasStopped reports whether a statement failed for no fault of its own: it was cancelled, locked out, or cut off from the server.
func wasStopped(failure error) bool {
	code := CodeOf(failure)
	return code == "" || code == LockNotAvailable || code[:2] == "57"
}

// explained replaces the text of an error, and keeps its causes.
type explained struct {
	text   string
	causes []error
}

func (e *explained) Error() string   { return e.text }
func (e *explained) Unwrap() []error { return e.causes }

// Reword gives an error another text.
func Reword(err error, text string) error { return &explained{text, []error{err}} }

func explainConnect(ctx context.Context, config *pgconn.Config, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The driver lists each attempt, with and without TLS; the last says the most.
	lines := strings.Split(errors.Unwrap(err).Error(), "\n")
	problem := strings.TrimSpace(lines[len(lines)-1])
	advice := "check the host, the port and sslmode"
	server, refused := errors.AsType[*pgconn.PgError](err)
	dial, unreachable := errors.AsType[*net.OpError](err)
	if refused {
		problem = server.Message
		advice = "ask the server's administrator, or try again later"
	}
	switch code := CodeOf(err); {
	case code == "28P01":
		advice = "give the right password in the URL, in PGPASSWORD or in ~/.pgpass"
	case code == "28000":
		advice = "check the user's name and sslmode, and that the server's pg_hba.conf lets this user in"
	case code == "3D000":
		advice = "check its name, or create it first: CREATE DATABASE " + lexicon.Quote(config.Database)
	case code == InsufficientPrivilege:
		advice = fmt.Sprintf("an administrator can allow it: GRANT CONNECT ON DATABASE %s TO %s",
			lexicon.Quote(config.Database), lexicon.Quote(config.User))
	case !refused && unreachable && dial.Op == "dial":
		problem = dial.Err.Error()
		advice = "check that the server is running and listens at " + address(config)
	}
	// The driver's own error holds the configuration, password included.
	return &explained{fmt.Sprintf("cannot connect to %s: %s; %s", DisplayName(config), problem, advice), []error{errors.Unwrap(err)}}
}

func (l Link) Explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	server, ok := errors.AsType[*pgconn.PgError](err)
	if l.Conn.IsClosed() {
		reason := err.Error()
		if ok {
			reason = server.Message
		}
		return Reword(err, "the connection to PostgreSQL was lost ("+reason+"); check the server and the network, then run it again")
	}
	if !ok {
		return err
	}
	e := &explained{shortened(server.Message), []error{err}}
	if server.Detail != "" {
		e.text += ": " + shortened(strings.ReplaceAll(strings.TrimSuffix(server.Detail, "."), "\n", "; "))
	}
	if advice := adviceFor(server); advice != "" {
		e.text += "; " + advice
	}
	if server.Code == deadlock || server.Code == serializationFailure {
		e.causes = append(e.causes, dialect.ErrConflict)
	}
	if strings.HasPrefix(server.Code, "23") {
		e.causes = append(e.causes, dialect.ErrRejected)
	}
	return e
}

func adviceFor(server *pgconn.PgError) string {
	switch server.Code {
	case LockNotAvailable:
		return "another session is using the table, and waiting longer would hold up those behind it: " +
			"try again, or wait longer, as with ?lock_timeout=60s in the URL"
	case InsufficientPrivilege:
		if server.Routine == "check_enable_rls" {
			return "it would hide some of the rows, so connect as a role that has BYPASSRLS"
		}
		if strings.Contains(strings.ToLower(server.Message+server.Hint), "superuser") {
			return "connect as a superuser, or go without it by passing its name to --exclude"
		}
		return "connect as the owner, or have the privilege granted"
	case UndefinedObject:
		if server.Routine == "get_role_oid" || server.Routine == "get_rolespec_oid" {
			return "roles are not managed, so create it in the target first"
		}
		return "if it is something that is not managed, create it in the target first, or leave out what uses it with --exclude"
	case "53200":
		if strings.Contains(server.Hint, "max_locks_per_transaction") {
			return "the server has too few locks for this many tables in one transaction: " +
				"raise max_locks_per_transaction and restart it, or work in parts with --include"
		}
	case "25006":
		return "the server is a standby, or the user may only read: connect to the primary as a user who may write"
	case "57014":
		return "if that is the server's statement_timeout, connect to it directly: a pooler keeps it on outside a transaction"
	case deadlock, serializationFailure:
		return "run it again"
	case "55P04":
		return "a new value of an enum in a partition key needs a sync of its own: add the rows and partitions that use it in a second run"
	case "2BP01":
		return "" // the server's hint is CASCADE, which drops things unasked
	}
	return server.Hint
}

// shortened cuts a message of the server's, which may quote a value of any length.
func shortened(message string) string {
	const longest = 600
	if len(message) <= longest {
		return message
	}
	return strings.ToValidUTF8(message[:longest], "") + "..."
}

var CopyContext = regexp.MustCompile(`(?m)^COPY .*?, line (\d+)(?:, column (.*?)(?:: "|$))?`)
