package command_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/command"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
)

const chinookRows = 15607

// The queries give, in one form for every engine: each column with its place and
// whether it is NOT NULL, the parts of primary keys, foreign keys and indexes.
var (
	sqliteCatalog = []string{
		// A key that is the rowid has no index, and is never NULL whether or not it says so.
		`SELECT t.name, 'column', c.name, c.cid + 1,
			c."notnull" OR c.pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name) WHERE origin = 'pk')
			FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'`,
		`SELECT t.name, 'key', c.name, c.pk FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.pk`,
		`SELECT t.name, 'refers', k."from", k."table", k."to", k.on_update, k.on_delete
			FROM sqlite_schema t, pragma_foreign_key_list(t.name) k WHERE t.type = 'table'`,
		`SELECT t.name, 'index', x.name, c.name, c.seqno + 1, x."unique"
			FROM sqlite_schema t, pragma_index_list(t.name) x, pragma_index_info(x.name) c
			WHERE t.type = 'table' AND x.origin <> 'pk'`,
	}
	postgresCatalog = []string{
		`SELECT table_name, 'column', column_name, ordinal_position, (is_nullable = 'NO')::int
			FROM information_schema.columns WHERE table_schema = 'public'`,
		`SELECT table_name, 'key', column_name, ordinal_position FROM information_schema.key_column_usage
			NATURAL JOIN information_schema.table_constraints WHERE table_schema = 'public' AND constraint_type = 'PRIMARY KEY'`,
		`SELECT c.table_name, 'refers', c.column_name, p.table_name, p.column_name, update_rule, delete_rule
			FROM information_schema.referential_constraints r
			JOIN information_schema.key_column_usage c USING (constraint_name) JOIN information_schema.key_column_usage p
			ON p.constraint_name = r.unique_constraint_name AND p.ordinal_position = c.position_in_unique_constraint`,
		`SELECT t.relname, 'index', x.relname, attname, attnum, indisunique::int FROM pg_index JOIN pg_class t ON t.oid = indrelid
			JOIN pg_class x ON x.oid = indexrelid JOIN pg_attribute ON attrelid = x.oid
			WHERE t.relnamespace = 'public'::regnamespace AND NOT indisprimary`,
	}
	mysqlCatalog = []string{
		`SELECT table_name, 'column', column_name, ordinal_position, is_nullable = 'NO'
			FROM information_schema.columns WHERE table_schema = DATABASE()`,
		`SELECT table_name, 'key', column_name, seq_in_index
			FROM information_schema.statistics WHERE table_schema = DATABASE() AND index_name = 'PRIMARY'`,
		`SELECT c.table_name, 'refers', column_name, c.referenced_table_name, referenced_column_name,
			REPLACE(update_rule, 'RESTRICT', 'NO ACTION'), REPLACE(delete_rule, 'RESTRICT', 'NO ACTION')
			FROM information_schema.key_column_usage c JOIN information_schema.referential_constraints r USING (constraint_name)
			WHERE c.table_schema = DATABASE() AND r.constraint_schema = DATABASE()`,
		`SELECT table_name, 'index', index_name, column_name, seq_in_index, 1 - non_unique FROM information_schema.statistics
			WHERE table_schema = DATABASE() AND index_name <> 'PRIMARY'`,
	}
)

func TestChinookThroughEveryEngine(t *testing.T) {
	t.Parallel()
	source := filepath.Join(testdb.Corpus(t), "chinook", "chinook.sqlite")
	catalog, rows := describeDatabase(t, source)
	if len(rows) != chinookRows {
		t.Fatalf("Chinook has %d rows, want %d", len(rows), chinookRows)
	}
	var hops []string
	for _, engine := range testdb.Engines() {
		hops = append(hops, testdb.First(t, engine).Database(t))
	}
	for i, target := range append(hops, filepath.Join(t.TempDir(), "back.sqlite")) {
		if _, got := loadTotals(t, source, target); !cmp.Equal(got, dialect.Counts{Inserted: chinookRows}) {
			t.Fatalf("hop %d: %+v", i+1, got)
		}
		if statements, got := loadTotals(t, source, target); statements > 0 || !cmp.Equal(got, dialect.Counts{Unchanged: chinookRows}) {
			t.Fatalf("hop %d, again: %d statements, %+v", i+1, statements, got)
		}
		gotCatalog, gotRows := describeDatabase(t, target)
		if difference := cmp.Diff(catalog, gotCatalog); difference != "" {
			t.Fatalf("hop %d: catalog (-want +got):\n%s", i+1, difference)
		}
		if !slices.Equal(rows, gotRows) {
			t.Fatalf("hop %d: rows (-want +got):\n%s", i+1, cmp.Diff(rows, gotRows))
		}
		source = target
	}
}

func loadTotals(t *testing.T, source, target string) (statements int, total dialect.Counts) {
	t.Helper()
	var out bytes.Buffer
	app := command.App{Stdin: strings.NewReader(""), Stdout: &out, Stderr: &out}
	if code := app.Run(t.Context(), []string{"load", "--json", source, target}); code != 0 {
		t.Fatalf("exit code %d: %s", code, &out)
	}
	var result struct {
		Statements int
		Tables     []dialect.Counts
	}
	if err := json.Unmarshal(out.Bytes(), &result); err != nil {
		t.Fatal(err)
	}
	for _, table := range result.Tables {
		total.Inserted += table.Inserted
		total.Updated += table.Updated
		total.Unchanged += table.Unchanged
		total.Deleted += table.Deleted
	}
	return result.Statements, total
}

// describeDatabase reads the catalog and all the rows through the plain driver, as sorted lines.
func describeDatabase(t *testing.T, location string) (catalog, rows []string) {
	t.Helper()
	db := plainDatabase(t, location)
	queries := sqliteCatalog
	quote := `"`
	switch scheme, _, _ := strings.Cut(location, "://"); testdb.Engine(scheme) {
	case testdb.Postgres:
		queries = postgresCatalog
	case testdb.MySQL, testdb.MariaDB:
		queries = mysqlCatalog
		quote = "`"
	}
	tables := map[string]bool{}
	for _, query := range queries {
		for _, cells := range queryCells(t, db, query) {
			catalog = append(catalog, strings.Join(cells, " "))
			tables[cells[0]] = true
		}
	}
	for table := range tables {
		for _, cells := range queryCells(t, db, "SELECT * FROM "+quote+table+quote) {
			rows = append(rows, fmt.Sprintf("%s %q", table, cells))
		}
	}
	slices.Sort(catalog)
	slices.Sort(rows)
	return catalog, rows
}

// plainDatabase opens a URL or a SQLite file past schemactl, until the test ends.
func plainDatabase(t *testing.T, location string) *sql.DB {
	t.Helper()
	if strings.Contains(location, "://") {
		return testdb.SQL(t, location)
	}
	db, err := sql.Open("sqlite", location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

// queryCells spells the values so that equal ones read the same from every driver.
func queryCells(t *testing.T, db *sql.DB, query string) (found [][]string) {
	t.Helper()
	rows, err := db.Query(query)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	for err == nil && rows.Next() {
		cells := make([]sql.NullString, len(types))
		targets := make([]any, len(types))
		for i := range cells {
			targets[i] = &cells[i]
		}
		err = rows.Scan(targets...)
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = plainCell(types[i].DatabaseTypeName(), cell)
		}
		found = append(found, texts)
	}
	if err != nil || rows.Err() != nil {
		t.Fatal(err, rows.Err())
	}
	return found
}

func plainCell(typeName string, cell sql.NullString) string {
	if !cell.Valid {
		return "\x00"
	}
	switch name, _, _ := strings.Cut(typeName, "("); {
	case (name == "NUMERIC" || name == "DECIMAL") && strings.Contains(cell.String, "."):
		return strings.TrimSuffix(strings.TrimRight(cell.String, "0"), ".")
	case name == "DATETIME":
		if moment, err := time.Parse(time.DateTime, cell.String); err == nil {
			return moment.Format(time.RFC3339Nano)
		}
	}
	return cell.String
}
