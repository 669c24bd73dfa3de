package xmltree

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// An attribute is a place in a start tag: it runs from start to end, and its value, in quotes, begins at quote.
type attribute struct{ start, quote, end int }

func (e *Element) find(name string) (attribute, bool) {
	if e == nil {
		return attribute{}, false
	}
	for at := 1 + len(e.qualifiedName()); ; {
		quote := at
		for quote < len(e.tag) && e.tag[quote] != '"' && e.tag[quote] != '\'' {
			quote++
		}
		if quote == len(e.tag) {
			return attribute{}, false
		}
		length := bytes.IndexByte(e.tag[quote+1:], e.tag[quote])
		if length < 0 {
			return attribute{}, false
		}
		end := quote + length + len(`""`)
		key := e.tag[at:quote]
		for len(key) > 0 && key[0] <= ' ' {
			key = key[1:]
		}
		for len(key) > 0 && (key[len(key)-1] <= ' ' || key[len(key)-1] == '=') {
			key = key[:len(key)-1]
		}
		if string(withoutPrefix(key)) == name && !bytes.HasPrefix(key, []byte("xmlns:")) {
			return attribute{at, quote, end}, true
		}
		at = end
	}
}

// Attribute returns the value of an attribute, or "".
func (e *Element) Attribute(name string) string {
	a, found := e.find(name)
	if !found {
		return ""
	}
	raw := e.tag[a.quote+1 : a.end-1]
	if bytes.IndexByte(raw, '&') < 0 {
		return string(raw)
	}
	return string(xmlscan.Over(nil).Decode(nil, raw))
}

// Number returns the value of an attribute that is a whole number, or 0.
func (e *Element) Number(name string) int {
	n, _ := strconv.Atoi(e.Attribute(name))
	return n
}

// Set changes or adds an attribute.
func (e *Element) Set(name, value string) {
	quoted := []byte(`"` + Escape(value) + `"`)
	a, found := e.find(name)
	switch {
	case !found:
		e.tag = slices.Concat(e.tag, []byte(" "+name+"="), quoted)
	case e.Attribute(name) != value:
		e.tag = slices.Concat(e.tag[:a.quote], quoted, e.tag[a.end:])
	}
}

// SetNumber is [Element.Set] for a whole number.
func (e *Element) SetNumber(name string, n int) { e.Set(name, strconv.Itoa(n)) }

// Unset removes an attribute, if it is there.
func (e *Element) Unset(name string) {
	if a, found := e.find(name); found {
		e.tag = slices.Concat(e.tag[:a.start], e.tag[a.end:])
	}
}
