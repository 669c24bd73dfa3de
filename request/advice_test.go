package request_test

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/request"
)

var flagInText = regexp.MustCompile(`(?:^|[\s(])--([a-z][a-z0-9-]*)`)

// eachLiteral calls do with every string in the product's own source.
func eachLiteral(t *testing.T, do func(place token.Position, text string)) {
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		// These have flags of their own.
		programs := []string{"../internal", "../command", "../temporal", "../examples", "../base/localserver"}
		if slices.Contains(programs, filepath.ToSlash(path)) {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		files := token.NewFileSet()
		var s scanner.Scanner
		s.Init(files.AddFile(path, -1, len(source)), source, nil, 0)
		for at, kind, literal := s.Scan(); kind != token.EOF; at, kind, literal = s.Scan() {
			if text, err := strconv.Unquote(literal); kind == token.STRING && err == nil {
				do(files.Position(at), text)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// A flag in a message is an option's name, which a pipeline turns into its setting. So it must be declared.
func TestMessagesNameOnlyDeclaredOptions(t *testing.T) {
	ofRun := []string{"json"}
	for _, option := range settings.Options(struct {
		Options job.Options `options:"run"`
	}{}) {
		ofRun = append(ofRun, option.Flag)
	}
	found := 0
	eachLiteral(t, func(place token.Position, text string) {
		found += len(flagInText.FindAllString(text, -1))
		for _, left := range flagInText.FindAllStringSubmatch(request.AdviceForStage(text), -1) {
			// The flags of git, of the tool for online changes, and of a dump's own program are not ours.
			isArgument := !strings.Contains(text, " ") && slices.Contains([]string{"git.go", "tool.go"}, filepath.Base(place.Filename))
			if !slices.Contains(ofRun, left[1]) && !strings.Contains(text, "dump --") && !isArgument {
				t.Errorf("%s: no operation has --%s", place, left[1])
			}
		}
	})
	if found < 50 {
		t.Errorf("found only %d flags in messages", found)
	}
}

func TestEveryOptionIsDescribedAndNamedOnce(t *testing.T) {
	for _, operation := range request.Operations() {
		name := operation.Describe().Name
		if job.Builtin().Stages[name] == nil {
			t.Errorf("%s is no stage", name)
		}
		var seen []string
		for _, option := range settings.Options(operation) {
			if option.Help == "" || option.Flag != "" && option.Group == "" || slices.Contains(seen, option.Name) {
				t.Errorf("%s: %s lacks its help or its group, or is declared twice", name, option.Name)
			}
			seen = append(seen, option.Name)
		}
	}
}
