// Package xmltree changes XML in memory and keeps every byte that is not changed. An element is split into its children
// only when they are asked for, so a large document costs little more than its text.
package xmltree

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// Element is an element, or a whole document. Elements and attributes go by their names without any prefix.
// The methods that only read accept nil, which stands for an element that is missing.
type Element struct {
	// lead is what comes between the previous element and this one.
	lead []byte
	// tag is the start tag up to its ">" or "/>". A document has none.
	tag []byte
	// content is what follows the children, which is everything until they are split off.
	content  []byte
	children []*Element
	split    bool
	// paired is set if the element is written with an end tag even when it is empty.
	paired bool
}

// Parse returns a document, whose one child is its root.
func Parse(xml []byte) (*Element, error) {
	document := &Element{content: xml}
	if err := document.splitChildren(); err != nil {
		return nil, err
	}
	if len(document.children) == 0 {
		return nil, errors.New("the workbook is damaged: one of its parts is not XML")
	}
	return document, nil
}

// New returns the element that the program's own XML spells.
func New(xml string) *Element {
	document, err := Parse([]byte(xml))
	if err != nil {
		panic(err)
	}
	return document.Root()
}

// Whole returns the element that some XML is the whole of, without looking inside it. Its start tag must have no ">" in
// an attribute. If the rest is malformed, that stays as it is, and is not split into children.
func Whole(xml []byte) *Element {
	opened := bytes.IndexByte(xml, '>') + 1
	e := &Element{tag: bytes.TrimSuffix(xml[:opened-1], []byte("/")), paired: opened < len(xml)}
	if e.paired {
		e.content = xml[opened:bytes.LastIndexByte(xml, '<')]
	}
	return e
}

func (e *Element) splitChildren() error {
	xml := e.content
	s := xmlscan.Over(xml)
	done := 0
	for s.Next() {
		if s.Kind != xmlscan.Start {
			continue
		}
		opened := len(xml) - s.Remaining()
		start := bytes.LastIndexByte(xml[:opened], '<')
		s.SkipElement()
		end := len(xml) - s.Remaining()
		if s.Err() != nil {
			break
		}
		child := &Element{lead: xml[done:start], tag: bytes.TrimSuffix(xml[start:opened-1], []byte("/")), paired: end > opened}
		if child.paired {
			child.content = xml[opened:bytes.LastIndexByte(xml[:end], '<')]
		}
		e.children = append(e.children, child)
		done = end
	}
	e.content = xml[done:]
	e.split = true
	return s.Err()
}

// Root returns the root element of a document.
func (e *Element) Root() *Element { return e.children[0] }

func (e *Element) qualifiedName() []byte {
	name := e.tag[1:]
	for i, c := range name {
		if c <= ' ' {
			return name[:i]
		}
	}
	return name
}

// Name is the element's name.
func (e *Element) Name() string { return string(withoutPrefix(e.qualifiedName())) }

// Is reports whether the element has a name.
func (e *Element) Is(name string) bool { return string(withoutPrefix(e.qualifiedName())) == name }

// Prefix is what comes before the element's name, with its colon, or "".
func (e *Element) Prefix() string {
	name := e.qualifiedName()
	return string(name[:bytes.IndexByte(name, ':')+1])
}

func withoutPrefix(name []byte) []byte { return name[bytes.IndexByte(name, ':')+1:] }

// Children returns the elements directly inside this one.
func (e *Element) Children() []*Element {
	if e == nil {
		return nil
	}
	if !e.split && len(e.content) > 0 {
		_ = e.splitChildren() // only what [Whole] was given can be malformed
	}
	return e.children
}

// Child returns the first child with a name, or nil.
func (e *Element) Child(name string) *Element {
	for _, child := range e.Children() {
		if child.Is(name) {
			return child
		}
	}
	return nil
}

// SetChildren replaces the children.
func (e *Element) SetChildren(children []*Element) {
	e.Children()
	e.children = children
}

// Insert adds a child at a position.
func (e *Element) Insert(at int, child *Element) { e.children = slices.Insert(e.Children(), at, child) }

// Add adds a last child.
func (e *Element) Add(child *Element) { e.children = append(e.Children(), child) }

// Keep calls keep with each child in turn, and removes those for which it returns false.
func (e *Element) Keep(keep func(*Element) bool) {
	if e != nil {
		e.children = slices.DeleteFunc(e.Children(), func(child *Element) bool { return !keep(child) })
	}
}

// Walk calls do with every element inside this one, at any depth.
func (e *Element) Walk(do func(*Element)) {
	for _, child := range e.Children() {
		do(child)
		child.Walk(do)
	}
}

// Content returns the XML between the tags.
func (e *Element) Content() []byte {
	if len(e.children) == 0 {
		return e.content
	}
	return e.appendContent(nil)
}

// Text returns the characters inside the element, at any depth.
func (e *Element) Text() string {
	if e == nil {
		return ""
	}
	s := xmlscan.Over(e.AppendTo(nil))
	s.Next()
	return string(s.AppendContent(nil))
}

// SetText replaces all that is inside the element.
func (e *Element) SetText(text string) {
	e.content = []byte(Escape(text))
	e.children = nil
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "\r", "&#13;")

// Escape spells text for an element, or for an attribute in double quotes.
func Escape(text string) string { return escaper.Replace(text) }

// AppendTo appends the XML of the element or the document.
func (e *Element) AppendTo(xml []byte) []byte {
	if e.tag == nil {
		return e.appendContent(xml)
	}
	xml = append(xml, e.tag...)
	if !e.paired && len(e.content)+len(e.children) == 0 {
		return append(xml, "/>"...)
	}
	xml = e.appendContent(append(xml, '>'))
	xml = append(append(xml, "</"...), e.qualifiedName()...)
	return append(xml, '>')
}

func (e *Element) appendContent(xml []byte) []byte {
	for _, child := range e.children {
		xml = child.AppendTo(append(xml, child.lead...))
	}
	return append(xml, e.content...)
}
