package reconcile

import (
	"slices"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Views asks for the portable views of another engine. The caller must then compare
// their rows on both sides, so they are only carried into an empty target.
type Views struct {
	// Left says why each of some views is not to be carried, by its name in the source.
	Left map[schema.Name]string
}

// translateViews returns the views that can be carried, in the target's spelling,
// by their names in the source. It comes before the tables are changed.
func translateViews(s, stored *schema.Schema, rules rules) map[schema.Name]schema.Object {
	if rules.Views == nil || len(stored.Tables)+len(stored.Objects) > 0 {
		return nil
	}
	translated := map[schema.Name]schema.Object{}
	tables := s.TablesByName()
	naming := Naming{Engine: rules.engine, Style: rules.Names}
	isMissing := func(name schema.Name) bool { return tables[name] == nil && translated[name].Name == "" }
	for _, view := range s.ObjectsInOrder() {
		if view.Kind != schema.View || rules.Views.Left[view.ID().Name] != "" || slices.ContainsFunc(view.DependsOn, isMissing) {
			continue
		}
		definition, ok := sqltext.TranslateView(view, s.Engine, rules.engine.Name, s, rules.Names.Apply)
		if !ok {
			continue
		}
		carried := schema.Object{Kind: schema.View, Name: rules.Names.Apply(view.Name), Definition: definition}
		for _, name := range view.DependsOn {
			carried.DependsOn = append(carried.DependsOn, naming.Table(name))
		}
		translated[view.ID().Name] = carried
	}
	return translated
}

// addViews gives a schema the translated views, and returns their names in the source by their new ones.
func addViews(to *schema.Schema, views map[schema.Name]schema.Object) map[schema.Name]schema.Name {
	originals := map[schema.Name]schema.Name{}
	start := len(to.Objects)
	for original, view := range views {
		to.Objects = append(to.Objects, view)
		originals[view.ID().Name] = original
	}
	slices.SortFunc(to.Objects[start:], func(a, b schema.Object) int { return a.ID().Compare(b.ID()) })
	return originals
}
