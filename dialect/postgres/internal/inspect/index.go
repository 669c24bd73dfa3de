package inspect

import (
	"errors"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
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

func (n *inspection) readIndex(r conn.Record) {
	table := n.relations[r[1]]
	if table == nil || n.isHidden(r[2]) {
		return
	}
	index := schema.Index{Name: r[2], Clustered: r[6] == "t", Comment: n.comment("pg_class", r[0], "0")}
	if r[4] == "t" {
		index.Type = schema.Unique
	}
	if r[8] == "" {
		index.Parts = schema.PartsOf(table.names(r[3])...)
	} else if err := parseIndex(&index, r[8], &table.Table); err != nil {
		n.unmanaged(table.ID(), "index "+lexicon.Quote(index.Name)+": "+err.Error(), r[8])
	}
	if r[5] == "f" {
		n.unmanaged(table.ID(), syntax.InvalidIndex(index.Name), "")
		return
	}
	if r[7] == "t" {
		n.setReplicaIdentity(table, "USING INDEX "+lexicon.Quote(index.Name))
	}
	if r[9] != "" {
		n.unmanaged(table.ID(), r[9]+" of index "+lexicon.Quote(index.Name), "")
	}
	n.indexes[r[0]] = &storedIndex{index, table, r[8]}
}

// parseIndex reads what pg_get_indexdef prints. It fails on a clause that the model cannot hold.
func parseIndex(index *schema.Index, sql string, table *schema.Table) (err error) {
	tokens := lexicon.Tokens(sql)
	tokens = tokens[sqltext.Find(tokens, "USING")+1:]
	index.Method = spell.When(!tokens[0].Is("btree"), lexicon.NameOf(tokens[0]))
	parts, rest := sqltext.Group(tokens)
	for _, item := range sqltext.SplitList(parts) {
		part, partErr := parsePart(sql, item, table)
		err = errors.Join(err, partErr)
		index.Parts = append(index.Parts, part)
	}
	if sqltext.StartsWith(rest, "INCLUDE") {
		parts, rest = sqltext.Group(rest)
		index.Include = spell.Each(sqltext.SplitList(parts), func(name []sqltext.Token) string { return lexicon.NameOf(name[0]) })
	}
	where := sqltext.Find(rest, "WHERE")
	err = errors.Join(err, native.Index(schema.Postgres, sqltext.Span(sql, rest[:where]), &index.Options))
	if where < len(rest) {
		index.Where = sqltext.Span(sql, sqltext.Unwrap(rest[where+1:]))
	}
	syntax.RecognizeIndex(index, table)
	return err
}

func parsePart(sql string, tokens []sqltext.Token, table *schema.Table) (part schema.IndexPart, err error) {
	if _, rest := syntax.LeadingName(tokens); sqltext.StartsWith(rest, "(") {
		_, rest = sqltext.Group(rest)
		part.Expression = sqltext.Span(sql, sqltext.Unwrap(tokens[:len(tokens)-len(rest)]))
		tokens = rest
	} else {
		if name := lexicon.NameOf(tokens[0]); table.Column(name) != nil {
			part.Column = name
		} else {
			part.Expression = lexicon.Quote(name)
		}
		tokens = tokens[1:]
	}
	if sqltext.StartsWith(tokens, "COLLATE") {
		var collation schema.Name
		collation, tokens = syntax.LeadingName(tokens[1:])
		part.Collation = syntax.CollationName(collation.Namespace, collation.Name)
	}
	clauses := sqltext.Span(sql, tokens)
	part.Descending = lexicon.Has(clauses, "DESC")
	err = native.Part(schema.Postgres, lexicon.Without(clauses, "DESC"), &part.Options)
	return part, err
}

func (n *inspection) readConstraint(r conn.Record) {
	table := n.relations[r[1]]
	if table == nil || n.isHidden(r[2]) {
		return
	}
	name := r[2]
	kind := r[3]
	comment := n.comment("pg_constraint", r[0], "0")
	definition := r[16]
	deferral := schema.Immediate
	if r[6] == "t" {
		deferral = schema.Deferred
	} else if r[5] == "t" {
		deferral = schema.Deferrable
	}
	index := n.indexes[r[4]]
	if kind != "f" {
		delete(n.indexes, r[4])
	}
	if kind != "f" && index != nil {
		n.setComment(table, "INDEX", index.Name, index.Comment)
	}
	switch parent := n.relations[r[8]]; {
	case r[15] == "t" || kind == "f" && parent == nil:
		object := schema.Object{Kind: schema.OtherConstraint, Table: table.Name, Comment: comment}
		if parent != nil {
			object.DependsOn = []schema.Name{parent.ID()}
		}
		if kind != "f" && index != nil && index.Clustered {
			n.setCluster(table, index.Name)
		}
		n.add(r[0], object, schema.Name{Namespace: table.Namespace, Name: name},
			spell.Words("ALTER TABLE", lexicon.QuoteName(table.ID()), "ADD CONSTRAINT", lexicon.Quote(name), definition))
	case kind == "c":
		condition, rest := sqltext.Group(lexicon.Tokens(definition))
		check := schema.Check{Name: name, Expression: sqltext.Span(definition, sqltext.Unwrap(condition)), Comment: comment}
		if err := native.Check(schema.Postgres, sqltext.Span(definition, rest), &check.Options); err != nil {
			n.unmanaged(table.ID(), "check "+lexicon.Quote(name)+": "+err.Error(), definition)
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
		index.Constraint = true
		index.Deferral = deferral
		index.Comment = comment
		table.Indexes = append(table.Indexes, index.Index)
	default:
		table.SetPrimaryKey(schema.Index{
			Name: name, Parts: schema.PartsOf(index.Columns()...), Deferral: deferral, Include: index.Include, Options: index.Options,
			Comment: comment, Clustered: index.Clustered,
		})
	}
}

func (n *inspection) addRemainingIndexes() {
	for _, oid := range slices.Sorted(maps.Keys(n.indexes)) {
		index := n.indexes[oid]
		table := index.table
		if table.isTable() {
			table.Indexes = append(table.Indexes, index.Index)
			continue
		}
		object := schema.Object{Kind: schema.OtherIndex, Table: table.Name, Comment: index.Comment}
		create := lexicon.Without(n.unqualify(index.definition, "ON", "ONLY"), "ONLY")
		n.add(oid, object, schema.Name{Namespace: table.Namespace, Name: index.Name}, create)
		if index.Clustered {
			n.setCluster(table, index.Name)
		}
	}
}
