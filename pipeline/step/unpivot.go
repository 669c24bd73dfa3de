package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Unpivot turns columns into rows: each cell of the chosen columns gives a row with
// the column's name and the cell's value. The table's keys grow by the name.
type Unpivot struct {
	Columns   []string `setting:"short" help:"The columns to turn into rows, by name or by glob."`
	Pattern   string   `help:"Instead, a regular expression that their whole names match; its first group, if any, is the name."`
	Name      string   `help:"The column for the names; name if omitted."`
	NameType  TypeName `help:"Its type; text if omitted."`
	Value     string   `help:"The column for the values; value if omitted."`
	Type      TypeName `help:"Its type; one that holds all the values if omitted."`
	KeepEmpty bool     `help:"Give a row for an empty cell too."`
}

// Pure implements the optional method of [Step].
func (Unpivot) Pure() bool { return true }

// Validate implements the optional method of [Step].
func (u Unpivot) Validate() error {
	if (len(u.Columns) == 0) == (u.Pattern == "") {
		return errors.New("give either columns or a pattern")
	}
	_, err := regexp.Compile(u.Pattern)
	return err
}

// unpivoted is a column that turns into rows.
type unpivoted struct {
	Field
	label string
}

// Plan implements [Step].
func (u Unpivot) Plan(_ context.Context, t *Table) (Transform, error) {
	chosen, err := u.choose(t)
	if err != nil {
		return nil, err
	}
	common := schema.Type{Kind: schema.Text}
	for i := range chosen {
		if chosen[i].Field, err = t.Read(chosen[i].Name); err != nil {
			return nil, err
		}
		if i == 0 {
			common = chosen[i].Type
		}
		common = common.Union(chosen[i].Type)
		if err := t.Drop(chosen[i].Name); err != nil {
			return nil, err
		}
	}
	name, err := t.addNew(cmp.Or(u.Name, "name"), "name", u.NameType, schema.Type{Kind: schema.Text})
	if err != nil {
		return nil, err
	}
	value, err := t.addNew(cmp.Or(u.Value, "value"), "value", u.Type, common)
	if err != nil {
		return nil, err
	}
	t.extendKeys(name.Name, name.Name)
	return func(_ context.Context, rows iter.Seq[*Row], out *Output) error {
		for r := range rows {
			for _, column := range chosen {
				cell := r.Get(column.Field)
				if cell.IsAbsent() || cell.IsNull() && !u.KeepEmpty {
					continue
				}
				r.Set(name, row.NewText(column.label))
				r.Set(value, cell)
				if !out.Emit(r) {
					return nil
				}
			}
		}
		return nil
	}, nil
}

// addNew is writeAs for a column whose values must not replace those that the rows have.
func (t *Table) addNew(column, setting string, spelled TypeName, suggested schema.Type) (Field, error) {
	if t.find(column) != nil {
		return Field{}, fmt.Errorf("%s already has a column %q; choose another with the setting `%s`", t.name, column, setting)
	}
	return t.writeAs(column, spelled, suggested)
}

// choose returns the columns in the table's order, with only their names and labels.
func (u Unpivot) choose(t *Table) ([]unpivoted, error) {
	var all []string
	for _, s := range t.live() {
		all = append(all, s.name)
	}
	noMatch := func(wanted string) error {
		return fmt.Errorf("no column of %s matches %q; it has %s", t.name, wanted, strings.Join(all, ", "))
	}
	for _, glob := range u.Columns {
		if !t.sheetless && !slices.ContainsFunc(all, func(column string) bool { return matchesGlob(glob, column) }) {
			return nil, noMatch(glob)
		}
	}
	pattern, err := regexp.Compile("^(?:" + u.Pattern + ")$")
	if err != nil {
		return nil, err
	}
	var chosen []unpivoted
	for _, column := range all {
		if groups := pattern.FindStringSubmatch(column); groups != nil {
			chosen = append(chosen, unpivoted{Field{Name: column}, groups[min(1, len(groups)-1)]})
		} else if slices.ContainsFunc(u.Columns, func(glob string) bool { return matchesGlob(glob, column) }) {
			chosen = append(chosen, unpivoted{Field{Name: column}, column})
		}
	}
	if len(chosen) == 0 && !t.sheetless {
		return nil, noMatch(u.Pattern)
	}
	return chosen, nil
}

// matchesGlob ignores case. A slash in a name, as in 1/22/31, is a character like any other.
func matchesGlob(glob, column string) bool {
	plain := func(text string) string { return strings.ReplaceAll(names.Fold(text), "/", "\x00") }
	matches, _ := path.Match(plain(glob), plain(column)) // what is no glob may still be a name
	return matches || plain(glob) == plain(column)
}
