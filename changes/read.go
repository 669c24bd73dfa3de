package changes

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/schemactl/schemactl/row"
)

// saved is a file of changes that has been read.
type saved struct {
	header
	tables []*savedTable
}

// savedTable holds each change as one row: the old cells, then the new ones, and
// then its action. A cell that the change does not give is [row.Absent]. The key is
// in both halves.
type savedTable struct {
	tableLine
	changes row.Pile
}

// anyLine has the keys of every kind of line but the header.
type anyLine struct {
	trailer
	Columns json.RawMessage            `json:"columns"`
	Action  string                     `json:"action"`
	Key     json.RawMessage            `json:"key"`
	Old     map[string]json.RawMessage `json:"old"`
	New     map[string]json.RawMessage `json:"new"`
}

func hasHeader(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var first header
	return json.NewDecoder(io.LimitReader(file, 1<<10)).Decode(&first) == nil && first.Format == formatName
}

// read takes the file's name for messages. The caller closes the result, even after an error.
func (s *saved) read(from io.Reader, name string) error {
	decoder := json.NewDecoder(from)
	if err := decoder.Decode(&s.header); err != nil || s.Format != formatName {
		return fmt.Errorf("%s is not a file of changes; load --changes FILE.jsonl writes one", name)
	}
	if s.Version > version {
		return fmt.Errorf("%s has format version %d, and this schemactl reads up to %d; upgrade it", name, s.Version, version)
	}
	origin := &row.Origin{File: name}
	var count int64
	for number := int64(2); ; number++ {
		var text json.RawMessage
		var line anyLine
		err := decoder.Decode(&text)
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s is cut short: its last line is missing", name)
		}
		if err == nil {
			err = json.Unmarshal(text, &line)
		}
		switch {
		case err != nil:
		case line.Changes != nil && (*line.Changes != count || decoder.More()):
			err = fmt.Errorf("it should be the last, after %d changes, and there are %d", *line.Changes, count)
		case line.Changes != nil:
			return nil
		case line.Columns != nil:
			err = s.addTable(text)
		case len(s.tables) == 0:
			err = errors.New("a change comes before its table")
		default:
			count++
			err = s.tables[len(s.tables)-1].add(origin, number, &line)
		}
		if err != nil {
			return fmt.Errorf("%s, line %d: %w", name, number, err)
		}
	}
}

func (s *saved) addTable(text []byte) error {
	table := new(savedTable)
	s.tables = append(s.tables, table)
	if err := json.Unmarshal(text, &table.tableLine); err != nil {
		return err
	}
	if slices.ContainsFunc(table.Key, func(name string) bool { return table.position(name) < 0 }) {
		return errors.New("the key is not among the columns")
	}
	return nil
}

func (s *saved) close() (err error) {
	for _, table := range s.tables {
		err = errors.Join(err, table.changes.Close())
	}
	return err
}

func (t *savedTable) position(name string) int {
	return slices.IndexFunc(t.Columns, func(c column) bool { return c.Name == name })
}

func (t *savedTable) add(origin *row.Origin, number int64, line *anyLine) error {
	var key map[string]json.RawMessage
	if err := json.Unmarshal(line.Key, &key); err != nil || len(key) != len(t.Key) {
		return errors.New("the change lacks its key")
	}
	if !slices.Contains([]string{insertAction, updateAction, deleteAction}, line.Action) {
		return fmt.Errorf("%q is no action", line.Action)
	}
	width := len(t.Columns)
	values := slices.Repeat([]row.Value{row.Absent()}, 2*width)
	for at, c := range t.Columns {
		for half, cells := range []map[string]json.RawMessage{line.Old, line.New} {
			text, given := key[c.Name]
			if !given {
				text, given = cells[c.Name]
			}
			if !given {
				continue
			}
			value, err := parseValue(text)
			if err != nil {
				return fmt.Errorf("%s: %w", c.Name, err)
			}
			values[half*width+at] = value
		}
	}
	return t.changes.Add(origin, number, values, row.NewText(line.Action))
}

func parseValue(text json.RawMessage) (row.Value, error) {
	switch text[0] {
	case 'n':
		return row.Value{}, nil
	case 't', 'f':
		return row.NewBool(text[0] == 't'), nil
	case '"':
		var unquoted string
		err := json.Unmarshal(text, &unquoted)
		return row.NewText(unquoted), err
	case '{':
		return parseWrapped(text)
	}
	if !bytes.ContainsAny(text, ".eE") {
		whole, err := strconv.ParseInt(string(text), 10, 64)
		return row.NewInt(whole), err
	}
	number, err := strconv.ParseFloat(string(text), 64)
	return row.NewFloat(number), err
}

func parseWrapped(text json.RawMessage) (row.Value, error) {
	var wrapped struct{ Float, Bytes, Text *string }
	switch err := json.Unmarshal(text, &wrapped); {
	case err != nil:
		return row.Value{}, err
	case wrapped.Float != nil:
		number, err := strconv.ParseFloat(*wrapped.Float, 64)
		return row.NewFloat(number), err
	case wrapped.Bytes != nil:
		data, err := hex.DecodeString(*wrapped.Bytes)
		return row.NewBytes(data), err
	case wrapped.Text != nil:
		data, err := hex.DecodeString(*wrapped.Text)
		return row.NewText(string(data)), err
	default:
		return row.Value{}, errors.New("the object is no value")
	}
}
