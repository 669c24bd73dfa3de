// Package inspect reads the schema of a SQLite database, by parsing the statements in its catalog.
package inspect
