package review

import (
	"encoding/json"
	"io"

	"github.com/schemactl/schemactl/dialect"
	schemasync "github.com/schemactl/schemactl/sync"
)

type jsonPlan struct {
	Engine      string               `json:"engine,omitempty"`
	Atomic      bool                 `json:"atomic"`
	Changes     []jsonChange         `json:"changes"`
	Statements  []jsonStatement      `json:"statements"`
	Kept        []jsonExtra          `json:"kept,omitempty"`
	Unmanaged   []string             `json:"unmanaged_differences,omitempty"`
	Suggestions []schemasync.Rename  `json:"suggested_renames,omitempty"`
	Violations  []*dialect.Violation `json:"violations,omitempty"`
	Notes       []string             `json:"notes,omitempty"`
}

type jsonChange struct {
	Table  string `json:"table"`
	Action string `json:"action"`
	Change string `json:"change"`
}

type jsonStatement struct {
	Table      string            `json:"table,omitempty"`
	SQL        string            `json:"sql,omitempty"`
	Refuses    string            `json:"refuses_if,omitempty"`
	Hazards    []dialect.Hazard  `json:"hazards,omitempty"`
	AlsoBlocks []dialect.Blocked `json:"also_blocks,omitempty"`
	Bytes      int64             `json:"bytes,omitempty"`
}

type jsonExtra struct {
	What  string `json:"what"`
	Drift bool   `json:"drift"`
}

// JSON writes a plan for a program to read. To apply one later, use
// [schemasync.Plan.Save].
func JSON(w io.Writer, plan *schemasync.Plan) error {
	out := jsonPlan{
		Engine: plan.Engine, Atomic: plan.Atomic(), Changes: []jsonChange{}, Statements: []jsonStatement{},
		Suggestions: plan.Suggestions, Violations: plan.Violations, Notes: plan.Notes.Lines(),
	}
	actions := map[string]string{added: "add", changed: "alter", dropped: "drop"}
	for _, change := range plan.Changes {
		out.Changes = append(out.Changes, jsonChange{change.Subject().String(), actions[markOf(change)], change.String()})
	}
	for _, statement := range plan.Statements {
		out.Statements = append(out.Statements, jsonStatement{
			Table: statement.Table.String(), SQL: statement.SQL, Refuses: statement.Refusal(),
			Hazards: statement.Hazards, AlsoBlocks: statement.AlsoBlocks, Bytes: statement.Bytes,
		})
	}
	for _, extra := range plan.Extras {
		out.Kept = append(out.Kept, jsonExtra{extra.String(), extra.Drift})
	}
	for _, mismatch := range plan.Mismatches {
		out.Unmanaged = append(out.Unmanaged, mismatch.String())
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(out)
}
