package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/location/remote"
)

// variables fills in ${name}, ${env.NAME} and ${run.id}, and remembers what came
// from the environment so that it can be kept out of messages and saved state.
type variables struct {
	declared []string
	values   map[string]string

	mutex sync.Mutex
	// secrets holds the reference that stands for each secret text.
	secrets map[string]string
	// withPasswords and remotes hold the locations seen, with their credentials.
	withPasswords []string
	remotes       []remote.File
}

// postponing takes any variable as having no value yet.
func (v *variables) postponing(text, syntax string) (string, error) {
	return expand(text, syntax, func(string) (string, error) { return "", settings.ErrNotYet })
}

// checking refuses the variables that will never have a value.
func (v *variables) checking(text, syntax string) (string, error) {
	known := append([]string{"run.id", "run.date", "run.time"}, v.declared...)
	return expand(text, syntax, func(name string) (string, error) {
		secret := strings.HasPrefix(name, "env.")
		if secret && syntax == "saved" {
			return "", fmt.Errorf("an answer is shown and saved, so ${%s} cannot be one; use it where it is needed", name)
		}
		if !secret && !slices.Contains(known, name) {
			return "", fmt.Errorf("there is no variable %q%s", name, cmp.Or(names.Hint(name, known),
				"; declare it under `variables`, ask for it first, write ${env."+name+"} for the environment's, "+
					"or $${ for the text itself"))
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
		v.noteLocation(expanded)
	}
	return expanded, err
}
