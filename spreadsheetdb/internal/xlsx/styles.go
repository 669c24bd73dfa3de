package xlsx

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// A styleSheet adds to the styles of a workbook, and changes none that it has.
type styleSheet struct {
	root *xmltree.Element
	// known holds the styles that have been added, and formats the ids of the number formats by their codes.
	known   map[styleChange]int
	formats map[string]int
}

// look is all that the styles of written cells differ in.
type look struct {
	format     string
	align      string
	indent     int
	ink, paper string
	bold       bool
}

// A styleChange is a look that is laid over a style. What it leaves empty stays as it is.
type styleChange struct {
	base int
	look
}

const (
	// general and noPaper take away a number format and a fill.
	general = "General"
	noPaper = "none"

	textFormatID  = 49
	firstCustomID = 164
)

// styleLists holds what every workbook's styles start with, in their order.
var styleLists = []string{
	`<fonts count="1"><font><sz val="11"/><name val="Calibri"/><family val="2"/></font></fonts>`,
	`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>`,
	`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`,
	`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>`,
	`<cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>`,
	`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>`,
}

// openStyles fills in the lists that a minimal workbook goes without.
func (p *pack) openStyles() *styleSheet {
	name := p.related(p.main).first("styles")
	if name == "" {
		name = "xl/styles.xml"
		if p.get(name) == nil {
			p.put(name, []byte(xmlDeclaration+`<styleSheet xmlns="`+mainNamespace+`"/>`))
		}
		p.relate(p.main, "styles", name, contentTypePrefix+"styles+xml")
	}
	s := &styleSheet{root: p.open(name), known: map[styleChange]int{},
		formats: map[string]int{general: 0, "0": 1, textFormat: textFormatID}}
	position := slices.Index(s.root.Children(), s.root.Child("numFmts")) + 1
	for _, xml := range styleLists {
		usual := spelledChild(s.root, xml)
		if len(s.root.Child(usual.Name()).Children()) == 0 {
			s.root.Keep(func(e *xmltree.Element) bool { return !e.Is(usual.Name()) })
			s.root.Insert(min(position, len(s.root.Children())), usual)
		}
		position = slices.Index(s.root.Children(), s.root.Child(usual.Name())) + 1
	}
	for _, format := range s.root.Child("numFmts").Children() {
		s.formats[format.Attribute("formatCode")] = format.Number("numFmtId")
	}
	return s
}

// item returns a copy of an entry of a list, or of its first if it has no such entry.
func (s *styleSheet) item(list, name string, position int) *xmltree.Element {
	items := s.root.Child(list).Children()
	if position < 0 || position >= len(items) {
		position = 0
	}
	// Some programs give an entry twice, for themselves and for older ones.
	found := cmp.Or(items[position].Child("Fallback").Child(name), items[position])
	return xmltree.New(string(found.AppendTo(nil)))
}

// addTo adds an entry to a list unless it is there, and returns its position.
func (s *styleSheet) addTo(list string, item *xmltree.Element) int {
	parent := s.root.Child(list)
	xml := string(item.AppendTo(nil))
	if at := slices.IndexFunc(parent.Children(), func(e *xmltree.Element) bool { return string(e.AppendTo(nil)) == xml }); at >= 0 {
		return at
	}
	parent.Add(item)
	parent.SetNumber("count", len(parent.Children()))
	return len(parent.Children()) - 1
}

func (s *styleSheet) formatID(code string) int {
	if id, known := s.formats[code]; known {
		return id
	}
	id := firstCustomID
	for _, taken := range s.formats {
		id = max(id, taken+1)
	}
	if s.root.Child("numFmts") == nil {
		s.root.Insert(0, newChild(s.root, "numFmts"))
	}
	s.addTo("numFmts", newChild(s.root, "numFmt", "numFmtId", strconv.Itoa(id), "formatCode", code))
	s.formats[code] = id
	return id
}

// style returns the style that is a look laid over another.
func (s *styleSheet) style(base int, l look) int {
	id, known := s.known[styleChange{base, l}]
	if known {
		return id
	}
	xf := s.item("cellXfs", "xf", base)
	apply := func(attribute, flag string, id int) {
		xf.SetNumber(attribute, id)
		xf.Set(flag, "1")
	}
	if l.format != "" {
		apply("numFmtId", "applyNumberFormat", s.formatID(l.format))
	}
	if l.ink != "" {
		apply("fontId", "applyFont", s.addTo("fonts", colored(s.item("fonts", "font", xf.Number("fontId")), l)))
	}
	if l.paper == noPaper {
		apply("fillId", "applyFill", 0)
	} else if l.paper != "" {
		const solid = `<fill><patternFill patternType="solid"><fgColor rgb="FF%s"/></patternFill></fill>`
		apply("fillId", "applyFill", s.addTo("fills", spelledChild(s.root, fmt.Sprintf(solid, l.paper))))
	}
	if l.align != "" {
		alignment := newChild(s.root, "alignment", "horizontal", l.align, "indent", strconv.Itoa(l.indent))
		if l.bold {
			alignment.Set("vertical", "center")
		}
		xf.Keep(func(e *xmltree.Element) bool { return !e.Is("alignment") })
		xf.Insert(0, alignment)
		xf.Set("applyAlignment", "1")
	}
	id = s.addTo("cellXfs", xf)
	s.known[styleChange{base, l}] = id
	return id
}

// colored gives a font the ink and the weight of a look.
func colored(font *xmltree.Element, l look) *xmltree.Element {
	font.Keep(func(e *xmltree.Element) bool { return !e.Is("color") })
	font.Insert(slices.Index(font.Children(), font.Child("sz"))+1, newChild(font, "color", "rgb", "FF"+l.ink))
	if l.bold && font.Child("b") == nil {
		font.Insert(0, newChild(font, "b"))
	}
	return font
}

// showing returns a style like the base that can show a kind of value: a date needs a date's format, and only text may
// have the format of text.
func (s *styleSheet) showing(base int, kind row.Kind, format string) int {
	id := 0
	if styles := s.root.Child("cellXfs").Children(); base < len(styles) {
		id = cmp.Or(styles[base].Child("Fallback").Child("xf"), styles[base]).Number("numFmtId")
	}
	isGeneral := id == 0 || id == s.formats[general] || id == s.formats[strings.ToUpper(general)]
	isText := id == textFormatID || id == s.formats[textFormat]
	if isGeneral && kind >= row.Date || isText && kind != row.Text {
		return s.style(base, look{format: cmp.Or(format, general)})
	}
	return base
}
