package syntax

import (
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/sqltext"
)

// Unversioned opens the versioned comments that the server would run, and
// removes the others.
func (s Server) Unversioned(lexicon *sqltext.Lexicon, sql string) string {
	if !strings.Contains(sql, "/*!") && !strings.Contains(sql, "/*M!") {
		return sql
	}
	open := false
	return lexicon.Rewrite(sql, func(in []sqltext.Token, i int) (sqltext.Edit, bool) {
		token := in[i]
		if open && token.Is("*") && strings.HasPrefix(sql[token.End():], "/") {
			open = false
			return sqltext.Edit{Start: token.Start, End: token.End() + 1, Text: " "}, true
		}
		if !token.Is("/*!") && !token.Is("/*M!") {
			return sqltext.Edit{}, false
		}
		rest := sql[token.End():]
		digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
		if digits < 5 {
			digits = 0
		}
		open = s.runs(token.Is("/*M!"), Atoi(rest[:digits]))
		if open {
			return sqltext.Edit{Start: token.Start, End: token.End() + digits, Text: " "}, true
		}
		return sqltext.Edit{Start: token.Start, End: token.End() + strings.Index(rest, "*/") + 2, Text: " "}, true
	})
}

// runs reports whether the server runs a versioned comment. MariaDB skips those
// for the versions of MySQL that came after the two parted.
func (s Server) runs(onlyMariaDB bool, version int) bool {
	if s.Flavor == MariaDB {
		return version <= s.Version && (onlyMariaDB || version < 50700 || version > 99999)
	}
	return !onlyMariaDB && version <= s.Version
}

// forEach is SQL that each server reads its own half of.
func forEach(onMySQL, onMariaDB string) string {
	return spell.Words(spell.When(onMySQL != "", "/*!80000 "+onMySQL+" */"), spell.When(onMariaDB != "", "/*M!100000 "+onMariaDB+" */"))
}

// onMariaDB is SQL for MariaDB, with what MySQL is to read in its place if the server is not known.
func (s Server) onMariaDB(sql, onMySQL string) string {
	if s.Flavor == MariaDB {
		return sql
	}
	return forEach(onMySQL, sql)
}
