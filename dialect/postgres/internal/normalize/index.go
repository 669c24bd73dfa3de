package normalize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// index reports false for a plain index that the engine cannot build.
func (n *normalizer) index(table *schema.Table, index *schema.Index) bool {
	id := table.ID()
	label := index.Label()
	n.checkSQL(id, label, lexicon.CheckExpression, index.Where)
	n.checkSQL(id, label, lexicon.CheckClause, index.Options.String())
	n.comment(id, &index.Comment)
	if index.Method = strings.ToLower(index.Method); index.Method == "btree" ||
		index.Method == "hash" && (index.Type == schema.Unique || len(index.Parts) > 1) {
		index.Method = ""
	}
	if len(index.Include) == 0 {
		index.Include = nil
	}
	for i := range index.Parts {
		part := &index.Parts[i]
		n.checkSQL(id, label, lexicon.CheckExpression, part.Expression)
		n.checkSQL(id, label, lexicon.CheckClause, part.Options.String())
		normalizePart(table, index, part)
	}
	if obstacle := indexObstacle(table, index); obstacle != "" && index.Type == schema.Unique {
		n.refuse(id, label, "PostgreSQL cannot build the unique index: %s", obstacle)
	} else if obstacle != "" {
		n.notes = append(n.notes, schema.NotCarried.OnTable(id, "index %s is left out: %s", label, obstacle))
		return false
	}
	syntax.RecognizeIndex(index, table)
	plain := index.UniqueKey() != nil && index.Method == "" && slices.Equal(index.Parts, schema.PartsOf(index.Columns()...))
	if index.Deferral != schema.Immediate && !plain {
		n.refuse(id, label, "only a unique constraint on plain columns can be deferrable")
	}
	index.Constraint = plain && (index.Constraint || index.Deferral != schema.Immediate)
	return true
}

func normalizePart(table *schema.Table, index *schema.Index, part *schema.IndexPart) {
	tokens := sqltext.Unwrap(lexicon.Tokens(part.Expression))
	if len(tokens) == 1 && tokens[0].IsName() && table.Column(lexicon.NameOf(tokens[0])) != nil {
		part.Column = lexicon.NameOf(tokens[0])
		part.Expression = ""
	}
	if part.Descending {
		part.Options.Postgres.NullsFirst = false
	} else {
		part.Options.Postgres.NullsLast = false
	}
	column := table.Column(part.Column)
	if column == nil {
		return
	}
	if part.Collation == column.Collation {
		part.Collation = ""
	}
	if index.Type == schema.Fulltext || index.Type == schema.Spatial {
		*part = schema.IndexPart{Column: part.Column}
	}
	// A prefix matters if it must be unique, or if a whole value may not fit an index.
	if part.Prefix > 0 && (index.Type == schema.Unique || column.Type.Length == 0) {
		part.Expression = fmt.Sprintf("substr(%s, 1, %d)", lexicon.Quote(part.Column), part.Prefix)
		if syntax.NamedType(column.Type).Name == "citext" && index.Type == schema.Unique {
			part.Expression = "lower(" + part.Expression + ")"
		}
		part.Column = ""
	}
	part.Prefix = 0
}

// indexObstacle says why an index cannot be built, or is "". It gives a portable
// type of index its plainer form, where it has one.
func indexObstacle(table *schema.Table, index *schema.Index) string {
	all := func(fits func(schema.Type) bool) bool {
		return !slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool {
			column := table.Column(part.Column)
			return column == nil || !fits(column.Type)
		})
	}
	switch {
	case index.Type == schema.Fulltext && all(func(t schema.Type) bool { return t.Native == "tsvector" }):
		index.Type = schema.Regular
		index.Method = "gin"
	case index.Type == schema.Fulltext:
		index.Method = ""
		return spell.When(!all(func(t schema.Type) bool { return t.Kind.IsText() }), "a fulltext index needs text columns")
	case index.Type == schema.Spatial:
		index.Type = schema.Regular
		index.Method = "gist"
		return spell.When(!all(syntax.IsGeometric), "a spatial index needs columns of a geometric type")
	}
	for _, part := range index.Parts {
		column := table.Column(part.Column)
		if column != nil && column.Type.Kind == schema.JSON && part.Options.Postgres.OperatorClass == "" {
			return "json has no order; jsonb does"
		}
	}
	return ""
}
