// Package mask replaces the values of columns as they leave a source, so that
// nothing downstream ever has the originals.
//
// A mask is a function of the value and a secret key. Equal values stay equal,
// unique columns stay unique, foreign keys follow their parents, and every mask fits its column.
package mask

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// KeyVariable is the environment variable that holds the key.
const KeyVariable = "SCHEMACTL_MASK_KEY"

// Options say what is masked.
type Options struct {
	// Of two masks for one column, the later wins.
	Masks []Mask `name:"mask" group:"masks" help:"Mask each table.column: <GLOB=RULE>, by null, hash, email, name, phone or constant:TEXT."`

	AllText bool `name:"mask_all_text" group:"masks" help:"Hash every column of text, JSON or bytes that no other option names."`

	Keep []string `group:"masks" help:"Leave unmasked the tables, or table.column, that match <GLOB>."`

	// Key is the secret. If it is empty, it is that of [KeyVariable], or else one drawn for this process.
	Key string
}

// Mask gives a rule to the columns that match a glob over `table.column`.
type Mask struct {
	Glob string `setting:"key"`
	// Rule is [Null] if it is empty, which is how YAML reads that word.
	Rule Rule `setting:"short"`
}

// Any reports whether anything is to be masked.
func (o Options) Any() bool { return len(o.Masks) > 0 || o.AllText }

// Validate finds the faults that need no schema.
func (o Options) Validate() error {
	var problems []error
	for _, m := range o.Masks {
		if err := cmp.Or(checkGlob(m.Glob), cmp.Or(m.Rule, Null).check()); err != nil {
			problems = append(problems, fmt.Errorf("--mask %s: %w", m.Glob, err))
		}
	}
	for _, glob := range o.Keep {
		if err := checkGlob(glob); err != nil {
			problems = append(problems, fmt.Errorf("--keep %s: %w", glob, err))
		}
	}
	return errors.Join(problems...)
}

var randomKey = sync.OnceValue(rand.Text)

// masked is a source, with the plan for its columns.
type masked struct {
	source dialect.Source
	plan   *plan
	key    string
	// identity marks the database that the source is, if it is one.
	identity []string
	// schema is the source's, less what the masks would break or leak through. The notes say what that was.
	schema *schema.Schema
	notes  schema.Notes
}

// Source returns a source with the masks applied. The one that it is given must
// not change while the result is in use: see [dialect.Snapshot].
func Source(ctx context.Context, source dialect.Source, options Options) (*compose.Mapped, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	own, err := source.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	shapes, err := virtualShapes(ctx, source, own)
	if err != nil {
		return nil, err
	}
	m := &masked{source: source, key: cmp.Or(options.Key, os.Getenv(KeyVariable), randomKey())}
	if m.plan, err = newPlan(own, shapes, options); err != nil {
		return nil, err
	}
	if m.identity, err = compose.Identity(ctx, source); err != nil {
		return nil, err
	}
	m.adjustSchema()
	return compose.Map(source, compose.Mapping{
		Schema:   func(context.Context, dialect.Source) (*schema.Schema, error) { return m.schema.Clone(), nil },
		Contents: m.apply,
		Changes:  "with masks",
	}), nil
}

// virtualShapes returns the virtual tables that hold rows, which a schema has only as objects.
func virtualShapes(ctx context.Context, source dialect.Source, own *schema.Schema) (shapes []schema.Table, err error) {
	virtual := slices.DeleteFunc(slices.Clone(own.Objects), func(o schema.Object) bool { return o.Kind != schema.VirtualTable })
	if len(virtual) == 0 {
		return nil, nil
	}
	contents, err := source.Rows(ctx, &schema.Schema{Engine: own.Engine, Objects: virtual})
	if err != nil {
		return nil, err
	}
	for _, object := range virtual {
		if rows := contents.Tables[object.ID().Name]; rows != nil && rows.Virtual != nil {
			shapes = append(shapes, rows.Virtual.Clone())
		}
	}
	return shapes, nil
}

// apply masks the rows of each table. A column is refused only here, since one that is never read needs no mask.
func (m *masked) apply(ctx context.Context, want *schema.Schema, contents *dialect.Contents) error {
	contents.Masked = append(contents.Masked, m.identity...)
	contents.Notes = slices.DeleteFunc(contents.Notes, func(note schema.Note) bool {
		quoted := m.plan.find(note.Table, note.Column)
		return note.Kind == schema.ReadAsText && (quoted == nil || quoted.group != nil)
	})
	var problems []error
	count := 0
	maskers := map[*group]*masker{}
	for _, name := range slices.SortedFunc(maps.Keys(contents.Tables), schema.Name.Compare) {
		rows := contents.Tables[name]
		groups, err := m.plan.groupsOf(name, rows)
		problems = append(problems, err)
		columns := make([]*masker, len(groups))
		for i, g := range groups {
			if g == nil {
				continue
			}
			if maskers[g] == nil {
				maskers[g], err = m.maskerFor(ctx, g, want)
				problems = append(problems, err)
			}
			columns[i] = maskers[g]
			count++
		}
		maskRows(rows, columns)
	}
	for _, note := range m.notes {
		if contents.Tables[note.Table] != nil {
			contents.Notes.Add(note)
		}
	}
	if count > 0 {
		contents.Notes.Add(schema.Remark.Note("%s masked%s", names.Count(count, "column"), m.keyAdvice()))
	}
	return errors.Join(problems...)
}

func (m *masked) keyAdvice() string {
	if m.key == randomKey() {
		return ", with a random key; to get the same masks in every run, set " + KeyVariable
	}
	return ""
}

// maskRows takes a masker, or nil, for each column.
func maskRows(rows *dialect.Rows, columns []*masker) {
	if !slices.ContainsFunc(columns, func(m *masker) bool { return m != nil }) {
		return
	}
	rows.Open = scrubbing(rows.Open)
	compose.MapBatches(rows, func() func(*row.Batch) error {
		return func(batch *row.Batch) error {
			for i := range batch.Len() {
				hideBrokenLine(batch.Row(i))
			}
			for at, m := range columns {
				if m == nil {
					continue
				}
				if err := m.maskColumn(batch, at); err != nil {
					return err
				}
			}
			return nil
		}
	})
}

// hideBrokenLine empties a row whose values may have slipped into other columns, and keeps its fault.
func hideBrokenLine(values []row.Value) {
	if at := slices.IndexFunc(values, row.Value.IsRowFault); at >= 0 {
		fault := row.NewRowFault(hidden, faultOf(values[at]))
		clear(values)
		values[at] = fault
	}
}

// hidden stands in messages for a value that could not be read.
const hidden = "(masked)"

func faultOf(invalid row.Value) string {
	_, err := row.To(schema.Type{Kind: schema.Text}).Convert(invalid)
	return err.Error()
}

// Rule is null, hash, email, name, phone, or a [Constant].
type Rule string

// The rules.
const (
	Null  Rule = "null"
	Hash  Rule = "hash"
	Email Rule = "email"
	Name  Rule = "name"
	Phone Rule = "phone"
)

const constantPrefix = "constant:"

// Constant is the rule that gives every value but NULL this text, read as the column's type.
func Constant(text string) Rule { return Rule(constantPrefix + text) }

func (r Rule) constant() (text string, ok bool) { return strings.CutPrefix(string(r), constantPrefix) }

func (r Rule) check() error {
	known := []string{string(Null), string(Hash), string(Email), string(Name), string(Phone)}
	if _, isConstant := r.constant(); isConstant || slices.Contains(known, string(r)) {
		return nil
	}
	return fmt.Errorf("%q is no rule: the rules are %s and constant:TEXT%s", r, strings.Join(known, ", "), names.Hint(string(r), known))
}
