// Package syntax is what MySQL and MariaDB spell and allow: their types, defaults, DDL and conversions. It needs no connection.
package syntax

// Flavor is which of the two servers SQL is meant for.
type Flavor int

const (
	Either Flavor = iota // no server: the SQL should run on both
	MySQL
	MariaDB
)

// String is the name for people.
func (f Flavor) String() string {
	if f == MariaDB {
		return "MariaDB"
	}
	return "MySQL"
}

// Server is what is known of a server and the database on it. It does not change.
type Server struct {
	Flavor Flavor
	// Version is as in a versioned comment: 80402 for 8.4.2.
	Version        int
	Database, User string
	// DefaultCollation is the database's default.
	DefaultCollation string
	Charsets         map[string]Charset
	MaxPacket        int
	// LogsStatements is set if the binary log needs REPEATABLE READ.
	LogsStatements bool
	// TimeZone is the zone of an ordinary session, or empty for UTC.
	TimeZone string
	// TableCase is lower_case_table_names: 1 stores names in lower case, and 2 only compares them so.
	TableCase int
	// RequiresKeys is set if the server refuses a table with no primary key, and GeneratesKeys if it adds one.
	RequiresKeys, GeneratesKeys bool
	// TakesInfile is set if the server allows LOAD DATA LOCAL.
	TakesInfile bool
	// LiteralGrants is set if a database's name in a grant is no pattern.
	LiteralGrants bool
}

// Charset is a character set, with its default collation.
type Charset struct {
	Collation string
	// Width is the most bytes that a character takes.
	Width int
}

// Here is the condition that a catalog column names this database.
func (s Server) Here(column string) string { return column + " = " + QuoteText(s.Database) }

// IsOld reports whether the server is a MySQL before 8.0.19, which can only be read.
func (s Server) IsOld() bool { return s.Flavor == MySQL && s.Version < 80019 }
