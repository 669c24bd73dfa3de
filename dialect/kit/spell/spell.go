// Package spell joins pieces of SQL, in the ways that every engine needs.
package spell

import (
	"slices"
	"strings"
)

// Each spells every item.
func Each[T, R any](items []T, change func(T) R) []R {
	changed := make([]R, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}

// List joins the items with commas.
func List(items []string) string { return strings.Join(items, ", ") }

// Words joins the parts that are not empty with spaces.
func Words(parts ...string) string { return strings.Join(Present(parts), " ") }

// Present removes the empty parts, in place.
func Present(parts []string) []string {
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

// When is the SQL if the condition holds, and otherwise nothing.
func When(condition bool, sql string) string {
	if condition {
		return sql
	}
	return ""
}

// Around puts a value between two pieces of SQL, unless it is empty.
func Around(before, value, after string) string { return When(value != "", before+value+after) }
