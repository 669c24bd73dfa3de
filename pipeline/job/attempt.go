package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/schemactl/schemactl/pipeline/step"
)

func (s *Session) runStage(ctx context.Context) error {
	if s.saved.finished() {
		s.result.Status = DoneBefore
		return nil
	}
	s.result.Status = Failed
	entry, err := s.run.entry(s.position, true)
	s.on, s.result.Label = entry.On, s.shown(entry.Label)
	if err == nil && !s.saved.Done {
		err = s.attempt(ctx, entry.Stage)
	}
	if err == nil {
		err = s.handleEvents(ctx)
	}
	if _, asks := entry.Stage.(Ask); !asks && ctx.Err() == nil {
		s.run.refreshInputs(ctx)
	}
	if _, waiting := errors.AsType[*Question](err); waiting {
		s.result.Status = Waiting
	}
	if saveErr := s.run.change(func() {}); err != nil || saveErr != nil {
		return errors.Join(err, saveErr)
	}
	s.result.Status = Done
	return nil
}

func (s *Session) attempt(ctx context.Context, stage Stage) (err error) {
	if s.saved.Inputs, err = s.inputs(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := stage.Run(ctx, s); err != nil {
		return err
	}
	return s.run.change(func() {
		switch s.saved.Done = true; stage.(type) {
		case Ask, Fetch, Load: // a load says so itself
		default:
			s.saved.Applied = true
		}
		for _, event := range s.events {
			s.saved.Events = append(s.saved.Events, rewritten(event, s.run.variables.hide))
		}
	})
}

// handleEvents runs the actions. The state is saved after each on a file, since
// they may move it. For other events, which may be many, it is saved every
// second: after a kill the last few are handled again.
func (s *Session) handleEvents(ctx context.Context) error {
	lastSave := time.Now()
	for len(s.saved.Events) > 0 {
		s.event = new(rewritten(s.saved.Events[0], s.run.variables.reveal))
		actions := s.on[s.event.Name]
		for _, action := range actions[min(s.saved.Actions, len(actions)):] {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := action.Run(ctx, s); err != nil {
				return fmt.Errorf("on %s: %s: %w", s.event.Name, s.run.registry.kindOf(action), err)
			}
			s.saved.Events[0], s.saved.Applied = rewritten(*s.event, s.run.variables.hide), true
			s.saved.Actions, s.saved.Memory = s.saved.Actions+1, nil
			if s.event.File != "" || time.Since(lastSave) > time.Second {
				if err := s.run.change(func() { lastSave = time.Now() }); err != nil {
					return err
				}
			}
		}
		s.saved.Events, s.saved.Actions = s.saved.Events[1:], 0
	}
	return nil
}

func rewritten(event step.Event, rewrite func(string) string) step.Event {
	event.File, event.Data = rewrite(event.File), maps.Clone(event.Data)
	for name, value := range event.Data {
		event.Data[name] = rewrite(value)
	}
	return event
}
