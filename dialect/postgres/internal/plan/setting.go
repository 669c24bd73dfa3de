package plan

import (
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// markSettings sets aside the table settings that would go with an index, a trigger or a
// column that is made again. Each is taken back first, and made again at the end.
func (p *planner) markSettings() {
	var remade map[schema.Name][]string
	for _, setting := range p.oldObjects {
		if setting.Kind != schema.TableSetting {
			continue
		}
		if remade == nil {
			remade = p.remadeParts()
		}
		table := syntax.TableOf(setting)
		whole := p.wholeNamed(table)
		isNamed := func(part string) bool { return lexicon.Mentions(setting.Definition, part) }
		// A partition's indexes are made again with those of its table, under names of their own.
		e := p.edits[whole]
		losesIndexes := whole != table && e != nil && e.old != nil && (len(e.retyped)+len(e.indexes.dropped) > 0 || e.replacesKey())
		if losesIndexes || slices.ContainsFunc(remade[whole], isNamed) {
			p.aside[setting.ID()] = true
		}
	}
}

// remadeParts names, by table, the parts that are dropped or reset. Those of a partition count as its table's.
func (p *planner) remadeParts() map[schema.Name][]string {
	parts := map[schema.Name][]string{}
	for _, object := range p.oldObjects {
		next := p.next[object.ID()]
		changes := p.aside[object.ID()] || next != nil && next.Definition != object.Definition
		if changes && object.Table != "" && object.Kind != schema.TableSetting && object.Kind != schema.Partition {
			whole := p.wholeNamed(syntax.TableOf(object))
			parts[whole] = append(parts[whole], object.Name)
		}
	}
	for _, e := range p.editsInOrder() {
		names := slices.Collect(maps.Keys(e.rebuilt))
		for _, name := range e.shadowNames() {
			names = append(names, name)
			if old := e.old.Column(name); old != nil && old.AutoIncrement {
				names = append(names, p.storedSequence(e.next.ID(), old).Name)
			}
		}
		for _, index := range e.indexes.dropped {
			if e.indexes.becomes[index] == nil {
				names = append(names, index.Name)
			}
		}
		if e.replacesKey() {
			names = append(names, e.old.PrimaryKeyName)
		}
		parts[e.next.ID()] = append(parts[e.next.ID()], names...)
	}
	return parts
}

// wholeNamed is the table that a partition is part of, or any other name itself.
func (p *planner) wholeNamed(name schema.Name) schema.Name {
	for _, object := range p.byName[name] {
		if object.Kind == schema.Partition {
			return p.wholeOf(object)
		}
	}
	return name
}

// settingNeedsIndex reports whether a setting of the table names an index that is added, which then cannot wait for the commit.
func (p *planner) settingNeedsIndex(e *edit) bool {
	return slices.ContainsFunc(p.newObjects, func(setting *schema.Object) bool {
		isNamed := func(index *schema.Index) bool {
			return !slices.Contains(e.prebuilt, index) && lexicon.Mentions(setting.Definition, index.Name)
		}
		return setting.Kind == schema.TableSetting && syntax.TableOf(setting) == e.next.ID() &&
			slices.ContainsFunc(e.indexes.added, isNamed)
	})
}
