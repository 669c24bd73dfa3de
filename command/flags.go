package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schemactl/schemactl/base/settings"
)

// groupKey is the annotation that holds a flag's group.
const groupKey = "group"

type group struct{ name, heading string }

// groups are the headings of the help, in order.
func groups() []group {
	return []group{
		{"run", "The run"},
		{"output", "Output"},
		{"diagram", "Diagrams"},
		{"schema", "The schema"},
		{"rows", "Rows"},
		{"bad rows", "Bad rows"},
		{"tables", "Choosing tables"},
		{"masks", "Masking"},
		{"targets", "Targets"},
		{"source", "The source"},
		{"layout", "Reading sheets"},
		{"text", "Reading text files"},
		{"values", "Reading values"},
	}
}

// flagValue is an option as a flag's value.
type flagValue struct{ option settings.Option }

func (flagValue) String() string { return "" }

func (f flagValue) Type() string {
	if f.option.IsSwitch() {
		return "bool"
	}
	return f.option.ValueName()
}

func (f flagValue) Set(text string) error {
	if err := f.option.Set(text); err != nil {
		return fmt.Errorf("it %w", err)
	}
	return nil
}

// addFlags gives the command a flag for each option that has one.
func addFlags(cmd *cobra.Command, options []settings.Option) {
	cmd.Flags().SortFlags = false
	for _, option := range options {
		if option.Flag == "" {
			continue
		}
		flag := cmd.Flags().VarPF(flagValue{option}, option.Flag, option.Short, usageOf(option))
		flag.Annotations = map[string][]string{groupKey: {option.Group}}
		if option.IsSwitch() {
			flag.NoOptDefVal = "true"
		}
		if len(option.Enum) > 0 {
			complete := cobra.FixedCompletions(option.Enum, cobra.ShellCompDirectiveNoFileComp)
			_ = cmd.RegisterFlagCompletionFunc(option.Flag, complete) // the flag exists
		}
	}
	cmd.SetUsageFunc(printUsage)
}

func usageOf(option settings.Option) string {
	usage := strings.ReplaceAll(option.Help, "`", "") // pflag would take a word in backquotes for the value's name
	if len(option.Enum) > 0 {
		usage += " One of " + strings.Join(option.Enum, ", ") + "."
	}
	if option.IsRepeatable() {
		usage += " Repeatable."
	}
	return usage
}

// checkNeeds refuses a flag that would do nothing, since another that it needs is missing.
func checkNeeds(cmd *cobra.Command, options []settings.Option) error {
	var problems []error
	for _, option := range options {
		at := slices.IndexFunc(options, func(other settings.Option) bool { return other.Name == option.Needs })
		if at < 0 || !cmd.Flags().Changed(option.Flag) || options[at].IsSet() {
			continue
		}
		needed := "--" + options[at].Flag
		if !options[at].IsSwitch() {
			needed += " " + options[at].ValueName()
		}
		problems = append(problems, fmt.Errorf("--%s needs %s, and does nothing without it", option.Flag, needed))
	}
	return errors.Join(problems...)
}

const helpWidth = 120

// printUsage lists the flags by group. Those of no known group go with the first.
func printUsage(cmd *cobra.Command) error {
	all := groups()
	sets := make([]pflag.FlagSet, len(all))
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		at := slices.IndexFunc(all, func(g group) bool { return slices.Contains(flag.Annotations[groupKey], g.name) })
		sets[max(at, 0)].AddFlag(flag)
	})
	text := "Usage:\n  " + cmd.UseLine() + "\n\nExamples:\n" + cmd.Example + "\n"
	for i := range sets {
		if sets[i].HasFlags() {
			text += "\n" + all[i].heading + ":\n" + sets[i].FlagUsagesWrapped(helpWidth)
		}
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text)
	return err
}
