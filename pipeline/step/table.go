package step

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Field is a column as one step sees it.
type Field struct {
	Name string
	Type schema.Type
	slot int
}

// Table is a table while its steps are planned: its definition, and the columns
// that have values so far.
//
// A declared schema may describe the rows before the steps or after them. So a
// step may read a column that only the sheet has, which is not stored, and may
// write one that only the schema has, which keeps its declaration.
type Table struct {
	source *Source
	// input and name are the table's names before the steps and after them.
	input, name schema.Name
	// infer gives the type of a column that only the sheet has.
	infer func(header string) (schema.Type, error)
	// sheetless is set if there are no rows, so that any column may be read.
	sheetless bool

	slots  []*slot
	stages []stage
	// label and pending are those of the step being planned.
	label   string
	pending []conversion
	pure    bool
	mode    dialect.Mode
	key     []string
	state   planState

	spool  *spooled
	events []Event
}

// slot is one position in a [Row]. It keeps its position when it is renamed or
// dropped, so that neither costs anything for each row.
type slot struct {
	name  string
	index int
	// from is the source's column, if it fills the slot. Its type is the one
	// that the source is asked for, once asked is set.
	from  *schema.Column
	asked bool
	// t is the type, if the slot is not stored and so has no column.
	t                      schema.Type
	stored, gone           bool
	written, typed, needed bool
}

type conversion struct {
	field   Field
	convert row.Converter
}

// Name returns the table's name.
func (t *Table) Name() schema.Name { return t.name }

// Definition returns the table as it will be synced. A step may change its keys,
// indexes and constraints; columns change through the other methods.
func (t *Table) Definition() *schema.Table { return t.source.schema.Table(t.name) }

// Now is the time of the run, which is the same in every pass.
func (t *Table) Now() time.Time { return t.source.options.Now }

// Columns lists the stored columns that have values.
func (t *Table) Columns() []string {
	var columns []string
	for _, s := range t.live() {
		if s.stored {
			columns = append(columns, s.name)
		}
	}
	return columns
}

// Read returns a column whose values the step needs, and has them converted to
// its type first. Lengths and ranges are checked only when the row is saved.
func (t *Table) Read(column string) (Field, error) {
	s, err := t.need(column)
	if err != nil {
		return Field{}, err
	}
	held, err := t.typeOf(s)
	if err != nil {
		return Field{}, err
	}
	f := t.read(s, held, s.typed)
	s.typed = true
	return f, nil
}

// ReadText is like [Table.Read], but gives the values as text whatever the
// column's type, so that a step can clean what would not convert.
func (t *Table) ReadText(column string) (Field, error) {
	s, err := t.need(column)
	if err != nil {
		return Field{}, err
	}
	s.typed = false
	return t.read(s, schema.Type{Kind: schema.Text}, false), nil
}

func (t *Table) read(s *slot, as schema.Type, converted bool) Field {
	if s.from != nil && !s.asked {
		s.from.Type = as
		s.asked = true
		s.needed = true
	}
	f := Field{s.name, as, s.index}
	if !converted {
		t.pending = append(t.pending, conversion{f, roomy(as)})
	}
	return f
}

// Write returns a column that the step sets, adding it if need be. The type is a
// suggestion: a declared column keeps its own, and so does the target's. With
// the zero Type an existing column keeps its type in any case.
func (t *Table) Write(column string, suggested schema.Type) (Field, error) {
	if column == "" {
		return Field{}, errors.New("a column needs a name")
	}
	s := t.find(column)
	if s == nil {
		defined := t.defined(column)
		if defined == nil && suggested.Kind == "" {
			return Field{}, fmt.Errorf("the type of the new column %q cannot be told; state it with the setting `type`", column)
		}
		if defined == nil {
			definition := t.Definition()
			definition.Columns = append(definition.Columns, schema.Column{Name: column, Nullable: true, Unstated: schema.Everything})
		}
		s = t.add(t.defined(column).Name, nil, true)
	}
	if !s.stored && suggested.Kind != "" {
		s.t = suggested
	} else if defined := t.defined(s.name); suggested.Kind != "" && defined.Unstated.Has(schema.DataType) {
		defined.Type = suggested
	}
	held, err := t.typeOf(s)
	if s.from != nil && !s.asked {
		s.from.Type, s.asked = schema.Type{Kind: schema.Text}, true // overwritten unread
	}
	s.written = true
	s.typed = false
	return Field{s.name, held, s.index}, err
}

// Declare is like [Table.Write], but states the type, whatever it was.
func (t *Table) Declare(column string, stated schema.Type) (Field, error) {
	f, err := t.Write(column, stated)
	if err != nil {
		return f, err
	}
	f.Type = stated
	if t.slots[f.slot].stored {
		defined := t.defined(f.Name)
		defined.Type = stated
		defined.Unstated &^= schema.DataType
	}
	return f, nil
}

// writeAs declares the type if one is spelled, and otherwise suggests one.
func (t *Table) writeAs(column string, spelled TypeName, suggested schema.Type) (Field, error) {
	if spelled == "" {
		return t.Write(column, suggested)
	}
	stated, err := spelled.parse()
	if err != nil {
		return Field{}, err
	}
	return t.Declare(column, stated)
}

func (t *Table) readAll(columns []string, read func(string) (Field, error)) ([]Field, error) {
	fields := make([]Field, len(columns))
	for i, column := range columns {
		var err error
		if fields[i], err = read(column); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (t *Table) add(name string, from *schema.Column, stored bool) *slot {
	s := &slot{name: name, index: len(t.slots), from: from, stored: stored}
	t.slots = append(t.slots, s)
	return s
}

// addInput adds a slot that the source fills from a header.
func (t *Table) addInput(header string) *slot {
	if defined := t.defined(header); defined != nil {
		return t.add(defined.Name, new(defined.Clone()), true)
	}
	return t.add(header, &schema.Column{Name: header, Type: schema.Type{Kind: schema.Text}, Nullable: true, Unstated: schema.Everything},
		false)
}

func (t *Table) live() []*slot {
	return slices.DeleteFunc(slices.Clone(t.slots), func(s *slot) bool { return s.gone })
}

func (t *Table) find(column string) *slot {
	if found := names.Find(t.live(), column, func(s *slot) string { return s.name }); found != nil {
		return *found
	}
	return nil
}

func (t *Table) defined(column string) *schema.Column {
	return names.FindColumn(t.Definition(), column)
}

func (t *Table) need(column string) (*slot, error) {
	if s := t.find(column); s != nil {
		return s, nil
	}
	if t.sheetless {
		return t.addInput(column), nil
	}
	if t.defined(column) != nil {
		return nil, fmt.Errorf("the source has no values for the column %q of %s", column, t.name)
	}
	var known []string
	for _, s := range t.live() {
		known = append(known, s.name)
	}
	return nil, fmt.Errorf("%s has no column %q%s", t.name, column, names.Hint(column, known))
}

func (t *Table) typeOf(s *slot) (_ schema.Type, err error) {
	if s.stored {
		return t.defined(s.name).Type, nil
	}
	if s.t.Kind == "" {
		s.t, err = t.infer(s.from.Name)
	}
	return s.t, err
}

// Match says which columns the rows are matched on, and what is done with them.
// An empty key or mode leaves the choice to the load.
func (t *Table) Match() (key []string, mode dialect.Mode) {
	if t.sheetless {
		return nil, ""
	}
	return t.key, t.mode
}

// roomy converts to a type without its bounds, which a later step may still meet.
func roomy(t schema.Type) row.Converter {
	wide := schema.Type{Kind: t.Kind}
	switch {
	case t.Kind.IsInteger():
		wide.Kind = schema.BigInt
	case t.Kind.IsFloat():
		wide.Kind = schema.Float
	case t.Kind.IsText(), t.Kind == schema.Enum, t.Kind == schema.UUID, t.Kind == schema.JSON, t.Kind == schema.JSONB:
		return row.To(schema.Type{Kind: schema.Text})
	}
	strict := row.To(t)
	loose := row.To(wide)
	return func(v row.Value) (row.Value, error) {
		converted, err := strict(v)
		if err != nil {
			if converted, looseErr := loose(v); looseErr == nil {
				return converted, nil
			}
		}
		return converted, err
	}
}
