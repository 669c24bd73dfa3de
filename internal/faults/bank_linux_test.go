package faults

import (
	"database/sql"
	"encoding/csv"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/internal/testdb"
)

// The bank is the database that live writers work on. Its rows start with ids from 1 to bankRows.
const (
	bankRows       = 60
	openingBalance = 100
	// takenTag is in the audit table from the start, so the trigger fails for an event that has it.
	takenTag = "taken"
)

const bankTables = `
CREATE TABLE accounts (id int PRIMARY KEY, name varchar(20), balance int NOT NULL DEFAULT 0);
CREATE TABLE parents (id int PRIMARY KEY, visits int NOT NULL);
CREATE TABLE folders (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES folders (id));
CREATE TABLE children (
	tag varchar(20) PRIMARY KEY, parent_id int NOT NULL, folder_id int NOT NULL,
	FOREIGN KEY (parent_id) REFERENCES parents (id) ON DELETE CASCADE,
	FOREIGN KEY (folder_id) REFERENCES folders (id)
);
CREATE TABLE audit (tag varchar(20) PRIMARY KEY, version int);
CREATE TABLE prices (tag varchar(20) PRIMARY KEY, amount decimal(10,4));
CREATE TABLE rates (id int PRIMARY KEY);
`

// bankEvents is the table with a counter and a trigger, which marks the audit rows with a version.
func bankEvents(engine testdb.Engine, version int) string {
	const table = "CREATE TABLE events (id %s, tag varchar(20)); "
	const trigger = "CREATE TRIGGER audited AFTER INSERT ON events FOR EACH ROW "
	switch engine {
	case "":
		return fmt.Sprintf(table+trigger+"BEGIN INSERT INTO audit VALUES (NEW.tag, %d); END;", "INTEGER PRIMARY KEY AUTOINCREMENT", version)
	case testdb.Postgres:
		const function = `CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
			AS 'BEGIN INSERT INTO audit VALUES (NEW.tag, TG_ARGV[0]::int); RETURN NULL; END';`
		return fmt.Sprintf(table+function+trigger+"EXECUTE FUNCTION audit(%d);", "serial PRIMARY KEY", version)
	default:
		return fmt.Sprintf(table+trigger+"INSERT INTO audit VALUES (NEW.tag, %d);", "int AUTO_INCREMENT PRIMARY KEY", version)
	}
}

// eachID joins a line for each starting id, which is the format's one argument.
func eachID(format, separator string) string {
	lines := make([]string, bankRows)
	for i := range lines {
		lines[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(lines, separator)
}

func bankStartingRows() string {
	return "INSERT INTO accounts VALUES " + eachID(fmt.Sprintf("(%%d, 'old', %d)", openingBalance), ",") + ";" +
		"INSERT INTO parents VALUES " + eachID("(%d, 0)", ",") + ";" +
		"INSERT INTO folders VALUES " + eachID("(%d, NULL)", ",") + ";" +
		"INSERT INTO rates VALUES " + eachID("(%d)", ",") + ";" +
		"INSERT INTO audit VALUES ('" + takenTag + "', 0);"
}

// A bank is a SQLite file, or else a database on a server.
type bank struct {
	kind
	location string
}

func newBank(t *testing.T, server *testdb.Server, triggerVersion int) bank {
	b := bank{kind: sqliteFile, location: filepath.Join(t.TempDir(), "bank.sqlite")}
	if server != nil {
		b = bank{kind: onServer(server.Engine), location: plainText(server, server.Database(t))}
	}
	b.exec(t, bankTables+bankEvents(b.engine, triggerVersion)+bankStartingRows())
	return b
}

func (b bank) open(t *testing.T) *sql.DB {
	open := testdb.Open
	if b.engine == "" {
		open = func(path string) (*sql.DB, error) {
			return sql.Open("sqlite", path+"?_pragma=foreign_keys(1)&_pragma=busy_timeout(20)&_pragma=synchronous(0)")
		}
	}
	db, err := open(b.location)
	must(t, err)
	return db
}

func (b bank) exec(t *testing.T, script string) {
	t.Helper()
	db := b.open(t)
	defer db.Close()
	_, err := db.Exec(script)
	must(t, err)
}

func (b bank) state(t *testing.T) state {
	if b.engine == "" {
		return readSQLite(t, b.location)
	}
	return readServer(t, b.engine, b.location)
}

// column returns, for each row of a table, one cell by another. It is nil if there is no such column.
func (s state) column(t *testing.T, table, key, name string) map[string]string {
	t.Helper()
	lines, err := csv.NewReader(strings.NewReader(s[table])).ReadAll()
	must(t, err)
	if len(lines) == 0 {
		t.Fatalf("the table %s is missing", table)
	}
	keyAt := slices.Index(lines[0], key)
	at := slices.Index(lines[0], name)
	if at < 0 {
		return nil
	}
	cells := map[string]string{}
	for _, line := range lines[1:] {
		if _, again := cells[line[keyAt]]; again {
			t.Errorf("%s has the %s %s twice", table, key, line[keyAt])
		}
		cells[line[keyAt]] = line[at]
	}
	return cells
}

// checkOneMoment holds the bank, or a copy of it, to what is true after every commit.
func checkOneMoment(t *testing.T, what string, s state) {
	t.Helper()
	total := 0.0
	for _, balance := range s.column(t, "accounts", "id", "balance") {
		total += number(t, balance)
	}
	if total != bankRows*openingBalance {
		t.Errorf("in %s the accounts hold %v, want %d", what, total, bankRows*openingBalance)
	}
	if rates := len(s.column(t, "rates", "id", "id")); rates != bankRows {
		t.Errorf("%s has %d rates, want %d", what, rates, bankRows)
	}
	for table, reference := range map[string]string{"parents": "parent_id", "folders": "folder_id"} {
		ids := s.column(t, table, "id", "id")
		for child, id := range s.column(t, "children", "tag", reference) {
			if ids[id] == "" {
				t.Errorf("in %s the child %s is an orphan: %s has no row %s", what, child, table, id)
			}
		}
	}
	audited := s.column(t, "audit", "tag", "tag")
	delete(audited, takenTag)
	if diff := cmp.Diff(s.column(t, "events", "tag", "tag"), audited); diff != "" {
		t.Errorf("in %s the events and their audit rows differ (-events +audit):\n%s", what, diff)
	}
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	value, err := strconv.ParseFloat(text, 64)
	must(t, err)
	return value
}
