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
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

const (
	mainNamespace          = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	relationshipsNamespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	xmlDeclaration         = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	contentTypesPart       = "[Content_Types].xml"
)

// A pack is the parts of a workbook, by their names in lower case.
type pack struct {
	parts map[string]*part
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
}

// mostInPart bounds a part that is held in memory, which no sheet is.
const mostInPart = 200 << 20

func newPack() *pack { return &pack{parts: map[string]*part{}} }

func oldPack(ctx context.Context, archive *input.Archive) *pack {
	p := &pack{parts: map[string]*part{}, archive: archive, ctx: ctx}
	for _, name := range archive.Names() {
		p.parts[strings.ToLower(name)] = &part{name: name, old: true}
	}
	return p
}

func (p *pack) get(name string) *part { return p.parts[strings.ToLower(name)] }

func (p *pack) put(name string, xml []byte) {
	p.parts[strings.ToLower(name)] = &part{name: name, xml: xml}
}

func (p *pack) remove(name string) { delete(p.parts, strings.ToLower(name)) }

func (p *pack) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *part) bytes() []byte {
	if p.document != nil {
		return p.document.AppendTo(make([]byte, 0, len(p.xml)))
	}
	return p.xml
}

// isUnchanged reports whether the part can be copied from the old workbook.
func (p *part) isUnchanged() bool {
	return p.old && (p.sheet == nil || p.sheet.changes == nil) && bytes.Equal(p.bytes(), p.xml)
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

// sheets lists the workbook's sheets, those that are only a chart too.
func (p *pack) sheets() []sheetPart {
	main := p.related("").main()
	byID := p.related(main).byID()
	var sheets []sheetPart
	for _, sheet := range p.open(main).Child("sheets").Children() {
		r := byID[sheet.Attribute("id")]
		name := string(unescape([]byte(sheet.Attribute("name"))))
		sheets = append(sheets, sheetPart{name: name, part: r.part, hasCells: r.kind == "worksheet"})
	}
	return sheets
}

// add makes a part that another refers to, under the first free name of a pattern. It returns the relationship.
func (p *pack) add(from, kind, pattern, contentType, xml string) relationship {
	r := relationship{kind: kind}
	for number := 1; r.part == "" || p.get(r.part) != nil; number++ {
		r.part = fmt.Sprintf(pattern, number)
	}
	p.put(r.part, []byte(xmlDeclaration+xml))
	types := p.open(contentTypesPart)
	types.Add(newChild(types, "Override", "PartName", "/"+r.part, "ContentType", contentType))
	if p.get(relationshipsPart(from)) == nil {
		const empty = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>`
		p.put(relationshipsPart(from), []byte(xmlDeclaration+empty))
	}
	list := p.open(relationshipsPart(from))
	taken := func(other *xmltree.Element) bool { return other.Attribute("Id") == r.id }
	for number := 1; r.id == "" || slices.ContainsFunc(list.Children(), taken); number++ {
		r.id = fmt.Sprint("rId", number)
	}
	target := strings.Repeat("../", strings.Count(from, "/")) + r.part
	if strings.HasPrefix(from, "xl/") {
		target = strings.Replace(target, "../xl/", "", 1)
	}
	list.Add(newChild(list, "Relationship", "Id", r.id, "Type", relationshipsNamespace+"/"+kind, "Target", target))
	return r
}

// newChild returns an empty element in the namespace of another. The names and values of attributes come in turns.
func newChild(parent *xmltree.Element, name string, attributes ...string) *xmltree.Element {
	child := xmltree.New("<" + parent.Prefix() + name + "/>")
	for pair := range slices.Chunk(attributes, 2) {
		child.Set(pair[0], pair[1])
	}
	return child
}

// spelledChild returns the element for XML with no prefixes, to go inside a parent that may have one.
func spelledChild(parent *xmltree.Element, xml string) *xmltree.Element {
	child := xmltree.New(xml)
	if parent.Prefix() != "" {
		child.Set("xmlns", mainNamespace)
	}
	return child
}
