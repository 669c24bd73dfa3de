package mysql

import (
	"context"
	"regexp"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// The collations that tell all different texts apart, trailing spaces included.
const (
	exactOnMySQL   = "utf8mb4_0900_bin"
	exactOnMariaDB = "utf8mb4_nopad_bin"
)

func (s server) exactCollation() string {
	if s.flavor == mariaDB {
		return exactOnMariaDB
	}
	return exactOnMySQL
}

func canonicalCharset(name string) string {
	if name = strings.ToLower(name); name == "utf8" {
		return "utf8mb3"
	}
	return name
}

func canonicalCollation(name string) string {
	name = strings.ToLower(name)
	if rest, ok := strings.CutPrefix(name, "utf8_"); ok {
		return "utf8mb3_" + rest
	}
	return name
}

func charsetOf(collation string) string {
	name, _, _ := strings.Cut(collation, "_")
	return name
}

// complete fills in the character set from the collation, or the other way round.
func (s server) complete(charset, collation string) (_, _ string) {
	if collation != "" {
		collation = canonicalCollation(collation)
		return charsetOf(collation), collation
	}
	charset = canonicalCharset(charset)
	return charset, s.charsets[charset].collation
}

func (s server) charWidth(charset string) int {
	if known, ok := s.charsets[charset]; ok {
		return known.width
	}
	switch {
	case charset == "utf8mb3":
		return 3
	case charset == "ascii" || charset == "binary" || strings.HasPrefix(charset, "latin"):
		return 1
	default:
		return 4
	}
}

// textOf returns the character set and collation that a column has, be they its table's.
func textOf(table *schema.Table, column *schema.Column) (charset, collation string) {
	if column.Charset == "" && column.Collation == "" {
		return table.Options.Charset, table.Options.Collation
	}
	return column.Charset, column.Collation
}

// setText gives a column its character set and collation, as the model holds them.
func setText(table *schema.Table, column *schema.Column, charset, collation string) {
	if !hasCollation(column.Type) || charset == table.Options.Charset && collation == table.Options.Collation {
		charset, collation = "", ""
	}
	column.Charset, column.Collation = charset, collation
}

// explicit returns a copy of a table in which each column has its own collation,
// for code that sees a column without its table.
func explicit(table *schema.Table) schema.Table {
	clone := table.Clone()
	for i := range clone.Columns {
		if column := &clone.Columns[i]; hasCollation(column.Type) {
			column.Charset, column.Collation = textOf(table, column)
		}
	}
	return clone
}

var unicodeCollation = regexp.MustCompile(`^([a-z0-9]+)_(?:\w+_)?(0900|uca1400)(?:_\w+?)??_(ai_ci|as_ci|a[is]_cs|bin)(?:_ks)?$`)

// counterparts lists the collations nearest to one that only one of the servers
// has, the nearest first, and says which server has them.
func counterparts(collation string) (flavor, []string) {
	if parts := unicodeCollation.FindStringSubmatch(collation); parts != nil {
		charset, strength := parts[1], strings.Replace(parts[3], "ai_cs", "as_cs", 1)
		older := charset + "_unicode_520_ci"
		if strength != "ai_ci" {
			older = charset + "_bin"
		}
		switch {
		case parts[2] == "uca1400" && charset == "utf8mb4":
			return mySQL, []string{"utf8mb4_0900_" + strength}
		case parts[2] == "uca1400":
			return mySQL, []string{older}
		case strength == "bin":
			return mariaDB, []string{exactOnMariaDB}
		default:
			return mariaDB, []string{"utf8mb4_uca1400_nopad_" + strength, older}
		}
	}
	switch {
	case collation == exactOnMariaDB:
		return mySQL, []string{exactOnMySQL}
	case strings.Contains(collation, "_nopad_"):
		return mySQL, []string{strings.Replace(collation, "_nopad", "", 1)}
	default:
		return either, nil
	}
}

// collationSQL names a collation. With no server, it names one for each.
func (s server) collationSQL(collation string) string {
	other, nearest := counterparts(collation)
	switch {
	case s.flavor != either || other == either:
		return collation
	case other == mariaDB:
		return forEach(collation, nearest[0])
	default:
		return forEach(nearest[0], collation)
	}
}

// collations finds the server's collation for the one that a source names.
type collations struct {
	// conn is nil with no server: every name then stands.
	conn   *conn
	flavor flavor
	found  map[string]string
}

// nearest returns the collation itself, its counterpart, or "" if the server has neither.
func (c *collations) nearest(ctx context.Context, collation string) (string, error) {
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
	if other, nearest := counterparts(collation); other == c.flavor {
		candidates = append(candidates, nearest...)
	}
	c.found[collation] = ""
	for _, candidate := range candidates {
		err := c.conn.run(ctx, "DO CONVERT('' USING "+quote(charsetOf(candidate))+") COLLATE "+quote(candidate))
		if err == nil {
			c.found[collation] = candidate
			break
		} else if !isRefusal(err) {
			return "", err
		}
	}
	return c.found[collation], nil
}

// respell replaces the other server's collations in a piece of SQL.
func (c *collations) respell(ctx context.Context, sql string) (_ string, err error) {
	if !strings.Contains(sql, "_0900_") && !strings.Contains(sql, "_uca1400_") && !strings.Contains(sql, "_nopad_") {
		return sql, nil
	}
	return rewrite(sql, func(in tokens, i int) (edit, bool) {
		nearest := ""
		if err == nil && in[i].IsName() && (at(in, i-1).Is("COLLATE") || at(in, i-1).Is("=") && isCollationKey(at(in, i-2).Text)) {
			nearest, err = c.nearest(ctx, canonicalCollation(in[i].Value()))
		}
		return replacing(in[i], nearest), nearest != ""
	}), err
}

func isCollationKey(word string) bool { return strings.HasPrefix(strings.ToLower(word), "collat") }
