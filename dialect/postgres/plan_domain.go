package postgres

import (
	"cmp"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

type domain struct {
	base, collation, value string
	required               bool
	// checks are named in order, and conditions holds what follows each name.
	checks     []string
	conditions map[string]string
}

func parseDomain(create string) domain {
	tokens := tokenize(create)
	name, rest := leadingName(tokens[min(2, len(tokens)):])
	if startsWith(rest, "AS") {
		rest = rest[1:]
	}
	// clause takes some tokens, and more until the next clause starts.
	clause := func(skip, least int) string {
		least = min(least, len(rest))
		end := least + find(rest[least:], "COLLATE", "DEFAULT", "NOT NULL", "NULL", "CONSTRAINT", "CHECK")
		sql := sqltext.Span(create, rest[min(skip, end):end])
		rest = rest[end:]
		return sql
	}
	d := domain{base: clause(0, 1), conditions: map[string]string{}}
	for stated := ""; len(rest) > 0; {
		switch {
		case rest[0].Is("CONSTRAINT") && len(rest) > 1:
			stated, rest = identifier(rest[1]), rest[2:]
		case rest[0].Is("CHECK"):
			for count := 0; stated == "" || d.conditions[stated] != ""; count++ {
				stated = serverName(name.Name, "", "check"+spell.When(count > 0, fmt.Sprint(count)))
			}
			d.checks, d.conditions[stated], stated = append(d.checks, stated), clause(0, 1), ""
		case rest[0].Is("COLLATE"):
			d.collation = clause(1, 2)
		case rest[0].Is("DEFAULT"):
			d.value = clause(1, 2)
		case rest[0].Is("NOT"):
			d.required, rest = true, rest[min(2, len(rest)):]
		default:
			rest = rest[1:]
		}
	}
	return d
}

func (p *planner) alterDomain(object *schema.Object, from, to domain) {
	id, phase := object.ID(), p.phaseOf(object)
	alter := func(phase dialect.Phase, action string, hazards ...dialect.Hazard) {
		p.emit(phase, id.Name, id, spell.Around("ALTER DOMAIN "+qualified(id.Name)+" ", action, ""), hazards...)
	}
	alter(phase, spell.When(from.value != to.value, cmp.Or(spell.Around("SET DEFAULT ", to.value, ""), "DROP DEFAULT")))
	alter(phase, spell.When(from.required && !to.required, "DROP NOT NULL"))
	alter(phase, spell.When(!from.required && to.required, "SET NOT NULL"), dialect.MayFail, dialect.BlocksWrites)
	for _, name := range from.checks {
		alter(dialect.DropConstraints, spell.When(from.conditions[name] != to.conditions[name], "DROP CONSTRAINT "+quote(name)))
	}
	for _, name := range to.checks {
		if from.conditions[name] == to.conditions[name] {
			continue
		}
		alter(phase, "ADD CONSTRAINT "+quote(name)+" "+to.conditions[name], dialect.MayFail, dialect.BlocksWrites)
		for _, sql := range statementsOf(object.Definition)[1:] {
			p.emit(phase, id.Name, id, spell.When(from.conditions[name] != "" && mentions(sql, name), sql))
		}
	}
}
