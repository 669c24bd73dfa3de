package mask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func (p *plan) newGroup(rule Rule, members []*column, implied bool) *group {
	g := &group{rule: rule, members: members, implied: implied, maskers: map[string]*masker{}}
	for _, c := range members {
		why := p.misfit(rule, c)
		if why == "" {
			continue
		}
		g.fault = fmt.Errorf("%s cannot be masked by %s: %s", c, rule, why)
		if implied {
			g.fault = fmt.Errorf("%w; give it a rule with --mask, or leave it as it is with --keep %s", g.fault, c)
		}
		break
	}
	return g
}

// misfit says why a rule cannot serve for a column, or is empty.
func (p *plan) misfit(rule Rule, c *column) string {
	kind := c.Type.Kind
	isText := kind.IsText() || p.isLoose(c.Type)
	text, isConstant := rule.constant()
	switch partitioning := c.table.Options.Partitioning; {
	case p.lexicon.Mentions(partitioning, c.Name) && !p.lexicon.Has(partitioning, "HASH") && !p.lexicon.Has(partitioning, "KEY"):
		return "the table is partitioned by it, so masked rows would have no partition"
	case rule == Null && !c.Nullable && p.isOpaque(c.Type):
		return "it is NOT NULL, and only constant:TEXT can mask the type " + c.Type.String()
	case rule == Null && !c.Nullable:
		return "it is NOT NULL; use hash or constant:TEXT"
	case isConstant && p.isUnique(c):
		return "its values must stay distinct; use hash"
	case isConstant:
		if _, err := row.To(c.Type).Convert(row.NewText(text)); err != nil {
			return fmt.Sprintf("%q %v", text, err)
		}
	case rule == Null:
	case hasFewValues(c.Type) || kind == schema.Interval || p.isOpaque(c.Type):
		return fmt.Sprintf("it is of the type %s; use null or constant:TEXT", cmp.Or(c.Type.Native, c.Type.String()))
	case rule != Hash && !isText && (rule != Phone || !kind.IsNumber()):
		return fmt.Sprintf("it is of the type %s; use hash, null or constant:TEXT", c.Type)
	}
	return ""
}

// isUnique reports whether a key or a unique index rests on the column, alone or with others.
func (p *plan) isUnique(c *column) bool {
	if slices.Contains(c.table.PrimaryKey, c.Name) || len(c.children) > 0 {
		return true
	}
	for _, index := range c.table.Indexes {
		uses := func(part schema.IndexPart) bool {
			return part.Column == c.Name || p.lexicon.Mentions(part.Expression, c.Name)
		}
		if index.Type == schema.Unique && slices.ContainsFunc(index.Parts, uses) {
			return true
		}
	}
	return slices.ContainsFunc(p.byTable[c.table], func(other *column) bool {
		return other != c && p.lexicon.Mentions(other.Generated, c.Name) && p.isUnique(other)
	})
}

// bounds is what a mask must keep within, to fit every column of its group.
type bounds struct {
	// length is that of text or bytes, or 0 for any.
	length int
	// highest lists the largest values of the integer types, in order.
	highest []uint64
}

// boundsOf goes by the source's types, and by those that the values are headed for.
func boundsOf(g *group, want *schema.Schema) (b bounds) {
	for _, c := range g.members {
		b.narrow(c.Type)
		if wanted := want.Table(c.table.ID()); wanted != nil && wanted.Column(c.Name) != nil {
			b.narrow(wanted.Column(c.Name).Type)
		}
		primary := c.table.PrimaryKeyIndex()
		primary.Type = schema.Unique
		for _, index := range append(slices.Clone(c.table.Indexes), primary) {
			for _, part := range index.Parts {
				if part.Column == c.Name && index.Type == schema.Unique {
					b.narrow(schema.Type{Length: part.Prefix})
				}
			}
		}
	}
	slices.Sort(b.highest)
	b.highest = slices.Compact(b.highest)
	return b
}

func (b *bounds) narrow(t schema.Type) {
	if t.Length > 0 {
		b.length = min(cmp.Or(b.length, t.Length), t.Length)
	}
	if !t.Kind.IsInteger() {
		return
	}
	_, highest := t.IntegerRange()
	if strings.HasPrefix(t.Native, "tinyint") || strings.HasPrefix(t.Native, "mediumint") {
		highest >>= 8 // each is a byte shorter than its kind
	}
	b.highest = append(b.highest, highest)
}
