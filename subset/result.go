package subset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// result is a view or a query that is read as a table.
type result struct {
	table schema.Table
	sql   string
	// from names the stored tables that it reads.
	from []schema.Name
}

// IsView reports whether an object has rows that [Options.Views] can take.
func IsView(object *schema.Object) bool {
	return object.Kind == schema.View || object.Kind == schema.MaterializedView
}

func tablesAndViews(s *schema.Schema) (found []schema.Name) {
	for i := range s.Tables {
		found = append(found, s.Tables[i].ID())
	}
	for i := range s.Objects {
		if IsView(&s.Objects[i]) {
			found = append(found, s.Objects[i].ID().Name)
		}
	}
	return found
}

// enclosable returns SQL without a last semicolon or comment, or refuses it if it could reach outside parentheses.
func (p *part) enclosable(sql string) (string, error) {
	lexicon := sqltext.For(p.stored.Engine)
	tokens, err := lexicon.Tokenize(sql)
	if err != nil {
		return "", err
	}
	if last := len(tokens) - 1; last >= 0 && sqltext.StartsWith(tokens[last:], ";") {
		tokens = tokens[:last]
	}
	if len(tokens) == 0 {
		return "", errors.New("there is no SQL")
	}
	depth := 0
	for i := range tokens {
		switch {
		case sqltext.StartsWith(tokens[i:], ";"):
			return "", errors.New("the SQL cannot be more than one statement")
		case sqltext.StartsWith(tokens[i:], "("):
			depth++
		case sqltext.StartsWith(tokens[i:], ")"):
			depth--
		}
		if depth < 0 {
			break
		}
	}
	if depth != 0 {
		return "", errors.New("the parentheses of the SQL do not match")
	}
	return sqltext.Span(sql, tokens), nil
}

func (p *part) addView(ctx context.Context, view schema.Name, conditions []string) error {
	sql := "SELECT * FROM " + sqltext.For(p.stored.Engine).QuoteName(view)
	if conditions != nil {
		sql += " WHERE " + strings.Join(conditions, " OR ")
	}
	p.schema.Objects = slices.DeleteFunc(p.schema.Objects, func(o schema.Object) bool {
		return IsView(&o) && o.ID().Name == view || o.Namespace == view.Namespace && o.Table == view.Name
	})
	return p.add(ctx, view, sql)
}

func (p *part) addQuery(ctx context.Context, statement Statement) error {
	if taken := names.Find(tablesAndViews(p.schema), statement.Table, schema.Name.String); taken != nil {
		return fmt.Errorf("there is a table, a view or a query named %s already; choose another name", taken)
	}
	sql, err := p.enclosable(statement.SQL)
	if err != nil {
		return err
	}
	if !sqltext.StartsWith(sqltext.For(p.stored.Engine).Tokens(sql), "SELECT", "WITH", "VALUES", "TABLE", "(") {
		return errors.New("the SQL must be a SELECT")
	}
	return p.add(ctx, schema.Name{Name: statement.Table}, sql)
}

func (p *part) add(ctx context.Context, name schema.Name, sql string) error {
	columns, err := p.runner.Describe(ctx, sql)
	if err != nil {
		return err
	}
	table := schema.Table{Namespace: name.Namespace, Name: name.Name}
	for _, column := range columns {
		if names.FindColumn(&table, column.Name) != nil {
			return fmt.Errorf("two columns are named %q; rename one with AS", column.Name)
		}
		table.Columns = append(table.Columns, column)
	}
	p.results[name] = &result{table: table, sql: sql, from: p.tablesIn(sql)}
	p.schema.Tables = append(p.schema.Tables, table)
	return nil
}

// tablesIn names every table that the SQL mentions, itself or through views, routines and partitions. It is never nil.
func (p *part) tablesIn(sql string) []schema.Name {
	lexicon := sqltext.For(p.stored.Engine)
	words := map[string]bool{}
	var mention func(sql string)
	mention = func(sql string) {
		for _, token := range lexicon.Tokens(sql) {
			if token.Kind == sqltext.String { // it may be the body of a routine
				mention(token.Value())
			}
			words[names.Fold(token.Value())] = true
		}
	}
	mention(sql)
	left := slices.Clone(p.stored.Objects)
	for {
		at := slices.IndexFunc(left, func(o schema.Object) bool { return words[names.Fold(o.Name)] })
		if at < 0 {
			break
		}
		mention(left[at].Definition)
		left = slices.Delete(left, at, at+1)
	}
	found := []schema.Name{}
	for i := range p.stored.Tables {
		if table := &p.stored.Tables[i]; words[names.Fold(table.Name)] {
			found = append(found, table.ID())
		}
	}
	return found
}

func (r *result) rows(runner query.Runner, wanted *schema.Table) *dialect.Rows {
	name := r.table.ID().String()
	rows := &dialect.Rows{Columns: r.table.ColumnNames(), ComputedFrom: r.from}
	rows.Open = func(ctx context.Context) (row.Reader, error) {
		return runner.Query(ctx, r.sql, r.table.Columns, &row.Origin{Sheet: name})
	}
	compose.Arrange(rows, slices.DeleteFunc(wanted.ColumnNames(), func(column string) bool { return r.table.Column(column) == nil }))
	return rows
}
