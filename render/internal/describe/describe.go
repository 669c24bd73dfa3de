// Package describe puts the parts of a schema into words, the same for every
// output. What it returns is plain text, which each output escapes.
package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
)

// Summary counts what a schema holds: `3 tables, 17 columns, 2 foreign keys, 1 view`.
func Summary(s *schema.Schema) string {
	var columns, keys int
	for i := range s.Tables {
		columns += len(s.Tables[i].Columns)
		keys += len(s.Tables[i].ForeignKeys)
	}
	objects := map[schema.ObjectKind]int{}
	for i := range s.Objects {
		objects[s.Objects[i].Kind]++
	}
	counts := []string{names.Count(len(s.Tables), "table"), count(columns, "column"), count(keys, "foreign key")}
	for _, kind := range schema.ObjectKinds() {
		// Most indexes and constraints are not objects, so a count would mislead.
		if kind != schema.OtherIndex && kind != schema.OtherConstraint {
			counts = append(counts, count(objects[kind], string(kind)))
		}
	}
	return Join(", ", counts...)
}

func count(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return strings.Replace(names.Count(n, noun), "policys", "policies", 1)
}

// Markers lists the keys that a column is part of: PK, FK and, if it is unique
// by itself, UK.
func Markers(t *schema.Table, column string) []string {
	var markers []string
	if slices.Contains(t.PrimaryKey, column) {
		markers = append(markers, "PK")
	}
	if slices.ContainsFunc(t.ForeignKeys, func(k schema.ForeignKey) bool { return slices.Contains(k.Columns, column) }) {
		markers = append(markers, "FK")
	}
	alone := []string{column}
	if !slices.Equal(t.PrimaryKey, alone) &&
		slices.ContainsFunc(t.Indexes, func(x schema.Index) bool { return slices.Equal(x.UniqueKey(), alone) }) {
		markers = append(markers, "UK")
	}
	return markers
}

// Type is the engine's own spelling where the neutral one would hide something,
// in lower case like the neutral ones around it unless the case may matter.
func Type(t schema.Type) string {
	switch {
	case t.Native == "", t.Kind == schema.Enum, t.Kind == schema.Other:
		return t.String()
	case strings.ContainsAny(t.Native, `"'`):
		return t.Native
	default:
		return strings.ToLower(t.Native)
	}
}

// Default is the value that a column takes when an insert leaves it out.
func Default(c *schema.Column) string {
	switch {
	case c.AutoIncrement:
		return "auto-increment" + When(c.Numbering != "", " ("+c.Numbering+")")
	case c.Generated != "":
		return "as (" + c.Generated + ")" + When(c.Stored, " stored")
	case c.Default.Kind == schema.Literal && (c.Type.Kind.IsNumber() || c.Type.Kind == schema.Boolean):
		return c.Default.Value
	case c.Default.Kind == schema.Now, c.Default.Kind == schema.RandomUUID:
		return c.Default.String() + "()"
	default:
		return c.Default.String()
	}
}

// Column is what a column has beyond its type, nullability and default.
func Column(c *schema.Column) string {
	return Join(", ", Clause("charset", c.Charset), Clause("collate", c.Collation), platforms(c.Platforms), c.Options.String())
}

// Table is a table's engine options.
func Table(t *schema.Table) string {
	return Join(", ", t.Options.String(), platforms(t.Platforms))
}

func platforms(list []schema.Platform) string {
	described := make([]string, len(list))
	for i, p := range list {
		described[i] = Join(" ", Clause("charset", p.Charset), Clause("collate", p.Collation), "on "+p.Engine)
	}
	return Join(", ", described...)
}

// PrimaryKey is the key's columns, in parentheses.
func PrimaryKey(t *schema.Table) string {
	return cmp.Or(native.PrimaryKeyText("", t), List(t.PrimaryKey))
}

// Parts is an index's columns and expressions, in parentheses.
func Parts(x *schema.Index) string {
	parts := make([]string, len(x.Parts))
	for i, p := range x.Parts {
		parts[i] = Join(" ", p.Column+p.Expression+When(p.Prefix > 0, "("+strconv.Itoa(p.Prefix)+")"),
			Clause("collate", p.Collation), p.Options.String(), When(p.Descending, "desc"))
	}
	return List(parts)
}

// Index is what an index has beyond its type and parts.
func Index(x *schema.Index) string {
	return Join(" ", Clause("using", x.Method), When(len(x.Include) > 0, "include "+List(x.Include)),
		Clause("where", x.Where), When(x.Clustered, "clustered"), strings.ToLower(string(x.Deferral)), x.Options.String())
}

// ForeignKey is a key's actions and deferral.
func ForeignKey(k *schema.ForeignKey) string {
	actions := Join(", ", Clause("on delete", string(k.OnDelete)), Clause("on update", string(k.OnUpdate)), string(k.Deferral))
	return Join(", ", strings.ToLower(actions), k.OptionsText())
}

// ObjectName is what tells an object from others of its kind.
func ObjectName(o *schema.Object) string {
	return strings.TrimPrefix(o.ID().String(), string(o.Kind)+" ")
}

// Bytes is a size with its unit: `8.2 kB`, `310 MB`.
func Bytes(count int64) string {
	size := float64(count)
	units := []string{"bytes", "kB", "MB", "GB", "TB", "PB"}
	for size >= 999.5 && len(units) > 1 {
		size /= 1000
		units = units[1:]
	}
	return fmt.Sprintf("%.3g %s", size, units[0])
}

// Capital starts one of our own words with a capital.
func Capital(word string) string {
	first := min(1, len(word))
	return strings.ToUpper(word[:first]) + word[first:]
}

// List is the items in parentheses.
func List(items []string) string { return "(" + strings.Join(items, ", ") + ")" }

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	var joined string
	for _, part := range parts {
		if joined != "" && part != "" {
			joined += separator
		}
		joined += part
	}
	return joined
}

// Clause is the value after its keyword, or nothing without a value.
func Clause(keyword, value string) string {
	if value == "" {
		return ""
	}
	return keyword + " " + value
}

// When is the text if the condition holds.
func When(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
