// Package rows reads rows from a snapshot, and loads them.
package rows

import (
	"context"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/lockstep"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Session writes the rows of one transaction.
type Session struct {
	*conn.Conn
	queue *lockstep.Queue
	// Loading is set while the rows of a load are not committed.
	Loading bool
	// watchesKeys is set if the open load checks the foreign keys in place of the server.
	watchesKeys bool
	// loaded holds the counters of the tables in the open load as they were
	// before it, and advances those that are to move once it has committed.
	loaded, advances map[string]int64
	// onlyHidden is set if the open load writes only to hidden tables. It may then fill them
	// through other sessions too, which commit. committedEarly is then loadTables, its tables in SQL.
	onlyHidden                 bool
	others                     []*conn.Conn
	committedEarly, loadTables []string
}

var (
	_ relational.Session    = (*Session)(nil)
	_ relational.Scanner    = (*Session)(nil)
	_ relational.LoopJoiner = (*Session)(nil)
)

// NewSession returns a session that has no load open.
func NewSession(c *conn.Conn) *Session {
	s := &Session{Conn: c, loaded: map[string]int64{}, advances: map[string]int64{}}
	s.queue = &lockstep.Queue{Send: s.send}
	return s
}

// CreateTemp implements [relational.Session]. The index is made with the table,
// since altering a temporary table would commit.
func (s *Session) CreateTemp(ctx context.Context, name string, columns []*schema.Column, lookup []string) (string, error) {
	table := schema.Table{Name: name, Options: schema.Options{StorageEngine: "InnoDB"}}
	for _, column := range columns {
		table.Columns = append(table.Columns, schema.Column{
			Name: column.Name, Type: column.Type, Charset: column.Charset, Collation: column.Collation, Nullable: true,
		})
	}
	var parts []schema.IndexPart
	for i, length := range s.Shares(&table, lookup) {
		if kind := table.Column(lookup[i]).Type; kind.Kind != schema.JSON && !syntax.IsGeometry(kind) && i < 16 {
			parts = append(parts, schema.IndexPart{Column: lookup[i],
				Prefix: min(length, int(max(syntax.ByteLimit(kind)/4, int64(kind.Length))))})
		}
	}
	// Even a table that is only read through needs it. While a stored table's statistics
	// still say that it is empty, the server searches this one for each of its rows.
	if parts != nil {
		table.Indexes = []schema.Index{{Name: "lookup", Parts: parts}}
	}
	s.AddRowKey(&table, "schemactl_row_key")
	_, err := s.Exec(ctx, "CREATE TEMPORARY TABLE "+syntax.Quote(name)+" "+s.TableBody(&table))
	return syntax.Quote(name), err
}

// JoinsByLoops implements [relational.LoopJoiner]. MySQL joins by hashing.
func (s *Session) JoinsByLoops() bool { return s.Flavor == syntax.MariaDB }

// DropTemp implements [relational.Session].
func (s *Session) DropTemp(ctx context.Context, table string) error {
	_, err := s.Exec(ctx, "DROP TEMPORARY TABLE IF EXISTS "+table)
	return err
}

func columnList(columns []*schema.Column) string {
	return sqltext.MySQL.QuoteList(spell.Each(columns, func(c *schema.Column) string { return c.Name }))
}

// InsertFrom implements [relational.Session].
func (*Session) InsertFrom(into relational.Destination, query string) string {
	return "INSERT INTO " + into.SQL + " " + columnList(into.Columns) + " " + query
}

// UpdateFrom implements [relational.Session].
func (*Session) UpdateFrom(into relational.Destination, values []string, source, condition string) string {
	assigned := make([]string, len(values))
	for i, column := range into.Columns {
		assigned[i] = "t." + syntax.Quote(column.Name) + " = " + values[i]
	}
	return fmt.Sprintf("UPDATE %s s JOIN %s t ON %s SET %s", source, into.SQL, condition, spell.List(assigned))
}

// Selectable implements [relational.Selector].
func (*Session) Selectable(column *schema.Column, value string) string {
	return selectable(column, value)
}

func selectable(column *schema.Column, value string) string {
	switch {
	case column.Type.Kind == schema.SmallFloat: // as a float it would be sent with six digits
		return value + " * 1e0"
	case syntax.BaseOf(column.Type) == "bit" || strings.HasSuffix(column.Type.Native, "zerofill"):
		return value + " + 0"
	default:
		return value
	}
}
