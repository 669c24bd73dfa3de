package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/schemactl/schemactl/internal/names"
	"github.com/schemactl/schemactl/internal/remote"
	"github.com/schemactl/schemactl/pipeline/internal/settings"
)

// A shorter value would be found everywhere, and is no secret.
const shortestSecret = 4

var (
	// `${1}` is left for a replacement's groups.
	reference = regexp.MustCompile(`\$\$\{|\$\{([^0-9}][^}]*)\}`)
	urlStart  = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+]*://`)
	plainWord = regexp.MustCompile(`^(true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?)$`)
)

// variables fills in ${name}, ${env.NAME} and ${run.id}, and remembers what came
// from the environment so that it can be kept out of messages and saved state.
type variables struct {
	declared []string
	values   map[string]string

	mutex sync.Mutex
	// secrets holds the reference that stands for each secret text.
	secrets map[string]string
	// remotes holds the remote locations seen, with their credentials.
	remotes []remote.File
}

// postponing takes any variable as having no value yet.
func (v *variables) postponing(text, syntax string) (string, error) {
	return expand(text, syntax, func(string) (string, error) { return "", settings.ErrNotYet })
}

// checking refuses the variables that will never have a value.
func (v *variables) checking(text, syntax string) (string, error) {
	known := append([]string{"run.id", "run.date", "run.time"}, v.declared...)
	return expand(text, syntax, func(name string) (string, error) {
		if !strings.HasPrefix(name, "env.") && !slices.Contains(known, name) {
			return "", fmt.Errorf("there is no variable %q%s", name, cmp.Or(names.Hint(name, known),
				"; declare it under `variables`, ask for it first, write ${env."+name+"} for the environment's, or $${ for the text itself"))
		}
		return "", settings.ErrNotYet
	})
}

// expanding gives the values. A variable that is still to be asked for has none yet.
func (v *variables) expanding(text, syntax string) (string, error) {
	expanded, err := expand(text, syntax, func(name string) (string, error) {
		if name, ok := strings.CutPrefix(name, "env."); ok {
			return v.secret(name)
		}
		if value, ok := v.values[name]; ok {
			return value, nil
		}
		return "", settings.ErrNotYet
	})
	if err == nil && syntax == "" {
		v.noteRemote(expanded)
	}
	return expanded, err
}

func (v *variables) noteRemote(location string) {
	if name, ok := strings.CutPrefix(location, "env:"); ok {
		location = os.Getenv(name)
	}
	if file, err := remote.Parse(location, 0); err == nil {
		v.mutex.Lock()
		defer v.mutex.Unlock()
		if !slices.Contains(v.remotes, file) {
			v.remotes = append(v.remotes, file)
		}
	}
}

func (v *variables) secret(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if len(value) >= shortestSecret {
		v.secrets[value] = "${env." + name + "}"
	}
	return value, nil
}

// hide replaces each value from the environment with the reference to it.
func (v *variables) hide(text string) string {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(v.secrets), func(a, b string) int { return len(b) - len(a) }) {
		quoted := strconv.Quote(value)
		for _, form := range []string{value, quoted[1 : len(quoted)-1], escapeInURL(value), (&url.URL{Path: value}).EscapedPath()} {
			pairs = append(pairs, form, v.secrets[value])
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// reveal undoes hide.
func (v *variables) reveal(text string) string {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	for value, name := range v.secrets {
		text = strings.ReplaceAll(text, name, value)
	}
	return text
}

// expand replaces the references in a text. A value stays one value: in an
// expression it becomes a literal, and within a URL it is escaped.
func expand(text, syntax string, find func(name string) (string, error)) (string, error) {
	var out strings.Builder
	var postponed error
	at := 0
	for _, match := range reference.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[at:match[0]])
		if at = match[1]; match[2] < 0 {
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
	switch {
	case start == "":
		return value, nil
	case strings.Contains(before, "?"), !strings.Contains(before, "/") && strings.Contains(restOfAuthority, "@"):
		return escapeInURL(value), nil
	case strings.Contains(before, "/"):
		segments := strings.Split(value, "/")
		for i, segment := range segments {
			if segments[i] = escapeInURL(segment); segment == ".." {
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
