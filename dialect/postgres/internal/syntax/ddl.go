package syntax

import (
	"cmp"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/ddl"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// ColumnSQL defines a column of a table.
func ColumnSQL(table schema.Name, column *schema.Column) string {
	value := spell.Around("DEFAULT ", DefaultSQL(column), "")
	options := column.Options.Postgres.Get()
	switch {
	case options.NullDefault:
		value = "DEFAULT NULL"
	case column.Generated != "":
		value = ddl.Generated(column, "VIRTUAL")
	case column.Numbering == Serial:
		value = "DEFAULT " + NextValue(table, column)
	case column.AutoIncrement:
		value = IdentitySQL(table, column)
	}
	required := spell.When(!column.Nullable, ddl.Constraint(lexicon, options.NotNullName, "NOT NULL"))
	return spell.Words(lexicon.Quote(column.Name), TypeSQL(column.Type), Collate(column.Collation), value, required)
}

func NextValue(table schema.Name, column *schema.Column) string {
	return "nextval(" + Regclass(SequenceName(table, column.Name, column.Options.Postgres.Get())) + ")"
}

func GeneratedWhen(column *schema.Column) string {
	return "GENERATED " + cmp.Or(spell.When(column.Numbering == Always, "ALWAYS"), "BY DEFAULT")
}

func IdentitySQL(table schema.Name, column *schema.Column) string {
	c := column.Options.Postgres.Get()
	name := spell.When(c.Sequence.Name != "", "SEQUENCE NAME "+lexicon.QuoteName(SequenceName(table, column.Name, c)))
	options := spell.Words(name, c.Sequence.String())
	return spell.Words(GeneratedWhen(column), "AS IDENTITY", spell.Around("(", options, ")"))
}

func CommentSQL(target, comment string) string {
	return "COMMENT ON " + target + " IS " + cmp.Or(spell.When(comment != "", Literal(comment)), "NULL")
}

func ColumnComment(table schema.Name, column *schema.Column) string {
	return CommentSQL("COLUMN "+lexicon.QuoteName(table)+"."+lexicon.Quote(column.Name), column.Comment)
}

func ColumnComments(table *schema.Table) (statements []string) {
	for i := range table.Columns {
		if column := &table.Columns[i]; column.Comment != "" {
			statements = append(statements, ColumnComment(table.ID(), column))
		}
	}
	return statements
}

func RowSecuritySQL(table schema.Name, from, to string) (statements []string) {
	for _, state := range [][3]string{{"enabled", "ENABLE", "DISABLE"}, {"forced", "FORCE", "NO FORCE"}} {
		if wanted := strings.Contains(to, state[0]); wanted != strings.Contains(from, state[0]) {
			verb := cmp.Or(spell.When(wanted, state[1]), state[2])
			statements = append(statements, spell.Words("ALTER TABLE", lexicon.QuoteName(table), verb, "ROW LEVEL SECURITY"))
		}
	}
	return statements
}

// ParameterNames lists the names in `fillfactor=70, toast.vacuum_truncate=off`.
func ParameterNames(parameters string) []string {
	if parameters == "" {
		return nil
	}
	return spell.Each(sqltext.SplitList(lexicon.Tokens(parameters)), func(tokens []sqltext.Token) string {
		return sqltext.Span(parameters, tokens[:sqltext.Find(tokens, "=")])
	})
}

// keySQL is what follows PRIMARY KEY or UNIQUE, apart from NULLS NOT DISTINCT.
func keySQL(index *schema.Index) string {
	return spell.Words(lexicon.QuoteList(index.Columns()), spell.When(index.Include != nil, "INCLUDE "+lexicon.QuoteList(index.Include)),
		spell.Around("WITH (", index.Options.Postgres.Parameters, ")"), string(index.Deferral))
}

func PrimaryKeySQL(table *schema.Table) string {
	key := table.PrimaryKeyIndex()
	return ddl.Constraint(lexicon, key.Name, "PRIMARY KEY", keySQL(&key))
}

func UniqueSQL(index *schema.Index) string {
	nulls := spell.When(index.Options.Postgres.NullsNotDistinct, "NULLS NOT DISTINCT")
	return ddl.Constraint(lexicon, index.Name, "UNIQUE", nulls, keySQL(index))
}

func partSQL(part schema.IndexPart) string {
	o := part.Options.Postgres
	return spell.Words(cmp.Or(spell.Around("(", part.Expression, ")"), lexicon.Quote(part.Column)), Collate(part.Collation),
		o.OperatorClass, spell.When(part.Descending, "DESC"),
		spell.When(o.NullsFirst, "NULLS FIRST"), spell.When(o.NullsLast, "NULLS LAST"))
}

func IndexSQL(table schema.Name, index *schema.Index, concurrently bool) string {
	method := index.Method
	parts := spell.List(spell.Each(index.Parts, partSQL))
	switch index.Type {
	case schema.Fulltext:
		method = "gin"
		parts = searchVector(index.Columns())
	case schema.Spatial:
		method = "gist"
	}
	return spell.Words("CREATE", spell.When(index.Type == schema.Unique, "UNIQUE"), "INDEX", spell.When(concurrently, "CONCURRENTLY"),
		lexicon.Quote(index.Name), "ON", lexicon.QuoteName(table), spell.When(method != "", "USING "+lexicon.Quote(method)), "("+parts+")",
		spell.When(index.Include != nil, "INCLUDE "+lexicon.QuoteList(index.Include)),
		index.Options.Postgres.String(), spell.Around("WHERE ", index.Where, ""))
}

func CheckSQL(check *schema.Check) string {
	return ddl.Check(lexicon, check, check.Options.Postgres.String())
}

func ForeignKeySQL(key *schema.ForeignKey) string {
	o := key.Options.Postgres
	return ddl.ForeignKey(lexicon, key, spell.When(o.MatchFull, "MATCH FULL"), ddl.OnUpdate(key), ddl.OnDelete(key),
		spell.When(key.SetColumns != nil, lexicon.QuoteList(key.SetColumns)), string(key.Deferral), spell.When(o.NotValid, "NOT VALID"))
}

func EnumSQL(name schema.Name, values []string) string {
	return "CREATE TYPE " + lexicon.QuoteName(name) + " AS ENUM (" + spell.List(spell.Each(values, Literal)) + ")"
}

func ExtensionSQL(name, namespace string) string {
	return spell.Words("CREATE EXTENSION", lexicon.Quote(name), spell.When(namespace != "", "WITH SCHEMA "+lexicon.Quote(namespace)))
}

func MoveExtensionSQL(extension *schema.Object) string {
	alter := "ALTER EXTENSION " + lexicon.Quote(extension.Name) + " SET SCHEMA "
	if extension.Namespace != "" {
		return alter + lexicon.Quote(extension.Namespace)
	}
	return Block("BEGIN EXECUTE " + Literal(alter) + " || quote_ident(current_schema()); END")
}

// Alter is the statement that takes an action on something, or "" if there is no action.
func Alter(keyword string, name schema.Name, action string) string {
	return spell.Around("ALTER "+keyword+" "+lexicon.QuoteName(name)+" ", action, "")
}

// AlterTable is [Alter] for a table.
func AlterTable(name schema.Name, action string) string { return Alter("TABLE", name, action) }

// AlterColumn is the action that takes another on a column, or "" if there is none.
func AlterColumn(column, action string) string {
	return spell.Around("ALTER COLUMN "+lexicon.Quote(column)+" ", action, "")
}

// StorageClauses end the statement that creates a table or a partition.
func StorageClauses(o schema.Options) string {
	return spell.Words(spell.Around("PARTITION BY ", o.Partitioning, ""), spell.Around("WITH (", o.Parameters, ")"))
}

// StorageOf is the word for a column's storage. PostgreSQL 15 has none for the type's own.
func StorageOf(column *schema.Column) string {
	return cmp.Or(column.Options.Postgres.Get().Storage, spell.When(column.Type.Kind == schema.Decimal, "MAIN"), "EXTENDED")
}

// CompressionOf is the word for a column's compression.
func CompressionOf(column *schema.Column) string {
	return cmp.Or(column.Options.Postgres.Get().Compression, "DEFAULT")
}
