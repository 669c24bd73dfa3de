package diagram

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// Options choose what a diagram shows. The zero value shows everything but
// indexes, from left to right.
type Options struct {
	Detail    Detail
	Direction Direction
	Theme     Theme
	Group     Grouping
	Implied   Implied
	// Indexes adds a row for each index to the tables that are drawn in full.
	Indexes bool
	// Focus names tables, as `table` or `namespace.table`. Only they are drawn,
	// and the tables at most Depth relations away.
	Focus []string
	Depth int
	// Groups names the frame of some tables, whatever the Group.
	Groups map[schema.Name]string
	// Relations are further foreign keys of each table, which are drawn dashed.
	Relations map[schema.Name][]schema.ForeignKey
}

// Detail is how much of a table is drawn.
type Detail string

// The levels of detail.
const (
	Full  Detail = "full"
	Keys  Detail = "keys"
	Names Detail = "names"
)

// Direction is the way that edges run, from a child to its parent.
type Direction string

// The directions.
const (
	Right Direction = "right"
	Down  Direction = "down"
	Left  Direction = "left"
	Up    Direction = "up"
)

// Theme is a set of colours.
type Theme string

// The themes. Auto, the default, follows the reader's setting.
const (
	Auto  Theme = "auto"
	Light Theme = "light"
	Dark  Theme = "dark"
)

// Grouping is what puts tables in one frame.
type Grouping string

// The groupings. A prefix is the first word of a name, if two tables share it.
const (
	ByNamespace Grouping = "namespace"
	ByPrefix    Grouping = "prefix"
)

// Implied says which tables get dashed edges for the relations that their
// names suggest, such as `customer_id` beside `customers.id`.
type Implied string

// Undeclared, the default, is the tables whose source had no way to declare
// foreign keys, such as the sheets of a plain workbook.
const (
	Undeclared Implied = "undeclared"
	Always     Implied = "always"
	Never      Implied = "never"
)

// Validate refuses a value that is not one of the constants.
func (o Options) Validate() error {
	var depth error
	if o.Depth < 0 {
		depth = fmt.Errorf("the depth is %d; it cannot be negative", o.Depth)
	}
	return errors.Join(
		oneOf("detail", o.Detail, Full, Keys, Names),
		oneOf("direction", o.Direction, Right, Down, Left, Up),
		oneOf("theme", o.Theme, Auto, Light, Dark),
		oneOf("grouping", o.Group, ByNamespace, ByPrefix),
		oneOf("setting for implied relations", o.Implied, Undeclared, Always, Never),
		depth,
	)
}

func oneOf[T ~string](what string, value T, known ...T) error {
	if value == "" || slices.Contains(known, value) {
		return nil
	}
	words := make([]string, len(known))
	for i, word := range known {
		words[i] = string(word)
	}
	last := len(words) - 1
	return fmt.Errorf("unknown %s %q; use %s or %s", what, value, strings.Join(words[:last], ", "), words[last])
}
