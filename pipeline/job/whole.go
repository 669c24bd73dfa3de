package job

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/dialect"
	schemasync "github.com/schemactl/schemactl/sync"
)

// appendedQuestion starts the names of the questions about appends. No variable has a dot.
const appendedQuestion = "appended."

// wholeLoad is a load of one target in one commit. That commit and the saving of
// the state are two steps, so an append notes in the state that it is about to commit.
type wholeLoad struct {
	session *Session
	// target is for people, and id for the state.
	target, id string
}

func (w wholeLoad) run(ctx context.Context, source dialect.Source, target dialect.Backend, options schemasync.Options) (*schemasync.Result, error) {
	s, key := w.session, "appending "+w.id
	if options.DryRun {
		return schemasync.Load(ctx, source, target, options)
	}
	if s.Recall(key) != "" {
		if appended, err := w.askIfAppended(ctx); err != nil {
			return nil, err
		} else if appended {
			s.Notef("the rows were appended to %s before", w.target)
			if options.NoSync {
				return &schemasync.Result{Plan: &schemasync.Plan{}}, nil
			}
			return schemasync.Sync(ctx, source, target, options)
		}
	}
	options.Appending = func() error { return s.Remember(key, "yes") }
	result, err := schemasync.Load(ctx, source, target, options)
	if partial, _ := errors.AsType[*schemasync.PartialError](err); err != nil && (partial == nil || !partial.Appended) {
		err = errors.Join(err, s.run.change(func() { delete(s.saved.Memory, key) }))
	}
	return result, err
}

// askIfAppended leaves it to a person: rows that may repeat cannot be told from older ones.
func (w wholeLoad) askIfAppended(ctx context.Context) (bool, error) {
	r, ask := w.session.run, Ask{Type: "boolean"}
	q := &Question{
		Name: appendedQuestion + w.id[:6], Type: ask.typeName(),
		Prompt: "The last run stopped while it committed an append. Are its rows in " + w.target + "?",
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	answer, given := r.options.Set[q.Name]
	value, err := ask.settle(ctx, r, q, answer, given)
	return value == "true", err
}
