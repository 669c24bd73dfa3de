package normalize

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema/native"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// sameExpression asks the server whether two expressions over a stored table are one.
func (n *normalizer) sameExpression(ctx context.Context, table *schema.Table, a, b string) (bool, error) {
	if b == "" || n.live == nil {
		return false, nil
	}
	// The columns are made up, since the stored ones may still have other names.
	columns := spell.Each(n.old(table).Columns, func(c schema.Column) string { return syntax.NullOf(&c) + " AS " + syntax.Quote(c.Name) })
	query := func(expression string) string {
		return "SELECT (" + expression + ") AS e FROM (SELECT " + spell.List(columns) + " LIMIT 1) t"
	}
	return sameQuery(ctx, n.live, query(a), query(b), true)
}

var expandedQuery = regexp.MustCompile(`"expanded_query": ("(?:[^"\\]|\\.)*")`)

// sameQuery compares two queries as the server has understood them, which the
// optimizer's trace shows once they are prepared. That runs neither, does not
// depend on the rows, and needs only the right to read.
func sameQuery(ctx context.Context, t *conn.Conn, a, b string, aliases bool) (same bool, err error) {
	if untraced(a) != untraced(b) {
		return false, nil
	}
	tracing := []syntax.Setting{
		{Name: "optimizer_trace", Value: "'enabled=on'"}, {Name: "optimizer_trace_max_mem_size", Value: "1 << 28"},
		{Name: "optimizer_switch", Value: "'derived_merge=off'"},
	}
	var keys [2]string
	err = t.With(ctx, tracing, func() error {
		for i, query := range []string{a, b} {
			if err := t.Run(ctx, "PREPARE schemactl_probe FROM "+syntax.QuoteText(query)); err != nil {
				return err
			}
			err := t.EachRow(ctx, "SELECT trace FROM information_schema.optimizer_trace WHERE missing_bytes_beyond_max_mem_size = 0",
				func(row []string) {
					for _, found := range expandedQuery.FindAllStringSubmatch(row[0], -1) {
						keys[i] += traceKey(found[1], aliases)
					}
					if t.Flavor == syntax.MariaDB && keys[i] != "" && !json.Valid([]byte(row[0])) {
						keys[i] = row[0] // it does not always escape the text
					}
				})
			if err == nil {
				err = t.Run(ctx, "DEALLOCATE PREPARE schemactl_probe")
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if conn.IsRefusal(err) {
		return false, nil
	}
	return keys[0] != "" && keys[0] == keys[1], err
}

// untraced is what a trace can lack: emoji, and the operators between selects.
func untraced(sql string) string {
	found := string(slices.DeleteFunc([]rune(sql), func(r rune) bool { return !syntax.IsSupplementary(r) }))
	in := sqltext.MySQL.Tokens(sql)
	for i, token := range in {
		if token.IsAny("UNION", "EXCEPT", "INTERSECT") {
			found += strings.ToUpper(token.Text) + spell.When(sqltext.At(in, i+1).Is("ALL"), " ALL")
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
	return sqltext.MySQL.Rewrite(native.WithoutIntroducers(sql), func(in []sqltext.Token, i int) (sqltext.Edit, bool) {
		if in[i].Is("(") {
			depth++
		} else if in[i].Is(")") {
			depth--
		}
		isAlias := depth == 0 && in[i].Is("AS") && sqltext.At(in, i+1).IsName()
		return sqltext.Edit{Start: sqltext.At(in, i-1).End(), End: sqltext.At(in, i+1).End()}, isAlias && !aliases
	}) + "\n"
}
