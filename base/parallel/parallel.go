// Package parallel shares many small jobs among a few goroutines.
package parallel

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
)

// MostWorkers bounds the goroutines, since each may hold buffers of its own.
const MostWorkers = 4

// Each calls do with every number below count, and with that of the worker, which is below [MostWorkers]. It starts no
// call after one has failed, and returns the error of the lowest number.
func Each(count int, do func(worker, i int) error) error {
	errs := make([]error, count)
	var taken atomic.Int64
	work := func(worker int) {
		for i := int(taken.Add(1) - 1); i < count; i = int(taken.Add(1) - 1) {
			errs[i] = do(worker, i)
			if errs[i] != nil {
				taken.Store(int64(count))
			}
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < min(runtime.GOMAXPROCS(0), MostWorkers, count); worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
	return cmp.Or(errs...)
}
