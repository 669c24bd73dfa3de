package mysql_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// manyChildren are rows of c with the parents 1 to 3, and then a last one.
func manyChildren(last string) dialect.Sheet {
	lines := []string{"id,p,q"}
	for id := range 16000 {
		lines = append(lines, fmt.Sprintf("%d,%d,%d", id, id%3+1, id%2+1))
	}
	return sheet("c", append(lines, last)...)
}

const parentAndChild = `CREATE TABLE p (id bigint unsigned PRIMARY KEY, n int); INSERT INTO p (id) VALUES (1), (2), (3), (4);
	CREATE TABLE c (id int PRIMARY KEY, p bigint unsigned, q int, FOREIGN KEY (p) REFERENCES p (id));`

func TestManyChildrenNeedTheirParents(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		other := create(t, server, "CREATE TABLE q (id int PRIMARY KEY); INSERT INTO q VALUES (1), (2)")
		db := create(t, server, parentAndChild+"ALTER TABLE c ADD FOREIGN KEY (q) REFERENCES `"+other.name()+"`.q (id)")
		failsWith(t, db.loadRows(db.DB, manyChildren("16000,5,1")), "no row in p has id 5")
		failsWith(t, db.loadRows(db.DB, manyChildren("16000,18446744073709551615,1")), "no row in p has id 18446744073709551615")
		failsWith(t, db.loadRows(db.DB, manyChildren("16000,1,3")), "foreign key")
		db.exec("CREATE TRIGGER moves BEFORE INSERT ON c FOR EACH ROW SET NEW.p = IF(NEW.id = 9, 9, NEW.p)")
		failsWith(t, db.loadRows(db.DB, manyChildren("16000,1,1")), "foreign key")
		blind, _ := db.user("blind", "SELECT, INSERT, UPDATE, CREATE TEMPORARY TABLES")
		failsWith(t, db.loadRows(open(t, blind), manyChildren("16000,1,1")), "foreign key")
		db.expect("SELECT count(*) FROM c", "0")
		db.exec("DROP TRIGGER moves")
		must(t, db.loadRows(db.DB, manyChildren("16000,,")))
		db.expect("SELECT count(p), count(*) FROM c", "16000,16001")
	})
}

func TestManyChildrenLockOnlyTheirParents(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, parentAndChild)
		outer, err := db.sql.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
		must(t, err)
		defer func() { must(t, outer.Rollback()) }()
		must(t, db.loadRows(mysql.InTx(outer), manyChildren("16000,1,1")))
		db.expect("SELECT id FROM p FOR UPDATE SKIP LOCKED", "4")
		db.exec("INSERT INTO p (id) VALUES (0), (5)")
	})
}

// A table that refers to itself is loaded with the server's checks off.
func TestKeysBetweenDatabasesHoldBesideAKeyToItself(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		above := create(t, server, "CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1)")
		db := create(t, server, "CREATE TABLE t (id int PRIMARY KEY, up int, p int, FOREIGN KEY (up) REFERENCES t (id), "+
			"FOREIGN KEY (p) REFERENCES `"+above.name()+"`.p (id))")
		failsWith(t, db.loadRows(db.DB, sheet("t", "id,up,p", "1,2,1", "2,,7")), "has id=7")
		must(t, db.loadRows(db.DB, sheet("t", "id,up,p", "1,,1", "2,,1", "3,,1")))
		failsWith(t, db.loadRows(db.DB, sheet("t", "id,up,p", "1,,7")), "has id=7")

		create(t, server, "CREATE TABLE c (t int, FOREIGN KEY (t) REFERENCES `"+db.name()+"`.t (id)); INSERT INTO c VALUES (2)")
		mirror := func(lines ...string) error {
			source := db.edited(func(*schema.Schema) {})
			source.Sheets = []dialect.Sheet{sheet("t", lines...)}
			_, err := schemasync.Load(t.Context(), source, db.DB, schemasync.Options{Mode: dialect.Mirror})
			return err
		}
		failsWith(t, mirror("id,up,p", "1,,1"), "which the load would remove")
		must(t, mirror("id,up,p", "2,,1"))
		db.expect("SELECT id, p FROM t", "2,1")
	})
}
