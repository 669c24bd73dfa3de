package xlsx

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

const (
	mainNamespace          = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	relationshipsNamespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	xmlDeclaration         = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	contentTypePrefix      = "application/vnd.openxmlformats-officedocument.spreadsheetml."
	contentTypesPart       = "[Content_Types].xml"
)

// A pack is the parts of a workbook, by their names in lower case.
type pack struct {
	parts map[string]*part
	// main names the part with the list of sheets.
	main string
	// lastNumbers holds the number of the last new part, by the pattern of its name, and lastSheetID the id of the last sheet.
	lastNumbers map[string]int
	lastSheetID int
	// archive is the old workbook, or nil. Its parts are read when they are first opened, under ctx.
	archive *input.Archive
	ctx     context.Context
	// err is the first fault in a part that was opened.
	err error
}

type part struct {
	name string
	// xml is nil for an old part that has not been read.
	xml []byte
	old bool
	// document is set once the part is opened, and then stands for xml.
	document *xmltree.Element
	// sheet is set for an old sheet, whose xml lacks its rows.
	sheet *worksheet
	// rows holds those that go in the place of [rowsMarker], or is nil.
	rows *body
}

// mostInPart bounds a part that is held in memory, which no sheet is.
const mostInPart = 200 << 20

func oldPack(ctx context.Context, archive *input.Archive) *pack {
	p := &pack{parts: map[string]*part{}, archive: archive, ctx: ctx}
	for _, name := range archive.Names() {
		p.parts[strings.ToLower(name)] = &part{name: name, old: true}
	}
	p.main = p.related("").main()
	return p
}

func (p *pack) get(name string) *part { return p.parts[strings.ToLower(name)] }

func (p *pack) put(name string, xml []byte) {
	p.parts[strings.ToLower(name)] = &part{name: name, xml: xml}
}

func (p *pack) remove(name string) {
	delete(p.parts, strings.ToLower(name))
	delete(p.parts, strings.ToLower(relationshipsPart(name)))
	p.open(contentTypesPart).Keep(func(e *xmltree.Element) bool { return !strings.EqualFold(e.Attribute("PartName"), "/"+name) })
}

func (p *pack) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *part) appendTo(xml []byte) []byte {
	if p.document != nil {
		return p.document.AppendTo(xml)
	}
	return append(xml, p.xml...)
}

// isUnchanged reports whether the part can be copied from the old workbook.
func (p *part) isUnchanged() bool {
	return p.old && (p.sheet == nil || p.sheet.changes == nil) && bytes.Equal(p.appendTo(nil), p.xml)
}

// read returns the XML of a part as it was when it was put or first read.
func (p *pack) read(name string) ([]byte, error) {
	found := p.get(name)
	switch {
	case found == nil:
		return nil, fmt.Errorf("the workbook is damaged: it lacks its part %s", name)
	case found.xml != nil || !found.old:
		return found.xml, nil
	case p.archive.Size(name) > mostInPart:
		return nil, fmt.Errorf("its part %s is larger than the limit of %d MiB; export a new workbook instead", name, mostInPart>>20)
	}
	source, err := p.archive.Open(p.ctx, name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	found.xml, err = io.ReadAll(source)
	if strings.HasSuffix(name, ".vml") { // Excel writes line breaks in these as HTML does
		found.xml = bytes.ReplaceAll(found.xml, []byte("<br>"), []byte("<br/>"))
	}
	return found.xml, err
}

// open returns the root of a part, to be read or changed. For a part that is missing or broken it returns an empty
// element, and the pack keeps the error.
func (p *pack) open(name string) *xmltree.Element {
	xml, err := p.read(name)
	if err == nil && p.get(name).document == nil {
		p.get(name).document, err = xmltree.Parse(xml)
	}
	if err != nil {
		p.fail(err)
		return xmltree.New("<missing/>")
	}
	return p.get(name).document.Root()
}

// relationshipsPart names the part that lists what a part, or with "" the package, refers to.
func relationshipsPart(of string) string {
	folder, file := path.Split(of)
	return folder + "_rels/" + file + ".rels"
}

// resolveTarget returns the part that a relationship of another leads to.
func resolveTarget(from, target string, exists func(string) bool) string {
	target = strings.ReplaceAll(target, `\`, "/")
	if !strings.HasPrefix(target, "/") {
		target = path.Join(path.Dir(from), target)
	}
	target = strings.TrimPrefix(target, "/")
	if plain, err := url.PathUnescape(target); err == nil && !exists(target) {
		return plain
	}
	return target
}

// related lists the parts of the pack that a part refers to.
func (p *pack) related(from string) relationships {
	if p.get(relationshipsPart(from)) == nil {
		return nil
	}
	exists := func(name string) bool { return p.get(name) != nil }
	var found relationships
	for _, r := range p.open(relationshipsPart(from)).Children() {
		if target := resolveTarget(from, r.Attribute("Target"), exists); exists(target) {
			found = append(found, relationship{r.Attribute("Id"), path.Base(r.Attribute("Type")), target})
		}
	}
	return found
}

// add makes a part that another refers to, under the first free name of a pattern. It returns the relationship.
func (p *pack) add(from, kind, pattern, contentType, xml string) relationship {
	if p.lastNumbers == nil {
		p.lastNumbers = map[string]int{}
	}
	var name string
	for name == "" || p.get(name) != nil || p.archive != nil && p.archive.Has(name) {
		p.lastNumbers[pattern]++
		name = fmt.Sprintf(pattern, p.lastNumbers[pattern])
	}
	p.put(name, []byte(xmlDeclaration+xml))
	return p.relate(from, kind, name, contentType)
}

// relate declares a part, and has another refer to it.
func (p *pack) relate(from, kind, name, contentType string) relationship {
	types := p.open(contentTypesPart)
	if p.get(name).old {
		types.Keep(func(e *xmltree.Element) bool { return !strings.EqualFold(e.Attribute("PartName"), "/"+name) })
	}
	types.Add(newChild(types, "Override", "PartName", "/"+name, "ContentType", contentType))
	if p.get(relationshipsPart(from)) == nil {
		const empty = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>`
		p.put(relationshipsPart(from), []byte(xmlDeclaration+empty))
	}
	list := p.open(relationshipsPart(from))
	r := relationship{kind: kind, part: name}
	// In a list that is all ours, the next number is free.
	isTaken := func(other *xmltree.Element) bool { return other.Attribute("Id") == r.id }
	for number := len(list.Children()) + 1; r.id == "" || p.archive != nil && slices.ContainsFunc(list.Children(), isTaken); number++ {
		r.id = "rId" + strconv.Itoa(number)
	}
	target := strings.Repeat("../", strings.Count(from, "/")) + name
	if strings.HasPrefix(from, "xl/") {
		target = strings.Replace(target, "../xl/", "", 1)
	}
	list.Add(newChild(list, "Relationship", "Id", r.id, "Type", relationshipsNamespace+"/"+kind, "Target", target))
	return r
}

// newChild returns an empty element in the namespace of another. The names and values of attributes come in turns.
func newChild(parent *xmltree.Element, name string, attributes ...string) *xmltree.Element {
	tag := append(append(append(make([]byte, 0, 160), '<'), parent.Prefix()...), name...)
	for pair := range slices.Chunk(attributes, 2) {
		tag = append(append(append(tag, ' '), pair[0]...), `="`...)
		tag = append(append(tag, xmltree.Escape(pair[1])...), '"')
	}
	return xmltree.Whole(append(tag, "/>"...))
}

// spelledChild returns the element for XML with no prefixes, to go inside a parent that may have one.
func spelledChild(parent *xmltree.Element, xml string) *xmltree.Element {
	child := xmltree.Whole([]byte(xml))
	if parent.Prefix() != "" {
		child.Set("xmlns", mainNamespace)
	}
	return child
}
