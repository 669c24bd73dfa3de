package normalize

import (
	"slices"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

func (n *normalizer) constraints(table *schema.Table) {
	dropComment := func(comment *string, owner string) {
		if *comment != "" {
			n.note(schema.NotCarried, table, "%s keeps no comment on %s", n.Flavor, owner)
			*comment = ""
		}
	}
	for i := range table.ForeignKeys {
		key := &table.ForeignKeys[i]
		if why := n.keyObstacle(table, key); why != "" {
			n.cannotCarry(table, "foreign key "+key.Label(), patternName(key.Name, "foreign_key", i), why)
		}
		key.SetColumns = nil
		n.undefer(table, "foreign key "+key.Label(), &key.Deferral)
		dropComment(&key.Comment, "foreign key "+key.Name)
		var old schema.ForeignKey
		if at := slices.IndexFunc(n.old(table).ForeignKeys, func(k schema.ForeignKey) bool { return key.Like(&k) }); at >= 0 {
			old = n.old(table).ForeignKeys[at]
		}
		key.OnDelete = n.action(key.OnDelete, old.OnDelete, old.Name != "")
		key.OnUpdate = n.action(key.OnUpdate, old.OnUpdate, old.Name != "")
	}
	kept := table.Checks[:0]
	for i, check := range table.Checks {
		// A rehearsal has no foreign keys, so it would not find this.
		if key := actionOn(table, check.Expression); key != nil && !slices.Contains(n.old(table).Checks, check) && n.foreign[table] {
			n.cannotCarry(table, "check "+check.Label(), patternName(check.Name, "check", i),
				"checks no column that the action of foreign key "+key.Label()+" changes")
		}
		dropComment(&check.Comment, "check "+check.Label())
		if check.Options.MySQL.NotEnforced && n.Flavor == syntax.MariaDB {
			n.note(schema.NotCarried, table, "check %s is not carried to MariaDB, which would enforce it", check.Label())
		} else {
			kept = append(kept, check)
		}
	}
	table.Checks = kept
}

// undefer keeps a constraint that the servers cannot put off. It allows the same rows.
func (n *normalizer) undefer(table *schema.Table, what string, deferral *schema.Deferral) {
	if *deferral != schema.Immediate {
		*deferral = schema.Immediate
		n.note(schema.Altered, table, "%s is checked at each row, since %s cannot defer a constraint", what, n.Flavor)
	}
}

// keyObstacle says what the server lacks for a foreign key, if anything.
func (n *normalizer) keyObstacle(table *schema.Table, key *schema.ForeignKey) string {
	switch {
	case key.OnDelete == schema.SetDefault || key.OnUpdate == schema.SetDefault:
		return "has no SET DEFAULT"
	case table.Options.StorageEngine != "InnoDB" && n.old(table).ForeignKeys == nil:
		return "would ignore it on a " + table.Options.StorageEngine + " table"
	default:
		return ""
	}
}

// actionOn returns the foreign key whose action changes a column that the SQL reads.
func actionOn(table *schema.Table, sql string) *schema.ForeignKey {
	for k := range table.ForeignKeys {
		key := &table.ForeignKeys[k]
		if (key.OnDelete == schema.SetNull || key.OnUpdate == schema.SetNull || key.OnUpdate == schema.Cascade) &&
			slices.ContainsFunc(key.Columns, func(column string) bool { return sqltext.MySQL.Mentions(sql, column) }) {
			return key
		}
	}
	return nil
}

// action chooses between RESTRICT and NO ACTION, which are one. MariaDB prints neither.
func (n *normalizer) action(wanted, old schema.Action, exists bool) schema.Action {
	restricts := func(a schema.Action) bool { return a == schema.NoAction || a == schema.Restrict }
	switch {
	case restricts(wanted) && exists && restricts(old):
		return old
	case restricts(wanted) && n.Flavor == syntax.MariaDB:
		return schema.NoAction
	default:
		return wanted
	}
}
