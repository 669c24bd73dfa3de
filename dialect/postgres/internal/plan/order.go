package plan

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// graph finds what the objects of a schema need.
type graph struct {
	tables map[schema.Name]*schema.Table
	// byName holds the objects that others can need. A routine may share its name with a table, a type or another routine.
	byName map[schema.Name][]*schema.Object
}

// inOrder returns the objects, each after what it needs.
func inOrder(objects []schema.Object, tables map[schema.Name]*schema.Table) ([]*schema.Object, graph) {
	slices.SortStableFunc(objects, func(a, b schema.Object) int { return rank(&a) - rank(&b) })
	g := graph{tables: tables, byName: map[schema.Name][]*schema.Object{}}
	for i := range objects {
		if object := &objects[i]; syntax.CanBeNeeded(object) {
			g.byName[object.ID().Name] = append(g.byName[object.ID().Name], object)
		}
	}
	var ordered []*schema.Object
	seen := map[*schema.Object]bool{}
	var visit func(*schema.Object)
	visit = func(object *schema.Object) {
		if seen[object] {
			return
		}
		seen[object] = true
		_, needed := g.needs(object)
		for _, first := range needed {
			visit(first)
		}
		ordered = append(ordered, object)
	}
	for i := range objects {
		visit(&objects[i])
	}
	return ordered, g
}

// rank orders what the recorded dependencies do not. Those leave out casts, and what the
// body of a routine uses, although a materialized view runs it.
func rank(object *schema.Object) int {
	switch kind := object.Kind; {
	case kind == schema.Namespace:
		return 0
	case kind == schema.Extension:
		return 1
	case kind == schema.Cast:
		return 2
	case kind == schema.MaterializedView, kind == schema.OtherIndex:
		return 4
	case kind == schema.OtherConstraint && lexicon.Has(object.Definition, "FOREIGN KEY"):
		return 5
	case kind == schema.TableSetting && strings.HasPrefix(object.Name, syntax.IndexNameSetting):
		return 6
	case kind == schema.TableSetting, kind == schema.Publication:
		return 7
	default:
		return 3
	}
}

// needs returns the tables and the objects that must exist before an object.
func (g graph) needs(object *schema.Object) (tables []schema.Name, objects []*schema.Object) {
	isOther := func(o *schema.Object) bool { return !syntax.IsRoutine(o) }
	for _, name := range object.DependsOn {
		candidates := g.byName[name]
		asRoutine, asOther := true, true
		if slices.ContainsFunc(candidates, syntax.IsRoutine) && (g.tables[name] != nil || slices.ContainsFunc(candidates, isOther)) {
			asRoutine, asOther = usesOf(object, name.Name)
		}
		if asOther && g.tables[name] != nil {
			tables = append(tables, name)
		}
		for _, candidate := range candidates {
			if candidate != object && (asRoutine && !isOther(candidate) || asOther && isOther(candidate)) {
				objects = append(objects, candidate)
			}
		}
	}
	return tables, objects
}

// usesOf reports whether a definition uses a name for a routine, and whether for anything else.
func usesOf(object *schema.Object, name string) (asRoutine, asOther bool) {
	asOther = object.Table == name || object.Kind == schema.Publication
	isOwnName := object.Name == name
	tokens := lexicon.Tokens(object.Definition)
	for at, token := range tokens {
		switch {
		case !lexicon.Names(token, name):
		case isOwnName:
			isOwnName = false
		case sqltext.At(tokens, at+1).Is("("):
			asRoutine = true
			asOther = asOther || sqltext.At(tokens, at-1).IsAny("INTO", "REFERENCES")
		default:
			asOther = true
			asRoutine = asRoutine || sqltext.At(tokens, at-1).Is("=") // as in an aggregate or an operator
		}
	}
	return asRoutine, asOther || !asRoutine
}
