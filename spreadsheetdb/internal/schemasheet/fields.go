package schemasheet

import (
	"encoding/json"
	"strconv"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
)

const fractionDigits = 6

// metadata is what the row of that type says about the sheet itself.
type metadata struct {
	version int
	// complete means that a key that is left out is stated to be empty.
	complete bool
	// partial means that what is left out is inferred.
	partial bool
}

// scratch holds one of each thing that a schema has many of, with its fields.
// Binding those anew for every row would take most of the time.
type scratch struct {
	table  schema.Table
	layout Layout
	// keyText is the primary key's own clauses, which are read once its columns are known.
	keyText string
	column  schema.Column
	inKey   bool
	stored  ColumnLayout
	index   schema.Index
	key     schema.ForeignKey

	tableFields, columnFields, indexFields, keyFields []field
}

// newScratch takes the place of the engine's name, which the metadata fills in later.
func newScratch(engine *string) *scratch {
	p := new(scratch)
	p.tableFields = tableFields(&p.table, &p.layout, &p.keyText)
	p.columnFields = append(columnFields(&p.column, &p.inKey, engine), storedFields(&p.stored)...)
	p.indexFields = indexFields(&p.index, engine)
	p.keyFields = foreignKeyFields(&p.key, engine)
	return p
}

func metadataFields(d *Document, m *metadata) []field {
	return []field{
		{"name", 0, text(&d.Schema.Name)},
		{"version", 0, number(&m.version)},
		{"complete", 0, flag(&m.complete)},
		{"partial", 0, flag(&m.partial)},
		{"read", 0, readingOptions(&d.Read, false)},
		{"engine", 0, engine(&d.Schema.Engine)},
		{"unstated", 0, aspects(&d.Schema.Unstated)},
		{"export", 0, verbatim(&d.Export)},
		{"tables_count", 0, ignored()},
		{"generated_at", 0, ignored()},
	}
}

func tableFields(t *schema.Table, layout *Layout, keyText *string) []field {
	return []field{
		{"primary_key", schema.PrimaryKey, texts(&t.PrimaryKey)},
		{"primary_key_name", 0, text(&t.PrimaryKeyName)},
		{"primary_key_native", 0, text(keyText)},
		{"comment", schema.Comment, text(&t.Comment)},
		{"renamed_from", 0, text(&t.RenamedFrom)},
		{"strict", schema.EngineOptions, flag(&t.Options.Strict)},
		{"without_rowid", schema.EngineOptions, flag(&t.Options.WithoutRowID)},
		{"storage_engine", schema.EngineOptions, text(&t.Options.StorageEngine)},
		{"charset", schema.EngineOptions, text(&t.Options.Charset)},
		{"collation", schema.EngineOptions, text(&t.Options.Collation)},
		{"unlogged", schema.EngineOptions, flag(&t.Options.Unlogged)},
		{"row_security", schema.EngineOptions, text(&t.Options.RowSecurity)},
		{"inherits", schema.EngineOptions, text(&t.Options.Inherits)},
		{"parameters", schema.EngineOptions, text(&t.Options.Parameters)},
		{"partitioning", schema.EngineOptions, text(&t.Options.Partitioning)},
		{"platform_options", 0, platforms(&t.Platforms)},
		{"pre_commit_pipeline", 0, list(&t.Steps, step)},
		{"sheet", 0, sheets(&layout.Sheets)},
		{"read", 0, readingOptions(&layout.Read, false)},
		{"group", 0, text(&layout.Group)},
		{"escapes", 0, flag(&layout.Escapes)},
		{"counter", 0, number(&layout.Counter)},
		{"unstated", 0, aspects(&t.Unstated)},
	}
}

func columnFields(c *schema.Column, inKey *bool, engine *string) []field {
	t := &c.Type
	typeName := spelled(func() string { return native.TypeName(t.Kind) }, func(s string) error { return native.ReadType(s, t) })
	return []field{
		{"type", schema.DataType, typeName},
		{"nullable", schema.Nullability,
			codec{func() json.RawMessage { return strconv.AppendBool(nil, c.Nullable) }, flag(&c.Nullable).set}},
		{"length", 0, number(&t.Length)},
		{"fixed", 0, flag(&t.Fixed)},
		{"precision", 0, number(&t.Precision)},
		{"scale", 0, number(&t.Scale)},
		{"fraction_digits", 0, fraction(&t.Coarseness)},
		{"unsigned", 0, flag(&t.Unsigned)},
		{"values", 0, texts(&t.Values)},
		{"native_type", 0, text(&t.Native)},
		{"primary_key", 0, flag(inKey)},
		{"default", schema.DefaultValue, defaultOf(&c.Default, schema.Literal)},
		{"default_expression", schema.DefaultValue, defaultOf(&c.Default, schema.Expression)},
		{"default_function", schema.DefaultValue, defaultFunction(&c.Default)},
		{"default_native", 0, text(&c.DefaultNative)},
		{"auto_increment", schema.AutoIncrement, flag(&c.AutoIncrement)},
		{"numbering", 0, text(&c.Numbering)},
		{"generated", schema.Generation, text(&c.Generated)},
		{"stored", 0, flag(&c.Stored)},
		{"charset", schema.Collation, text(&c.Charset)},
		{"collation", schema.Collation, text(&c.Collation)},
		{"platform_options", 0, platforms(&c.Platforms)},
		{"native", schema.EngineOptions, options(engine, &c.Options, native.Column)},
		{"comment", schema.Comment, text(&c.Comment)},
		{"renamed_from", 0, text(&c.RenamedFrom)},
		{"using", 0, text(&c.Using)},
		{"fill", 0, text(&c.Fill)},
		{"renamed_values", 0, renames(&c.RenamedValues)},
		{"unstated", 0, aspects(&c.Unstated)},
	}
}

func storedFields(c *ColumnLayout) []field {
	return []field{
		{"aliases", 0, texts(&c.Aliases)},
		{"read", 0, readingOptions(&c.Read, true)},
	}
}

func indexFields(x *schema.Index, engine *string) []field {
	kind := choice(&x.Type, []string{"regular", "unique", "fulltext", "spatial"},
		schema.Regular, schema.Unique, schema.Fulltext, schema.Spatial)
	kind.get = func() json.RawMessage { return quote(x.Type.String()) }
	return []field{
		{"columns", 0, list(&x.Parts, func(p *schema.IndexPart) codec { return indexPart(p, engine) })},
		{"type", 0, kind},
		{"clustered", 0, flag(&x.Clustered)},
		{"constraint", 0, flag(&x.Constraint)},
		{"deferral", 0, deferral(&x.Deferral)},
		{"where", 0, text(&x.Where)},
		{"method", 0, text(&x.Method)},
		{"include", 0, texts(&x.Include)},
		{"native", 0, options(engine, &x.Options, native.Index)},
		{"comment", 0, text(&x.Comment)},
		// Derafu's older files have these two in place of type and clustered.
		{"unique", 0, codec{set: func(value json.RawMessage) error {
			unique, err := parseBool(value)
			if unique {
				x.Type = schema.Unique
			}
			return err
		}}},
		{"flags", 0, readOnly(list(new([]string), func(word *string) codec {
			known := []string{"fulltext", "spatial", "clustered", "nonclustered"}
			return codec{set: func(value json.RawMessage) error {
				err := choice(word, known, known...).set(value)
				if *word == "fulltext" || *word == "spatial" {
					x.Type = schema.IndexType(*word)
				}
				x.Clustered = x.Clustered || *word == "clustered"
				return err
			}}
		}))},
	}
}

func foreignKeyFields(k *schema.ForeignKey, engine *string) []field {
	return []field{
		{"local_columns", 0, texts(&k.Columns)},
		{"foreign_table", 0, qualified(&k.Parent)},
		{"foreign_columns", 0, texts(&k.ParentColumns)},
		{"on_delete", schema.DeleteAction, action(&k.OnDelete)},
		{"on_update", schema.UpdateAction, action(&k.OnUpdate)},
		{"deferral", 0, deferral(&k.Deferral)},
		{"native", 0, spelled(k.OptionsText, func(s string) error { return native.ForeignKey(*engine, s, k) })},
		{"comment", 0, text(&k.Comment)},
		{"unstated", 0, aspects(&k.Unstated)},
	}
}

func checkFields(c *schema.Check, engine *string) []field {
	return []field{
		{"expression", 0, text(&c.Expression)},
		{"native", 0, options(engine, &c.Options, native.Check)},
		{"comment", 0, text(&c.Comment)},
	}
}

func objectFields(o *schema.Object, counter *int64) []field {
	return []field{
		{"table", 0, text(&o.Table)},
		{"arguments", 0, text(&o.Arguments)},
		{"definition", 0, text(&o.Definition)},
		{"depends_on", 0, list(&o.DependsOn, qualified)},
		{"comment", 0, text(&o.Comment)},
		{"renamed_from", 0, text(&o.RenamedFrom)},
		{"counter", 0, number(counter)},
	}
}

func unmanagedFields(u *schema.Unmanaged) []field {
	return []field{
		{"what", 0, text(&u.What)},
		{"definition", 0, text(&u.Definition)},
		{"holds_rows", 0, flag(&u.HoldsRows)},
	}
}

// objectRow is the type of an object's row. An index that the model cannot hold
// as part of a table is an object too, and needs a type of its own.
func objectRow(kind schema.ObjectKind) string {
	if kind == schema.OtherIndex {
		return "other_index"
	}
	return keyword(string(kind))
}
