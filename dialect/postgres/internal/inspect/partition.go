package inspect

import (
	"cmp"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

func (n *inspection) addPartition(rel *relation) {
	if len(rel.parents) == 0 {
		n.unmanaged(rel.ID(), "a partition of an extension's table", rel.bound)
		return
	}
	parent := rel.parents[0]
	root := parent
	for root.bound != "" && len(root.parents) > 0 {
		root = root.parents[0]
	}
	var required, completions []string
	for i := range rel.Columns {
		column := &rel.Columns[i]
		shared := parent.Column(column.Name)
		declared := root.Column(column.Name)
		if shared == nil || declared == nil {
			continue // the table is being altered meanwhile
		}
		alter := func(action string) {
			completions = append(completions, syntax.AlterTable(rel.ID(), syntax.AlterColumn(column.Name, action)))
		}
		if shared.Nullable && !column.Nullable {
			alter("SET NOT NULL")
		} else if name := rel.notNulls[column.Name]; name != parent.notNulls[column.Name] && name != "" && !column.Nullable {
			required = append(required, lexicon.Quote(column.Name)+" CONSTRAINT "+lexicon.Quote(name)+" NOT NULL")
		}
		if column.Default != shared.Default && !declared.AutoIncrement {
			alter(cmp.Or(spell.Around("SET DEFAULT ", syntax.DefaultSQL(column), ""), "DROP DEFAULT"))
		}
		if column.Generated != shared.Generated {
			n.unmanaged(rel.ID(), "its own expression for column "+lexicon.Quote(column.Name), column.Generated)
		}
		n.setColumnOptions(rel, column, shared.Options.Postgres.Get())
	}
	if order := rel.ColumnNames(); !slices.Equal(order, root.ColumnNames()) {
		n.unmanaged(rel.ID(), "the order of its columns, which is not its table's", spell.List(order))
	}
	create := spell.Words("CREATE", spell.When(rel.Options.Unlogged, "UNLOGGED"), "TABLE", lexicon.QuoteName(rel.ID()),
		"PARTITION OF", lexicon.QuoteName(parent.ID()), spell.Around("(", spell.List(required), ")"),
		rel.bound, syntax.StorageClauses(rel.Options))
	object := schema.Object{
		Kind: schema.Partition, Table: spell.When(root.Namespace == rel.Namespace, root.Name), Comment: rel.Comment,
		DependsOn: []schema.Name{parent.ID()},
	}
	security := syntax.RowSecuritySQL(rel.ID(), "", rel.Options.RowSecurity)
	n.add(rel.oid, object, rel.ID(), slices.Concat([]string{create}, completions, security, syntax.ColumnComments(&rel.Table))...)
}

// checkChildOrder reports a table that declares its parents' columns in another order, which only ALTER TABLE ... INHERIT leaves.
func (n *inspection) checkChildOrder(rel *relation) {
	if len(rel.parents) == 0 {
		return
	}
	var asCreated []string
	for _, table := range append(slices.Clone(rel.parents), rel) {
		asCreated = append(asCreated, table.ColumnNames()...)
	}
	declared := slices.DeleteFunc(rel.ColumnNames(), func(name string) bool { return rel.Column(name).Options.Postgres.Get().Inherited })
	byCreation := func(a, b string) int { return slices.Index(asCreated, a) - slices.Index(asCreated, b) }
	if !slices.IsSortedFunc(declared, byCreation) {
		n.unmanaged(rel.ID(), "the order of its columns, which is not its parents'", spell.List(declared))
	}
}
