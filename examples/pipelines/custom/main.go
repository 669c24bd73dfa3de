// Custom is schemactl with a source, a step and a stage of its own:
//
//	go run ./examples/pipelines/custom run examples/pipelines/custom/custom.yaml
package main

import (
	"context"
	"iter"
	"strconv"

	"github.com/schemactl/schemactl/command"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func main() { command.Main(registry()) }

func registry() *job.Registry {
	r := job.Builtin()
	r.Sources["count"] = count{To: 10}
	r.Steps["repeat"] = repeat{Times: 1}
	r.Stages["announce"] = announce{}
	r.Events = append(r.Events, "repeated")
	return r
}

var bigint = schema.Type{Kind: schema.BigInt}

// count is a source of the numbers from 1.
type count struct{ To int64 }

func (c count) Open(context.Context, *job.Session) (dialect.Source, error) {
	table := schema.Table{Name: "numbers", Columns: []schema.Column{{Name: "n", Type: bigint}}}
	sheet := dialect.Sheet{Table: table.ID(), Columns: table.ColumnNames()}
	for n := range c.To {
		sheet.Rows = append(sheet.Rows, []row.Value{row.NewInt(n + 1)})
	}
	return dialect.Static{Schema: &schema.Schema{Tables: []schema.Table{table}}, Sheets: []dialect.Sheet{sheet}}, nil
}

// repeat is a step that emits each row several times, and at the end an event.
type repeat struct{ Times int64 }

// Pure lets its rows stream, and lets a workbook's schema name it.
func (repeat) Pure() bool { return true }

func (s repeat) Plan(_ context.Context, table *step.Table) (step.Transform, error) {
	turn, err := table.Write("turn", bigint)
	return func(_ context.Context, rows iter.Seq[*step.Row], out *step.Output) error {
		seen := 0
		for r := range rows {
			seen++
			for n := range s.Times {
				r.Set(turn, row.NewInt(n+1))
				if !out.Emit(r) {
					return nil
				}
			}
		}
		out.Event(step.Event{Name: "repeated", Data: map[string]string{"rows": strconv.Itoa(seen)}})
		return nil
	}, err
}

// announce is a stage, here used as an action after the commit.
type announce struct {
	Text string `setting:"short,required"`
}

func (a announce) Run(_ context.Context, session *job.Session) error {
	if event := session.Event(); event != nil {
		session.Notef("%s %s rows of %s", a.Text, event.Data["rows"], event.Table)
	} else {
		session.Notef("%s", a.Text)
	}
	return nil
}
