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

// assignArguments sets the options that no flag has set, and returns the sources. One in brackets may be left out.
func assignArguments(cmd *cobra.Command, options []settings.Option, args []string) (sources []string, _ error) {
	open := slices.DeleteFunc(argumentsOf(options), settings.Option.IsSet)
	if last := len(open) - 1; len(args) == last && strings.HasPrefix(open[last].Argument, "[") {
		open = open[:last]
	}
	if len(args) < len(open) {
		return nil, usageError(cmd, errMissingArgument)
	}
	if open[0].Argument == sourceArgument {
		open = open[1:]
		sources = args[:len(args)-len(open)]
		args = args[len(sources):]
	}
	if len(args) > len(open) {
		return nil, usageError(cmd, errExtraArgument)
	}
	for i, option := range open {
		if option.Flag != "" && looksLikeLastMatch(sources, args[i]) {
			return nil, fmt.Errorf("%s looks like one more of the sources, as when the shell has expanded a glob and no target follows; "+
				"name the target, or if this is it write --%s %[1]s", args[i], option.Flag)
		}
		if err := option.Set(args[i]); err != nil {
			return nil, fmt.Errorf("%s %w", option.Argument, err)
		}
	}
	return sources, nil
}

// looksLikeLastMatch reports whether a file exists, and follows several sources as the last match of a glob would.
func looksLikeLastMatch(sources []string, last string) bool {
	if _, err := os.Stat(last); err != nil || len(sources) < 2 {
		return false
	}
	previous := sources[len(sources)-1]
	sameFolder := filepath.Dir(previous) == filepath.Dir(last)
	return filepath.Ext(previous) == filepath.Ext(last) && (sameFolder || filepath.Base(previous) == filepath.Base(last))
}
