package command

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/base/settings"
)

// sourceArgument takes all the arguments that the others leave.
const sourceArgument = "SOURCE"

var (
	errMissingArgument = errors.New("an argument is missing")
	errExtraArgument   = errors.New("there are too many arguments")
)

func usageError(cmd *cobra.Command, err error) error {
	//nolint:staticcheck // it is shown as it is
	return fmt.Errorf("%w\nUsage: %s\nSee '%s --help'.", err, cmd.UseLine(), cmd.CommandPath())
}

// arguments accepts from least to most arguments, and otherwise shows the usage.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errMissingArgument)
		case len(args) > most:
			return usageError(cmd, errExtraArgument)
		default:
			return nil
		}
	}
}

// argumentsOf returns the options that arguments give, in their order.
func argumentsOf(options []settings.Option) []settings.Option {
	return slices.DeleteFunc(slices.Clone(options), func(o settings.Option) bool { return o.Argument == "" })
}

// assignArguments sets the options that no flag has set, and returns the sources. Where
// arguments are too few, the last ones that are in brackets, or that the preset gives, are left out.
func assignArguments(cmd *cobra.Command, options []settings.Option, args []string, listsTargets bool, preset *preset) ([]string, error) {
	open := slices.DeleteFunc(argumentsOf(options), func(o settings.Option) bool { return o.IsSet() || o.Name == "target" && listsTargets })
	for i := len(open) - 1; i >= 0 && len(args) < len(open); i-- {
		if strings.HasPrefix(open[i].Argument, "[") || preset.gives(open[i]) {
			open = slices.Delete(open, i, i+1)
		}
	}
	if len(args) < len(open) {
		return nil, usageError(cmd, errMissingArgument)
	}
	var sources []string
	if len(open) > 0 && open[0].Argument == sourceArgument {
		open = open[1:]
		sources = args[:len(args)-len(open)]
		args = args[len(sources):]
	}
	if len(args) > len(open) {
		return nil, usageError(cmd, errExtraArgument)
	}
	for i, option := range open {
		// With two arguments and no other target, the second has always been the target.
		if option.Flag != "" && (len(sources) > 1 || preset.gives(option)) && looksLikeLastMatch(sources, args[i]) {
			return nil, fmt.Errorf("%s looks like one more of the sources, as when the shell has expanded a glob and no target follows; "+
				"name the target, or if this is it write --%s %[1]s", args[i], option.Flag)
		}
		if err := option.Set(args[i]); err != nil {
			return nil, fmt.Errorf("%s %w", option.Argument, err)
		}
	}
	return sources, nil
}

// looksLikeLastMatch reports whether a file exists, and follows the sources as the last match of a glob would.
func looksLikeLastMatch(sources []string, last string) bool {
	if _, err := os.Stat(last); err != nil || len(sources) == 0 {
		return false
	}
	previous := sources[len(sources)-1]
	sameFolder := filepath.Dir(previous) == filepath.Dir(last)
	return filepath.Ext(previous) == filepath.Ext(last) && (sameFolder || filepath.Base(previous) == filepath.Base(last))
}
