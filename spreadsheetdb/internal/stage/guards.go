package stage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/risk"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Guards returns the checks on the stored rows that a migration needs, for
// [Stage.Check]. They are made again when its changes are applied.
func (s *Stage) Guards(ctx context.Context, m *dialect.Migration) (guards []dialect.Statement, err error) {
	if !slices.ContainsFunc(m.Changes, risk.MayFail) {
		return nil, nil
	}
	shadow, err := s.foresee(ctx, m, nil)
	if err != nil {
		return nil, err
	}
	statements, err := s.planner().Plan(ctx, shadow)
	if err != nil {
		return nil, err
	}
	add := func(table schema.Name, guard dialect.Guard, check func(context.Context) error) {
		guard.Query, s.checks[&guard] = "", check
		guards = append(guards, dialect.Statement{Phase: dialect.Check, Table: table, Guard: &guard})
	}
	failed := false
	for _, statement := range statements {
		if statement.Phase != dialect.Check || statement.Guard == nil {
			break
		}
		add(statement.Table, *statement.Guard, func(ctx context.Context) error {
			err := s.tx.Apply(ctx, statement)
			failed = failed || err != nil
			return err
		})
	}
	for _, c := range narrowings(m.Changes) {
		add(c.Subject(), dialect.Guard{Problem: misfit(c)}, func(ctx context.Context) error {
			if failed {
				return nil // most likely over the same rows
			}
			return s.checkType(ctx, m, c)
		})
	}
	return guards, nil
}

// Check runs a guard. One from a saved plan waits for the changes to be applied.
func (s *Stage) Check(ctx context.Context, guard *dialect.Guard) error {
	if check := s.checks[guard]; check != nil {
		return check(ctx)
	}
	return nil
}

// narrowings returns the changes of type that a stored value may not fit. They
// are checked here too, since the scratch database has wider types than a workbook.
func narrowings(changes []schema.Change) (found []schema.ModifyColumn) {
	for _, change := range changes {
		if c, ok := change.(schema.ModifyColumn); ok && c.To.Using == "" && c.From.Generated == "" && risk.Narrows(c) {
			found = append(found, c)
		}
	}
	return found
}

func misfit(c schema.ModifyColumn) string {
	return fmt.Sprintf("whose %s does not fit %s", c.To.Name, c.To.Type)
}

// checkType reads the column, and its key, before the migration is applied.
func (s *Stage) checkType(ctx context.Context, m *dialect.Migration, c schema.ModifyColumn) error {
	const samples = 5
	stored := &schema.Table{Name: m.StoredTable(c.Subject()).String()}
	key := slices.DeleteFunc(slices.Clone(c.Old.PrimaryKey), func(name string) bool { return name == c.To.Name })
	for _, name := range append(key, c.To.Name) {
		stored.Columns = append(stored.Columns, schema.Column{Name: m.StoredColumn(c.Subject(), name), Type: c.Old.Column(name).Type})
	}
	rows, err := s.read(ctx, stored, stored.ColumnNames())
	if err != nil || rows == nil {
		return err
	}
	reader, err := rows.Open(ctx)
	if err != nil {
		return err
	}
	convert := row.To(c.To.Type)
	violation := &dialect.Violation{Table: c.Subject(), Problem: misfit(c),
		Advice: "Mend those cells, or give the column a `using` expression that converts them."}
	err = row.Each(reader, func(batch *row.Batch) error {
		for i := range batch.Len() {
			if _, err := convert.Convert(batch.Row(i)[batch.Width-1]); err == nil {
				continue
			}
			if violation.Count++; violation.Count <= samples {
				var cells []string
				for at, v := range batch.Row(i) {
					cells = append(cells, rows.Columns[at]+"="+v.Quoted())
				}
				violation.Samples = append(violation.Samples, strings.Join(cells, ", "))
			}
		}
		return nil
	})
	if err == nil && violation.Count > 0 {
		return violation
	}
	return err
}
