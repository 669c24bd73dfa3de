package step

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/pipeline/internal/formula"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/row/spill"
	"github.com/schemactl/schemactl/schema"
)

// Aggregate is a column that a [Group] computes. NULL is left out of every
// function; count() counts rows.
type Aggregate struct {
	Column    string   `setting:"key"`
	Value     string   `setting:"short,required" help:"count(), or count, sum, avg, min, max, first, last or join of a column: sum(total)."`
	Separator string   `help:"What join puts between values; a comma and a space if omitted."`
	Type      TypeName `help:"The column's type."`
}

func (a Aggregate) parse() (function, column string, err error) {
	functions := []string{"count", "sum", "avg", "min", "max", "first", "last", "join"}
	parts := regexp.MustCompile(`^\s*(\w+)\s*\(\s*(.*?)\s*\)\s*$`).FindStringSubmatch(a.Value)
	if parts == nil {
		return "", "", fmt.Errorf("%q is not a function of a column, such as sum(total) or count()", a.Value)
	}
	function = strings.ToLower(parts[1])
	column = strings.TrimPrefix(parts[2], "*")
	if !slices.Contains(functions, function) {
		return "", "", fmt.Errorf("there is no aggregate %q%s", function,
			cmp.Or(names.Hint(function, functions), "; there are "+strings.Join(functions, ", ")))
	}
	if column == "" && function != "count" {
		return "", "", fmt.Errorf("%s needs a column", function)
	}
	return function, column, nil
}

// Validate checks the function.
func (a Aggregate) Validate() error {
	_, _, err := a.parse()
	return err
}

// aggregator is a planned aggregate. Its input has no name if it counts rows.
type aggregator struct {
	function, separator string
	in, out             Field
}

// read plans the input, and returns the type of the result.
func (a Aggregate) read(t *Table) (_ aggregator, result schema.Type, err error) {
	function, column, err := a.parse()
	g := aggregator{function: function, separator: cmp.Or(a.Separator, ", ")}
	if err == nil && column != "" {
		g.in, err = t.Read(column)
	}
	switch input := g.in.Type; {
	case err != nil:
		return g, result, err
	case function == "count":
		result.Kind = schema.BigInt
	case function == "join":
		result.Kind = schema.Text
	case function != "sum" && function != "avg":
		result = input
	case !input.Kind.IsNumber() && input.Kind != schema.Other:
		err = fmt.Errorf("cannot take the %s of %q, whose type is %s; cast it first", function, column, input)
	case function == "avg":
		result.Kind = schema.Float
	default:
		result = formula.Common(input, input)
	}
	return g, result, err
}

// running is an aggregate part of the way through a group.
type running struct {
	count int64
	value row.Value
	text  []byte
}

// add returns by how many bytes the state grew.
func (g *aggregator) add(state *running, v row.Value) (grown int, err error) {
	if v.IsNull() && g.in.Name != "" {
		return 0, nil
	}
	state.count++
	first := state.count == 1
	keep := false
	switch g.function {
	case "sum", "avg":
		keep = first
		if !first {
			state.value, err = formula.Add(state.value, v)
		}
	case "min":
		keep = first || formula.Compare(v, state.value) < 0
	case "max":
		keep = first || formula.Compare(v, state.value) > 0
	case "first":
		keep = first
	case "last":
		keep = true
	case "join":
		grown = -len(state.text)
		if !first {
			state.text = append(state.text, g.separator...)
		}
		if state.text = v.Append(state.text); len(state.text) > longestText {
			err = fmt.Errorf("the joined text of %s is longer than 16 MB", g.out.Name)
		}
		grown += len(state.text)
	}
	if keep {
		grown = len(v.Text()) - len(state.value.Text())
		state.value = spill.Own(v)
	}
	return grown, err
}

func (g *aggregator) result(state *running) row.Value {
	switch {
	case g.function == "count":
		return row.NewInt(state.count)
	case state.count == 0:
		return row.Value{}
	case g.function == "avg":
		return formula.Mean(state.value, state.count)
	case g.function == "join":
		return row.NewText(string(state.text))
	case g.function == "sum" && g.out.Type.Kind.IsFloat():
		return row.NewFloat(state.value.Float())
	default:
		return state.value
	}
}
