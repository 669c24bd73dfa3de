package parallel

import (
	"fmt"
	"testing"
)

func TestEachReportsTheFirstFailureAndSkipsNothingBeforeIt(t *testing.T) {
	calls := make([]int, 1000)
	err := Each(len(calls), func(_, i int) error {
		calls[i]++
		if i >= 600 {
			return fmt.Errorf("job %d", i)
		}
		return nil
	})
	if err == nil || err.Error() != "job 600" {
		t.Errorf("the error is %v", err)
	}
	for i, count := range calls {
		if i <= 600 && count != 1 || i >= 600+MostWorkers && count != 0 {
			t.Errorf("job %d ran %d times", i, count)
		}
	}
}
