package xlsx

import "github.com/schemactl/schemactl/spreadsheetdb/internal/grid"

// readPlainCells reads the cells at the start of data for as long as they are
// spelled as nearly all are, and returns their size. Matching the bytes outright
// is several times faster than six tokens a cell:
//
//	<c r="B7" s="2" t="s"><v>12</v></c>
//	<c r="B7" t="inlineStr"><is><t>text</t></is></c>
//	<c r="B7" s="2"/>
func (c *cursor) readPlainCells(data []byte) int {
	for rest := data; ; {
		size := c.readPlainCell(rest)
		if size == 0 {
			return len(data) - len(rest)
		}
		rest = rest[size:]
	}
}

func (c *cursor) readPlainCell(data []byte) int {
	// The longest start tag and number fit in the window, and its fixed size
	// spares the bounds checks.
	const window, mask = 128, 127
	if len(data) < window {
		return 0
	}
	w := (*[window]byte)(data)
	if string(w[:2]) != "<c" {
		return 0
	}
	at := 2
	column := c.column + 1
	if string(w[2:6]) == ` r="` {
		for at, column = 6, 0; at < 9 && w[at&mask]-'A' < 26; at++ {
			column = column*26 + int(w[at&mask]-'A') + 1
		}
		for at < 18 && w[at&mask]-'0' <= 9 {
			at++
		}
		if w[at&mask] != '"' || column == 0 || column > grid.MaxColumns {
			return 0
		}
		at++
	}
	style := 0
	kind := numberCell
	if string(w[at:at+4]) == ` s="` {
		for at += 4; at < 30 && w[at&mask]-'0' <= 9 && style < 1e6; at++ {
			style = style*10 + int(w[at&mask]-'0')
		}
		if w[at&mask] != '"' {
			return 0
		}
		at++
	}
	if string(w[at:at+4]) == ` t="` {
		start := at + 4
		for at = start; at < 48 && w[at&mask]-'A' <= 'z'-'A'; {
			at++
		}
		if w[at&mask] != '"' {
			return 0
		}
		kind = parseCellType(w[start:at])
		at++
	}
	switch {
	case string(w[at:at+4]) == "><v>":
		start := at + 4
		for at = start; at < 96 && w[at&mask]-'+' <= '9'-'+'; {
			at++
		}
		if string(w[at:at+8]) != "</v></c>" {
			return 0
		}
		c.column = column
		c.put(c.value(kind, style, w[start:at]))
		return at + 8
	case string(w[at:at+2]) == "/>":
		c.column = column
		return at + 2
	}
	raw, size := plainText(data[at:], "><is>", "</is></c>")
	if size == 0 {
		return 0
	}
	c.column = column
	c.text = unescape(c.scanner.Decode(c.text[:0], raw))
	c.put(c.value(inlineCell, style, c.text))
	return at + size
}
