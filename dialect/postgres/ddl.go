package postgres

import (
	"cmp"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// columnSQL defines a column of a table.
func columnSQL(table schema.Name, column *schema.Column) string {
	value := spell.Around("DEFAULT ", defaultSQL(column), "")
	switch {
	case column.Generated != "":
		value = "GENERATED ALWAYS AS (" + column.Generated + ") " + cmp.Or(spell.When(column.Stored, "STORED"), "VIRTUAL")
	case column.Numbering == serial:
		value = "DEFAULT " + nextValue(table, column)
	case column.AutoIncrement:
		value = identitySQL(table, column)
	}
	return spell.Words(quote(column.Name), typeSQL(column.Type), collate(column.Collation), value, spell.When(!column.Nullable, "NOT NULL"))
}

func nextValue(table schema.Name, column *schema.Column) string {
	return "nextval(" + regclass(sequenceName(table, column.Name, column.Options.Postgres.Get())) + ")"
}

func generatedWhen(column *schema.Column) string {
	return "GENERATED " + cmp.Or(spell.When(column.Numbering == always, "ALWAYS"), "BY DEFAULT")
}

func identitySQL(table schema.Name, column *schema.Column) string {
	c := column.Options.Postgres.Get()
	options := spell.Words(spell.When(c.Sequence.Name != "", "SEQUENCE NAME "+qualified(sequenceName(table, column.Name, c))), c.Sequence.String())
	return spell.Words(generatedWhen(column), "AS IDENTITY", spell.Around("(", options, ")"))
}

func commentSQL(target, comment string) string {
	return "COMMENT ON " + target + " IS " + cmp.Or(spell.When(comment != "", text(comment)), "NULL")
}

func columnComment(table schema.Name, column *schema.Column) string {
	return commentSQL("COLUMN "+qualified(table)+"."+quote(column.Name), column.Comment)
}

func columnComments(table *schema.Table) (statements []string) {
	for i := range table.Columns {
		if column := &table.Columns[i]; column.Comment != "" {
			statements = append(statements, columnComment(table.ID(), column))
		}
	}
	return statements
}

func rowSecuritySQL(table schema.Name, from, to string) (statements []string) {
	for _, state := range [][3]string{{"enabled", "ENABLE", "DISABLE"}, {"forced", "FORCE", "NO FORCE"}} {
		if wanted := strings.Contains(to, state[0]); wanted != strings.Contains(from, state[0]) {
			statements = append(statements, spell.Words("ALTER TABLE", qualified(table), cmp.Or(spell.When(wanted, state[1]), state[2]), "ROW LEVEL SECURITY"))
		}
	}
	return statements
}

// parameterNames lists the names in `fillfactor=70, toast.vacuum_truncate=off`.
func parameterNames(parameters string) []string {
	if parameters == "" {
		return nil
	}
	return spell.Each(sqltext.SplitList(tokenize(parameters)), func(tokens []sqltext.Token) string {
		return sqltext.Span(parameters, tokens[:find(tokens, "=")])
	})
}

// keySQL is what follows PRIMARY KEY or UNIQUE, apart from NULLS NOT DISTINCT.
func keySQL(index *schema.Index) string {
	return spell.Words(columnList(index.Columns()), spell.When(index.Include != nil, "INCLUDE "+columnList(index.Include)),
		spell.Around("WITH (", index.Options.Postgres.Parameters, ")"), string(index.Deferral))
}

func primaryKeySQL(table *schema.Table) string {
	key := table.PrimaryKeyIndex()
	return spell.Words("CONSTRAINT", quote(key.Name), "PRIMARY KEY", keySQL(&key))
}

func uniqueSQL(index *schema.Index) string {
	return spell.Words("CONSTRAINT", quote(index.Name), "UNIQUE", spell.When(index.Options.Postgres.NullsNotDistinct, "NULLS NOT DISTINCT"), keySQL(index))
}

// searchVector is what a fulltext index holds. The `simple` configuration
// assumes no language, as MySQL does not.
func searchVector(columns []string) string {
	filled := spell.Each(columns, func(name string) string { return "coalesce(" + quote(name) + ", '')" })
	return "to_tsvector('simple', " + strings.Join(filled, " || ' ' || ") + ")"
}

func partSQL(part schema.IndexPart) string {
	o := part.Options.Postgres
	return spell.Words(cmp.Or(spell.Around("(", part.Expression, ")"), quote(part.Column)), collate(part.Collation),
		o.OperatorClass, spell.When(part.Descending, "DESC"), spell.When(o.NullsFirst, "NULLS FIRST"), spell.When(o.NullsLast, "NULLS LAST"))
}

func indexSQL(table schema.Name, index *schema.Index, concurrently bool) string {
	method, parts := index.Method, spell.List(spell.Each(index.Parts, partSQL))
	switch index.Type {
	case schema.Fulltext:
		method, parts = "gin", searchVector(index.Columns())
	case schema.Spatial:
		method = "gist"
	}
	return spell.Words("CREATE", spell.When(index.Type == schema.Unique, "UNIQUE"), "INDEX", spell.When(concurrently, "CONCURRENTLY"), quote(index.Name),
		"ON", qualified(table), spell.When(method != "", "USING "+quote(method)), "("+parts+")",
		spell.When(index.Include != nil, "INCLUDE "+columnList(index.Include)), index.Options.Postgres.String(), spell.Around("WHERE ", index.Where, ""))
}

func checkSQL(check *schema.Check) string {
	return spell.Words("CONSTRAINT", quote(check.Name), "CHECK ("+check.Expression+")", check.Options.Postgres.String())
}

func foreignKeySQL(key *schema.ForeignKey) string {
	o := key.Options.Postgres
	return spell.Words("CONSTRAINT", quote(key.Name), "FOREIGN KEY", columnList(key.Columns),
		"REFERENCES", qualified(key.Parent), columnList(key.ParentColumns), spell.When(o.MatchFull, "MATCH FULL"),
		spell.Around("ON UPDATE ", string(key.OnUpdate), ""), spell.Around("ON DELETE ", string(key.OnDelete), ""),
		spell.When(key.SetColumns != nil, columnList(key.SetColumns)), string(key.Deferral), spell.When(o.NotValid, "NOT VALID"))
}

func enumSQL(name schema.Name, values []string) string {
	return "CREATE TYPE " + qualified(name) + " AS ENUM (" + spell.List(spell.Each(values, text)) + ")"
}

func extensionSQL(name, namespace string) string {
	return spell.Words("CREATE EXTENSION", quote(name), spell.When(namespace != "", "WITH SCHEMA "+quote(namespace)))
}

func moveExtensionSQL(extension *schema.Object) string {
	alter := "ALTER EXTENSION " + quote(extension.Name) + " SET SCHEMA "
	if extension.Namespace != "" {
		return alter + quote(extension.Namespace)
	}
	return block("BEGIN EXECUTE " + text(alter) + " || quote_ident(current_schema()); END")
}

// keywordOf is how DROP and COMMENT ON name an object.
func keywordOf(object *schema.Object) string {
	switch {
	case object.Kind == schema.Partition:
		return "TABLE"
	case isAggregate(object):
		return "ROUTINE" // which takes a plain list of types
	default:
		return strings.ToUpper(string(object.Kind))
	}
}

func isAggregate(object *schema.Object) bool {
	if object.Kind != schema.Function {
		return false
	}
	tokens := tokenize(object.Definition)
	return startsWith(tokens, "CREATE AGGREGATE") || startsWith(tokens, "CREATE OR REPLACE AGGREGATE")
}

func tableOf(object *schema.Object) schema.Name {
	return schema.Name{Namespace: object.Namespace, Name: object.Table}
}

func isRoutine(object *schema.Object) bool {
	return object.Kind == schema.Function || object.Kind == schema.Procedure
}

func isView(object *schema.Object) bool {
	return object.Kind == schema.View || object.Kind == schema.MaterializedView
}

func isType(object *schema.Object) bool {
	return object.Kind == schema.Domain || object.Kind == schema.CompositeType
}

// objectName is what follows the keyword. table is the one that the object is on.
func objectName(object *schema.Object, table schema.Name) string {
	switch object.Kind {
	case schema.Trigger, schema.Policy, schema.OtherConstraint:
		return quote(object.Name) + " ON " + qualified(table)
	case schema.Function, schema.Procedure:
		return qualified(object.ID().Name) + "(" + object.Arguments + ")"
	case schema.Extension:
		return quote(object.Name)
	default:
		return qualified(object.ID().Name)
	}
}

func dropSQL(object *schema.Object, table schema.Name) string {
	if object.Kind == schema.OtherConstraint {
		return "ALTER TABLE " + qualified(table) + " DROP CONSTRAINT " + quote(object.Name)
	}
	// A sequence may already have gone with the column that owns it.
	return spell.Words("DROP", keywordOf(object), spell.When(object.Kind == schema.Sequence, "IF EXISTS"), objectName(object, table))
}
