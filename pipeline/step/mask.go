package step

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/mask"
	"github.com/schemactl/schemactl/schema"
)

// Mask replaces values as the rows leave the source, as package mask describes. It
// comes before a table's other steps, which could spill or quote the originals.
type Mask struct {
	Columns []mask.Mask `setting:"short,required" help:"The rule for each column or glob: null, hash, email, name, phone or constant:TEXT."`
}

// Pure implements the optional method of [Step].
func (Mask) Pure() bool { return true }

// Validate implements the optional method of [Step].
func (m Mask) Validate() error { return mask.Options{Masks: m.Columns}.Validate() }

// Plan implements [Step]. The masks that come first have been taken out by then.
func (Mask) Plan(context.Context, *Table) (Transform, error) {
	return nil, errors.New("it must come before the table's other steps, so that none of them has the original values; " +
		"to choose rows by those, use where")
}

// IsMask reports whether a step is a [Mask].
func IsMask(s Step) bool {
	_, ok := bare(s).(Mask)
	return ok
}

// bare returns a step without its label.
func bare(s Step) Step {
	if l, ok := s.(labelled); ok {
		return bare(l.step)
	}
	return s
}

var globCharacter = regexp.MustCompile(`[\\*?\[]`)

// takeMasks adds the masks that a table's steps start with to the options, and counts them. The table * is every table.
func (o *Options) takeMasks(table string, steps []Step) (count int) {
	if table != "*" {
		table = globCharacter.ReplaceAllString(table, `\$0`)
	}
	for ; count < len(steps) && IsMask(steps[count]); count++ {
		for _, column := range bare(steps[count]).(Mask).Columns {
			o.Masks.Masks = append(slices.Clip(o.Masks.Masks), mask.Mask{Glob: table + "." + column.Glob, Rule: column.Rule})
		}
	}
	return count
}

// TakeMasks moves the masks that start the tables' Steps to Masks. They are planned
// together, since foreign keys carry a mask from one table to another.
func (o *Options) TakeMasks() {
	rest := map[string][]Step{}
	for _, table := range slices.Sorted(maps.Keys(o.Steps)) {
		rest[table] = o.Steps[table][o.takeMasks(table, o.Steps[table]):]
	}
	o.Steps = rest
}

// applyMasks returns the source and its schema as the masks leave them, those that the schema names included.
func (o *Options) applyMasks(ctx context.Context, source dialect.Source, input *schema.Schema) (dialect.Source, *schema.Schema, error) {
	o.TakeMasks()
	for i := range input.Tables {
		table := &input.Tables[i]
		if steps, err := o.Registry.declared(table); err == nil { // the error is reported with the other steps'
			table.Steps = table.Steps[o.takeMasks(table.ID().String(), steps):]
		}
	}
	if !o.Masks.Any() {
		return source, input, nil
	}
	masked, err := mask.Source(ctx, compose.WithSchema(source, dialect.Static{Schema: input}), o.Masks)
	if err != nil {
		return nil, nil, err
	}
	input, err = masked.Inspect(ctx)
	return masked, input, err
}
