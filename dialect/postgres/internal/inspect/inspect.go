// Package inspect reads the schema of a PostgreSQL database from its catalog.
package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var lexicon = sqltext.Postgres

// inspection turns the rows of the catalog into a schema.
type inspection struct {
	schema.Schema
	home string
	// These are keyed by OID, as text.
	namespaces map[string]string
	relations  map[string]*relation
	types      map[[2]string]columnType
	collations map[string]string
	enums      map[string][]string
	// named holds the name that stands for an OID among dependencies, and
	// objectAt the position of its object.
	named    map[string]schema.Name
	objectAt map[string]int

	comments map[string]string
	ordered  []*relation
	indexes  map[string]*storedIndex
}

// relation is anything in pg_class that has columns.
type relation struct {
	schema.Table
	oid, kind string
	// bound is set for a partition, and query for a view.
	bound, query string
	parents      []*relation
	// positions maps attnum to a position in Columns.
	positions map[string]int
	// defaults are as the server prints them.
	defaults map[string]string
}

func (r *relation) isTable() bool { return (r.kind == "r" || r.kind == "p") && r.bound == "" }

func (r *relation) column(attnum string) *schema.Column {
	if at, ok := r.positions[attnum]; ok {
		return &r.Columns[at]
	}
	return nil
}

// names reads a list of attnums, such as `{1,2}` or `1 2`.
func (r *relation) names(attnums string) (names []string) {
	for attnum := range strings.FieldsFuncSeq(attnums, func(c rune) bool { return strings.ContainsRune("{}, ", c) }) {
		if column := r.column(attnum); column != nil {
			names = append(names, column.Name)
		}
	}
	return names
}

type columnType struct {
	schema.Type
	collation, storage string
}

// Schema reads the schema, in one round trip.
func Schema(ctx context.Context, t *conn.Tx) (*schema.Schema, error) {
	n := &inspection{
		Schema: schema.Schema{Engine: schema.Postgres}, home: t.Home,
		namespaces: map[string]string{}, relations: map[string]*relation{}, types: map[[2]string]columnType{},
		collations: map[string]string{}, enums: map[string][]string{}, named: map[string]schema.Name{}, objectAt: map[string]int{},
		comments: map[string]string{}, indexes: map[string]*storedIndex{},
	}
	steps := []struct {
		query string
		read  func(conn.Record)
	}{
		{"SELECT current_database()", func(r conn.Record) { n.Name = r[0] }},
		{commentsQuery, func(r conn.Record) { n.comments[r[0]] = r[1] }},
		{collationsQuery, func(r conn.Record) { n.collations[r[0]] = r[1] }},
		{namespacesQuery, n.readNamespace},
		{extensionsQuery, n.readExtension},
		{relationsQuery, n.readRelation},
		{parentsQuery, n.readParent},
		{typesQuery, n.readType},
		{columnTypesQuery, n.readColumnType},
		{defaultsQuery, n.readDefault},
		{columnsQuery, n.readColumn},
		{sequencesQuery, n.readSequence},
		{routinesQuery, n.readRoutine},
		{indexesQuery, n.readIndex},
		{constraintsQuery, n.readConstraint},
		{triggersQuery, n.readTrigger},
		{policiesQuery, n.readPolicy},
		{unmanagedQuery, n.readUnmanaged},
	}
	// With only the default schema on the path, the server qualifies all other names.
	queries := []string{"SAVEPOINT schemactl_inspect", "SET LOCAL search_path = " + lexicon.Quote(t.Home) + ", pg_temp"}
	for _, step := range steps {
		queries = append(queries, step.query)
	}
	queries = append(queries, dependenciesQuery, "ROLLBACK TO schemactl_inspect", "RELEASE schemactl_inspect")
	sets, err := t.Batch(ctx, strings.Join(queries, ";\n"))
	if err != nil {
		return nil, err
	}
	for i, step := range steps {
		for _, r := range sets[i] {
			step.read(r)
		}
	}
	n.finish(sets[len(steps)])
	return &n.Schema, nil
}

func (n *inspection) comment(catalog, oid, part string) string {
	if len(n.comments) == 0 {
		return ""
	}
	return n.comments[oid+"."+part+catalog]
}

// name reports false for something outside the user's schemas.
func (n *inspection) name(namespaceOID, name string) (schema.Name, bool) {
	namespace, ok := n.namespaces[namespaceOID]
	return syntax.NameIn(n.home, namespace, name), ok
}

func (n *inspection) unmanaged(table schema.Name, what string) {
	n.Unmanaged = append(n.Unmanaged, schema.Unmanaged{Table: table, What: what})
}

func (n *inspection) readUnmanaged(r conn.Record) {
	if table := n.relations[r[0]]; table != nil {
		n.unmanaged(table.ID(), r[2])
	} else if r[0] == "0" {
		namespace, _ := n.name(r[1], "")
		n.unmanaged(namespace, r[2])
	}
}

func (n *inspection) readRelation(r conn.Record) {
	name, ok := n.name(r[1], r[2])
	if !ok {
		return
	}
	if r[3] == "f" {
		n.unmanaged(schema.Name{Namespace: name.Namespace}, "foreign table "+name.String())
		return
	}
	rel := &relation{oid: r[0], kind: r[3], bound: r[9], query: r[10], positions: map[string]int{}}
	rel.Table = schema.Table{Namespace: name.Namespace, Name: name.Name, Comment: n.comment("pg_class", r[0], "0"), Options: schema.Options{
		Unlogged: r[4] == "u", Parameters: r[7], Partitioning: r[8],
		RowSecurity: strings.Join(spell.Present([]string{spell.When(r[5] == "t", "enabled"), spell.When(r[6] == "t", "forced")}), ","),
	}}
	n.relations[r[0]] = rel
	n.ordered = append(n.ordered, rel)
	n.named[r[0]] = name
	n.named[r[12]] = name
	if r[11] != "" {
		n.unmanaged(name, r[11])
	}
}

func (n *inspection) readParent(r conn.Record) {
	if child, parent := n.relations[r[0]], n.relations[r[1]]; child != nil && parent != nil {
		child.parents = append(child.parents, parent)
	}
}

func (n *inspection) readColumnType(r conn.Record) {
	t := syntax.ParseType(r[3])
	if values := n.enums[r[0]]; len(values) > 0 {
		t = schema.Type{Kind: schema.Enum, Values: values, Native: r[2]}
	} else if r[2] != r[3] {
		t.Native = r[2]
	}
	n.types[[2]string{r[0], r[1]}] = columnType{t, r[4], r[5]}
}

func (n *inspection) readDefault(r conn.Record) {
	if rel := n.relations[r[0]]; rel != nil {
		if rel.defaults == nil {
			rel.defaults = map[string]string{}
		}
		rel.defaults[r[1]] = r[2]
	}
}

var (
	storages     = map[string]string{"p": "PLAIN", "e": "EXTERNAL", "m": "MAIN", "x": "EXTENDED"}
	compressions = map[string]string{"p": "PGLZ", "l": "LZ4"}
)

func (n *inspection) readColumn(r conn.Record) {
	rel := n.relations[r[0]]
	if rel == nil {
		return
	}
	t := n.types[[2]string{r[3], r[4]}]
	column := schema.Column{
		Name: r[2], Type: t.Type, Nullable: r[5] == "f", Comment: n.comment("pg_class", r[0], r[1]),
		AutoIncrement: r[6] != "", Numbering: spell.When(r[6] == "a", syntax.Always),
	}
	column.Type.Values = slices.Clone(t.Values)
	c := schema.PostgresColumn{
		Virtual: r[7] == "v", Inherited: r[8] == "f" && rel.bound == "", Compression: compressions[r[11]], Statistics: r[12],
	}
	if r[9] != t.collation {
		column.Collation = n.collations[r[9]]
	}
	if r[10] != t.storage {
		c.Storage = storages[r[10]]
	}
	expression := rel.defaults[r[1]]
	if r[7] != "" {
		column.Generated = syntax.Unwrapped(expression)
		column.Stored = !c.Virtual
	} else if expression != "" {
		column.Default, c.Synonym = syntax.ParseDefault(expression, t.Type)
	}
	column.Options.Postgres = schema.Pack(c)
	if r[13] == "t" {
		n.unmanaged(rel.ID(), "planner options of column "+lexicon.Quote(column.Name))
	}
	rel.positions[r[1]] = len(rel.Columns)
	rel.Columns = append(rel.Columns, column)
}

func (n *inspection) readSequence(r conn.Record) {
	rel := n.relations[r[0]]
	if rel == nil {
		return
	}
	options := schema.PostgresSequence{As: r[1], Increment: r[2], Lowest: r[3], Highest: r[4], Start: r[5], Cache: r[6], Cycle: r[7] == "t"}
	owner := n.relations[r[8]]
	var column *schema.Column
	if owner != nil {
		column = owner.column(r[9])
	}
	if column == nil && r[10] == "i" {
		return
	}
	if column != nil && (r[10] == "i" || owner.isTable() && owner.defaults[r[9]] == r[11] && column.Type.Kind.IsInteger() &&
		column.Type.Native == "" && !column.Nullable && rel.Comment == "") {
		c := column.Options.Postgres.Get()
		c.Sequence = syntax.ShortestSequence(options, column.Type.Kind)
		c.Sequence.Name = spell.When(rel.Name != syntax.ServerName(owner.Name, column.Name, "seq"), rel.Name)
		column.AutoIncrement = true
		column.Default = schema.Default{}
		column.Options.Postgres = schema.Pack(c)
		column.Numbering = cmp.Or(spell.When(r[10] == "a", syntax.Serial), column.Numbering)
		delete(n.named, r[0])
		if rel.Comment != "" {
			n.unmanaged(owner.ID(), "comment on sequence "+lexicon.Quote(rel.Name))
		}
		return
	}
	name := lexicon.QuoteName(rel.ID())
	definition := []string{spell.Words("CREATE", spell.When(rel.Options.Unlogged, "UNLOGGED"), "SEQUENCE", name, syntax.ShortestSequence(options, schema.BigInt).String())}
	if column != nil {
		definition = append(definition, "ALTER SEQUENCE "+name+" OWNED BY "+lexicon.QuoteName(owner.ID())+"."+lexicon.Quote(column.Name))
	}
	n.add(r[0], schema.Object{Kind: schema.Sequence, Comment: rel.Comment}, rel.ID(), definition...)
}

func (n *inspection) finish(dependencies []conn.Record) {
	n.addRemainingIndexes()
	for _, rel := range n.ordered {
		switch {
		case rel.isTable() && len(rel.Columns) == 0:
			n.unmanaged(schema.Name{Namespace: rel.Namespace}, "table "+rel.ID().String()+", which has no columns")
		case rel.isTable():
			rel.Options.Inherits = spell.List(spell.Each(rel.parents, func(parent *relation) string { return lexicon.QuoteName(parent.ID()) }))
			n.Tables = append(n.Tables, rel.Table)
		case rel.bound != "":
			n.addPartition(rel)
		case rel.query != "":
			n.addView(rel)
		case rel.kind == "c":
			n.completeComposite(rel)
		}
	}
	n.addDependencies(dependencies)
	syntax.DropImplied(&n.Schema)
	n.Sort()
}
