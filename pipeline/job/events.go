package job

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/schemactl/schemactl/pipeline/step"
)

// StageFailed is the event of a stage that has failed, or one of whose actions has.
// Its data are the stage's name and the error.
const StageFailed = "failed"

// handleEvents runs the actions. The state is saved after each on a file, since
// they may move it. For other events, which may be many, it is saved every
// second: after a kill the last few are handled again.
func (a *attempt) handleEvents(ctx context.Context) error {
	lastSave := time.Now()
	for len(a.saved.Events) > 0 {
		a.event = new(rewritten(a.saved.Events[0], a.run.variables.reveal))
		actions := a.on[a.event.Name]
		for _, action := range actions[min(a.saved.Actions, len(actions)):] {
			if err := a.runAction(ctx, action); err != nil {
				return err
			}
			save := a.event.File != "" || time.Since(lastSave) > time.Second
			if save {
				lastSave = time.Now()
			}
			if err := a.record(update{Applied: true, Acted: new(rewritten(*a.event, a.run.variables.hide))}, save); err != nil {
				return err
			}
		}
		if err := a.record(update{Handled: true}, false); err != nil {
			return err
		}
	}
	return nil
}

// handleFailure runs the actions for [StageFailed]. They leave no trace in the state, and so run at every failure.
func (a *attempt) handleFailure(ctx context.Context, failure error) error {
	saved := a.saved
	defer func() { a.saved = saved }()
	a.event = &step.Event{Name: StageFailed, Data: map[string]string{"stage": saved.Name, "error": shortened(a.Shown(failure.Error()))}}
	for _, action := range a.on[StageFailed] {
		a.saved = &stageState{Name: saved.Name}
		if err := a.runAction(ctx, action); err != nil {
			return err
		}
	}
	return nil
}

// shortened keeps an error within what one environment variable can pass to a command.
func shortened(text string) string { return fmt.Sprintf("%.8000s", text) }

func (a *attempt) runAction(ctx context.Context, action Stage) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := action.Run(ctx, a.session); err != nil {
		return fmt.Errorf("on %s: %s: %w", a.event.Name, a.run.registry.kindOf(action), a.run.present(action, err))
	}
	return nil
}

func rewritten(event step.Event, rewrite func(string) string) step.Event {
	event.File = rewrite(event.File)
	event.Data = maps.Clone(event.Data)
	for name, value := range event.Data {
		event.Data[name] = rewrite(value)
	}
	return event
}
