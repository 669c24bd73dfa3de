package sync

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// nameSet holds names in lower case. To take two names for one can only refuse a plan, and never lets one through.
type nameSet map[schema.Name]bool

func lowered(name schema.Name) schema.Name {
	return schema.Name{Namespace: strings.ToLower(name.Namespace), Name: strings.ToLower(name.Name)}
}

func (s nameSet) has(name schema.Name) bool { return s[lowered(name)] }

func (s nameSet) add(names ...schema.Name) {
	for _, name := range names {
		if name.Name != "" {
			s[lowered(name)] = true
		}
	}
}

func (s nameSet) meets(other nameSet) bool {
	for name := range s {
		if other[name] {
			return true
		}
	}
	return false
}

// A piece is a part of a schema that is compared as a whole: a table, a foreign key, an object, or something unmanaged.
type piece struct {
	// label is for people, and content is equal only for equal pieces.
	label, content string
	// name is what other pieces know it by, and owner the table or partition that it belongs to. Either may be empty.
	name, owner schema.Name
	// uses is what it refers to, and claims the further names that it takes up, such as those of its indexes.
	uses, claims nameSet
	// kind is empty for all but objects and MySQL's lists of partitions.
	kind schema.ObjectKind
	// global is set if it can bear on a statement that does not name it.
	global bool
}

// globalKinds are the objects that act without being named.
var globalKinds = []schema.ObjectKind{schema.Extension, schema.Cast, schema.Operator, schema.EventTrigger}

// splitter takes the schemas of one target apart.
type splitter struct {
	engine     string
	namespaces map[string]bool
}

func newSplitter(engine string, schemas ...*schema.Schema) splitter {
	namespaces := map[string]bool{}
	for _, s := range schemas {
		for i := range s.Tables {
			namespaces[s.Tables[i].Namespace] = true
		}
		for i := range s.Objects {
			namespaces[s.Objects[i].Namespace] = true
		}
	}
	return splitter{engine: engine, namespaces: namespaces}
}

// addMentions adds every name in SQL that was written in a namespace. Text counts too, since a routine's body is text.
func (p splitter) addMentions(to nameSet, namespace, sql string) {
	lexicon := sqltext.For(p.engine)
	tokens := lexicon.Tokens(sql)
	for i, token := range tokens {
		switch {
		case token.Kind == sqltext.String:
			p.addMentions(to, namespace, token.Value())
		case !token.IsName():
		case i >= 2 && tokens[i-1].Is(".") && p.namespaces[lexicon.NameOf(tokens[i-2])]:
			to.add(schema.Name{Namespace: lexicon.NameOf(tokens[i-2]), Name: token.Value()})
		default:
			to.add(schema.Name{Name: token.Value()}, schema.Name{Namespace: namespace, Name: token.Value()})
		}
	}
}

func contentOf[T any](value T) string {
	data, _ := json.Marshal(value) // the model holds only strings, numbers and lists of them
	return string(data)
}

func (p splitter) pieces(whole *schema.Schema) (pieces []piece) {
	s := whole.Clone()
	s.Sort()
	for _, table := range s.Tables {
		pieces = append(pieces, p.tablePieces(table)...)
	}
	for i := range s.Objects {
		pieces = append(pieces, p.objectPiece(&s.Objects[i]))
	}
	for _, unmanaged := range s.Unmanaged {
		uses := nameSet{}
		p.addMentions(uses, unmanaged.Table.Namespace, unmanaged.Definition)
		pieces = append(pieces, piece{
			label: unmanaged.String(), content: contentOf(unmanaged), name: unmanaged.Table, owner: unmanaged.Table, uses: uses,
			global: unmanaged.Table.Name == "",
		})
	}
	return pieces
}

func (p splitter) tablePieces(table schema.Table) (pieces []piece) {
	id := table.ID()
	beside := func(name string) schema.Name { return schema.Name{Namespace: id.Namespace, Name: name} }
	for _, key := range table.ForeignKeys {
		link := piece{label: "foreign key " + key.Label() + " of " + id.String(), owner: id, uses: nameSet{}, claims: nameSet{}}
		link.content = contentOf(key)
		link.uses.add(key.Parent)
		link.claims.add(beside(key.Name))
		pieces = append(pieces, link)
	}
	table.ForeignKeys = nil
	if method, list := p.cutPartitions(table.Options.Partitioning); list != "" {
		pieces = append(pieces, piece{label: "the partitions of " + id.String(), content: list, owner: id, kind: schema.Partition})
		table.Options.Partitioning = method
	}

	rest := piece{label: "table " + id.String(), content: contentOf(table), name: id, uses: nameSet{}, claims: nameSet{}}
	rest.global = dialect.IsMemo(id)
	p.addMentions(rest.uses, id.Namespace, table.Options.Inherits)
	for _, sql := range table.Expressions() {
		p.addMentions(rest.uses, id.Namespace, *sql)
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		p.addMentions(rest.uses, id.Namespace, column.Type.Native+" "+column.Collation)
		rest.claims.add(beside(column.Options.Postgres.Get().Sequence.Name))
		if column.Type.Kind == schema.Enum && p.engine == schema.Postgres { // the type is listed only with its columns
			p.addMentions(rest.claims, id.Namespace, column.Type.Native)
			rest.claims.add(beside(table.Name + "_" + column.Name))
		}
	}
	for _, check := range table.Checks {
		rest.claims.add(beside(check.Name))
	}
	if p.engine != schema.MySQL { // there each table has its own names for indexes
		rest.claims.add(beside(table.PrimaryKeyName))
		for i := range table.Indexes {
			rest.claims.add(beside(table.Indexes[i].Name))
		}
	}
	return append(pieces, rest)
}

// cutPartitions parts MySQL's PARTITION BY clause into its method and its partitions.
func (p splitter) cutPartitions(clause string) (method, list string) {
	tokens := sqltext.For(p.engine).Tokens(clause)
	at := slices.IndexFunc(tokens, func(token sqltext.Token) bool { return token.IsAny("PARTITION", "PARTITIONS") })
	if p.engine != schema.MySQL || at < 0 {
		return clause, ""
	}
	return clause[:tokens[at].Start], clause[tokens[at].Start:]
}

func (p splitter) objectPiece(object *schema.Object) piece {
	found := piece{label: object.ID().String(), content: contentOf(object), kind: object.Kind, uses: nameSet{}}
	if object.IsPrivilege() {
		found.owner = object.GrantedOn()
		found.global = found.owner.Name == ""
		return found
	}
	found.name = object.ID().Name
	found.owner = schema.Name{Namespace: object.Namespace, Name: object.Table}
	found.global = slices.Contains(globalKinds, object.Kind)
	found.uses.add(object.DependsOn...)
	p.addMentions(found.uses, object.Namespace, object.Definition)
	return found
}

// reach is the part of a schema that a plan relies on.
type reach struct {
	// touched is what the plan changes, and named is all that its statements name.
	touched, named nameSet
	// needed is those two, and what they use. affected is what is touched, and the objects that are built on it.
	needed, affected nameSet
}

// reachOf takes the pieces of the schemas before and after the plan.
func (p splitter) reachOf(changes []schema.Change, statements []dialect.Statement, pieces []piece) reach {
	r := reach{touched: nameSet{}, named: nameSet{}}
	for _, change := range changes {
		r.touched.add(change.Subject())
		if rename, ok := change.(schema.RenameTable); ok {
			r.touched.add(rename.From)
		}
		if object := objectOf(change); object != nil && !object.IsPrivilege() {
			r.touched.add(object.ID().Name)
		}
	}
	for i := range statements {
		p.addMentions(r.named, statements[i].Table.Namespace, statements[i].SQL)
	}
	r.affected = maps.Clone(r.touched)
	r.needed = maps.Clone(r.touched)
	maps.Copy(r.needed, r.named)
	for size := -1; size != len(r.needed)+len(r.affected); {
		size = len(r.needed) + len(r.affected)
		for i := range pieces {
			r.follow(&pieces[i])
		}
	}
	return r
}

func (r reach) follow(p *piece) {
	if r.needed.has(p.name) || r.touched.has(p.owner) {
		maps.Copy(r.needed, p.uses)
	}
	if p.kind != "" && r.isDependent(p) {
		r.affected.add(p.name)
	}
}

func (r reach) isDependent(p *piece) bool { return r.affected.has(p.owner) || p.uses.meets(r.affected) }

func (r reach) includes(p *piece) bool {
	return p.global || r.needed.has(p.name) || p.claims.meets(r.named) || r.isDependent(p)
}

// objectOf returns the object that a change is to, or nil.
func objectOf(change schema.Change) *schema.Object {
	switch c := change.(type) {
	case schema.AddObject:
		return c.Object
	case schema.DropObject:
		return c.Object
	case schema.ModifyObject:
		return c.To
	default:
		return nil
	}
}
