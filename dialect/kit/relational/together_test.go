package relational_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

// folder writes a CSV file for each table.
func (d database) folder(files map[string]string) string {
	dir := d.TempDir()
	for table, text := range files {
		d.must(os.WriteFile(filepath.Join(dir, table+".csv"), []byte(text), 0o600))
	}
	return dir
}

// far returns the database behind a proxy that counts its round trips.
func (d database) far() (database, *testdb.Proxy) {
	proxy, err := testdb.NewProxy(d.url, 0)
	d.must(err)
	d.Cleanup(func() { _ = proxy.Close() })
	d.url = proxy.URL
	return d, proxy
}

// compare fails unless the database equals another.
func (d database) compare(other string) error {
	var sides [2]dialect.Source
	for i, url := range []string{other, d.url} {
		side, err := location.OpenSource(d.Context(), url, location.Options{})
		d.must(err)
		d.Cleanup(func() { _ = side.Close() })
		sides[i] = side
	}
	comparison, err := schemasync.Compare(d.Context(), sides[0], sides[1], upsert)
	if err == nil && !comparison.Equal() {
		return errors.New("the copy differs")
	}
	return err
}

// families is a schema of parents, each with a table of children.
func families(count int, id string) string {
	var script strings.Builder
	// A table that refers to itself makes the servers check foreign keys in other ways.
	script.WriteString("CREATE TABLE tree (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES tree (id));")
	for i := range count {
		fmt.Fprintf(&script, `CREATE TABLE p%[1]d (id %[2]s PRIMARY KEY, name varchar(20) NOT NULL UNIQUE);
			CREATE TABLE c%[1]d (id %[2]s PRIMARY KEY, p int NOT NULL, note text, FOREIGN KEY (p) REFERENCES p%[1]d (id));
			INSERT INTO p%[1]d (name) VALUES ('a'), ('b'); INSERT INTO c%[1]d (p, note) VALUES (1, 'x;y'), (2, NULL);`, i, id)
	}
	return script.String()
}

// tripsOfEachJob copies, compares and changes so many families, and counts the round trips of each job.
func tripsOfEachJob(t *testing.T, server *testdb.Server, count int) map[string]int64 {
	id := "int AUTO_INCREMENT"
	if server.Engine == testdb.Postgres {
		id = "serial"
	}
	source, sourceProxy := newDatabase(t, server, families(count, id)).far()
	target, targetProxy := newDatabase(t, server, "SELECT 1").far()
	edited := map[string]string{"tree": "id,up\n1,2\n2,\n"}
	for i := range count {
		edited[fmt.Sprint("p", i)] = "id,name\n1,changed\n3,c\n"
		edited[fmt.Sprint("c", i)] = "id,p,note\n1,3,moved\n,1,new;\n"
	}
	trips := map[string]int64{}
	counted := int64(0)
	record := func(job string, err error) {
		target.must(err)
		trips[job] = sourceProxy.RoundTrips() + targetProxy.RoundTrips() - counted
		counted += trips[job]
	}
	measure := func(job, from string, options schemasync.Options) {
		_, err := target.load(from, options)
		record(job, err)
	}
	wantEach := func(rows string) {
		for i := range count {
			target.want(fmt.Sprintf("SELECT c.id, name, note FROM c%[1]d c JOIN p%[1]d p ON p.id = c.p ORDER BY 1", i), rows)
		}
	}
	measure("copy", source.url, upsert)
	measure("verify", source.url, schemasync.Options{Verify: true})
	measure("copy again", source.url, upsert)
	record("compare", target.compare(source.url))
	measure("dry run", target.folder(edited), schemasync.Options{Mode: mirror.Mode, DryRun: true})
	wantEach("1 a x;y, 2 b ")
	measure("mirror", target.folder(edited), mirror)
	wantEach("1 c moved, 3 changed new;")
	return trips
}

func TestRoundTripsDoNotGrowWithTheTables(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		few, many := tripsOfEachJob(t, server, 3), tripsOfEachJob(t, server, 15)
		t.Log(few, many)
		for job, trips := range many {
			// A long request may be counted twice, if its first reply passes its end.
			if trips > few[job]+10 {
				t.Errorf("%s: %d round trips for 30 tables, and %d for 6", job, trips, few[job])
			}
		}
	})
}

func TestOneBadTableAmongManyIsNamed(t *testing.T) {
	const script = `CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY, n int CHECK (n > 0));
		CREATE TABLE c (id int PRIMARY KEY)`
	eachServer(t, script, func(d database) {
		_, err := d.load(d.folder(map[string]string{"a": "id\n1\n", "b": "id,n\n1,1\n2,-1\n", "c": "id\n1\n"}), upsert)
		d.wantError(err, "b!B3")
		d.want("SELECT id FROM a UNION ALL SELECT id FROM b UNION ALL SELECT id FROM c", "")
	})
}

func TestAValueThatOnlyPostgresJudgesHasItsPlaceAmongManyTables(t *testing.T) {
	const script = `CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE c (id int PRIMARY KEY);
		CREATE DOMAIN plus AS int CHECK (VALUE > 0);
		CREATE TABLE d (id int PRIMARY KEY, n plus)`
	eachServer(t, script, func(d database) {
		_, err := d.load(d.folder(map[string]string{"a": "id\n1\n", "c": "id\n1\n", "d": "id,n\n1,1\n2,-1\n"}), upsert)
		d.wantError(err, "d!B3")
		d.want("SELECT id FROM a UNION ALL SELECT id FROM d", "")
	}, testdb.Postgres)
}

func TestRowsBeforeTheirParentsAmongManyTables(t *testing.T) {
	const script = `CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1); CREATE TABLE z (id int PRIMARY KEY);
		CREATE TABLE b (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES b (id)); INSERT INTO b VALUES (1, NULL);
		CREATE TABLE aa (id int PRIMARY KEY, n int); INSERT INTO aa VALUES (1, 1)`
	eachServer(t, script, func(d database) {
		files := map[string]string{"a": "id\n1\n2\n", "aa": "id,n\n1,2\n", "b": "id,up\n1,2\n2,\n", "z": "id\n7\n"}
		_, err := d.load(d.folder(files), upsert)
		d.must(err)
		d.want("SELECT id, up FROM b ORDER BY 1", "1 2, 2 ")
		d.want("SELECT id FROM a UNION ALL SELECT n * 10 FROM aa UNION ALL SELECT id FROM z ORDER BY 1", "1, 2, 7, 20")
	})
}

func TestASmallTableThatHasGrownIsReadWhole(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, `CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY);
			CREATE TABLE c (id int PRIMARY KEY); CREATE TABLE d (id int PRIMARY KEY, body text);
			INSERT INTO a VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9), (10);
			INSERT INTO b SELECT x.id * 121 + y.id * 11 + z.id FROM a x, a y, a z;
			INSERT INTO d SELECT id, repeat('x', 60000) FROM a`)
		target := newDatabase(t, server, "SELECT 1")
		_, err := target.load(source.url, upsert)
		target.must(err)
		target.want("SELECT count(*) FROM b UNION ALL SELECT count(*) FROM c UNION ALL SELECT sum(length(body)) FROM d", "1331, 0, 660000")
	})
}
