// Package conn connects to PostgreSQL, and runs transactions with known settings, locks and clear errors.
package conn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/schemactl/schemactl/sqltext"
)

var lexicon = sqltext.Postgres

const (
	oldestVersion  = 15
	connectTimeout = 15 * time.Second
	// CleanupTimeout bounds what still runs after the work was cancelled.
	CleanupTimeout = 10 * time.Second
)

func ParseConfig(url string) (*pgconn.Config, error) {
	const escape = "percent-encode any @ / ? or % in the password, as %40 %2F %3F and %25"
	if hasStrayAt(url) {
		return nil, errors.New("the PostgreSQL URL has an @ out of place: " + escape)
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		// The parser quotes the URL, and cannot always find the password in a broken one.
		reason := "check its port and options, and " + escape
		if cause := errors.Unwrap(err); cause != nil && !strings.Contains(err.Error(), "failed to parse as") &&
			!strings.Contains(err.Error(), "invalid port") {
			reason = cause.Error()
		}
		return nil, errors.New("the PostgreSQL URL cannot be used: " + reason)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "schemactl"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	// Closing the socket would leave the server working, with its locks held.
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler { return &canceller{conn: conn} }
	return config, nil
}

// hasStrayAt finds a password whose end would be taken for the host or the
// database, and then be shown. An @ may be in the value of an option, unless a
// port or a path follows it, as in a URL.
func hasStrayAt(url string) bool {
	_, rest, isURL := strings.Cut(url, "://")
	if end := strings.IndexAny(rest, "@/"); end >= 0 && rest[end] == '@' {
		rest = rest[end+1:]
	}
	before, after, found := strings.Cut(rest, "@")
	_, options, _ := strings.Cut(before, "?")
	after, _, _ = strings.Cut(after, "&")
	isPassword := strings.HasPrefix(options[strings.LastIndex(options, "&")+1:], "password=")
	return isURL && found && (!strings.Contains(options, "=") || strings.ContainsAny(after, ":/") && !isPassword)
}

func address(config *pgconn.Config) string {
	return net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
}

func DisplayName(config *pgconn.Config) string {
	if strings.HasPrefix(config.Host, "/") {
		return "postgres://" + config.User + "@/" + config.Database + "?host=" + config.Host
	}
	return "postgres://" + config.User + "@" + address(config) + "/" + config.Database
}

func Connect(ctx context.Context, config *pgconn.Config) (*pgconn.PgConn, error) {
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, explainConnect(ctx, config, err)
	}
	return conn, nil
}

// MajorVersion is 0 if the server does not say.
func MajorVersion(conn *pgconn.PgConn) (major int) {
	_, _ = fmt.Sscanf(conn.ParameterStatus("server_version"), "%d", &major)
	return major
}

func checkVersion(conn *pgconn.PgConn) error {
	if major := MajorVersion(conn); major > 0 && major < oldestVersion {
		return fmt.Errorf("the server is PostgreSQL %s, and %d or later is needed", conn.ParameterStatus("server_version"), oldestVersion)
	}
	return nil
}

func Disconnect(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), CleanupTimeout)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed whatever the farewell meets
}
