package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/request"
	schemasync "github.com/schemactl/schemactl/sync"
)

// work runs a stage on one target.
func (a *activities) work(ctx context.Context, t task, on target) (o outcome, err error) {
	err = a.try(ctx, t, job.Memory{}, func(piece *job.Piece, name *string) error {
		if err := a.aim(ctx, t, piece, on, name); err != nil {
			return err
		}
		inputs, err := digestOfInputs(ctx, piece)
		if err != nil {
			return err
		}
		if inputs != t.Inputs {
			return rowless{errors.New("the stage's files have changed since it began, or are not the same on every worker")}
		}
		err = piece.Run(ctx)
		if errors.Is(err, schemasync.ErrNotApproved) && piece.Session.Stage.Retried && changesNothing(ctx, piece) {
			err = nil // an earlier try has committed the approved plan
		}
		var report strings.Builder
		if len(piece.Session.Report.Loads) == 0 || piece.Session.Report.Loads[0].Result == nil {
			_ = piece.Session.Report.Print(request.Console{Out: &report, Err: &report}) // it writes to memory
		}
		if err != nil {
			return withReport(err, report.String())
		}
		o = summarize(&piece.Session.Report)
		if report.Len() > 0 {
			o.Text += "; " + a.record(t, piece, *name, report.String())
		}
		o.Text = names.Abridge(piece.Session.Shown(o.Text), longestText)
		o.Target = *name
		o.Events = piece.Memory().Events
		if len(o.Events) > mostEvents {
			return rowless{errTooManyEvents}
		}
		return nil
	})
	return o, err
}

func withReport(err error, report string) error {
	if report == "" {
		return err
	}
	return fmt.Errorf("%s%w", report, err)
}

// aim narrows a piece to a target, and to the plan that was approved for it.
func (a *activities) aim(ctx context.Context, t task, piece *job.Piece, on target, name *string) (err error) {
	targeted, ok := piece.Entry.Stage.(request.Targeted)
	if !ok {
		return nil
	}
	s := piece.Session
	var place location.Place
	if on.ID == "" {
		place, err = s.Parse(targeted.Where().Target, location.Options{})
	} else {
		place, err = a.placeOf(ctx, t, piece, on.ID)
	}
	if err != nil {
		return rowless{err}
	}
	s.Run.Uses(place.Name)
	s.Stage.Target = &place
	*name = s.Shown(place.String())
	if on.Approved != "" {
		s.Stage.Approved = map[string]string{s.TargetID(place): on.Approved}
	}
	return nil
}

// changesNothing makes a dry run, whose report replaces the piece's.
func changesNothing(ctx context.Context, piece *job.Piece) bool {
	piece.Session.Report = request.Report{}
	piece.Session.DryRun = true
	if err := piece.Run(ctx); err != nil {
		return false
	}
	return !slices.ContainsFunc(piece.Session.Report.Loads, func(t request.TargetResult) bool { return t.Result.Changed() })
}

// summarize keeps the changes of schema and the counts of rows.
func summarize(report *request.Report) outcome {
	o := outcome{Text: "done"}
	if len(report.Loads) == 0 {
		return o
	}
	var plan *schemasync.Plan
	if planned, ok := report.Loads[0].Output.(*request.Planned); ok {
		plan = planned.Plan
	}
	if result := report.Loads[0].Result; result != nil {
		plan = result.Plan
		o.Digest = result.Digest
		for _, table := range result.Tables {
			o.Inserted += table.Inserted
			o.Updated += table.Updated
			o.Deleted += table.Deleted
		}
	}
	if plan == nil {
		return o
	}
	var lines []string
	for _, change := range plan.Changes {
		lines = append(lines, change.String())
	}
	o.Text = cmp.Or(strings.Join(lines, "\n"), "no change of schema")
	return o
}
