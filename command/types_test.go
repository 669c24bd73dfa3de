package command_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

const typesPage = "../docs/reference/types.md"

// typedEngine is an engine of the type map.
type typedEngine struct {
	title string
	// server is empty for SQLite.
	server testdb.Engine
	// own lists the types that the page shows it as the source of, and setup makes those that need it.
	own, setup string
	// columns gives the types of table t as the catalog has them.
	columns string
}

const mysqlColumns = "SELECT column_type FROM information_schema.columns " +
	"WHERE table_schema = DATABASE() AND table_name = 't' ORDER BY ordinal_position"

var typedEngines = []typedEngine{
	{
		title: "SQLite", columns: "SELECT type FROM pragma_table_info('t')",
		own: "INTEGER; INT; REAL; NUMERIC; NUMERIC(10,2); TEXT; NVARCHAR(40); BLOB; BOOLEAN; TIMESTAMP; JSON; ANY",
	},
	{
		title: "PostgreSQL", server: testdb.Postgres, setup: "CREATE TYPE mood AS ENUM ('low', 'high');",
		columns: "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum",
		own: "numeric; numeric(80,40); character varying(20000); timestamp(3) with time zone; time with time zone; " +
			"mood; integer[]; inet; money; bit(3); point",
	},
	{
		title: "MySQL", server: testdb.MySQL, columns: mysqlColumns,
		own: "tinyint(1); tinyint; tinyint unsigned; mediumint; int unsigned; bigint unsigned; bit(1); bit(8); year; double(9,4); " +
			"tinytext; text; binary(16); mediumblob; set('a','b'); time; datetime; timestamp; point",
	},
	{title: "MariaDB", server: testdb.MariaDB, columns: mysqlColumns, own: "json; uuid; inet6"},
}

func neutralTypes() (types []schema.Type) {
	sized := map[schema.Kind][]schema.Type{
		schema.Decimal: {{}, {Precision: 12, Scale: 2}},
		schema.String:  {{Length: 40}, {Length: 3, Fixed: true}},
		schema.Binary:  {{Length: 16}},
		schema.Enum:    {{Values: []string{"s", "m"}}},
		schema.Other:   {},
	}
	for _, kind := range schema.Kinds() {
		variants, listed := sized[kind]
		if !listed {
			variants = []schema.Type{{}}
		}
		for _, variant := range variants {
			variant.Kind = kind
			types = append(types, variant)
		}
	}
	return types
}

// TestTypeMap makes the tables of the page by syncing each type to each engine and
// reading its catalog. With UPDATE_SCRIPTS set, it writes them.
func TestTypeMap(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(typesPage)
	if err != nil {
		t.Fatal(err)
	}
	table := schema.Table{Name: "t"}
	labels := []string{}
	for i, neutral := range neutralTypes() {
		column := schema.Column{Name: fmt.Sprint("c", i), Type: neutral, Nullable: true}
		if neutral.Kind == schema.Enum {
			column.Name = "size" // PostgreSQL's type is named after it
		}
		table.Columns = append(table.Columns, column)
		labels = append(labels, neutral.String())
	}
	page := withTable(t, string(text),
		typeTable(t, "schemactl", labels, dialect.Static{Schema: &schema.Schema{Tables: []schema.Table{table}}}))
	for _, engine := range typedEngines {
		own := strings.Split(engine.own, "; ")
		columns := make([]string, len(own))
		for i := range own {
			columns[i] = fmt.Sprint("c", i, " ", own[i])
		}
		source, db := engine.create(t)
		if _, err := db.Exec(engine.setup + "CREATE TABLE t (" + strings.Join(columns, ", ") + ")"); err != nil {
			t.Fatal(err)
		}
		page = withTable(t, page, typeTable(t, engine.title, own, source.(dialect.Source)))
	}
	if os.Getenv("UPDATE_SCRIPTS") != "" {
		if err := os.WriteFile(typesPage, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if difference := cmp.Diff(page, string(text)); difference != "" {
		t.Errorf("%s is out of date; UPDATE_SCRIPTS=1 rewrites it (-want +got):\n%s", typesPage, difference)
	}
}

// create makes an empty database, and opens it with schemactl and with the plain driver.
func (e typedEngine) create(t *testing.T) (location.Target, *sql.DB) {
	t.Helper()
	address := filepath.Join(t.TempDir(), "types.sqlite")
	if e.server != "" {
		address = testdb.First(t, e.server).Database(t)
	}
	target, err := location.OpenTarget(t.Context(), address, location.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { target.Close() })
	return target, plainDatabase(t, address)
}

func typeTable(t *testing.T, from string, labels []string, source dialect.Source) []string {
	t.Helper()
	lines := []string{"| From " + from + " |", "|---|"}
	for _, label := range labels {
		lines = append(lines, "| `"+label+"` |")
	}
	for _, engine := range typedEngines {
		if engine.title == from {
			continue
		}
		target, db := engine.create(t)
		for _, first := range []bool{true, false} {
			if result, err := schemasync.Sync(t.Context(), source, target, schemasync.Options{}); err != nil {
				t.Fatalf("%s to %s: %v", from, engine.title, err)
			} else if result.Changed() != first {
				t.Errorf("%s to %s does not converge: %v", from, engine.title, result.Plan.Changes)
			}
		}
		lines[0] = lines[0] + " " + engine.title + " |"
		lines[1] += "---|"
		for i, cells := range queryCells(t, db, engine.columns) {
			lines[i+2] += " `" + cells[0] + "` |"
		}
	}
	return lines
}

// withTable replaces the page's table that has the same first heading.
func withTable(t *testing.T, page string, table []string) string {
	t.Helper()
	heading, _, _ := strings.Cut(table[0], " | ")
	lines := strings.Split(page, "\n")
	start := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, heading+" |") })
	if start < 0 {
		t.Fatalf("%s has no table that starts with %q", typesPage, heading)
	}
	return strings.Join(slices.Replace(lines, start, start+slices.Index(lines[start:], ""), table...), "\n")
}
