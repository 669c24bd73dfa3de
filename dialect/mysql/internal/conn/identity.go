package conn

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
)

// Identity implements [dialect.Identifier].
func (c *Conn) Identity(ctx context.Context) ([]string, error) {
	query := "SELECT @@server_uuid"
	if c.Flavor == syntax.MariaDB {
		query = "SELECT @@hostname, @@port, @@datadir"
	}
	facts, err := c.FirstRow(ctx, query)
	if err != nil {
		return nil, err
	}
	return []string{"mysql:" + fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(facts, "\x00")))) + ":" + c.Database}, nil
}
