package sync_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func TestAChainOfRejectsTakesNoPassForEachLevel(t *testing.T) {
	const depth = 70
	node := func(id, parent int, size row.Value) []row.Value {
		return []row.Value{row.NewInt(int64(id)), row.NewInt(int64(parent)), size}
	}
	one := row.NewInt(1)
	// 1 has a bad cell and starts a chain. 100 is bad too, but is stored, so its child stays. 200 and 201 are a sound loop.
	rows := [][]row.Value{
		node(1, 100, row.NewText("x")), node(100, 999, one), node(101, 100, one), node(200, 201, one), node(201, 200, one),
	}
	for id := 2; id <= depth; id++ {
		rows = append(rows, node(id, id-1, one))
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(rows), func(a, b int) { rows[a], rows[b] = rows[b], rows[a] })
	into(t, func(t *testing.T, db *database) {
		db.exec("CREATE TABLE t (id bigint PRIMARY KEY, parent bigint, size int, FOREIGN KEY (parent) REFERENCES t (id))")
		db.exec("INSERT INTO t VALUES (100, NULL, 1)")
		passes := 0
		count := func(_ context.Context, _ *schema.Schema, contents *dialect.Contents) error {
			for _, table := range contents.Tables {
				open := table.Open
				table.Open = func(ctx context.Context) (row.Reader, error) {
					passes++
					return open(ctx)
				}
			}
			return nil
		}
		source := compose.Map(sheetOf([]string{"id", "parent", "size"}, rows...), compose.Mapping{Contents: count})
		reasons := map[int64]string{}
		reject := func(r schemasync.Rejected) error {
			for _, problem := range r.Problems {
				reasons[r.Values[0].Int()] += problem.Message
			}
			return nil
		}
		must(t, db.load(source, schemasync.Options{NoSync: true, Reject: reject, MaxRejects: depth + 1}))
		db.expect("SELECT id FROM t ORDER BY id", "100", "101", "200", "201")
		for id := int64(2); id <= depth; id++ {
			if want := fmt.Sprint("no row in t has id ", id-1); reasons[id] != want {
				t.Errorf("row %d is rejected with %q, want %q", id, reasons[id], want)
			}
		}
		if passes > 4 || len(reasons) != depth+1 {
			t.Errorf("%d passes rejected %d rows, want at most 4 and %d", passes, len(reasons), depth+1)
		}
	})
}
