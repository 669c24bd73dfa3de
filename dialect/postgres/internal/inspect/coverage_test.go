package inspect

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
)

// TestEveryCatalogColumnHasAFate fails on a new server until each column that it adds is understood.
func TestEveryCatalogColumnHasAFate(t *testing.T) {
	fates := readFates(t)
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		columns, err := testdb.SQL(t, server.URL).QueryContext(t.Context(), `SELECT relname, attname FROM pg_class c
			JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND attname <> 'oid'
			WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind = 'r'`)
		if err != nil {
			t.Fatal(err)
		}
		defer columns.Close()
		count := 0
		for ; columns.Next(); count++ {
			var table, column string
			if err := columns.Scan(&table, &column); err != nil {
				t.Fatal(err)
			}
			if !fates[table+"."+column] && !fates[table+".*"] {
				t.Errorf("testdata/catalog.txt does not say what becomes of %s.%s", table, column)
			}
		}
		if err := columns.Err(); err != nil || count < 500 {
			t.Errorf("the catalog has %d columns: %v", count, err)
		}
	}, testdb.Postgres)
}

// readFates also makes sure that inspection reads what the file says it does.
func readFates(t *testing.T) map[string]bool {
	text, err := os.ReadFile("testdata/catalog.txt")
	if err != nil {
		t.Fatal(err)
	}
	n := &inspection{}
	read := map[string]bool{}
	for _, s := range slices.Concat(n.usualSteps(), n.rareSteps()) {
		for _, word := range regexp.MustCompile(`\w+`).FindAllString(s.query, -1) {
			read[word] = true
		}
	}
	fates := map[string]bool{}
	var tables []string
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "pg_") {
			tables = strings.Fields(line)
		}
		fate, list, _ := strings.Cut(line, ": ")
		if !strings.HasPrefix(line, "  ") {
			continue
		}
		columns := strings.Fields(list)
		needed := columns
		if _, function, found := strings.Cut(fate, "ed by "); found {
			needed = []string{function}
		}
		if strings.HasPrefix(fate, "  irrelevant, ") {
			needed = nil
		}
		for _, word := range needed {
			if !read[word] {
				t.Errorf("%s: no query of the inspection reads %s", tables, word)
			}
		}
		for _, table := range tables {
			for _, column := range columns {
				fates[table+"."+column] = true
			}
		}
	}
	return fates
}
