package dialecttest

import (
	"encoding/csv"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
	casefiles "github.com/schemactl/schemactl/testdata/cases"
)

type testCase struct {
	group, name string
	from, to    *schema.Schema
	stored      []dialect.Sheet
	steps       []*step
}

type step struct {
	load, old, inferred bool
	options             schemasync.Options
	rows, expect        []dialect.Sheet
	counts              map[string]dialect.Counts
	errors              []string
}

type testCases []*testCase

func (cases testCases) find(name string) *testCase {
	if at := slices.IndexFunc(cases, func(c *testCase) bool { return c.name == name }); at >= 0 {
		return cases[at]
	}
	return nil
}

func readCases(t *testing.T) (cases testCases) {
	files, err := fs.Glob(casefiles.Files, "*.txt")
	must(t, err)
	for _, file := range files {
		text, err := casefiles.Files.ReadFile(file)
		must(t, err)
		for _, body := range strings.Split("\n"+strings.ReplaceAll(string(text), "\r\n", "\n"), "\n=== ")[1:] {
			c, err := parseCase(body)
			must(t, err)
			c.group = strings.TrimSuffix(path.Base(file), ".txt")
			cases = append(cases, c)
		}
	}
	return cases
}

func parseCase(text string) (*testCase, error) {
	lines := strings.Split(text, "\n")
	c := &testCase{name: lines[0], from: &schema.Schema{}, to: &schema.Schema{}}
	var sheet *dialect.Sheet
	for _, line := range lines[1:] {
		var err error
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "" || trimmed[0] == '#':
		case sheet != nil && line[0] == ' ':
			err = addRow(sheet, trimmed)
		case line[0] == '-':
			err = define(c.from, line[1:])
		case line[0] == '+':
			err = define(c.to, line[1:])
		case line[0] == ' ' || strings.HasPrefix(line, "table "):
			if err = define(c.from, line); err == nil {
				err = define(c.to, line)
			}
		default:
			sheet, err = c.directive(line)
		}
		if err != nil {
			return nil, fmt.Errorf("case %q: %q: %w", c.name, line, err)
		}
	}
	return c, nil
}

// directive returns the sheet that the following lines fill, if there is one.
func (c *testCase) directive(line string) (*dialect.Sheet, error) {
	word, rest, _ := strings.Cut(line, " ")
	if word == "stored" {
		return addSheet(&c.stored, rest), nil
	}
	if word == "do" {
		s, err := parseStep(strings.Fields(rest))
		c.steps = append(c.steps, s)
		return nil, err
	}
	switch s := c.steps[len(c.steps)-1]; word {
	case "rows":
		return addSheet(&s.rows, rest), nil
	case "expect":
		return addSheet(&s.expect, rest), nil
	case "error":
		s.errors = append(s.errors, rest)
		return nil, nil
	case "counts":
		var table string
		var n dialect.Counts
		_, err := fmt.Sscan(rest, &table, &n.Inserted, &n.Updated, &n.Unchanged, &n.Deleted)
		s.counts[table] = n
		return nil, err
	default:
		return nil, fmt.Errorf("unknown directive %s", word)
	}
}

func parseStep(flags []string) (s *step, err error) {
	s = &step{counts: map[string]dialect.Counts{}}
	switches := map[string]*bool{
		"sync": new(bool), "load": &s.load, "old": &s.old, "inferred": &s.inferred,
		"prune": &s.options.Prune, "widen": &s.options.Widen, "allow-empty": &s.options.AllowEmpty,
	}
	for _, flag := range flags {
		switch name, value, _ := strings.Cut(flag, "="); {
		case switches[name] != nil:
			*switches[name] = true
		case name == "mode":
			s.options.Mode = dialect.Mode(value)
		case name == "key":
			table, columns, _ := strings.Cut(value, "=")
			s.options.Keys = map[string][]string{table: strings.Split(columns, ",")}
		case name == "rejects":
			s.options.Reject = func(schemasync.Rejected) error { return nil }
			s.options.MaxRejects, err = strconv.Atoi(value)
		default:
			err = fmt.Errorf("unknown flag %s", flag)
		}
	}
	return s, err
}

func addSheet(sheets *[]dialect.Sheet, header string) *dialect.Sheet {
	w := wordsOf(header)
	*sheets = append(*sheets, dialect.Sheet{Table: schema.Name{Name: w.name()}, Columns: w.names()})
	return &(*sheets)[len(*sheets)-1]
}

func addRow(sheet *dialect.Sheet, line string) error {
	reader := csv.NewReader(strings.NewReader(line))
	reader.TrimLeadingSpace = true
	reader.FieldsPerRecord = len(sheet.Columns)
	fields, err := reader.Read()
	values := make([]row.Value, len(fields))
	for i, field := range fields {
		if field != "NULL" {
			values[i] = row.NewText(field)
		}
	}
	sheet.Rows = append(sheet.Rows, values)
	return err
}
