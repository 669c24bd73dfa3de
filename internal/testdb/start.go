package testdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/schemactl/schemactl/base/localserver"
)

// Options say how to start a server.
type Options struct {
	// Durable keeps the engine's defaults. Otherwise the server does not wait
	// for the disk; it still keeps every commit when it is killed.
	Durable bool
	// Args are added to the server's command line.
	Args []string
}

const administrator = "tester"

// Start creates a server in a temporary folder and waits until it answers.
func (i Installation) Start(options Options) (*Server, error) {
	folder, err := localserver.NewFolder("testdb-"+i.Name+"-", localserver.Product(i.Engine))
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", i.Name, err)
	}
	server := &Server{Installation: i, folder: folder}
	if err := server.create(options); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", i.Name, err), folder.Close())
	}
	return server, nil
}

func (s *Server) create(options Options) error {
	password := rand.Text()
	initialize := s.initializeMySQL
	database := "mysql"
	if s.Engine == Postgres {
		initialize = s.initializePostgres
		database = "postgres"
	}
	args, err := initialize(password, options)
	if err != nil {
		return err
	}
	args = append(args, options.Args...)
	// Another process may take the port before the server does.
	for range 3 {
		var port int
		if port, err = freePort(); err != nil {
			return err
		}
		s.URL = fmt.Sprintf("%s://%s:%s@127.0.0.1:%d/%s", s.Engine, administrator, password, port, database)
		s.command = append(slices.Clip(args), "--port="+strconv.Itoa(port))
		if err = s.Restart(); err == nil {
			break
		}
	}
	return err
}

// initializePostgres creates the data folder and returns the server's command.
func (s *Server) initializePostgres(password string, options Options) ([]string, error) {
	folder := s.folder
	if err := folder.WriteFile("password", password); err != nil {
		return nil, err
	}
	locale := "en_US.UTF-8"
	if runtime.GOOS == "linux" {
		locale = "C.UTF-8"
	}
	args := []string{s.program, "-D", folder.Path("data"), "--listen_addresses=127.0.0.1", "--unix_socket_directories="}
	if !options.Durable {
		args = append(args, "--fsync=off", "--full_page_writes=off", "--max_connections=200")
	}
	return args, folder.Run(context.Background(), filepath.Join(s.BinDir, "initdb"), "--no-sync", "--encoding=UTF8", "--locale="+locale,
		"--auth=scram-sha-256", "--username="+administrator, "--pwfile="+folder.Path("password"), folder.Path("data"))
}

// initializeMySQL creates the data folder and returns the server's command.
func (s *Server) initializeMySQL(password string, options Options) ([]string, error) {
	folder := s.folder
	grant := fmt.Sprintf("CREATE USER IF NOT EXISTS %[1]s IDENTIFIED BY '%[2]s';\n"+
		"GRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;\n", administrator, password)
	if err := folder.WriteFile("grant.sql", grant); err != nil {
		return nil, err
	}
	// Servers that share a temporary folder delete each other's files.
	common := []string{"--no-defaults", "--datadir=" + folder.Path("data"), "--tmpdir=" + folder.Dir}
	if !options.Durable {
		common = append(common, "--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0",
			"--innodb-flush-method=nosync", "--innodb-use-native-aio=0", "--skip-log-bin")
	}
	if slices.Contains(options.Args, lowerCaseNames) {
		common = append(common, lowerCaseNames)
	}
	args := append(append([]string{s.program}, common...), "--bind-address=127.0.0.1", "--skip-name-resolve",
		"--socket="+folder.Path("socket"), "--pid-file="+folder.Path("pid"), "--init-file="+folder.Path("grant.sql"),
		"--character-set-server=utf8mb4", "--max-connections=400")
	if s.Engine == MariaDB {
		return args, folder.Run(context.Background(), filepath.Join(s.BinDir, "mariadb-install-db"),
			append(common, "--skip-test-db", "--skip-name-resolve")...)
	}
	return append(args, "--mysqlx=OFF"), folder.Run(context.Background(), s.program, append(common, "--initialize")...)
}

var errNotOurs = errors.New("the server was not started by this process")

// Stop ends the server as a crash would: sessions are cut, and what they had
// not committed is lost. Never stop a shared server; see [Private].
func (s *Server) Stop() error {
	if s.folder == nil {
		return errNotOurs
	}
	s.folder.Stop()
	return nil
}

// Restart stops the server if it runs, starts it with the same data and URL,
// and waits until it answers.
func (s *Server) Restart() error {
	if err := s.Stop(); err != nil {
		return err
	}
	if err := s.folder.Start(s.command[0], s.command[1:]...); err != nil {
		return err
	}
	return s.folder.Await(context.Background(), func() error { return s.administer((*sql.DB).Ping) })
}

// Close stops a server that Start returned, and removes its files.
func (s *Server) Close() error {
	if s.folder == nil {
		return nil
	}
	return s.folder.Close()
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
