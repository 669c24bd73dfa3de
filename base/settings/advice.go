package settings

import (
	"regexp"
	"slices"
	"strings"
)

const quotedText = `"(?:[^"\\\n]|\\.)*"`

var (
	// flagOrQuote also matches quoted text, which is the user's own, in order to pass over it.
	flagOrQuote = regexp.MustCompile(quotedText + "|`[^`\n]*`" + `|(?:^|[\s(])--([a-z][a-z0-9-]*)`)
	nextWord    = regexp.MustCompile(`^ (` + quotedText + `|'[^'\n]*'|[^\s;()]*[^\s;(),.:])`)
	// notProse matches the words that can only be a value.
	notProse = regexp.MustCompile(`["'=*._/0-9A-Z]|^(none|tab)$`)
)

// Respell words the advice in a message for a file of settings. Messages name an
// option by its flag: `--mode mirror` becomes `mode: mirror`. The first of the
// options that has the flag decides, and other flags stay as they are.
func Respell(message string, options []Option) string {
	var out strings.Builder
	for {
		match := flagOrQuote.FindStringSubmatchIndex(message)
		if match == nil {
			return out.String() + message
		}
		start := match[2]
		end := match[1]
		at := slices.IndexFunc(options, func(o Option) bool { return start >= 0 && o.Flag == message[start:end] })
		if at < 0 {
			out.WriteString(message[:end])
			message = message[end:]
			continue
		}
		out.WriteString(message[:start-len("--")])
		message = message[end:]
		value := options[at].valueAtStartOf(message)
		if value != "" {
			message = message[len(" ")+len(value):]
		}
		out.WriteString("`" + options[at].asSetting(value) + "`")
	}
}

// valueAtStartOf returns the word that follows a flag, if it is the flag's value.
func (o Option) valueAtStartOf(text string) string {
	match := nextWord.FindStringSubmatch(text)
	if match == nil || o.IsSwitch() {
		return ""
	}
	word := match[1]
	// An option with no enum lists its usual values at the end of its help.
	_, usual, _ := strings.Cut(o.Help, ": ")
	known := slices.Concat(o.Enum, strings.FieldsFunc(strings.ReplaceAll(usual, " or ", " "), isSeparator))
	if notProse.MatchString(word) || slices.Contains(known, word) {
		return word
	}
	return ""
}

func isSeparator(r rune) bool { return r == ' ' || r == ',' || r == '.' }

// asSetting is the option as a file has it.
func (o Option) asSetting(value string) string {
	name, item, isPair := strings.Cut(value, "=")
	switch {
	case o.IsSwitch():
		return o.Name + ": true"
	case value == "":
		return o.Name
	case isPair && takesMapping(o.kind()) && !strings.ContainsAny(value, `"'`):
		if strings.Contains(item, ",") {
			item = "[" + item + "]"
		}
		return o.Name + ": {" + name + ": " + item + "}"
	default:
		return o.Name + ": " + value
	}
}
