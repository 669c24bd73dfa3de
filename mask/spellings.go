package mask

import (
	"context"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// spellings has the values of a key whose collation may ignore case, accents or spaces at the end.
// A child that refers to "Zoë" as "zoe" must get the mask of "Zoë".
type spellings struct {
	exact map[string]bool
	loose map[string]string
}

func (s *spellings) parentOf(child string) string {
	if s.exact[child] {
		return child
	}
	if parent, found := s.loose[loosely(child)]; found {
		return parent
	}
	return child
}

func loosely(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(names.Fold(text)))
}

// maskerFor returns the group's masker for the wanted types, having read the group's key if that is needed.
func (m *masked) maskerFor(ctx context.Context, g *group, want *schema.Schema) (*masker, error) {
	made := m.masker(g, boundsOf(g, want))
	root := g.members[0]
	comparesLoosely := m.plan.own.Engine == schema.MySQL || root.Collation != "" || strings.HasSuffix(root.Type.Native, "citext")
	if len(g.members) == 1 || !root.Type.Kind.IsText() || !comparesLoosely || made.spellings != nil {
		return made, nil
	}
	key := schema.Table{Namespace: root.table.Namespace, Name: root.table.Name, Columns: []schema.Column{*root.Column}}
	contents, err := m.source.Rows(ctx, &schema.Schema{Engine: m.plan.own.Engine, Tables: []schema.Table{key}})
	if err != nil || contents.Tables[key.ID()] == nil || len(contents.Tables[key.ID()].Columns) != 1 {
		return made, err
	}
	found := &spellings{exact: map[string]bool{}, loose: map[string]string{}}
	err = compose.Each(ctx, contents.Tables[key.ID()].Open, func(batch *row.Batch) error {
		for _, value := range batch.Values {
			found.exact[value.Text()] = true
			found.loose[loosely(value.Text())] = value.Text()
		}
		return nil
	})
	if err == nil {
		made.spellings = found
	}
	return made, err
}
