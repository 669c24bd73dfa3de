package sync

import (
	"cmp"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// A plan of version 1 knows a schema as the first release saw it. Inspection has
// since learned to model things that were then unmanaged, or not seen at all.

// seen returns a schema as the release that made the plan would have seen it.
func (p *Plan) seen(s *schema.Schema) (*schema.Schema, error) {
	if p.version != 1 {
		return s, nil
	}
	return native.AsVersion1(s)
}

// migrationOfVersion1 needs the whole schema to be as it was, since the plan holds only a hash of it.
func (p *Plan) migrationOfVersion1(stored *schema.Schema, engine dialect.Engine) (*dialect.Migration, error) {
	seen, err := p.seen(stored)
	if err != nil {
		return nil, err
	}
	m := reconcile.Between(seen, p.To, engine)
	if fits, err := p.startsFromVersion1(stored, seen, m.Changes); !fits {
		return nil, cmp.Or(err, ErrTargetChanged)
	}
	return m, nil
}

// startsFromVersion1 reports whether a stored schema is the one that the plan was made for.
func (p *Plan) startsFromVersion1(stored, seen *schema.Schema, changes []schema.Change) (bool, error) {
	if hash, err := native.HashVersion1(seen); err != nil || hash == p.storedHash {
		return err == nil, err
	}
	// What was unmanaged is no longer listed in the same words. The plan's own list
	// stands in, unless the plan touches a table with something that it did not know of.
	changed := func(table schema.Name) bool {
		return slices.ContainsFunc(changes, func(change schema.Change) bool { return change.Subject() == table })
	}
	listed := func(table schema.Name) bool {
		return slices.ContainsFunc(p.To.Unmanaged, func(u schema.Unmanaged) bool { return u.Table == table })
	}
	if slices.ContainsFunc(stored.Unmanaged, func(u schema.Unmanaged) bool { return changed(u.Table) && !listed(u.Table) }) {
		return false, nil
	}
	then := *seen
	then.Unmanaged = p.To.Unmanaged
	hash, err := native.HashVersion1(&then)
	return hash == p.storedHash, err
}
