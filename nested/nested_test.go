package nested_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/nested"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func orders(t *testing.T, text string) dialect.Source {
	t.Helper()
	book, err := spreadsheetdb.OpenReader("orders.json", strings.NewReader(text), spreadsheetdb.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, book.Close()) })
	return nested.Tables(book)
}

func newDatabase(t *testing.T) *sqlite.DB {
	db, err := sqlite.Memory()
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

// contentsOf lists each table with its columns, its foreign key and its rows.
func contentsOf(t *testing.T, db *sqlite.DB) (lines []string) {
	s, err := db.Inspect(t.Context())
	must(t, err)
	contents, err := db.Rows(t.Context(), s)
	must(t, err)
	for _, table := range s.Tables {
		var columns []string
		for _, column := range table.Columns {
			columns = append(columns, column.Name+" "+column.Type.String())
		}
		lines = append(lines, table.Name+": "+strings.Join(columns, ", "))
		for _, key := range table.ForeignKeys {
			lines = append(lines, key.Link())
		}
		must(t, compose.Each(t.Context(), contents.Tables[table.ID()].Open, func(batch *row.Batch) error {
			for i := range batch.Len() {
				lines = append(lines, fmt.Sprint(batch.Row(i)))
			}
			return nil
		}))
	}
	return lines
}

func TestObjectsBecomeColumnsAndListsBecomeTables(t *testing.T) {
	const text = `[
		{"id": 1, "customer_name": "own", "customer": {"name": "Acme", "since": "2031-03-04", "address": {"zip": "01067"}},
		 "lines": [{"sku": "a", "qty": 5, "tags": ["x", "y"]}, {"sku": "b", "qty": 6.5, "position": "top"}], "odd": [1]},
		{"id": 2, "customer": {"name": "Zenith"}, "lines": [], "odd": {"a": 1}},
		{"id": 3, "customer": null, "lines": [{"sku": "c", "tags": ["z"], "extra": {}}]}]`
	db := newDatabase(t)
	for round, options := range []schemasync.Options{{}, {}, {NoSync: true, Mode: dialect.Mirror}} {
		result, err := schemasync.Load(t.Context(), orders(t, text), db, options)
		must(t, err)
		if result.Changed() != (round == 0) || result.Skipped != nil {
			t.Errorf("load %d: %+v", round, result)
		}
	}
	want := []string{
		"orders: id bigint, customer_name text, customer_name_2 text, customer_since date, customer_address_zip text, odd json",
		"[1 own Acme 2031-03-04 01067 [1]]", `[2  Zenith   {"a":1}]`, "[3     ]",
		"orders_lines: order_id bigint, position bigint, sku text, qty decimal, position_2 text, extra json",
		"(order_id) -> orders(id)", "[1 1 a 5  ]", "[1 2 b 6.5 top ]", "[3 1 c   {}]",
		"orders_lines_tags: order_id bigint, line_position bigint, position bigint, value text",
		"(order_id, line_position) -> orders_lines(order_id, position)", "[1 1 1 x]", "[1 1 2 y]", "[3 1 1 z]",
	}
	if got := contentsOf(t, db); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestRecordsWithNoKeyAreNeverOverwritten(t *testing.T) {
	db := newDatabase(t)
	const first, second = `[{"who": "a", "tags": [1]}, {"who": "a", "tags": [1]}]`, `[{"who": "b", "tags": [2, 3]}]`
	for i, text := range []string{first, second, first} {
		result, err := schemasync.Load(t.Context(), orders(t, text), db, schemasync.Options{})
		must(t, err)
		got := fmt.Sprint(result.Tables[0].Inserted, result.Tables[1].Inserted, result.Tables[0].Updated+result.Tables[1].Updated)
		if want := []string{"2 2 0", "1 2 0", "0 0 0"}[i]; got != want {
			t.Errorf("load %d gave %s, want %s", i, got, want)
		}
	}
}

func TestWhatIsNotPlainlyNestedStaysAsItIs(t *testing.T) {
	s, err := orders(t, `[{"id": 1, "twice": {"name": "a", "name": "b"}, "title": "[draft] one"}]`).Inspect(t.Context())
	must(t, err)
	if got := s.Tables[0].ColumnNames(); len(s.Tables) != 1 || !slices.Equal(got, []string{"id", "twice", "title"}) {
		t.Errorf("the columns are %v", got)
	}
}

// Whatever the JSON, each of its strings arrives in some cell.
func FuzzNothingIsLost(f *testing.F) {
	for _, seed := range []string{`{"":{"":"mark"}}`, `[[["mark"]],[]]`, `[{"a":"mark"},{"A":[null]},7]`, `{"a":[{"b":[{}]}],"c":"mark"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !json.Valid([]byte(value)) || strings.Contains(value, `"mark":`) {
			return
		}
		source := orders(t, `[{"id": 1, "v": `+value+`}]`)
		s, err := source.Inspect(t.Context())
		if err != nil {
			return
		}
		contents, err := source.Rows(t.Context(), s)
		must(t, err)
		found := 0
		for _, rows := range contents.Tables {
			must(t, compose.Each(t.Context(), rows.Open, func(batch *row.Batch) error {
				found += strings.Count(fmt.Sprint(batch.Values), "mark")
				return nil
			}))
		}
		if found < strings.Count(value, `"mark"`) {
			t.Errorf("%s gave %d marks", value, found)
		}
	})
}
