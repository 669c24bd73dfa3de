package schema

import "slices"

// Apply makes one change to s. It is for a backend that keeps its schema as a
// value: applying every change of a [Diff] gives the other schema. Expressions
// do not follow a renamed column unless there is a rewriter.
func (s *Schema) Apply(change Change, rewrite Rewriter) {
	switch c := change.(type) {
	case AddTable:
		s.Tables = append(s.Tables, c.Table.Clone())
	case DropTable:
		s.Tables = slices.DeleteFunc(s.Tables, func(t Table) bool { return t.ID() == c.Table.ID() })
	case RenameTable:
		s.RenameTable(c.From, c.To.Name)
	case RenameColumn:
		s.RenameColumn(c.Table, c.From, c.To, rewrite)
	case AddObject:
		s.Objects = append(s.Objects, c.Object.clone())
	case DropObject:
		s.Objects = slices.DeleteFunc(s.Objects, func(o Object) bool { return o.ID() == c.Object.ID() })
	case ModifyObject:
		*find(s.Objects, func(o *Object) bool { return o.ID() == c.To.ID() }) = c.To.clone()
	case TableChange:
		s.Table(c.Subject()).apply(c)
	}
}

func (t *Table) apply(change TableChange) {
	switch c := change.(type) {
	case ModifyTable:
		t.Comment = c.New.Comment
		t.Options = c.New.Options
	case ModifyPrimaryKey:
		t.SetPrimaryKey(c.New.PrimaryKeyIndex())
	case AddColumn:
		t.Columns = append(t.Columns, c.Column.Clone())
	case DropColumn:
		t.Columns = slices.DeleteFunc(t.Columns, func(column Column) bool { return column.Name == c.Column.Name })
	case ModifyColumn:
		*t.Column(c.To.Name) = c.To.Clone()
	case ReorderColumns:
		order := c.New.ColumnNames()
		slices.SortStableFunc(t.Columns, func(a, b Column) int { return slices.Index(order, a.Name) - slices.Index(order, b.Name) })
	case AddIndex:
		t.Indexes = append(t.Indexes, c.Index.Clone())
	case DropIndex:
		t.Indexes = slices.DeleteFunc(t.Indexes, func(x Index) bool { return x.Equal(c.Index) })
	case AddForeignKey:
		t.ForeignKeys = append(t.ForeignKeys, c.ForeignKey.Clone())
	case DropForeignKey:
		t.ForeignKeys = slices.DeleteFunc(t.ForeignKeys, func(k ForeignKey) bool { return k.Equal(c.ForeignKey) })
	case AddCheck:
		t.Checks = append(t.Checks, *c.Check)
	case DropCheck:
		t.Checks = slices.DeleteFunc(t.Checks, func(check Check) bool { return check.Equal(c.Check) })
	}
}
