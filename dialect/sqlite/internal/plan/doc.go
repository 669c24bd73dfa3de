// Package plan turns changes of schema into SQLite's statements: ALTER TABLE where that can make them, and otherwise a rebuild.
package plan
