package relational

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// auditor finds the rows of a preview that break a constraint.
type auditor struct {
	work *work
	projection
	problems row.Problems
}

// finding is a query for bad rows, and how to word each.
type finding struct {
	// table owns the rows, which are d in the query.
	table *schema.Table
	// place is the SQL of a row's place, which is NULL for a stored row.
	place string
	// columns are at issue. Their values, then those of extra, go to message.
	columns, extra []string
	from, where    string
	message        func(values []row.Value) string
	// cause is the [row.Problem.Cause], if a caller acts on it.
	cause string
	// total counts the rows, once they have been searched for.
	total int64
}

// checkAll counts the bad rows of all the tables together, and then lists them in the tables' order.
func (a *auditor) checkAll(ctx context.Context) error {
	found := map[*tableWork][]finding{}
	err := together(ctx, a.work.queue, a.work.tables, func(t *tableWork, ctx context.Context) error {
		findings, err := a.check(ctx, t)
		found[t] = findings
		return err
	})
	if err != nil {
		return err
	}
	return inTurn(ctx, a.work.tables, func(t *tableWork, ctx context.Context) error {
		for _, f := range found[t] {
			if err := a.report(ctx, f); err != nil {
				return err
			}
		}
		return nil
	})
}

func (a *auditor) report(ctx context.Context, f finding) error {
	key := shown(f.table)
	selected := slices.Concat([]string{f.place}, a.of("d", key), a.of("d", f.columns), f.extra)
	from := " FROM " + f.from + " WHERE " + f.where
	room := max(a.problems.Room(), 0)
	if a.problems.Each != nil {
		room = math.MaxInt32 - 1
	}
	var found int64
	kind := row.Problem{Table: f.table.ID().String(), Column: spell.List(f.columns), Cause: cmp.Or(f.cause, f.where)}
	query := fmt.Sprint("SELECT ", aliased(selected, "v"), from, " ORDER BY 1 LIMIT ", room+1)
	err := a.work.session.Query(ctx, query, func(values []row.Value) error {
		place, keyValues, values := values[0], values[1:1+len(key)], values[1+len(key):]
		problem := kind
		problem.Message = f.message(values)
		cell := -1
		if len(f.columns) > 0 {
			problem.Value = values[0].String()
			if t := a.work.byName[f.table.ID()]; t != nil {
				cell = slices.Index(t.Columns, f.columns[0])
			}
		}
		if place.IsNull() {
			problem.Message = "in the stored row with " + describe(key, keyValues) + ": " + problem.Message
		} else {
			problem.Place = a.work.place(place.Int(), cell)
		}
		a.problems.Add(problem)
		found++
		return nil
	})
	if err != nil || found <= int64(room) {
		return err
	}
	a.problems.AddMore(kind, max(f.total-found, 0))
	return nil
}

const ownPlace = "d." + placeColumn

// check returns the findings that have rows.
func (a *auditor) check(ctx context.Context, t *tableWork) (found []finding, err error) {
	findings := slices.Concat(a.nulls(t), a.duplicates(t), a.failedChecks(t))
	for i := range t.Table.ForeignKeys {
		f, err := a.orphans(ctx, t, &t.Table.ForeignKeys[i])
		if err != nil {
			return nil, err
		}
		findings = append(findings, f)
	}
	for _, ref := range t.children[t.Table.ID()] {
		if t.canOrphan(ref.key) {
			f, err := a.abandoned(ctx, t, ref)
			if err != nil {
				return nil, err
			}
			findings = append(findings, f)
		}
	}
	for _, f := range findings {
		if f.total, err = queryInt(ctx, t.session, "SELECT count(*) FROM "+f.from+" WHERE "+f.where); err != nil {
			return nil, err
		}
		if f.total > 0 {
			found = append(found, f)
		}
	}
	return found, nil
}

func (a *auditor) nulls(t *tableWork) (findings []finding) {
	for _, column := range t.changeColumns() {
		where, message := "d."+a.quote(column.Name)+" IS NULL", "a value is required, and the source has no such column"
		given, absent := slices.Contains(t.Columns, column.Name), t.isAbsent(column)
		if column.Nullable || column.Default.Kind == schema.Expression || given && !t.tightened && absent == "" {
			continue
		}
		if given {
			// The source's own NULLs were reported as its cells were converted.
			unreported := ownPlace + " IS NULL"
			if absent != "" {
				unreported = "(" + unreported + " OR " + strings.ReplaceAll(absent, "s.", "d.") + ")"
			}
			where, message = where+" AND "+unreported, "a value is required"
		}
		findings = append(findings, finding{
			table: t.Table, place: ownPlace, columns: []string{column.Name}, from: t.changes + " d", where: where,
			message: func([]row.Value) string { return message },
		})
	}
	return findings
}

func quoteAll(values []row.Value) string {
	if len(values) == 1 {
		return values[0].Quoted()
	}
	return "(" + spell.List(spell.Each(values, row.Value.Quoted)) + ")"
}

func (a *auditor) duplicates(t *tableWork) (findings []finding) {
	var unique []uniqueness
	if len(t.Table.PrimaryKey) > 0 {
		unique = append(unique, a.keyUniqueness(t.Table, t.Table.PrimaryKey, "the primary key"))
	}
	for i := range t.Table.Indexes {
		if index := &t.Table.Indexes[i]; index.Type == schema.Unique {
			unique = append(unique, a.uniquenessOf(t.Table, index, "unique index "+index.Label()))
		}
	}
	var key uniqueness
	if len(t.Key) > 0 {
		// A repeated key is wrong even in rows that change nothing, so look in the stage.
		key = a.keyUniqueness(t.Table, t.Key, "the key")
		if !t.ascending {
			findings = append(findings, a.repeats(t, key, t.stage, "1 = 1"))
		}
	}
	for _, u := range unique {
		if !slices.Equal(u.parts, key.parts) || u.where != key.where {
			findings = append(findings, a.repeats(t, u, t.changes, "1 = 1"), a.clashes(t, u))
		} else if t.tightened {
			findings = append(findings, a.repeats(t, u, t.changes, ownPlace+" IS NULL"))
		}
	}
	if t.known > 0 {
		findings = append(findings, finding{
			table: t.Table, place: ownPlace, columns: t.Key, from: t.changes + " d", where: fmt.Sprint("d.", actionColumn, " = ", update),
			message: func(values []row.Value) string {
				return quoteAll(values) + " is already stored, and an append only adds rows"
			},
		})
	}
	return findings
}

// repeats finds each row of a temporary table after the first with its values.
func (a *auditor) repeats(t *tableWork, u uniqueness, table, where string) finding {
	// The stage lacks the columns that the source does not fill.
	key := spell.Each(shown(t.Table), func(name string) string {
		if table == t.stage && !slices.Contains(namesOf(t.columns), name) {
			return ", NULL AS " + a.quote(name)
		}
		return ""
	})
	window := fmt.Sprintf("OVER (PARTITION BY %s ORDER BY %s)", spell.List(u.parts), ordinalColumn)
	parts := numbered("d.schemactl_k", len(u.parts))
	return finding{
		table: t.Table, place: ownPlace, columns: u.columns, extra: append(parts, "d.schemactl_first"),
		from: fmt.Sprintf("(SELECT t.*%s, %s, ROW_NUMBER() %s AS schemactl_nth, "+
			"FIRST_VALUE(%s) %[3]s AS schemactl_first FROM %[5]s t WHERE %s) d",
			strings.Join(key, ""), aliased(u.parts, "schemactl_k"), window, placeColumn, table, u.where),
		where: "d.schemactl_nth > 1 AND " + where,
		message: func(values []row.Value) string {
			values = values[len(u.columns):]
			other := "a stored row"
			if first := values[len(parts)]; !first.IsNull() {
				place := t.place(first.Int(), -1)
				other = fmt.Sprint("row ", place.Row)
				if t.originCount > 1 {
					other = place.String()
				}
			}
			return fmt.Sprintf("%s is also in %s, but %s must be unique", quoteAll(values[:len(parts)]), other, spell.List(u.names))
		},
	}
}

// clashes finds the changes whose values a stored row keeps.
func (a *auditor) clashes(t *tableWork, u uniqueness) finding {
	key := shown(t.Table)
	parts := numbered("d.schemactl_k", len(u.parts))
	return finding{
		table: t.Table, place: ownPlace, columns: u.columns, extra: append(slices.Clone(parts), a.of("o", key)...),
		from:  u.withParts(t.changes) + " d, " + u.withParts(t.staying()) + " o",
		where: a.equal(u.typed, numbered("o.schemactl_k", len(parts)), parts),
		message: func(values []row.Value) string {
			values = values[len(u.columns):]
			return fmt.Sprintf("%s is also in the stored row with %s, but %s must be unique",
				quoteAll(values[:len(parts)]), describe(key, values[len(parts):]), spell.List(u.names))
		},
	}
}

func (a *auditor) failedChecks(t *tableWork) []finding {
	return spell.Each(t.Table.Checks, func(check schema.Check) finding {
		columns := a.mentioned(t.Table, check.Expression)
		return finding{
			table: t.Table, place: ownPlace, columns: columns, from: t.changes + " d",
			where: "NOT " + a.expression(t.Table, check.Expression),
			message: func(values []row.Value) string {
				return fmt.Sprintf("%s fails the check %s", quoteAll(values), strings.TrimSpace(check.Name+" ("+check.Expression+")"))
			},
		}
	})
}

// orphans finds the changes that would have no parent.
func (a *auditor) orphans(ctx context.Context, t *tableWork, key *schema.ForeignKey) (finding, error) {
	f := finding{
		table: t.Table, place: ownPlace, columns: key.Columns, from: t.changes + " d", where: filled(a.of("d", key.Columns)),
		cause: row.CauseOrphan,
		message: func(values []row.Value) string {
			return fmt.Sprintf("no row in %s has %s", key.Parent,
				spell.List(pairs(key.ParentColumns, spell.Each(values, row.Value.Quoted), " ")))
		},
	}
	parent := a.work.byName[key.Parent]
	switch {
	case a.work.copiesOrphans(t, parent):
		f.where = "1 = 0"
	case parent != nil:
		referred := key.ParentColumns
		written, _, err := t.temp(ctx, columnsOf(parent.Table, referred), referred,
			"SELECT "+spell.List(a.of("", referred))+" FROM "+parent.changes)
		if err != nil {
			return f, err
		}
		f.where += " AND NOT " + a.hasParent(key, "d", written) + " AND NOT " + a.hasParent(key, "d", parent.staying())
	case a.from[key.Parent] != nil:
		f.where += " AND NOT " + a.hasParent(key, "d", a.migrated(key.Parent))
	case a.to[key.Parent] == nil:
		f.where = "1 = 0" // the parent is outside what was inspected
	}
	excused := ""
	if t.counts.Updated > 0 && !t.tightened && (parent == nil || !parent.canOrphan(key)) {
		// An orphan that is already stored is not this load's doing.
		excused = exists(t.stored+" t", a.same(t.Table, slices.Concat(t.Key, key.Columns), "t", "d"))
		f.where += " AND NOT " + excused
	}
	if parent != t || a.work.load.Reject == nil {
		return f, nil
	}
	var err error
	f.where, err = a.withDescendants(ctx, t, key, f.where, excused)
	return f, err
}

// abandoned finds the stored rows whose parent the load would delete or change.
func (a *auditor) abandoned(ctx context.Context, parent *tableWork, ref reference) (finding, error) {
	referred := ref.key.ParentColumns
	leaves := parent.isLeaving("t")
	if _, enforces := parent.session.(Locker); enforces && ref.key.OnUpdate == schema.Cascade && len(parent.Key) > 0 {
		// The children of an updated row follow it.
		leaves += " AND NOT " + parent.hasKeyIn(parent.stage)
	}
	gone, _, err := parent.temp(ctx, columnsOf(parent.Table, referred), referred, fmt.Sprintf("SELECT %s FROM %s t WHERE %s AND NOT %s",
		spell.List(a.of("t", referred)), parent.stored, leaves, exists(parent.changes+" s", a.same(parent.Table, referred, "t", "s"))))
	f := finding{
		table: ref.child, place: "NULL", columns: ref.key.Columns, where: a.hasParent(ref.key, "d", gone),
		message: func(values []row.Value) string {
			return fmt.Sprintf("it refers to the row of %s with %s, which the load would remove",
				ref.key.Parent, describe(referred, values))
		},
	}
	switch child := a.work.byName[ref.child.ID()]; {
	case ref.outside:
		f.table = &schema.Table{Namespace: ref.child.Namespace, Name: ref.child.Name, PrimaryKey: ref.key.Columns}
		f.from = a.Table(ref.child.ID()) + " d"
	case child != nil:
		f.from = child.staying() + " d"
	case a.from[ref.child.ID()] != nil:
		f.from = a.migrated(ref.child.ID()) + " d"
	default: // a new table with no rows
		f.table, f.columns, f.from, f.where = parent.Table, nil, parent.changes+" d", "1 = 0"
	}
	return f, err
}
