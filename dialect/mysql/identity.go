package mysql

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
)

// Identity implements [dialect.Identifier].
func (t *tx) Identity(ctx context.Context) ([]string, error) {
	query := "SELECT @@server_uuid"
	if t.flavor == mariaDB {
		query = "SELECT @@hostname, @@port, @@datadir"
	}
	facts, err := t.firstRow(ctx, query)
	if err != nil {
		return nil, err
	}
	return []string{"mysql:" + fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(facts, "\x00")))) + ":" + t.database}, nil
}
