package yaml

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

var errAliases = fmt.Errorf("aliases stand for more than the limit of %d MiB", 4*grid.MaxCell>>20)

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// spend counts a use of a node, which aliases can multiply without end.
func (b *builder) spend(node *yaml.Node, depth int) error {
	const overhead = 16
	if b.budget -= overhead + len(node.Value); b.budget < 0 {
		return errAliases
	} else if depth > grid.MaxNesting {
		return grid.ErrTooDeep
	}
	return nil
}

func (b *builder) rows(records *grid.Records, list []*yaml.Node) error {
	for _, item := range list {
		if err := b.row(records, resolve(item)); err != nil {
			return records.Fail(err)
		}
	}
	return nil
}

func (b *builder) row(records *grid.Records, node *yaml.Node) (err error) {
	shape := grid.Lists
	values := node.Content
	var keys []string
	if node.Kind == yaml.MappingNode {
		shape = grid.Objects
		if keys, values, err = b.members(node, 0); err != nil {
			return err
		}
	} else if node.Kind != yaml.SequenceNode {
		return grid.ErrNotRow
	}
	if err := records.Begin(shape); err != nil {
		return err
	}
	for column, value := range values {
		if shape == grid.Objects {
			if column, err = records.Column([]byte(keys[column])); err != nil {
				return err
			}
		}
		cell, err := b.cell(resolve(value))
		if err != nil {
			return err
		}
		if err := records.Set(column, cell); err != nil {
			return err
		}
	}
	return records.End()
}

// members returns the keys and values of a map, with those that `<<` merges in.
func (b *builder) members(node *yaml.Node, depth int) (keys []string, values []*yaml.Node, err error) {
	var merged []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		key := resolve(node.Content[i])
		value := resolve(node.Content[i+1])
		switch err := b.spend(key, depth); {
		case err != nil:
			return nil, nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, nil, errors.New("a key must be one value, not a list or a map")
		case key.Tag != "!!merge":
			keys = append(keys, key.Value)
			values = append(values, value)
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
	}
	if merged == nil {
		return keys, values, nil
	}
	given := make(map[string]bool)
	for _, key := range keys {
		given[key] = true
	}
	for _, other := range merged {
		if other = resolve(other); other.Kind != yaml.MappingNode {
			return nil, nil, errors.New("<< merges only maps")
		}
		moreKeys, moreValues, err := b.members(other, depth+1)
		if err = errors.Join(err, b.spend(other, 0)); err != nil {
			return nil, nil, err
		}
		for i, key := range moreKeys {
			if !given[key] {
				keys = append(keys, key)
				values = append(values, moreValues[i])
				given[key] = true
			}
		}
	}
	return keys, values, nil
}

func (b *builder) cell(node *yaml.Node) (row.Value, error) {
	if node.Kind == yaml.ScalarNode {
		return scalar(node), b.spend(node, 0)
	}
	text, err := b.appendJSON(nil, node, 1)
	return row.NewText(string(text)), err
}

func scalar(node *yaml.Node) row.Value {
	switch tagged := node.Style&yaml.TaggedStyle != 0; {
	case tagged && node.Tag == "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), ""))
		if err != nil {
			return row.NewInvalid(node.Value, "is not base64")
		}
		return row.NewBytes(data)
	case tagged && node.Tag == "!!str", !tagged && node.Style != 0:
		return row.NewText(node.Value)
	default:
		return plainScalar(node.Value)
	}
}

// plainScalar reads a value that has no quotes. It is a number only if it is
// spelled as in JSON, so that 0042, +4400, 1_000 and 12:30 stay as they are.
func plainScalar(text string) row.Value {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return row.Value{}
	case "true", "True", "TRUE":
		return row.NewBool(true)
	case "false", "False", "FALSE":
		return row.NewBool(false)
	case ".inf", ".Inf", ".INF", "+.inf":
		return row.NewFloat(math.Inf(1))
	case "-.inf", "-.Inf", "-.INF":
		return row.NewFloat(math.Inf(-1))
	case ".nan", ".NaN", ".NAN":
		return row.NewFloat(math.NaN())
	}
	digits := strings.TrimPrefix(text, "-")
	if digits != "" && digits[0]-'0' <= 9 && digits[len(digits)-1]-'0' <= 9 && (digits[0] != '0' || len(digits) == 1 || digits[1] == '.') {
		if number, ok := grid.Exact(text); ok && (!strings.ContainsAny(digits, "eE") || strings.ContainsAny(digits, ".+-")) {
			return number
		}
	}
	return row.NewText(text)
}

func (b *builder) appendJSON(to []byte, node *yaml.Node, depth int) (_ []byte, err error) {
	node = resolve(node)
	if len(to) > grid.MaxCell {
		return nil, grid.ErrTooLong
	}
	if node.Kind == yaml.ScalarNode {
		switch v := scalar(node); {
		case v.IsNull():
			to = append(to, "null"...)
		case v.Kind() == row.Bool || v.Kind() == row.Int || v.Kind() == row.Decimal || v.Kind() == row.Float && v.Float() == 0:
			to = v.Append(to)
		default:
			to, _ = jsontext.AppendQuote(to, v.String()) // its only error is invalid UTF-8, which it replaces
		}
		return to, b.spend(node, 0)
	}
	brackets := "[]"
	keys := []string(nil)
	values := node.Content
	if err = b.spend(node, depth); err == nil && node.Kind == yaml.MappingNode {
		brackets = "{}"
		keys, values, err = b.members(node, depth)
	}
	to = append(to, brackets[0])
	for i := 0; i < len(values) && err == nil; i++ {
		if i > 0 {
			to = append(to, ',')
		}
		if keys != nil {
			to, _ = jsontext.AppendQuote(to, keys[i])
			to = append(to, ':')
		}
		to, err = b.appendJSON(to, values[i], depth+1)
	}
	return append(to, brackets[1]), err
}
