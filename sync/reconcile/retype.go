package reconcile

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
)

// ColumnType gives a type to some columns of the source.
type ColumnType struct {
	// Columns is a glob over `table.column`.
	Columns string `setting:"key"`
	// Type is spelled as in `__schema`: text, decimal(12,2).
	Type string `setting:"short,required"`
}

func (t ColumnType) String() string { return t.Columns + "=" + t.Type }

// Validate reports a glob or a type that cannot be read.
func (t ColumnType) Validate() error {
	_, _, err := t.parse()
	return err
}

func (t ColumnType) parse() (matches func(schema.Name, string) bool, parsed schema.Type, err error) {
	if matches, err = ColumnGlob(t.Columns); err == nil {
		parsed, err = native.ParseType(t.Type)
	}
	if err != nil {
		err = fmt.Errorf("--type %q: %w", t, err)
	}
	return matches, parsed, err
}

// retype gives columns the types that their values ask for, and then those that the
// user chose, the last choice winning. A
// column that refers to one of them follows it. It returns those that it set.
func retype(s *schema.Schema, fromValues map[Part]schema.Type, choices []ColumnType) (map[Part]bool, error) {
	types := map[Part]schema.Type{}
	maps.Copy(types, fromValues)
	for _, choice := range choices {
		used := false
		matches, parsed, err := choice.parse()
		if err != nil {
			return nil, err
		}
		for i := range s.Tables {
			for _, name := range s.Tables[i].ColumnNames() {
				if matches(s.Tables[i].ID(), name) {
					used = true
					types[Part{s.Tables[i].ID(), name}] = parsed
				}
			}
		}
		if !used {
			return nil, fmt.Errorf("--type %q matches no column of the source", choice)
		}
	}
	for more := len(types) > 0; more; {
		more = followReferences(s, types)
	}
	retyped := map[Part]bool{}
	for i := 0; i < len(s.Tables) && len(types) > 0; i++ {
		table := &s.Tables[i]
		for n := range table.Columns {
			id := Part{table.ID(), table.Columns[n].Name}
			if chosen, ok := types[id]; ok {
				retyped[id] = true
				if err := setType(&table.Columns[n], chosen); err != nil {
					return nil, fmt.Errorf("%s.%s: %w", id.Table, id.Name, err)
				}
			}
		}
	}
	return retyped, nil
}

// followReferences adds the columns that refer to those with a type, and reports whether there were any.
func followReferences(s *schema.Schema, types map[Part]schema.Type) (added bool) {
	for i := range s.Tables {
		for _, key := range s.Tables[i].ForeignKeys {
			for c := range min(len(key.Columns), len(key.ParentColumns)) {
				child := Part{s.Tables[i].ID(), key.Columns[c]}
				_, typed := types[child]
				if referred, ok := types[Part{key.Parent, key.ParentColumns[c]}]; ok && !typed {
					types[child] = referred
					added = true
				}
			}
		}
	}
	return added
}

// setType also changes what goes with the column's type: its default, counter and collation.
func setType(column *schema.Column, chosen schema.Type) error {
	if column.Default.Kind == schema.Literal {
		literal, err := convertLiteral(column.Default.Value, column.Type, chosen)
		if err != nil {
			return fmt.Errorf("its default %s %w, so --type cannot give it that type", column.Default, err)
		}
		column.Default.Value = literal
		column.DefaultNative = ""
	}
	if !chosen.Kind.IsInteger() {
		column.AutoIncrement = false
		column.Numbering = ""
	}
	if !chosen.Kind.IsText() || !column.Type.Kind.IsText() {
		column.Charset, column.Collation = "", ""
	}
	column.Type = chosen
	column.Type.Values = slices.Clone(chosen.Values)
	column.Unstated &^= schema.DataType
	return nil
}

func convertLiteral(literal string, from, to schema.Type) (string, error) {
	value := row.NewText(literal)
	if bytes, err := hex.DecodeString(literal); err == nil && from.Kind.IsBytes() {
		value = row.NewBytes(bytes)
	} else if typed, err := row.To(from)(value); err == nil {
		value = typed
	}
	converted, err := row.To(to)(value)
	if converted.Kind() == row.Bytes {
		return hex.EncodeToString([]byte(converted.Text())), err
	}
	return converted.String(), err
}
