package changes

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

const (
	formatName = "schemactl changes"
	version    = 1
)

// header is the first line of a file.
type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Engine  string `json:"engine,omitempty"`
	// DryRun is set if the changes were only found, and not made.
	DryRun bool `json:"dry_run,omitempty"`
}

// tableLine comes before the changes of a table.
type tableLine struct {
	Table   string      `json:"table"`
	Name    schema.Name `json:"name"`
	Key     []string    `json:"key"`
	Columns []column    `json:"columns"`
}

type column struct {
	Name string      `json:"name"`
	Type schema.Type `json:"type"`
}

// trailer is the last line, so that a file which was cut short is noticed.
type trailer struct {
	Changes *int64 `json:"changes"`
}

// lines writes JSON Lines.
type lines struct {
	out   *bufio.Writer
	table dialect.ChangedTable
	// described is unset until the table has a change. names has its columns as JSON.
	described bool
	name      []byte
	names     [][]byte
	count     int64
	line      []byte
}

func newLines(out *bufio.Writer, engine string, dryRun bool) (*lines, error) {
	return &lines{out: out}, writeLine(out, header{formatName, version, engine, dryRun})
}

func writeLine[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (l *lines) Table(table dialect.ChangedTable) error {
	l.table, l.described = table, false
	return nil
}

func (l *lines) describe() error {
	line := tableLine{Table: l.table.Name.String(), Name: l.table.Name, Key: []string{}}
	l.name, l.names = appendString(nil, line.Table), nil
	for _, c := range l.table.Columns {
		line.Columns = append(line.Columns, column{c.Name, c.Type})
		l.names = append(l.names, appendString(nil, c.Name))
	}
	for _, at := range l.table.Key {
		line.Key = append(line.Key, l.table.Columns[at].Name)
	}
	l.described = true
	return writeLine(l.out, line)
}

// Row writes a whole row for an insert or a delete, and the changed cells for an update.
func (l *lines) Row(old, next []row.Value) error {
	if !l.described {
		if err := l.describe(); err != nil {
			return err
		}
	}
	action := actionOf(old, next)
	l.line = append(append(append(append(l.line[:0], `{"action":"`...), action...), `","table":`...), l.name...)
	isKey := func(at int) bool { return slices.Contains(l.table.Key, at) }
	isShown := func(at int) bool { return !isKey(at) && (action != updateAction || old[at] != next[at]) }
	if next != nil {
		l.cells(`,"key":{`, next, isKey)
	} else {
		l.cells(`,"key":{`, old, isKey)
	}
	if old != nil {
		l.cells(`,"old":{`, old, isShown)
	}
	if next != nil {
		l.cells(`,"new":{`, next, isShown)
	}
	l.count++
	l.line = append(l.line, "}\n"...)
	_, err := l.out.Write(l.line)
	return err
}

func (l *lines) cells(opening string, values []row.Value, wanted func(at int) bool) {
	l.line = append(l.line, opening...)
	start := len(l.line)
	for at, value := range values {
		if !wanted(at) || value.IsAbsent() {
			continue
		}
		if len(l.line) > start {
			l.line = append(l.line, ',')
		}
		l.line = appendValue(append(append(l.line, l.names[at]...), ':'), value)
	}
	l.line = append(l.line, '}')
}

func (l *lines) Finish() error { return writeLine(l.out, trailer{&l.count}) }

func (*lines) Close() error { return nil }

func appendString(to []byte, text string) []byte {
	quoted, _ := jsontext.AppendQuote(to, text) // it replaces bytes that are no text, which only a name can have here
	return quoted
}

// appendValue keeps the kind of a value too, since a SQLite column can hold any.
// What JSON has no form for is an object with one key.
func appendValue(to []byte, v row.Value) []byte {
	wrapped := func(key, text string) []byte { return append(to, `{"`+key+`":"`+text+`"}`...) }
	switch kind := v.Kind(); {
	case kind == row.Null:
		return append(to, "null"...)
	case kind == row.Bool || kind == row.Int:
		return v.Append(to)
	case kind == row.Float && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return wrapped("float", v.String())
	case kind == row.Float && !strings.ContainsAny(v.String(), ".e"):
		return append(v.Append(to), ".0"...)
	case kind == row.Float:
		return v.Append(to)
	case kind == row.Bytes:
		return wrapped("bytes", hex.EncodeToString([]byte(v.Text())))
	case kind == row.Text && !utf8.ValidString(v.Text()):
		return wrapped("text", hex.EncodeToString([]byte(v.Text())))
	default:
		return appendString(to, v.String())
	}
}
