package sync

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
	"github.com/schemactl/schemactl/sync/reconcile"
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
	// From is the schema that the plan starts from, to tell what differs in a target that has another hash.
	From *schema.Schema `json:"from,omitempty"`
	// Online and TimeZone are the options that shaped the statements.
	Online   bool   `json:"online,omitempty"`
	TimeZone string `json:"time_zone,omitempty"`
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
	if p.storedHash != "" || p.stored == nil {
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
		Format: planFormat, Version: cmp.Or(p.version, planVersion), Engine: p.Engine, Target: p.targetHash(), Notes: p.Notes, Schema: to,
		Changes: []string{}, Statements: []savedStatement{}, From: p.stored, Online: p.online, TimeZone: p.timeZone,
	}
	for _, change := range p.Changes {
		saved.Changes = append(saved.Changes, Describe(change))
	}
	saved.Statements = append(saved.Statements, p.savedStatements()...)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(saved)
}

func (p *Plan) savedStatements() []savedStatement {
	bySubject := map[schema.Name][]int{}
	for i, change := range p.Changes {
		bySubject[change.Subject()] = append(bySubject[change.Subject()], i)
	}
	entries := make([]savedStatement, len(p.Statements))
	for i, statement := range p.Statements {
		entries[i].Statement = statement
		if p.causes != nil {
			entries[i].Causes = p.causes[i]
			continue
		}
		for _, change := range statement.Changes {
			candidates := bySubject[change.Subject()]
			if at := slices.IndexFunc(candidates, func(n int) bool { return schema.SameChange(p.Changes[n], change) }); at >= 0 {
				entries[i].Causes = append(entries[i].Causes, candidates[at])
			}
		}
	}
	return entries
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
	plan := &Plan{
		Engine: saved.Engine, To: to, Notes: saved.Notes, stored: saved.From, storedHash: saved.Target, version: saved.Version,
		online: saved.Online, timeZone: saved.TimeZone,
	}
	for _, entry := range saved.Statements {
		if saved.Version == 1 {
			entry.Undo = "" // it does not say which rows it would lose
		}
		plan.Statements = append(plan.Statements, entry.Statement)
		plan.causes = append(plan.causes, entry.Causes)
	}
	return plan, nil
}

// boundTo returns the plan for a target in a transaction, with its changes.
func (p *Plan) boundTo(ctx context.Context, t *target) (*Plan, error) {
	engine := t.schema().Engine()
	if t.planner == nil && p.Engine != "" || t.planner != nil && engine.Name != p.Engine {
		return nil, fmt.Errorf("the plan was made for another kind of target (%s)", cmp.Or(p.Engine, "one with no SQL"))
	}
	m, err := p.migrationOf(ctx, t)
	if err != nil {
		return nil, err
	}
	bound := *p
	bound.From, bound.To, bound.Changes = m.From, m.To, m.Changes
	if p.version != 1 {
		bound.storedHash = ""
	}
	bound.planner = t.planner
	bound.stored = t.stored
	bound.causes = nil
	// With no SQL there are only changes, and checks that belong to one transaction.
	if !slices.ContainsFunc(p.Statements, func(s dialect.Statement) bool { return s.SQL != "" }) {
		bound.Statements, err = statementsFor(ctx, t.planner, m)
	} else {
		bound.Statements, err = p.statementsWith(m.Changes)
	}
	return &bound, err
}

// migrationOf returns what the plan does to a target, or fails with [ErrTargetChanged].
func (p *Plan) migrationOf(ctx context.Context, t *target) (*dialect.Migration, error) {
	engine := t.schema().Engine()
	switch {
	case p.version == 1:
		return p.migrationOfVersion1(t.stored, engine)
	case t.stored.Hash() == p.targetHash():
		return reconcile.Between(t.stored, p.To, engine), nil
	case p.version != 0 && p.withoutOwnMemos(t.stored).Hash() == p.targetHash():
		return reconcile.Between(p.withoutOwnMemos(t.stored), p.To, engine), nil
	case p.version == 0 || p.stored == nil: // a plan that was never saved stands for the whole schema
		return nil, ErrTargetChanged
	default:
		return p.despiteDrift(ctx, t)
	}
}

// withoutOwnMemos leaves out the memo tables of the plan's own work before its transaction, which it goes on with when it is applied again.
func (p *Plan) withoutOwnMemos(stored *schema.Schema) *schema.Schema {
	isOwn := func(table schema.Name) bool {
		return dialect.IsMemo(table) && slices.ContainsFunc(p.Statements, func(s dialect.Statement) bool {
			return s.Phase == dialect.Ahead && strings.Contains(s.SQL, table.Name)
		})
	}
	rest := *stored
	rest.Tables = slices.DeleteFunc(slices.Clone(stored.Tables), func(table schema.Table) bool { return isOwn(table.ID()) })
	return &rest
}

// statementsWith gives the statements of a plan that was read their causes.
func (p *Plan) statementsWith(changes []schema.Change) ([]dialect.Statement, error) {
	statements := slices.Clone(p.Statements)
	for i, causes := range p.causes {
		for _, position := range causes {
			if position < 0 || position >= len(changes) {
				return nil, errors.New("the plan is damaged: its statements do not match its schema")
			}
			statements[i].Changes = append(statements[i].Changes, changes[position])
		}
	}
	return statements, nil
}
