package relational_test

import (
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// refusesMirror wants a dry run and a load to refuse alike, and the child to stay.
func (d database) refusesMirror(file, want, children string) {
	d.Helper()
	for _, dryRun := range []bool{true, false} {
		_, err := d.load(file, schemasync.Options{Mode: mirror.Mode, DryRun: dryRun})
		d.wantError(err, want)
	}
	d.want("SELECT count(*) FROM "+children, "1")
}

func TestMirrorRespectsEveryForeignKeyOfPostgres(t *testing.T) {
	const citext = "CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext;"
	for name, script := range map[string]string{
		"on a partition": `CREATE TABLE u (k text PRIMARY KEY); CREATE TABLE c (k text) PARTITION BY LIST (k);
			CREATE TABLE c1 PARTITION OF c DEFAULT; ALTER TABLE c1 ADD FOREIGN KEY (k) REFERENCES u ON DELETE CASCADE;
			INSERT INTO u VALUES ('a'), ('b'); INSERT INTO c VALUES ('a')`,
		"to a partition": `CREATE TABLE u (k text PRIMARY KEY) PARTITION BY LIST (k); CREATE TABLE u1 PARTITION OF u DEFAULT;
			CREATE TABLE c (k text REFERENCES u1 ON DELETE CASCADE); INSERT INTO u VALUES ('a'), ('b'); INSERT INTO c VALUES ('a')`,
		"padded": `CREATE TABLE u (k char(5) PRIMARY KEY); CREATE TABLE c (k text REFERENCES u ON DELETE CASCADE);
			INSERT INTO u VALUES ('a'), ('b'); INSERT INTO c VALUES ('a  ')`,
		"citext": citext + `CREATE TABLE u (k ext.citext PRIMARY KEY); CREATE TABLE c (k ext.citext REFERENCES u ON DELETE CASCADE);
			INSERT INTO u VALUES ('a'), ('b'); INSERT INTO c VALUES ('A')`,
		"domain": citext + `CREATE DOMAIN mail AS ext.citext; CREATE TABLE u (k mail PRIMARY KEY);
			CREATE TABLE c (k mail REFERENCES u ON DELETE CASCADE); INSERT INTO u VALUES ('a'), ('b'); INSERT INTO c VALUES ('A')`,
		"collation": `CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
			CREATE TABLE u (k text COLLATE blind PRIMARY KEY); CREATE TABLE c (k text COLLATE blind REFERENCES u ON DELETE CASCADE);
			INSERT INTO u VALUES ('a'), ('b'); INSERT INTO c VALUES ('A')`,
	} {
		t.Run(name, func(t *testing.T) {
			eachServer(t, script, func(d database) {
				d.refusesMirror(d.file("u", "k\nb\n"), "refers to the row of u", "c")
			}, testdb.Postgres)
		})
	}
}

func TestMirrorRespectsAChildInAnotherDatabase(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server, "CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1), (2)")
		other := newDatabase(t, server, "CREATE TABLE c (u int, FOREIGN KEY (u) REFERENCES "+d.rows("SELECT database()")+
			".u (id) ON DELETE CASCADE); INSERT INTO c VALUES (1)")
		d.refusesMirror(d.file("u", "id\n2\n"), "refers to the row of u", other.rows("SELECT database()")+".c")
	}, testdb.MySQL, testdb.MariaDB)
}

func TestKeysThatAreEqualAndWrittenOtherwise(t *testing.T) {
	eachServer(t, "SELECT 1", func(d database) {
		kind := "varchar(9) COLLATE utf8mb4_general_ci"
		if d.postgres {
			d.exec("CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
			kind = "text COLLATE blind"
		}
		d.exec("CREATE TABLE word (k " + kind + " PRIMARY KEY, n int); INSERT INTO word VALUES ('resume', 5)")

		_, err := d.load(d.file("word", "k,n\nrésumé,9\n"), upsert)
		d.wantError(err, `word!A2 (k): to the database, "résumé" is the same key as the stored "resume"`)
		_, err = d.load(d.file("word", "k,n\nRESUME,6\n"), upsert)
		d.must(err)
		d.want("SELECT * FROM word", "resume 6")
		_, err = d.load(d.file("word", "k,n\nRésumé,6\n"), mirror)
		d.must(err)
		d.want("SELECT * FROM word", "Résumé 6")

		d.exec("CREATE TABLE c (k " + kind + ", FOREIGN KEY (k) REFERENCES word (k) ON UPDATE SET NULL); INSERT INTO c VALUES ('resume')")
		d.refusesMirror(d.file("word", "k,n\nresume,6\n"), "other tables refer to that key", "c WHERE k IS NOT NULL")
	})
}

func TestUpdateOfAReferencedValue(t *testing.T) {
	const tables = `CREATE TABLE u (id int PRIMARY KEY, a int UNIQUE, b int UNIQUE); INSERT INTO u VALUES (1, 1, 1);
		CREATE TABLE c (a int, b int, FOREIGN KEY (a) REFERENCES u (a) ON UPDATE CASCADE,
			FOREIGN KEY (b) REFERENCES u (b) ON UPDATE SET NULL);
		INSERT INTO c VALUES (1, 1)`
	eachServer(t, tables, func(d database) {
		d.refusesMirror(d.file("u", "id,b\n1,2\n"), "refers to the row of u", "c WHERE b = 1")
		for _, dryRun := range []bool{true, false} {
			_, err := d.load(d.file("u", "id,a\n1,2\n"), schemasync.Options{DryRun: dryRun})
			d.must(err)
		}
		d.want("SELECT * FROM c", "2 1")
	})
}

func TestFlagMovesUnderAPartialUniqueIndex(t *testing.T) {
	const addresses = `CREATE TABLE address (id int PRIMARY KEY, person int, main bool NOT NULL);
		CREATE UNIQUE INDEX ON address (person) WHERE main; INSERT INTO address VALUES (1, 1, false), (2, 1, true)`
	eachServer(t, addresses, func(d database) {
		_, err := d.load(d.file("address", "id,main\n1,true\n2,false\n"), upsert)
		d.must(err)
		d.want("SELECT id, person FROM address WHERE main", "1 1")
	}, testdb.Postgres)
}

func TestKeyOfAnExtensionOffTheSearchPath(t *testing.T) {
	const paths = `CREATE SCHEMA ext; CREATE EXTENSION ltree SCHEMA ext;
		CREATE TABLE p (l ext.ltree PRIMARY KEY, n int, m ext.ltree UNIQUE); INSERT INTO p VALUES ('a.b', 1, 'x'), ('a.c', 1, 'y')`
	eachServer(t, paths, func(d database) {
		for _, dryRun := range []bool{true, false} {
			_, err := d.load(d.file("p", "l,n,m\na.b,2,y\n"), schemasync.Options{Mode: mirror.Mode, DryRun: dryRun})
			d.must(err)
		}
		d.want("SELECT * FROM p", "a.b 2 y")
	}, testdb.Postgres)
}

func TestInvisibleColumns(t *testing.T) {
	const script = `CREATE TABLE p (id int PRIMARY KEY, h int INVISIBLE UNIQUE, v int);
		INSERT INTO p (id, h, v) VALUES (1, 1, 1), (2, 2, 2)`
	eachServer(t, script, func(d database) {
		swapped := d.file("p", "id,h,v\n1,2,5\n2,1,6\n3,3,7\n")
		for _, options := range []schemasync.Options{{DryRun: true}, upsert} {
			_, err := d.load(swapped, options)
			d.must(err)
		}
		d.want("SELECT id, h, v FROM p ORDER BY id", "1 2 5, 2 1 6, 3 3 7")
		_, err := d.load(d.file("p", "id,h\n7,1\n"), upsert)
		d.wantError(err, "must be unique")
	}, testdb.MySQL, testdb.MariaDB)
}

func TestPlainSheetAddsNoIndexToAParent(t *testing.T) {
	const script = `CREATE TABLE p (id int PRIMARY KEY, code int UNIQUE);
		CREATE TABLE c (id int PRIMARY KEY, code int, FOREIGN KEY (code) REFERENCES p (code))`
	eachServer(t, script, func(d database) {
		result, err := d.load(d.file("p", "id,code\n1,7\n"), upsert)
		d.must(err)
		if len(result.Plan.Changes) > 0 {
			d.Errorf("the load changed the schema: %v", result.Plan.Changes)
		}
	})
}
