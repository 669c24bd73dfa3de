package command

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/request"
)

type environmentFlag struct {
	Env string `group:"run" help:"Take the settings that no flag or argument gives from the environment <NAME> in schemactl.yaml."`
}

func (a *App) readEnvironments() (*job.Environments, error) {
	file, err := job.ReadEnvironments(job.EnvironmentsFile, a.registry())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s in this folder", job.EnvironmentsFile)
	}
	return file, err
}

// preset is the settings that an environment has for a command.
type preset struct {
	options []settings.Option
	source  request.Source
	// listsTargets is set if it gives targets by other means than the argument.
	listsTargets bool
}

func (a *App) readPreset(name string, prototype request.Operation) (*preset, error) {
	if name == "" {
		return &preset{}, nil
	}
	file, err := a.readEnvironments()
	if err != nil {
		return nil, err
	}
	filled, err := file.Request(name, prototype)
	if err != nil {
		return nil, err
	}
	p := &preset{options: settings.Options(filled)}
	if reader, ok := filled.(interface{ From() request.Source }); ok {
		p.source = reader.From()
	}
	if files, ok := p.source.(request.Files); ok {
		p.options = append(p.options, settings.Options(files)...)
	}
	if targeted, ok := filled.(request.Targeted); ok {
		p.listsTargets = targeted.Where().ListsTargets()
	}
	return p, nil
}

// gives reports whether an argument can be left out.
func (p *preset) gives(argument settings.Option) bool {
	switch files, areFiles := p.source.(request.Files); {
	case argument.Argument == sourceArgument:
		return len(files.Path) > 0 || p.source != nil && !areFiles
	case argument.Name == "target" && p.listsTargets:
		return true
	default:
		return slices.ContainsFunc(p.options, func(o settings.Option) bool { return o.Argument == argument.Argument && o.IsSet() })
	}
}

// fill sets what the command line has not. The options are those of the command, in the order of the preset's own.
func (p *preset) fill(cmd *cobra.Command, options []settings.Option) {
	// Targets that are named in any way take the place of the environment's, however those are named.
	naming := []string{"target", "targets", "targets_from", "targets_query", "target_template"}
	named := slices.ContainsFunc(options, func(o settings.Option) bool { return slices.Contains(naming[:3], o.Name) && o.IsSet() })
	for i, given := range p.options {
		option := options[i]
		if !option.IsSet() && !cmd.Flags().Changed(option.Flag) && (!named || !slices.Contains(naming, option.Name)) {
			option.CopyFrom(given)
		}
	}
}

func (a *App) environmentsCommand() *cobra.Command {
	var flags struct {
		JSONSchema bool `flag:"json-schema" help:"Print the JSON Schema of schemactl.yaml, for an editor."`
	}
	cmd := &cobra.Command{
		Use:   "environments",
		Short: "Check schemactl.yaml, and list its environments",
		Long: `An environment is a source, a target and the commands' own options, under a name in the
schemactl.yaml of the current folder. A command reads it only with --env NAME, and flags win.

  version: 1
  environments:
    production:
      source: schema/
      target: env:DATABASE_URL
      exclude: [audit_*]
      diff: {format: markdown}`,
		Example: "  schemactl environments\n  schemactl diff --env production",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			if flags.JSONSchema {
				return a.printSchema(a.registry().EnvironmentsSchema())
			}
			file, err := a.readEnvironments()
			if err != nil {
				return err
			}
			for _, name := range file.Names() {
				fmt.Fprintln(a.Stdout, names.Printable(name))
			}
			return nil
		},
	}
	addFlags(cmd, settings.Options(&flags))
	return cmd
}
