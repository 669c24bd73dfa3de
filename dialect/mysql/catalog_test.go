package mysql

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
)

// Among many tables the plain ones are read from information_schema, and must
// come out as they do from SHOW CREATE TABLE.
func TestBothWaysOfReadingAgree(t *testing.T) {
	t.Parallel()
	server := testdb.First(t, testdb.MySQL)
	url := server.Database(t)
	large, err := os.ReadFile("testdata/large.sql")
	if err != nil {
		t.Fatal(err)
	}
	script := string(large) + `CREATE TABLE plain (a int, b int unsigned AUTO_INCREMENT COMMENT 'it''s \\', c varchar(9) COLLATE latin1_bin NOT NULL DEFAULT 'NULL',
		d datetime(3) DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3), e enum('a''b','c\\d') DEFAULT 'c\\d', f decimal(5,2) DEFAULT 1.5,
		g boolean DEFAULT true, h timestamp NULL DEFAULT '2031-01-01', i set('x','y') DEFAULT '', j json, k float DEFAULT 0.1, l varchar(30) DEFAULT 'CURRENT_TIMESTAMP',
		m int(5) zerofill DEFAULT 7, up_a int, up_b int unsigned, PRIMARY KEY (b, a), UNIQUE KEY u (c DESC, a) COMMENT 'x',
		FOREIGN KEY (up_b, up_a) REFERENCES plain (b, a) ON DELETE SET NULL ON UPDATE RESTRICT) COMMENT 'one''s' CHARSET utf8mb4;`
	for i, odd := range []string{
		"varbinary(3) DEFAULT x'00ff'", "bit(3) DEFAULT 5", "int DEFAULT (1 + 1)", "int INVISIBLE, b int", "int AS (1)", "int CHECK (a > 0)", "point SRID 0",
		"enum('😀') CHARSET utf8mb4", "char(1) CHARSET utf8mb4 DEFAULT '😀'", "int, KEY (a) INVISIBLE", "text, KEY (a(3))", "text, FULLTEXT (a)",
		"int, KEY ((a + 1))", "int, PRIMARY KEY (a DESC)", "int PRIMARY KEY COLUMN_FORMAT DEFAULT",
	} {
		script += "CREATE TABLE odd_" + string(rune('a'+i)) + " (a " + odd + ");"
	}
	client := server.Client(url)
	client.Stdin = strings.NewReader(script)
	if output, err := client.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	db, err := Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	session, err := db.begin(t.Context(), dialect.ReadOnly)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = session.Rollback() }()
	var both [2]*inspection
	for i, most := range []int{manyTables, 0} {
		if both[i], err = inspect(t.Context(), session, most); err != nil {
			t.Fatal(err)
		}
		both[i].schema.Sort()
	}
	if difference := cmp.Diff(both[0].schema, both[1].schema); difference != "" {
		t.Error(difference)
	}

	in := &inspection{server: db.server, tx: session, schema: both[0].schema}
	rest, err := in.readPlainTables(t.Context(), []listedTable{{name: "plain", engine: "InnoDB", collation: "utf8mb4_0900_ai_ci"}})
	if err != nil || len(rest) > 0 {
		t.Errorf("the plain table was not read as one: %v", err)
	}
}
