package sync

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
)

const (
	planFormat  = "schemactl plan"
	planVersion = 2
)

// ErrTargetChanged refuses a plan that was made for another schema.
var ErrTargetChanged = errors.New("the target's schema has changed since the plan was made; make a new plan")

type savedPlan struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Engine  string `json:"engine,omitempty"`
	// Target is the hash of the schema that the plan starts from.
	Target     string           `json:"target"`
	Changes    []string         `json:"changes"`
	Statements []savedStatement `json:"statements"`
	Notes      schema.Notes     `json:"notes,omitempty"`
	// Schema is what the statements must lead to.
	Schema json.RawMessage `json:"schema"`
}

type savedStatement struct {
	dialect.Statement
	// Causes are positions in the list of changes.
	Causes []int `json:"changes,omitempty"`
}

// Describe is a change with the table that it is in.
func Describe(change schema.Change) string {
	switch change.(type) {
	case schema.TableChange, schema.RenameColumn:
		return change.Subject().String() + ": " + change.String()
	default:
		return change.String()
	}
}

func (p *Plan) targetHash() string {
	if p.stored == nil {
		return p.storedHash
	}
	return p.stored.Hash()
}

// Save writes the plan as JSON, for [ReadPlan] and [Apply]. It holds no location.
func (p *Plan) Save(w io.Writer) error {
	to, err := json.Marshal(p.To)
	if err != nil {
		return err
	}
	saved := savedPlan{
		Format: planFormat, Version: planVersion, Engine: p.Engine, Target: p.targetHash(), Notes: p.Notes, Schema: to,
		Changes: []string{}, Statements: []savedStatement{},
	}
	positions := map[string]int{}
	for i, change := range p.Changes {
		saved.Changes, positions[Describe(change)] = append(saved.Changes, Describe(change)), i
	}
	for _, statement := range p.Statements {
		entry := savedStatement{Statement: statement}
		for _, change := range statement.Changes {
			if position, ok := positions[Describe(change)]; ok {
				entry.Causes = append(entry.Causes, position)
			}
		}
		saved.Statements = append(saved.Statements, entry)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(saved)
}

// ReadPlan reads what [Plan.Save] wrote, for [Apply].
func ReadPlan(r io.Reader) (*Plan, error) {
	var saved savedPlan
	err := json.NewDecoder(r).Decode(&saved)
	switch {
	case saved.Format == planFormat && saved.Version > planVersion:
		return nil, fmt.Errorf("the plan has format version %d, and this schemactl reads up to %d; upgrade it", saved.Version, planVersion)
	case err != nil || saved.Format != planFormat || saved.Schema == nil:
		return nil, errors.Join(errors.New("not a saved plan, or a damaged one; diff --out writes one"), err)
	}
	to, err := native.DecodeJSON(saved.Schema)
	if err != nil {
		return nil, fmt.Errorf("the plan is damaged: %w", err)
	}
	plan := &Plan{Engine: saved.Engine, To: to, Notes: saved.Notes, storedHash: saved.Target, version: saved.Version}
	for _, entry := range saved.Statements {
		if saved.Version == 1 {
			entry.Undo = "" // it does not say which rows it would lose
		}
		plan.Statements, plan.causes = append(plan.Statements, entry.Statement), append(plan.causes, entry.Causes)
	}
	return plan, nil
}

// checkTarget refuses a schema other than the one that the plan starts from.
func (p *Plan) checkTarget(stored *schema.Schema) (err error) {
	hash := stored.Hash()
	if p.version == 1 && p.stored == nil {
		if hash, err = native.HashVersion1(stored); err != nil {
			return err
		}
	}
	if hash != p.targetHash() {
		return ErrTargetChanged
	}
	return nil
}

// boundTo returns the plan for a target in a transaction, with its changes.
func (p *Plan) boundTo(t *target) (*Plan, error) {
	engine := ""
	if t.planner != nil {
		engine = t.planner.Engine().Name
	}
	if engine != p.Engine {
		return nil, fmt.Errorf("the plan was made for another kind of target (%s)", p.kind())
	}
	if err := p.checkTarget(t.stored); err != nil {
		return nil, err
	}
	bound := *p
	m := migrationTo(t.stored, p.To)
	bound.From, bound.Changes, bound.planner, bound.stored = m.From, m.Changes, t.planner, t.stored
	bound.Statements = slices.Clone(p.Statements)
	for i, causes := range p.causes {
		for _, position := range causes {
			if position < 0 || position >= len(m.Changes) {
				return nil, errors.New("the plan is damaged: its statements do not match its schema")
			}
			bound.Statements[i].Changes = append(bound.Statements[i].Changes, m.Changes[position])
		}
	}
	return &bound, nil
}

func (p *Plan) kind() string {
	if p.Engine == "" {
		return "one with no SQL"
	}
	return p.Engine
}
