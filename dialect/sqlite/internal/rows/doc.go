// Package rows reads and loads the rows of a SQLite database, with their rowids and counters.
package rows
