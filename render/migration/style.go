package migration

import (
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// direction is the way up or the way down.
type direction struct {
	comments, steps []string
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
	d.steps, err = plan.Steps()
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

func gooseFiles(up, down direction) ([]file, error) {
	var out strings.Builder
	for i, d := range []direction{up, down} {
		out.WriteString([]string{"-- +goose Up\n", "\n-- +goose Down\n"}[i] + d.header())
		for _, step := range d.steps {
			for line := range strings.Lines(step) {
				if strings.HasPrefix(strings.TrimSpace(line), "--") && strings.Contains(line, "+goose") || strings.HasSuffix(line, "\r\n") {
					return nil, errors.New("goose would misread a line of this statement: " + step)
				}
			}
			if strings.Contains(step, ";") || strings.Contains(step, "--") {
				out.WriteString("\n-- +goose StatementBegin\n" + terminated(step) + "-- +goose StatementEnd\n")
			} else {
				out.WriteString("\n" + terminated(step))
			}
		}
	}
	return []file{{".sql", out.String()}}, nil
}

func migrateFiles(up, down direction) ([]file, error) {
	text := func(d direction) string {
		var out strings.Builder
		out.WriteString(d.header())
		for _, step := range d.steps {
			out.WriteString("\n" + terminated(step))
		}
		return out.String()
	}
	return []file{{".up.sql", text(up)}, {".down.sql", text(down)}}, nil
}
