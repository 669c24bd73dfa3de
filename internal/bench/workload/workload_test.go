package workload

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/xuri/excelize/v2"
)

func written(t *testing.T, d Dataset, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := d.Write(path); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSeedDecidesTheBytes(t *testing.T) {
	content := func(seed uint64) []byte {
		data, err := os.ReadFile(written(t, Shop(50, seed), "shop.xlsx"))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	if first := content(1); !bytes.Equal(first, content(1)) || bytes.Equal(first, content(2)) {
		t.Error("want the same bytes from one seed, and others from another")
	}
}

func TestVerifyNoticesOneWrongCell(t *testing.T) {
	shop := Shop(300, 1)
	for _, damage := range []string{
		"",
		"DELETE FROM orders WHERE id = 300",
		"UPDATE orders SET total = total + 0.001 WHERE id = 7",
		"UPDATE orders SET gift = NOT gift WHERE id = 7",
		"UPDATE orders SET placed_at = placed_at || '.001' WHERE id = 7",
		"UPDATE orders SET note = '' WHERE note IS NULL",
		"UPDATE orders SET id = -id WHERE id < 3; UPDATE orders SET id = 3 + id WHERE id < 0",
		"UPDATE customers SET zip = zip || ' ' WHERE id = 1",
	} {
		db, err := sql.Open("sqlite", written(t, shop, "shop.sqlite"))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := db.Exec(damage); err != nil {
			t.Fatal(err)
		}
		if err := shop.Verify(db, Exact); (err == nil) != (damage == "") {
			t.Errorf("after %q: got %v", damage, err)
		}
		db.Close()
	}
}

func TestExcelizeReadsTheWorkbook(t *testing.T) {
	d := ManyColumns(3, 1)
	book, err := excelize.OpenFile(written(t, d, "survey.xlsx"), excelize.Options{ShortDatePattern: "yyyy-mm-dd"})
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	table := d.Tables[0]
	rows, err := book.GetRows(table.Name)
	if err != nil || len(rows) != 4 || !slices.Equal(rows[0], table.Header()) {
		t.Fatalf("got %d rows, %v", len(rows), err)
	}
	for cells := range d.Rows(table) {
		rows = rows[1:]
		for i, column := range table.Columns {
			want := map[string]string{"true": "TRUE", "false": "FALSE"}[cells[i]]
			if want == "" {
				want = canonical(column.Kind, cells[i])
			}
			if got := canonical(column.Kind, rows[0][i]); got != want {
				t.Errorf("%s: got %q, want %q", column.Name, got, want)
			}
		}
	}
}
