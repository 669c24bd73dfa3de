package syntax

import (
	"strings"

	"github.com/schemactl/schemactl/sqltext"
)

// Comments is the SQL comments around a column in CREATE TABLE, which are the only
// documentation that SQLite keeps. A rebuild writes them again.
type Comments struct{ above, beside string }

// CommentsIn returns the comments by the name of their column. Those that belong
// to none are under "".
func CommentsIn(sql string) map[string]Comments {
	if !strings.Contains(sql, "--") && !strings.Contains(sql, "/*") {
		return nil
	}
	s := sqltext.SQLite.Cursor(sql)
	s.SkipTo("(")
	found := map[string]Comments{}
	all := s.Rest
	body := s.Group()
	// owners holds the column of each token from the opening parenthesis on. A comma
	// belongs to the item before it.
	owners := []string{""}
	for _, item := range sqltext.SplitList(body) {
		owner := ""
		if first := s.Over(item); !AtConstraint(first) {
			owner = first.Peek().Value()
		}
		for range len(item) + 1 {
			owners = append(owners, owner)
		}
	}
	owners[len(owners)-1] = ""
	add := func(owner, above, beside string) {
		r := found[owner]
		found[owner] = Comments{joinLines(r.above, above), joinLines(r.beside, beside)}
	}
	for at := 0; body != nil && at <= len(body); at++ {
		gap := sql[all[at].End():all[at+1].Start]
		line, rest, _ := strings.Cut(gap, "\n")
		if strings.Contains(line, "/*") {
			line = gap
			rest = "" // it may go on for several lines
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
