package rows

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/relational"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// WithRowIDs returns the load with the rowid as a last column of each table that takes the source's. A new table does if they have
// gaps. One whose rowids are needed always does, and a row of it then matches a stored one only if it has the same rowid.
func WithRowIDs(load *dialect.Load) *dialect.Load {
	if !slices.ContainsFunc(load.Tables, takesRowIDs) {
		return load
	}
	load = new(*load)
	load.Tables = slices.Clone(load.Tables)
	for i := range load.Tables {
		t := &load.Tables[i]
		if !takesRowIDs(*t) {
			continue
		}
		name := syntax.HiddenRowID(t.Table)
		t.Table = new(t.Table.Clone())
		t.Table.Columns = append(t.Table.Columns, schema.Column{Name: name, Type: schema.Type{Kind: schema.BigInt}, Comment: addedRowID})
		t.Columns = append(slices.Clip(t.Columns), name)
		if t.RowIDs.Needed {
			t.Table.Indexes = append(t.Table.Indexes, schema.Index{Name: name, Type: schema.Unique, Parts: schema.PartsOf(name)})
			t.Key = append(slices.Clip(t.Key), name)
		}
		for _, open := range t.Openers() {
			if *open != nil {
				*open = appendingLines(*open, t.RowIDs.Needed)
			}
		}
	}
	return load
}

// addedRowID marks the column that [withRowIDs] adds. SQLite stores no comments, so no other has one.
const addedRowID = "the rowid"

func hasAddedRowID(table *schema.Table) bool {
	return table.Columns[len(table.Columns)-1].Comment == addedRowID
}

func takesRowIDs(t dialect.TableLoad) bool {
	return (t.RowIDs.Needed || t.RowIDs.Gaps && t.Fresh) && syntax.HiddenRowID(t.Table) != ""
}

// appendingLines ends each row with its line. Unless they must be exact, lines that repeat or go back, as those of a second source
// do, give way to the next free numbers.
func appendingLines(open dialect.Opener, exact bool) dialect.Opener {
	return func(ctx context.Context) (row.Reader, error) {
		rows, err := open(ctx)
		if err != nil {
			return nil, err
		}
		var wide row.Batch
		free := int64(math.MinInt64)
		return row.Map(rows, func(batch *row.Batch) error {
			wide.Reset(batch.Width+1, batch.Origin)
			wide.Progress = batch.Progress
			for i, id := range batch.Lines {
				values := wide.Add(id)
				copy(values, batch.Row(i))
				if !exact {
					id = max(id, free)
					free = id + 1
				}
				values[batch.Width] = row.NewInt(id)
			}
			*batch, wide = wide, *batch
			return nil
		}), nil
	}
}

// showingRowIDs adds to a migration the columns that [withRowIDs] has added to its load, so that a preview can read them.
func showingRowIDs(m *dialect.Migration, load *dialect.Load) *dialect.Migration {
	if !slices.ContainsFunc(load.Tables, func(t dialect.TableLoad) bool { return hasAddedRowID(t.Table) }) {
		return m
	}
	m = new(*m)
	m.From = m.From.Clone()
	m.To = m.To.Clone()
	from := m.From.TablesByName()
	to := m.To.TablesByName()
	for _, t := range load.Tables {
		if table := to[t.Table.ID()]; table != nil && hasAddedRowID(t.Table) {
			last := t.Table.Columns[len(t.Table.Columns)-1]
			table.Columns = append(table.Columns, last)
			if before := from[table.ID()]; before != nil && syntax.HiddenRowID(before) == last.Name {
				before.Columns = append(before.Columns, last)
			}
		}
	}
	return m
}

// rowIDSession reads some tables through a query in which the rowid is an ordinary column, since * leaves it out.
type rowIDSession struct {
	relational.Session
	// rowIDs holds its name in each of them.
	rowIDs map[schema.Name]string
}

// selectingRowIDs returns the session for a preview of a load that [withRowIDs] has returned.
func selectingRowIDs(s relational.Session, m *dialect.Migration, load *dialect.Load) relational.Session {
	rowIDs := map[schema.Name]string{}
	for _, t := range load.Tables {
		if hasAddedRowID(t.Table) && !t.Fresh {
			rowIDs[m.StoredTable(t.Table.ID())] = t.Columns[len(t.Columns)-1]
		}
	}
	if len(rowIDs) == 0 {
		return s
	}
	return rowIDSession{s, rowIDs}
}

func (s rowIDSession) Table(name schema.Name) string {
	if rowID := s.rowIDs[name]; rowID != "" {
		return fmt.Sprintf("(SELECT *, %s AS %[1]s FROM %s)", rowID, s.Session.Table(name))
	}
	return s.Session.Table(name)
}

// explainRowIDs adds the way on to problems that may come from rowids that differ.
func explainRowIDs(err error, load *dialect.Load) error {
	problems, ok := errors.AsType[*row.Problems](err)
	if !ok {
		return err
	}
	for _, t := range load.Tables {
		at := slices.IndexFunc(problems.Groups, func(g *row.Group) bool { return g.Samples[0].Table == t.Table.Name })
		if at >= 0 && t.RowIDs.Needed {
			problems.Groups[at].Samples[0].Remedy = fmt.Sprintf("other rows of the source refer to those of %s by rowid, "+
				"so they must keep theirs: use --mode mirror, or leave the others out with --exclude", t.Table.Name)
		}
	}
	return err
}
