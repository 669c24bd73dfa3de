package mysql_test

import (
	"os"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// MySQL 5.7 is not among the servers that the tests start, so SCHEMACTL_TEST_MYSQL57 gives an administrator's URL for one.
func TestMySQL57IsASourceOnly(t *testing.T) {
	address := os.Getenv("SCHEMACTL_TEST_MYSQL57")
	if address == "" {
		t.Skip("SCHEMACTL_TEST_MYSQL57 is not set")
	}
	t.Parallel()
	old, err := testdb.Connect(address)
	must(t, err)
	source := create(t, old, `SET sql_mode = 'NO_AUTO_CREATE_USER';
		CREATE TABLE p (id int(5) unsigned AUTO_INCREMENT PRIMARY KEY, f float NOT NULL DEFAULT 1234567, s varchar(9) DEFAULT '🙂',
			l varchar(9) CHARACTER SET cp1250, d datetime NOT NULL DEFAULT '0000-00-00', e enum('a', '🙂'), j json, b bit(3) DEFAULT 5,
			twice int AS (id2 * 2), id2 int, at timestamp) DEFAULT CHARSET utf8mb4;
		CREATE TABLE c (p int unsigned, body text, FULLTEXT (body), FOREIGN KEY (p) REFERENCES p (id)) DEFAULT CHARSET utf8;
		CREATE TABLE m (n int) ENGINE = MyISAM PARTITION BY HASH (n) PARTITIONS 1; ALTER TABLE m REMOVE PARTITIONING;
		CREATE VIEW v AS SELECT id, s FROM p; CREATE FUNCTION f(a int) RETURNS int DETERMINISTIC RETURN a + 1;
		CREATE TRIGGER r BEFORE INSERT ON c FOR EACH ROW SET NEW.body = 'x';
		CREATE EVENT n ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM m;
		INSERT INTO p (l, e, j, id2, at) VALUES ('č', 'zz', '{"a": 1}', 4, '2020-01-01'); INSERT INTO c VALUES (1, '');
		INSERT INTO m VALUES (3)`)
	const rows = "SELECT id, f * 1e0, s, l, d, e + 0, j, b + 0, twice, at, body, n, f(1) FROM p, c, m"
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "")
		db.load(source.DB, prune)
		db.expect(rows, source.rows(rows))
		db.exec("INSERT INTO p (e, d) VALUES ('🙂', '2020-01-01')")
		db.expect("SELECT id, f = 1234567, s FROM p WHERE e = '🙂'", "2,1,🙂")
		_, err := schemasync.Sync(t.Context(), db.DB, source.DB, prune)
		same(t, "refused as a target", true, err != nil && strings.Contains(err.Error(), "can only be a source"))
	}, testdb.MySQL, testdb.MariaDB)
}
