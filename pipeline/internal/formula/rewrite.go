package formula

import (
	"slices"
	"strconv"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
)

// rewriter replaces operators, and the functions on numbers, with calls that
// know decimals and NULL. The rest of the language is left to expr, which is
// handed floats in place of decimals.
type rewriter struct {
	config    *conf.Config
	now       time.Time
	variables int
}

func (r *rewriter) Visit(node *ast.Node) {
	replacement := *node
	switch n := replacement.(type) {
	case *ast.FloatNode:
		if literal, ok := exact(n.Value); ok {
			constant := any(decimal{literal})
			replacement = r.call("literal "+literal.String(), func(...any) (any, error) { return constant, nil })
		}
	case *ast.UnaryNode:
		switch n.Operator {
		case "-", "+":
			replacement = r.call("sign"+n.Operator, sign(n.Operator), n.Node)
		default:
			n.Node = r.truth(n.Node)
		}
	case *ast.BinaryNode:
		replacement = r.binary(n)
	case *ast.ConditionalNode:
		if n.Cond != n.Exp1 { // they are one node in `a ?: b`
			n.Cond = r.truth(n.Cond)
		}
	case *ast.PredicateNode:
		n.Node = r.plain(n.Node)
	case *ast.CallNode:
		for i, argument := range n.Arguments {
			n.Arguments[i] = r.plain(argument)
		}
		if method, ok := n.Callee.(*ast.MemberNode); ok && !method.Optional {
			replacement = r.unlessNull(&method.Node, n)
		}
	case *ast.SliceNode:
		replacement = r.unlessNull(&n.Node, n)
	case *ast.BuiltinNode:
		replacement = r.builtin(n)
	}
	ast.Patch(node, replacement)
}

func (r *rewriter) binary(n *ast.BinaryNode) ast.Node {
	if slices.Contains([]string{"&&", "and", "||", "or"}, n.Operator) {
		n.Left = r.truth(n.Left)
		n.Right = r.truth(n.Right)
	} else if operator := operatorFor(n.Operator); operator != nil {
		return r.call(n.Operator, func(operands ...any) (any, error) { return operator(operands[0], operands[1]) }, n.Left, n.Right)
	}
	return n
}

func (r *rewriter) builtin(n *ast.BuiltinNode) ast.Node {
	if n.Name == "now" {
		return r.call("now", func(zone ...any) (any, error) {
			if len(zone) > 0 {
				return r.now.In(zone[0].(*time.Location)), nil
			}
			return r.now.UTC(), nil
		}, n.Arguments...)
	}
	if function := functionFor(n.Name); function != nil {
		return r.call(n.Name, function, n.Arguments...)
	}
	for i, argument := range n.Arguments {
		if _, predicate := argument.(*ast.PredicateNode); !predicate {
			n.Arguments[i] = r.plain(argument)
		}
	}
	if len(n.Arguments) == 0 || n.Name == "type" {
		return n
	}
	return r.unlessNull(&n.Arguments[0], n)
}

// unlessNull gives `let x = operand; x == nil ? nil : whole`.
func (r *rewriter) unlessNull(operand *ast.Node, whole ast.Node) ast.Node {
	r.variables++
	name := "operand " + strconv.Itoa(r.variables)
	value := *operand
	*operand = &ast.IdentifierNode{Value: name}
	isNull := r.call("null", func(v ...any) (any, error) { return v[0] == nil, nil }, &ast.IdentifierNode{Value: name})
	return &ast.VariableDeclaratorNode{Name: name, Value: r.plain(value),
		Expr: r.plain(&ast.ConditionalNode{Cond: isNull, Exp1: &ast.NilNode{}, Exp2: whole})}
}

func (r *rewriter) truth(node ast.Node) ast.Node {
	return r.call("truth", func(v ...any) (any, error) { return truth(v[0]) }, node)
}

func (r *rewriter) plain(node ast.Node) ast.Node {
	return r.call("plain", func(v ...any) (any, error) { return plain(v[0]), nil }, node)
}

func (r *rewriter) call(name string, function func(...any) (any, error), arguments ...ast.Node) ast.Node {
	name = "own " + name
	define(r.config, name, function)
	return call(name, arguments...)
}
