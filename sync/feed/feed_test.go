package feed_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/feed"
	"github.com/schemactl/schemactl/sync/reconcile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stock is a table with a key, a unique code and a small number.
func stock() *schema.Schema {
	return &schema.Schema{Tables: []schema.Table{{
		Name: "stock", PrimaryKey: []string{"id"},
		Indexes: []schema.Index{{Type: schema.Unique, Parts: schema.PartsOf("code")}},
		Columns: []schema.Column{
			{Name: "id", Type: schema.Type{Kind: schema.BigInt}},
			{Name: "code", Type: schema.Type{Kind: schema.Text}},
			{Name: "qty", Type: schema.Type{Kind: schema.SmallInt}, Nullable: true},
		},
	}}}
}

// sheet takes a header and rows, with commas between their cells.
func sheet(header string, lines ...string) dialect.Static {
	rows := make([][]row.Value, len(lines))
	for i, line := range lines {
		for cell := range strings.SplitSeq(line, ",") {
			value := row.NewText(cell)
			if cell == "" {
				value = row.Value{}
			}
			rows[i] = append(rows[i], value)
		}
	}
	return dialect.Static{Sheets: []dialect.Sheet{{Table: schema.Name{Name: "stock"}, Columns: strings.Split(header, ","), Rows: rows}}}
}

func into(stored *schema.Schema) feed.Target {
	return feed.Target{Result: reconcile.Unchanged(reconcile.Target{Stored: stored}, reconcile.Options{})}
}

func newFeed(t *testing.T, source dialect.Source, options feed.Options) *feed.Feed {
	t.Helper()
	f, err := feed.New(t.Context(), feed.Source{Source: source, Described: stock()}, into(stock()), options)
	must(t, err)
	return f
}

func read(t *testing.T, open dialect.Opener) (rows string, err error) {
	err = compose.Each(t.Context(), open, func(batch *row.Batch) error {
		for i := range batch.Len() {
			rows += fmt.Sprint(batch.Row(i))
		}
		return nil
	})
	return rows, err
}

func TestTheKeyIsTheFirstThatTheSourceHas(t *testing.T) {
	for header, want := range map[string]string{"id,code": "[id]", "code,qty": "[code]", "qty": "[]"} {
		if got := fmt.Sprint(newFeed(t, sheet(header), feed.Options{}).Tables[0].Load.Key); got != want {
			t.Errorf("the key of %s is %s", header, got)
		}
	}
	options := feed.Options{Keys: map[string][]string{"STOCK": {"Code"}}, Modes: map[string]dialect.Mode{"stock": dialect.Skip}}
	if load := newFeed(t, sheet("id,code"), options).Tables[0].Load; fmt.Sprint(load.Key) != "[code]" || load.Mode != dialect.Skip {
		t.Errorf("the key is %v and the mode %s", load.Key, load.Mode)
	}
}

func TestAStrictPassStopsAtABadCellAndALenientOneFindsThemAll(t *testing.T) {
	f := newFeed(t, sheet("id,code,qty", "1,a,5", "2,,6", "3,c,99999"), feed.Options{})
	strict := f.NewPass(feed.PassOptions{})
	if _, err := strict.Drain(t.Context()); !errors.Is(err, dialect.ErrRejected) || strict.Problems.Total != 1 {
		t.Errorf("got %v, with %d problems", err, strict.Problems.Total)
	}
	lenient := f.NewPass(feed.PassOptions{Lenient: true})
	rows, err := read(t, lenient.Load(nil).Tables[0].Open)
	must(t, err)
	want := "stock row 2 (code): a value is required\nstock row 3 (qty): \"99999\" is out of range for smallint"
	if rows != "[1 a 5][2  6][3 c ]" || lenient.Problems.Error() != want {
		t.Errorf("got %s, and\n%v", rows, &lenient.Problems)
	}
}

func TestRejectedRowsAreLeftOutCountedAndSparedByAMirror(t *testing.T) {
	f := newFeed(t, sheet("id,code,qty", "1,a,5", "2,b,x"), feed.Options{Mode: dialect.Mirror})
	find := func(rejects *feed.Rejects) error {
		t.Cleanup(rejects.Close)
		first := f.NewPass(feed.PassOptions{Lenient: true, Rejects: rejects})
		first.FindRejects(t.Context())
		_, err := first.Drain(t.Context())
		must(t, err)
		return rejects.LeaveOut(&first.Problems)
	}
	if err := find(feed.NewRejects(0, 0)); err == nil || !strings.Contains(err.Error(), "--max-rejects") {
		t.Errorf("past the limit: %v", err)
	}
	rejects := feed.NewRejects(1, 0)
	must(t, find(rejects))

	pass := f.NewPass(feed.PassOptions{Rejects: rejects})
	load := pass.Load(nil).Tables[0]
	rows, err := read(t, load.Open)
	must(t, err)
	spared, err := read(t, load.Spare)
	must(t, err)
	var rejected []feed.Rejected
	must(t, pass.EachRejected(t.Context(), func(r feed.Rejected) error {
		rejected = append(rejected, r)
		return nil
	}))
	if rows != "[1 a 5]" || spared != "[2 b ]" || len(rejected) != 1 || rejected[0].Values[2].Text() != "x" {
		t.Errorf("loaded %s, spared %s, rejected %v", rows, spared, rejected)
	}
	must(t, pass.Account([]dialect.Counts{{Updated: 1, Deleted: 7}}))
	for _, counts := range [][]dialect.Counts{{{}}, {{Inserted: 1, Unchanged: 1}}, nil} {
		if pass.Account(counts) == nil {
			t.Errorf("%v accounts for the rows", counts)
		}
	}
	if f.NewPass(feed.PassOptions{}).Account([]dialect.Counts{{}}) == nil {
		t.Error("rows that nobody read are accounted for")
	}
}

func TestTheDigestFollowsTheValuesAndNotTheirOrderOrSpelling(t *testing.T) {
	digest := func(mode dialect.Mode, lines ...string) string {
		pass := newFeed(t, sheet("id,code,qty", lines...), feed.Options{Mode: mode}).NewPass(feed.PassOptions{Digest: true})
		_, err := pass.Drain(t.Context())
		must(t, err)
		return pass.Digest()
	}
	original := digest("", "1,a,5", "2,b,")
	if digest("", "2,b,", "1,a,5.0") != original {
		t.Error("the same rows have another digest")
	}
	for _, other := range []string{digest("", "1,a,", "2,b,5"), digest("", "1,a,5", "2,b,0"), digest(dialect.Mirror, "1,a,5", "2,b,")} {
		if other == original {
			t.Error("other changes have the same digest")
		}
	}
}

func TestAnExactNameWinsOverASimilarOne(t *testing.T) {
	source := sheet("ID,code,Code", "1,lower,upper")
	own := &schema.Schema{Tables: []schema.Table{{Name: "stock", Columns: []schema.Column{{Name: "ID"}, {Name: "code"}, {Name: "Code"}}}}}
	_, err := feed.New(t.Context(), feed.Source{Source: source, Described: stock(), Own: own}, into(stock()), feed.Options{})
	if err == nil || !strings.Contains(err.Error(), "column stock.Code has no place") || strings.Contains(err.Error(), "stock.ID") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAColumnThatAValueDoesNotFitIsWidened(t *testing.T) {
	described := stock()
	for i := range described.Tables[0].Columns {
		described.Tables[0].Columns[i].Type.Kind = schema.Decimal
		described.Tables[0].Columns[i].Unstated = schema.DataType
	}
	widened, err := newFeed(t, sheet("id,qty", "1,2.5"), feed.Options{}).Widenings(t.Context(), described)
	must(t, err)
	if got := fmt.Sprint(widened); got != "map[{stock qty}:decimal]" {
		t.Errorf("got %s", got)
	}
}
