package temporal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/request"
)

// defaultParallel is how many targets are handed to the workers at once, if the stage does not say.
const defaultParallel = 100

// activities is the work of one worker.
type activities struct {
	registry *job.Registry
	// log takes what may hold rows: whole errors, reports, and the output of commands.
	log      io.Writer
	versions location.Versions

	// mutex guards the log's entries, and listings.
	mutex sync.Mutex
	// listings has the targets of the latest stages, so that they are not listed again for each one.
	listings []*listing
}

// pipeline reads the file of a run.
func (r Run) pipeline(registry *job.Registry) (*job.Pipeline, error) {
	file, err := job.Parse(r.File, []byte(r.Text), registry)
	if err != nil {
		return nil, err
	}
	p, err := file.Pipeline(r.Pipeline)
	if err == nil {
		p.Dir = r.Dir
	}
	return p, err
}

// check makes the checks that need a worker's environment, before any stage runs.
func (a *activities) check(_ context.Context, run Run) (stages []stage, err error) {
	p, err := run.pipeline(a.registry)
	if err != nil {
		return nil, refusal(err.Error())
	}
	err = p.Check(run.Hosted, func(entries []job.Entry) error {
		stages = stagesOf(run, entries)
		return cmp.Or(run.checkFiles(entries), run.checkMounted())
	})
	if err != nil {
		return nil, refusal(err.Error())
	}
	return stages, nil
}

func stagesOf(run Run, entries []job.Entry) (stages []stage) {
	for _, entry := range entries {
		s := stage{Name: entry.Name, OnFailure: len(entry.On[job.StageFailed]) > 0}
		if ask, ok := entry.Stage.(job.Ask); ok {
			s.Variable = ask.Variable()
			s.Approves = max(0, slices.IndexFunc(entries, func(e job.Entry) bool { return e.Name == ask.Approve }))
			s.Answered = run.Set[s.Variable] != ""
		}
		stages = append(stages, s)
	}
	return stages
}

// try runs a part of a stage. It sends heartbeats meanwhile, and turns an error into one that a history may hold.
func (a *activities) try(ctx context.Context, t task, memory job.Memory, do func(piece *job.Piece, name *string) error) error {
	if activity.HasHeartbeatDetails(ctx) {
		memory = job.Memory{}
		if err := activity.GetHeartbeatDetails(ctx, &memory); err != nil {
			return err
		}
	}
	p, err := t.Run.pipeline(a.registry)
	if err != nil {
		return refusal(err.Error())
	}
	piece, err := p.Piece(t.Run.Hosted, t.Stage, memory, job.Options{DryRun: t.DryRun, Stdout: a.log, Stderr: a.log})
	if err != nil {
		return refusal(err.Error())
	}
	if err := cmp.Or(t.Run.checkFiles([]job.Entry{piece.Entry}), t.Run.checkMounted()); err != nil {
		return refusal(piece.Session.Shown(err.Error()))
	}
	piece.Session.Stage.Versions = &a.versions
	piece.Session.Stage.Unattended = true
	piece.Session.Stage.Retried = t.Run.Resumed || activity.GetInfo(ctx).Attempt > 1
	stop := sendHeartbeats(ctx, piece)
	name := ""
	err = do(piece, &name)
	stop()
	if err == nil {
		return nil
	}
	activity.RecordHeartbeat(ctx, piece.Memory())
	if ctx.Err() != nil {
		return ctx.Err()
	}
	text := withoutRows(err)
	if text != err.Error() {
		text += "; " + a.record(t, piece, name, err.Error())
	}
	text = names.Abridge(piece.Session.Shown(text), longestText)
	if isTransient(err) {
		return sdk.NewApplicationError(text, transient, name)
	}
	return sdk.NewNonRetryableApplicationError(text, refused, nil, name)
}

// sendHeartbeats goes on until the function that it returns is called. A heartbeat's reply is what brings a cancellation.
func sendHeartbeats(ctx context.Context, piece *job.Piece) (stop func()) {
	stopped := make(chan struct{})
	var sender sync.WaitGroup
	sender.Go(func() {
		for ticks := time.Tick(heartbeatInterval); ; activity.RecordHeartbeat(ctx, piece.Memory()) {
			select {
			case <-ticks:
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		sender.Wait()
	}
}

// record puts a text that may hold rows in the log, and in the shared folder if there is one. It says where the text is.
func (a *activities) record(t task, piece *job.Piece, target, text string) string {
	text = piece.Session.Shown(strings.TrimSpace(fmt.Sprintf("run %s, stage %s %s", t.Run.ID, piece.Entry.Name, target)) + ":\n" + text)
	a.mutex.Lock()
	fmt.Fprintln(a.log, text)
	a.mutex.Unlock()
	if t.Run.Shared != "" {
		folder := filepath.Join(t.Run.Shared, ".schemactl", t.Run.ID)
		name := fmt.Sprintf("%d-%.8x.txt", t.Stage+1, sha256.Sum256([]byte(target)))
		if os.MkdirAll(folder, 0o750) == nil && os.WriteFile(filepath.Join(folder, name), []byte(text+"\n"), 0o640) == nil {
			return "the details are in " + folder
		}
	}
	return "the details are in the workers' logs, under run " + t.Run.ID
}

func digestOfInputs(ctx context.Context, piece *job.Piece) (string, error) {
	inputs, err := piece.Inputs(ctx)
	if err != nil {
		return "", rowless{err}
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, inputs))), nil // maps are printed in order
}

// list finds the targets of a stage, and the versions of its files.
func (a *activities) list(ctx context.Context, t task) (f fleet, err error) {
	err = a.try(ctx, t, job.Memory{}, func(piece *job.Piece, _ *string) (err error) {
		f = fleet{Targets: []string{""}, Waves: []int{1}, Parallel: 1}
		if f.Inputs, err = digestOfInputs(ctx, piece); err != nil {
			return err
		}
		targeted, ok := piece.Entry.Stage.(request.Targeted)
		if !ok || !targeted.Where().IsSeveral() {
			return nil
		}
		found, err := a.listingOf(ctx, t, piece, true)
		if err != nil {
			return err
		}
		settings := targeted.Where().Fleet
		if t.DryRun { // it changes nothing, and so has no reason to stop
			settings = request.Fleet{Parallel: settings.Parallel}
		}
		f.Targets = found.ids
		f.Waves = settings.WaveSizes(len(found.ids))
		f.AskBetweenWaves = settings.AskBetweenWaves
		f.Parallel = cmp.Or(settings.Parallel, defaultParallel)
		f.MaxFailures = min(settings.FailureLimit(), mostTargets)
		return nil
	})
	return f, err
}

// ask returns the stage's question, or nil if the run has an answer that will do. An approval's is always returned.
func (a *activities) ask(ctx context.Context, t task) (question *Question, err error) {
	err = a.try(ctx, t, job.Memory{}, func(piece *job.Piece, _ *string) error {
		if ask := piece.Entry.Stage.(job.Ask); ask.Approve != "" {
			question = &Question{Name: ask.Variable(), Prompt: piece.Session.Shown(cmp.Or(ask.Prompt, "Go ahead with "+ask.Approve+"?"))}
			return nil
		}
		err := piece.Run(ctx)
		if q, waits := errors.AsType[*job.Question](err); waits {
			question = &Question{Name: q.Name, Prompt: q.Prompt, Options: q.Options, Problem: q.Problem}
			return nil
		}
		return err
	})
	return question, err
}

// act runs a stage's actions.
func (a *activities) act(ctx context.Context, todo actions) error {
	return a.try(ctx, todo.Task, job.Memory{Events: todo.Events}, func(piece *job.Piece, _ *string) error {
		if todo.Failure != "" {
			return piece.HandleFailure(ctx, errors.New(todo.Failure))
		}
		return piece.HandleEvents(ctx)
	})
}
