package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// translate rewrites the SQL of a table for the target's engine.
func (c *carrier) translate(t *schema.Table) {
	for i := range t.Columns {
		column := &t.Columns[i]
		c.translateSQL(t, &column.Using)
		c.translateSQL(t, &column.Fill)
		if !c.translateSQL(t, &column.Generated) {
			c.refuse(t.ID(), fmt.Sprintf("generated column %s (%s)", column.Name, column.Generated), column.Name)
			column.Generated = ""
			column.Stored = false
			column.Nullable = true
		}
		if column.Default.Kind != schema.Expression {
			continue
		}
		if kind, ok := sqltext.TranslateDefault(column.Default.Value, c.from); ok && c.from != "" {
			column.Default = schema.Default{Kind: kind}
		} else if !c.translateSQL(t, &column.Default.Value) {
			c.leaveDefault(t.ID(), column)
		}
	}
	c.translateChecks(t)
	c.translateIndexes(t)
}

// translateSQL works in place. What a person typed for no engine in particular
// passes as it is if it is not portable, since it may be meant for this one.
func (c *carrier) translateSQL(t *schema.Table, sql *string) bool {
	if *sql == "" {
		return true
	}
	translated, ok := sqltext.Translate(*sql, c.from, c.to, t)
	if ok {
		*sql = translated
	}
	return ok || c.from == ""
}

func (c *carrier) translateChecks(t *schema.Table) {
	var kept []schema.Check
	for i, check := range t.Checks {
		switch {
		case c.from != "" && (check.Options.MySQL.NotEnforced || check.Options.Postgres.NotEnforced):
			c.note(schema.NotCarried.OnTable(t.ID(), "check %s is not enforced, and so is not carried to %s", check.Label(), c.to))
		case c.translateSQL(t, &check.Expression):
			kept = append(kept, check)
		default:
			what := "check " + strings.TrimSpace(check.Name+" ("+check.Expression+")")
			c.refuse(t.ID(), what, c.selected.label(t.ID(), check.Name, checks.noun, i))
		}
	}
	t.Checks = kept
}

func (c *carrier) translateIndexes(t *schema.Table) {
	var kept []schema.Index
	for i, index := range t.Indexes {
		original := index.Clone()
		switch label := index.Label(); {
		case c.translateIndex(t, &index):
			kept = append(kept, index)
			if clause := index.Options.SQLite.OnConflict.String(); clause != "" && c.from != "" {
				c.note(schema.NotCarried.OnTable(t.ID(), "%s of constraint %s is not carried to %s", clause, label, c.to))
			}
		case index.Type == schema.Unique || index.Constraint:
			c.refuse(t.ID(), "constraint "+label, c.selected.label(t.ID(), index.Name, indexes.noun, i))
		default:
			c.note(schema.NotCarried.OnTable(t.ID(), "index %s is not carried from %s to %s",
				label, c.from, c.to).With(c.indexSQL(t, &original)))
			c.leftIndexes = append(c.leftIndexes, Part{t.ID(), index.Name})
		}
	}
	t.Indexes = kept
}

// indexSQL is enough of an index's definition for a person to rewrite it.
func (c *carrier) indexSQL(t *schema.Table, index *schema.Index) string {
	lexicon := sqltext.For(c.from)
	var parts []string
	for _, part := range index.Parts {
		if part.Column != "" {
			part.Column = lexicon.Quote(part.Column)
		}
		parts = append(parts, strings.TrimSpace(part.String()+" "+part.Options.String()))
	}
	sql := "CREATE INDEX " + lexicon.Quote(index.Name) + " ON " + lexicon.QuoteName(t.ID())
	if index.Method != "" {
		sql += " USING " + index.Method
	}
	sql += " (" + strings.Join(parts, ", ") + ")"
	if index.Where != "" {
		sql += " WHERE " + index.Where
	}
	return sql
}

// translateIndex reports whether the index still does the same job.
func (c *carrier) translateIndex(t *schema.Table, index *schema.Index) bool {
	ok := c.translateSQL(t, &index.Where)
	for i := range index.Parts {
		ok = c.translateSQL(t, &index.Parts[i].Expression) && ok
	}
	if c.from == "" {
		return ok
	}
	unique := index.Type == schema.Unique
	for i := range index.Parts {
		part := &index.Parts[i]
		ok = ok && (!unique || part.Collation == "" && (part.Prefix == 0 || c.emulates))
		part.Collation = ""
		if !unique {
			part.Prefix = 0
		}
	}
	ordinary := slices.Contains([]string{"", "btree", "hash"}, strings.ToLower(index.Method))
	index.Method = ""
	index.Include = nil
	return ok && (ordinary || index.Type == schema.Fulltext || index.Type == schema.Spatial) &&
		(unique || !index.Constraint) && !index.Options.Postgres.NullsNotDistinct
}
