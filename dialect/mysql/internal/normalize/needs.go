package normalize

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// isServersOwn also asks for the name that the server gives it.
func isServersOwn(index *schema.Index, key *schema.ForeignKey) bool {
	return (index.Name == key.Name || strings.HasPrefix(index.Name, key.Columns[0])) && syntax.MayBeServersOwn(index, key.Columns)
}

// supportKeys adds the indexes that the server would make or demand. They are
// the target's own where it has them, so they are never a difference.
func (n *normalizer) supportKeys() {
	for _, need := range syntax.NeedsOf(n.desired) {
		table := need.Table
		met := need.IsMet()
		if met && (need.Key == nil || !n.foreign[table]) {
			continue
		}
		wanted := need.Index("", table.IsUnique(need.Columns))
		if need.Key != nil {
			wanted.Name = need.Key.Name
			if syntax.ServerSuffix.MatchString(wanted.Name) {
				wanted.Name = need.Columns[0]
			}
		}
		var stored *schema.Index
		for _, old := range n.old(table).Indexes {
			// A parent that is not unique in the source is one whose foreign key only the target has.
			rightType := old.Type == wanted.Type || need.Referred && old.Type == schema.Unique
			usable := rightType && need.IsMetBy(&old) && !strings.HasPrefix(old.Name, syntax.HelperPrefix) &&
				!slices.ContainsFunc(old.Parts, func(part schema.IndexPart) bool { return table.Column(part.Column) == nil }) &&
				!slices.ContainsFunc(table.Indexes,
					func(x schema.Index) bool { return strings.EqualFold(x.Name, old.Name) || met && x.Like(&old) })
			if usable && (!met || isServersOwn(&old, need.Key)) && (stored == nil || len(old.Parts) < len(stored.Parts)) {
				stored = &old
			}
		}
		if stored != nil {
			table.Indexes = append(table.Indexes, stored.Clone())
		} else if !met {
			table.Indexes = append(table.Indexes, wanted)
		}
	}
}
