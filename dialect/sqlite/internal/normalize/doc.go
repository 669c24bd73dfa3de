// Package normalize rewrites a wanted schema to what SQLite would report after creating it.
package normalize
