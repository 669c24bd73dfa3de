package rows

import (
	"context"
	"fmt"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
)

const (
	// tablesInTurn is how many temporary tables go to one database before the next has its turn.
	tablesInTurn = 200
	// mostShelves is temp and as many databases as SQLite attaches.
	mostShelves = 11
)

// shelves spreads many temporary tables over nameless databases, which go with the connection. SQLite reads a database's whole
// catalog to create or drop a table in it, so thousands in one take quadratic time.
type shelves struct{ tables, attached int }

// next returns the database for one more table. With nil shelves, as on a caller's connection, that is always temp.
func (s *shelves) next(ctx context.Context, c conn.Conn) (string, error) {
	if s == nil {
		return "temp", nil
	}
	turn := s.tables / tablesInTurn % mostShelves
	s.tables++
	if turn == 0 {
		return "temp", nil
	}
	name := fmt.Sprint("schemactl_shelf_", turn)
	if turn <= s.attached {
		return name, nil
	}
	s.attached = turn
	return name, c.Run(ctx, "ATTACH '' AS "+name)
}
