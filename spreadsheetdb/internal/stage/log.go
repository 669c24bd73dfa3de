package stage

import (
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// shadowLog passes on the changes to the scratch database as those to the workbook.
type shadowLog struct {
	log dialect.ChangeLog
	// tables holds the loaded ones, by the names of their shadows.
	tables map[schema.Name]*schema.Table

	table dialect.ChangedTable
	// positions has the place of each of the table's columns in a row of its shadow.
	positions []int
}

func newShadowLog(load *dialect.Load) *shadowLog {
	l := &shadowLog{log: load.Log, tables: map[schema.Name]*schema.Table{}}
	for _, loaded := range load.Tables {
		l.tables[shadowName(loaded.Table.ID())] = loaded.Table
	}
	return l
}

func (l *shadowLog) Table(shadow dialect.ChangedTable) error {
	table := l.tables[shadow.Name]
	l.table, l.positions = dialect.ChangedTable{Name: table.ID()}, nil
	for at, stored := range shadow.Columns {
		column := table.Column(stored.Name)
		if column == nil {
			continue
		}
		if slices.Contains(shadow.Key, at) {
			l.table.Key = append(l.table.Key, len(l.positions))
		}
		l.table.Columns = append(l.table.Columns, column)
		l.positions = append(l.positions, at)
	}
	return l.log.Table(l.table)
}

func (l *shadowLog) Row(old, next []row.Value) error { return l.log.Row(l.typed(old), l.typed(next)) }

func (l *shadowLog) typed(stored []row.Value) []row.Value {
	if stored == nil {
		return nil
	}
	values := make([]row.Value, len(l.positions))
	for i, column := range l.table.Columns {
		values[i] = fromScratch(column.Type, stored[l.positions[i]])
	}
	return values
}
