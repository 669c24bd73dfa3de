package testdb

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"testing"
)

// Hosting is a way in which a hosted server differs from one with default settings.
type Hosting string

// The hostings. Each names its engine.
const (
	MySQLRequiredKeys   Hosting = "mysql-required-keys"
	MySQLInvisibleKeys  Hosting = "mysql-invisible-keys"
	MySQLLowerCase      Hosting = "mysql-lower-case"
	MySQLSmallPackets   Hosting = "mysql-small-packets"
	MySQLGTIDs          Hosting = "mysql-gtids"
	MySQL9              Hosting = "mysql-9"
	MariaDBRequiredKeys Hosting = "mariadb-required-keys"
	PostgresPooled      Hosting = "postgres-pooled"
	PostgresNoSuperuser Hosting = "postgres-no-superuser"
	PostgresTimeouts    Hosting = "postgres-timeouts"
)

// Hostings lists every hosting.
func Hostings() []Hosting {
	return []Hosting{
		MySQLRequiredKeys, MySQLInvisibleKeys, MySQLLowerCase, MySQLSmallPackets, MySQLGTIDs, MySQL9,
		MariaDBRequiredKeys, PostgresPooled, PostgresNoSuperuser, PostgresTimeouts,
	}
}

// Hosted starts a server with a hosting, for this test alone. That takes some
// seconds, so put what needs one hosting in one test.
func Hosted(t testing.TB, hosting Hosting) *Server {
	t.Helper()
	switch hosting {
	case MySQLRequiredKeys:
		return Private(t, MySQL, "--sql-require-primary-key=ON")
	case MySQLInvisibleKeys:
		return Private(t, MySQL, "--sql-generate-invisible-primary-key=ON")
	case MySQLLowerCase:
		return Private(t, MySQL, lowerCaseNames)
	case MySQLSmallPackets:
		return Private(t, MySQL, "--max-allowed-packet=1M")
	case MySQLGTIDs:
		return Private(t, MySQL, "--log-bin=binlog", "--sync-binlog=0", "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	case MySQL9:
		return mySQL9(t)
	case MariaDBRequiredKeys:
		return Private(t, MariaDB, "--innodb-force-primary-key=ON")
	case PostgresPooled:
		server := Private(t, Postgres)
		// Sessions take turns, so whatever relies on keeping one soon fails.
		server.URL = Pooled(t, server.URL, "server_round_robin = 1", "min_pool_size = 3")
		return server
	case PostgresNoSuperuser:
		return withoutSuperuser(t, Private(t, Postgres))
	case PostgresTimeouts:
		return Private(t, Postgres, "--statement_timeout=20s", "--idle_in_transaction_session_timeout=2s", "--idle_session_timeout=2s")
	}
	t.Fatalf("unknown hosting %q", hosting)
	return nil
}

// lowerCaseNames must be given when a server's files are made, too.
const lowerCaseNames = "--lower-case-table-names=1"

func mySQL9(t testing.TB) *Server {
	t.Helper()
	for _, found := range installed() {
		if found.isMySQL9() {
			return startFor(t, found, Options{})
		}
	}
	Missing(t, "MySQL 9 (install it, and name its folder in SCHEMACTL_TEST_BIN)")
	return nil
}

// withoutSuperuser makes the server's URL that of a user who may only create databases.
func withoutSuperuser(t testing.TB, server *Server) *Server {
	t.Helper()
	password := rand.Text()
	if _, err := SQL(t, server.URL).Exec(fmt.Sprintf("CREATE USER tenant CREATEDB PASSWORD '%s'", password)); err != nil {
		t.Fatal(err)
	}
	address, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	address.User = url.UserPassword("tenant", password)
	server.URL = address.String()
	return server
}
