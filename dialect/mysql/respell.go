package mysql

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/internal/sqltext"
	"github.com/schemactl/schemactl/schema"
)

// slot is a place in a table that holds an expression.
type slot struct {
	sql *string
	// stored holds the target's expressions in places of the same sort.
	stored []string
}

func slotsOf(table, before *schema.Table) (slots []slot) {
	for i := range table.Columns {
		column, old := &table.Columns[i], &schema.Column{}
		if column.Generated == "" && column.Default.Kind != schema.Expression {
			continue
		}
		if found := before.Column(column.Name); found != nil {
			old = found
		}
		if column.Generated != "" {
			slots = append(slots, slot{&column.Generated, []string{old.Generated}})
		} else {
			slots = append(slots, slot{&column.Default.Value, []string{when(old.Default.Kind == schema.Expression, old.Default.Value)}})
		}
	}
	var parts []string
	for _, index := range before.Indexes {
		for _, part := range index.Parts {
			if part.Expression != "" {
				parts = append(parts, part.Expression)
			}
		}
	}
	for _, index := range table.Indexes {
		for p := range index.Parts {
			if part := &index.Parts[p]; part.Expression != "" {
				slots = append(slots, slot{&part.Expression, parts})
			}
		}
	}
	for i := range table.Checks {
		slots = append(slots, slot{&table.Checks[i].Expression, each(before.Checks, func(c schema.Check) string { return c.Expression })})
	}
	return slots
}

// adopt takes the target's words if they are the same, and reports whether they are.
func (s slot) adopt() bool {
	if slices.Contains(s.stored, *s.sql) {
		return true
	}
	at := slices.IndexFunc(s.stored, func(old string) bool { return old != "" && equivalent(old, *s.sql) })
	if at >= 0 {
		*s.sql = s.stored[at]
	}
	return at >= 0
}

// expressions gives each expression of a table the words that the server has or
// will have for it. The server is asked only about those that the target lacks.
func (n *normalizer) expressions(ctx context.Context, table *schema.Table) (err error) {
	if err := n.partitioning(ctx, table); err != nil {
		return err
	}
	unsettled := func() []slot { return slices.DeleteFunc(slotsOf(table, n.old(table)), slot.adopt) }
	for _, s := range unsettled() {
		if *s.sql, err = n.collations.respell(ctx, n.ownWords(withoutIntroducers(*s.sql))); err != nil {
			return err
		}
	}
	if n.live == nil || len(unsettled()) == 0 {
		return nil
	}
	if err := n.rehearse(ctx, table, unsettled()); err != nil {
		return err
	}
	// A user who may only read cannot rehearse, and an ALTER TABLE respells what it keeps.
	for _, s := range unsettled() {
		for _, old := range s.stored {
			if same, err := n.sameExpression(ctx, table, *s.sql, old); err != nil {
				return err
			} else if same {
				*s.sql = old
				break
			}
		}
	}
	return nil
}

// ownWords respells what MySQL prints in words that MariaDB lacks.
func (s server) ownWords(sql string) string {
	if s.flavor == mySQL || !strings.Contains(sql, "regexp_like") {
		return sql
	}
	return rewrite(sql, func(in tokens, i int) (edit, bool) {
		if !in[i].Is("regexp_like") || !at(in, i+1).Is("(") || sqltext.Closing(in, i+1) < 0 {
			return edit{}, false
		}
		end := sqltext.Closing(in, i+1)
		arguments := each(sqltext.SplitList(in[i+2:end]), func(part tokens) string { return "(" + s.ownWords(sqltext.Span(sql, part)) + ")" })
		return edit{in[i].Start, in[end].End(), "(" + strings.Join(arguments, " regexp ") + ")"}, len(arguments) == 2
	})
}

// rehearse creates the table as a temporary one, to have the server's spelling of
// its expressions, and its refusal of a bad one before any DDL has committed.
func (n *normalizer) rehearse(ctx context.Context, table *schema.Table, slots []slot) error {
	probe := table.Clone()
	probe.ForeignKeys, probe.Options = nil, schema.Options{StorageEngine: "InnoDB", Charset: table.Options.Charset, Collation: table.Options.Collation}
	probe.Indexes = slices.DeleteFunc(probe.Indexes, func(x schema.Index) bool { return x.Columns() != nil })
	// The server sorts indexes and checks, so their names say which is which.
	for i := range probe.Indexes {
		probe.Indexes[i].Name = helperName("index", probe.Indexes[i].PartList(), string(rune(i)))
	}
	for i := range probe.Checks {
		probe.Checks[i].Name = helperName("check", string(rune(i)))
	}
	for _, column := range probe.Columns {
		if need := (need{table: &probe, columns: []string{column.Name}}); column.AutoIncrement && !need.isMet() {
			probe.Indexes = append(probe.Indexes, need.index(helperName(), false))
		}
	}
	var shown []string
	err := n.live.aside(ctx, func(c *conn) error {
		return c.withProbe(ctx, n.tableBody(&probe), func() (err error) {
			shown, err = c.firstRow(ctx, "SHOW CREATE TABLE "+probeTable)
			return err
		})
	})
	switch {
	case isDenied(err) || hasNumber(err, errReadOnlyServer, errReadOnlyTransaction):
		return nil
	case isRefusal(err):
		n.refuse(table, "%s refuses its definition, which has %s: %s", n.flavor, list(each(slots, func(s slot) string { return "(" + *s.sql + ")" })), serverMessage(err))
		return nil
	case err != nil:
		return err
	}
	printed, _ := n.parseTable(shown[1])
	for _, s := range slots {
		// MySQL prints an emoji in an expression as ?, so that one keeps its own words.
		if strings.ContainsFunc(*s.sql, isSupplementary) {
			continue
		}
		for i := range table.Columns {
			if column := &table.Columns[i]; s.sql == &column.Generated {
				column.Generated = printed.Columns[i].Generated
			} else if s.sql == &column.Default.Value {
				column.Default = printed.Columns[i].Default
			}
		}
		spelling := *s.sql
		for _, index := range printed.Indexes {
			twin := named(&probe.Indexes, func(x schema.Index) string { return x.Name }, index)
			if p := slices.IndexFunc(twin.Parts, func(part schema.IndexPart) bool { return part.Expression == *s.sql }); p >= 0 && index.Parts[p].Expression != "" {
				spelling = index.Parts[p].Expression
			}
		}
		for _, check := range printed.Checks {
			if named(&probe.Checks, func(c schema.Check) string { return c.Name }, check).Expression == *s.sql {
				spelling = check.Expression
			}
		}
		*s.sql = spelling
	}
	return nil
}

// sameExpression asks the server whether two expressions over a stored table are one.
func (n *normalizer) sameExpression(ctx context.Context, table *schema.Table, a, b string) (bool, error) {
	if b == "" || n.live == nil {
		return false, nil
	}
	// The columns are made up, since the stored ones may still have other names.
	columns := each(n.old(table).Columns, func(c schema.Column) string { return nullOf(&c) + " AS " + quote(c.Name) })
	query := func(expression string) string {
		return "SELECT (" + expression + ") AS e FROM (SELECT " + list(columns) + " LIMIT 1) t"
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
			found += strings.ToUpper(token.Text) + when(at(in, i+1).Is("ALL"), " ALL")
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
