package diagram

import (
	"slices"
	"strings"
	"unicode"

	"github.com/schemactl/schemactl/schema"
)

// guesser finds tables by the words of their names, within a namespace.
type guesser map[schema.Name][]*schema.Table

func newGuesser(tables []*schema.Table) guesser {
	g := guesser{}
	for _, t := range tables {
		name := schema.Name{Namespace: t.Namespace, Name: strings.ToLower(strings.Join(words(t.Name), ""))}
		g[name] = append(g[name], t)
	}
	return g
}

// words splits `order_lines`, `OrderLines` and `Order lines` alike.
func words(name string) []string {
	var found []string
	for field := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
		start := 0
		previous := rune(0)
		for i, r := range field {
			if unicode.IsUpper(r) && unicode.IsLower(previous) {
				found = append(found, field[start:i])
				start = i
			}
			previous = r
		}
		found = append(found, field[start:])
	}
	return found
}

func (g guesser) relations(child *schema.Table) []*Relation {
	var found []*Relation
	for i := range child.Columns {
		c := &child.Columns[i]
		if slices.ContainsFunc(child.ForeignKeys, func(k schema.ForeignKey) bool { return slices.Contains(k.Columns, c.Name) }) {
			continue
		}
		parent := g.parent(child, c.Name)
		if parent == nil {
			continue
		}
		if key := keyOf(parent, c.Name); key != nil && key != c && canMatch(c.Type.Kind, key.Type.Kind) {
			found = append(found, &Relation{Child: child, Parent: parent, Implied: true, Key: &schema.ForeignKey{
				Columns: []string{c.Name}, Parent: parent.ID(), ParentColumns: []string{key.Name},
			}})
		}
	}
	return found
}

// parent tries the longest name first: `billing_address_id` looks for
// `billing_addresses`, then for `addresses`.
func (g guesser) parent(child *schema.Table, column string) *schema.Table {
	parts := words(column)
	last := len(parts) - 1
	if last < 1 || !strings.EqualFold(parts[last], "id") {
		return nil
	}
	for first := range last {
		for _, name := range withPlurals(strings.ToLower(strings.Join(parts[first:last], ""))) {
			if tables := g[schema.Name{Namespace: child.Namespace, Name: name}]; len(tables) == 1 {
				return tables[0]
			}
		}
	}
	if last == 1 && strings.EqualFold(parts[0], "parent") {
		return child
	}
	return nil
}

func withPlurals(noun string) []string {
	forms := []string{noun, noun + "s", noun + "es"}
	for _, ending := range [][2]string{{"y", "ies"}, {"person", "people"}, {"child", "children"}} {
		if stem, ok := strings.CutSuffix(noun, ending[0]); ok {
			forms = append(forms, stem+ending[1])
		}
	}
	return forms
}

// keyOf is a table's one-column primary key or, without any, its column `id`
// or the one that is named like the column that refers to it.
func keyOf(t *schema.Table, referrer string) *schema.Column {
	if len(t.PrimaryKey) == 1 {
		return t.Column(t.PrimaryKey[0])
	}
	for _, name := range []string{"id", referrer} {
		i := slices.IndexFunc(t.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
		if i >= 0 && len(t.PrimaryKey) == 0 {
			return &t.Columns[i]
		}
	}
	return nil
}

func canMatch(a, b schema.Kind) bool {
	textual := func(k schema.Kind) bool { return k.IsText() || k == schema.UUID }
	return a == b || a.IsNumber() && b.IsNumber() || textual(a) && textual(b)
}
