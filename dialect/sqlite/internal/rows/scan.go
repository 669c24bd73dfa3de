package rows

import (
	"context"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
)

// scanningSession is also a [relational.Scanner].
type scanningSession struct {
	session
	tx *conn.Tx
}

// scanning lets a load compare rows as it reads them, if the connection gives
// them as they are stored. The driver would reinterpret dates.
func scanning(ctx context.Context, tx *conn.Tx, s session) relational.Session {
	probe, err := tx.Stream(ctx, "SELECT 1")
	if _, exact := probe.(conn.TypedRows); err == nil && probe.Close() == nil && exact {
		return scanningSession{s, tx}
	}
	return s
}

func (s scanningSession) Scan(ctx context.Context, query string) (row.Reader, error) {
	cursor, err := s.Stream(ctx, query)
	if err != nil {
		return nil, err
	}
	reader := &tableReader{ctx: ctx, tx: s.tx, cursor: cursor}
	for _, declared := range cursor.(conn.TypedRows).DeclaredTypes() {
		reader.types = append(reader.types, typeGiver(syntax.ParseType(declared)))
	}
	return reader, nil
}
