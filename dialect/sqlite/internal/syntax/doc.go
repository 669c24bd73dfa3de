// Package syntax is how SQLite writes names, types, defaults, values, definitions and conversions. It needs no connection.
package syntax
