package command

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/job"
)

type runFlags struct {
	job.Options
	set, keys                    []string
	mode                         string
	check, list, jsonSchema, yes bool
}

func (a *App) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run FILE [NAME]",
		Short: "Run a pipeline from a YAML file",
		Long: `Run checks the whole file, then runs the stages of the pipeline NAME, or of its only one:
fetch, load, export, docs, command and ask. Paths start in the file's folder.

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
  schemactl run pipelines.yaml --check
  schemactl run --json-schema > pipelines.schema.json`,
		Args: arguments(0, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.jsonSchema {
				return a.printJSONSchema()
			}
			if err := arguments(1, 2)(cmd, args); err != nil {
				return err
			}
			if cmd.Flags().Changed("mode") {
				f.Mode = dialect.Mode(f.mode)
			}
			return a.run(cmd.Context(), args[0], append(args, "")[1], &f)
		},
		ValidArgsFunction: a.completeRun,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.set, "set", nil, "set a variable or answer a question, as `NAME=VALUE` (repeatable)")
	flags.BoolVar(&f.Resume, "resume", false, "go on from where the last run stopped")
	flags.BoolVar(&f.Restart, "restart", false, "load from the first row even if a commit_every load is part of the way")
	flags.StringVar(&f.Only, "stage", "", "run only the stage `NAME`")
	flags.StringVar(&f.State, "state", "", "keep the run's progress in this `FILE`")
	choiceFlag(cmd, &f.mode, "mode", "in place of each load's own mode", "upsert", "append", "skip", "mirror")
	flags.Lookup("mode").DefValue = ""
	flags.StringArrayVar(&f.keys, "key", nil, keyUsage)
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask before a load alters or deletes anything; it answers no ask stage")
	flags.BoolVar(&f.check, "check", false, "check the file, and run nothing")
	flags.BoolVar(&f.list, "list", false, "list the file's pipelines and their stages")
	flags.BoolVar(&f.jsonSchema, "json-schema", false, "print the JSON Schema of pipeline files, for an editor")
	a.registerJSONFlag(cmd)
	return cmd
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

func (a *App) printJSONSchema() error {
	text, err := a.registry().JSONSchema()
	if err == nil {
		_, err = a.Stdout.Write(text)
	}
	return err
}

func (a *App) run(ctx context.Context, path, name string, f *runFlags) error {
	file, err := job.ReadFile(path, a.registry())
	if _, placed := errors.AsType[job.Problem](err); placed && f.check {
		return found{err}
	} else if err != nil {
		return err
	}
	p, err := file.Pipeline(name)
	switch {
	case err != nil && (name != "" || !f.check && !f.list):
		return err
	case f.check || f.list:
		return a.describeFile(file, f.list)
	}
	if f.Keys, err = parseKeys(f.keys); err != nil {
		return err
	}
	f.Set = map[string]string{}
	for _, text := range f.set {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return fmt.Errorf("--set takes name=value, not %q", text)
		}
		f.Set[name] = value
	}
	view := &runView{App: a, bar: a.newProgress()}
	f.Report, f.Progress, f.Stdout, f.Stderr = view.stage, view.bar.report, a.Stdout, a.Stderr
	if a.json {
		f.Stdout = a.Stderr
	}
	if a.interactive() {
		f.Prompt = view.prompt
		if !f.yes {
			f.Confirm = view.confirmLoad
		}
	}
	result, err := p.Run(ctx, f.Options)
	view.bar.clear()
	if result == nil {
		return err
	}
	return view.end(ctx, result, err, resumeLine(path, name, f))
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
	if a.json {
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
func resumeLine(path, name string, f *runFlags) string {
	words := []string{"schemactl", "run", path}
	if name != "" {
		words = append(words, name)
	}
	if f.Only != "" {
		words = append(words, "--stage", f.Only)
	}
	if f.State != "" {
		words = append(words, "--state", f.State)
	}
	for i, word := range words {
		if strings.ContainsAny(word, " '\"$`&;|<>()*?[]#~!") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ") + " --resume"
}
