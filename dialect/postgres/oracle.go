package postgres

import (
	"context"
	"fmt"
	"strings"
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
		o.keys[query], o.queued = query, append(o.queued, query)
	}
	return o.keys[query]
}

func (o *oracle) learn(ctx context.Context, server *tx) error {
	answers, err := server.ask(ctx, o.queued)
	for i, a := range answers {
		if a.failure != "" {
			continue
		}
		var key strings.Builder
		for _, column := range a.columns {
			fmt.Fprintln(&key, column.Name, column.DataTypeOID, column.TypeModifier)
		}
		for _, r := range a.rows {
			if !strings.HasPrefix(r[0], "Query Identifier") {
				fmt.Fprintln(&key, r)
			}
		}
		o.keys[o.queued[i]] = key.String()
	}
	return err
}

const explain = "EXPLAIN (VERBOSE, COSTS OFF) "
