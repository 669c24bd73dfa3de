package command

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/request"
	schemasync "github.com/schemactl/schemactl/sync"
)

// jsonFlag and yesFlag are about the terminal, and so belong to no request.
type (
	jsonFlag struct {
		JSON bool `group:"run" help:"Print the result, or the errors, as JSON."`
	}
	yesFlag struct {
		Yes bool `flag:"yes,y" group:"run" help:"Do not ask before altering or deleting anything."`
	}
)

// operationCommand derives a command from the declaration of a request.
func (a *App) operationCommand(prototype request.Operation) *cobra.Command {
	described := prototype.Describe()
	// A pointer to a request is a request too, and its settings can be set.
	operation := reflect.New(reflect.TypeOf(prototype)).Interface().(request.Operation)
	options := settings.Options(operation)
	files := new(request.Files)
	reader, hasSource := operation.(interface{ SetSource(request.Source) })
	if hasSource {
		options = append(options, settings.Options(files)...)
	}
	var confirmation yesFlag
	if described.Effect == request.ChangesTarget {
		options = append(options, settings.Options(&confirmation)...)
	}
	var environment environmentFlag
	options = slices.Concat(options, settings.Options(&a.jsonFlag), settings.Options(&environment))

	cmd := &cobra.Command{Use: described.Name, Short: described.Summary, Long: described.Details, Args: cobra.ArbitraryArgs}
	for _, argument := range argumentsOf(options) {
		cmd.Use += " " + argument.Argument
	}
	prefix := "  schemactl " + described.Name + " "
	cmd.Example = prefix + strings.Join(described.Examples, "\n"+prefix)
	addFlags(cmd, options)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		preset, err := a.readPreset(environment.Env, prototype)
		if err != nil {
			return err
		}
		targeted, hasTarget := operation.(request.Targeted)
		listsTargets := hasTarget && targeted.Where().ListsTargets()
		if files.Path, err = assignArguments(cmd, options, args, listsTargets, preset); err != nil {
			return err
		}
		preset.fill(cmd, options)
		if hasSource && len(files.Path) > 0 { // or else the environment has a source of another kind
			reader.SetSource(*files)
		}
		if err := a.chooseJSON(operation, environment.Env != "" && !cmd.Flags().Changed("format")); err != nil {
			return err
		}
		if incomplete, ok := operation.(interface{ Complete() error }); ok {
			if err := incomplete.Complete(); err != nil {
				return err
			}
		}
		if err := errors.Join(checkNeeds(cmd, options), operation.Validate()); err != nil {
			return err
		}
		return a.runOperation(cmd.Context(), operation, !confirmation.Yes)
	}
	return cmd
}

// chooseJSON reconciles --json with an operation's own way to choose what it prints.
func (a *App) chooseJSON(operation request.Operation, fromEnvironment bool) error {
	printer, ok := operation.(interface{ PrintedFormat() string })
	if !ok {
		return nil
	}
	format := printer.PrintedFormat()
	if a.JSON && format != "" && format != "json" && !fromEnvironment {
		return fmt.Errorf("--json cannot go with the format %s; choose one", format)
	}
	_, isDiff := operation.(*request.Diff)
	a.JSON = a.JSON || isDiff && format == "json" // its errors are JSON too
	return nil
}

// runOperation runs a request with progress and the confirmation, and prints its report.
func (a *App) runOperation(ctx context.Context, operation request.Operation, mayAsk bool) error {
	bar := a.newProgress()
	session := &request.Session{Steps: a.registry().Steps, Stdin: a.Stdin}
	// Several targets are worked on at once, and the terminal takes one thing at a time.
	var terminal sync.Mutex
	session.Progress = func(progress schemasync.Progress) {
		terminal.Lock()
		defer terminal.Unlock()
		bar.report(progress)
	}
	if a.interactive() {
		session.Ask = func(ctx context.Context, _, prompt string) (bool, error) {
			bar.clear()
			return a.askYes(ctx, prompt)
		}
	}
	if mayAsk && a.interactive() {
		session.Confirm = func(ctx context.Context, preview request.TargetResult) error {
			terminal.Lock()
			defer terminal.Unlock()
			bar.clear()
			return a.confirm(ctx, preview, nil)
		}
	}
	err := operation.Run(ctx, session)
	bar.clear()
	if targeted, ok := operation.(request.Targeted); ok && targeted.Where().IsSeveral() && len(session.Report.Loads) > 0 {
		return a.endRollout(ctx, &session.Report, err)
	}
	effect := operation.Describe().Effect
	if targets := session.Report.Loads; effect == request.ChangesTarget && len(targets) == 1 {
		a.target = targets[0].Target
	}
	printErr := a.printReport(&session.Report, err)
	if printErr != nil && err == nil && effect != request.Reports {
		// The work is done, so the exit code must not say that it was not.
		fmt.Fprintln(a.Stderr, "done, but the result could not be printed:", printErr)
		return nil
	}
	if printErr != nil {
		return printErr
	}
	return err
}

// endRollout prints the outcomes of several targets, of which some may have failed.
func (a *App) endRollout(ctx context.Context, report *request.Report, err error) error {
	code := 0
	switch _, found := errors.AsType[*request.Found](err); {
	case found:
		code = exitDifferences
		err = nil
	case err != nil && report.ChangedAny():
		code = exitPartial
	case err != nil:
		code = exitFailed
	}
	if a.JSON {
		summary := struct {
			Targets []request.TargetResult `json:"targets"`
			*jsonFailure
		}{Targets: report.Loads}
		if err != nil {
			summary.jsonFailure = a.describeError(err, code)
		}
		err = a.writeJSON(summary)
	} else {
		err = errors.Join(err, a.printReport(report, nil))
	}
	if err != nil {
		a.printError(context.WithoutCancel(ctx), err, code)
	}
	if code == exitPartial && !a.JSON {
		fmt.Fprintln(a.Stderr, "Some targets were changed. The others are as they were, unless their errors say otherwise.")
	}
	return reported{code}
}

// printReport leaves standard output to the error, if there is one to print as JSON.
func (a *App) printReport(report *request.Report, failure error) error {
	for _, aside := range report.Asides {
		fmt.Fprintln(a.Stderr, names.Printable(aside))
	}
	if !a.JSON {
		for _, note := range report.Notes {
			fmt.Fprintln(a.Stdout, names.Printable(note))
		}
	}
	if found, ok := errors.AsType[*request.Found](failure); failure != nil && (!ok || found.Problems != nil) {
		return nil //nolint:nilerr // the caller reports the failure
	}
	if !a.JSON {
		return report.Print(a.console(a.Stdout, nil))
	}
	return a.writeJSON(report.Sole())
}
