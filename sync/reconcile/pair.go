package reconcile

import (
	"slices"

	"github.com/schemactl/schemactl/schema"
)

// pairing matches a table's indexes, foreign keys and checks with the stored ones.
type pairing struct {
	*keeper
	before     *schema.Table
	engineName string
	// statedNames holds the names that are the source's own, and not the engine's.
	statedNames map[string]bool
}

// pairStated pairs what it can before the engine makes up the missing names.
func (p *pairing) pairStated(table *schema.Table) {
	pairStatedParts(p, indexes, table)
	p.forgetChanceNames(table)
	pairStatedParts(p, foreignKeys, table)
	pairStatedParts(p, checks, table)
}

func pairStatedParts[T any](p *pairing, kind partKind[T], table *schema.Table) {
	pairParts(p, kind, table, func(name string) bool { return name != "" })
	for _, part := range *kind.of(table) {
		if name := *kind.name(&part); name != "" {
			p.statedNames[name] = true
		}
	}
}

// forgetChanceNames keeps a foreign key from replacing a stored one whose name it
// shares only because the engine counts them. A prune would drop that one anyway.
func (p *pairing) forgetChanceNames(table *schema.Table) {
	if p.Prune || p.engine.NumberedKeys == nil {
		return
	}
	for i := range table.ForeignKeys {
		key := &table.ForeignKeys[i]
		clashes := func(old schema.ForeignKey) bool { return p.sameName(old.Name, key.Name) && !key.Like(&old) }
		if p.engine.NumberedKeys.MatchString(key.Name) && slices.ContainsFunc(p.before.ForeignKeys, clashes) {
			key.Name = ""
		}
	}
}

// pairParts matches parts by name, and otherwise by what they do. It returns the
// positions of the stored ones that match nothing.
func pairParts[T any](p *pairing, kind partKind[T], table *schema.Table, stated func(name string) bool) (unmatched []int) {
	parts, stored := *kind.of(table), *kind.of(p.before)
	paired, taken := make([]bool, len(parts)), make([]bool, len(stored))
	pair := func(matches func(part, old *T) bool) {
		for i := range parts {
			for s := range stored {
				part, old := &parts[i], &stored[s]
				if paired[i] || taken[s] || !matches(part, old) {
					continue
				}
				paired[i], taken[s] = true, true
				if name := kind.name(part); !stated(*name) || !p.Prune || p.sameName(*name, *kind.name(old)) {
					*name = *kind.name(old)
				}
				kind.inherit(part, old, p.otherSpelling)
			}
		}
	}
	pair(kind.equal)
	pair(func(part, old *T) bool {
		return stated(*kind.name(part)) && p.sameName(*kind.name(part), *kind.name(old))
	})
	pair(kind.like)
	for s := range stored {
		if !taken[s] {
			unmatched = append(unmatched, s)
		}
	}
	return unmatched
}

// keepUnmatched adds the parts that only the target has, and reports whether there were any.
func (p *pairing) keepUnmatched(table *schema.Table) bool {
	added := keepParts(p, indexes, table)
	added = keepParts(p, foreignKeys, table) || added
	return keepParts(p, checks, table) || added
}

func keepParts[T any](p *pairing, kind partKind[T], table *schema.Table) (added bool) {
	unmatched := pairParts(p, kind, table, func(name string) bool { return p.statedNames[name] })
	if len(unmatched) == 0 {
		return false
	}
	dropped := slices.DeleteFunc(p.before.ColumnNames(), func(name string) bool { return table.Column(name) != nil })
	copied := p.before.Clone()
	parts := kind.of(table)
	for _, at := range unmatched {
		old := &(*kind.of(p.before))[at]
		selected := hasPart(p.scope, kind, p.before, at, p.engineName)
		if selected && kind.uses(old, p.engineName, dropped) {
			continue
		}
		if !p.keeps(kind.drop(schema.InTable{Old: p.before, New: p.before}, old), selected, !table.Unstated.Has(kind.aspect)) {
			continue
		}
		for i := range *parts {
			if generated := kind.name(&(*parts)[i]); *generated == *kind.name(old) {
				*generated = "" // the engine names it again, now that it sees the clash
			}
		}
		*parts = append(*parts, (*kind.of(&copied))[at])
		added = true
	}
	return added
}
