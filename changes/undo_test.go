package changes_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	schemasync "github.com/schemactl/schemactl/sync"
)

const stock = `
	CREATE TABLE items (id integer PRIMARY KEY, name varchar(20), price integer, stock integer);
	CREATE TABLE sales (id integer PRIMARY KEY, item_id integer, FOREIGN KEY (item_id) REFERENCES items (id) ON DELETE CASCADE);
	INSERT INTO items VALUES (1, 'bolt', 1, 10), (2, 'nut', 2, 20);`

// mirrored loads a file that updates item 1, deletes 2 and inserts 3.
func mirrored(d database) (path string) {
	feed := filepath.Join(d.TempDir(), "items.csv")
	must(d.T, os.WriteFile(feed, []byte("id,name,price\n1,bolt,5\n3,cog,3\n"), 0o600))
	return d.logged(schemasync.Options{Mode: dialect.Mirror}, func(options schemasync.Options) error { return d.load(feed, options) })
}

func TestUndoKeepsWhatOthersHaveChanged(t *testing.T) {
	eachEngine(t, func(t *testing.T, create func(string) database) {
		d := create(stock)
		path := mirrored(d)
		d.exec("UPDATE items SET stock = 9 WHERE id = 1; INSERT INTO items VALUES (4, 'pin', 4, 40)")
		for range 2 {
			must(t, d.undo(path))
			same(t, "items", d.dump("items"), []string{"1 bolt 1 9", "2 nut 2 20", "4 pin 4 40"})
		}
	})
}

func TestUndoIsRefusedWhereRowsChangedAgain(t *testing.T) {
	eachEngine(t, func(t *testing.T, create func(string) database) {
		for change, want := range map[string]string{
			"UPDATE items SET price = 6 WHERE id = 1":     "price",
			"UPDATE items SET stock = 1 WHERE id = 3":     "stock",
			"DELETE FROM items WHERE id = 1":              "id=1",
			"INSERT INTO items VALUES (2, 'other', 2, 2)": "id=2",
			"INSERT INTO sales VALUES (1, 3)":             "sales",
		} {
			d := create(stock)
			path := mirrored(d)
			d.exec(change)
			before := d.dump("items", "sales")
			if err := d.undo(path); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("after %s: got %v, want an error with %q", change, err, want)
			}
			same(t, change, d.dump("items", "sales"), before)
		}
	})
}

func TestVersion1Opens(t *testing.T) {
	eachEngine(t, func(t *testing.T, create func(string) database) {
		d := create(stock)
		mirrored(d)
		must(t, d.undo("testdata/version1.jsonl"))
		same(t, "items", d.dump("items"), []string{"1 bolt 1 10", "2 nut 2 20"})
	})
}
