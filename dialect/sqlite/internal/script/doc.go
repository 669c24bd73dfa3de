// Package script writes scripts and dumps for the sqlite3 shell, and runs files of SQL in a throwaway database.
package script
