package plan

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// createTables declares a foreign key with its table if the parent is new too,
// and comes first. It returns those keys.
func (p *planning) createTables(to *schema.Schema) map[*schema.ForeignKey]bool {
	created := map[schema.Name]bool{}
	declared := map[*schema.ForeignKey]bool{}
	for _, table := range to.TablesInOrder() {
		if p.from[table.ID()] != nil {
			continue
		}
		created[table.ID()] = true
		bare := *table
		bare.ForeignKeys = nil
		for k := range table.ForeignKeys {
			if key := &table.ForeignKeys[k]; created[key.Parent] || p.from[key.Parent] != nil && !p.touched[key.Parent] {
				bare.ForeignKeys = append(bare.ForeignKeys, *key)
				declared[key] = true
			}
		}
		p.add(dialect.Statement{
			Phase: dialect.Alter, Table: table.ID(), SQL: p.CreateTable(&bare), Undo: "DROP TABLE " + syntax.Quote(table.Name),
			UndoUnless: []string{"SELECT 1 FROM " + syntax.Quote(table.Name)},
			Changes:    p.claim(table.ID(), syntax.IsChange[schema.AddTable]),
		})
	}
	return declared
}

func (p *planning) dropTables(from *schema.Schema) {
	views := syntax.OwnNames(&schema.Schema{Objects: p.m.To.Objects})
	for i := range from.Tables {
		if table := &from.Tables[i]; p.to[table.ID()] == nil {
			phase := dialect.Drop
			if views[table.Name] { // a view takes its name
				phase = dialect.Tighten
			}
			statement := dialect.Statement{Phase: phase, Table: table.ID(), SQL: "DROP TABLE " + syntax.Quote(table.Name),
				Changes: p.claim(table.ID(), syntax.IsChange[schema.DropTable])}
			if !dialect.IsMemo(table.ID()) {
				statement.Hazards = []dialect.Hazard{dialect.LosesData}
			}
			p.add(statement)
		}
	}
}

// replacements finds the columns that MODIFY COLUMN cannot change, and adds a
// helper column with the new values for each that needs one. Being generated, it
// is filled without an UPDATE, which would fire triggers and ON UPDATE.
func (p *planning) replacements(old, table *schema.Table) map[string]string {
	replaced := map[string]string{}
	for i := range table.Columns {
		column := &table.Columns[i]
		before := old.Column(column.Name)
		isFilled := before == nil && column.Fill != ""
		if !isFilled && (before == nil || !replaces(before, column)) {
			continue
		}
		replaced[column.Name] = ""
		if column.Generated != "" {
			continue
		}
		from, value := relational.Filling(p, old, column)
		if !isFilled {
			from, value = relational.Conversion(p, old, before, column)
		}
		helper := schema.Column{
			Name: syntax.HelperName(column.Name), Type: column.Type, Charset: column.Charset, Collation: column.Collation,
			Nullable: true, Generated: p.Convert(from, column, value), Stored: true,
		}
		if from.Type.Equal(column.Type) && from == before || from != before && castsAlike(column) {
			helper.Generated = value
		}
		replaced[column.Name] = helper.Name
		drop := "DROP COLUMN " + syntax.Quote(helper.Name)
		if old.Column(helper.Name) != nil { // left by a run that was cut short
			p.add(dialect.Statement{Phase: dialect.Alter, Table: table.ID(), SQL: syntax.AlterSQL(table.Name, drop)})
			old.Columns = slices.DeleteFunc(old.Columns, func(c schema.Column) bool { return c.Name == helper.Name })
		}
		// A generated column cannot read an auto-increment one, or call a function such as uuid(). An online copy can.
		update := ""
		if isFilled && !p.hasTriggers(old) && (!p.m.Online || p.isNew(table.ID())) {
			update = fillSQL(old, &helper)
			helper.Generated = ""
			helper.Stored = false
		}
		hazards := []dialect.Hazard{dialect.MayFail, dialect.RewritesTable, dialect.BlocksWrites}
		p.add(dialect.Statement{
			Phase: dialect.Alter, Table: table.ID(), SQL: syntax.AlterSQL(table.Name, "ADD COLUMN "+p.ColumnSQL(old, &helper)),
			Undo: syntax.AlterSQL(table.Name, drop), Hazards: hazards,
		})
		if update != "" { // dropping the helper takes it back
			p.add(dialect.Statement{Phase: dialect.Alter, Table: table.ID(), SQL: update, Undo: "DO 0", Hazards: hazards})
		}
	}
	return replaced
}

func (p *planning) hasTriggers(table *schema.Table) bool {
	return slices.ContainsFunc(p.m.From.Objects, func(o schema.Object) bool { return o.Kind == schema.Trigger && o.Table == table.Name })
}

// fillSQL gives a helper column what its expression would. It sets each column that renews itself to what it was.
func fillSQL(table *schema.Table, helper *schema.Column) string {
	assignments := []string{syntax.Quote(helper.Name) + " = " + helper.Generated}
	for _, column := range table.Columns {
		if column.Options.MySQL.Get().OnUpdate != "" {
			assignments = append(assignments, syntax.Quote(column.Name)+" = "+syntax.Quote(column.Name))
		}
	}
	return "UPDATE " + syntax.Quote(table.Name) + " SET " + strings.Join(assignments, ", ")
}

// castsAlike reports whether storing a value in the column converts it as CAST
// would, which MariaDB does not always allow in a generated column.
func castsAlike(column *schema.Column) bool {
	return column.Type.Kind.IsText() || column.Type.Kind.IsBytes()
}

// replaces reports whether a column is dropped for a new one: a virtual column
// cannot become another sort, and some conversions are not the server's own.
func replaces(before, column *schema.Column) bool {
	virtual := func(c *schema.Column) bool { return c.Generated != "" && !c.Stored }
	return virtual(before) != virtual(column) ||
		column.Generated == "" && !before.Type.Equal(column.Type) &&
			(column.Using != "" || !syntax.ConvertsByItself(before.Type, column.Type))
}

func (p *planning) alterTable(old, table *schema.Table) {
	if !p.touched[table.ID()] && len(old.Indexes) == len(table.Indexes) {
		return
	}
	replaced := p.replacements(old, table)
	// Dropping comes last, since nothing brings the values back, unless a column is in the way.
	kept := table.Clone()
	var dropped []string
	inTheWay := len(replaced) > 0
	for i, column := range old.Columns {
		if table.Column(column.Name) != nil {
			continue
		}
		place := 0
		if i > 0 {
			place = slices.Index(kept.ColumnNames(), old.Columns[i-1].Name) + 1
		}
		kept.Columns = slices.Insert(kept.Columns, place, column)
		dropped = append(dropped, "DROP COLUMN "+syntax.Quote(column.Name))
		inTheWay = inTheWay || column.AutoIncrement
	}
	if inTheWay {
		kept = *table
		dropped = nil
	}
	if dropped != nil {
		defer p.add(dialect.Statement{
			Phase: dialect.Drop, Table: table.ID(), SQL: syntax.AlterSQL(table.Name, dropped...),
			Changes: p.claim(table.ID(), syntax.IsChange[schema.DropColumn]),
			Hazards: []dialect.Hazard{dialect.LosesData, dialect.RewritesTable},
		})
	}

	a := p.alter(old, &kept, replaced)
	statement := dialect.Statement{Phase: dialect.BuildIndexes, Table: table.ID(), SQL: a.sql(), Hazards: a.hazards}
	if !a.lossy && len(replaced) == 0 {
		statement.Undo = p.alter(&kept, old, nil).sql()
		statement.UndoUnless = p.usesOf(old, &kept)
	}
	statement.Changes = p.claim(table.ID(), func(change schema.Change) bool { return !syntax.IsChange[schema.AddForeignKey](change) })
	if slices.ContainsFunc(a.clauses, func(clause string) bool {
		return !strings.HasPrefix(clause, "ADD ") || strings.HasPrefix(clause, "ADD COLUMN")
	}) {
		statement.Phase = dialect.Alter
	}
	if slices.ContainsFunc(statement.Changes, func(change schema.Change) bool {
		modify, ok := change.(schema.ModifyColumn)
		return syntax.IsChange[schema.DropColumn](change) || ok && modify.To.Using != "" && modify.Changed.Has(schema.DataType)
	}) {
		statement.Hazards = append(statement.Hazards, dialect.LosesData)
	}
	if p.zone != "" && rezoned(old, table) != nil {
		p.inZone(statement, table)
	} else {
		p.add(statement)
	}
}
