package job

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/row"
	schemasync "github.com/schemactl/schemactl/sync"
)

// A shorter value would be found everywhere, and is no secret.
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
	return len(v.secrets) > 0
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

// withoutSecrets hides the values that came from the environment.
func (r *run) withoutSecrets(err error) error {
	hide := r.variables.hide
	if hide(err.Error()) == err.Error() {
		return err
	}
	hidden := hiddenError{hide(err.Error()), err}
	if problems, ok := errors.AsType[*row.Problems](err); ok {
		for i := range problems.List {
			p := &problems.List[i]
			p.File, p.Value, p.Message = hide(p.File), hide(p.Value), hide(p.Message)
		}
	}
	return hidden
}

// hideInSamples hides the secrets that steps have put in the rows that a dry run shows.
func (v *variables) hideInSamples(result *schemasync.Result) {
	if result == nil {
		return
	}
	for _, table := range result.Tables {
		for i := range table.Samples {
			sample := &table.Samples[i]
			sample.Key = v.hide(sample.Key)
			for at, cell := range sample.Cells {
				sample.Cells[at].Old, sample.Cells[at].New = v.hide(cell.Old), v.hide(cell.New)
			}
		}
	}
}

// hiddenError gives up only those causes that can hold no secret.
type hiddenError struct {
	text  string
	cause error
}

func (h hiddenError) Error() string        { return h.text }
func (h hiddenError) Is(target error) bool { return errors.Is(h.cause, target) }

func (h hiddenError) As(target any) bool {
	switch target.(type) {
	case **row.Problems, **Question:
		return errors.As(h.cause, target)
	default:
		return false
	}
}

// withoutPasswords returns the state as it is saved.
func (s *state) withoutPasswords() *state {
	saved := *s
	saved.Values, saved.Answers, saved.Withheld = maps.Clone(s.Values), maps.Clone(s.Answers), map[string]string{}
	maps.DeleteFunc(saved.Answers, func(_, value string) bool { return location.Redact(value) != value })
	for name, value := range s.Values {
		if redacted := location.Redact(value); redacted != value {
			saved.Withheld[name] = redacted
			delete(saved.Values, name)
		}
	}
	return &saved
}

// restoreWithheld takes the values that were not saved from the options or the file.
func (r *run) restoreWithheld() (problems error) {
	for _, name := range slices.Sorted(maps.Keys(r.state.Withheld)) {
		value, given := r.options.Set[name]
		if written := r.declared()[name]; !given && written != nil {
			value = *written
		}
		if shown := r.state.Withheld[name]; location.Redact(value) != shown {
			problems = errors.Join(problems, fmt.Errorf("cannot resume: %s is %q with a password, which was not saved; give it again with --set", name, shown))
		}
		r.state.Values[name] = value
	}
	return problems
}

// longestLine is how much of a program's output waits for the end of its line.
const longestLine = 64 << 10

// programOutput passes on what programs print, with the secrets hidden. So that
// none is split, it does so by whole lines if there are any secrets.
type programOutput struct {
	run     *run
	to      io.Writer
	pending []byte
}

func (o *programOutput) Write(text []byte) (int, error) {
	o.run.mutex.Lock()
	defer o.run.mutex.Unlock()
	o.pending = append(o.pending, text...)
	end := len(o.pending)
	if end < longestLine && o.run.variables.hasSecrets() {
		end = bytes.LastIndexAny(o.pending, "\r\n") + 1
	}
	return len(text), o.pass(end)
}

func (o *programOutput) flush() error {
	o.run.mutex.Lock()
	defer o.run.mutex.Unlock()
	return o.pass(len(o.pending))
}

func (o *programOutput) pass(end int) error {
	_, err := io.WriteString(cmp.Or(o.to, io.Discard), o.run.variables.hide(string(o.pending[:end])))
	o.pending = slices.Delete(o.pending, 0, end)
	return err
}
