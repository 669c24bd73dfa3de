package syntax

import (
	"regexp"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// The collations that tell all different texts apart, trailing spaces included.
const (
	exactOnMySQL   = "utf8mb4_0900_bin"
	exactOnMariaDB = "utf8mb4_nopad_bin"
)

// ExactCollation is the collation that tells all different texts apart.
func (s Server) ExactCollation() string {
	if s.Flavor == MariaDB {
		return exactOnMariaDB
	}
	return exactOnMySQL
}

// CanonicalCharset gives one name to a character set that has two.
func CanonicalCharset(name string) string {
	if name = strings.ToLower(name); name == "utf8" {
		return "utf8mb3"
	}
	return name
}

// CanonicalCollation gives one name to a collation that has two.
func CanonicalCollation(name string) string {
	name = strings.ToLower(name)
	if rest, ok := strings.CutPrefix(name, "utf8_"); ok {
		return "utf8mb3_" + rest
	}
	return name
}

// CharsetOf is the character set that a collation belongs to.
func CharsetOf(collation string) string {
	name, _, _ := strings.Cut(collation, "_")
	return name
}

// Complete fills in the character set from the collation, or the other way round.
func (s Server) Complete(charset, collation string) (_, _ string) {
	if collation != "" {
		collation = CanonicalCollation(collation)
		return CharsetOf(collation), collation
	}
	charset = CanonicalCharset(charset)
	return charset, s.Charsets[charset].Collation
}

// CharWidth is the most bytes that a character takes.
func (s Server) CharWidth(charset string) int {
	if known, ok := s.Charsets[charset]; ok {
		return known.Width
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

// TextOf returns the character set and collation that a column has, be they its table's.
func TextOf(table *schema.Table, column *schema.Column) (charset, collation string) {
	if column.Charset == "" && column.Collation == "" {
		return table.Options.Charset, table.Options.Collation
	}
	return column.Charset, column.Collation
}

// SetText gives a column its character set and collation, as the model holds them.
func SetText(table *schema.Table, column *schema.Column, charset, collation string) {
	if !HasCollation(column.Type) || charset == table.Options.Charset && collation == table.Options.Collation {
		charset = ""
		collation = ""
	}
	column.Charset = charset
	column.Collation = collation
}

var unicodeCollation = regexp.MustCompile(`^([a-z0-9]+)_(?:\w+_)?(0900|uca1400)(?:_\w+?)??_(ai_ci|as_ci|a[is]_cs|bin)(?:_ks)?$`)

// Counterparts lists the collations nearest to one that only one of the servers
// has, the nearest first, and says which server has them.
func Counterparts(collation string) (Flavor, []string) {
	if parts := unicodeCollation.FindStringSubmatch(collation); parts != nil {
		charset := parts[1]
		strength := strings.Replace(parts[3], "ai_cs", "as_cs", 1)
		older := charset + "_unicode_520_ci"
		if strength != "ai_ci" {
			older = charset + "_bin"
		}
		switch {
		case parts[2] == "uca1400" && charset == "utf8mb4":
			return MySQL, []string{"utf8mb4_0900_" + strength}
		case parts[2] == "uca1400":
			return MySQL, []string{older}
		case strength == "bin":
			return MariaDB, []string{exactOnMariaDB}
		default:
			return MariaDB, []string{"utf8mb4_uca1400_nopad_" + strength, older}
		}
	}
	switch {
	case collation == exactOnMariaDB:
		return MySQL, []string{exactOnMySQL}
	case strings.Contains(collation, "_nopad_"):
		return MySQL, []string{strings.Replace(collation, "_nopad", "", 1)}
	default:
		return Either, nil
	}
}

// collationSQL names a collation. With no server, it names one for each.
func (s Server) collationSQL(collation string) string {
	other, nearest := Counterparts(collation)
	switch {
	case s.Flavor != Either || other == Either:
		return collation
	case other == MariaDB:
		return forEach(collation, nearest[0])
	default:
		return forEach(nearest[0], collation)
	}
}
