package job

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/location"
)

// A shorter value would be found everywhere. As a password it is hidden all the same, by its place in the URL.
const shortestSecret = 4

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

func (v *variables) hasSecrets() bool {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return len(v.secrets)+len(v.withPasswords) > 0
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

// shown hides passwords too. Unlike hide, it cannot be undone.
func (v *variables) shown(text string) string {
	text = v.hide(text)
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return location.Redact(text, v.withPasswords...)
}

// noteLocation takes note of the credentials in a text that may be a location.
func (v *variables) noteLocation(text string) {
	p, err := location.Parse(text, "", location.Options{})
	if name, ok := strings.CutPrefix(text, "env:"); ok {
		text = os.Getenv(name)
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if location.HasPassword(text) && !slices.Contains(v.withPasswords, text) {
		v.withPasswords = append(v.withPasswords, text)
	}
	if err == nil && p.Remote != nil && !slices.Contains(v.remotes, *p.Remote) {
		v.remotes = append(v.remotes, *p.Remote)
	}
}

// findPasswords marks the variables that any stage puts into a password, so that they are never saved.
func (r *run) findPasswords() {
	values := maps.Clone(r.variables.values)
	maps.Copy(values, r.state.Answers)
	r.state.passwords = map[string]bool{}
	for i := 0; r.pipeline.origin != nil && i < len(r.pipeline.Stages); i++ {
		r.pipeline.origin.decode(i, func(text, _ string) (string, error) {
			for _, match := range reference.FindAllStringSubmatch(text, -1) {
				if name := strings.TrimSpace(match[1]); isInPassword(name, text, values) {
					r.state.passwords[name] = true
				}
			}
			return "", settings.ErrNotYet
		})
	}
}

// isInPassword marks both ends of a variable's value, and sees whether hiding the text's password takes a mark away.
func isInPassword(variable, text string, values map[string]string) bool {
	const mark = "Zq9mark"
	marked, err := expand(text, "", func(name string) (string, error) {
		value, known := values[name]
		if inEnvironment, ok := strings.CutPrefix(name, "env."); ok {
			value, known = os.LookupEnv(inEnvironment)
		}
		if !known && strings.HasPrefix(text, "${"+name+"}:") {
			value = "any://user" // an answer that is still to come may start a URL
		}
		if name == variable {
			value = mark + value + mark
		}
		return value, nil
	})
	return err != nil || strings.Count(location.Redact(marked, marked), mark) < strings.Count(marked, mark)
}

// withoutPasswords returns the state as it is saved.
func (s *state) withoutPasswords() *state {
	saved := *s
	saved.Values = map[string]string{}
	saved.Withheld = map[string]string{}
	for name, value := range s.Values {
		switch {
		case s.passwords[name]:
			saved.Withheld[name] = ""
		case location.HasPassword(value):
			saved.Withheld[name] = location.Shown(value)
		default:
			saved.Values[name] = value
		}
	}
	saved.Answers = maps.Clone(s.Answers)
	maps.DeleteFunc(saved.Answers, func(name, value string) bool { return s.passwords[name] || location.HasPassword(value) })
	return &saved
}

// restoreWithheld takes the values that were not saved from the options or the file.
func (r *run) restoreWithheld() error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(r.state.Withheld)) {
		value, given := r.options.Set[name]
		if written := r.declared()[name]; !given && written != nil {
			value = *written
			given = true
		}
		const again = "which was not saved; give it again with --set"
		switch shown := r.state.Withheld[name]; {
		case shown == "" && !given:
			problems = append(problems, fmt.Errorf("cannot resume: %s is a password, %s", name, again))
		case shown != "" && shown != location.Shown(value) && shown != location.Redact(value):
			problems = append(problems, fmt.Errorf("cannot resume: %s is %q with a password, %s", name, shown, again))
		}
		r.state.Values[name] = value
	}
	return errors.Join(problems...)
}
