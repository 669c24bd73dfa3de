package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/internal/sqltext"
	"github.com/schemactl/schemactl/schema"
)

// oracle tells whether two pieces of SQL mean the same. Each becomes a query, and
// what the server answers is its key. That needs only the right to read.
type oracle struct {
	keys   map[string]string
	queued []string
}

// key is the query itself, which equals no other, until it has an answer.
func (o *oracle) key(query string) string {
	if _, known := o.keys[query]; !known {
		o.keys[query], o.queued = query, append(o.queued, query)
	}
	return o.keys[query]
}

func (o *oracle) learn(ctx context.Context, server *tx) error {
	answers, err := server.ask(ctx, o.queued)
	for i, a := range answers {
		if a.failure != "" {
			continue
		}
		var key strings.Builder
		for _, column := range a.columns {
			fmt.Fprintln(&key, column.Name, column.DataTypeOID, column.TypeModifier)
		}
		for _, r := range a.rows {
			if !strings.HasPrefix(r[0], "Query Identifier") {
				fmt.Fprintln(&key, r)
			}
		}
		o.keys[o.queued[i]] = key.String()
	}
	return err
}

const explain = "EXPLAIN (VERBOSE, COSTS OFF) "

// converger gives desired the words of current, wherever they mean the same.
type converger struct {
	*normalizer
	oracle
	applied map[schema.ObjectID]string
	// own holds the names of the user's routines and views. The planner looks
	// through those, so equal keys do not prove that the same ones are used.
	own map[string]bool
}

func (n *normalizer) converge(ctx context.Context, server *tx) error {
	c := &converger{normalizer: n, oracle: oracle{keys: map[string]string{}}, own: map[string]bool{}}
	if server != nil {
		c.applied = server.applied
	}
	for i := range n.current.Objects {
		if object := &n.current.Objects[i]; isRoutine(object) || isView(object) {
			c.own[object.Name] = true
		}
	}
	// The first pass settles what the text can, and collects the questions.
	if c.pass(); server == nil || len(c.queued) == 0 {
		return nil
	}
	if err := c.learn(ctx, server); err != nil {
		return err
	}
	c.pass()
	return nil
}

func (c *converger) pass() {
	for i := range c.desired.Tables {
		if table := &c.desired.Tables[i]; c.storedFor(table) != nil {
			c.convergeTable(table, c.storedFor(table))
		}
	}
	stored := c.current.ObjectsByID()
	for i := range c.desired.Objects {
		object := &c.desired.Objects[i]
		before := stored[object.ID()]
		// What the server reports for a definition that it has just run is that definition.
		if before != nil && before.Definition != object.Definition && (c.applied[object.ID()] == object.Definition || c.sameObject(object, before)) {
			object.Definition, object.DependsOn = before.Definition, before.DependsOn
		}
	}
}

func (c *converger) ownNames(sql string) (names []string) {
	for _, token := range tokenize(sql) {
		if token.IsName() && c.own[identifier(token)] {
			names = append(names, identifier(token))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func equivalent(a, b string) bool {
	again := func(sql string) string {
		return strings.Join(each(reprinted(tokenize("("+sql+")")), func(t sqltext.Token) string { return t.Text }), " ")
	}
	return sqltext.Equivalent(schema.Postgres, a, b) || sqltext.Equivalent(schema.Postgres, again(a), again(b))
}

// sameValue compares expressions over the columns that relation defines.
func (c *converger) sameValue(a, b, relation string) bool {
	if equivalent(a, b) {
		return true
	}
	key := func(sql string) string {
		return c.key(explain + "SELECT (" + sql + ")" + around(" FROM ", relation, ""))
	}
	return a != "" && b != "" && slices.Equal(c.ownNames(a), c.ownNames(b)) && key(a) == key(b)
}

func recordOf(alias string, columns []string) string {
	return when(len(columns) > 0, "jsonb_to_record(NULL) AS "+quote(alias)+"("+list(columns)+")")
}

// sameExpression compares expressions over the columns of a table. One over a
// column that changes its type is read anew, so it is the same only as text.
func (c *converger) sameExpression(table, stored *schema.Table, a, b string) bool {
	if a == b || a == "" || b == "" {
		return a == b
	}
	var columns []string
	tokens := tokenize(a + " " + b)
	for i := range table.Columns {
		column := &table.Columns[i]
		if !slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Names(schema.Postgres, column.Name) }) {
			continue
		}
		before := stored.Column(column.Name)
		if before == nil || before.Type.Kind != column.Type.Kind {
			return equivalent(a, b)
		}
		columns = append(columns, words(quote(column.Name), typeSQL(before.Type), collate(before.Collation)))
	}
	return c.sameValue(a, b, recordOf(table.Name, columns))
}

func (c *converger) convergeTable(table, stored *schema.Table) {
	for i := range table.Columns {
		if before := c.storedColumn(table, &table.Columns[i]); before != nil {
			c.convergeColumn(table, stored, &table.Columns[i], before)
		}
	}
	if slices.Equal(table.PrimaryKey, stored.PrimaryKey) && table.PrimaryKeyName == "" {
		table.PrimaryKeyName = stored.PrimaryKeyName
	}
	// The name that the server would give follows the table, unless the source chose it.
	if c.desired.Unstated.Has(schema.EngineOptions) && table.RenamedFrom != "" && table.PrimaryKeyName == serverName(table.RenamedFrom, "", "pkey") {
		table.PrimaryKeyName = serverName(table.Name, "", "pkey")
	}
	adoptClause(&table.PrimaryKeyNative, stored.PrimaryKeyNative)
	adoptClause(&table.Options.Partitioning, stored.Options.Partitioning)
	if a, b := table.Options.Parameters, stored.Options.Parameters; a != b && slices.Equal(items(tokenize(a), ","), items(tokenize(b), ",")) {
		table.Options.Parameters = b
	}
	match(table.Indexes, stored.Indexes, func(x *schema.Index) *string { return &x.Name }, func(index, before *schema.Index) bool {
		return c.convergeIndex(table, stored, index, before)
	})
	match(table.ForeignKeys, stored.ForeignKeys, func(k *schema.ForeignKey) *string { return &k.Name }, func(key, before *schema.ForeignKey) bool {
		adoptClause(&key.Native, before.Native)
		return key.Like(before)
	})
	match(table.Checks, stored.Checks, func(k *schema.Check) *string { return &k.Name }, func(check, before *schema.Check) bool {
		if c.sameExpression(table, stored, check.Expression, before.Expression) {
			check.Expression = before.Expression
			adoptClause(&check.Native, before.Native)
		}
		return check.Like(before)
	})
}

func adoptClause(clause *string, stored string) {
	if *clause != stored && slices.Equal(canonical(tokenize(*clause)), canonical(tokenize(stored))) {
		*clause = stored
	}
}

// match offers each wanted item its stored namesake or else the stored items that
// are left. One that has no name takes the name of the first that is like it.
func match[T any](wanted, stored []T, name func(*T) *string, converge func(item, before *T) bool) {
	named := func(items []T, other *T) int {
		for i := range items {
			if *name(&items[i]) == *name(other) {
				return i
			}
		}
		return -1
	}
	for w := range wanted {
		item := &wanted[w]
		if at := named(stored, item); at >= 0 {
			converge(item, &stored[at])
			continue
		}
		for s := range stored {
			if before := &stored[s]; named(wanted, before) < 0 && converge(item, before) {
				if *name(item) == "" {
					*name(item) = *name(before)
				}
				break
			}
		}
	}
}

func (c *converger) convergeIndex(table, stored *schema.Table, index, before *schema.Index) bool {
	if index.Type != before.Type || index.Method != before.Method || len(index.Parts) != len(before.Parts) || !slices.Equal(index.Include, before.Include) {
		return false
	}
	same := c.sameExpression(table, stored, index.Where, before.Where)
	for i, part := range index.Parts {
		other := before.Parts[i]
		adoptClause(&part.Native, other.Native)
		if c.sameExpression(table, stored, part.Expression, other.Expression) {
			part.Expression = other.Expression
		}
		same = same && part == other
	}
	if same {
		index.Parts, index.Where = slices.Clone(before.Parts), before.Where
		adoptClause(&index.Native, before.Native)
	}
	return same
}

func (c *converger) convergeColumn(table, stored *schema.Table, column, before *schema.Column) {
	if a, b := column.Type, before.Type; a.Kind == schema.Other && a.Native == b.Native {
		column.Type = b
	} else if a.Native != b.Native && a.Native != "" {
		key := func(t schema.Type) string {
			return c.key("SELECT v, pg_typeof(v) FROM (SELECT 1) one LEFT JOIN (SELECT " + cast("NULL", typeSQL(t)) + " AS v WHERE false) none ON true")
		}
		if a.Kind == schema.Enum && b.Kind == schema.Enum && namedType(a) == namedType(b) {
			column.Type.Native = b.Native
		} else if a.Kind != schema.Enum && key(a) == key(b) {
			column.Type = b
		}
	}
	// A source from elsewhere may have only one word for both.
	isFreeText := func(t schema.Type) bool { return t.Kind.IsText() && t.Length == 0 }
	if a, b := column.Type, before.Type; c.desired.Unstated.Has(schema.EngineOptions) && a.Native == "" &&
		(isFreeText(a) && isFreeText(b) || a.Kind == schema.JSON && b.Kind == schema.JSONB) {
		column.Type = b
	}
	if column.Default != before.Default && c.sameDefault(column, before) {
		column.Default = before.Default
	}
	if c.sameExpression(table, stored, column.Generated, before.Generated) {
		column.Generated = before.Generated
	}
	if column.Native != before.Native {
		own, other := clausesOf(column), clausesOf(before)
		own.inherited = other.inherited
		if column.Default.Kind == before.Default.Kind {
			own.synonym = other.synonym
		}
		if column.AutoIncrement && own.sequence.name == "" {
			own.sequence.name = other.sequence.name
		}
		column.Native = own.String()
	}
}

func (c *converger) sameDefault(column, before *schema.Column) bool {
	a, b := column.Default, before.Default
	switch {
	case a.Kind == schema.NoDefault || b.Kind == schema.NoDefault || column.Type.Kind != before.Type.Kind:
		return false
	case a.Kind == schema.Literal && b.Kind == schema.Literal && column.Type.Kind != schema.Other:
		if sameLiteral(a.Value, b.Value, column.Type) {
			return true
		}
		if kind := column.Type.Kind; kind != schema.JSONB && kind != schema.Interval && kind != schema.UUID {
			return false
		}
	}
	// A cast to a length would cut two values to the same.
	t := before.Type
	t.Length, t.Fixed, t.Precision = 0, false, 0
	as := syntax{typesExist: true}.valueType(t)
	return c.sameValue(cast(defaultSQL(column), as), cast(defaultSQL(before), as), "")
}
