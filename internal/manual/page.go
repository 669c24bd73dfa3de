package main

import (
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"
)

var (
	indentedLines = regexp.MustCompile(`(?m)(?:^[ \t]+\S.*\n?)+`)
	markup        = regexp.MustCompile("[\\\\`*_\\[\\]<>#|~&]")
)

// writePage writes a command's man page. Cobra reads help as Markdown, while
// ours is plain text, so it is quoted first.
func writePage(w io.Writer, cmd *cobra.Command) error {
	cmd.DisableAutoGenTag = true
	cmd.Long = quote(cmd.Long)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		flag.Usage = escape(usage)
	})
	return doc.GenMan(cmd, &doc.GenManHeader{Source: "schemactl " + cmd.Root().Version, Manual: "schemactl manual"}, w)
}

// quote keeps indented lines as they are laid out, and the rest as prose.
func quote(help string) string {
	var markdown strings.Builder
	blocks := indentedLines.FindAllString(help, -1)
	for i, prose := range indentedLines.Split(help, -1) {
		markdown.WriteString(escape(prose))
		if i < len(blocks) {
			markdown.WriteString("\n```\n" + strings.TrimSuffix(blocks[i], "\n") + "\n```\n")
		}
	}
	return markdown.String()
}

func escape(text string) string { return markup.ReplaceAllString(text, `\$0`) }
