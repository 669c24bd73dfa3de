package formula

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// A node is a part of a formula: a constant, a reference, or else an operator or a function with its operands.
type node struct {
	constant  Value
	reference *Reference
	operation string
	operands  []node
}

// levels holds the binary operators, the loosest first.
var levels = [][]string{{"<>", "<=", ">=", "=", "<", ">"}, {"&"}, {"+", "-"}, {"*", "/"}}

var (
	leadingToken  = grid.Pattern(`^(?:` + tokenPattern + `)`)
	leadingNumber = grid.Pattern(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
)

// The limits are Excel's own.
const (
	longestFormula = 8192
	deepestNesting = 64
)

type parser struct {
	rest  string
	depth int
}

func parse(formula string) (node, error) {
	if len(formula) > 4*longestFormula {
		return node{}, errors.New("it is longer than a spreadsheet allows")
	}
	p := parser{rest: formula}
	tree, err := p.binary(0)
	if err == nil && strings.TrimSpace(p.rest) != "" {
		err = p.unexpected()
	}
	return tree, err
}

func (p *parser) unexpected() error { return fmt.Errorf("schemactl does not calculate %.20q", p.rest) }

func (p *parser) take(text string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " \r\n"), text)
	return found
}

func (p *parser) binary(level int) (node, error) {
	if level == len(levels) {
		return p.unary()
	}
	left, err := p.binary(level + 1)
	for err == nil {
		at := slices.IndexFunc(levels[level], p.take)
		if at < 0 {
			break
		}
		var right node
		right, err = p.binary(level + 1)
		left = node{operation: levels[level][at], operands: []node{left, right}}
	}
	return left, err
}

func (p *parser) unary() (node, error) {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > deepestNesting {
		return node{}, errors.New("it is nested deeper than a spreadsheet allows")
	}
	if p.take("+") {
		return p.unary()
	}
	if p.take("-") {
		operand, err := p.unary()
		return node{operation: "*", operands: []node{{constant: Number(-1)}, operand}}, err
	}
	operand, err := p.operand()
	for p.take("%") {
		operand = node{operation: "/", operands: []node{operand, {constant: Number(100)}}}
	}
	return operand, err
}

func (p *parser) operand() (node, error) {
	if p.take("(") {
		inner, err := p.binary(0)
		if err == nil && !p.take(")") {
			err = p.unexpected()
		}
		return inner, err
	}
	text := leadingToken().FindString(p.rest)
	reference, isReference := ParseReference(text)
	word := strings.ToUpper(text)
	var found node
	switch digits := leadingNumber().FindString(p.rest); {
	case isReference:
		found.reference = &reference
	case digits != "":
		number, err := strconv.ParseFloat(digits, 64)
		if err != nil || number != roundToDigits(number, shownDigits) {
			return node{}, fmt.Errorf("%s has more digits than a spreadsheet keeps", digits)
		}
		found.constant = Number(number)
		text = digits
	case strings.HasPrefix(text, `"`):
		found.constant = Text(strings.ReplaceAll(text[1:len(text)-1], `""`, `"`))
	case word == "TRUE" || word == "FALSE":
		found.constant = Truth(word == "TRUE")
	case strings.HasSuffix(text, "("):
		p.rest = p.rest[len(text):]
		return p.call(strings.TrimSuffix(word, "("))
	default:
		return node{}, p.unexpected()
	}
	p.rest = p.rest[len(text):]
	return found, nil
}

func (p *parser) call(name string) (node, error) {
	call := node{operation: name}
	for !p.take(")") {
		if len(call.operands) > 0 && !p.take(",") {
			return node{}, p.unexpected()
		}
		argument, err := p.binary(0)
		if err != nil {
			return node{}, err
		}
		call.operands = append(call.operands, argument)
	}
	return call, nil
}
