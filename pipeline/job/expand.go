package job

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/base/settings"
)

var (
	// `${1}` is left for a replacement's groups.
	reference = regexp.MustCompile(`\$\$\{|\$\{([^0-9}][^}]*)\}`)
	urlStart  = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+]*://`)
	plainWord = regexp.MustCompile(`^(true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?)$`)
)

// expand replaces the references in a text. A value stays one value: in an
// expression it becomes a literal, and within a URL it is escaped.
func expand(text, syntax string, find func(name string) (string, error)) (string, error) {
	var out strings.Builder
	var postponed error
	at := 0
	for _, match := range reference.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[at:match[0]])
		at = match[1]
		if match[2] < 0 {
			out.WriteString("${")
			continue
		}
		value, err := find(strings.TrimSpace(text[match[2]:match[3]]))
		switch {
		case errors.Is(err, settings.ErrNotYet):
			postponed = err
		case err != nil:
			return "", err
		case syntax == "expression":
			value, err = asLiteral(value, out.String())
		default:
			value, err = withinURL(value, out.String(), text[at:])
		}
		if err != nil && !errors.Is(err, settings.ErrNotYet) {
			return "", fmt.Errorf("%s: %w", text[match[0]:match[1]], err)
		}
		out.WriteString(value)
	}
	return out.String() + text[at:], postponed
}

// asLiteral spells a value for its place after some of an expression.
func asLiteral(value, before string) (string, error) {
	open := byte(0)
	for i := 0; i < len(before); i++ {
		switch c := before[i]; {
		case open == 0 && (c == '"' || c == '\'' || c == '`'):
			open = c
		case c == open:
			open = 0
		case c == '\\' && open != '`':
			i++
		}
	}
	quoted := strconv.Quote(value)
	switch inner := quoted[1 : len(quoted)-1]; {
	case open == '`':
		return "", errors.New("a variable cannot stand between backquotes")
	case open != 0:
		return strings.NewReplacer(`\\`, `\\`, `\"`, `\u0022`, `'`, `\u0027`).Replace(inner), nil
	case plainWord.MatchString(value):
		return "(" + value + ")", nil
	default:
		return quoted, nil
	}
}

// withinURL escapes a value for its part of a URL, if that is what it is in.
func withinURL(value, before, after string) (string, error) {
	start := urlStart.FindString(before)
	before = before[len(start):]
	restOfAuthority, _, _ := strings.Cut(after, "/")
	inLogin := !strings.Contains(before, "/") && strings.Contains(restOfAuthority, "@")
	switch {
	case start == "":
		return value, nil
	case inLogin && !strings.Contains(before, ":") && strings.Contains(value, ":"):
		return "", errors.New("a user's name cannot have a colon; give the password a variable of its own")
	case inLogin, strings.Contains(before, "?"):
		return escapeInURL(value), nil
	case strings.Contains(before, "/"):
		segments := strings.Split(value, "/")
		for i, segment := range segments {
			segments[i] = escapeInURL(segment)
			if segment == ".." {
				return "", errors.New("a value in a URL's path cannot have .. in it")
			}
		}
		return strings.Join(segments, "/"), nil
	case strings.ContainsAny(value, "/?#@\\{}"):
		return "", errors.New("the value is not the name of a host")
	default:
		return value, nil
	}
}

func escapeInURL(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
