package nested

import (
	"bytes"
	"strconv"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// mostKeys is how many different keys the objects at one place may have. With
// more, the keys are data, such as dates or ids.
const mostKeys = 250

// shape is what the values at one place have been.
type shape struct {
	objects, lists, scalars bool
	// keys and fields describe the objects, and items the lists.
	keys   []string
	fields map[string]*shape
	items  *shape
	// scalar holds all the scalars.
	scalar schema.Type
}

func (s *shape) see(n *node) {
	if n == nil {
		return
	}
	switch n.text.Kind() {
	case '{':
		s.objects = true
		for i, key := range n.keys {
			if field := s.field(key); field != nil {
				field.see(n.children[i])
			}
		}
	case '[':
		s.lists = true
		for _, item := range n.children {
			if s.items == nil {
				s.items = new(shape)
			}
			s.items.see(item)
		}
	default:
		own := schema.Type{Kind: kindOf(n)}
		if s.scalars {
			own = s.scalar.Union(own)
		}
		s.scalar = own
		s.scalars = true
	}
}

// field returns nil once there are too many.
func (s *shape) field(key string) *shape {
	if s.fields[key] == nil && len(s.keys) <= mostKeys {
		if s.fields == nil {
			s.fields = map[string]*shape{}
		}
		s.keys = append(s.keys, key)
		s.fields[key] = new(shape)
	}
	return s.fields[key]
}

func (s *shape) isObject() bool {
	return !s.lists && !s.scalars && len(s.keys) > 0 && len(s.keys) <= mostKeys
}

func (s *shape) isList() bool { return !s.objects && !s.scalars && s.items != nil }

// columnType is for values that are not spread further.
func (s *shape) columnType() schema.Type {
	switch {
	case s.objects || s.lists:
		return schema.Type{Kind: schema.JSON}
	case s.scalars:
		return s.scalar
	default:
		return schema.Type{Kind: schema.Text}
	}
}

func kindOf(scalar *node) schema.Kind {
	switch scalar.text.Kind() {
	case 't', 'f':
		return schema.Boolean
	case '"':
		moment, ok := row.ParseTemporal(scalar.value(false).Text())
		kinds := map[row.Kind]schema.Kind{row.Date: schema.Date, row.DateTime: schema.DateTime, row.Instant: schema.DateTimeTZ}
		if kind, dated := kinds[moment.Kind()]; ok && dated {
			return kind
		}
		return schema.Text
	}
	if _, err := strconv.ParseInt(string(scalar.text), 10, 64); err == nil {
		return schema.BigInt
	}
	// Programs print a double with an exponent, or with more digits than anyone types.
	const mostTyped = 16
	if bytes.ContainsAny(scalar.text, "eE") ||
		bytes.Contains(scalar.text, []byte(".")) && len(bytes.TrimLeft(scalar.text, "-0.")) > mostTyped {
		return schema.Float
	}
	return schema.Decimal
}
