package mysql

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// sameExpression asks the server whether two expressions over a stored table are one.
func (n *normalizer) sameExpression(ctx context.Context, table *schema.Table, a, b string) (bool, error) {
	if b == "" || n.live == nil {
		return false, nil
	}
	// The columns are made up, since the stored ones may still have other names.
	columns := spell.Each(n.old(table).Columns, func(c schema.Column) string { return nullOf(&c) + " AS " + quote(c.Name) })
	query := func(expression string) string {
		return "SELECT (" + expression + ") AS e FROM (SELECT " + spell.List(columns) + " LIMIT 1) t"
	}
	return n.live.sameQuery(ctx, query(a), query(b), true)
}

var expandedQuery = regexp.MustCompile(`"expanded_query": ("(?:[^"\\]|\\.)*")`)

// sameQuery compares two queries as the server has understood them, which the
// optimizer's trace shows once they are prepared. That runs neither, does not
// depend on the rows, and needs only the right to read.
func (t *tx) sameQuery(ctx context.Context, a, b string, aliases bool) (same bool, err error) {
	if untraced(a) != untraced(b) {
		return false, nil
	}
	tracing := []setting{
		{"optimizer_trace", "'enabled=on'"}, {"optimizer_trace_max_mem_size", "1 << 28"}, {"optimizer_switch", "'derived_merge=off'"},
	}
	var keys [2]string
	err = t.with(ctx, tracing, func() error {
		for i, query := range []string{a, b} {
			if err := t.run(ctx, "PREPARE schemactl_probe FROM "+quoteText(query)); err != nil {
				return err
			}
			err := t.eachRow(ctx, "SELECT trace FROM information_schema.optimizer_trace WHERE missing_bytes_beyond_max_mem_size = 0", func(row []string) {
				for _, found := range expandedQuery.FindAllStringSubmatch(row[0], -1) {
					keys[i] += traceKey(found[1], aliases)
				}
				if t.flavor == mariaDB && keys[i] != "" && !json.Valid([]byte(row[0])) {
					keys[i] = row[0] // it does not always escape the text
				}
			})
			if err == nil {
				err = t.run(ctx, "DEALLOCATE PREPARE schemactl_probe")
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if isRefusal(err) {
		return false, nil
	}
	return keys[0] != "" && keys[0] == keys[1], err
}

// untraced is what a trace can lack: emoji, and the operators between selects.
func untraced(sql string) string {
	found := strings.Map(func(r rune) rune { return map[bool]rune{true: r, false: -1}[isSupplementary(r)] }, sql)
	in := tokenize(sql)
	for i, token := range in {
		if isAny(token, "UNION", "EXCEPT", "INTERSECT") {
			found += strings.ToUpper(token.Text) + spell.When(at(in, i+1).Is("ALL"), " ALL")
		}
	}
	return found
}

// traceKey is one select of a trace, with or without the names of its own results.
func traceKey(quoted string, aliases bool) string {
	var sql string
	if json.Unmarshal([]byte(quoted), &sql) != nil {
		sql = quoted
	}
	depth := 0
	return rewrite(withoutIntroducers(sql), func(in tokens, i int) (edit, bool) {
		if in[i].Is("(") {
			depth++
		} else if in[i].Is(")") {
			depth--
		}
		return edit{at(in, i-1).End(), at(in, i+1).End(), ""}, !aliases && depth == 0 && in[i].Is("AS") && at(in, i+1).IsName()
	}) + "\n"
}
