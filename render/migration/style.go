package migration

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// direction is the way up or the way down.
type direction struct {
	comments []string
	parts    []dialect.Part
}

func directions(plan *schemasync.Plan) (up, down direction, err error) {
	if up, err = directionOf(plan); err != nil {
		return up, down, err
	}
	if down, err = directionOf(plan.Down); err != nil {
		return up, down, err
	}
	for _, change := range plan.Changes {
		modify, modifies := change.(schema.ModifyColumn)
		if losesData(plan, change) || modifies && modify.To.Using != "" && modify.Changed.Has(schema.DataType) {
			down.comments = append(down.comments, "CANNOT RESTORE the data lost by: "+schemasync.Describe(change))
		}
	}
	return up, down, nil
}

func directionOf(plan *schemasync.Plan) (d direction, err error) {
	for _, change := range plan.Changes {
		comment := schemasync.Describe(change)
		if losesData(plan, change) {
			comment += " (loses data)"
		}
		d.comments = append(d.comments, comment)
	}
	d.parts, err = plan.Parts()
	return d, err
}

func losesData(plan *schemasync.Plan, change schema.Change) bool {
	switch c := change.(type) {
	case schema.DropTable:
		return true
	case schema.DropColumn:
		return c.Column.Generated == ""
	case schema.DropObject:
		return slices.ContainsFunc(plan.Statements, func(s dialect.Statement) bool {
			return s.Has(dialect.LosesData) && slices.Contains(s.Changes, change)
		})
	default:
		return false
	}
}

func (d direction) header() string {
	var out strings.Builder
	for _, comment := range d.comments {
		// goose takes any comment with its mark for an instruction.
		out.WriteString("-- " + strings.ReplaceAll(names.Printable(comment), "+goose", "+ goose") + "\n")
	}
	return out.String()
}

// terminated puts the semicolon where a closing comment cannot swallow it.
func terminated(step string) string {
	if last := step[strings.LastIndexByte(step, '\n')+1:]; strings.Contains(last, "--") || strings.Contains(last, "#") {
		return step + "\n;\n"
	}
	return step + ";\n"
}

// inVersions spreads the parts of the way up over versions, since a tool records only whole versions as done. Parts share one if
// the tool can send each on its own, and all may be run again. The first version's way down takes back all of them.
func inVersions(up, down direction, sendsEach bool) (ups, downs []direction) {
	for i, part := range up.parts {
		if i == 0 || !sendsEach || !part.Repeatable || !up.parts[i-1].Repeatable {
			ups = append(ups, direction{})
		}
		ups[len(ups)-1].parts = append(ups[len(ups)-1].parts, part)
	}
	ups[0].comments = up.comments
	downs = []direction{down}
	for i := 1; i < len(ups); i++ {
		ups[i].comments = []string{fmt.Sprintf("Part %d of %d of an online change.", i+1, len(ups))}
		downs = append(downs, direction{comments: []string{fmt.Sprintf("Go down %d more: part 1 takes back the whole change.", i)}})
	}
	return ups, downs
}

func gooseFiles(up, down direction) (files []file, err error) {
	ups, downs := inVersions(up, down, true)
	for i := range ups {
		// The mark holds for the whole file. A part that needs a transaction is then sent as one text, which the server makes one of.
		outside := len(ups[i].parts) > 1 || ups[i].parts[0].Alone
		upText, upErr := gooseText(ups[i], outside)
		downText, downErr := gooseText(downs[i], outside)
		if err := cmp.Or(upErr, downErr); err != nil {
			return nil, err
		}
		text := spell.When(outside, "-- +goose NO TRANSACTION\n") + "-- +goose Up\n" + upText + "\n-- +goose Down\n" + downText
		files = append(files, file{".sql", text, i})
	}
	return files, nil
}

func gooseText(d direction, outside bool) (string, error) {
	var out strings.Builder
	out.WriteString(d.header())
	for _, part := range d.parts {
		texts := spell.Each(part.Steps, terminated)
		if outside && len(texts) > 0 {
			texts = []string{strings.Join(texts, "")}
		}
		for _, text := range texts {
			for line := range strings.Lines(text) {
				if strings.HasPrefix(strings.TrimSpace(line), "--") && strings.Contains(line, "+goose") || strings.HasSuffix(line, "\r\n") {
					return "", errors.New("goose would misread a line of this statement: " + text)
				}
			}
			if strings.Count(text, ";") > 1 || strings.Contains(text, "--") {
				text = "-- +goose StatementBegin\n" + text + "-- +goose StatementEnd\n"
			}
			out.WriteString("\n" + text)
		}
	}
	return out.String(), nil
}

// migrateFiles relies on the tool sending a file as one text. Several statements in that are a transaction, and a single one is not.
func migrateFiles(up, down direction) (files []file, err error) {
	text := func(d direction) string {
		var out strings.Builder
		out.WriteString(d.header())
		for _, part := range d.parts {
			for _, step := range part.Steps {
				out.WriteString("\n" + terminated(step))
			}
		}
		return out.String()
	}
	ups, downs := inVersions(up, down, false)
	for i := range ups {
		files = append(files, file{".up.sql", text(ups[i]), i}, file{".down.sql", text(downs[i]), i})
	}
	return files, nil
}
