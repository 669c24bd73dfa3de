package names

import "slices"

// Find returns the item with a name as it is spelled, or else as people may type
// it, or nil.
func Find[T any](items []T, name string, nameOf func(T) string) *T {
	at := slices.IndexFunc(items, func(item T) bool { return nameOf(item) == name })
	if at < 0 {
		folded := Fold(name)
		at = slices.IndexFunc(items, func(item T) bool { return Fold(nameOf(item)) == folded })
	}
	if at < 0 {
		return nil
	}
	return &items[at]
}
