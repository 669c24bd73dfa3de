package job_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/pipeline/step"
)

// A run pauses at a question, and is resumed with the answer.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "plants.csv"), []byte("id,stock\n1,4\n2,0\n"), 0o600); err != nil {
		panic(err)
	}

	p := job.Pipeline{Name: "stock", Dir: dir, Stages: []job.Entry{
		{Stage: job.Ask{Approve: "load"}},
		{Stage: job.Load{Target: "shop.sqlite", Extraction: job.Extraction{
			Source: job.Files{Path: []string{"*.csv"}},
			Tables: map[string]job.Table{"plants": {PreCommitPipeline: []step.Step{step.Filter{Where: "stock > 0"}}}},
		}}},
	}}
	options := job.Options{State: filepath.Join(dir, "state.json")}
	_, err = p.Run(context.Background(), options)
	if question, waiting := errors.AsType[*job.Question](err); waiting {
		fmt.Println(question.Prompt, question.Plans[0].Result.Tables[0].Inserted)
	}

	options.Resume = true
	options.Set = map[string]string{"approve": "yes"}
	result, err := p.Run(context.Background(), options)
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Stages[1].Name, result.Stages[1].Status)
	// Output:
	// Go ahead with load? 1
	// load done
}
