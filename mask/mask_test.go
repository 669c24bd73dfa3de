package mask_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/mask"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// column is a source of one table t, with the one unique column c.
type column struct {
	of     schema.Type
	values [][]row.Value
}

func (c column) Inspect(context.Context) (*schema.Schema, error) {
	table := schema.Table{Name: "t", PrimaryKey: []string{"c"}, Columns: []schema.Column{{Name: "c", Type: c.of}}}
	return &schema.Schema{Tables: []schema.Table{table}}, nil
}

func (c column) Rows(context.Context, *schema.Schema) (*dialect.Contents, error) {
	open := func(context.Context) (row.Reader, error) { return row.FromRows(nil, c.values...), nil }
	return &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{{Name: "t"}: {Columns: []string{"c"}, Open: open}}}, nil
}

func (c column) masked(ctx context.Context, rule mask.Rule, key string) (masks []row.Value, err error) {
	source, err := mask.Source(ctx, c, mask.Options{Masks: []mask.Mask{{Glob: "t.c", Rule: rule}}, Key: key})
	if err != nil {
		return nil, err
	}
	s, _ := source.Inspect(ctx)
	contents, err := source.Rows(ctx, s)
	if err != nil {
		return nil, err
	}
	err = compose.Each(ctx, contents.Tables[schema.Name{Name: "t"}].Open, func(batch *row.Batch) error {
		masks = append(masks, batch.Values...)
		return nil
	})
	return masks, err
}

// twice returns a column in which each of so many values comes two times.
func twice(of schema.Type, count int, value func(i int) row.Value) column {
	c := column{of: of}
	for i := range 2 * count {
		c.values = append(c.values, []row.Value{value(i % count)})
	}
	return c
}

func text(i int) row.Value { return row.NewText(fmt.Sprintf("%x", i)) }

func varchar(length int) schema.Type { return schema.Type{Kind: schema.String, Length: length} }

func TestMasksAreEqualDistinctAndFit(t *testing.T) {
	signed := func(count int) func(int) row.Value {
		return func(i int) row.Value { return row.NewInt(int64(i - count/2)) }
	}
	temporal := func(kind row.Kind, step int64) func(int) row.Value {
		return func(i int) row.Value { return row.NewTemporal(kind, int64(i)*step) }
	}
	for _, test := range []struct {
		rule  mask.Rule
		of    schema.Type
		count int
		value func(int) row.Value
	}{
		{mask.Hash, varchar(0), 2000, text},
		{mask.Hash, varchar(2), 256, text},
		{mask.Email, varchar(0), 2000, text},
		{mask.Email, varchar(15), 4000, text},
		{mask.Name, varchar(0), 8000, text},
		{mask.Name, varchar(4), 4000, text},
		{mask.Phone, varchar(0), 8000, text},
		{mask.Phone, varchar(4), 4000, text},
		{mask.Hash, schema.Type{Kind: schema.SmallInt}, 1 << 16, signed(1 << 16)},
		{mask.Hash, schema.Type{Kind: schema.BigInt}, 2000, func(i int) row.Value { return row.NewInt(int64(i-1000) << 53) }},
		{mask.Hash, schema.Type{Kind: schema.Decimal, Precision: 4, Scale: 2}, 3000, func(i int) row.Value {
			return row.NewDecimal(int64(i), 2)
		}},
		{mask.Hash, schema.Type{Kind: schema.SmallFloat}, 2000, signed(2000)},
		{mask.Hash, schema.Type{Kind: schema.Date}, 2000, temporal(row.Date, row.MicrosPerDay)},
		{mask.Hash, schema.Type{Kind: schema.Time, Coarseness: 6}, 2000, temporal(row.Time, 1e6)},
		{mask.Hash, schema.Type{Kind: schema.DateTimeTZ, Coarseness: 6}, 2000, temporal(row.Instant, 1e6)},
		{mask.Hash, schema.Type{Kind: schema.Binary, Length: 3}, 4000, func(i int) row.Value {
			return row.NewBytes([]byte(text(i).Text()))
		}},
		{mask.Hash, schema.Type{Kind: schema.JSON}, 100, func(i int) row.Value { return row.NewText(fmt.Sprint("[", i, "]")) }},
		{mask.Hash, schema.Type{Kind: schema.UUID}, 100, func(i int) row.Value {
			return row.NewText(fmt.Sprintf("00000000-0000-0000-0000-%012d", i))
		}},
	} {
		t.Run(fmt.Sprint(test.rule, " ", test.of), func(t *testing.T) {
			source := twice(test.of, test.count, test.value)
			masks, err := source.masked(t.Context(), test.rule, "one")
			if err != nil {
				t.Fatal(err)
			}
			others, _ := source.masked(t.Context(), test.rule, "another")
			distinct := map[string]bool{}
			unmasked, keyless := 0, 0
			for i, masked := range masks[:test.count] {
				if _, err := row.To(test.of).Convert(masked); err != nil || masked != masks[test.count+i] {
					t.Fatalf("%s is masked as %s, and then as %s; it fits: %v", test.value(i), masked, masks[test.count+i], err)
				}
				distinct[strings.ToLower(masked.String())] = true
				if masked.String() == test.value(i).String() {
					unmasked++
				}
				if masked == others[i] {
					keyless++
				}
			}
			if chance := test.count / 50; len(distinct) != test.count || unmasked > chance || keyless > chance {
				t.Fatalf("of %d masks, %d are distinct, %d are the original, and %d are the same under another key",
					test.count, len(distinct), unmasked, keyless)
			}
		})
	}
}

func TestColumnThatIsTooNarrowIsRefused(t *testing.T) {
	source := twice(varchar(1), 40, func(i int) row.Value { return row.NewText(string(rune('α' + i))) })
	if _, err := source.masked(t.Context(), mask.Hash, "one"); err == nil || !strings.Contains(err.Error(), "t.c is too narrow") {
		t.Fatalf("got %v", err)
	}
}

func TestUnreadableCellIsNotQuoted(t *testing.T) {
	source := column{of: varchar(0), values: [][]row.Value{{row.NewInvalid("secret", "is not valid UTF-8")}}}
	masks, err := source.masked(t.Context(), mask.Hash, "one")
	if err != nil || masks[0].Kind() != row.Invalid || strings.Contains(masks[0].Text(), "secret") {
		t.Fatalf("got %v, %v", masks, err)
	}
}
