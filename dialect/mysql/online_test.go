package mysql_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

var online = schemasync.Options{Online: true}

func TestOnlineChangeMakesNobodyQueue(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = "CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE t (id int PRIMARY KEY, p int %s)"
		db := create(t, server, fmt.Sprintf(script, ""))
		source := create(t, server, fmt.Sprintf(script, ", n int, KEY (n), FOREIGN KEY (p) REFERENCES p (id)"))
		holder := db.begin("SELECT * FROM t")
		_, err := schemasync.Sync(t.Context(), source.DB, open(t, withOption(t, db.url, "lock-timeout=1s")), online)
		failsWith(t, err, "gave up after 1s")
		if server.Engine == testdb.MySQL && db.rows("SELECT @@performance_schema") == "1" {
			failsWith(t, err, "from connection ")
		}

		ended := make(chan error)
		go func() {
			_, err := schemasync.Sync(t.Context(), source.DB, db.DB, online)
			ended <- err
		}()
		db.whenQueued(1, func() { db.exec("INSERT INTO t (id) VALUES (1)") }) // it would wait for as long as the holder
		must(t, holder.Commit())
		must(t, <-ended)
		same(t, "tables", source.tables(), db.tables())
	})
}

func TestWhatCannotBeOnlineIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = `CREATE TABLE p (id %[1]s PRIMARY KEY); CREATE TABLE c (p %[1]s, v %[2]s, FOREIGN KEY (p) REFERENCES p (id))`
		db := create(t, server, fmt.Sprintf(script, "int", "int"))
		before := db.tables()
		for want, source := range map[string]string{
			"must be dropped while its columns change": fmt.Sprintf(script, "bigint", "int"),
			"rows whose v does not fit":                fmt.Sprintf(script, "int", "smallint"),
			"the server cannot do this online":         fmt.Sprintf(script, "int", "bigint"),
		} {
			_, err := schemasync.Sync(t.Context(), create(t, server, source).DB, db.DB, online)
			failsWith(t, err, want, "--online")
			same(t, "tables", before, db.tables())
		}
	})
}

func TestOnlineCopyKeepsEveryWrite(t *testing.T) {
	slow(t)
	testdb.Program(t, "pt-online-schema-change")
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = `CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1);
			CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, n %s COMMENT 'é', p int, FOREIGN KEY (p) REFERENCES p (id));`
		const copied = "schemactl_new_000000000123456789abcdef"
		// A run that was killed has left a copy and its trigger.
		db := create(t, server, fmt.Sprintf(script, "int")+"CREATE TABLE "+copied+" (id int);"+
			"CREATE TRIGGER pt_osc_x_t_ins AFTER INSERT ON t FOR EACH ROW INSERT INTO `"+copied+"` VALUES (NEW.id)")
		source := create(t, server, fmt.Sprintf(script, "bigint"))
		ended := make(chan error, 1)
		go func() {
			_, err := schemasync.Sync(t.Context(), source.DB, db.DB, online)
			ended <- err
		}()
		written := 0
		for ; len(ended) == 0; written++ {
			db.exec("INSERT INTO t (n, p) VALUES (1, 1)")
			time.Sleep(2 * time.Millisecond)
		}
		must(t, <-ended)
		db.expect("SELECT sum(n) FROM t", fmt.Sprint(written))
		same(t, "catalog", source.catalog(), db.catalog())
	})
}
