package relational_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

const (
	accounts = `CREATE TABLE account (id int PRIMARY KEY, name varchar(20), balance int NOT NULL DEFAULT 0);
		INSERT INTO account VALUES (1, 'ann', 100), (2, 'bob', 100)`
	allAccounts = "SELECT * FROM account ORDER BY id"
)

// editedExport exports the database, and replaces some text in one table's file.
func (d database) editedExport(table, old, edited string) string {
	d.Helper()
	source, err := location.OpenSource(d.Context(), d.url, location.Options{})
	d.must(err)
	defer source.Close()
	folder := filepath.Join(d.TempDir(), "export") + "/"
	_, err = location.Export(d.Context(), source, folder, location.ExportOptions{})
	d.must(err)
	text, err := os.ReadFile(folder + table + ".csv")
	d.must(err)
	if !strings.Contains(string(text), old) {
		d.Fatalf("the export lacks %q: %s", old, text)
	}
	d.must(os.WriteFile(folder+table+".csv", []byte(strings.Replace(string(text), old, edited, 1)), 0o600))
	return folder
}

func TestEditsNeverOverwriteANewerRow(t *testing.T) {
	for name, c := range map[string]struct {
		old, edited, application string
		options                  schemasync.Options
		want                     string
	}{
		"edited":  {"ann,100", "ann,120", "UPDATE account SET balance = 150 WHERE id = 1", upsert, "1 ann 150, 2 bob 100"},
		"deleted": {"ann", "anne", "DELETE FROM account WHERE id = 1", upsert, "2 bob 100"},
		"removed": {"2,bob,100\n", "", "UPDATE account SET balance = 150 WHERE id = 2", mirror, "1 ann 100, 2 bob 150"},
		"added":   {"2,bob", "3,cy,1\n2,bob", "INSERT INTO account VALUES (3, 'di', 7)", upsert, "1 ann 100, 2 bob 100, 3 di 7"},
	} {
		t.Run(name, func(t *testing.T) {
			eachServer(t, accounts, func(d database) {
				err := d.loadDuring(c.application, d.editedExport("account", c.old, c.edited), c.options)
				d.wantError(err, "in the database")
				d.want(allAccounts, c.want)
			})
		})
	}
}

func TestEditsMergeWithAnotherCellThatChangesMeanwhile(t *testing.T) {
	eachServer(t, accounts, func(d database) {
		d.must(d.loadDuring("UPDATE account SET balance = 150 WHERE id = 1", d.editedExport("account", "ann", "anne"), upsert))
		d.want(allAccounts, "1 anne 150, 2 bob 100")
	})
}

func TestMirrorOfEditsKeepsWhatArrivesMeanwhile(t *testing.T) {
	eachServer(t, accounts, func(d database) {
		export := d.editedExport("account", "2,bob,100\n", "")
		d.must(d.loadDuring("SELECT 1 FROM account WHERE id = 2 FOR UPDATE", export, mirror, "INSERT INTO account VALUES (3, 'cy', 5)"))
		d.want(allAccounts, "1 ann 100, 3 cy 5")
	})
}

func TestMirrorOfEditsWithNoKeyKeepsWhatArrivesMeanwhile(t *testing.T) {
	eachServer(t, "CREATE TABLE log (line varchar(9)); INSERT INTO log VALUES ('one'), ('two')", func(d database) {
		d.must(d.loadDuring("INSERT INTO log VALUES ('three')", d.editedExport("log", "one\n", ""), mirror))
		d.want("SELECT line FROM log ORDER BY line", "three, two")
	})
}

func TestBlankCellKeepsTheNewestValue(t *testing.T) {
	eachServer(t, accounts, func(d database) {
		d.must(d.loadDuring("UPDATE account SET balance = 150", d.file("account", "id,name,balance\n1,anne,\n2,bob,7\n"), upsert))
		d.want(allAccounts, "1 anne 150, 2 bob 7")
	})
}

func TestUpdateWritesOnlyTheCellsThatDiffer(t *testing.T) {
	const watched = accounts + `; CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''written''; END';
		CREATE TRIGGER refuse BEFORE UPDATE OF balance ON account FOR EACH ROW WHEN (OLD.id = 2) EXECUTE FUNCTION refuse()`
	eachServer(t, watched, func(d database) {
		file := d.file("account", "id,name,balance\n1,anne,100\n2,rob,100\n")
		d.must(d.loadDuring("UPDATE account SET balance = 150 WHERE id = 1", file, upsert))
		d.want(allAccounts, "1 anne 150, 2 rob 100")
	}, testdb.Postgres)
}

func TestUpdateNeverMixesItsCellsWithAnotherWritersRow(t *testing.T) {
	eachServer(t, accounts, func(d database) {
		d.must(d.loadDuring("UPDATE account SET name = 'app', balance = 7", d.file("account", "id,name,balance\n1,anne,100\n"), upsert))
		d.want(allAccounts, "1 anne 100, 2 app 7")
	})
}

func TestMirrorKeepsAParentThatGainsAChild(t *testing.T) {
	for name, tables := range map[string]string{
		"cascade": `CREATE TABLE n (id int PRIMARY KEY);
			CREATE TABLE c (id int PRIMARY KEY, n int, FOREIGN KEY (n) REFERENCES n (id) ON DELETE CASCADE);`,
		"tree": `CREATE TABLE n (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES n (id));
			CREATE TABLE c (id int PRIMARY KEY, n int, FOREIGN KEY (n) REFERENCES n (id));`,
	} {
		t.Run(name, func(t *testing.T) {
			eachServer(t, tables+"INSERT INTO n (id) VALUES (1), (2)", func(d database) {
				d.wantError(d.loadDuring("INSERT INTO c VALUES (1, 2)", d.file("n", "id\n1\n"), mirror), "refers to the row of n")
				d.want("SELECT c.id, n.id FROM c LEFT JOIN n ON n.id = c.n", "1 2")
			})
		})
	}
}

func TestNewChildKeepsItsParent(t *testing.T) {
	const tree = "CREATE TABLE n (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES n (id)); INSERT INTO n (id) VALUES (1), (2)"
	eachServer(t, tree, func(d database) {
		d.wantError(d.loadDuring("DELETE FROM n WHERE id = 2", d.file("n", "id,up\n3,2\n"), upsert), "no row in n has id 2")
		d.want("SELECT id FROM n", "1")
	})
}

func TestBlankIDsComeFromTheEnginesCounter(t *testing.T) {
	for name, file := range map[string]string{
		"no column":   "what,kind\nfirst,1\nheld,2\nlast,1\n",
		"blank cells": "id,what,kind\n,first,1\n,held,2\n,last,1\n",
	} {
		t.Run(name, func(t *testing.T) {
			eachServer(t, "CREATE TABLE kind (id int PRIMARY KEY); INSERT INTO kind VALUES (1), (2)", func(d database) {
				// The trigger stops the load at its second row, while the application inserts.
				script := `CREATE TABLE event (id int AUTO_INCREMENT PRIMARY KEY, what varchar(9), kind int);
					CREATE TRIGGER hold BEFORE INSERT ON event FOR EACH ROW UPDATE kind SET id = id WHERE id = NEW.kind`
				if d.postgres {
					script = `CREATE TABLE event (id int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, what text, kind int);
						CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
							AS 'BEGIN UPDATE kind SET id = id WHERE id = NEW.kind; RETURN NEW; END';
						CREATE TRIGGER hold BEFORE INSERT ON event FOR EACH ROW EXECUTE FUNCTION hold()`
				}
				d.exec(script)
				const insert = "INSERT INTO event (what) VALUES ('app')"
				later := []string{insert}
				if strings.HasPrefix(d.url, "mariadb") {
					later = nil // there a statement keeps the counter locked, so the insert would wait for its own transaction
				}
				options := schemasync.Options{Mode: dialect.Append}
				d.must(d.loadDuring("UPDATE kind SET id = id WHERE id = 2", d.file("event", file), options, later...))
				if later == nil {
					d.exec(insert)
				}
				d.want("SELECT what FROM event ORDER BY what", "app, first, held, last")
			})
		})
	}
}

func TestBlankIDsNeedNoRightsOnTheSequence(t *testing.T) {
	const events = "CREATE TABLE event (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, what text);" +
		"INSERT INTO event (what) VALUES ('old')"
	eachServer(t, events, func(d database) {
		role := "writer_" + d.rows("SELECT current_database()")
		d.exec("CREATE ROLE " + role + "; GRANT SELECT, INSERT, UPDATE ON event TO " + role)
		defer d.exec("DROP OWNED BY " + role + "; DROP ROLE " + role)
		d.url += "?role=" + role
		_, err := d.load(d.file("event", "what\nnew\n"), upsert)
		d.must(err)
		d.want("SELECT * FROM event ORDER BY id", "1 old, 2 new")
	}, testdb.Postgres)
}

func TestSkippedWritesAreRefused(t *testing.T) {
	const skipping = accounts + `; CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER skip BEFORE INSERT OR UPDATE OR DELETE ON account FOR EACH ROW EXECUTE FUNCTION skip()`
	eachServer(t, skipping, func(d database) {
		for _, c := range []struct {
			rows string
			mode dialect.Mode
			want string
		}{
			{"1,anne\n", dialect.Upsert, "to update"},
			{"3,cy\n", dialect.Upsert, "to insert"},
			{"3,cy\n", dialect.Append, "to insert"},
			{"1,ann\n", dialect.Mirror, "to delete"},
		} {
			_, err := d.load(d.file("account", "id,name\n"+c.rows), schemasync.Options{Mode: c.mode})
			d.wantError(err, "skipped 1 of the 1 row "+c.want)
		}
	}, testdb.Postgres)
}

func TestApprovalCoversTheStoredRows(t *testing.T) {
	eachServer(t, accounts+", (3, 'cy', 1)", func(d database) {
		file := d.file("account", "id,name,balance\n1,anne,100\n3,cy,1\n4,di,2\n")
		approved := func() schemasync.Options {
			preview, err := d.load(file, schemasync.Options{Mode: dialect.Mirror, DryRun: true, Digest: true})
			d.must(err)
			return schemasync.Options{Mode: dialect.Mirror, Approved: preview.Digest}
		}
		for _, change := range []string{"UPDATE account SET name = 'other' WHERE id = 1", "UPDATE account SET balance = 9 WHERE id = 2"} {
			options := approved()
			d.exec(change)
			if _, err := d.load(file, options); !errors.Is(err, schemasync.ErrNotApproved) {
				d.Errorf("after %s: got %v", change, err)
			}
		}
		_, err := d.load(file, approved())
		d.must(err)
		d.want(allAccounts, "1 anne 100, 3 cy 1, 4 di 2")
	})
}
