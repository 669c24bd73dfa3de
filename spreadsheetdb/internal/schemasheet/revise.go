package schemasheet

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Revision is what the rows of a `__schema` sheet become.
type Revision struct {
	// Header is the old one, with `properties` after it if that was lacking.
	Header []row.Value
	// Rows holds each old row as it is to be, or nil if it goes, and then the new ones.
	Rows [][]row.Value
}

// Revise returns the rows of a sheet that says one document, changed to say another. Where the rows that are not
// concerned can stay as they are written, they do. Otherwise each row is written anew.
func Revise(old Sheet, before, after *Document) Revision {
	var revision Revision
	var keys []string
	for _, header := range old.Header {
		keys = append(keys, keyword(header))
	}
	if !slices.Contains(keys, propertiesHeader) {
		keys = append(keys, propertiesHeader)
	}
	for _, key := range keys {
		revision.Header = append(revision.Header, row.NewText(key))
	}
	entries := Encode(after)
	revision.Rows = reviseConcerned(old, keys, stated(before), stated(after))
	if !before.IsPartial() && says(revision, old, after) {
		return revision
	}
	revision.Rows = layOut(entries, keys)
	revision.Rows = append(revision.Rows, make([][]row.Value, max(old.Rows.Len()-len(entries), 0))...)
	return revision
}

// stated returns the entries of a document as a target takes it, with nothing left unsaid.
func stated(d *Document) []Entry {
	whole := *d
	whole.Schema = d.Schema.Clone()
	StateEverything(whole.Schema)
	return encode(&whole, false)
}

// An entryKey tells a row from the others. Indexes and keys with no name have the same, and go by their order.
type entryKey struct {
	rowType, name string
	count         int
}

type keyCounter map[entryKey]int

func (c keyCounter) next(rowType, name string) entryKey {
	key := entryKey{rowType: rowType}
	if rowType != metadataRow {
		key.name = name
	}
	c[key]++
	key.count = c[key]
	return key
}

func byKey(entries []Entry) map[entryKey]int {
	counter := keyCounter{}
	positions := make(map[entryKey]int, len(entries))
	for i, entry := range entries {
		positions[counter.next(entry.Type, entry.Name)] = i
	}
	return positions
}

// reviseConcerned changes only the rows of the entries that differ.
func reviseConcerned(old Sheet, keys []string, before, after []Entry) [][]row.Value {
	was := byKey(before)
	is := byKey(after)
	typeAt := slices.Index(keys, typeHeader)
	nameAt := slices.Index(keys, nameHeader)
	counter := keyCounter{}
	placed := make([]bool, len(after))
	var rows [][]row.Value
	for i := range old.Rows.Len() {
		cells := append(slices.Clone(old.Rows.Row(i)), make([]row.Value, len(keys)-old.Rows.Width)...)
		key := counter.next(keyword(cells[typeAt].String()), cells[nameAt].Text())
		from, existed := was[key]
		to, exists := is[key]
		switch {
		case existed && !exists:
			cells = nil
		case existed && before[from].JSON() != after[to].JSON():
			cells = layOut([]Entry{keepComplete(after[to], cells)}, keys)[0]
		}
		if exists {
			placed[to] = true
		}
		rows = append(rows, cells)
	}
	counter = keyCounter{}
	for i, entry := range after {
		from, existed := was[counter.next(entry.Type, entry.Name)]
		if !placed[i] && (!existed || before[from].JSON() != entry.JSON()) {
			rows = append(rows, layOut([]Entry{entry}, keys)...)
		}
	}
	return rows
}

// keepComplete leaves the metadata of an export saying that it is complete.
func keepComplete(entry Entry, old []row.Value) Entry {
	saysComplete := func(cell row.Value) bool { return strings.Contains(cell.Text(), `"complete":true`) }
	if entry.Type == metadataRow && slices.ContainsFunc(old, saysComplete) {
		entry.Properties = append(slices.Clip(entry.Properties), Property{"complete", []byte("true")})
	}
	return entry
}

// layOut returns the cells of some entries under a header.
func layOut(entries []Entry, keys []string) [][]row.Value {
	var spread []string
	for _, key := range keys {
		if key == dataTypeHeader {
			spread = append(spread, typeHeader)
		} else if !slices.Contains(Headers(), key) {
			spread = append(spread, key)
		}
	}
	cells := Cells(entries, spread...)
	rows := make([][]row.Value, len(entries))
	for _, key := range keys {
		at := slices.Index(cells[0], row.NewText(key))
		for i := range rows {
			rows[i] = append(rows[i], cells[i+1][at])
		}
	}
	return rows
}

// says reports whether a revision reads as a document.
func says(revision Revision, old Sheet, want *Document) bool {
	sheet := Sheet{Rows: new(row.Batch)}
	for _, cell := range revision.Header {
		sheet.Header = append(sheet.Header, cell.Text())
	}
	sheet.Rows.Reset(len(sheet.Header), &row.Origin{Sheet: old.Rows.Origin.Sheet})
	for _, cells := range revision.Rows {
		if cells != nil {
			copy(sheet.Rows.Add(0), cells)
		}
	}
	got, err := Decode(sheet)
	if err != nil {
		return false
	}
	spell := func(d *Document) []string {
		sorted := *d
		sorted.Schema = d.Schema.Clone()
		sorted.Schema.Sort()
		sorted.Schema.Unstated &^= schema.Objects
		var lines []string
		for _, entry := range stated(&sorted) {
			lines = append(lines, entry.Type+" "+entry.Name+" "+entry.JSON())
		}
		return lines
	}
	return slices.Equal(spell(got), spell(want))
}
