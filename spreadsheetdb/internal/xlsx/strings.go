package xlsx

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// maxSharedStrings bounds the XML of the one part that is held in memory.
const maxSharedStrings = 2 << 30

// sharedStrings is the workbook's distinct strings, end to end, which the
// garbage collector need not look into.
type sharedStrings struct {
	all string
	// starts has one more element than there are strings.
	starts []uint32
}

func (t *sharedStrings) get(index int) (string, bool) {
	if index+1 >= len(t.starts) {
		return "", false
	}
	return t.all[t.starts[index]:t.starts[index+1]], true
}

func (t *sharedStrings) read(ctx context.Context, archive *input.Archive, part string) error {
	size := archive.Size(part)
	if size > maxSharedStrings {
		return errors.New("the workbook's shared strings are larger than the limit of 2 GiB")
	}
	var all strings.Builder
	var text []byte
	t.starts = []uint32{0}
	add := func() {
		all.Write(text)
		t.starts = append(t.starts, uint32(all.Len()))
	}
	err := xmlscan.EachElement(ctx, archive, part, func(s *xmlscan.Scanner) {
		if s.Is("si") {
			text = richText(s, text[:0])
			add()
		} else if count, ok := xmlscan.Number(s.Raw("uniqueCount")); ok && s.Depth == 1 {
			const leastMarkup = int64(len("<si><t></t></si>"))
			count := min(int64(count), size/leastMarkup)
			all.Grow(int(size - count*leastMarkup))
			t.starts = make([]uint32, 1, count+1)
		}
		for {
			raw, size := plainText(s.Pending(), "<si>", "</si>")
			if size == 0 {
				return
			}
			text = unescape(s.Decode(text[:0], raw))
			add()
			s.Skip(size)
		}
	})
	t.all = all.String()
	return err
}

// plainText matches text with no formatting between the given tags, at the
// start of data. It returns the text as written and the size of the match, or 0.
func plainText(data []byte, open, closing string) ([]byte, int) {
	const bare, preserved = "<t>", `<t xml:space="preserve">`
	if !startsWith(data, open) {
		return nil, 0
	}
	start := len(open)
	switch {
	case startsWith(data[start:], bare):
		start += len(bare)
	case startsWith(data[start:], preserved):
		start += len(preserved)
	default:
		return nil, 0
	}
	end := start + bytes.IndexByte(data[start:], '<')
	if end < start || !startsWith(data[end:], "</t>") || !startsWith(data[end+len("</t>"):], closing) {
		return nil, 0
	}
	return data[start:end], end + len("</t>") + len(closing)
}

func startsWith(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

// richText reads the runs of an `si` or `is` element into an empty buffer.
func richText(s *xmlscan.Scanner, text []byte) []byte {
	for depth := s.Depth; s.Within(depth); {
		if s.Is("t") {
			start := len(text)
			text = s.AppendContent(text)
			text = text[:start+len(unescape(text[start:]))]
		} else if s.Is("rPh") { // a guide to pronunciation
			s.SkipElement()
		}
	}
	return text
}

// unescape undoes, in place, the `_x000D_` with which Office writes the
// characters that XML cannot hold.
func unescape(text []byte) []byte {
	const size = len("_x000D_")
	unit := func(at int) (rune, bool) {
		if at+size > len(text) || text[at] != '_' || text[at+1] != 'x' || text[at+size-1] != '_' {
			return 0, false
		}
		code, err := strconv.ParseUint(string(text[at+2:at+size-1]), 16, 16)
		return rune(code), err == nil
	}
	at := bytes.IndexByte(text, '_')
	if at < 0 {
		return text
	}
	out := text[:at]
	for at < len(text) {
		r, escaped := unit(at)
		if !escaped {
			out = append(out, text[at])
			at++
			continue
		}
		at += size
		if low, ok := unit(at); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			r = utf16.DecodeRune(r, low)
			at += size
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}
