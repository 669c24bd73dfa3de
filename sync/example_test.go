package sync_test

import (
	"context"
	"fmt"
	"log"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// plants is a source with one table, and a row for each name.
func plants(names ...string) dialect.Static {
	sheet := dialect.Sheet{Table: schema.Name{Name: "plants"}, Columns: []string{"id", "name"}}
	for i, name := range names {
		sheet.Rows = append(sheet.Rows, []row.Value{row.NewInt(int64(i + 1)), row.NewText(name)})
	}
	return dialect.Static{Sheets: []dialect.Sheet{sheet}, Schema: &schema.Schema{Tables: []schema.Table{{
		Name: "plants", PrimaryKey: []string{"id"},
		Columns: []schema.Column{
			{Name: "id", Type: schema.Type{Kind: schema.BigInt}},
			{Name: "name", Type: schema.Type{Kind: schema.String, Length: 6}},
		},
	}}}}
}

func ExampleLoad() {
	ctx := context.Background()
	db, err := sqlite.Memory()
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	for _, source := range []dialect.Source{plants("fern"), plants("ivy", "moss"), plants("lavender")} {
		result, err := schemasync.Load(ctx, source, db, schemasync.Options{})
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(result.Plan.Changes, "inserted", result.Tables[0].Inserted, "updated", result.Tables[0].Updated)
	}
	// Output:
	// [create table plants] inserted 1 updated 0
	// [] inserted 1 updated 1
	// plants row 1 (name): "lavender" is 8 characters long, more than string(6) holds
}

// store is a backend of one's own: it keeps a schema, and appends rows.
type store struct {
	schema *schema.Schema
	rows   [][]row.Value
}

func (s *store) Inspect(context.Context) (*schema.Schema, error) { return s.schema.Clone(), nil }

func (s *store) Apply(_ context.Context, statement dialect.Statement) error {
	for _, change := range statement.Changes {
		s.schema.Apply(change, nil)
	}
	return nil
}

func (s *store) Load(ctx context.Context, load *dialect.Load) ([]dialect.Counts, error) {
	counts := make([]dialect.Counts, len(load.Tables))
	for i, table := range load.Tables {
		rows, err := table.Open(ctx)
		if err != nil {
			return nil, err
		}
		err = row.Each(rows, func(batch *row.Batch) error {
			for r := range batch.Len() {
				s.rows = append(s.rows, append([]row.Value{}, batch.Row(r)...))
			}
			counts[i].Inserted += int64(batch.Len())
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// A backend needs only Inspect, Apply and Load. Without transactions its rows
// are checked before anything is written, and the result is not atomic.
func Example_customBackend() {
	backend := &store{schema: &schema.Schema{}}
	result, err := schemasync.Load(context.Background(), plants("fern", "moss"), backend, schemasync.Options{Mode: dialect.Append})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(backend.schema.Tables[0].Name, backend.rows, "atomic:", result.Atomic)
	// Output: plants [[1 fern] [2 moss]] atomic: false
}

// atomicStore works on a copy, which replaces the original on commit.
type atomicStore struct{ store }

func (s *atomicStore) Begin(context.Context, dialect.Access) (dialect.Tx, error) {
	return &storeTx{store{s.schema.Clone(), s.rows[:len(s.rows):len(s.rows)]}, &s.store}, nil
}

type storeTx struct {
	store
	original *store
}

func (tx *storeTx) Commit(context.Context) error { *tx.original = tx.store; return nil }
func (*storeTx) Rollback() error                 { return nil }

func (*storeTx) Rows(context.Context, *schema.Schema) (*dialect.Contents, error) {
	return &dialect.Contents{}, nil
}

// With Begin, a backend is atomic.
func Example_transactionalBackend() {
	ctx, backend := context.Background(), &atomicStore{store{schema: &schema.Schema{}}}
	_, err := schemasync.Load(ctx, plants("fern", "lavender"), backend, schemasync.Options{})
	fmt.Println(err)
	fmt.Println(len(backend.schema.Tables), "tables")

	result, err := schemasync.Load(ctx, plants("fern"), backend, schemasync.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(backend.rows, "atomic:", result.Atomic)
	// Output:
	// plants row 2 (name): "lavender" is 8 characters long, more than string(6) holds
	// 0 tables
	// [[1 fern]] atomic: true
}
