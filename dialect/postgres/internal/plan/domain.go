package plan

import (
	"cmp"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

func (p *planner) alterDomain(object *schema.Object, from, to syntax.Domain) {
	id := object.ID()
	phase := p.phaseOf(object)
	alter := func(phase dialect.Phase, action string, hazards ...dialect.Hazard) {
		p.emit(phase, id.Name, id, spell.Around("ALTER DOMAIN "+lexicon.QuoteName(id.Name)+" ", action, ""), hazards...)
	}
	alter(phase, spell.When(from.Value != to.Value, cmp.Or(spell.Around("SET DEFAULT ", to.Value, ""), "DROP DEFAULT")))
	alter(phase, spell.When(from.Required && !to.Required, "DROP NOT NULL"))
	alter(phase, spell.When(!from.Required && to.Required, "SET NOT NULL"), dialect.MayFail, dialect.BlocksWrites)
	for _, name := range from.Checks {
		alter(dialect.DropConstraints, spell.When(from.Conditions[name] != to.Conditions[name], "DROP CONSTRAINT "+lexicon.Quote(name)))
	}
	for _, name := range to.Checks {
		if from.Conditions[name] == to.Conditions[name] {
			continue
		}
		alter(phase, "ADD CONSTRAINT "+lexicon.Quote(name)+" "+to.Conditions[name], dialect.MayFail, dialect.BlocksWrites)
		for _, sql := range lexicon.Statements(object.Definition)[1:] {
			p.emit(phase, id.Name, id, spell.When(from.Conditions[name] != "" && lexicon.Mentions(sql, name), sql))
		}
	}
}
