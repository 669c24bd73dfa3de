package testdb

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/schemactl/schemactl/base/localserver"
)

// Server is a running database server.
type Server struct {
	Installation
	// URL signs in as an administrator, with a password.
	URL string

	// folder is nil if someone else started the server, and otherwise command starts it there.
	folder  *localserver.Folder
	command []string
}

// Connect describes the running server at an administrator's URL.
func Connect(address string) (*Server, error) {
	db, err := Open(address)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var version string
	if err := db.QueryRow("SELECT version()").Scan(&version); err != nil {
		return nil, err
	}
	running, ok := identify(version)
	if !ok {
		return nil, fmt.Errorf("unknown server version %q", version)
	}
	for _, found := range installed() {
		// The clients of the same version, or else the newest.
		if found.Engine == running.Engine {
			running.BinDir = found.BinDir
		}
		if found.Name == running.Name {
			break
		}
	}
	return &Server{Installation: running, URL: address}, nil
}

// Open connects to a URL with the plain driver. One Exec may hold several
// statements.
func Open(address string) (*sql.DB, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("not a database URL") // err would show the password
	}
	if strings.HasPrefix(u.Scheme, string(Postgres)) {
		config, err := pgx.ParseConfig(address)
		if err != nil {
			return nil, err
		}
		if _, pooled := poolHosts.Load(u.Host); pooled {
			config.DefaultQueryExecMode = pgx.QueryExecModeExec
		}
		return stdlib.OpenDB(*config), nil
	}
	config := mysql.NewConfig()
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.Net, config.Addr = "tcp", u.Host
	config.DBName = databaseName(u)
	config.MultiStatements = true
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// CreateDatabase makes an empty database and returns its URL.
func (s *Server) CreateDatabase() (string, error) {
	u, err := url.Parse(s.URL)
	if err != nil {
		return "", err
	}
	u.Path = "/test_" + strings.ToLower(rand.Text()[:12])
	if err := s.administer(func(db *sql.DB) error {
		_, err := db.Exec("CREATE DATABASE " + databaseName(u))
		return err
	}); err != nil {
		return "", err
	}
	return u.String(), nil
}

// DropDatabase removes what CreateDatabase made, ending its sessions.
func (s *Server) DropDatabase(address string) error {
	if s.folder != nil && !s.folder.Running() {
		return nil // Close removes all of its files
	}
	u, err := url.Parse(address)
	if err != nil {
		return err
	}
	return s.administer(func(db *sql.DB) error {
		drop := "DROP DATABASE IF EXISTS " + databaseName(u)
		if s.Engine == Postgres {
			drop += " WITH (FORCE)"
		} else if err := endMySQLSessions(db, databaseName(u)); err != nil {
			return err
		}
		_, err := db.Exec(drop)
		return err
	})
}

// endMySQLSessions keeps a transaction left open from blocking a drop for ever.
func endMySQLSessions(db *sql.DB, database string) error {
	var ids sql.NullString
	err := db.QueryRow("SELECT group_concat(id) FROM information_schema.processlist WHERE db = ?", database).Scan(&ids)
	if ids.Valid {
		for id := range strings.SplitSeq(ids.String, ",") {
			_, _ = db.Exec("KILL " + id) // it may have ended by itself
		}
	}
	return err
}

func (s *Server) administer(work func(*sql.DB) error) error {
	db, err := Open(s.URL)
	if err == nil {
		err = work(db)
		db.Close()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return nil
}

// Client returns a command that runs psql, mysql or mariadb on a database. It
// stops at the first error.
func (s *Server) Client(address string, args ...string) *exec.Cmd {
	switch s.Engine {
	case Postgres:
		return s.client("psql", address, append([]string{"-X", "-q", "-v", "ON_ERROR_STOP=1"}, args...))
	case MySQL:
		return s.client("mysql", address, args)
	default:
		return s.client("mariadb", address, args)
	}
}

// Dump returns a command that runs pg_dump, mysqldump or mariadb-dump on a
// database.
func (s *Server) Dump(address string, args ...string) *exec.Cmd {
	program := map[Engine]string{Postgres: "pg_dump", MySQL: "mysqldump", MariaDB: "mariadb-dump"}
	return s.client(program[s.Engine], address, args)
}

func (s *Server) client(program, address string, args []string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.BinDir, program))
	u, err := url.Parse(address)
	switch {
	case err != nil:
		cmd.Err = err
	case s.Engine == Postgres:
		cmd.Args = append(append(cmd.Args, "-d", address), args...)
	default:
		password, _ := u.User.Password()
		cmd.Env = append(os.Environ(), "MYSQL_PWD="+password)
		cmd.Args = append(cmd.Args, "--no-defaults", "--protocol=tcp", "--default-character-set=utf8mb4",
			"--host="+u.Hostname(), "--user="+u.User.Username())
		if u.Port() != "" {
			cmd.Args = append(cmd.Args, "--port="+u.Port())
		}
		cmd.Args = append(append(cmd.Args, args...), databaseName(u))
	}
	return cmd
}

func databaseName(u *url.URL) string { return strings.TrimPrefix(u.Path, "/") }
