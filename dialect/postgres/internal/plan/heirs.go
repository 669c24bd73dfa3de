package plan

import (
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// markHeirs has the tables that inherit from one take part in its work. They get its hidden columns from the server, and
// each needs a trigger, a backfill, a check and indexes of its own.
func (p *planner) markHeirs(e *edit) {
	if len(e.shadowed) == 0 || e.ancestor != nil {
		return
	}
	e.heirs = nil
	for _, name := range p.descendantsOf(e.next.ID()) {
		heir := p.editOf(name)
		heir.ancestor = e
		maps.Copy(heir.shadowed, e.shadowed)
		heir.markKey()
		e.heirs = append(e.heirs, heir)
	}
}

// descendantsOf lists the stored tables that inherit from one and stay, each after its parent.
func (p *planner) descendantsOf(parent schema.Name) (names []schema.Name) {
	for i := range p.m.From.Tables {
		if table := &p.m.From.Tables[i]; p.inheritsFrom(table, parent) && p.to[table.ID()] != nil {
			names = append(append(names, table.ID()), p.descendantsOf(table.ID())...)
		}
	}
	return names
}

// checkHeir refuses a table whose columns would not go and come with those of its ancestor.
func (p *planner) checkHeir(e *edit, refuse func(obstacle, way string)) {
	ancestor := e.ancestor.next.ID()
	isOwn := func(name string) bool {
		old := e.old.Column(name)
		return !p.onlyInherits(e.next, e.next.Column(name)) || old != nil && (!p.onlyInherits(e.old, old) || p.sequencesOf(e, old) != nil)
	}
	switch {
	case len(e.shadowed) > len(e.ancestor.shadowed):
		refuse("it has such changes of its own, beside those of "+ancestor.String(), "make those in a run of their own")
	case len(syntax.ParentsOf(e.old)) > 1 || e.old.Options.Inherits != e.next.Options.Inherits || e.next.Namespace != ancestor.Namespace:
		refuse("it inherits from "+ancestor.String()+" and has other parents, or another schema", "")
	case slices.ContainsFunc(e.shadowNames(), isOwn):
		refuse("it declares the column itself, and also inherits it from "+ancestor.String(), "")
	}
}

func (e *edit) heirSetups() (heirs []online.Heir) {
	for _, heir := range e.heirs {
		heirs = append(heirs, online.Heir{Table: heir.next.ID(), Trigger: heir.setup.Trigger, Required: heir.setup.Required})
	}
	return heirs
}
