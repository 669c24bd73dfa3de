package job

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const longestFile = 4 << 20

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, longestFile+1))
	if err != nil {
		return nil, err
	} else if len(text) > longestFile {
		return nil, fmt.Errorf("%s is longer than the %d MB that a file of settings may be", path, longestFile>>20)
	}
	return text, nil
}

func parseYAML(path string, text []byte) (_ *yaml.Node, err error) {
	var document, second yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	if err = documents.Decode(&document); errors.Is(err, io.EOF) {
		return nil, Problem{path, 1, "the file is empty"}
	} else if err == nil {
		if err = documents.Decode(&second); errors.Is(err, io.EOF) {
			return document.Content[0], nil
		} else if err == nil {
			return nil, Problem{path, second.Line, "a second document starts here; the file must be one"}
		}
	}
	line, message := explainSyntax(text, err)
	return nil, Problem{path, line, "this is not YAML: " + message}
}

func explainSyntax(text []byte, err error) (line int, message string) {
	parts := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`).FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	message = parts[2]
	// The library counts the lines of these errors, and of no others, from 0.
	if line == 0 || regexp.MustCompile(`^did not find expected (',' or|key|'-'|node content)`).MatchString(message) {
		line++
	}
	lines := strings.Split(string(text), "\n")
	sofar := strings.Join(lines[:min(line, len(lines))], "\n")
	switch {
	case regexp.MustCompile(`(?m)^ *\t`).MatchString(sofar):
		message += "; indent with spaces, not tabs"
	case regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`).MatchString(sofar):
		message += "; the file has no-break spaces where it needs plain ones"
	case strings.Contains(message, "expected ','"):
		message += "; within [ ] or { }, put text that has ${...} in quotes, and also text with ? : [ or ]"
	case strings.Contains(message, "mapping values are not allowed"):
		message += "; check the indentation, and put text that has a colon and a space in quotes"
	case strings.Contains(message, "cannot start any token"):
		message += "; put text that starts with `, @ or % in quotes, and leave out any code fence"
	}
	return line, message
}

func readYAML(path string) (*yaml.Node, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	return parseYAML(path, text)
}
