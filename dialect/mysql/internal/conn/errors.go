package conn

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	mysqldriver "github.com/go-sql-driver/mysql"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
)

// The servers' error numbers. Those that only one server has say so.
const (
	errTooManyConnections  = 1040
	errDatabaseDenied      = 1044
	errLoginDenied         = 1045
	errUnknownDatabase     = 1049
	ErrSyntax              = 1064
	errHostDenied          = 1130
	errTableDenied         = 1142
	errColumnDenied        = 1143
	ErrNoSuchTable         = 1146
	errPacketTooLarge      = 1153
	errLockTimeout         = 1205
	ErrDeadlock            = 1213
	ErrPrivilegeNeeded     = 1227
	errUnknownCollation    = 1273
	ErrReadOnlyServer      = 1290
	errCannotPrepare       = 1295
	errRoutineDenied       = 1370
	ErrBinlogNeedsSuper    = 1419
	errLoginWithoutSecret  = 1698
	ErrReadOnlyTransaction = 1792
	errConnectionKilled    = 1927 // MariaDB
	errTLSRequired         = 3159
	errIdleTimeout         = 4031 // MySQL
)

// HasNumber reports whether the server answered with one of these errors.
func HasNumber(err error, numbers ...uint16) bool {
	var failure *mysqldriver.MySQLError
	return errors.As(err, &failure) && slices.Contains(numbers, failure.Number)
}

// IsRefusal reports whether the server answered, and said no.
func IsRefusal(err error) bool {
	var failure *mysqldriver.MySQLError
	return errors.As(err, &failure) && !isLost(err)
}

// IsDenied reports whether the user lacks a privilege.
func IsDenied(err error) bool {
	return HasNumber(err, errDatabaseDenied, errTableDenied, errColumnDenied, ErrPrivilegeNeeded, errRoutineDenied)
}

func isLost(err error) bool {
	var failure *mysqldriver.MySQLError
	if errors.As(err, &failure) {
		return string(failure.SQLState[:2]) == "08" || HasNumber(err, errConnectionKilled, errIdleTimeout)
	}
	var network *net.OpError
	return errors.Is(err, mysqldriver.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &network)
}

// isRejection reports whether a row's values explain the failure.
func isRejection(err error) bool {
	var failure *mysqldriver.MySQLError
	if !errors.As(err, &failure) {
		return false
	}
	const nullInColumn, truncated, noDefault, wrongValue, noPartition, failedCheck = 1138, 1265, 1364, 1366, 1526, 3819
	class := string(failure.SQLState[:2])
	return class == "22" || class == "23" || HasNumber(err, nullInColumn, truncated, noDefault, wrongValue, noPartition, failedCheck)
}

// Explain adds what to do to the error of a statement.
func Explain(err error) error {
	switch {
	case err == nil:
		return nil
	case HasNumber(err, errPacketTooLarge):
		return fmt.Errorf("%w; raise the server's max_allowed_packet", err)
	case isLost(err):
		return fmt.Errorf("the connection to the server was lost (%w); check that the server is up, then run again", err)
	case isRejection(err):
		return fmt.Errorf("%w: %w", dialect.ErrRejected, err)
	case HasNumber(err, errLockTimeout):
		return fmt.Errorf("timed out waiting for a lock that another session holds (%w); "+
			"find it with SHOW PROCESSLIST and run again when it is done, or wait longer with lock-timeout=60s in the URL", err)
	case HasNumber(err, ErrDeadlock):
		return fmt.Errorf("%w: %w", dialect.ErrConflict, err)
	case HasNumber(err, ErrBinlogNeedsSuper):
		return fmt.Errorf("%w; with the binary log on, creating a trigger or function needs SUPER or log_bin_trust_function_creators=ON",
			err)
	case IsDenied(err):
		return fmt.Errorf("a privilege is missing (%w); GRANT it, or connect as a user who has it", err)
	case HasNumber(err, ErrReadOnlyServer):
		return fmt.Errorf("%w; connect to a server that takes writes", err)
	default:
		return err
	}
}

func (a Address) explainConnect(err error) error {
	var certificate *tls.CertificateVerificationError
	var lookup *net.DNSError
	advice := "check that the server is running, and the host and port in the URL"
	switch {
	case HasNumber(err, errLoginDenied, errLoginWithoutSecret):
		advice = "check the user and the password, which goes in the URL or in MYSQL_PWD"
	case HasNumber(err, errUnknownDatabase):
		advice = "check the name, or create it with CREATE DATABASE " + syntax.Quote(a.Config.DBName)
	case HasNumber(err, errDatabaseDenied):
		advice = "check that the database exists, and GRANT this user privileges on it"
	case HasNumber(err, errHostDenied):
		advice = "the server needs an account for this machine's address"
	case HasNumber(err, errTooManyConnections):
		advice = "run again when the server has a free connection"
	case HasNumber(err, errTLSRequired):
		advice = "put ssl-mode=required in the URL"
	case errors.Is(err, mysqldriver.ErrNoTLS):
		advice = "turn TLS on at the server, or put ssl-mode=disabled in the URL"
	case errors.Is(err, mysqldriver.ErrCleartextPassword):
		err = errors.New("the account wants its password unhashed")
		advice = "put allow-cleartext-password=true in the URL"
	case errors.As(err, &certificate):
		advice = "name the authority that signed the server's certificate with ssl-ca=FILE; " +
			"ssl-mode=verify-ca leaves the host name unchecked"
	case errors.As(err, &lookup):
		advice = "check the host name in the URL"
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer within %s", a.connectTimeout)
	case a.Config.Net == "unix":
		advice = "check that the server is running, and the path of its socket"
	}
	return fmt.Errorf("cannot connect to %s: %w; %s", a, err, advice)
}

// ServerMessage is the server's own words in an error for which [isRefusal] holds.
func ServerMessage(err error) string {
	var failure *mysqldriver.MySQLError
	if errors.As(err, &failure) {
		return failure.Message
	}
	return err.Error()
}

// UnknownIfLost marks the error of a statement that may have taken effect.
func UnknownIfLost(err error) error {
	if isLost(err) {
		return fmt.Errorf("%w: %w", dialect.ErrUnknownOutcome, err)
	}
	return err
}
