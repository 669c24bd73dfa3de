package xlsx

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/formula"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// blankPack returns a workbook with no sheets.
func blankPack() *pack {
	p := &pack{parts: map[string]*part{}, main: "xl/workbook.xml"}
	p.put(contentTypesPart, []byte(xmlDeclaration+`<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">`+
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>`+
		`<Default Extension="xml" ContentType="application/xml"/></Types>`))
	p.put(p.main, []byte(xmlDeclaration+`<workbook xmlns="`+mainNamespace+`" xmlns:r="`+relationshipsNamespace+`">`+
		`<workbookPr/><sheets/></workbook>`))
	p.relate("", "officeDocument", p.main, contentTypePrefix+"sheet.main+xml")
	return p
}

// sheetList returns the element that lists the sheets.
func (p *pack) sheetList() *xmltree.Element {
	if list := p.open(p.main).Child("sheets"); list != nil {
		return list
	}
	p.fail(errors.New("the workbook is damaged: it has no list of sheets"))
	return xmltree.New("<sheets/>")
}

func sheetName(entry *xmltree.Element) string {
	return string(unescape([]byte(entry.Attribute("name"))))
}

// sheets lists the workbook's sheets, those that are only a chart too.
func (p *pack) sheets() []sheetPart {
	byID := p.related(p.main).byID()
	var sheets []sheetPart
	for _, entry := range p.sheetList().Children() {
		r := byID[entry.Attribute("id")]
		sheets = append(sheets, sheetPart{name: sheetName(entry), part: r.part, hasCells: r.kind == "worksheet"})
	}
	return sheets
}

// position returns where a sheet is in the list, or -1.
func (p *pack) position(name string) int {
	return slices.IndexFunc(p.sheetList().Children(), func(entry *xmltree.Element) bool { return sheetName(entry) == name })
}

// addSheet lists a new last sheet, and returns its part and its position.
func (p *pack) addSheet(name string, hidden bool, xml string) (part string, position int) {
	r := p.add(p.main, "worksheet", "xl/worksheets/sheet%d.xml", contentTypePrefix+"worksheet+xml", xml)
	list := p.sheetList()
	if p.lastSheetID == 0 {
		for _, entry := range list.Children() {
			p.lastSheetID = max(p.lastSheetID, entry.Number("sheetId"))
		}
	}
	p.lastSheetID++
	entry := newChild(list, "sheet", "name", name, "sheetId", strconv.Itoa(p.lastSheetID))
	if hidden {
		entry.Set("state", "veryHidden")
	}
	if p.archive != nil {
		entry.Set("xmlns:r", relationshipsNamespace)
	}
	entry.Set("r:id", r.id)
	list.Add(entry)
	return r.part, len(list.Children()) - 1
}

// removeSheet takes a sheet out of the workbook, with its notes, its Excel tables and its own names.
func (p *pack) removeSheet(sheet sheetPart) {
	at := p.position(sheet.name)
	list := p.sheetList()
	id := list.Children()[at].Attribute("id")
	list.SetChildren(slices.Delete(list.Children(), at, at+1))
	p.open(relationshipsPart(p.main)).Keep(func(r *xmltree.Element) bool { return r.Attribute("Id") != id })
	for _, r := range p.related(sheet.part) {
		if slices.Contains([]string{"comments", "threadedComment", "vmlDrawing", "table"}, r.kind) {
			p.remove(r.part)
		}
	}
	p.remove(sheet.part)
	root := p.open(p.main)
	root.Child("definedNames").Keep(func(name *xmltree.Element) bool {
		owner, err := strconv.Atoi(name.Attribute("localSheetId"))
		if err == nil && owner > at {
			name.SetNumber("localSheetId", owner-1)
		}
		return err != nil || owner != at
	})
	root.Keep(func(e *xmltree.Element) bool { return !e.Is("definedNames") || len(e.Children()) > 0 })
	view := p.view()
	view.Unset("firstSheet")
	if active := view.Number("activeTab"); active > at {
		view.SetNumber("activeTab", active-1)
	} else if active == at {
		view.Unset("activeTab")
	}
}

// renameSheet also changes the names that are defined on a sheet.
func (p *pack) renameSheet(old, name string) {
	p.sheetList().Children()[p.position(old)].Set("name", name)
	for _, defined := range p.open(p.main).Child("definedNames").Children() {
		text := defined.Text()
		renamed := formula.Rewrite(text, func(r formula.Reference) formula.Reference {
			if strings.EqualFold(r.Sheet, old) {
				return r.OnSheet(name)
			}
			return r
		})
		if renamed != text {
			defined.SetText(renamed)
		}
	}
}

// view returns the window of the workbook, which the view of each sheet refers to.
func (p *pack) view() *xmltree.Element {
	root := p.open(p.main)
	if root.Child("bookViews").Child("workbookView") == nil {
		root.Keep(func(e *xmltree.Element) bool { return !e.Is("bookViews") })
		root.Insert(max(slices.Index(root.Children(), root.Child("sheets")), 0),
			spelledChild(root, "<bookViews><workbookView/></bookViews>"))
	}
	return root.Child("bookViews").Child("workbookView")
}

// defineFilter names the cells of a sheet's filter, which is how LibreOffice finds it.
func (p *pack) defineFilter(position int, cells string) {
	root := p.open(p.main)
	if root.Child("definedNames") == nil {
		at := 0
		for i, e := range root.Children() {
			if e.Is("sheets") || e.Is("functionGroups") || e.Is("externalReferences") {
				at = i + 1
			}
		}
		root.Insert(at, newChild(root, "definedNames"))
	}
	name := newChild(root, "definedName", "name", "_xlnm._FilterDatabase", "localSheetId", strconv.Itoa(position), "hidden", "1")
	name.SetText(cells)
	root.Child("definedNames").Add(name)
}

// isStrict reports whether the workbook is in Strict Open XML, which has other namespaces.
func (p *pack) isStrict() bool { return bytes.Contains(p.get(p.main).xml, []byte(strictMain)) }

const strictMain = "http://purl.oclc.org/ooxml/spreadsheetml/main"

var toStrict = strings.NewReplacer(
	mainNamespace, strictMain, relationshipsNamespace, "http://purl.oclc.org/ooxml/officeDocument/relationships")

// dropCalculationOrder removes a list of the cells with formulas, which Excel makes again, and refuses if it is wrong.
func (p *pack) dropCalculationOrder() {
	if name := p.related(p.main).first("calcChain"); name != "" {
		p.remove(name)
		p.open(relationshipsPart(p.main)).Keep(func(r *xmltree.Element) bool {
			return !strings.HasSuffix(r.Attribute("Type"),
				"/calcChain")
		})
	}
}
