package inspect

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// add records an object, whose definition is one or more statements.
func (n *inspection) add(oid string, object schema.Object, name schema.Name, definition ...string) {
	object.Namespace = name.Namespace
	object.Name = name.Name
	object.Definition = strings.Join(spell.Present(definition), ";\n")
	if object.Table != "" && object.Kind != schema.Partition {
		object.DependsOn = append(object.DependsOn, schema.Name{Namespace: name.Namespace, Name: object.Table})
	}
	n.named[oid] = name
	n.objectAt[oid] = len(n.Objects)
	n.Objects = append(n.Objects, object)
}

// unqualify removes the default schema from the name after each of the keywords,
// where the server prints it whatever the search path.
func (n *inspection) unqualify(sql string, keywords ...string) string {
	for _, keyword := range keywords {
		tokens := lexicon.Tokens(sql)
		if at := sqltext.Find(tokens, keyword) + 1; at+2 < len(tokens) && tokens[at+1].Is(".") && lexicon.NameOf(tokens[at]) == n.home {
			sql = sql[:tokens[at].Start] + sql[tokens[at+2].Start:]
		}
	}
	return sql
}

func (n *inspection) readNamespace(r conn.Record) {
	n.namespaces[r[0]] = r[1]
	if r[1] != n.home && r[1] != "public" && r[2] == "f" {
		n.add(r[0], schema.Object{Kind: schema.Namespace, Comment: n.comment("pg_namespace", r[0], "0")},
			schema.Name{Name: r[1]}, "CREATE SCHEMA "+lexicon.Quote(r[1]))
	}
}

func (n *inspection) readExtension(r conn.Record) {
	name, _ := n.name(r[1], r[2])
	n.add(r[0], schema.Object{Kind: schema.Extension, Comment: r[4]}, name,
		syntax.ExtensionSQL(r[2], spell.When(r[3] != n.home, r[3])))
}

func (n *inspection) readType(r conn.Record) {
	name, ok := n.name(r[1], r[2])
	if !ok {
		return
	}
	object := schema.Object{Kind: schema.CompositeType, Comment: n.comment("pg_type", r[0], "0")}
	spelled := r[4]
	body := r[6]
	switch r[3] {
	case "e":
		// A name that a built-in type hides needs the default schema, which the model leaves out.
		if printed, _ := syntax.LeadingName(lexicon.Tokens(spelled)); printed == name {
			n.enums[r[0]] = syntax.EnumValues(lexicon.Tokens("(" + body + ")"))
			n.add(r[0], object, name, syntax.EnumSQL(name, n.enums[r[0]]))
		} else {
			n.add(r[0], object, name, "CREATE TYPE "+spelled+" AS ENUM ("+body+")")
		}
	case "d":
		object.Kind = schema.Domain
		n.add(r[0], object, name, "CREATE DOMAIN "+spelled+" AS "+body, r[7])
	case "r":
		n.add(r[0], object, name, "CREATE TYPE "+spelled+" AS RANGE ("+body+")")
	case "c":
		n.add(r[5], object, name, "CREATE TYPE "+spelled+" AS ")
	default:
		n.unmanaged(schema.Name{Namespace: name.Namespace}, "base type "+name.String())
	}
}

func (n *inspection) completeComposite(rel *relation) {
	if at, ok := n.objectAt[rel.oid]; ok {
		attributes := spell.Each(rel.Columns, func(c schema.Column) string {
			return spell.Words(lexicon.Quote(c.Name), syntax.TypeSQL(c.Type), syntax.Collate(c.Collation))
		})
		n.Objects[at].Definition += strings.Join(append([]string{"(" + spell.List(attributes) + ")"}, syntax.ColumnComments(&rel.Table)...), ";\n")
	}
}

func (n *inspection) readRoutine(r conn.Record) {
	name, ok := n.name(r[1], r[2])
	object := schema.Object{Kind: schema.Function, Arguments: r[4], Comment: n.comment("pg_proc", r[0], "0")}
	switch {
	case !ok:
	case r[3] == "a":
		n.add(r[0], object, name, "CREATE AGGREGATE "+lexicon.QuoteName(name)+r[5])
	case r[3] == "p":
		object.Kind = schema.Procedure
		fallthrough
	default:
		definition := strings.Replace(strings.TrimSpace(r[5]), " OR REPLACE", "", 1)
		n.add(r[0], object, name, n.unqualify(definition, string(object.Kind)))
	}
}

var triggerStates = map[string]string{"D": "DISABLE", "R": "ENABLE REPLICA", "A": "ENABLE ALWAYS"}

func (n *inspection) readTrigger(r conn.Record) {
	if table := n.relations[r[1]]; table != nil {
		state := spell.Around("ALTER TABLE "+lexicon.QuoteName(table.ID())+" ", triggerStates[r[4]], " TRIGGER "+lexicon.Quote(r[2]))
		n.add(r[0], schema.Object{Kind: schema.Trigger, Table: table.Name, Comment: n.comment("pg_trigger", r[0], "0")},
			schema.Name{Namespace: table.Namespace, Name: r[2]}, n.unqualify(r[3], "ON"), state)
	}
}

func (n *inspection) readPolicy(r conn.Record) {
	if table := n.relations[r[1]]; table != nil {
		n.add(r[0], schema.Object{Kind: schema.Policy, Table: table.Name, Comment: n.comment("pg_policy", r[0], "0")},
			schema.Name{Namespace: table.Namespace, Name: r[2]}, spell.Words("CREATE POLICY", lexicon.Quote(r[2]), "ON", lexicon.QuoteName(table.ID()), r[3]))
	}
}

func (n *inspection) addView(rel *relation) {
	object := schema.Object{Kind: schema.View, Comment: rel.Comment}
	if rel.kind == "m" {
		object.Kind = schema.MaterializedView
	}
	name := lexicon.QuoteName(rel.ID())
	definition := []string{spell.Words("CREATE", syntax.KeywordOf(&object), name, spell.Around("WITH (", rel.Options.Parameters, ")"), "AS") +
		"\n" + strings.TrimSuffix(rel.query, ";")}
	for i := range rel.Columns {
		if column := &rel.Columns[i]; column.Default.Kind != schema.NoDefault {
			definition = append(definition, spell.Words("ALTER VIEW", name, "ALTER COLUMN", lexicon.Quote(column.Name), "SET DEFAULT", syntax.DefaultSQL(column)))
		}
	}
	n.add(rel.oid, object, rel.ID(), append(definition, syntax.ColumnComments(&rel.Table)...)...)
}

func (n *inspection) addPartition(rel *relation) {
	if len(rel.parents) == 0 {
		return // its table is an extension's
	}
	parent := rel.parents[0]
	name := lexicon.QuoteName(rel.ID())
	root := parent
	for root.bound != "" && len(root.parents) > 0 {
		root = root.parents[0]
	}
	object := schema.Object{
		Kind: schema.Partition, Table: spell.When(root.Namespace == rel.Namespace, root.Name), Comment: rel.Comment, DependsOn: []schema.Name{parent.ID()},
	}
	definition := []string{spell.Words("CREATE", spell.When(rel.Options.Unlogged, "UNLOGGED"), "TABLE", name, "PARTITION OF", lexicon.QuoteName(parent.ID()), rel.bound,
		spell.Around("PARTITION BY ", rel.Options.Partitioning, ""), spell.Around("WITH (", rel.Options.Parameters, ")"))}
	for i := range rel.Columns {
		column := &rel.Columns[i]
		shared := parent.Column(column.Name)
		alter := "ALTER TABLE " + name + " ALTER COLUMN " + lexicon.Quote(column.Name)
		if shared == nil || root.Column(column.Name) == nil {
			continue // the table is being altered meanwhile
		}
		if shared.Nullable && !column.Nullable {
			definition = append(definition, alter+" SET NOT NULL")
		}
		if column.Default != shared.Default && !root.Column(column.Name).AutoIncrement && column.Default.Kind != schema.NoDefault {
			definition = append(definition, alter+" SET DEFAULT "+syntax.DefaultSQL(column))
		}
	}
	definition = slices.Concat(definition, syntax.RowSecuritySQL(rel.ID(), "", rel.Options.RowSecurity), syntax.ColumnComments(&rel.Table))
	n.add(rel.oid, object, rel.ID(), definition...)
}

func (n *inspection) addDependencies(dependencies []conn.Record) {
	for _, r := range dependencies {
		at, isObject := n.objectAt[r[0]]
		if name, known := n.named[r[1]]; isObject && known && name != n.named[r[0]] {
			n.Objects[at].DependsOn = append(n.Objects[at].DependsOn, name)
		}
	}
	for i := range n.Objects {
		object := &n.Objects[i]
		slices.SortFunc(object.DependsOn, schema.Name.Compare)
		object.DependsOn = slices.Compact(object.DependsOn)
	}
}
