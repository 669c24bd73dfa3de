package formula

import (
	"cmp"
	"reflect"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"

	"github.com/schemactl/schemactl/schema"
)

// The widest decimal that every engine has.
const (
	widestPrecision = 38
	widestScale     = 30
)

// decimalType is the type for exact results with so many decimals.
func decimalType(scale int) schema.Type {
	if scale > widestScale {
		return schema.Type{Kind: schema.Decimal}
	}
	return schema.Type{Kind: schema.Decimal, Precision: widestPrecision, Scale: scale}
}

func define(config *conf.Config, name string, function func(...any) (any, error), signatures ...any) {
	expr.Function(name, function, signatures...)(config)
}

// signature tells expr's checker what a column gives. To the checker a decimal
// is a float.
func signature(t schema.Type) any {
	switch {
	case t.Kind == schema.Boolean:
		return new(func() bool)
	case t.Kind.IsInteger():
		return new(func() int)
	case t.Kind.IsNumber():
		return new(func() float64)
	case isDated(t):
		return new(func() time.Time)
	case t.Kind == schema.Other:
		return new(func() any)
	default:
		return new(func() string)
	}
}

func isDated(t schema.Type) bool { return t.Kind.IsTemporal() && t.Kind != schema.Time }

func roundSignatures() []any {
	return []any{new(func(float64) float64), new(func(int) float64), new(func(float64, int) float64), new(func(int, int) float64)}
}

// typeOf refines what the checker found, which knows neither decimals nor dates.
func typeOf(node ast.Node, columns map[string]schema.Type) schema.Type {
	of := func(node ast.Node) schema.Type { return typeOf(node, columns) }
	either := func(a, b ast.Node) schema.Type {
		if _, null := a.(*ast.NilNode); null {
			return of(b)
		} else if _, null := b.(*ast.NilNode); null {
			return of(a)
		}
		return Common(of(a), of(b))
	}
	var refined schema.Type
	switch n := node.(type) {
	case *ast.FloatNode:
		if literal, ok := exact(n.Value); ok {
			refined = decimalType(max(0, -int(literal.Exponent)))
		}
	case *ast.UnaryNode:
		if n.Operator == "-" || n.Operator == "+" {
			refined = arithmeticType("+", of(n.Node), schema.Type{Kind: schema.BigInt})
		}
	case *ast.BinaryNode:
		if n.Operator == "??" {
			return either(n.Left, n.Right)
		}
		refined = arithmeticType(n.Operator, of(n.Left), of(n.Right))
	case *ast.ConditionalNode:
		return either(n.Exp1, n.Exp2)
	case *ast.VariableDeclaratorNode:
		columns[n.Name] = of(n.Value)
		return of(n.Expr)
	case *ast.IdentifierNode:
		refined = columns[n.Value]
	case *ast.ChainNode:
		return of(n.Node)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok && callee.Value == "round" {
			refined = roundedType(n.Arguments)
		} else if ok {
			refined = columns[callee.Value]
		} else if method, ok := n.Callee.(*ast.MemberNode); ok && n.Type() == reflect.TypeFor[time.Time]() {
			refined = laterType(of(method.Node))
		}
	case *ast.BuiltinNode:
		refined = builtinType(n, of)
	}
	if refined.Kind != "" {
		return refined
	}
	return schema.Type{Kind: kindOf(node.Type())}
}

func builtinType(n *ast.BuiltinNode, of func(ast.Node) schema.Type) (t schema.Type) {
	switch n.Name {
	case "now":
		t.Kind = schema.DateTimeTZ
	case "floor", "ceil":
		t.Kind = schema.BigInt
	case "abs", "min", "max":
		for i, argument := range n.Arguments {
			if i == 0 {
				t = of(argument)
			}
			t = Common(t, of(argument))
		}
		if t.Kind == schema.JSON { // the least or greatest of a list
			return schema.Type{}
		}
	}
	return t
}

func roundedType(arguments []ast.Node) schema.Type {
	if len(arguments) == 1 {
		return schema.Type{Kind: schema.BigInt}
	}
	if digits, ok := arguments[1].(*ast.IntegerNode); ok {
		return decimalType(digits.Value)
	}
	return schema.Type{Kind: schema.Decimal}
}

// laterType is the type of a time that was moved.
func laterType(t schema.Type) schema.Type {
	if t.Kind == schema.DateTimeTZ {
		return schema.Type{Kind: schema.DateTimeTZ}
	}
	return schema.Type{Kind: schema.DateTime}
}

func arithmeticType(operator string, a, b schema.Type) schema.Type {
	if a.Kind.IsTemporal() && b.Kind == schema.Interval {
		return laterType(a)
	}
	if !a.Kind.IsNumber() || !b.Kind.IsNumber() {
		return schema.Type{}
	}
	switch result := Common(a, b); operator {
	case "*":
		if result.Precision > 0 {
			return decimalType(a.Scale + b.Scale)
		}
		return result
	case "+", "-", "%":
		return result
	default:
		return schema.Type{}
	}
}

// Common returns a roomy type for the values of two types. Its Kind is empty
// if they have none.
func Common(a, b schema.Type) schema.Type {
	unbounded := func(t schema.Type) bool { return t.Kind == schema.Decimal && t.Precision == 0 }
	worded := func(t schema.Type) bool { return t.Kind.IsText() || t.Kind == schema.Enum }
	switch {
	case a.Kind.IsInteger() && b.Kind.IsInteger():
		return schema.Type{Kind: schema.BigInt}
	case a.Kind.IsNumber() && b.Kind.IsNumber():
		if a.Kind.IsFloat() || b.Kind.IsFloat() {
			return schema.Type{Kind: schema.Float}
		} else if unbounded(a) || unbounded(b) {
			return schema.Type{Kind: schema.Decimal}
		}
		return decimalType(max(a.Scale, b.Scale))
	case worded(a) && worded(b):
		return schema.Type{Kind: schema.Text}
	case a.Kind == b.Kind:
		return schema.Type{Kind: a.Kind}
	case isDated(a) && isDated(b):
		if b.Kind == schema.DateTimeTZ {
			return laterType(b)
		}
		return laterType(a)
	default:
		return schema.Type{}
	}
}

func kindOf(t reflect.Type) schema.Kind {
	if t == nil {
		return ""
	}
	special := map[reflect.Type]schema.Kind{
		reflect.TypeFor[time.Time]():     schema.DateTime,
		reflect.TypeFor[time.Duration](): schema.Interval,
	}
	plain := map[reflect.Kind]schema.Kind{
		reflect.Bool: schema.Boolean, reflect.Int: schema.BigInt, reflect.Int64: schema.BigInt, reflect.Float64: schema.Float,
		reflect.String: schema.Text, reflect.Slice: schema.JSON, reflect.Map: schema.JSON,
	}
	return cmp.Or(special[t], plain[t.Kind()])
}
