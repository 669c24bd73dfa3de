package sync_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

const validatedSchema = `__schema:
- {type: table, name: shops, properties: {primary_key: [id]}}
- {type: column, name: shops.id, properties: {type: integer, nullable: false, %s}}
- {type: column, name: shops.code, properties: {%s}}
- {type: column, name: shops.size, properties: {type: integer}}
- {type: index, name: shops.by_code, properties: {type: unique, columns: [%s]}}
- {type: table, name: sales, properties: {}}
- {type: column, name: sales.shop, properties: {type: integer, %s}}
- {type: column, name: sales.amount, properties: {type: integer, nullable: false}}
- {type: foreign_key, name: sales.of_shop, properties: {local_columns: [shop], foreign_table: shops, foreign_columns: [id]}}
%s
`

// randomWorkbook has few rows and fewer values, so that about half break a constraint.
func randomWorkbook(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var text strings.Builder
	fmt.Fprintf(&text, validatedSchema, pick("", "auto_increment: true"),
		pick("type: text", "type: text", "type: text, collation: NOCASE", "type: decimal", "type: text, nullable: false, default: '1'"),
		pick("code", "code, size"), pick("", "", "nullable: false, default: 7"),
		pick("", "", "- {type: check, name: sales.positive, properties: {expression: amount > 0}}"))
	text.WriteString("shops:\n")
	for id := range 2 {
		own := fmt.Sprint(id + 1)
		fmt.Fprintf(&text, "- {id: %s, code: %s, size: %s}\n",
			pick(own, own, own, own, own, own, "1", "null"),
			pick("'1'", "'1.0'", "'1e1'", "'1E1'", "'2'", "null"), pick("1", "1", "2", "null"))
	}
	fmt.Fprintf(&text, "sales:\n- {shop: %s, amount: %s}\n", pick("1", "2", "1", "2", "3", "null"), pick("1", "2", "3", "4", "-1", "x"))
	return text.String()
}

// Asking for a digest gives every row to the engine, which is the judge.
func TestValidateFindsWhatTheEngineDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := filepath.Join(t.TempDir(), "book.yaml")
	outcome := func(options schemasync.Options) string {
		book, err := spreadsheetdb.Open(path, spreadsheetdb.Options{})
		must(t, err)
		defer book.Close()
		scratch, err := location.Scratch()
		must(t, err)
		defer scratch.Close()
		result, err := schemasync.Validate(t.Context(), book, scratch, options)
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint("good: ", result.Tables[0].Inserted, result.Tables[1].Inserted)
	}
	const count = 200
	good := 0
	for range count {
		text := randomWorkbook(random)
		must(t, os.WriteFile(path, []byte(text), 0o666))
		got, want := outcome(schemasync.Options{}), outcome(schemasync.Options{Digest: true})
		if got != want {
			t.Fatalf("got %s\nwant %s\nfor\n%s", got, want, text)
		}
		if got == "good: 2 1" {
			good++
		}
	}
	if good < count/10 || good > count*9/10 {
		t.Errorf("%d of %d workbooks are good, so one side is hardly tested; the last gave %s", good, count, outcome(schemasync.Options{}))
	}
}
