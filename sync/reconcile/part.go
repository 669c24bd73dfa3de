package reconcile

import (
	"cmp"
	"slices"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// partKind lets indexes, foreign keys and checks be filtered, matched and
// deferred by the same code.
type partKind[T any] struct {
	noun        string
	aspect      schema.Aspect
	of          func(*schema.Table) *[]T
	name        func(*T) *string
	like, equal func(a, b *T) bool
	// uses reports whether the part needs any of the columns.
	uses func(part *T, engine string, columns []string) bool
	drop func(schema.InTable, *T) schema.Change
	// inherit gives the source's part what it did not say and the stored one has.
	// A source in another spelling could not have said what only this engine can.
	inherit func(part, stored *T, otherSpelling bool)
}

var indexes = partKind[schema.Index]{
	noun: "index", aspect: schema.Indexes, like: (*schema.Index).Like, equal: (*schema.Index).Equal,
	of:   func(t *schema.Table) *[]schema.Index { return &t.Indexes },
	name: func(x *schema.Index) *string { return &x.Name },
	drop: func(in schema.InTable, x *schema.Index) schema.Change { return schema.DropIndex{InTable: in, Index: x} },
	uses: func(x *schema.Index, engine string, columns []string) bool {
		return overlaps(x.Include, columns) || mentionsAny(engine, x.Where, columns) ||
			slices.ContainsFunc(x.Parts, func(p schema.IndexPart) bool {
				return slices.Contains(columns, p.Column) || mentionsAny(engine, p.Expression, columns)
			})
	},
	inherit: func(x, stored *schema.Index, otherSpelling bool) {
		if !otherSpelling || x.Type != stored.Type {
			return
		}
		x.Comment = cmp.Or(x.Comment, stored.Comment)
		if x.PartList() != stored.PartList() || (x.Where == "") != (stored.Where == "") {
			return
		}
		x.Constraint = stored.Constraint
		x.Clustered = x.Clustered || stored.Clustered
		x.Deferral = cmp.Or(x.Deferral, stored.Deferral)
		x.Method = cmp.Or(x.Method, stored.Method)
		x.Options = cmp.Or(x.Options, stored.Options)
		if x.Include == nil {
			x.Include = slices.Clone(stored.Include)
		}
		for i, kept := range stored.Parts {
			part := &x.Parts[i]
			part.Collation = cmp.Or(part.Collation, kept.Collation)
			part.Options = cmp.Or(part.Options, kept.Options)
			part.Prefix = cmp.Or(part.Prefix, kept.Prefix)
		}
	},
}

var foreignKeys = partKind[schema.ForeignKey]{
	noun: "foreign_key", aspect: schema.ForeignKeys, like: (*schema.ForeignKey).Like, equal: (*schema.ForeignKey).Equal,
	of:   func(t *schema.Table) *[]schema.ForeignKey { return &t.ForeignKeys },
	name: func(k *schema.ForeignKey) *string { return &k.Name },
	drop: func(in schema.InTable, k *schema.ForeignKey) schema.Change {
		return schema.DropForeignKey{InTable: in, ForeignKey: k}
	},
	uses: func(k *schema.ForeignKey, _ string, columns []string) bool { return overlaps(k.Columns, columns) },
	inherit: func(k, stored *schema.ForeignKey, otherSpelling bool) {
		if k.Unstated.Has(schema.DeleteAction) {
			k.OnDelete = stored.OnDelete
		}
		if k.Unstated.Has(schema.UpdateAction) {
			k.OnUpdate = stored.OnUpdate
		}
		if otherSpelling {
			k.Deferral = cmp.Or(k.Deferral, stored.Deferral)
			k.Options = cmp.Or(k.Options, stored.Options)
			k.Comment = cmp.Or(k.Comment, stored.Comment)
			if k.SetColumns == nil && k.OnDelete == stored.OnDelete && k.Like(stored) {
				k.SetColumns = slices.Clone(stored.SetColumns)
			}
		}
	},
}

var checks = partKind[schema.Check]{
	noun: "check", aspect: schema.Checks, like: (*schema.Check).Like, equal: (*schema.Check).Equal,
	of:   func(t *schema.Table) *[]schema.Check { return &t.Checks },
	name: func(c *schema.Check) *string { return &c.Name },
	drop: func(in schema.InTable, c *schema.Check) schema.Change { return schema.DropCheck{InTable: in, Check: c} },
	uses: func(c *schema.Check, engine string, columns []string) bool {
		return mentionsAny(engine, c.Expression, columns)
	},
	inherit: func(c, stored *schema.Check, otherSpelling bool) {
		if otherSpelling {
			c.Options = cmp.Or(c.Options, stored.Options)
			c.Comment = cmp.Or(c.Comment, stored.Comment)
		}
	},
}

// has reports whether the table has exactly this part.
func (k partKind[T]) has(table *schema.Table, part *T) bool {
	return table != nil && slices.ContainsFunc(*k.of(table), func(other T) bool { return k.equal(part, &other) })
}

// columnsOf lists the columns of a table that its part needs.
func (k partKind[T]) columnsOf(part *T, table *schema.Table, engine string) []string {
	return slices.DeleteFunc(table.ColumnNames(), func(name string) bool { return !k.uses(part, engine, []string{name}) })
}

func overlaps(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

func sameColumns(a, b []string) bool {
	return len(a) > 0 && len(a) == len(b) && !slices.ContainsFunc(a, func(name string) bool { return !slices.Contains(b, name) })
}

func mentionsAny(engine, sql string, columns []string) bool {
	return sql != "" && slices.ContainsFunc(columns, func(name string) bool { return sqltext.For(engine).Mentions(sql, name) })
}
