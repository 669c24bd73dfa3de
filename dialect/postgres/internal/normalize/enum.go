package normalize

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// enums holds the values of each enum type, as they are stored and as they will be.
type enums struct {
	*namer
	before, after map[schema.Name][]string
}

func valuesOf(enum *schema.Object) []string {
	return syntax.EnumValues(lexicon.Tokens(enum.Definition))
}

// nameEnums gives each enum column a type, and makes all that share one agree.
func (m *namer) nameEnums() {
	e := enums{m, map[schema.Name][]string{}, map[schema.Name][]string{}}
	for _, object := range append(syntax.ImpliedObjects(m.current), m.current.Objects...) {
		if syntax.IsEnum(&object) {
			e.before[object.ID().Name] = valuesOf(&object)
		}
	}
	for i := range m.desired.Objects {
		if object := &m.desired.Objects[i]; syntax.IsEnum(object) {
			e.state(object.ID().Name, valuesOf(object))
		}
	}
	syntax.EachColumn(m.desired, func(_ *schema.Table, column *schema.Column) {
		if t := column.Type; t.Kind == schema.Enum && t.Native != "" {
			e.state(syntax.NamedType(t), t.Values)
		}
	})
	syntax.EachColumn(m.desired, func(table *schema.Table, column *schema.Column) {
		t := &column.Type
		if t.Kind == schema.Enum && t.Native == "" {
			t.Native = e.chooseType(table, column)
			e.state(syntax.NamedType(*t), t.Values)
		}
		mayBeEnum := t.Kind == schema.Enum || t.Kind == schema.Other && !strings.HasSuffix(t.Native, "]")
		if values := e.after[syntax.NamedType(*t)]; len(values) > 0 && mayBeEnum {
			t.Kind = schema.Enum
			t.Values = values
		}
	})
	for i := range m.desired.Objects {
		object := &m.desired.Objects[i]
		if name := object.ID().Name; syntax.IsEnum(object) && !slices.Equal(e.after[name], valuesOf(object)) {
			object.Definition = syntax.EnumSQL(name, e.after[name])
		}
	}
}

// state takes one version of an enum. Of two, the one that is not stored is the edit.
func (e enums) state(name schema.Name, values []string) {
	switch earlier, seen := e.after[name]; {
	case !seen || slices.Equal(earlier, e.before[name]):
		e.after[name] = values
		e.taken.In(name.Namespace).Add(name.Name)
	case !slices.Equal(values, earlier) && !slices.Equal(values, e.before[name]):
		e.refuse(name, "", "the enum is given both the values (%s) and (%s)", spell.List(earlier), spell.List(values))
	}
}

// chooseType keeps the column's stored type unless another column needs other values in it, and otherwise makes up a name.
func (e enums) chooseType(table *schema.Table, column *schema.Column) string {
	if old := e.storedColumn(table, column); old != nil && old.Type.Kind == schema.Enum {
		if shared, seen := e.after[syntax.NamedType(old.Type)]; !seen || slices.Equal(shared, column.Type.Values) {
			return old.Type.Native
		}
	}
	candidate := func(attempt int) string {
		return names.Fit(table.Name+"_"+column.Name+spell.Around("_enum", syntax.Counted(attempt), ""), syntax.MaxNameBytes)
	}
	for {
		name := schema.Name{Namespace: table.Namespace, Name: e.taken.In(table.Namespace).ClaimFunc(candidate)}
		if e.before[name] == nil && e.stored[name] == nil {
			return lexicon.QuoteName(name)
		}
	}
}
