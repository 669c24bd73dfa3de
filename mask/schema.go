package mask

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// adjustSchema takes out of the schema the rules that masked values need not meet, and the values that it spells out.
func (m *masked) adjustSchema() {
	m.schema = m.plan.own.Clone()
	var unused []string
	for i := range m.schema.Tables {
		own, table := &m.plan.own.Tables[i], &m.schema.Tables[i]
		leaveOut := func(what, name string, mentioned *column) bool {
			if mentioned != nil {
				if name != "" { // a label would quote the SQL
					what += " " + name
				}
				m.notes.Add(schema.NotCarried.OnColumn(own.ID(), mentioned.Name, "%s is left out, since the column is masked", what))
			}
			return mentioned != nil
		}
		table.Checks = slices.DeleteFunc(table.Checks, func(check schema.Check) bool {
			return leaveOut("the check", check.Name, m.plan.maskedIn(own, check.Expression))
		})
		table.Indexes = slices.DeleteFunc(table.Indexes, func(index schema.Index) bool {
			mentioned := m.plan.maskedIn(own, index.Where)
			return mentioned != nil && (m.spellsText(index.Where) || mentioned.group.rule == Null) &&
				leaveOut("the partial index", index.Name, mentioned)
		})
		for n, c := range m.plan.byTable[own] {
			if c.group == nil || c.group.fault != nil {
				continue
			}
			column := &table.Columns[n]
			if m.hasCheckedDomain(column.Type) && leaveOut("the domain", column.Type.Native, c) {
				unused = append(unused, column.Type.Native)
				column.Type.Native = ""
			}
			if !m.maskDefault(column, c.group) && leaveOut("the default", "", c) {
				column.Default = schema.Default{}
			}
		}
	}
	m.dropDomains(unused)
}

// dropDomains removes the domains that these types name, unless something else still uses them.
func (m *masked) dropDomains(types []string) {
	mentions := m.plan.lexicon.Mentions
	m.schema.Objects = slices.DeleteFunc(m.schema.Objects, func(domain schema.Object) bool {
		if domain.Kind != schema.Domain || !mentions(strings.Join(types, " "), domain.Name) {
			return false
		}
		for _, table := range m.schema.Tables {
			if slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return mentions(c.Type.Native, domain.Name) }) ||
				slices.ContainsFunc(table.Expressions(), func(sql *string) bool { return mentions(*sql, domain.Name) }) {
				return false
			}
		}
		return !slices.ContainsFunc(m.plan.own.Objects, func(o schema.Object) bool {
			return o.ID() != domain.ID() && mentions(o.Definition, domain.Name)
		})
	})
}

func (m *masked) spellsText(sql string) bool {
	return slices.ContainsFunc(m.plan.lexicon.Tokens(sql), func(token sqltext.Token) bool { return token.Kind == sqltext.String })
}

func (m *masked) hasCheckedDomain(t schema.Type) bool {
	return t.Native != "" && t.Kind != schema.Other && slices.ContainsFunc(m.schema.Objects, func(o schema.Object) bool {
		return o.Kind == schema.Domain && m.plan.lexicon.Mentions(t.Native, o.Name) && m.plan.lexicon.Has(o.Definition, "CHECK")
	})
}

// maskDefault gives a default the mask of the rows that took it. It reports false if the default must go instead.
func (m *masked) maskDefault(column *schema.Column, g *group) bool {
	column.DefaultNative = ""
	switch column.Default.Kind {
	case schema.Expression:
		return !mayHoldText(column.Type) || !m.spellsText(column.Default.Value)
	case schema.Literal:
		if column.Type.Kind.IsBytes() {
			return false
		}
		masker := m.masker(g, boundsOf(g, new(schema.Schema)))
		value, err := masker.mask(row.NewText(column.Default.Value))
		column.Default.Value = value.String()
		return err == nil && !value.IsNull()
	default:
		return true
	}
}
