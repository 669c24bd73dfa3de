package sqlite

import (
	"strings"

	"github.com/schemactl/schemactl/sqltext"
)

// remarks is the SQL comments around a column in CREATE TABLE, which are the only
// documentation that SQLite keeps. A rebuild writes them again.
type remarks struct{ above, beside string }

// remarksIn returns the comments by the name of their column. Those that belong
// to none are under "".
func remarksIn(sql string) map[string]remarks {
	if !strings.Contains(sql, "--") && !strings.Contains(sql, "/*") {
		return nil
	}
	s := scan(sql)
	s.skipTo("(")
	found, all := map[string]remarks{}, s.Rest
	body := s.Group()
	// owners holds the column of each token from the opening parenthesis on. A comma
	// belongs to the item before it.
	owners := []string{""}
	for _, item := range sqltext.SplitList(body) {
		owner, first := "", scanPart(sql, item)
		if !first.atConstraint() {
			owner = first.Peek().Value()
		}
		for range len(item) + 1 {
			owners = append(owners, owner)
		}
	}
	owners[len(owners)-1] = ""
	add := func(owner, above, beside string) {
		r := found[owner]
		found[owner] = remarks{joinLines(r.above, above), joinLines(r.beside, beside)}
	}
	for at := 0; body != nil && at <= len(body); at++ {
		gap := sql[all[at].End():all[at+1].Start]
		line, rest, _ := strings.Cut(gap, "\n")
		if strings.Contains(line, "/*") {
			line, rest = gap, "" // it may go on for several lines
		}
		add(owners[at], "", strings.TrimSpace(line))
		add(owners[at+1], strings.TrimSpace(rest), "")
	}
	return found
}

func joinLines(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n  " + second
}
