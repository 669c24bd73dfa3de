package testdb

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/schemactl/schemactl/base/localserver"
)

// poolHosts holds the address of each running pool, where a prepared statement
// would not outlive its transaction.
var poolHosts sync.Map

// Pooled returns the URL of a PostgreSQL database through a PgBouncer in
// transaction mode, which runs until the test ends. It reaches the server's other
// databases too. Each setting is a line of PgBouncer's file; with
// "default_pool_size = 1" every client gets the session that the last one left.
func Pooled(t testing.TB, address string, settings ...string) string {
	t.Helper()
	program := Program(t, "pgbouncer", "/usr/sbin/pgbouncer")
	if !canStartServers {
		Missing(t, "a system on which the tests start servers")
	}
	direct, err := url.Parse(address)
	if err != nil {
		t.Fatal("not a database URL") // err would show the password
	}
	folder, err := localserver.NewFolder("testdb-pgbouncer-", localserver.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if !folder.Running() {
			log, _ := os.ReadFile(folder.Path("log"))
			t.Errorf("PgBouncer has stopped. Its log ends:\n%s", log[max(0, len(log)-1000):])
		}
		if err := folder.Close(); err != nil {
			t.Error(err)
		}
	})
	// Another process may take the port before the pool does.
	for range 3 {
		var pooled *url.URL
		if pooled, err = startPool(folder, program, direct, settings); err == nil {
			t.Cleanup(func() { poolHosts.Delete(pooled.Host) })
			return pooled.String()
		}
	}
	t.Fatal(err)
	return ""
}

const poolSettings = `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
pool_mode = transaction
auth_type = scram-sha-256
auth_file = users
%s
`

func startPool(folder *localserver.Folder, program string, direct *url.URL, settings []string) (*url.URL, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	password, _ := direct.User.Password()
	if err := folder.WriteFile("users", fmt.Sprintf("%q %q\n", direct.User.Username(), password)); err != nil {
		return nil, err
	}
	file := fmt.Sprintf(poolSettings, direct.Hostname(), direct.Port(), port, strings.Join(settings, "\n"))
	if err := folder.WriteFile("pool.ini", file); err != nil {
		return nil, err
	}
	if err := folder.Start(program, "pool.ini"); err != nil {
		return nil, err
	}
	pooled := *direct
	pooled.Host = fmt.Sprintf("127.0.0.1:%d", port)
	poolHosts.Store(pooled.Host, true)
	pool := Server{Installation: Installation{Name: "pgbouncer"}, URL: pooled.String()}
	if err := folder.Await(context.Background(), func() error { return pool.administer((*sql.DB).Ping) }); err != nil {
		poolHosts.Delete(pooled.Host)
		return nil, err
	}
	return &pooled, nil
}
