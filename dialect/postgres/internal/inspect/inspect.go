// Package inspect reads the schema of a PostgreSQL database from its catalog.
package inspect

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/naming"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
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
	enums      map[string][]string
	// named holds the name that stands for an OID among dependencies, and
	// objectAt the position of its object.
	named    map[string]schema.Name
	objectAt map[string]int

	comments map[string]string
	ordered  []*relation
	indexes  map[string]*storedIndex
	// dependencies pairs the OID of an object with that of something it needs.
	dependencies []conn.Record
	// extensionSchemas holds the OIDs of the schemas that extensions made.
	extensionSchemas map[string]bool
	// numbered holds the column that each sequence numbers, by the sequence's OID.
	numbered   map[string]string
	privileges []conn.Record
	// partitionIndexes holds the names that the server would give to those.
	partitionIndexes naming.Set
	// memos holds the names of the memo tables.
	memos []string
}

// isHidden reports whether a name is of something that an online change has added for the time being. Its memo table stands for it.
func (n *inspection) isHidden(name string) bool {
	return len(n.memos) > 0 && slices.Contains(n.memos, online.MemoOf(name))
}

// relation is anything in pg_class that has columns.
type relation struct {
	schema.Table
	oid, kind string
	// bound is set for a partition, and query for a view.
	bound, query string
	parents      []*relation
	// positions has, at each attnum, its position in Columns counted from 1, or 0.
	positions []int
	// defaults are as the server prints them.
	defaults map[string]string
	// notNulls holds the name of each column's NOT NULL, where the server names them.
	notNulls map[string]string
	// inExtensionSchema is set for a relation that an extension may have made for its own use.
	inExtensionSchema bool
	populated         bool
}

func (r *relation) isTable() bool { return (r.kind == "r" || r.kind == "p") && r.bound == "" }

func (r *relation) column(attnum string) *schema.Column {
	if number, _ := strconv.Atoi(attnum); number > 0 && number < len(r.positions) && r.positions[number] > 0 {
		return &r.Columns[r.positions[number]-1]
	}
	return nil
}

// names reads a list of attnums, such as `{1,2}` or `1 2`.
func (r *relation) names(attnums string) (names []string) {
	for attnum := range strings.FieldsFuncSeq(attnums, func(c rune) bool { return c == '{' || c == '}' || c == ',' || c == ' ' }) {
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

// step is a query, and what reads each of its rows.
type step struct {
	query string
	read  func(conn.Record)
	// onlyIf, if set, is a cheap query that has rows if the step can find any.
	onlyIf string
}

// Schema reads the schema. That takes one round trip, another if the database has any of the rarer things, and another for a tenant.
func Schema(ctx context.Context, t *conn.Tx) (*schema.Schema, error) {
	if err := t.FindScope(ctx); err != nil {
		return nil, err
	}
	n := &inspection{
		Schema: schema.Schema{Engine: schema.Postgres}, home: t.Home,
		namespaces: map[string]string{}, relations: map[string]*relation{}, types: map[[2]string]columnType{},
		enums: map[string][]string{}, named: map[string]schema.Name{}, objectAt: map[string]int{},
		comments: map[string]string{}, indexes: map[string]*storedIndex{}, extensionSchemas: map[string]bool{},
		numbered: map[string]string{},
	}
	rare := n.rareSteps()
	var needed []step
	probe := step{
		query: "SELECT " + spell.List(spell.Each(rare, func(s step) string { return "EXISTS (" + s.onlyIf + ")" })),
		read: func(found conn.Record) {
			for i, s := range rare {
				if found[i] == "t" {
					needed = append(needed, s)
				}
			}
		},
	}
	if err := n.run(ctx, t, append(n.usualSteps(), probe)); err != nil {
		return nil, err
	}
	n.addRemainingIndexes()
	if err := n.run(ctx, t, needed); err != nil {
		return nil, err
	}
	n.finish()
	return &n.Schema, nil
}

// usualSteps are in the order in which they need each other.
func (n *inspection) usualSteps() []step {
	return []step{
		{query: "SELECT current_database()", read: func(r conn.Record) { n.Name = r[0] }},
		{query: commentsQuery, read: func(r conn.Record) { n.comments[r[0]] = r[1] }},
		{query: namespacesQuery, read: n.readNamespace},
		{query: extensionsQuery, read: n.readExtension},
		{query: relationsQuery, read: n.readRelation},
		{query: parentsQuery, read: n.readParent},
		{query: typesQuery, read: n.readType},
		{query: columnTypesQuery, read: n.readColumnType},
		{query: defaultsQuery, read: n.readDefault},
		{query: columnsQuery, read: n.readColumn},
		{query: notNullsQuery, read: n.readNotNull},
		{query: sequencesQuery, read: n.readSequence},
		{query: routinesQuery, read: n.readRoutine},
		{query: indexesQuery, read: n.readIndex},
		{query: constraintsQuery, read: n.readConstraint},
		{query: triggersQuery, read: n.readTrigger},
		{query: policiesQuery, read: n.readPolicy},
		{query: dependenciesQuery, read: func(r conn.Record) { n.dependencies = append(n.dependencies, r) }},
	}
}

func (n *inspection) rareSteps() []step {
	return slices.Concat(n.definedSteps(), n.settingSteps(), n.unmanagedSteps(), []step{n.privilegeStep()})
}

func (n *inspection) run(ctx context.Context, t *conn.Tx, steps []step) error {
	if len(steps) == 0 {
		return nil
	}
	// With only the default schema on the path, the server qualifies all other names.
	queries := []string{"SAVEPOINT schemactl_inspect", "SET LOCAL search_path = " + lexicon.Quote(n.home) + ", pg_temp"}
	for _, s := range steps {
		queries = append(queries, t.Scoped(s.query))
	}
	queries = append(queries, "ROLLBACK TO schemactl_inspect", "RELEASE schemactl_inspect")
	sets, err := t.Batch(ctx, strings.Join(queries, ";\n"))
	if err != nil {
		return err
	}
	for i, s := range steps {
		for _, r := range sets[i] {
			s.read(r)
		}
	}
	return nil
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

// ownName is name for something that is reported if it was put among the server's own objects.
func (n *inspection) ownName(kind, namespaceOID, name string) (schema.Name, bool) {
	const catalogOID = "11"
	if namespaceOID == catalogOID {
		n.unmanaged(schema.Name{}, kind+" pg_catalog."+name, "")
	}
	return n.name(namespaceOID, name)
}

func (n *inspection) readRelation(r conn.Record) {
	name, ok := n.ownName("relation", r[1], r[2])
	if !ok {
		return
	}
	rel := &relation{
		oid: r[0], kind: r[3], bound: r[9], query: r[10], positions: make([]int, syntax.Number(r[15])+1),
		inExtensionSchema: n.extensionSchemas[r[1]], populated: r[14] == "t",
	}
	rel.Table = schema.Table{Namespace: name.Namespace, Name: name.Name, Comment: n.comment("pg_class", r[0], "0")}
	rel.Options = schema.Options{
		Unlogged: r[4] == "u", Parameters: r[7], Partitioning: r[8],
		RowSecurity: strings.Join(spell.Present([]string{spell.When(r[5] == "t", "enabled"), spell.When(r[6] == "t", "forced")}), ","),
	}
	n.relations[r[0]] = rel
	n.ordered = append(n.ordered, rel)
	if dialect.IsMemo(name) {
		n.memos = append(n.memos, name.Name)
	}
	n.named[r[0]] = name
	n.named[r[12]] = name
	if r[11] != "" {
		n.unmanaged(name, r[11], "")
	}
	if identity := replicaIdentities[r[13]]; identity != "" {
		n.setReplicaIdentity(rel, identity)
	}
}

var replicaIdentities = map[string]string{"f": "FULL", "n": "NOTHING"}

// readParent also finds the children in which an extension keeps a table's rows, as TimescaleDB
// does. They are no tables of the user's, and are read with their parent.
func (n *inspection) readParent(r conn.Record) {
	child, parent := n.relations[r[0]], n.relations[r[1]]
	switch {
	case parent == nil:
	case parent.kind == "r" && !parent.inExtensionSchema && (child == nil || child.inExtensionSchema):
		delete(n.relations, r[0])
		delete(n.named, r[0])
		if entry := (schema.Unmanaged{Table: parent.ID(), What: syntax.RowsElsewhere}); !slices.Contains(n.Unmanaged, entry) {
			n.Unmanaged = append(n.Unmanaged, entry)
		}
	case child != nil:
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
	if rel == nil || n.isHidden(r[2]) {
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
		column.Collation = collationOf(r[14])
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
		c.NullDefault = column.Default.Kind == schema.NoDefault
	}
	column.Options.Postgres = schema.Pack(c)
	if r[13] != "" {
		n.setColumn(rel, column.Name, "options", "SET ("+r[13]+")")
	}
	if rel.Columns == nil {
		rel.Columns = make([]schema.Column, 0, len(rel.positions)-1)
	}
	rel.Columns = append(rel.Columns, column)
	// Outside a snapshot, a column may have been added since its table was read.
	attnum := int(syntax.Number(r[1]))
	rel.positions = append(rel.positions, make([]int, max(attnum+1-len(rel.positions), 0))...)
	rel.positions[attnum] = len(rel.Columns)
}

// collationOf reads the name and the schema of a collation, which are not given for the default one.
func collationOf(pair string) string {
	named := [2]string{"default"}
	_ = json.Unmarshal([]byte(pair), &named) // the server wrote it
	return syntax.CollationName(named[1], named[0])
}

func (n *inspection) readNotNull(r conn.Record) {
	rel := n.relations[r[0]]
	if rel == nil || rel.column(r[1]) == nil {
		return
	}
	column := rel.column(r[1])
	name := r[2]
	switch declared, usual := r[3] == "t", r[4] == "t"; {
	case !usual:
		column.Nullable = true // its constraint is an object, which a copy adds after the rows
		return
	case declared && name != syntax.ServerName(rel.Name, column.Name, "not_null"):
		options := column.Options.Postgres.Get()
		options.NotNullName = name
		column.Options.Postgres = schema.Pack(options)
	}
	if rel.bound != "" || rel.kind == "p" {
		if rel.notNulls == nil {
			rel.notNulls = map[string]string{}
		}
		rel.notNulls[column.Name] = name
	}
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
	isIdentity := r[10] == "i"
	isSerial := column != nil && owner.isTable() && owner.defaults[r[9]] == r[11] &&
		column.Type.Kind.IsInteger() && column.Type.Native == "" && !column.Nullable && rel.Comment == ""
	if !isIdentity && !isSerial {
		definition := []string{syntax.CreateSequence(rel.ID(), rel.Options.Unlogged, syntax.ShortestSequence(options, schema.BigInt))}
		if column != nil {
			definition = append(definition, syntax.OwnSequence(rel.ID(), owner.ID(), column.Name))
		}
		n.add(r[0], schema.Object{Kind: schema.Sequence, Comment: rel.Comment}, rel.ID(), definition...)
		return
	}
	if column == nil {
		return
	}
	c := column.Options.Postgres.Get()
	c.Sequence = syntax.ShortestSequence(options, column.Type.Kind)
	c.Sequence.Name = spell.When(rel.Name != syntax.ServerName(owner.Name, column.Name, "seq"), rel.Name)
	column.AutoIncrement = true
	column.Default = schema.Default{}
	column.Options.Postgres = schema.Pack(c)
	if isSerial {
		column.Numbering = syntax.Serial
	}
	n.named[r[0]] = owner.ID() // what needs the sequence needs its table
	n.numbered[r[0]] = column.Name
	n.setComment(owner, "SEQUENCE", rel.Name, rel.Comment)
	if rel.Options.Unlogged != owner.Options.Unlogged {
		n.unmanaged(owner.ID(), "the logging of sequence "+lexicon.Quote(rel.Name)+", which is not its table's", "")
	}
}

func (n *inspection) finish() {
	n.Tables = slices.Grow(n.Tables, len(n.ordered))
	for _, rel := range n.ordered {
		switch {
		case n.relations[rel.oid] == nil: // it holds another table's rows
		case rel.isTable():
			rel.Options.Inherits = spell.List(spell.Each(rel.parents, func(p *relation) string { return lexicon.QuoteName(p.ID()) }))
			n.Tables = append(n.Tables, rel.Table)
			n.checkChildOrder(rel)
		case rel.bound != "":
			n.addPartition(rel)
		case rel.query != "":
			n.addView(rel)
		case rel.kind == "c":
			n.completeComposite(rel)
		}
	}
	n.addDependencies()
	n.addPrivileges()
	syntax.DropImplied(&n.Schema)
	n.Sort()
}
