package xlsx

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// rowsMarker stands for the rows in the XML of a sheet.
const rowsMarker = "<!--rows-->"

var errNoRows = errors.New("the workbook is damaged: a sheet has no list of rows, or one that does not end")

// A rowSplitter cuts the XML of a sheet into its rows, without looking inside them.
type rowSplitter struct {
	// frame is the XML without the rows, and with [rowsMarker] in their place.
	frame []byte
	// inside is set among the rows, and past once they have ended.
	inside, past bool
}

// splitRows calls do with the XML of each row, which lasts until it returns. If it always returns true, the result is the
// sheet's frame.
func splitRows(source io.Reader, do func(xml []byte) bool) (frame []byte, err error) {
	var s rowSplitter
	scanner := bufio.NewScanner(source)
	scanner.Buffer(make([]byte, 64<<10), 2*grid.MaxCell)
	scanner.Split(s.split)
	for scanner.Scan() {
		if xml := scanner.Bytes(); len(xml) > 0 && !do(xml) {
			return nil, nil
		}
	}
	if scanner.Err() == nil && !s.past {
		return nil, errNoRows
	}
	return s.frame, scanner.Err()
}

// split is a [bufio.SplitFunc] whose tokens are the rows, and are empty for whatever else it has passed.
func (s *rowSplitter) split(data []byte, _ bool) (int, []byte, error) {
	switch {
	case len(data) == 0:
		return 0, nil, nil
	case s.past:
		s.frame = append(s.frame, data...)
		return len(data), data[:0], nil
	case !s.inside:
		return s.start(data)
	}
	start := bytes.IndexByte(data, '<')
	if start < 0 {
		return 0, nil, nil
	}
	tag, _, whole := bytes.Cut(data[start:], []byte(">"))
	end := start + len(tag) + len(">")
	switch {
	case !whole:
		return 0, nil, nil
	case bytes.HasPrefix(tag, []byte("</")):
		s.past = true
		return start, data[:0], nil
	case bytes.HasPrefix(tag, []byte("<!--")):
		return skipThrough(data, start, "-->")
	case bytes.HasSuffix(tag, []byte("/")):
		return end, data[start:end], nil
	}
	var buffer [32]byte
	closing := append(append(append(buffer[:0], "</"...), nameIn(tag)...), '>')
	size := bytes.Index(data[end:], closing)
	if size < 0 {
		return 0, nil, nil
	}
	end += size + len(closing)
	return end, data[start:end], nil
}

func skipThrough(data []byte, from int, end string) (int, []byte, error) {
	if size := bytes.Index(data[from:], []byte(end)); size >= 0 {
		return from + size + len(end), data[:0], nil
	}
	return 0, nil, nil
}

// nameIn returns the name in a start tag, with its prefix.
func nameIn(tag []byte) []byte {
	if end := bytes.IndexAny(tag, " \t\r\n/"); end >= 0 {
		return tag[1:end]
	}
	return tag[1:]
}

var rowsStart = grid.Pattern(`<([\w.-]+:)?sheetData(\s[^>]*)?/?>`)

func (s *rowSplitter) start(data []byte) (int, []byte, error) {
	at := rowsStart().FindIndex(data)
	if at == nil {
		return 0, nil, nil
	}
	name := string(nameIn(data[at[0] : at[1]-1]))
	s.frame = append(append(s.frame, data[:at[0]]...), "<"+name+">"+rowsMarker...)
	s.inside = true
	if data[at[1]-2] == '/' {
		s.frame = append(s.frame, "</"+name+">"...)
		s.past = true
	}
	return at[1], data[:0], nil
}
