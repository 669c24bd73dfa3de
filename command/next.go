package command

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/location"
)

// headerFlag has values that may be keys.
const headerFlag = "--http-header"

const quotedText = `"(?:[^"\\\n]|\\.)*"`

// remedy matches the advice that needs no choice from the user. It also matches quoted text, which is the user's own, to pass over it.
var remedy = regexp.MustCompile(quotedText + `|\bpass (--(?:exclude|convert|type|orphans|null)) (` + quotedText + `|[^\s;]*[^\s;,.:])`)

// nextCommand returns the command line with every remedy that a refusal names, or "" if it names none.
func nextCommand(args []string, refusal string) string {
	var added [][2]string
	for _, match := range remedy.FindAllStringSubmatch(refusal, -1) {
		flag := [2]string{match[1], match[2]}
		if plain, err := strconv.Unquote(flag[1]); err == nil {
			flag[1] = plain
		}
		if flag[0] != "" && !slices.Contains(added, flag) {
			added = append(added, flag)
		}
	}
	if len(added) == 0 {
		return ""
	}
	words := []string{"schemactl"}
	for i, arg := range args {
		if name, _, hasValue := strings.Cut(arg, "="); hasValue && (name == headerFlag || i > 0 && args[i-1] == headerFlag) {
			arg = name + "=xxxxx"
		}
		words = append(words, location.Redact(arg))
	}
	for _, flag := range added {
		words = append(words, flag[:]...)
	}
	return shellLine(words)
}

var plainWord = regexp.MustCompile(`^[\pL\pN_.,=/:+@%-]+$`)

// shellLine quotes the words that a shell would otherwise change.
func shellLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
