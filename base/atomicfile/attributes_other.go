//go:build !linux && !darwin

package atomicfile

func keepAttributes(_, _ string) error { return nil }
