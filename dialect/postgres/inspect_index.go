package postgres

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
	"github.com/schemactl/schemactl/sqltext"
)

// storedIndex is an index that no constraint has claimed yet.
type storedIndex struct {
	schema.Index
	table      *relation
	definition string
}

var actions = map[string]schema.Action{"r": schema.Restrict, "c": schema.Cascade, "n": schema.SetNull, "d": schema.SetDefault}

// invalidIndex is what an interrupted concurrent build leaves. It counts as
// missing, so a plan that wants the index builds it again.
func invalidIndex(name string) string { return "invalid index " + quote(name) }

func unwrapped(sql string) string { return sqltext.Span(sql, sqltext.Unwrap(tokenize(sql))) }

func (n *inspection) readIndex(r record) {
	table := n.relations[r[1]]
	if table == nil {
		return
	}
	index := schema.Index{Name: r[2], Clustered: r[6] == "t", Comment: n.comment("pg_class", r[0], "0")}
	if r[4] == "t" {
		index.Type = schema.Unique
	}
	if r[8] == "" {
		index.Parts = schema.PartsOf(table.names(r[3])...)
	} else {
		if err := parseIndex(&index, r[8], &table.Table); err != nil {
			n.unmanaged(table.ID(), "index "+quote(index.Name)+": "+err.Error())
		}
	}
	if r[5] == "f" {
		n.unmanaged(table.ID(), invalidIndex(index.Name))
		return
	}
	if r[7] == "t" {
		n.unmanaged(table.ID(), "replica identity using index "+quote(index.Name))
	}
	n.indexes[r[0]] = &storedIndex{index, table, r[8]}
}

// parseIndex reads what pg_get_indexdef prints. It fails on a clause that the model cannot hold.
func parseIndex(index *schema.Index, sql string, table *schema.Table) (err error) {
	tokens := tokenize(sql)
	tokens = tokens[find(tokens, "USING")+1:]
	index.Method = spell.When(!tokens[0].Is("btree"), identifier(tokens[0]))
	parts, rest := group(tokens)
	for _, item := range sqltext.SplitList(parts) {
		part, partErr := parsePart(sql, item, table)
		err = errors.Join(err, partErr)
		index.Parts = append(index.Parts, part)
	}
	if startsWith(rest, "INCLUDE") {
		parts, rest = group(rest)
		index.Include = spell.Each(sqltext.SplitList(parts), func(name []sqltext.Token) string { return identifier(name[0]) })
	}
	where := find(rest, "WHERE")
	err = errors.Join(err, native.Index(schema.Postgres, sqltext.Span(sql, rest[:where]), &index.Options))
	if where < len(rest) {
		index.Where = sqltext.Span(sql, sqltext.Unwrap(rest[where+1:]))
	}
	recogniseIndex(index, table)
	return err
}

func parsePart(sql string, tokens []sqltext.Token, table *schema.Table) (part schema.IndexPart, err error) {
	if _, rest := leadingName(tokens); startsWith(rest, "(") {
		_, rest = group(rest)
		part.Expression, tokens = sqltext.Span(sql, sqltext.Unwrap(tokens[:len(tokens)-len(rest)])), rest
	} else if part.Column, tokens = identifier(tokens[0]), tokens[1:]; table.Column(part.Column) == nil {
		part.Column, part.Expression = "", quote(part.Column)
	}
	if startsWith(tokens, "COLLATE") {
		var collation schema.Name
		collation, tokens = leadingName(tokens[1:])
		part.Collation = collation.Name
	}
	clauses := sqltext.Span(sql, tokens)
	part.Descending = has(clauses, "DESC")
	err = native.Part(schema.Postgres, without(clauses, "DESC"), &part.Options)
	return part, err
}

// recogniseIndex gives an index the portable type that it was, or could have
// been, made from.
func recogniseIndex(index *schema.Index, table *schema.Table) {
	if index.Type != schema.Regular || len(index.Parts) != 1 || index.Parts[0].Options != (schema.PartOptions{}) {
		return
	}
	part := index.Parts[0]
	if index.Method == "gist" && part.Column != "" && isGeometric(table.Column(part.Column).Type) {
		index.Type, index.Method = schema.Spatial, ""
	}
	if index.Method != "gin" {
		return
	}
	bare := func(sql string) (kept []string) {
		tokens := tokenize(sql)
		for at, token := range tokens {
			if !token.Is("(") && !token.Is(")") && !token.Is("::") && (at == 0 || !tokens[at-1].Is("::")) && !token.Is("varying") {
				kept = append(kept, identifier(token))
			}
		}
		return kept
	}
	var columns []string
	stored := bare(part.Expression)
	for at, word := range stored {
		if word == "coalesce" && at+1 < len(stored) && table.Column(stored[at+1]) != nil {
			columns = append(columns, stored[at+1])
		}
	}
	if len(columns) > 0 && slices.Equal(stored, bare(searchVector(columns))) {
		index.Type, index.Method, index.Parts = schema.Fulltext, "", schema.PartsOf(columns...)
	}
}

func (n *inspection) readConstraint(r record) {
	table := n.relations[r[1]]
	if table == nil {
		return
	}
	name, kind, comment, definition := r[2], r[3], n.comment("pg_constraint", r[0], "0"), r[16]
	deferral := schema.Deferral(cmp.Or(spell.When(r[6] == "t", string(schema.Deferred)), spell.When(r[5] == "t", string(schema.Deferrable))))
	index := n.indexes[r[4]]
	if kind != "f" {
		delete(n.indexes, r[4])
	}
	switch parent := n.relations[r[8]]; {
	case r[15] == "t" || kind == "f" && parent == nil:
		object := schema.Object{Kind: schema.OtherConstraint, Table: table.Name, Comment: comment}
		if parent != nil {
			object.DependsOn = []schema.Name{parent.ID()}
		}
		n.add(r[0], object, schema.Name{Namespace: table.Namespace, Name: name},
			spell.Words("ALTER TABLE", qualified(table.ID()), "ADD CONSTRAINT", quote(name), definition))
	case kind == "c":
		condition, rest := group(tokenize(definition))
		check := schema.Check{Name: name, Expression: sqltext.Span(definition, sqltext.Unwrap(condition)), Comment: comment}
		if err := native.Check(schema.Postgres, sqltext.Span(definition, rest), &check.Options); err != nil {
			n.unmanaged(table.ID(), "check "+quote(name)+": "+err.Error())
		}
		table.Checks = append(table.Checks, check)
	case kind == "f":
		key := schema.ForeignKey{
			Name: name, Columns: table.names(r[9]), Parent: parent.ID(), ParentColumns: parent.names(r[10]),
			OnDelete: actions[r[11]], OnUpdate: actions[r[12]], Deferral: deferral, Comment: comment,
		}
		key.Options.Postgres = schema.PostgresForeignKey{MatchFull: r[13] == "f", NotValid: r[7] == "f"}
		if r[14] != "" {
			key.SetColumns = table.names(r[14])
		}
		table.ForeignKeys = append(table.ForeignKeys, key)
	case index == nil:
	case kind == "u":
		index.Constraint, index.Deferral, index.Comment = true, deferral, cmp.Or(comment, index.Comment)
		table.Indexes = append(table.Indexes, index.Index)
	default:
		table.SetPrimaryKey(schema.Index{
			Name: name, Parts: schema.PartsOf(index.Columns()...), Deferral: deferral, Include: index.Include, Options: index.Options,
		})
		if comment != "" || index.Comment != "" || index.Clustered {
			n.unmanaged(table.ID(), "comment or clustering of primary key "+quote(name))
		}
	}
}

func (n *inspection) addRemainingIndexes() {
	for _, oid := range slices.Sorted(maps.Keys(n.indexes)) {
		index := n.indexes[oid]
		if table := index.table; table.isTable() {
			table.Indexes = append(table.Indexes, index.Index)
		} else {
			n.add(oid, schema.Object{Kind: schema.OtherIndex, Table: table.Name, Comment: index.Comment},
				schema.Name{Namespace: table.Namespace, Name: index.Name}, without(n.unqualify(index.definition, "ON", "ONLY"), "ONLY"))
		}
	}
}
