package reconcile

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// NameStyle is a way to respell every name. The empty one keeps them.
type NameStyle string

// The styles.
const (
	// Lower makes CustomerID customerid.
	Lower NameStyle = "lower"
	// Snake makes CustomerID customer_id.
	Snake NameStyle = "snake"
)

// Validate reports a style that is not known.
func (s NameStyle) Validate() error {
	if s != "" && s != Lower && s != Snake {
		return fmt.Errorf("--names takes lower or snake, not %q", string(s))
	}
	return nil
}

// Apply respells a name. Doing so again changes nothing.
func (s NameStyle) Apply(name string) string {
	switch s {
	case Lower:
		return strings.ToLower(name)
	case Snake:
		words := names.Words(name)
		if len(words) == 0 {
			return name
		}
		// Underscores at either end are often all that tells two names apart.
		leading := name[:len(name)-len(strings.TrimLeft(name, "_"))]
		trailing := name[len(strings.TrimRight(name, "_")):]
		if !strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLower(r) && !unicode.IsDigit(r) }) {
			return name
		}
		return leading + strings.Join(words, "_") + trailing
	default:
		return name
	}
}

// Naming is how a target spells a name that it does not have yet.
type Naming struct {
	Engine dialect.Engine
	Style  NameStyle
}

// Table spells the name of a table. Where there are no namespaces, audit.log becomes audit_log.
func (n Naming) Table(name schema.Name) schema.Name {
	name = schema.Name{Namespace: n.Style.Apply(name.Namespace), Name: n.Style.Apply(name.Name)}
	if !n.Engine.HasNamespaces && name.Namespace != "" {
		name = schema.Name{Name: name.Namespace + "_" + name.Name}
	}
	if n.Engine.LowersTables {
		name.Name = strings.ToLower(name.Name)
	}
	return name
}

// Column spells the name of a column.
func (n Naming) Column(name string) string { return n.Style.Apply(name) }

// Shape spells the names in the shape of a virtual table.
func (n Naming) Shape(table *schema.Table) *schema.Table {
	shape := table.Clone()
	shape.Name = n.Style.Apply(shape.Name)
	for i := range shape.Columns {
		shape.Columns[i].Name = n.Column(shape.Columns[i].Name)
	}
	for i, name := range shape.PrimaryKey {
		shape.PrimaryKey[i] = n.Column(name)
	}
	return &shape
}

// fit shortens the name of a sheet or a header that is too long for the engine.
func (n Naming) fit(name string) string {
	limit := n.Engine.MaxNameBytes
	if limit == 0 || n.Engine.LimitsCharacters && utf8.RuneCountInString(name) <= limit {
		return name
	}
	return names.Fit(name, limit)
}
