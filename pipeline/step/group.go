package step

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/row/spill"
	"github.com/schemactl/schemactl/schema"
)

// Group makes one row of all that have the same values in some columns, in the
// order in which the groups first appear. Those columns become the primary key,
// unless the table has one that the source does not fill.
type Group struct {
	By      []string    `help:"The columns to group by; all rows are one group if omitted."`
	Columns []Aggregate `help:"The columns to compute for each group."`
}

// Pure implements the optional method of [Step].
func (Group) Pure() bool { return true }

// Validate implements the optional method of [Step].
func (g Group) Validate() (err error) {
	if len(g.By)+len(g.Columns) == 0 {
		return errors.New("give the columns to group by, or to compute")
	}
	for _, aggregate := range g.Columns {
		err = errors.Join(err, aggregate.Validate())
	}
	return err
}

// Plan implements [Step].
func (g Group) Plan(_ context.Context, t *Table) (Transform, error) {
	by, err := t.readAll(g.By, t.Read)
	if err != nil {
		return nil, err
	}
	aggregators := make([]aggregator, len(g.Columns))
	types := make([]schema.Type, len(g.Columns))
	for i, aggregate := range g.Columns {
		if aggregators[i], types[i], err = aggregate.read(t); err != nil {
			return nil, err
		}
	}
	if len(by) == 0 {
		t.keepOnly(nil)
	} else if err := t.selectColumns(g.By); err != nil {
		return nil, err
	}
	for i, aggregate := range g.Columns {
		if t.find(aggregate.Column) != nil {
			return nil, errors.New("the column " + aggregate.Column + " is named twice")
		}
		if aggregators[i].out, err = t.writeAs(aggregate.Column, aggregate.Type, types[i]); err != nil {
			return nil, err
		}
	}
	t.key = nil
	for _, f := range by {
		t.key = append(t.key, f.Name)
	}
	if key := t.Definition().PrimaryKey; len(key) == 0 {
		t.setPrimaryKey(t.key)
	}
	return func(ctx context.Context, rows iter.Seq[*Row], out *Output) error {
		pass := &grouping{by: by, aggregators: aggregators, budget: t.budget(), out: out, row: out.New()}
		return pass.run(ctx, rows)
	}, nil
}

// grouping is one pass of a [Group]. The first groups are kept in memory. When
// they outgrow the budget, the rows of further groups are sorted on the disk.
//
// A record is the values grouped by, a value for each aggregate, and the place
// of the row as two more.
type grouping struct {
	by          []Field
	aggregators []aggregator
	budget      int
	origins     []*row.Origin
	out         *Output
	row         *Row
}

type group struct {
	first  []row.Value // the first row's record
	states []running
}

func (g *grouping) run(ctx context.Context, rows iter.Seq[*Row]) error {
	overflow := spill.Sorter{Budget: g.budget}
	defer overflow.Close()
	byKey := map[string]*group{}
	size := 0
	number := int64(0)
	var groups []*group
	var key []byte
	var record []row.Value
	for r := range rows {
		key = appendKey(key[:0], r.values, g.by)
		record = g.record(record[:0], r)
		number++
		found := byKey[string(key)]
		if found == nil && size < g.budget {
			found = g.start(record)
			byKey[string(key)] = found
			groups = append(groups, found)
			size += len(key) + 3*spill.Size(record)
		}
		if found == nil {
			if err := overflow.Add(ctx, key, number, record...); err != nil {
				return err
			}
			continue
		}
		grown, err := g.add(found, record)
		size += max(grown, 0)
		if err != nil {
			return err
		}
	}
	for _, finished := range groups {
		if !g.emit(g.finish(finished)) {
			return nil
		}
	}
	return g.emitOverflow(ctx, overflow.Sorted(ctx))
}

func (g *grouping) emitOverflow(ctx context.Context, records *spill.Cursor) error {
	results := spill.Sorter{Budget: g.budget}
	defer results.Close()
	for more := records.Next(); more; {
		current := g.start(records.Values)
		key := records.Key
		number := records.Number
		for ; more && records.Key == key; more = records.Next() {
			if _, err := g.add(current, records.Values); err != nil {
				return err
			}
		}
		if err := cmp.Or(records.Err, results.Add(ctx, nil, number, g.finish(current)...)); err != nil {
			return err
		}
	}
	inOrder := results.Sorted(ctx)
	for inOrder.Next() && g.emit(inOrder.Values) {
		continue
	}
	return cmp.Or(records.Err, inOrder.Err)
}

func (g *grouping) record(record []row.Value, r *Row) []row.Value {
	for _, f := range g.by {
		record = append(record, r.Get(f))
	}
	for i := range g.aggregators {
		if in := &g.aggregators[i].in; in.Name != "" {
			record = append(record, r.values[in.slot])
		} else {
			record = append(record, row.Value{})
		}
	}
	if last := len(g.origins) - 1; last < 0 || g.origins[last] != r.origin {
		g.origins = append(g.origins, r.origin)
	}
	return append(record, row.NewInt(int64(len(g.origins)-1)), row.NewInt(r.line))
}

func (g *grouping) start(record []row.Value) *group {
	first := slices.Clone(record)
	for i, v := range first {
		first[i] = spill.Own(v)
	}
	return &group{first, make([]running, len(g.aggregators))}
}

func (g *grouping) add(to *group, record []row.Value) (grown int, err error) {
	for i := range g.aggregators {
		by, err := g.aggregators[i].add(&to.states[i], record[len(g.by)+i])
		grown += by
		if err != nil {
			return 0, err
		}
	}
	return grown, nil
}

func (g *grouping) finish(finished *group) []row.Value {
	for i := range g.aggregators {
		finished.first[len(g.by)+i] = g.aggregators[i].result(&finished.states[i])
	}
	return finished.first
}

func (g *grouping) emit(record []row.Value) bool {
	for i, f := range g.by {
		g.row.Set(f, record[i])
	}
	for i := range g.aggregators {
		g.row.Set(g.aggregators[i].out, record[len(g.by)+i])
	}
	place := record[len(record)-2:]
	g.row.origin = g.origins[place[0].Int()]
	g.row.line = place[1].Int()
	return g.out.Emit(g.row)
}
