package command

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/request"
)

type runFlags struct {
	Options job.Options `options:"run"`

	Yes        bool `flag:"yes,y" help:"Do not ask before a stage alters or deletes anything. It answers no ask stage."`
	Check      bool `help:"Check the file, and run nothing."`
	List       bool `help:"List the file's pipelines and their stages."`
	JSONSchema bool `flag:"json-schema" help:"Print the JSON Schema of pipeline files, for an editor."`
}

func (a *App) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run FILE [NAME]",
		Short: "Run a pipeline from a YAML file",
		Long: `Run checks the whole file, then runs the stages of the pipeline NAME, or of its only one.
Every other command is a stage, with its flags as settings, and so are fetch, command and ask.
Paths start in the file's folder.

Progress is saved after each stage, under .schemactl beside the file, and --resume goes on
from there unless the inputs have changed. A question is asked on a terminal and answered
with --set elsewhere; without an answer the run pauses with exit code 4.

  version: 1
  pipelines:
    orders:
      stages:
        - load:
            source: {files: {path: "incoming/*.csv", table: orders}}
            target: shop.sqlite
            tables:
              orders:
                - trim
                - filter: status != "void"
          on:
            file_read: {move: done/}`,
		Example: `  schemactl run pipelines.yaml nightly --set region=north
  schemactl run pipelines.yaml nightly --resume --set approve=yes
  schemactl run pipelines.yaml nightly --dry-run
  schemactl run pipelines.yaml --check
  schemactl run --json-schema > pipelines.schema.json`,
		Args: arguments(0, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.refuseUnused(cmd); err != nil {
				return err
			}
			if f.JSONSchema {
				return a.printSchema(a.registry().JSONSchema())
			}
			if err := arguments(1, 2)(cmd, args); err != nil {
				return err
			}
			return a.run(cmd.Context(), args[0], append(args, "")[1], &f)
		},
		ValidArgsFunction: a.completeRun,
	}
	addFlags(cmd, append(settings.Options(&f), settings.Options(&a.jsonFlag)...))
	return cmd
}

// refuseUnused refuses the flags of a run where nothing is to be run.
func (f *runFlags) refuseUnused(cmd *cobra.Command) error {
	for _, instead := range []string{"check", "list", "json-schema"} {
		for _, option := range settings.Options(f) {
			// A list comes with a check, so those two agree.
			agrees := option.Flag == instead || instead != "json-schema" && (option.Flag == "check" || option.Flag == "list")
			if cmd.Flags().Changed(instead) && option.IsSet() && !agrees {
				return fmt.Errorf("--%s runs nothing, so it cannot go with --%s", instead, option.Flag)
			}
		}
	}
	return nil
}

func (a *App) completeRun(_ *cobra.Command, args []string, _ string) (choices []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		return []string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
	}
	if file, err := job.ReadFile(args[0], a.registry()); err == nil && len(args) == 1 {
		for _, p := range file.Pipelines {
			choices = append(choices, cobra.CompletionWithDesc(p.Name, p.Label))
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

func (a *App) printSchema(text []byte, err error) error {
	if err == nil {
		_, err = a.Stdout.Write(text)
	}
	return err
}

func (a *App) run(ctx context.Context, path, name string, f *runFlags) error {
	file, err := job.ReadFile(path, a.registry())
	if _, placed := errors.AsType[job.Problem](err); placed && f.Check {
		return &request.Found{Problems: err}
	}
	if err != nil {
		return err
	}
	p, err := file.Pipeline(name)
	switch {
	case err != nil && (name != "" || !f.Check && !f.List):
		return err
	case f.Check || f.List:
		return a.describeFile(file, f.List)
	}
	view := &runView{App: a, bar: a.newProgress(), dryRun: f.Options.DryRun}
	options := f.Options
	options.Report = view.stage
	options.Progress = view.bar.report
	options.Stdout = a.Stdout
	options.Stderr = a.Stderr
	if a.JSON {
		options.Stdout = a.Stderr
	}
	if a.interactive() {
		options.Prompt = view.prompt
		if !f.Yes {
			options.Confirm = view.confirmStage
		}
	}
	result, err := p.Run(ctx, options)
	view.bar.clear()
	if result == nil {
		return err
	}
	return view.end(ctx, result, err, resumeLine(path, name, options))
}

func (a *App) describeFile(file *job.File, list bool) error {
	type described struct {
		Name   string      `json:"name"`
		Label  string      `json:"label,omitempty"`
		Stages []described `json:"stages,omitempty"`
	}
	var pipelines []described
	for _, p := range file.Pipelines {
		var stages []described
		for _, entry := range p.Stages {
			stages = append(stages, described{Name: entry.Name, Label: entry.Label})
		}
		pipelines = append(pipelines, described{p.Name, p.Label, stages})
	}
	if a.JSON {
		return a.writeJSON(map[string][]described{"pipelines": pipelines})
	}
	if !list {
		_, err := fmt.Fprintf(a.Stdout, "%s: no problems in %s.\n", names.Printable(file.Path), names.Count(len(pipelines), "pipeline"))
		return err
	}
	table := tabwriter.NewWriter(a.Stdout, 0, 0, 3, ' ', 0)
	for _, p := range pipelines {
		fmt.Fprintf(table, "%s\t%s\n", names.Printable(p.Name), names.Printable(p.Label))
		for _, stage := range p.Stages {
			fmt.Fprintf(table, "  %s\t%s\n", names.Printable(stage.Name), names.Printable(stage.Label))
		}
	}
	return table.Flush()
}

// resumeLine is the command that goes on with a run.
func resumeLine(path, name string, options job.Options) string {
	words := []string{"schemactl", "run", path}
	if name != "" {
		words = append(words, name)
	}
	if options.Only != "" {
		words = append(words, "--stage", options.Only)
	}
	if options.State != "" {
		words = append(words, "--state", options.State)
	}
	return shellLine(append(words, "--resume"))
}
