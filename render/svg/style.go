package svg

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/schemactl/schemactl/render/diagram"
)

const rootClass = "er"

var (
	//go:embed shapes.css
	shapesCSS string
	//go:embed colours.css
	coloursCSS string
)

type styleKey struct {
	theme    diagram.Theme
	alphabet string
}

// Stylesheet is the CSS of pictures in a theme, with fonts for the characters
// of a text.
func (p *Painter) Stylesheet(theme diagram.Theme, text string) string {
	key := styleKey{theme, p.regular.alphabet(text)}
	style, _ := p.styles.LoadOrStore(key, sync.OnceValue(func() string {
		return shapesCSS + Colours(theme, "") + p.regular.rule(400, key.alphabet) + p.bold.rule(600, key.alphabet)
	}))
	return style.(func() string)()
}

// Colours is the part of the stylesheet that a theme sets, for the pictures
// within the elements that a selector matches. With it a page can switch themes.
func Colours(theme diagram.Theme, selector string) string {
	// The values are written out, because many SVG tools know no CSS variables.
	palette := []struct{ name, light, dark string }{
		{"paper", "#f7f8fb", "#0f141d"},
		{"card", "#ffffff", "#19212e"},
		{"border", "#c5cddb", "#39465c"},
		{"rule", "#e9edf3", "#242e3f"},
		{"head", "#2f4b8f", "#3b5ba9"},
		{"faded", "#dfe5f0", "#2a364b"},
		{"frame", "#edf0f7", "#141b27"},
		{"ink", "#1b2434", "#e4e9f2"},
		{"muted", "#616d82", "#97a4ba"},
		{"key", "#2f56c0", "#8fb0ff"},
		{"edge", "#6b7a94", "#8494b0"},
		{"added", "#1a7f4b", "#2a9660"},
		{"changed", "#9a6700", "#b07d12"},
		{"removed", "#c9303e", "#dc505c"},
	}
	rules := func(dark bool) string {
		pairs := []string{"&", strings.TrimSpace(selector + " ." + rootClass)}
		for _, colour := range palette {
			pairs = append(pairs, "$"+colour.name, map[bool]string{false: colour.light, true: colour.dark}[dark])
		}
		return strings.NewReplacer(pairs...).Replace(coloursCSS)
	}
	if theme == diagram.Light || theme == diagram.Dark {
		return rules(theme == diagram.Dark)
	}
	return rules(false) + "@media (prefers-color-scheme:dark){\n" + rules(true) + "}\n"
}
