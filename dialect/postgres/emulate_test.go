package postgres_test

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/internal/testdb"
)

func TestBehaviourOfMySQLIsCarried(t *testing.T) {
	address := testdb.First(t, testdb.MySQL).Database(t)
	_, err := testdb.SQL(t, address).ExecContext(t.Context(), `
		CREATE TABLE country (code char(2) PRIMARY KEY, url text, UNIQUE (url(4))); INSERT INTO country VALUES ('DE', 'abcd-one');
		CREATE TABLE city (id int PRIMARY KEY, code char(2), name varchar(5) NOT NULL DEFAULT '' UNIQUE, doc json,
			twice int AS (id * 2) STORED,
			changed datetime ON UPDATE CURRENT_TIMESTAMP, FOREIGN KEY (code) REFERENCES country (code), FULLTEXT (name));
		INSERT INTO city (id, code, name, changed) VALUES (1, 'de', 'Bonn', '2001-01-01'), (2, 'DE', 'Ulm', '2001-01-01')`)
	must(t, err)
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source, err := mysql.Open(t.Context(), address)
		must(t, err)
		defer source.Close()
		d := newDatabase(t, server)
		d.load(source, keep)
		d.wantInSync(source, prune)
		d.want("SELECT id FROM city JOIN country USING (code) WHERE name LIKE 'bo%'", "1")
		d.want("UPDATE city SET name = 'Ulm' WHERE id = 2; UPDATE city SET name = 'BONN' WHERE id = 1;"+
			"SELECT id FROM city WHERE changed > '2020-01-01'", "1")
		for sql, refusal := range map[string]string{
			"INSERT INTO city (id, name) VALUES (3, 'ULM')":    "duplicate key",
			"INSERT INTO city (id, name) VALUES (3, 'Berlin')": "city_name_length",
			"INSERT INTO city (id, code) VALUES (3, 'FR')":     "foreign key",
			"INSERT INTO country VALUES ('FR', 'ABCD-two')":    "duplicate key",
		} {
			if out, _ := d.psql(sql); !strings.Contains(out, refusal) {
				t.Errorf("%s gives %q", sql, out)
			}
		}
	})
}
