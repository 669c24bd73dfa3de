package plan

import (
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// privilegeStep is a privilege to give or to revoke, for the sake of an object of either schema.
type privilegeStep struct {
	syntax.Privilege
	cause schema.ObjectID
}

// changePrivileges comes when everything has its new name, and what was made again has its old grants back.
func (p *planner) changePrivileges() {
	if !syntax.HasPrivileges(p.m.From) && !syntax.HasPrivileges(p.m.To) {
		return
	}
	before, after := syntax.Grantables(p.m.From), syntax.Grantables(p.m.To)
	stored, wanted := p.m.From.ObjectsByID(), p.m.To.ObjectsByID()
	var undo, steps, defaults []privilegeStep
	// Revoking a privilege on a table revokes it on the columns too.
	revoked := map[schema.ObjectID]bool{}
	for _, step := range privilegesOf(p.m.From) {
		next := wanted[step.cause]
		stays := next != nil && (!step.MayPass || lexicon.Has(next.Definition, "WITH GRANT OPTION"))
		if on := step.Grantable(); !stays && after[on] == before[on] {
			step.Revoked = !step.Revoked
			undo = append(undo, step)
			revoked[step.cause] = true
		}
	}
	for _, step := range privilegesOf(p.m.To) {
		old := stored[step.cause]
		onTable := step.cause
		onTable.Arguments = step.What
		on := step.Grantable()
		switch {
		case old != nil && old.Definition == wanted[step.cause].Definition && before[on] == after[on] && !revoked[onTable]:
		case step.ForNew:
			defaults = append(defaults, step)
		default:
			steps = append(steps, step)
		}
	}
	p.emitPrivileges(undo)
	p.emitPrivileges(steps)
	p.emitPrivileges(defaults)
}

func privilegesOf(s *schema.Schema) (steps []privilegeStep) {
	for i := range s.Objects {
		if object := &s.Objects[i]; object.IsPrivilege() {
			privilege, _ := syntax.ParsePrivilege(object) // Normalize has checked it
			steps = append(steps, privilegeStep{privilege, object.ID()})
		}
	}
	return steps
}

// emitPrivileges makes one statement of those that differ only in what they allow.
func (p *planner) emitPrivileges(steps []privilegeStep) {
	var order []string
	groups := map[string][]privilegeStep{}
	for _, step := range steps {
		key := step.Statement(p.m.To, p.home, "")
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], step)
	}
	for _, key := range order {
		first := groups[key][0]
		subject := first.On
		if subject.Name == "" {
			subject.Name = first.Role
		}
		sql := first.Statement(p.m.To, p.home, spell.List(spell.Each(groups[key], privilegeStep.Clause)))
		takesAway := first.Revoked && !first.ForNew && first.cause.Kind == schema.Grant
		p.emit(dialect.CreateObjects, subject, nil, sql, hazardIf(takesAway, dialect.BreaksClients))
		for _, step := range groups[key] {
			p.attachCause(step.cause)
		}
	}
}
