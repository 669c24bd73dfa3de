package mysql

import (
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
)

// unversioned opens the versioned comments that the server would run, and
// removes the others.
func (s server) unversioned(sql string) string {
	if !strings.Contains(sql, "/*!") && !strings.Contains(sql, "/*M!") {
		return sql
	}
	open := false
	return rewrite(sql, func(in tokens, i int) (edit, bool) {
		token := in[i]
		if open && token.Is("*") && strings.HasPrefix(sql[token.End():], "/") {
			open = false
			return edit{token.Start, token.End() + 1, " "}, true
		}
		if !token.Is("/*!") && !token.Is("/*M!") {
			return edit{}, false
		}
		rest := sql[token.End():]
		digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
		if digits < 5 {
			digits = 0
		}
		if open = s.runs(token.Is("/*M!"), atoi(rest[:digits])); open {
			return edit{token.Start, token.End() + digits, " "}, true
		}
		return edit{token.Start, token.End() + strings.Index(rest, "*/") + 2, " "}, true
	})
}

// runs reports whether the server runs a versioned comment. MariaDB skips those
// for the versions of MySQL that came after the two parted.
func (s server) runs(onlyMariaDB bool, version int) bool {
	if s.flavor == mariaDB {
		return version <= s.version && (onlyMariaDB || version < 50700 || version > 99999)
	}
	return !onlyMariaDB && version <= s.version
}

// forEach is SQL that each server reads its own half of.
func forEach(onMySQL, onMariaDB string) string {
	return spell.Words(spell.When(onMySQL != "", "/*!80000 "+onMySQL+" */"), spell.When(onMariaDB != "", "/*M!100000 "+onMariaDB+" */"))
}
