package infer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// proposeFor takes CSV files by their tables, with a space between their lines.
// It checks that the files load under the proposal.
func proposeFor(t *testing.T, files map[string]string) *Proposal {
	t.Helper()
	folder := t.TempDir()
	for table, text := range files {
		must(t, os.WriteFile(filepath.Join(folder, table+".csv"), []byte(strings.ReplaceAll(text, " ", "\n")+"\n"), 0o600))
	}
	return proposeIn(t, folder)
}

func proposeIn(t *testing.T, folder string) *Proposal {
	t.Helper()
	book, err := spreadsheetdb.Open(folder, spreadsheetdb.Options{})
	must(t, err)
	defer book.Close()
	proposal, err := Propose(t.Context(), book, Options{})
	must(t, err)

	var text strings.Builder
	must(t, spreadsheetdb.WriteSchema(&text, proposal.Schema, proposal.Remark))
	written, err := spreadsheetdb.OpenReader("schema.yaml", strings.NewReader(text.String()), spreadsheetdb.Options{})
	must(t, err)
	defer written.Close()
	db, err := sqlite.Memory()
	must(t, err)
	defer db.Close()
	_, err = schemasync.Load(t.Context(), book, db, schemasync.Options{Schema: written})
	must(t, err)
	return proposal
}

func keysOf(s *schema.Schema) (keys []string) {
	for _, table := range s.Tables {
		if len(table.PrimaryKey) > 0 {
			keys = append(keys, fmt.Sprint(table.Name, " key ", table.PrimaryKey))
		}
		for _, index := range table.Indexes {
			if index.Type == schema.Unique {
				keys = append(keys, fmt.Sprint(table.Name, " unique ", index.Columns()))
			}
		}
		for _, key := range table.ForeignKeys {
			keys = append(keys, fmt.Sprint(table.Name, " ", key.Columns, " ", key.Parent))
		}
	}
	slices.Sort(keys)
	return keys
}

func expectKeys(t *testing.T, s *schema.Schema, want ...string) {
	t.Helper()
	slices.Sort(want)
	if got := keysOf(s); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestKeysAreFoundFromNamesAndRows(t *testing.T) {
	proposal := proposeFor(t, map[string]string{
		"Customers":           "CustomerID,Email,Town A,a@x,Oslo B,b@x,Rome C,c@x,Oslo D,d@x,Bern E,e@x,Graz",
		"Employees":           "EmployeeID,Name,ReportsTo 1,Ann, 2,Bob,1 3,Cy,1",
		"Shippers":            "ShipperID,Name 1,Fast 2,Slow",
		"categories":          "id,parent_id,name 1,,all 2,1,tea",
		"Products":            "ProductCode,category_id,Price P-1,2,9.5 P-2,2,1200.25",
		"Orders":              "OrderID,CustomerID,SalesRepId,ShipVia,Quantity 1,A,1,2,2 2,A,2,1,3 3,B,2,1,1",
		"Order Details":       "OrderID,ProductCode,Quantity 1,P-1,1 1,P-2,2 2,P-1,3",
		"returns":             "return_no,OrderID,ProductCode 7,1,P-2 8,1,P-2",
		"Territories":         "TerritoryID,Name 01581,West 98004,East",
		"EmployeeTerritories": "EmployeeID,TerritoryID 1,98004",
		"CustomerTypes":       "CustomerTypeID,Description",
	})
	expectKeys(t, proposal.Schema,
		"Customers key [CustomerID]", "Customers unique [Email]",
		"Employees key [EmployeeID]", "Employees [ReportsTo] Employees", "Shippers key [ShipperID]",
		"categories key [id]", "categories [parent_id] categories", "Products key [ProductCode]", "Products [category_id] categories",
		"Orders key [OrderID]", "Orders [CustomerID] Customers", "Orders [SalesRepId] Employees", "Orders [ShipVia] Shippers",
		"Order Details key [OrderID ProductCode]", "Order Details [OrderID] Orders", "Order Details [ProductCode] Products",
		"returns key [return_no]", "returns [OrderID] Orders", "returns [ProductCode] Products",
		"returns [OrderID ProductCode] Order Details",
		"Territories key [TerritoryID]", "EmployeeTerritories key [EmployeeID TerritoryID]",
		"EmployeeTerritories [EmployeeID] Employees", "EmployeeTerritories [TerritoryID] Territories",
		"CustomerTypes key [CustomerTypeID]")

	column := func(table, name string) string {
		c := proposal.Schema.Table(schema.Name{Name: table}).Column(name)
		return fmt.Sprint(c.Type, " ", c.Nullable, " ", proposal.Remark(schema.Name{Name: table}, name))
	}
	for got, want := range map[string]string{
		column("Products", "Price"):                  "decimal(12,2) false ",
		column("Employees", "ReportsTo"):             "bigint true Blank in 1 of 3 rows.",
		column("EmployeeTerritories", "TerritoryID"): "text false ",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNoKeyIsFalse(t *testing.T) {
	proposal := proposeFor(t, map[string]string{
		"customers": "id,name,number 1,Ann,10 2,Bob,20 3,Cy,30",
		// Each column is unique, and fits into the customers' ids.
		"visits":   "customer_id,rating,guests 1,2,3 2,3,1",
		"payments": "id,customer_id 1,1 1,2 2,9",
		"notes":    "text,number a,1 b,2",
	})
	expectKeys(t, proposal.Schema, "customers key [id]", "visits [customer_id] customers")
	want := "Not a foreign key: customers lacks 1 of its 3 different values."
	if got := proposal.Remark(schema.Name{Name: "payments"}, "customer_id"); got != want {
		t.Errorf("the remark is %q", got)
	}
}

func TestChinookGetsItsOwnKeysBack(t *testing.T) {
	db, err := sqlite.Open(filepath.Join(testdb.Corpus(t), "chinook", "chinook.sqlite"))
	must(t, err)
	defer db.Close()
	declared, err := db.Inspect(t.Context())
	must(t, err)
	folder := filepath.Join(t.TempDir(), "chinook")
	_, err = spreadsheetdb.Export(t.Context(), db, folder, spreadsheetdb.ExportOptions{NoRecord: true})
	must(t, err)
	must(t, os.Remove(filepath.Join(folder, "__schema.csv")))
	expectKeys(t, proposeIn(t, folder).Schema, append(keysOf(declared), "Customer unique [Email]", "Employee unique [Email]")...)
}
