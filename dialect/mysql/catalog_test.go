package mysql_test

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// verdict is what testdata/catalog.txt says of a column, or nothing.
func verdict(lines []string, table, column string) string {
	matches := func(patterns, name string) bool {
		return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	}
	for _, line := range lines {
		if parts := strings.Split(line, ": "); len(parts) == 3 && matches(parts[0], table) && matches(parts[2], column) {
			return parts[1]
		}
	}
	return ""
}

// The check before the commit cannot see what the inspector misses, so here the server's catalog is the judge.
func checkCatalog(t *testing.T, server *testdb.Server) {
	lines := strings.Split(testdata(t, "catalog.txt"), "\n")
	source, copied := large(t, server), create(t, server, "")
	must(t, source.client(`CREATE EVENT sweep ON SCHEDULE EVERY '1:30' HOUR_MINUTE STARTS '2037-01-01' ENDS '2037-02-01'
			ON COMPLETION PRESERVE DISABLE COMMENT 'it''s' DO DELETE FROM visit;
		CREATE TABLE attributes (a int /*!80021 SECONDARY_ENGINE_ATTRIBUTE '{"a": 1}' */,
			KEY (a) /*!80021 SECONDARY_ENGINE_ATTRIBUTE '{"b": 1}' */) /*!80021 SECONDARY_ENGINE_ATTRIBUTE '{"c": 1}' */`))
	_, account := source.user("app", "LOCK TABLES")
	source.exec("GRANT SELECT, UPDATE (day) ON visit TO " + account + " WITH GRANT OPTION")
	copied.load(source.DB, schemasync.Options{})

	modelled, owners := map[string][]string{}, map[string]string{}
	for _, cells := range source.cells(`SELECT lower(table_name), lower(column_name) FROM information_schema.columns
		WHERE table_schema = 'information_schema' ORDER BY table_name, ordinal_position`) {
		table, column := cells[0], cells[1]
		switch verdict(lines, table, column) {
		case "":
			t.Errorf("testdata/catalog.txt does not say what becomes of %s.%s", table, column)
		case "modelled":
			modelled[table] = append(modelled[table], "`"+column+"`")
		}
		if strings.HasSuffix(column, "_schema") && owners[table] == "" {
			owners[table] = column
		}
	}
	// MySQL gives the text in an expression another character set whenever its table is altered.
	introducer := regexp.MustCompile(`_(utf8mb4|ascii)\\'`)
	for table, columns := range modelled {
		read := func(db *database) (rows []string) {
			query := "SELECT %s FROM information_schema.%s WHERE replace(%s, '\\\\', '') = DATABASE()"
			for _, cells := range db.cells(fmt.Sprintf(query, strings.Join(columns, ", "), table, owners[table])) {
				rows = append(rows, introducer.ReplaceAllString(strings.ReplaceAll(strings.Join(cells, "|"), db.name(), ""), `\'`))
			}
			slices.Sort(rows)
			return rows
		}
		want := read(source)
		if len(want) == 0 {
			t.Errorf("the test's schema has nothing in %s", table)
		}
		same(t, table, want, read(copied))
	}
}

func TestCatalogIsCovered(t *testing.T) { onBoth(t, checkCatalog) }

func TestMySQL9(t *testing.T) {
	slow(t)
	t.Parallel()
	server := testdb.Hosted(t, testdb.MySQL9)
	checkCatalog(t, server)

	const vectors = "SELECT id, hex(e) FROM v"
	source := create(t, server, "CREATE TABLE v (id int PRIMARY KEY, e vector(3)); INSERT INTO v VALUES (1, to_vector('[1.2345678,-2]'))")
	copied := create(t, server, "")
	copied.load(source.DB, prune)
	copied.expect(vectors, source.rows(vectors))
	same(t, "changed", false, copied.load(source.DB, prune).Changed())
	create(t, server, dumpOf(t, source)).expect(vectors, source.rows(vectors))

	must(t, copied.loadRows(copied.DB, sheet("v", "id,e", "1,[ 30 ]")))
	copied.expect("SELECT e = to_vector('[30]') FROM v", "1")
	failsWith(t, copied.loadRows(copied.DB, sheet("v", "id,e", "2,abcd")), "is not a list of numbers")
	_, err := schemasync.Sync(t.Context(), create(t, server, "CREATE TABLE v (id int PRIMARY KEY, e text)").DB, copied.DB, prune)
	failsWith(t, err, "whose e does not fit")

	source.exec("CREATE JSON DUALITY VIEW dv AS SELECT JSON_DUALITY_OBJECT('_id': id) FROM v")
	plan, err := schemasync.Diff(t.Context(), source.DB, copied.DB, prune)
	must(t, err)
	same(t, "in sync without the duality view", false, plan.InSync(false))
}
