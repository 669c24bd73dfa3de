package localserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// Server is a private server. Nothing that it stores is durable.
type Server struct {
	// URL signs in as the administrator, with a password.
	URL    string
	folder *Folder
}

const administrator = "schemactl"

// Start creates a server, and waits until it answers.
func (i Installation) Start(ctx context.Context) (*Server, error) {
	folder, err := NewFolder("schemactl-server-", i.Product)
	if err != nil {
		return nil, err
	}
	start := i.startMySQL
	if i.Product == Postgres {
		start = i.startPostgres
	}
	address := &url.URL{Scheme: string(i.Product), User: url.UserPassword(administrator, rand.Text())}
	if err := start(ctx, folder, address); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", i.Program, err), folder.Close())
	}
	return &Server{URL: address.String(), folder: folder}, nil
}

// Close stops the server, and removes its files.
func (s *Server) Close() error { return s.folder.Close() }

func (i Installation) startPostgres(ctx context.Context, f *Folder, address *url.URL) error {
	password, _ := address.User.Password()
	if err := f.WriteFile("password", password); err != nil {
		return err
	}
	err := f.Run(ctx, filepath.Join(i.BinDir, "initdb"), "--no-sync", "--encoding=UTF8", "--locale="+utf8Locale(),
		"--auth=scram-sha-256", "--username="+administrator, "--pwfile="+f.Path("password"), f.Path("data"))
	if err != nil {
		return err
	}
	// A schema of thousands of tables is locked whole when it is read.
	err = f.Start(i.Program, "-D", f.Path("data"), "--listen_addresses=", "--port=5432", "--unix_socket_directories="+f.Dir,
		"--fsync=off", "--full_page_writes=off", "--autovacuum=off", "--max_locks_per_transaction=1024")
	if err != nil {
		return err
	}
	address.Path = "/postgres"
	address.RawQuery = url.Values{"host": {f.Dir}, "port": {"5432"}, "sslmode": {"disable"}}.Encode()
	return f.Await(ctx, func() error {
		state, err := os.ReadFile(f.Path("data/postmaster.pid"))
		if err == nil && !strings.Contains(string(state), "\nready") {
			return errors.New("the server is not ready")
		}
		return err
	})
}

func (i Installation) startMySQL(ctx context.Context, f *Folder, address *url.URL) error {
	password, _ := address.User.Password()
	grant := fmt.Sprintf("CREATE USER %[1]s@localhost IDENTIFIED BY '%[2]s';\nGRANT ALL ON *.* TO %[1]s@localhost WITH GRANT OPTION;\n",
		administrator, password)
	if err := f.WriteFile("grant.sql", grant); err != nil {
		return err
	}
	// Servers that share a temporary folder delete each other's files.
	common := []string{
		"--no-defaults", "--datadir=" + f.Path("data"), "--tmpdir=" + f.Dir, "--skip-log-bin", "--performance-schema=OFF",
		"--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0", "--innodb-flush-method=nosync", "--innodb-use-native-aio=0",
	}
	serving := []string{
		"--skip-networking", "--socket=" + f.Path("socket"), "--pid-file=" + f.Path("pid"), "--init-file=" + f.Path("grant.sql"),
		"--character-set-server=utf8mb4", "--max-allowed-packet=1G",
	}
	var err error
	if i.Product == MariaDB {
		err = f.Run(ctx, filepath.Join(i.BinDir, "mariadb-install-db"), append(common, "--skip-test-db", "--skip-name-resolve")...)
	} else {
		err = f.Run(ctx, i.Program, append(common, "--initialize")...)
		serving = append(serving, "--loose-mysqlx=OFF")
	}
	if err != nil {
		return err
	}
	if err := f.Start(i.Program, append(common, serving...)...); err != nil {
		return err
	}
	address.Path = "/"
	address.RawQuery = url.Values{"socket": {f.Path("socket")}}.Encode()
	// The server greets a client only once it has run grant.sql, so the first one waits for that.
	return f.Await(ctx, func() error {
		connection, err := net.Dial("unix", f.Path("socket"))
		if err != nil {
			return err
		}
		defer connection.Close()
		defer context.AfterFunc(ctx, func() { connection.Close() })()
		_, err = connection.Read(make([]byte, 1))
		return err
	})
}
