package temporal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/pipeline/step"
)

const useEnvironment = "it would enter Temporal's history; put it in the workers' environment, and write ${env.NAME} or env:NAME"

var (
	variable = regexp.MustCompile(`\$\{[^}]*\}`)
	address  = regexp.MustCompile(`\w*://[^\s"']*`)
	// blankPassword is what is left of a password that was only a variable.
	blankPassword = regexp.MustCompile(`:@|(?i)password=(&|$)`)
	secretName    = regexp.MustCompile(`(?i)auth|token|secret|passw|key|cookie`)
	placeInHelp   = regexp.MustCompile(`<(FILE|DIR|LOCATION)>`)
)

// checkSecrets refuses a run whose file or variables spell out a secret.
func (r Run) checkSecrets(p *job.Pipeline) error {
	var problems []error
	for i, line := range strings.Split(r.Text, "\n") {
		for _, word := range address.FindAllString(variable.ReplaceAllString(line, ""), -1) {
			word = strings.TrimRight(word, ",]}")
			if location.HasPassword(blankPassword.ReplaceAllString(word, "@")) {
				problems = append(problems, r.secretAt(i+1, "a password"))
			}
		}
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(r.Text), &document); err != nil {
		return err
	}
	problems = append(problems, r.checkCredentials(&document, "")...)
	passwords, err := p.Passwords(r.Hosted)
	for name, value := range r.Set {
		if location.HasPassword(value) {
			passwords = append(passwords, name)
		}
	}
	slices.Sort(passwords)
	for _, name := range slices.Compact(passwords) {
		if !strings.HasPrefix(name, "env.") {
			problems = append(problems, fmt.Errorf("the variable %s holds a password, and %s", name, useEnvironment))
		}
	}
	return errors.Join(append(problems, err)...)
}

func (r Run) secretAt(line int, what string) error {
	return job.Problem{File: r.File, Line: line, Message: what + " is spelled out, and " + useEnvironment}
}

// checkCredentials finds the headers, and the variables for commands, that are named like secrets and do not come from the environment.
func (r Run) checkCredentials(node *yaml.Node, setting string) (problems []error) {
	for i, child := range node.Content {
		name := ""
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			name = node.Content[i-1].Value
		}
		if (setting == "headers" || setting == "env") && secretName.MatchString(name) && !strings.Contains(child.Value, "${env.") {
			problems = append(problems, r.secretAt(child.Line, name))
		}
		problems = append(problems, r.checkCredentials(child, name)...)
	}
	return problems
}

// checkFiles refuses the stages that name a file which not every worker has.
func (r Run) checkFiles(entries []job.Entry) error {
	var problems []error
	for _, entry := range entries {
		for _, written := range placesIn(reflect.ValueOf(entry), false) {
			// What cannot be parsed yet is checked again when the stage runs.
			place, err := location.Parse(written, r.Dir, location.Options{})
			if err != nil {
				continue
			}
			if err := r.checkPlace(place); err != nil {
				problems = append(problems, fmt.Errorf("stage %s: %w", entry.Name, err))
			}
		}
	}
	return errors.Join(problems...)
}

func (r Run) checkPlace(place location.Place) error {
	if place.IsServer() || place.Remote != nil {
		return nil
	}
	if r.Shared == "" || place.Path == "" {
		return fmt.Errorf("%s is on one machine; use s3://, or a folder that every worker has at the same path, and name it with --shared",
			place)
	}
	if within, err := filepath.Rel(r.Shared, place.Path); err != nil || !filepath.IsLocal(within) {
		return fmt.Errorf("%s is outside the shared folder %s, so not every worker has it", place, r.Shared)
	}
	return nil
}

func (r Run) checkMounted() error {
	if r.Shared == "" {
		return nil
	}
	if _, err := os.Stat(r.Dir); err != nil {
		return fmt.Errorf("a worker lacks the shared folder: %w", err)
	}
	return nil
}

// placesIn returns the locations among a stage's settings. They are known by their declarations, so a new operation needs no entry here.
func placesIn(v reflect.Value, isPlace bool) (places []string) {
	switch v.Kind() {
	case reflect.String:
		if isPlace && v.String() != "" {
			return []string{v.String()}
		}
	case reflect.Interface, reflect.Pointer:
		return placesIn(v.Elem(), isPlace)
	case reflect.Slice:
		for i := range v.Len() {
			places = append(places, placesIn(v.Index(i), isPlace)...)
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			places = append(places, placesIn(value, isPlace)...)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			places = append(places, placesIn(value, namesPlace(v.Type(), field))...)
		}
	}
	return places
}

func namesPlace(owner reflect.Type, field reflect.StructField) bool {
	switch {
	case field.Tag.Get("arg") != "" || placeInHelp.MatchString(field.Tag.Get("help")):
		return true
	case owner.PkgPath() == reflect.TypeFor[job.Fetch]().PkgPath():
		return field.Name == "From" || field.Name == "To" || field.Name == "File"
	default:
		return owner == reflect.TypeFor[job.Files]() && field.Name == "Path" ||
			owner == reflect.TypeFor[step.Lookup]() && field.Name == "From"
	}
}
