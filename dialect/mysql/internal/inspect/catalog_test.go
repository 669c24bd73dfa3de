package inspect

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/internal/testdb"
)

// Among many tables the plain ones are read from information_schema, and must
// come out as they do from SHOW CREATE TABLE.
func TestBothWaysOfReadingAgree(t *testing.T) {
	t.Parallel()
	server := testdb.First(t, testdb.MySQL)
	url := server.Database(t)
	large, err := os.ReadFile("../../testdata/large.sql")
	if err != nil {
		t.Fatal(err)
	}
	script := string(large) + `CREATE TABLE plain (a int, b int unsigned AUTO_INCREMENT COMMENT 'it''s \\',
		c varchar(9) COLLATE latin1_bin NOT NULL DEFAULT 'NULL',
		d datetime(3) DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3), e enum('a''b','c\\d') DEFAULT 'c\\d',
		f decimal(5,2) DEFAULT 1.5,
		g boolean DEFAULT true, h timestamp NULL DEFAULT '2031-01-01', i set('x','y') DEFAULT '', j json, k float DEFAULT 0.1,
		l varchar(30) DEFAULT 'CURRENT_TIMESTAMP',
		m int(5) zerofill DEFAULT 7, up_a int, up_b int unsigned, PRIMARY KEY (b, a), UNIQUE KEY u (c DESC, a) COMMENT 'x',
		FOREIGN KEY (up_b, up_a) REFERENCES plain (b, a) ON DELETE SET NULL ON UPDATE RESTRICT) COMMENT 'one''s' CHARSET utf8mb4;`
	for i, odd := range []string{
		"varbinary(3) DEFAULT x'00ff'", "bit(3) DEFAULT 5", "int DEFAULT (1 + 1)", "int INVISIBLE, b int",
		"int AS (1)", "int CHECK (a > 0)", "point SRID 0",
		"enum('😀') CHARSET utf8mb4", "char(1) CHARSET utf8mb4 DEFAULT '😀'", "int, KEY (a) INVISIBLE",
		"text, KEY (a(3))", "text, FULLTEXT (a)",
		"int, KEY ((a + 1))", "int, PRIMARY KEY (a DESC)", "int PRIMARY KEY COLUMN_FORMAT DEFAULT",
	} {
		script += "CREATE TABLE odd_" + string(rune('a'+i)) + " (a " + odd + ");"
	}
	for i := range manyTables {
		script += fmt.Sprintf("CREATE TABLE more_%d (a int) ENGINE = MEMORY;", i)
	}
	client := server.Client(url)
	client.Stdin = strings.NewReader(script)
	if output, err := client.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	address, err := conn.ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	pool, err := conn.Open(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	session, err := pool.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Release()
	rough, err := Read(t.Context(), session, nil)
	if err != nil || !rough.IsRough() {
		t.Fatalf("the catalog was not used: %v", err)
	}
	all := map[string]bool{}
	for _, table := range rough.Schema.Tables {
		all[table.Name] = true
	}
	exact, err := Read(t.Context(), session, all)
	if err != nil {
		t.Fatal(err)
	}
	if difference := cmp.Diff(exact.Schema, rough.Schema); difference != "" {
		t.Error(difference)
	}
}
