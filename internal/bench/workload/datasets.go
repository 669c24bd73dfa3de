package workload

import (
	"fmt"
	"math/rand/v2"
	"strconv"
)

var id = Column{Name: "id", Kind: Bigint, value: serial}

func dataset(name string, size int, seed uint64, tables ...Table) Dataset {
	for i := range tables {
		if tables[i].Key == nil {
			tables[i].Key = []string{"id"}
		}
	}
	return Dataset{Name: fmt.Sprintf("%s-%d-seed%d", name, size, seed), Seed: seed, Tables: tables}
}

// Shop is orders, a twentieth as many customers and a two-hundredth as many
// products, with three indexes and two foreign keys.
func Shop(orders int, seed uint64) Dataset {
	customers, products := max(orders/20, 1), max(orders/200, 1)
	return dataset("shop", orders, seed, Table{
		Name: "customers", Count: customers,
		Columns: []Column{
			{Name: "id", Kind: Integer, value: serial},
			{Name: "email", Kind: String, Size: 120, value: numbered("user%d@example.com")},
			{Name: "name", Kind: String, Size: 120, value: words(2)},
			{Name: "zip", Kind: String, Size: 10, value: postcode},
			{Name: "joined", Kind: Date, value: day},
		},
		Indexes: []Index{{Name: "customers_email", Column: "email", Unique: true}},
	}, Table{
		Name: "products", Count: products,
		Columns: []Column{
			{Name: "id", Kind: Integer, value: serial},
			{Name: "sku", Kind: String, Size: 20, value: numbered("SKU-%07d")},
			{Name: "title", Kind: String, Size: 120, value: words(3)},
			{Name: "price", Kind: Decimal, Size: 10, value: money(1000)},
		},
	}, Table{
		Name: "orders", Count: orders,
		Columns: []Column{
			id,
			{Name: "customer_id", Kind: Integer, value: upTo(customers)},
			{Name: "product_id", Kind: Integer, value: upTo(products)},
			{Name: "quantity", Kind: Integer, value: upTo(20)},
			{Name: "total", Kind: Decimal, Size: 12, value: money(10_000)},
			{Name: "weight", Kind: Float, value: weight},
			{Name: "status", Kind: String, Size: 16, value: oneOf("new", "paid", "packed", "shipped", "returned")},
			{Name: "gift", Kind: Boolean, value: rarelyTrue},
			{Name: "placed_at", Kind: Datetime, value: moment},
			{Name: "note", Kind: Text, Nullable: true, value: remark},
		},
		Indexes: []Index{{Name: "orders_customer", Column: "customer_id"}, {Name: "orders_product", Column: "product_id"}},
		References: []Reference{
			{Name: "orders_customer_fk", Column: "customer_id", Parent: "customers"},
			{Name: "orders_product_fk", Column: "product_id", Parent: "products"},
		},
	})
}

// Wide is empty tables of 15 columns, each with two indexes and a foreign key
// to one of the 30 before it. In the second version, one table in ten has a
// further column with an index, both named after [Added].
func Wide(count, version int, seed uint64) Dataset {
	types := []Column{
		{Kind: Integer}, {Kind: Bigint}, {Kind: String, Size: 40}, {Kind: String, Size: 255},
		{Kind: Text}, {Kind: Decimal, Size: 12}, {Kind: Date}, {Kind: Boolean},
	}
	r := rand.New(rand.NewPCG(seed, 0))
	tables := make([]Table, count)
	for i := range tables {
		t := &tables[i]
		t.Name = fmt.Sprintf("%s_%05d", vocabulary[i%plainWords], i)
		t.Columns = []Column{id, {Name: "code", Kind: String, Size: 40}, {Name: "parent_id", Kind: Bigint, Nullable: true}}
		for c := range 12 {
			column := types[r.IntN(len(types))]
			column.Name = "c" + strconv.Itoa(c)
			column.Nullable = r.IntN(2) == 0
			t.Columns = append(t.Columns, column)
		}
		t.Indexes = []Index{{Name: t.Name + "_code", Column: "code", Unique: true}, {Name: t.Name + "_parent", Column: "parent_id"}}
		if i > 0 {
			t.References = []Reference{{Name: t.Name + "_fk", Column: "parent_id", Parent: tables[i-1-r.IntN(min(i, 30))].Name}}
		}
		if version == 2 && i%10 == 0 {
			t.Columns = append(t.Columns, Column{Name: Added, Kind: String, Size: 40, Nullable: true})
			t.Indexes = append(t.Indexes, Index{Name: t.Name + "_" + Added, Column: Added})
		}
	}
	return dataset("wide"+strconv.Itoa(version), count, seed, tables...)
}

// Added is the column that the second version of [Wide] adds.
const Added = "added"

// mixed returns columns of six kinds in turn.
func mixed(count int) []Column {
	types := []Column{
		{Kind: Integer, value: upTo(100_000)},
		{Kind: Decimal, Size: 12, value: money(10_000)},
		{Kind: Float, value: weight},
		{Kind: Date, value: day},
		{Kind: Boolean, value: rarelyTrue},
		{Kind: String, Size: 20, value: words(2)},
	}
	columns := make([]Column, count)
	for i := range columns {
		columns[i] = types[i%len(types)]
		columns[i].Name = "c" + strconv.Itoa(i)
	}
	return columns
}

// ManyColumns is one table of 300 columns.
func ManyColumns(rows int, seed uint64) Dataset {
	return dataset("columns", rows, seed, Table{Name: "survey", Count: rows, Columns: append([]Column{id}, mixed(299)...)})
}

// LongText is one table with about 8 KB of text, in ten lines, in each row.
func LongText(rows int, seed uint64) Dataset {
	return dataset("text", rows, seed, Table{Name: "articles", Count: rows, Columns: []Column{
		id, {Name: "title", Kind: String, Size: 120, value: words(6)}, {Name: "body", Kind: Text, value: paragraphs(10)},
	}})
}

// UUIDKeys is one table whose keys are UUIDs in random order.
func UUIDKeys(rows int, seed uint64) Dataset {
	key := Column{Name: "id", Kind: UUID, value: randomUUID}
	return dataset("uuid", rows, seed, Table{Name: "events", Count: rows, Columns: append([]Column{key}, mixed(6)...)})
}

// CompositeKeys is one table keyed by a text and two integers, not in key order.
func CompositeKeys(rows int, seed uint64) Dataset {
	key := []Column{
		{Name: "region", Kind: String, Size: 20, value: oneOf(vocabulary[:plainWords]...)},
		{Name: "invoice", Kind: Integer, value: func(_ *rand.Rand, n int) string { return strconv.Itoa(n / 8) }},
		{Name: "item", Kind: Integer, value: func(_ *rand.Rand, n int) string { return strconv.Itoa(n % 8) }},
	}
	return dataset("composite", rows, seed, Table{
		Name: "invoice_items", Count: rows, Key: []string{"region", "invoice", "item"}, Columns: append(key, mixed(6)...),
	})
}

// DistinctStrings is one table with four text columns in which no value repeats.
func DistinctStrings(rows int, seed uint64) Dataset {
	columns := []Column{id}
	for i := range 4 {
		columns = append(columns, Column{Name: "s" + strconv.Itoa(i), Kind: String, Size: 60, value: distinct})
	}
	return dataset("distinct", rows, seed, Table{Name: "labels", Count: rows, Columns: columns})
}

// ManySheets is tables of 40 rows each.
func ManySheets(count int, seed uint64) Dataset {
	tables := make([]Table, count)
	for i := range tables {
		tables[i] = Table{Name: fmt.Sprintf("sheet_%04d", i), Count: 40, Columns: append([]Column{id}, mixed(6)...)}
	}
	return dataset("sheets", count, seed, tables...)
}

// Transformed returns shop as it is after the benchmark's three steps on
// orders: status is renamed to state, returns of a single item are dropped, and
// parcels is computed from quantity. The filter drops only 1% of the rows, so
// that it does not pay for the steps.
func Transformed(shop Dataset) Dataset {
	const quantity, status = 3, 6
	orders := shop.Tables[2]
	orders.Columns = append(orders.Columns[:len(orders.Columns):len(orders.Columns)],
		Column{Name: "parcels", Kind: Bigint, value: serial})
	orders.Columns[status].Name = "state"
	orders.edit = func(_ int, cells []string) bool {
		items, _ := strconv.Atoi(cells[quantity])
		cells[len(cells)-1] = strconv.Itoa(items*2 + 1)
		return cells[status] != "returned" || items > 1
	}
	shop.Name += "-transformed"
	shop.Tables = []Table{shop.Tables[0], shop.Tables[1], orders}
	return shop
}
