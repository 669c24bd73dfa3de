package conn

import (
	"context"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/sqltext"
)

// Collations finds the server's collation for the one that a source names.
type Collations struct {
	// conn is nil with no server: every name then stands.
	conn   *Conn
	flavor syntax.Flavor
	found  map[string]string
}

// NewCollations takes a nil session if there is no server.
func NewCollations(on syntax.Flavor, c *Conn) Collations {
	return Collations{conn: c, flavor: on, found: map[string]string{"binary": "binary"}}
}

// Nearest returns the collation itself, its counterpart, or "" if the server has neither.
func (c *Collations) Nearest(ctx context.Context, collation string) (string, error) {
	if found, ok := c.found[collation]; ok || collation == "" {
		return found, nil
	}
	if strings.Trim(collation, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return "", nil
	}
	if c.conn == nil {
		return collation, nil
	}
	candidates := []string{collation}
	if other, nearest := syntax.Counterparts(collation); other == c.flavor {
		candidates = append(candidates, nearest...)
	}
	c.found[collation] = ""
	for _, candidate := range candidates {
		err := c.conn.Run(ctx, "DO CONVERT('' USING "+syntax.Quote(syntax.CharsetOf(candidate))+") COLLATE "+syntax.Quote(candidate))
		if err == nil {
			c.found[collation] = candidate
			break
		} else if !IsRefusal(err) {
			return "", err
		}
	}
	return c.found[collation], nil
}

// Respell replaces the other server's collations in a piece of SQL.
func (c *Collations) Respell(ctx context.Context, lexicon *sqltext.Lexicon, sql string) (_ string, err error) {
	if !strings.Contains(sql, "_0900_") && !strings.Contains(sql, "_uca1400_") && !strings.Contains(sql, "_nopad_") {
		return sql, nil
	}
	return lexicon.Rewrite(sql, func(in []sqltext.Token, i int) (sqltext.Edit, bool) {
		nearest := ""
		before := sqltext.At(in, i-1)
		isCollation := before.Is("COLLATE") || before.Is("=") && isCollationKey(sqltext.At(in, i-2).Text)
		if err == nil && in[i].IsName() && isCollation {
			nearest, err = c.Nearest(ctx, syntax.CanonicalCollation(in[i].Value()))
		}
		return in[i].Replace(nearest), nearest != ""
	}), err
}

func isCollationKey(word string) bool { return strings.HasPrefix(strings.ToLower(word), "collat") }
