package command

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
)

type commandGroup struct {
	heading  string
	commands []string
}

// commandGroups sort the commands by purpose, with the usual ones first.
func commandGroups() []commandGroup {
	return []commandGroup{
		{"Load and export rows", []string{"load", "export", "validate", "compare", "undo"}},
		{"Change a schema", []string{"diff", "sync", "apply"}},
		{"Describe a schema", []string{"inspect", "infer", "docs", "diagram"}},
		{"Automate", []string{"run", "environments"}},
	}
}

// groupCommands makes the help list the commands by purpose. Cobra's own groups would be sorted by name.
func groupCommands(root *cobra.Command) {
	usual := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		if cmd != root {
			return usual(cmd)
		}
		_, err := fmt.Fprintf(cmd.OutOrStderr(), "Usage:\n  schemactl COMMAND [flags]\n\nExamples:\n%s\n%s\n%s\n",
			root.Example, listCommands(root), `"schemactl COMMAND --help" describes a command and its flags.`)
		return err
	})
}

// listCommands puts the commands of no group last, so that a new one is never missing.
func listCommands(root *cobra.Command) string {
	others := slices.Clone(root.Commands())
	line := func(cmd *cobra.Command) string { return fmt.Sprintf("  %-13s %s\n", cmd.Name(), cmd.Short) }
	text := ""
	for _, g := range commandGroups() {
		text += "\n" + g.heading + ":\n"
		for _, name := range g.commands {
			if at := slices.IndexFunc(others, func(cmd *cobra.Command) bool { return cmd.Name() == name }); at >= 0 {
				text += line(others[at])
				others = slices.Delete(others, at, at+1)
			}
		}
	}
	text += "\nOther commands:\n"
	for _, cmd := range others {
		if !cmd.Hidden {
			text += line(cmd)
		}
	}
	return text
}
