package reconcile

import (
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// checkSQL refuses SQL that would break out of its place in a statement.
func checkSQL(s *schema.Schema) error {
	lexicon := sqltext.For(s.Engine)
	checkExpression, checkClause := onceEach(lexicon.CheckExpression), onceEach(lexicon.CheckClause)
	var problems []error
	for i := range s.Tables {
		problems = append(problems, checkTableSQL(&s.Tables[i], checkExpression, checkClause)...)
	}
	for i := range s.Objects {
		object := &s.Objects[i]
		if tokens := lexicon.Tokens(object.Definition); len(tokens) > 0 && !tokens[0].IsAny(firstWords(object.Kind)...) {
			problems = append(problems, fmt.Errorf("%s: its definition must be one %s statement", object.ID(), firstWords(object.Kind)[0]))
		}
	}
	return errors.Join(problems...)
}

// firstWords lists what the definition of an object may start with.
func firstWords(kind schema.ObjectKind) []string {
	switch kind {
	case schema.Setting:
		return []string{"PRAGMA"}
	case schema.TableSetting:
		return []string{"ALTER", "COMMENT"}
	case schema.OtherConstraint:
		return []string{"CREATE", "ALTER"}
	case schema.Grant:
		return []string{"GRANT", "ALTER"}
	case schema.Revoke:
		return []string{"REVOKE", "ALTER"}
	default:
		return []string{"CREATE"}
	}
}

func checkTableSQL(t *schema.Table, checkExpression, checkClause func(sql string) error) (problems []error) {
	check := func(how func(sql string) error, fragments ...string) {
		for _, sql := range fragments {
			if sql == "" {
				continue
			}
			if err := how(sql); err != nil {
				problems = append(problems, fmt.Errorf("%s: the SQL %q is refused: %w", t.ID(), names.Abridge(sql, longestSQL), err))
			}
		}
	}
	checkIndex := func(index *schema.Index) {
		check(checkClause, index.Options.String(), index.Method, string(index.Deferral))
		for _, part := range index.Parts {
			check(checkClause, part.Options.String())
		}
	}
	for _, sql := range t.Expressions() {
		check(checkExpression, *sql)
	}
	check(checkExpression, t.Options.Parameters, t.Options.Inherits)
	check(checkClause, t.Options.StorageEngine)
	for i := range t.Columns {
		column := &t.Columns[i]
		check(checkExpression, column.Using, column.Fill)
		check(checkClause, column.Options.String(), column.Type.Native, column.Numbering)
	}
	checkIndex(&t.PrimaryKeyDetail)
	for i := range t.Indexes {
		checkIndex(&t.Indexes[i])
	}
	for i := range t.ForeignKeys {
		check(checkClause, t.ForeignKeys[i].OptionsText(), string(t.ForeignKeys[i].Deferral))
	}
	for i := range t.Checks {
		check(checkClause, t.Checks[i].Options.String())
	}
	return problems
}

// onceEach remembers a check's results, since the same types and defaults come in table after table.
func onceEach(check func(sql string) error) func(sql string) error {
	results := map[string]error{}
	return func(sql string) error {
		err, known := results[sql]
		if !known {
			err = check(sql)
			results[sql] = err
		}
		return err
	}
}
