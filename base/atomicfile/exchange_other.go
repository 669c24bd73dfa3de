//go:build !linux && !darwin

package atomicfile

func (p place) exchange() error { return p.exchangeInSteps() }
