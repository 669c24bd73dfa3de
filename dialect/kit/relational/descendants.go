package relational

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// The columns of the temporary tables here hold the places of rows.
const (
	childColumn    = "schemactl_child"
	ancestorColumn = "schemactl_ancestor"
)

// withDescendants extends the condition for the orphans d of a table that refers to itself to all the rows that hang from them, since
// those are orphans once these are rejected. excused, if not empty, is the condition for the rows that are never orphans.
//
// Each round doubles how far up a row's ancestor is, so a chain of n rows takes log n rounds, and not n previews.
func (a *auditor) withDescendants(ctx context.Context, t *tableWork, key *schema.ForeignKey, isOrphan, excused string) (string, error) {
	places := func(query string, columns ...string) (string, int64, error) {
		return t.temp(ctx, numberColumns(columns...), columns[:1], query)
	}
	lost, count, err := places(fmt.Sprintf("SELECT DISTINCT %s FROM %s d WHERE %[1]s IS NOT NULL AND %[3]s", ownPlace, t.changes, isOrphan),
		childColumn)
	if err != nil || count == 0 {
		return isOrphan, err
	}
	links, err := a.onlyParents(ctx, t, key, excused)
	if err != nil {
		return "", err
	}
	isLost := func(place string) string { return exists(lost+" x", "x."+childColumn+" = "+place) }
	children := func(table, where string) (string, int64, error) {
		return places(fmt.Sprintf("SELECT l.%s FROM %s l WHERE %s", childColumn, table, where), childColumn)
	}
	for {
		below, _, err := children(links, isLost("l."+ancestorColumn))
		if err != nil {
			return "", err
		}
		added, count, err := children(below, "NOT "+isLost("l."+childColumn))
		if err != nil {
			return "", err
		}
		if count == 0 {
			hasKey := filled(a.of("d", key.Columns))
			return fmt.Sprintf("(%s IS NULL AND %s OR %s AND %s)", ownPlace, isOrphan, hasKey, isLost(ownPlace)), nil
		}
		if _, err := t.session.Exec(ctx, "INSERT INTO "+lost+" SELECT * FROM "+added); err != nil {
			return "", err
		}
		upper, _, err := places("SELECT * FROM "+links, childColumn, ancestorColumn)
		if err != nil {
			return "", err
		}
		links, _, err = places(fmt.Sprintf("SELECT l.%[1]s, u.%[2]s FROM %[3]s l JOIN %[4]s u ON u.%[1]s = l.%[2]s",
			childColumn, ancestorColumn, links, upper), childColumn, ancestorColumn)
		if err != nil {
			return "", err
		}
	}
}

// onlyParents pairs each row with its parent, if that is one row of the source and no stored one.
func (a *auditor) onlyParents(ctx context.Context, t *tableWork, key *schema.ForeignKey, excused string) (string, error) {
	referred := key.ParentColumns
	parents, _, err := t.temp(ctx, slices.Concat(columnsOf(t.Table, referred), numberColumns(ancestorColumn)), referred,
		fmt.Sprintf("SELECT %s, %s FROM %s", spell.List(a.of("", referred)), placeColumn, t.changes))
	if err != nil {
		return "", err
	}
	where := ownPlace + " IS NOT NULL AND NOT " + a.hasParent(key, "d", t.stored) + spell.Around(" AND NOT ", excused, "")
	links, _, err := t.temp(ctx, numberColumns(childColumn, ancestorColumn), []string{childColumn},
		fmt.Sprintf("SELECT %s, min(u.%s) FROM %s d JOIN %s u ON %s WHERE %s GROUP BY %[1]s HAVING count(*) = 1",
			ownPlace, ancestorColumn, t.changes, parents, a.refersTo(key, "d", "u"), where))
	return links, err
}
