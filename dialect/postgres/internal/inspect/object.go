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
	oid, name := r[0], r[1]
	comment := n.comment("pg_namespace", oid, "0")
	n.namespaces[oid] = name
	switch {
	case r[2] == "t":
		n.extensionSchemas[oid] = true
	case name != n.home && name != "public":
		n.add(oid, schema.Object{Kind: schema.Namespace, Comment: comment}, schema.Name{Name: name}, "CREATE SCHEMA "+lexicon.Quote(name))
	case comment == "" || comment == syntax.PublicComment:
	case name == "public":
		sql := syntax.CommentSQL("SCHEMA public", comment)
		n.Objects = append(n.Objects, schema.Object{Kind: schema.TableSetting, Name: "comment on schema public", Definition: sql})
	default:
		n.unmanaged(schema.Name{}, "the comment on the default schema", comment)
	}
}

func (n *inspection) readExtension(r conn.Record) {
	name, _ := n.name(r[1], r[2])
	n.add(r[0], schema.Object{Kind: schema.Extension, Comment: r[4]}, name,
		syntax.ExtensionSQL(r[2], spell.When(r[3] != n.home, r[3])))
}

func (n *inspection) readType(r conn.Record) {
	name, ok := n.ownName("type", r[1], r[2])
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
		n.unmanaged(schema.Name{Namespace: name.Namespace}, "base type "+name.String(), body)
	}
}

func (n *inspection) completeComposite(rel *relation) {
	if at, ok := n.objectAt[rel.oid]; ok {
		attributes := spell.Each(rel.Columns, func(c schema.Column) string {
			return spell.Words(lexicon.Quote(c.Name), syntax.TypeSQL(c.Type), syntax.Collate(c.Collation))
		})
		n.Objects[at].Definition += "(" + spell.List(attributes) + ")"
		for _, comment := range syntax.ColumnComments(&rel.Table) {
			n.Objects[at].Definition += ";\n" + comment
		}
	}
}

func (n *inspection) readRoutine(r conn.Record) {
	name, ok := n.ownName("routine", r[1], r[2])
	object := schema.Object{Kind: schema.Function, Arguments: r[4], Comment: n.comment("pg_proc", r[0], "0")}
	switch {
	case !ok, n.isHidden(r[2]):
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
	if table := n.relations[r[1]]; table != nil && !n.isHidden(r[2]) {
		state := spell.Around("ALTER TABLE "+lexicon.QuoteName(table.ID())+" ", triggerStates[r[4]], " TRIGGER "+lexicon.Quote(r[2]))
		n.add(r[0], schema.Object{Kind: schema.Trigger, Table: table.Name, Comment: n.comment("pg_trigger", r[0], "0")},
			schema.Name{Namespace: table.Namespace, Name: r[2]}, n.unqualify(r[3], "ON"), state)
	}
}

func (n *inspection) readPolicy(r conn.Record) {
	if table := n.relations[r[1]]; table != nil {
		create := spell.Words("CREATE POLICY", lexicon.Quote(r[2]), "ON", lexicon.QuoteName(table.ID()), r[3])
		n.add(r[0], schema.Object{Kind: schema.Policy, Table: table.Name, Comment: n.comment("pg_policy", r[0], "0")},
			schema.Name{Namespace: table.Namespace, Name: r[2]}, create)
	}
}

func (n *inspection) addView(rel *relation) {
	object := schema.Object{Kind: schema.View, Comment: rel.Comment}
	if rel.kind == "m" {
		object.Kind = schema.MaterializedView
	}
	options := spell.Around("WITH (", rel.Options.Parameters, ")")
	head := spell.Words("CREATE", syntax.KeywordOf(&object), lexicon.QuoteName(rel.ID()), options, "AS")
	definition := []string{head + "\n" + strings.TrimSuffix(rel.query, ";") + spell.When(!rel.populated, " "+syntax.WithNoData)}
	for i := range rel.Columns {
		column := &rel.Columns[i]
		if column.Default.Kind != schema.NoDefault {
			action := syntax.AlterColumn(column.Name, "SET DEFAULT "+syntax.DefaultSQL(column))
			definition = append(definition, syntax.Alter("VIEW", rel.ID(), action))
		}
		if object.Kind == schema.MaterializedView {
			n.setColumnOptions(rel, column, schema.PostgresColumn{})
		}
	}
	n.add(rel.oid, object, rel.ID(), append(definition, syntax.ColumnComments(&rel.Table)...)...)
}

// isNamesake tells a routine and something else that has its name from an object and a part of itself.
func (n *inspection) isNamesake(oid, other string) bool {
	isRoutine := func(oid string) bool {
		at, isObject := n.objectAt[oid]
		return isObject && syntax.IsRoutine(&n.Objects[at])
	}
	return oid != other && (isRoutine(oid) || isRoutine(other))
}

func (n *inspection) addDependencies() {
	for _, r := range n.dependencies {
		at, isObject := n.objectAt[r[0]]
		if name, known := n.named[r[1]]; isObject && known && (name != n.named[r[0]] || n.isNamesake(r[0], r[1])) {
			n.Objects[at].DependsOn = append(n.Objects[at].DependsOn, name)
		}
	}
	for i := range n.Objects {
		object := &n.Objects[i]
		slices.SortFunc(object.DependsOn, schema.Name.Compare)
		object.DependsOn = slices.Compact(object.DependsOn)
	}
}
