package job

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/request"
	"github.com/schemactl/schemactl/row"
)

// FileVersion is the version of the format of pipeline files.
const FileVersion = 1

// File is a pipeline file that has been checked.
type File struct {
	Path      string
	Pipelines []Pipeline
}

// Problem is a fault in a pipeline file.
type Problem struct {
	File    string
	Line    int
	Message string
}

func (p Problem) Error() string { return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message) }

// The settings of a file. A variable whose value is null must be set.
type (
	fileSettings struct {
		Version   int                  `setting:"required" help:"The version of the format: 1."`
		Variables map[string]row.Value `help:"Defaults for ${name} in every pipeline; one with no value must be given with --set."`
		Pipelines []pipelineSettings   `setting:"required"`
	}
	pipelineSettings struct {
		Name      string               `setting:"key"`
		Label     string               `help:"What the pipeline does, for people."`
		Variables map[string]row.Value `help:"Defaults for ${name}; one with no value must be given with --set."`
		Stages    []entrySettings      `setting:"required"`
		Node      *yaml.Node           `setting:"node"`
	}
	entrySettings struct {
		Entry
		Node *yaml.Node `setting:"node"`
	}
)

// origin is a pipeline's place in its file. Its stages are decoded again before
// they run, when their variables have values.
type origin struct {
	path      string
	registry  *Registry
	variables map[string]row.Value
	nodes     []*yaml.Node
}

// ReadFile reads a file and checks all of it. The error joins every [Problem].
func ReadFile(path string, registry *Registry) (*File, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text, registry)
}

// Parse is [ReadFile] for a file whose text is at hand.
func Parse(path string, text []byte, registry *Registry) (*File, error) {
	root, err := parseYAML(path, text)
	if err != nil {
		return nil, err
	}
	decoder := settings.Decoder{Choices: registry.choices(path), Expand: new(variables).postponing}
	document := decoder.Fill(root, "the file", fileSettings{Version: FileVersion}).(fileSettings)
	if document.Version != FileVersion {
		message := fmt.Sprintf("the file has version %d, and this schemactl reads version %d", document.Version, FileVersion)
		return nil, Problem{path, root.Line, message}
	}
	file := &File{Path: path}
	problems := decoder.Problems
	for _, found := range document.Pipelines {
		p := Pipeline{Name: found.Name, Label: found.Label, Dir: filepath.Dir(path)}
		p.origin = &origin{path: path, registry: registry, variables: map[string]row.Value{}}
		maps.Copy(p.origin.variables, document.Variables)
		maps.Copy(p.origin.variables, found.Variables)
		for _, entry := range found.Stages {
			if entry.Stage != nil {
				p.Stages = append(p.Stages, entry.Entry)
				p.origin.nodes = append(p.origin.nodes, entry.Node)
			}
		}
		registry.nameStages(p.Stages)
		file.Pipelines = append(file.Pipelines, p)
		problems = append(problems, p.check()...)
	}
	if len(problems) == 0 && len(file.Pipelines) == 0 {
		problems = append(problems, settings.Problem{Line: root.Line, Message: "the file has no pipelines"})
	}
	return file, placed(path, problems)
}

func (o *origin) decode(position int, expand func(text, syntax string) (string, error)) (Entry, []settings.Problem) {
	decoder := settings.Decoder{Choices: o.registry.choices(o.path), Expand: expand}
	entry := decoder.Fill(o.nodes[position], "stages", entrySettings{}).(entrySettings)
	return entry.Entry, decoder.Problems
}

// Validate has the decoder check an entry as a whole.
func (e entrySettings) Validate() error { return e.validate() }

func placed(path string, problems []settings.Problem) error {
	slices.SortStableFunc(problems, func(a, b settings.Problem) int { return a.Line - b.Line })
	var all []error
	seen := map[settings.Problem]bool{}
	for _, problem := range problems {
		if !seen[problem] {
			seen[problem] = true
			all = append(all, Problem{path, problem.Line, location.Redact(request.AdviceForStage(problem.Message))})
		}
	}
	return errors.Join(all...)
}

// Pipeline returns the pipeline with a name or, with none, the only one.
func (f *File) Pipeline(name string) (*Pipeline, error) {
	known := make([]string, len(f.Pipelines))
	for i := range f.Pipelines {
		if known[i] = f.Pipelines[i].Name; known[i] == name || name == "" && len(known) == 1 {
			return &f.Pipelines[i], nil
		}
	}
	if name == "" {
		return nil, fmt.Errorf("%s has several pipelines; name one of %s", f.Path, strings.Join(known, ", "))
	}
	hint := cmp.Or(names.Hint(name, known), "; there are "+strings.Join(known, ", "))
	return nil, fmt.Errorf("%s has no pipeline %q%s", f.Path, name, hint)
}

func (r *Registry) choices(path string) settings.Choices {
	choices := settings.Choices{}
	settings.Offer(choices, r.Sources, settings.Choice{Noun: "source", Bare: "files"})
	settings.Offer(choices, r.Stages, settings.Choice{Noun: "stage"})
	settings.Offer(choices, r.Steps, settings.Choice{Noun: "step", Wrap: func(s any, name string, line int) any {
		return step.Labelled(fmt.Sprintf("%s:%d: %s", path, line, name), s.(step.Step))
	}})
	return choices
}

// JSONSchema describes pipeline files to an editor, with all that the registry has.
func (r *Registry) JSONSchema() ([]byte, error) {
	description := settings.Schema(reflect.TypeFor[fileSettings](), r.choices(""), nil)
	description["title"] = "schemactl pipelines"
	text, err := json.MarshalIndent(description, "", " ")
	return append(text, '\n'), err
}
