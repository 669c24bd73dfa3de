package xlsx

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// A note is in two parts of a workbook: its text among a sheet's comments, and its box in a drawing in the old language VML.

const (
	vmlNamespaces = `xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office" ` +
		`xmlns:x="urn:schemas-microsoft-com:office:excel"`
	emptyComments = `<comments xmlns="` + mainNamespace + `"><authors/><commentList/></comments>`
	emptyDrawing  = `<xml ` + vmlNamespaces + `><o:shapelayout v:ext="edit"><o:idmap v:ext="edit" data="%d"/></o:shapelayout></xml>`
	boxType       = `<v:shapetype ` + vmlNamespaces + ` id="_x0000_t202" coordsize="21600,21600" o:spt="202" ` +
		`path="m,l,21600r21600,l21600,xe"><v:stroke joinstyle="miter"/><v:path gradientshapeok="t" o:connecttype="rect"/></v:shapetype>`
	box = `<v:shape %s id="_x0000_s%d" type="#_x0000_t202" fillcolor="#ffffe1" o:insetmode="auto" ` +
		`style="position:absolute;width:240pt;height:%dpt;z-index:1;visibility:hidden"><v:fill color2="#ffffe1"/>` +
		`<v:shadow on="t" color="black" obscured="t"/><v:path o:connecttype="none"/><v:textbox style="mso-direction-alt:auto"/>` +
		`<x:ClientData ObjectType="Note"><x:MoveWithCells/><x:SizeWithCells/><x:Anchor>%d, 15, %d, 2, %d, 15, %d, 2</x:Anchor>` +
		`<x:AutoFill>False</x:AutoFill><x:Row>%d</x:Row><x:Column>%d</x:Column></x:ClientData></v:shape>`
	comment = `<comment ref="%s" authorId="%d"><text><r><rPr><sz val="10"/><color rgb="FF000000"/><rFont val="Calibri"/></rPr>` +
		`<t xml:space="preserve">%s</t></r></text></comment>`

	// boxesPerBlock is how many numbers for its shapes a drawing reserves at a time.
	boxesPerBlock = 1024
)

type note struct {
	Cell
	text string
}

// addNote gives a cell of a sheet a note when the workbook is saved, unless it has one by then.
func (w *Writer) addNote(sheet string, cell Cell, text string) {
	if text != "" {
		w.notes[sheet] = append(w.notes[sheet], note{cell, text})
	}
}

func (p *pack) addNotes(notes map[string][]note) {
	if len(notes) == 0 {
		return
	}
	for i, sheet := range p.sheets() {
		if len(notes[sheet.name]) > 0 {
			// Each sheet gets blocks of its own, above those that a spreadsheet starts with.
			p.addNotesTo(sheet.part, notes[sheet.name], 100+4*i)
		}
	}
}

func (p *pack) addNotesTo(sheet string, notes []note, block int) {
	comments := p.related(sheet).first("comments")
	if comments == "" {
		comments = p.add(sheet, "comments", "xl/comments%d.xml", contentTypePrefix+"comments+xml", emptyComments).part
	}
	authors := p.open(comments).Child("authors")
	list := p.open(comments).Child("commentList")
	if authors == nil || list == nil {
		p.fail(fmt.Errorf("the workbook is damaged: its part %s lists no notes", comments))
		return
	}
	authorID := slices.IndexFunc(authors.Children(), func(e *xmltree.Element) bool { return e.Text() == author })
	if authorID < 0 {
		authorID = len(authors.Children())
		authors.Add(spelledChild(authors, "<author>"+author+"</author>"))
	}
	taken := map[Cell]bool{}
	for _, old := range list.Children() {
		taken[ParseCell(old.Attribute("ref"))] = true
	}
	boxes, lastID := p.openBoxes(sheet, block)
	drawing := p.open(boxes)
	// Other programs give the namespaces other prefixes.
	namespaces := ""
	if p.get(boxes).old {
		namespaces = vmlNamespaces
	}
	for i, n := range notes {
		if taken[n.Cell] {
			continue
		}
		const lineHeight, columnsWide = 15, 3
		text, height := layOutNote(n.text)
		list.Add(spelledChild(list, fmt.Sprintf(comment, n.Cell, authorID, xmltree.Escape(text))))
		drawing.Add(xmltree.Whole(fmt.Appendf(nil, box, namespaces, lastID+1+i, height*lineHeight,
			n.Column, n.Line-1, n.Column+columnsWide, n.Line-1+int64(height), n.Line-1, n.Column-1)))
	}
}

// layOutNote returns the text of a note as it is shown, and how many lines high its box is.
func layOutNote(text string) (string, int) {
	const perLine, mostLines = 44, 20
	lines := strings.Split(text, "\n")
	height := 1
	for i, line := range lines {
		lines[i] = names.Printable(line)
		height += 1 + utf8.RuneCountInString(line)/perLine
	}
	return strings.Join(lines, "\n"), min(height, mostLines)
}

// afterBoxes lists the elements of a sheet that follow its reference to the drawing of its notes.
var afterBoxes = []string{
	"legacyDrawingHF", "drawingHF", "picture", "oleObjects", "controls", "AlternateContent", "webPublishItems", "tableParts", "extLst",
}

// openBoxes names the drawing of a sheet's notes, which it makes if need be, and the highest number of a shape in it.
func (p *pack) openBoxes(sheet string, block int) (name string, lastID int) {
	name = p.boxesPart(sheet)
	if name == "" {
		const contentType = "application/vnd.openxmlformats-officedocument.vmlDrawing"
		r := p.add(sheet, "vmlDrawing", "xl/drawings/vmlDrawing%d.vml", contentType, fmt.Sprintf(emptyDrawing, block))
		name = r.part
		p.referToBoxes(sheet, r.id)
	}
	drawing := p.open(name)
	hasType := false
	for _, shape := range drawing.Children() {
		number, _ := strconv.Atoi(strings.TrimPrefix(shape.Attribute("id"), "_x0000_s")) // other ids are 0
		lastID = max(lastID, number)
		hasType = hasType || shape.Attribute("id") == "_x0000_t202"
	}
	if !hasType {
		drawing.Add(xmltree.Whole([]byte(boxType)))
	}
	if lastID == 0 {
		lastID = block * boxesPerBlock
	}
	return name, lastID
}

// referToBoxes makes a new drawing that of a sheet's notes.
func (p *pack) referToBoxes(sheet, id string) {
	// In a sheet that is all ours it comes last, which spares parsing thousands of them.
	if own := p.get(sheet); !own.old && own.document == nil {
		const end = "</worksheet>"
		own.xml = bytes.TrimSuffix(own.xml, []byte(end))
		own.xml = fmt.Appendf(own.xml, `<legacyDrawing xmlns:r="%s" r:id="%s"/>`+end, relationshipsNamespace, id)
		return
	}
	root := p.open(sheet)
	root.Keep(func(e *xmltree.Element) bool { return !e.Is("legacyDrawing") })
	at := len(root.Children())
	for at > 0 && slices.Contains(afterBoxes, root.Children()[at-1].Name()) {
		at--
	}
	root.Insert(at, newChild(root, "legacyDrawing", "xmlns:r", relationshipsNamespace, "r:id", id))
}

// boxesPart names the drawing of a sheet's notes, or is "". A sheet may have another for the pictures in its page header.
func (p *pack) boxesPart(sheet string) string {
	related := p.related(sheet)
	if related.first("vmlDrawing") == "" {
		return ""
	}
	return related.byID()[p.open(sheet).Child("legacyDrawing").Attribute("id")].part
}

// moveNotes puts each note of a sheet where move says, or deletes it.
func (p *pack) moveNotes(sheet string, move func(Cell) (to Cell, stays bool)) {
	moveText := func(e *xmltree.Element) bool {
		if e.Attribute("ref") == "" {
			return true
		}
		to, stays := move(ParseCell(e.Attribute("ref")))
		e.Set("ref", to.String())
		return stays
	}
	for _, r := range p.related(sheet) {
		switch r.kind {
		case "comments":
			p.open(r.part).Child("commentList").Keep(moveText)
		case "threadedComment":
			p.open(r.part).Keep(moveText)
		}
	}
	if name := p.boxesPart(sheet); name != "" {
		p.open(name).Keep(func(shape *xmltree.Element) bool { return moveBox(shape.Child("ClientData"), move) })
	}
}

// moveBox reports whether a shape stays.
func moveBox(data *xmltree.Element, move func(Cell) (Cell, bool)) bool {
	line, lineErr := strconv.Atoi(strings.TrimSpace(data.Child("Row").Text()))
	column, columnErr := strconv.Atoi(strings.TrimSpace(data.Child("Column").Text()))
	if lineErr != nil || columnErr != nil {
		return true // it is a button or the like
	}
	from := Cell{int64(line) + 1, column + 1}
	to, stays := move(from)
	if !stays || to == from {
		return stays
	}
	data.Child("Row").SetText(strconv.FormatInt(to.Line-1, 10))
	data.Child("Column").SetText(strconv.Itoa(to.Column - 1))
	// An anchor is two corners, each a column, an offset, a row and an offset.
	shifts := []int{to.Column - from.Column, 0, int(to.Line - from.Line), 0}
	if anchor := data.Child("Anchor"); anchor != nil {
		numbers := strings.Split(anchor.Text(), ",")
		for i, text := range numbers {
			number, _ := strconv.Atoi(strings.TrimSpace(text))
			numbers[i] = strconv.Itoa(max(number+shifts[i%len(shifts)], 0))
		}
		anchor.SetText(strings.Join(numbers, ", "))
	}
	return true
}
