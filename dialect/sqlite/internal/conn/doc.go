// Package conn opens SQLite's files and connections, holds their locks and transactions, and rewords the engine's errors.
package conn
