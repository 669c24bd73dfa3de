//go:build !linux && !darwin

package atomicfile

func exchange(staged, path string) error { return exchangeInSteps(staged, path) }
