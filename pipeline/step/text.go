package step

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// longestText bounds what a replacement may make of one value.
const longestText = 16 << 20

// editText plans a change to the text of some columns, or of every text column.
// Text that it empties becomes NULL, as an empty cell is. Each pass gets its own
// edit function.
func editText(t *Table, columns []string, suggested schema.Type, newEdit func() func(string) (string, error)) (Transform, error) {
	if len(columns) == 0 {
		columns = slices.DeleteFunc(t.Columns(), func(column string) bool {
			kind := t.defined(column).Type.Kind
			return !kind.IsText() && kind != schema.Enum
		})
	}
	fields, err := t.readAll(columns, t.ReadText)
	if err != nil {
		return nil, err
	}
	_, err = t.readAll(columns, func(column string) (Field, error) { return t.Write(column, suggested) })
	return func(ctx context.Context, rows iter.Seq[*Row], out *Output) error {
		edit := newEdit()
		return eachRow(func(r *Row, out *Output) bool {
			for _, f := range fields {
				before := r.Get(f)
				if before.IsNull() {
					continue
				}
				switch after, err := edit(before.Text()); {
				case err != nil:
					out.Reject(r, f, before.Quoted()+" "+err.Error())
					return false
				case after == "" && before.Text() != "":
					r.Set(f, row.Value{})
				default:
					r.Set(f, row.NewText(after))
				}
			}
			return true
		})(ctx, rows, out)
	}, err
}

// Trim removes white space, or other characters, from both ends of text.
type Trim struct {
	Columns    []string `setting:"short" help:"The columns to trim; every text column if omitted."`
	Characters string   `help:"The characters to remove in place of white space."`
}

// Pure implements the optional method of [Step].
func (Trim) Pure() bool { return true }

// Plan implements [Step].
func (s Trim) Plan(_ context.Context, t *Table) (Transform, error) {
	trimmed := func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }
	if s.Characters != "" {
		trimmed = func(r rune) bool { return strings.ContainsRune(s.Characters, r) }
	}
	return editText(t, s.Columns, schema.Type{}, func() func(string) (string, error) {
		return func(text string) (string, error) { return strings.TrimFunc(text, trimmed), nil }
	})
}

// Case changes text to upper, lower or title case.
type Case struct {
	To       string       `setting:"required" enum:"upper,lower,title"`
	Columns  []string     `setting:"required"`
	Language language.Tag `help:"The language whose rules apply, such as tr or nl."`
}

// Pure implements the optional method of [Step].
func (Case) Pure() bool { return true }

func (c Case) caser() func(language.Tag, ...cases.Option) cases.Caser {
	return map[string]func(language.Tag, ...cases.Option) cases.Caser{"upper": cases.Upper,
		"lower": cases.Lower, "title": cases.Title}[c.To]
}

// Validate implements the optional method of [Step].
func (c Case) Validate() error {
	if c.caser() == nil || len(c.Columns) == 0 {
		return errors.New("give columns, and upper, lower or title for them to change to")
	}
	return nil
}

// Plan implements [Step].
func (c Case) Plan(_ context.Context, t *Table) (Transform, error) {
	return editText(t, c.Columns, schema.Type{}, func() func(string) (string, error) {
		caser := c.caser()(c.Language)
		return func(text string) (string, error) { return caser.String(text), nil }
	})
}

// Replace replaces every occurrence of a text or of a regular expression.
type Replace struct {
	Columns []string `setting:"required"`
	Find    string   `help:"The text to replace."`
	Pattern string   `help:"A regular expression to replace; $1 in the replacement is its first group."`
	With    string   `help:"The replacement; nothing if omitted."`
}

// Pure implements the optional method of [Step].
func (Replace) Pure() bool { return true }

// Validate implements the optional method of [Step].
func (r Replace) Validate() error {
	if len(r.Columns) == 0 || (r.Find == "") == (r.Pattern == "") {
		return errors.New("give columns, and either find or pattern")
	}
	_, _, err := r.compile()
	return err
}

// compile returns the pattern, and the replacement as package regexp reads it.
// Left to itself it takes $1x for a group named 1x, and an unknown group for nothing.
func (r Replace) compile() (*regexp.Regexp, string, error) {
	pattern, err := regexp.Compile(r.Pattern)
	if err != nil || r.Pattern == "" {
		return pattern, r.With, err
	}
	with := regexp.MustCompile(`\$\$|\$\d+|\$\w+|\$\{\w+\}|\\\d`).ReplaceAllStringFunc(r.With, func(reference string) string {
		group := strings.Trim(reference, `${}\`)
		number, notNumber := strconv.Atoi(group)
		switch known := notNumber == nil && number <= pattern.NumSubexp() || pattern.SubexpIndex(group) >= 0; {
		case reference == "$$", reference[0] == '\\' && (!known || number == 0):
			return reference
		case reference[0] == '\\':
			err = fmt.Errorf("write a group as $%s, not as %s", group, reference)
		case !known:
			err = fmt.Errorf("the pattern has no group %s; write a dollar sign as $$", reference)
		}
		return "${" + group + "}"
	})
	return pattern, with, err
}

// Plan implements [Step].
func (r Replace) Plan(_ context.Context, t *Table) (Transform, error) {
	pattern, with, err := r.compile()
	if err != nil {
		return nil, err
	}
	replace := func(text string) (string, error) {
		// The bound is cheap, and only then are the matches counted.
		if most := len(r.With) * (len(text) + 1); most > longestText && r.growth(pattern, text) > longestText {
			return "", errors.New("would grow by more than 16 MB")
		}
		if r.Find != "" {
			return strings.ReplaceAll(text, r.Find, r.With), nil
		}
		return pattern.ReplaceAllString(text, with), nil
	}
	return editText(t, r.Columns, schema.Type{Kind: schema.Text}, func() func(string) (string, error) { return replace })
}

func (r Replace) growth(pattern *regexp.Regexp, text string) int {
	if r.Find != "" {
		return strings.Count(text, r.Find) * len(r.With)
	}
	return len(pattern.FindAllStringIndex(text, longestText/len(r.With)+1))*len(r.With) + strings.Count(r.With, "$")*len(text)
}
