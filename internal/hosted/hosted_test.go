package hosted

import (
	"database/sql"
	"flag"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/dialecttest"
	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/dialect/postgres"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
)

var whole = flag.Bool("whole", false, "run the whole conformance suite on each hosting, instead of a sample")

// One case in sampleShare is run on each hosting, and each hosting gets other ones.
const sampleShare = 8

// alwaysRun are the tests that touch the most.
var alwaysRun = regexp.MustCompile(`everything_at_once|/saved_plan|/two_runs_at_once|/copy$`)

func inSample(name string) bool {
	return *whole || alwaysRun.MatchString(name) || crc32.ChecksumIEEE([]byte(name))%sampleShare == 0
}

func TestConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("starts many servers")
	}
	for _, hosting := range testdb.Hostings() {
		t.Run(string(hosting), func(t *testing.T) {
			t.Parallel()
			server := testdb.Hosted(t, hosting)
			dialecttest.Run(t, dialecttest.Harness{
				Skip:  impossibleOn(server.Engine, hosting),
				Seeds: 8,
				New: func(t *testing.T) *dialecttest.Database {
					if !inSample(t.Name()) {
						t.Skip("not in the sample; -whole runs it")
					}
					if server.Engine == testdb.Postgres {
						return newPostgres(t, server.Database(t))
					}
					return newMySQL(t, server.Database(t))
				},
			})
		})
	}
}

func impossibleOn(engine testdb.Engine, hosting testdb.Hosting) map[string]string {
	skip := map[string]string{}
	if engine != testdb.Postgres {
		skip["add a partial index"] = "the server has no partial indexes"
	}
	if engine == testdb.MariaDB {
		skip["add an expression index"] = "MariaDB has no indexes on expressions"
	}
	switch hosting {
	case testdb.MySQLLowerCase:
		skip["counters follow the rows, and never move back"] = "the case looks for a table with a capital in its name"
	case testdb.MySQLInvisibleKeys:
		skip["duplicates under a new unique index and primary key"] = "the server's own primary key goes only with --prune"
	}
	return skip
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The catalog is read with a query, because pg_dump would leave its settings in a pool.
const postgresCatalog = `
	SELECT concat_ws(' ', attrelid::regclass, attname, format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated,
			pg_get_expr(adbin, adrelid))
		FROM pg_attribute JOIN pg_class c ON c.oid = attrelid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
		WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND attnum > 0 AND NOT attisdropped
	UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
	UNION ALL SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid))
		FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND contype <> 'n'
	UNION ALL SELECT concat(enumtypid::regtype, array_agg(enumlabel ORDER BY enumsortorder)) FROM pg_enum GROUP BY enumtypid
	ORDER BY 1`

// A cast of a list is respelled when its column changes type.
var postgresIncidental = regexp.MustCompile(`::(character varying|text)(\[])?|[()]`)

func newPostgres(t *testing.T, url string) *dialecttest.Database {
	backend, err := postgres.Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { backend.Close() })
	db := testdb.SQL(t, url)
	// A statement that a connection has prepared would not survive a change of type.
	db.SetMaxIdleConns(0)
	catalog := func(t *testing.T) string {
		return postgresIncidental.ReplaceAllString(strings.Join(column(t, db, postgresCatalog), "\n"), "")
	}
	return &dialecttest.Database{Backend: backend, SQL: db, Engine: schema.Postgres, Catalog: catalog}
}

// mysqlIncidental is how a table's history shows in its definition.
var mysqlIncidental = regexp.MustCompile(`(?m) AUTO_INCREMENT=\d+| CHARACTER SET utf8mb4|_(utf8mb[34]|ascii)\b|,$|[()]`)

func newMySQL(t *testing.T, url string) *dialecttest.Database {
	backend, err := mysql.Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { backend.Close() })
	db := testdb.SQL(t, url)
	catalog := func(t *testing.T) string {
		var lines []string
		for _, table := range column(t, db, "SHOW TABLES") {
			var definition string
			must(t, db.QueryRow("SHOW CREATE TABLE `"+strings.ReplaceAll(table, "`", "``")+"`").Scan(&table, &definition))
			for line := range strings.Lines(mysqlIncidental.ReplaceAllString(definition, "") + "\n") {
				lines = append(lines, table+": "+line)
			}
		}
		slices.Sort(lines)
		return strings.Join(lines, "")
	}
	return &dialecttest.Database{Backend: backend, SQL: db, Engine: schema.MySQL, Catalog: catalog}
}

func column(t *testing.T, db *sql.DB, query string) (values []string) {
	t.Helper()
	rows, err := db.Query(query)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		must(t, rows.Scan(&value))
		values = append(values, value)
	}
	must(t, rows.Err())
	return values
}
