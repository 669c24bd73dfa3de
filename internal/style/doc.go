// Package style tests the rules for the project's code that no linter has.
package style
