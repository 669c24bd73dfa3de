package infer

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/hashset"
	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// hint is how clearly a column's name points to a table.
type hint int

const (
	noHint hint = iota
	// roleHint is a name that could be the table's: ShipVia for shippers, Owner for users.
	roleHint
	// endingHint is a name that ends with the table's: BillingAddressID.
	endingHint
	// plainHint is the name of the table or of its key, and no more.
	plainHint
)

// shortestRoot is how many letters a word must share with a table's name to suggest it.
const shortestRoot = 4

// hintOf takes a parent whose primary key is one column.
func hintOf(t *table, c *column, parent *table, key *column) hint {
	name, stem := c.spelled, c.stemmed
	isNamed := func(thing string) bool { return stem == thing || name == thing+key.spelled }
	isRoot := func(word string) bool {
		return len(word) >= shortestRoot && strings.HasPrefix(parent.spellings[0], word)
	}
	isLink := c.hasKeyWord() || slices.Contains(linkWords, last(c.words))
	switch {
	case c == key || parent == t && c.namesKeyOf(t) && len(c.stem()) <= len(t.words):
		return noHint
	case parent != t && (!key.isGeneric() && name == key.spelled || slices.ContainsFunc(parent.spellings, isNamed)):
		return plainHint
	case parent == t && slices.Contains(superiors, stem):
		return plainHint
	case c.namesKeyOf(parent) || !key.isGeneric() && endsWith(c.words, key.spelled):
		return endingHint
	case parent != t && isLink && len(c.words) == 2 && isRoot(c.words[0]),
		slices.Contains(people, last(parent.words)) &&
			slices.ContainsFunc(roles, func(role string) bool { return endsWith(c.stem(), role) }):
		return roleHint
	default:
		return noHint
	}
}

// findForeignKeys gives each column the table that its name points to most clearly,
// if that table has all its values.
func (s *study) findForeignKeys(_ context.Context, t *table) error {
	for _, c := range t.columns {
		if c.values == nil || c.isGeneric() || t.refers(c) {
			continue
		}
		parents, strength := s.parentsFor(t, c)
		if err := s.chooseParent(t, c, parents, strength); err != nil {
			return err
		}
	}
	return nil
}

func (s *study) parentsFor(t *table, c *column) (parents []*table, best hint) {
	for _, parent := range s.tables {
		key := parent.primaryKey()
		if len(key) != 1 || key[0].values == nil {
			continue
		}
		// Of two tables with one key, the parent is the one that the key is named after.
		if slices.Equal(t.PrimaryKey, []string{c.Name}) && (c.namesKeyOf(t) || !c.namesKeyOf(parent)) {
			continue
		}
		switch strength := hintOf(t, c, parent, key[0]); {
		case strength > best:
			parents = []*table{parent}
			best = strength
		case strength == best && best > noHint:
			parents = append(parents, parent)
		}
	}
	if named := slices.DeleteFunc(slices.Clone(parents), func(p *table) bool { return !c.namesKeyOf(p) }); len(named) > 0 {
		parents = named
	}
	return parents, best
}

func (s *study) chooseParent(t *table, c *column, parents []*table, strength hint) error {
	if c.values.Count == 0 && (strength < endingHint || !c.hasKeyWord()) {
		return nil
	}
	var fitting []*table
	for _, parent := range parents {
		key := parent.primaryKey()[0]
		missing, err := c.values.CountNotIn(key.values)
		if err != nil {
			return err
		}
		if missing == 0 {
			fitting = append(fitting, parent)
		} else if strength > roleHint && missing < c.values.Distinct {
			s.remark(t, c.Name, "Not a foreign key: %s lacks %s of its %s.",
				parent.ID(), names.Number(missing), names.Count(c.values.Distinct, "different value"))
		}
	}
	if len(fitting) == 1 {
		s.addForeignKey(t, []*column{c}, fitting[0], c.values)
	} else if len(fitting) > 1 {
		s.remark(t, c.Name, "It could refer to %s or to %s.", fitting[0].ID(), fitting[1].ID())
	}
	return nil
}

func (s *study) addForeignKey(t *table, columns []*column, parent *table, values *hashset.Set) {
	for i, referred := range parent.primaryKey() {
		if columns[i].Unstated.Has(schema.DataType) {
			columns[i].Type = referred.Type
		} else if !columns[i].Type.Holds(referred.Type) && !referred.Type.Holds(columns[i].Type) {
			return // no engine would take the key
		}
	}
	key := schema.ForeignKey{
		Name: joinedName(t, columns, "fkey"), Columns: namesOf(columns), Parent: parent.ID(),
		ParentColumns: slices.Clone(parent.PrimaryKey),
	}
	t.ForeignKeys = append(t.ForeignKeys, key)
	if values.Count == 0 {
		s.remark(t, key.Label(), "No values, so only its name speaks for it.")
	} else {
		s.remark(t, key.Label(), "%s has every one of its values (%s, in %s).",
			parent.ID(), names.Number(values.Distinct), names.Count(values.Count, "row"))
	}
}

// findCompositeForeignKeys looks for all the columns of another table's composite key, by their names.
func (s *study) findCompositeForeignKeys(ctx context.Context, t *table) error {
	for _, parent := range s.tables {
		if len(parent.PrimaryKey) < 2 {
			continue
		}
		key := parent.primaryKey()
		columns := t.namesakes(key)
		// Two tables with the same key may well be siblings.
		isOwnKey := len(t.PrimaryKey) == len(columns) &&
			!slices.ContainsFunc(columns, func(c *column) bool { return !t.inPrimaryKey(c.Name) })
		isKnown := slices.ContainsFunc(t.ForeignKeys, func(k schema.ForeignKey) bool { return k.Parent == parent.ID() })
		if len(columns) < 2 || isOwnKey || isKnown || t.count == 0 {
			continue
		}
		own, err := s.gather(ctx, t, [][]*column{columns}, nil)
		if err != nil {
			return err
		}
		referred, err := s.gather(ctx, parent, [][]*column{key}, nil)
		if err != nil {
			return err
		}
		missing, err := own[0].CountNotIn(referred[0])
		if err != nil {
			return err
		}
		if missing == 0 && own[0].Count > 0 {
			s.addForeignKey(t, columns, parent, own[0])
		}
	}
	return nil
}

// namesakes returns the table's columns with the names of another's, or nil unless it has them all.
func (t *table) namesakes(others []*column) (found []*column) {
	for _, other := range others {
		at := slices.IndexFunc(t.columns, func(c *column) bool { return c.spelled == other.spelled })
		if at < 0 {
			return nil
		}
		found = append(found, t.columns[at])
	}
	return found
}
