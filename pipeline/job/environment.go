package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/request"
)

// EnvironmentsFile is the usual name of a file of [Environments], and EnvironmentsVersion the version of its format.
const (
	EnvironmentsFile    = "schemactl.yaml"
	EnvironmentsVersion = 1
)

// Environments is a file of named settings for commands, written as those of stages are. A setting at the top of an
// environment is for every command that has it, and those under a command's name are for that one alone.
type Environments struct {
	path     string
	registry *Registry
	named    map[string]map[string]yaml.Node
}

// isShared reports whether a setting means the same to every command that has it.
func isShared(option settings.Option) bool {
	return option.Group != "output" && (option.Argument == "" || option.Name == "source" || option.Name == "target")
}

// environmentsType is the struct that such a file fills, made from the declarations of the operations.
func environmentsType() reflect.Type {
	var shared []settings.Option
	var fields []reflect.StructField
	for _, operation := range request.Operations() {
		for _, option := range settings.Options(operation) {
			if isShared(option) && !slices.ContainsFunc(shared, func(known settings.Option) bool { return known.Name == option.Name }) {
				shared = append(shared, option)
				fields = append(fields, option.Field())
			}
		}
	}
	for _, operation := range request.Operations() {
		described := operation.Describe()
		tag := fmt.Sprintf("name:%q help:%q", described.Name, "The settings for "+described.Name+" alone.")
		fields = append(fields, reflect.StructField{Type: reflect.TypeOf(operation), Tag: reflect.StructTag(tag)})
	}
	for i := range fields {
		fields[i].Name = fmt.Sprint("Setting", i)
	}
	return reflect.StructOf([]reflect.StructField{
		{Name: "Version", Type: reflect.TypeFor[int](), Tag: `help:"The version of the format: 1."`},
		{Name: "Environments", Type: reflect.MapOf(reflect.TypeFor[string](), reflect.StructOf(fields)), Tag: `help:"Each by its name."`},
	})
}

// isPartial names the types whose settings the command line may complete.
func isPartial(t reflect.Type) bool {
	return t.Name() == "" || t == reflect.TypeFor[Files]() || t.Implements(reflect.TypeFor[request.Operation]())
}

// EnvironmentsSchema describes files of [Environments] to an editor, as a JSON Schema.
func (r *Registry) EnvironmentsSchema() ([]byte, error) {
	description := settings.Schema(environmentsType(), r.choices(""), isPartial)
	description["title"] = "schemactl environments"
	text, err := json.MarshalIndent(description, "", " ")
	return append(text, '\n'), err
}

// ReadEnvironments reads a file and checks all of it. The error joins every [Problem].
func ReadEnvironments(path string, registry *Registry) (*Environments, error) {
	root, err := readYAML(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Version      int
		Environments map[string]map[string]yaml.Node
	}
	// The decoder below has better words for whatever this one fails on.
	plainErr := root.Decode(&file)
	if file.Version != EnvironmentsVersion && plainErr == nil {
		return nil, Problem{path, root.Line, fmt.Sprintf("the file needs `version: %d`, which this schemactl reads", EnvironmentsVersion)}
	}
	decoder := settings.Decoder{Choices: registry.choices(path), Expand: checkWritten, Partial: isPartial}
	decoder.Fill(root, "the file", reflect.Zero(environmentsType()).Interface())
	if err := placed(path, decoder.Problems); err != nil {
		return nil, err
	}
	if plainErr != nil {
		return nil, fmt.Errorf("%s: %w", path, plainErr)
	}
	return &Environments{path: path, registry: registry, named: file.Environments}, nil
}

// checkWritten refuses a password in a file that is meant to be committed, and any variable but the environment's.
func checkWritten(text, syntax string) (string, error) {
	const mark = "Zq9mark"
	marked, err := expand(text, syntax, func(name string) (string, error) {
		if !strings.HasPrefix(name, "env.") {
			return "", fmt.Errorf("there is no variable %q; write ${env.%[1]s} for the environment's, or $${ for the text itself", name)
		}
		return mark, nil
	})
	if err != nil {
		return "", err
	}
	if strings.Contains(marked, "://") && location.HasPassword(marked) && !strings.Contains(marked, mark) {
		return "", fmt.Errorf("%s has a password in it; write env:NAME for the location, or ${env.NAME} for the password",
			location.Shown(text))
	}
	return new(variables).postponing(text, syntax)
}

// Names lists the environments.
func (e *Environments) Names() []string { return slices.Sorted(maps.Keys(e.named)) }

// Request returns an operation with the settings that an environment has for it. They may not be all that it needs.
func (e *Environments) Request(name string, operation request.Operation) (request.Operation, error) {
	environment, ok := e.named[name]
	if !ok {
		hint := cmp.Or(names.Hint(name, e.Names()), "; there are "+strings.Join(e.Names(), ", "))
		return nil, fmt.Errorf("%s has no environment %q%s", e.path, name, hint)
	}
	command := operation.Describe().Name
	var own map[string]yaml.Node
	if section, ok := environment[command]; ok {
		if err := section.Decode(&own); err != nil {
			return nil, fmt.Errorf("%s: %w", e.path, err)
		}
	}
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for _, option := range settings.Options(operation) {
		value, given := own[option.Name]
		if !given && isShared(option) {
			value, given = environment[option.Name]
		}
		if given {
			merged.Content = append(merged.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: option.Name, Line: value.Line}, &value)
		}
	}
	values := &variables{secrets: map[string]string{}}
	decoder := settings.Decoder{Choices: e.registry.choices(e.path), Expand: values.expanding, Partial: isPartial}
	filled := decoder.Fill(merged, command, operation).(request.Operation)
	for i := range decoder.Problems {
		decoder.Problems[i].Message = values.shown(decoder.Problems[i].Message)
	}
	return filled, placed(e.path, decoder.Problems)
}
