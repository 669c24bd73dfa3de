package spreadsheetdb_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
)

// A readCase is a file, and what reading it gives.
type readCase struct {
	name string
	// file is the name of the file, t.csv unless it is given, and more holds
	// other files beside it. A file of "." is their folder.
	file, data string
	more       map[string]string
	options    spreadsheetdb.Options
	// columns, such as "id int, price decimal(5,2)", declares the table t.
	columns string
	// want is the whole of what is read. Or else fails lists parts of the error.
	want  string
	fails []string
}

func runReadCases(t *testing.T, cases []readCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if c.file == "" {
				c.file = "t.csv"
			}
			if c.file != "." {
				putFile(t, c.file, c.data)
			}
			for name, data := range c.more {
				putFile(t, name, data)
			}
			got, err := readPath(t, c.file, c.options, declaredTable(t, c.columns))
			if c.fails == nil && (err != nil || got != c.want) {
				t.Fatalf("got  %s\nwant %s\nerror: %v", got, c.want, err)
			}
			for _, part := range c.fails {
				if err == nil || !strings.Contains(err.Error(), part) {
					t.Fatalf("got %s\nerror: %v\nwant an error with %q", got, err, part)
				}
			}
		})
	}
}

func putFile(t *testing.T, path, data string) {
	t.Helper()
	if err := os.WriteFile(filepath.FromSlash(path), []byte(data), 0o600); err != nil {
		t.Fatal(err)
	}
}

func declaredTable(t *testing.T, columns string) *schema.Schema {
	t.Helper()
	if columns == "" {
		return nil
	}
	table := schema.Table{Name: "t"}
	for column := range strings.SplitSeq(columns, ", ") {
		name, spelling, _ := strings.Cut(column, " ")
		kind, err := spreadsheetdb.ParseType(spelling)
		if err != nil {
			t.Fatal(err)
		}
		table.Columns = append(table.Columns, schema.Column{Name: name, Type: kind, Nullable: true})
	}
	return &schema.Schema{Tables: []schema.Table{table}}
}

func readPath(t *testing.T, path string, options spreadsheetdb.Options, want *schema.Schema) (string, error) {
	t.Helper()
	book, err := spreadsheetdb.Open(path, options)
	if err != nil {
		return "", err
	}
	defer book.Close()
	first, err := readBook(t.Context(), book, want)
	if again, errAgain := readBook(t.Context(), book, want); again != first || fmt.Sprint(err) != fmt.Sprint(errAgain) {
		t.Errorf("a second pass gave\n%s (%v)\nafter\n%s (%v)", again, errAgain, first, err)
	}
	return first, err
}

// readBook converts every row as a load does, and prints
// `t(*id bigint, name text) 1 "a" | 2 "b"; skipped: notes`.
func readBook(ctx context.Context, book *spreadsheetdb.Workbook, want *schema.Schema) (_ string, err error) {
	inferred := want == nil
	if inferred {
		if want, err = book.Inspect(ctx); err != nil {
			return "", err
		}
	}
	contents, err := book.Rows(ctx, want)
	if err != nil {
		return "", err
	}
	var parts []string
	var problems row.Problems
	for _, table := range want.Tables {
		rows := contents.Tables[table.ID()]
		if rows == nil {
			continue
		}
		var columns, lines []string
		var converters []row.Converter
		for _, name := range rows.Columns {
			kind := table.Column(name).Type
			converters = append(converters, row.To(kind))
			if inferred && len(table.PrimaryKey) == 1 && table.PrimaryKey[0] == name {
				name = "*" + name
			}
			if inferred {
				name += " " + kind.String()
			}
			columns = append(columns, name)
		}
		reader, err := rows.Open(ctx)
		if err != nil {
			return "", err
		}
		err = row.Each(reader, func(batch *row.Batch) error {
			for i := range batch.Len() {
				var line string
				for c, cell := range batch.Row(i) {
					v, err := converters[c].Convert(cell)
					line += " " + booktest.Show(v)
					if err != nil {
						problems.Add(row.Problem{Place: batch.Place(i, c), Message: cell.Quoted() + " " + err.Error()})
					}
				}
				lines = append(lines, line)
			}
			return nil
		})
		if err != nil {
			return "", err
		}
		parts = append(parts, fmt.Sprintf("%s(%s)%s", table.ID(), strings.Join(columns, ", "), strings.Join(lines, " |")))
	}
	if contents.Skipped != nil {
		parts = append(parts, "skipped: "+strings.Join(contents.Skipped, ", "))
	}
	return strings.Join(parts, "; "), problems.Err()
}

// sheetXML lays out rows of cells. A cell is XML, a number, or else text.
func sheetXML(rows ...[]string) string {
	var out strings.Builder
	for y, cells := range rows {
		fmt.Fprintf(&out, `<row r="%d">`, y+1)
		for x, cell := range cells {
			start := fmt.Sprintf(`<c r="%s%d"`, row.ColumnLetters(x+1), y+1)
			switch _, isNumber := row.ParseDecimal(cell); {
			case cell == "":
			case strings.Contains(cell, "<"):
				out.WriteString(start + cell + "</c>")
			case isNumber:
				out.WriteString(start + "><v>" + cell + "</v></c>")
			default:
				out.WriteString(start + ` t="inlineStr"><is><t>` + cell + "</t></is></c>")
			}
		}
		out.WriteString("</row>")
	}
	return "<sheetData>" + out.String() + "</sheetData>"
}

func styledCell(style int, number string) string {
	return fmt.Sprintf(` s="%d"><v>%s</v>`, style, number)
}

// columnXlsx is a workbook with the cells under the header v.
func columnXlsx(properties string, cells ...string) string {
	rows := [][]string{{"v"}}
	for _, cell := range cells {
		rows = append(rows, []string{cell})
	}
	return booktest.Xlsx(sheetXML(rows...), properties)
}
