package sync_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

func TestAForeignKeyIsNeverWidened(t *testing.T) {
	source := on(t, testdb.First(t, testdb.Postgres), `CREATE TABLE p (tenant int, id int, PRIMARY KEY (tenant, id));
		CREATE TABLE c (id int PRIMARY KEY, tenant int, p int, CONSTRAINT own FOREIGN KEY (tenant, p) REFERENCES p ON DELETE SET NULL (p));
		CREATE TABLE whole (id int PRIMARY KEY, tenant int, p int, FOREIGN KEY (tenant, p) REFERENCES p MATCH FULL)`)
	test := func(t *testing.T, db *database) {
		wantError(t, db.load(source, schemasync.Options{}), `ON DELETE SET NULL (p), cannot be carried`)
		options := schemasync.Options{Exclude: []string{"c.own"}}
		must(t, db.load(source, options))
		db.exec("INSERT INTO whole VALUES (1, NULL, NULL)")
		db.refuses("INSERT INTO whole VALUES (2, 7, NULL)")
		db.expectInSync(source, options)
	}
	t.Run("sqlite", func(t *testing.T) { test(t, inSQLite(t, "")) })
	testdb.Each(t, func(t *testing.T, server *testdb.Server) { test(t, on(t, server, "")) }, testdb.MySQL, testdb.MariaDB)
}

func TestAPrimaryKeyIsNeverWidened(t *testing.T) {
	source := inSQLite(t, "CREATE TABLE t (code text, PRIMARY KEY (code COLLATE nocase))")
	db := on(t, testdb.First(t, testdb.Postgres), "")
	wantError(t, db.load(source, schemasync.Options{}), `--exclude "t.key_options"`)
	must(t, db.load(source, schemasync.Options{Exclude: []string{"t.key_options"}}))
	db.exec("INSERT INTO t VALUES ('a')")
	db.refuses("INSERT INTO t VALUES ('a')")
}

func TestACheckThatIsNotEnforcedStaysSo(t *testing.T) {
	db := inSQLite(t, "")
	must(t, db.load(on(t, testdb.First(t, testdb.MySQL), "CREATE TABLE t (n int, CHECK (n > 0) NOT ENFORCED)"), schemasync.Options{}))
	db.exec("INSERT INTO t VALUES (-1)")
}

func TestAnExclusionByPositionDropsNoOtherPart(t *testing.T) {
	source := inSQLite(t, "CREATE TABLE t (id integer PRIMARY KEY, a int, b int, c int, CHECK (b > 0), CHECK (a > 0))")
	db := inSQLite(t, "CREATE TABLE t (id integer PRIMARY KEY, a int, b int, c int, CHECK (a > 5), CHECK (b > 0), CHECK (c > 0))")
	must(t, db.load(source, schemasync.Options{Prune: true, Exclude: []string{"t.check1"}}))
	db.exec("INSERT INTO t VALUES (1, 9, 1, -1)")
	db.refuses("INSERT INTO t VALUES (2, 9, -1, 1)")
}

func TestSQLiteFoldsOnlyASCII(t *testing.T) {
	db := inSQLite(t, `CREATE TABLE "é" (id integer PRIMARY KEY, v text, "ü" text);
		INSERT INTO "é" VALUES (1, 'mine', 'mine')`)
	must(t, db.load(inSQLite(t, `CREATE TABLE "É" (id integer PRIMARY KEY, v text);
		CREATE TABLE "é" (ID integer PRIMARY KEY, "Ü" text);
		INSERT INTO "É" VALUES (1, 'theirs');
		INSERT INTO "é" VALUES (1, 'theirs')`), schemasync.Options{}))
	db.expect(`SELECT * FROM "é", "É"`, "1 mine mine theirs 1 theirs")
}

const camel = `CREATE TABLE Customers (CustomerID integer PRIMARY KEY, CompanyName varchar(9) NOT NULL CHECK (length(CompanyName) > 1));
	CREATE TABLE OrderLines (LineID integer PRIMARY KEY, CustomerID int REFERENCES Customers, "Order" int);
	CREATE INDEX ByCustomer ON OrderLines (CustomerID);
	CREATE VIEW BigLines AS SELECT LineID, c.CompanyName FROM OrderLines JOIN "Customers" c USING (CustomerID) ORDER BY "Order";
	INSERT INTO Customers VALUES (1, 'Acme');
	INSERT INTO OrderLines VALUES (5, 1, 1)`

func TestNamesTakeAStyle(t *testing.T) {
	source := inSQLite(t, camel)
	options := schemasync.Options{Names: "snake"}
	test := func(t *testing.T, db *database) {
		must(t, db.load(source, options))
		db.expect("SELECT line_id, company_name FROM order_lines JOIN customers USING (customer_id)", "5 Acme")
		db.refuses("INSERT INTO customers VALUES (3, 'B')")
		db.refuses("INSERT INTO order_lines VALUES (7, 9, 1)")
		db.expectInSync(source, options)

		db.exec("DELETE FROM order_lines")
		must(t, db.load(source, schemasync.Options{Names: "snake", NoSync: true}))
		// What is excluded under its old name is not pruned under its new one.
		must(t, db.load(source, schemasync.Options{Names: "snake", Prune: true, Exclude: []string{"OrderLines", "BigLines"}}))
		db.expect("SELECT line_id FROM order_lines", "5")
	}
	t.Run("sqlite", func(t *testing.T) {
		db := inSQLite(t, "")
		test(t, db)
		db.expect("SELECT line_id, company_name FROM big_lines", "5 Acme")
	})
	testdb.Each(t, func(t *testing.T, server *testdb.Server) { test(t, on(t, server, "")) })
}

func TestAViewFollowsTheNamesOnPostgres(t *testing.T) {
	server := testdb.First(t, testdb.Postgres)
	source := on(t, server, `CREATE TABLE "UserRoles" ("UserID" serial PRIMARY KEY, "Order" int);
		INSERT INTO "UserRoles" ("Order") VALUES (7);
		CREATE VIEW "AllRoles" AS SELECT "UserID", "Order" FROM "UserRoles";
		CREATE FUNCTION total() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM "UserRoles"'`)
	db := on(t, server, "")
	wantError(t, db.load(source, schemasync.Options{Names: "snake"}), `--exclude "total"`)
	options := schemasync.Options{Names: "snake", Exclude: []string{"total"}}
	must(t, db.load(source, options))
	db.exec("INSERT INTO user_roles DEFAULT VALUES")
	db.expect(`SELECT user_id, "order" FROM all_roles ORDER BY 1`, "1 7", "2 NULL")
	db.expectInSync(source, options)
}

func TestNamesThatWouldCollideAreRefused(t *testing.T) {
	source := inSQLite(t, "CREATE TABLE t (userId int, user_id int)")
	wantError(t, inSQLite(t, "").load(source, schemasync.Options{Names: "snake"}), "t.userId and t.user_id would both be named user_id")
}

func TestATypeIsSetWithWhatGoesWithIt(t *testing.T) {
	source := on(t, testdb.First(t, testdb.MySQL), `CREATE TABLE page (title varbinary(20) PRIMARY KEY DEFAULT 'new', hash varbinary(4));
		CREATE TABLE link (id int PRIMARY KEY, page varbinary(20), FOREIGN KEY (page) REFERENCES page (title));
		INSERT INTO page VALUES ('Main_Page', x'00FF');
		INSERT INTO link VALUES (1, 'Main_Page')`)
	db := on(t, testdb.First(t, testdb.Postgres), "")
	typed := func(columns, spelling string) schemasync.Options {
		return schemasync.Options{Types: []schemasync.ColumnType{{Columns: columns, Type: spelling}}}
	}
	wantError(t, db.load(source, typed("page.titel", "text")), "matches no column")
	wantError(t, db.load(source, typed("page.title", "txet")), "not a known type")
	wantError(t, db.load(source, typed("page.*", "text")), "is not text")
	must(t, db.load(source, typed("page.title", "text")))
	db.exec("INSERT INTO page DEFAULT VALUES")
	db.expect("SELECT title, pg_typeof(hash), pg_typeof(page) FROM page LEFT JOIN link ON page = title ORDER BY id",
		"Main_Page bytea text", "new bytea text")
	db.expectInSync(source, typed("page.title", "text"))
}

// saved returns a plan after its way through a file.
func saved(t *testing.T, plan *schemasync.Plan) *schemasync.Plan {
	t.Helper()
	var file bytes.Buffer
	must(t, plan.Save(&file))
	read, err := schemasync.ReadPlan(&file)
	must(t, err)
	return read
}

func TestASavedPlanTellsChangesApartThatReadTheSame(t *testing.T) {
	const old = "CREATE TABLE t (id integer PRIMARY KEY, a varchar(20));\nINSERT INTO t VALUES (1, 'abc')"
	source := inSQLite(t, "CREATE TABLE t (id integer PRIMARY KEY, a varchar(3), UNIQUE (a), UNIQUE (a COLLATE nocase))")
	book, err := location.OpenTarget(t.Context(), filepath.Join(t.TempDir(), "w.json"), location.Options{})
	must(t, err)
	defer book.Close()
	_, err = schemasync.Load(t.Context(), inSQLite(t, old), book, schemasync.Options{})
	must(t, err)
	plan, err := schemasync.Diff(t.Context(), source, book, schemasync.Options{})
	must(t, err)

	// A dry run checks the rows as they are now.
	longer := inSQLite(t, old+";\nUPDATE t SET a = 'too long'")
	_, err = schemasync.Load(t.Context(), longer, book, schemasync.Options{})
	must(t, err)
	_, err = schemasync.Apply(t.Context(), saved(t, plan), book, schemasync.Options{DryRun: true})
	wantError(t, err, "too long")
	_, err = schemasync.Load(t.Context(), inSQLite(t, old), book, schemasync.Options{})
	must(t, err)

	_, err = schemasync.Apply(t.Context(), saved(t, plan), book, schemasync.Options{})
	must(t, err)
	if plan, err = schemasync.Diff(t.Context(), source, book, schemasync.Options{}); err != nil || !plan.InSync(false) {
		t.Errorf("afterwards: %v, %v", plan, err)
	}

	db := inSQLite(t, old)
	plan, err = schemasync.Diff(t.Context(), source, db, schemasync.Options{})
	must(t, err)
	result, err := schemasync.Apply(t.Context(), saved(t, plan), db, schemasync.Options{})
	must(t, err)
	causes := map[any]bool{}
	for _, statement := range result.Plan.Statements {
		for _, change := range statement.Changes {
			causes[change] = true
		}
	}
	if len(causes) != 3 {
		t.Errorf("the statements are for %v", causes)
	}
}

func TestAnUnmanagedDifferenceIsNotInSync(t *testing.T) {
	server := testdb.First(t, testdb.Postgres)
	const wrapper = "CREATE FOREIGN DATA WRAPPER far"
	for _, c := range []struct {
		source, target        string
		inSync, allowingExtra bool
	}{
		{wrapper, wrapper, true, true},
		{wrapper, "", false, false},
		{"", wrapper, false, true},
		{wrapper + " OPTIONS (a '1')", wrapper + " OPTIONS (a '2')", false, false},
	} {
		plan, err := schemasync.Diff(t.Context(), on(t, server, c.source), on(t, server, c.target), schemasync.Options{})
		must(t, err)
		if plan.InSync(false) != c.inSync || plan.InSync(true) != c.allowingExtra {
			t.Errorf("%q against %q: the mismatches are %v", c.source, c.target, plan.Mismatches)
		}
	}
}
