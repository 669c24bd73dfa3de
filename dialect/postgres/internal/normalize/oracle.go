package normalize

import (
	"context"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
)

// oracle tells whether two pieces of SQL mean the same. Each becomes a query, and
// what the server answers is its key. That needs only the right to read.
type oracle struct {
	keys   map[string]string
	queued []string
}

// key is the query itself, which equals no other, until it has an answer.
func (o *oracle) key(query string) string {
	if _, known := o.keys[query]; !known {
		o.keys[query] = query
		o.queued = append(o.queued, query)
	}
	return o.keys[query]
}

func (o *oracle) learn(ctx context.Context, server *conn.Tx) error {
	answers, err := server.Ask(ctx, o.queued)
	for i, a := range answers {
		if a.Failure != "" {
			continue
		}
		var key strings.Builder
		for _, column := range a.Columns {
			fmt.Fprintln(&key, column.Name, column.DataTypeOID, column.TypeModifier)
		}
		for _, r := range a.Rows {
			if !strings.HasPrefix(r[0], "Query Identifier") {
				fmt.Fprintln(&key, r)
			}
		}
		o.keys[o.queued[i]] = key.String()
	}
	return err
}

const explain = "EXPLAIN (VERBOSE, COSTS OFF) "
