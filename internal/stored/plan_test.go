package stored

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/internal/testdb"
)

func TestPlanCreatesASchema(t *testing.T) {
	eachEngine(t, func(d desk) {
		target := d.database()
		d.run("apply", "create.plan", target)
		d.same("the schema", d.schemaOf(d.database("database.sql")), d.schemaOf(target))
	})
}

func TestPlanChangesOnlyTheSchemaThatItWasMadeFor(t *testing.T) {
	eachEngine(t, func(d desk) {
		target := d.database("database.sql")
		d.run("apply", "change.plan", target)
		want := d.database("database.sql", "change.sql")
		d.same("the schema", d.schemaOf(want), d.schemaOf(target))
		d.same("the rows", d.rowsOf(want), d.rowsOf(target))
		if code, output := d.try("apply", "change.plan", target); code != 2 || !strings.Contains(output, "make a new plan") {
			d.Errorf("a second time: exit %d\n%s", code, output)
		}
	})
}

func TestPlanChangesAWorkbook(t *testing.T) {
	d := newDesk(t, "workbooks")
	const workbook = "xlsx/plants.xlsx"
	d.run("apply", "change.plan", workbook)
	book, err := excelize.OpenFile(d.path(workbook))
	d.must(err)
	defer book.Close()
	rows, err := book.GetRows("plants")
	d.must(err)
	d.same("the header", []string{"id", "name", "stock", "price", "sown", "note", "height"}, rows[0])

	copied := d.database()
	d.run("load", workbook, copied)
	want := d.database("database.sql", "change.sql")
	d.same("the schema", d.schemaOf(want), d.schemaOf(copied))
	d.same("the rows", d.rowsOf(want), d.rowsOf(copied))
}

func TestMemoRestoresItsForeignKey(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		d := newDesk(t, "memo")
		d.server = server
		target := d.database("database.sql")
		d.run("sync", "schema.yaml", target)
		d.expect(target, "SHOW TABLES", "child", "parent")
		d.expect(target, "SELECT parent_id FROM child", "1")
		d.expect(target, `SELECT concat_ws(' ', constraint_name, referenced_table_name, delete_rule)
			FROM information_schema.referential_constraints WHERE constraint_schema = database()`, "belongs parent CASCADE")
	}, testdb.MySQL, testdb.MariaDB)
}

// Inspection now says more of these schemas than the release that saved the plans did: the character set of text in a
// view, a partition's own NOT NULL names and lack of a default, and that a trigger needs the function of its own name.
func TestPlanAppliesWhereObjectsAreNowWordedDifferently(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		folder := filepath.Join("testdata", "wording", server.Name)
		if _, err := os.Stat(folder); err != nil {
			t.Skip("no plan was stored from this version")
		}
		d := desk{T: t, dir: t.TempDir(), server: server}
		d.must(os.CopyFS(d.dir, os.DirFS(folder)))
		target := d.database("database.sql")
		d.run("apply", "change.plan", target)
		d.same("the schema", d.schemaOf(d.database("database.sql", "change.sql")), d.schemaOf(target))
	})
}
