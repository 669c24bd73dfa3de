package svg

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"oss.terrastruct.com/d2/d2renderers/d2fonts"
	d2font "oss.terrastruct.com/d2/lib/font"

	"github.com/schemactl/schemactl/base/names"
)

// face measures text in one of the fonts that D2 carries.
type face struct {
	file  []byte
	font  *sfnt.Font
	ascii [utf8.RuneSelf]int
}

// em is the font size, in the unit of advances.
const em = 1000

func loadFaces() (regular, bold *face, err error) {
	regular, regularErr := loadFace(d2fonts.FONT_STYLE_REGULAR)
	bold, boldErr := loadFace(d2fonts.FONT_STYLE_SEMIBOLD)
	return regular, bold, errors.Join(regularErr, boldErr)
}

func loadFace(style d2fonts.FontStyle) (*face, error) {
	f := &face{file: d2fonts.FontFaces.Get(d2fonts.SourceSansPro.Font(0, style))}
	var err error
	if f.font, err = sfnt.Parse(f.file); err != nil {
		return nil, fmt.Errorf("reading the %s font: %w", style, err)
	}
	for r := range f.ascii {
		f.ascii[r], _ = f.advance(rune(r))
	}
	return f, nil
}

// advance is the width of a character, and whether the font has it. The others
// come from the reader's own fonts, so their widths are generous guesses.
func (f *face) advance(r rune) (int, bool) {
	var buffer sfnt.Buffer
	if glyph, err := f.font.GlyphIndex(&buffer, r); err == nil && glyph != 0 {
		if advance, err := f.font.GlyphAdvance(&buffer, glyph, fixed.I(em), font.HintingNone); err == nil {
			return advance.Ceil(), true
		}
	}
	switch {
	case unicode.In(r, unicode.Mn, unicode.Cf):
		return 0, false
	case unicode.IsSymbol(r):
		return 1300, false
	case uniseg.StringWidth(string(r)) > 1:
		return 1020, false
	default:
		return 800, false
	}
}

// width is in pixels. It allows for a viewer that ignores embedded fonts, and
// for one that rounds each glyph to whole pixels.
func (f *face) width(text string, size int) int {
	total := 0
	for _, r := range names.Printable(text) {
		if r < utf8.RuneSelf {
			total += f.ascii[r]
		} else {
			advance, _ := f.advance(r)
			total += advance
		}
	}
	return int(math.Ceil(float64(total*size*106) / (100 * em)))
}

// alphabet is the characters to embed for a text: its own and all of ASCII, so
// that most pictures have the same font, and keep it when a name changes.
func (f *face) alphabet(text string) string {
	runes := []rune("…→−")
	for r := ' '; r <= '~'; r++ {
		runes = append(runes, r)
	}
	seen := map[rune]bool{}
	for _, r := range text {
		if r >= utf8.RuneSelf && !seen[r] {
			seen[r] = true
			if _, has := f.advance(r); has {
				runes = append(runes, r)
			}
		}
	}
	slices.Sort(runes)
	return string(slices.Compact(runes))
}

// rule embeds some characters. They are not compressed to WOFF, as D2 would do,
// because then every picture would change with Go's deflate.
func (f *face) rule(weight int, alphabet string) string {
	subset := d2font.UTF8CutFont(slices.Clone(f.file), alphabet) // it writes to what it is given
	encoded := base64.StdEncoding.EncodeToString(subset)
	return fmt.Sprintf("@font-face{font-family:er;font-weight:%d;src:url(data:font/ttf;base64,%s)}\n", weight, encoded)
}
