package normalize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Emulate implements [dialect.Emulator]. A stored column has a behaviour only if an earlier run, or its owner, gave it that.
func Emulate(desired, current *schema.Schema, wanted []dialect.Behaviour) (unmet []dialect.Behaviour) {
	tables := desired.TablesByName()
	stored := syntax.TablesByFold(current)
	objects := current.ObjectsByID()
	for _, behaviour := range wanted {
		table := tables[behaviour.Table]
		old := cmp.Or(stored[syntax.Fold(behaviour.Table.Name)], &schema.Table{})
		before := syntax.FindColumn(old, behaviour.Column)
		switch behaviour.Kind {
		case dialect.IgnoresCase:
			if before == nil || before.Collation == "NOCASE" {
				table.Column(behaviour.Column).Collation = "NOCASE"
				continue
			}
		case dialect.RenewsOnUpdate:
			trigger := renewingTrigger(table, behaviour.Column, wanted)
			if before == nil || objects[trigger.ID()] != nil {
				desired.Objects = append(desired.Objects, trigger)
				continue
			}
		}
		unmet = append(unmet, behaviour)
	}
	return unmet
}

// renewingTrigger sets the column when another changes. It does not watch the columns that are renewed, so its own update ends it.
func renewingTrigger(table *schema.Table, column string, all []dialect.Behaviour) schema.Object {
	var changes []string
	for _, other := range table.Columns {
		isRenewed := slices.Contains(all, dialect.Behaviour{Kind: dialect.RenewsOnUpdate, Table: table.ID(), Column: other.Name})
		if !isRenewed && other.Generated == "" {
			changes = append(changes, fmt.Sprintf("new.%s IS NOT old.%[1]s COLLATE BINARY", syntax.Quote(other.Name)))
		}
	}
	key := table.PrimaryKey
	if len(key) == 0 {
		key = []string{syntax.RowIDName(table)}
	}
	sameRow := spell.Each(key, func(name string) string { return fmt.Sprintf("%s = new.%[1]s", syntax.Quote(name)) })
	name := table.Name + "_" + column + "_on_update"
	return schema.Object{Kind: schema.Trigger, Name: name, Table: table.Name, Definition: fmt.Sprintf(
		"CREATE TRIGGER %s AFTER UPDATE ON %s\nWHEN new.%s IS old.%[3]s AND (%s)\n"+
			"BEGIN UPDATE %[2]s SET %[3]s = CURRENT_TIMESTAMP WHERE %[5]s; END",
		syntax.Quote(name), syntax.Quote(table.Name), syntax.Quote(column), cmp.Or(balancedOr(changes),
			"0"), strings.Join(sameRow, " AND "))}
}

// balancedOr joins conditions so that even a thousand stay within SQLite's limit on the depth of an expression.
func balancedOr(conditions []string) string {
	const plain = 100
	if len(conditions) <= plain {
		return strings.Join(conditions, " OR ")
	}
	half := len(conditions) / 2
	return "(" + balancedOr(conditions[:half]) + ") OR (" + balancedOr(conditions[half:]) + ")"
}
