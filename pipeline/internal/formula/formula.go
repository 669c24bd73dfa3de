// Package formula evaluates expr-lang expressions over rows.
//
// The language is expr's own, with the arithmetic that a database has: decimals
// are exact, integers never wrap, dividing by zero is an error, and NULL passes
// through operators and functions.
package formula

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Column is a column that an expression reads.
type Column struct {
	Name  string
	Index int
	Type  schema.Type
}

// Formula is a checked expression.
type Formula struct {
	// Type is that of the result. Its Kind is empty if it cannot be told.
	Type schema.Type
	// Columns are those that the expression reads, in order of appearance.
	Columns []Column

	text string
	now  time.Time
}

// Parse checks the syntax of an expression, and the names of its functions.
func Parse(text string) error {
	_, err := parse(text, conf.CreateNew())
	return err
}

func parse(text string, config *conf.Config) (*parser.Tree, error) {
	tree, err := parser.ParseWithConfig(text, config)
	if err != nil {
		return nil, explain(text, err)
	}
	ast.Walk(&tree.Node, visitor(func(node *ast.Node) {
		if n, ok := (*node).(*ast.CallNode); ok && err == nil {
			if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
				err = fmt.Errorf("there is no function %q%s", callee.Value, names.Hint(callee.Value, builtin.Names))
			}
		}
	}))
	return tree, err
}

// Compile checks an expression against the columns that find gives it. The
// function now() always returns now, so that every pass gives the same rows.
func Compile(text string, find func(name string) (Column, error), now time.Time) (*Formula, error) {
	f := &Formula{text: text, now: now}
	config := conf.CreateNew()
	tree, err := f.bind(config, find)
	if err != nil {
		return nil, err
	}
	types := map[string]schema.Type{}
	for i, column := range f.Columns {
		types[accessor(i)] = column.Type
		define(config, accessor(i), nil, signature(column.Type))
	}
	define(config, "round", nil, roundSignatures()...)
	ast.Walk(&tree.Node, visitor(func(node *ast.Node) {
		if n, ok := (*node).(*ast.BuiltinNode); ok && n.Name == "round" {
			ast.Patch(node, call("round", n.Arguments...))
		}
	}))
	if _, err := checker.Check(tree, config); err != nil {
		return nil, explain(text, err)
	}
	f.Type = typeOf(tree.Node, types)
	return f, nil
}

// Evaluator runs a formula. It is for one goroutine.
type Evaluator struct {
	program *vm.Program
	machine vm.VM
	values  []row.Value
}

// Evaluator returns a new evaluator.
func (f *Formula) Evaluator() (*Evaluator, error) {
	e := new(Evaluator)
	config := conf.CreateNew()
	tree, err := f.bind(config, nil)
	if err != nil {
		return nil, err
	}
	for i, column := range f.Columns {
		define(config, accessor(i), func(...any) (any, error) { return fromValue(e.values[column.Index]), nil })
	}
	ast.Walk(&tree.Node, &rewriter{config: config, now: f.now})
	if _, err = checker.Check(tree, config); err == nil {
		e.program, err = compiler.Compile(tree, config)
	}
	return e, explain(f.text, err)
}

// Test evaluates a condition. NULL is false.
func (e *Evaluator) Test(values []row.Value) (bool, error) {
	result, err := e.run(values)
	if err != nil {
		return false, err
	}
	return truth(result)
}

// Value evaluates the formula for a column of a kind, which decides whether a
// time is an instant or the reading of its own clock.
func (e *Evaluator) Value(values []row.Value, kind schema.Kind) (row.Value, error) {
	result, err := e.run(values)
	if err != nil {
		return row.Value{}, err
	}
	return toValue(result, kind)
}

func (e *Evaluator) run(values []row.Value) (any, error) {
	e.values = values
	result, err := e.machine.Run(e.program, nil)
	if err != nil {
		if located, ok := errors.AsType[*file.Error](err); ok {
			return nil, errors.New(located.Message)
		}
	}
	return result, err
}

// bind parses the text and turns each column into a call of its accessor.
// Columns that f does not have yet come from find.
func (f *Formula) bind(config *conf.Config, find func(string) (Column, error)) (*parser.Tree, error) {
	tree, err := parse(f.text, config)
	if err != nil {
		return nil, err
	}
	variables := map[string]bool{"$env": true}
	problems := []error(nil)
	ast.Walk(&tree.Node, visitor(func(node *ast.Node) {
		if n, ok := (*node).(*ast.VariableDeclaratorNode); ok {
			variables[n.Name] = true
		}
	}))
	dates := map[ast.Node]bool{}
	ast.Walk(&tree.Node, visitor(func(node *ast.Node) {
		if name, ok := columnName(*node, variables); ok {
			at, err := f.column(name, find)
			ast.Patch(node, call(accessor(at)))
			dates[*node] = isDated(f.Columns[at].Type)
			problems = append(problems, err)
		} else if n, ok := (*node).(*ast.BinaryNode); ok && slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, n.Operator) {
			if dates[n.Left] {
				problems = append(problems, asDate(&n.Right))
			} else if dates[n.Right] {
				problems = append(problems, asDate(&n.Left))
			}
		}
	}))
	return tree, errors.Join(problems...)
}

// asDate makes a date of a text that a column of dates is compared with.
func asDate(node *ast.Node) error {
	text, ok := (*node).(*ast.StringNode)
	if !ok {
		return nil
	}
	date, ok := row.ParseTemporal(text.Value)
	if !ok || date.Kind() == row.Time {
		return fmt.Errorf("%q is compared with a date, so write it as YYYY-MM-DD, with hh:mm:ss if need be", text.Value)
	}
	ast.Patch(node, &ast.ConstantNode{Value: date.Time()})
	return nil
}

func (f *Formula) column(name string, find func(string) (Column, error)) (int, error) {
	for i, column := range f.Columns {
		if column.Name == name {
			return i, nil
		}
	}
	column, err := find(name)
	column.Name = name
	f.Columns = append(f.Columns, column)
	return len(f.Columns) - 1, err
}

// columnName recognises `total` and `$env["unit price"]`.
func columnName(node ast.Node, variables map[string]bool) (string, bool) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value, !variables[n.Value]
	case *ast.MemberNode:
		owner, _ := n.Node.(*ast.IdentifierNode)
		if name, ok := n.Property.(*ast.StringNode); ok && owner != nil && owner.Value == "$env" {
			return name.Value, true
		}
	}
	return "", false
}

// accessor names the function that gives a column. Nobody can type the name.
func accessor(column int) string { return "column " + strconv.Itoa(column) }

func explain(text string, err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return fmt.Errorf("%s, at character %d of `%s`%s", located.Message, located.From+1, text, advice(located.Message))
	}
	return err
}

// advice is for those who know SQL or spreadsheets.
func advice(message string) string {
	switch {
	case message == `unexpected token Operator("=")`:
		return "; compare with =="
	case slices.Contains([]string{"AND", "OR", "NOT", "IN"},
		strings.TrimSuffix(strings.TrimPrefix(message, `unexpected token Identifier("`), `")`)):
		return "; write and, or, not and in with small letters"
	case strings.HasPrefix(message, "unexpected token Identifier"):
		return `; write a name that has spaces as $env["unit price"], and test for NULL with == nil`
	case strings.Contains(message, "mismatched types string and"), strings.Contains(message, "mismatched types") &&
		strings.HasSuffix(message, "and string)"):
		return "; convert with string(), int(), float() or date(), or cast the column first"
	default:
		return ""
	}
}

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

func call(function string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: function}, Arguments: arguments}
}
