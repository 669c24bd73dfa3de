package online

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/rows"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// CopyPrefix starts the hidden name of a table's copy, and of the table once the copy has replaced it. The server locks
// tables in the order of their names, and a writer takes the table before the copy, so with the copy first the two would deadlock.
const CopyPrefix = "zz_" + conn.HiddenPrefix

func hiddenName() string {
	return strings.Replace(conn.HiddenName(rand.Text()), conn.HiddenPrefix, CopyPrefix, 1)
}

// member is a table that is copied.
type member struct {
	Alter
	stored   schema.Table
	triggers []syntax.Definition
	copied   string
	// made is the copy, once it is shaped.
	made schema.Table
	// key finds a row in the table and in the copy, where copysKey is unique.
	key, copysKey []string
	// columns are those of the copy that take a value, and feeders names the triggers that write to it.
	columns, feeders []string
}

// group is the tables whose copies are swapped in together, since foreign keys tie their changes.
type group struct {
	*conn.Conn
	members []*member
	// guards are what the rows must pass from before they are copied until the swap, since the server would round or cut them.
	guards []dialect.Statement
	// others holds the other tables that refer to them.
	others []schema.Table
}

func (g *group) member(table schema.Name) *member {
	for _, m := range g.members {
		if table == (schema.Name{Name: m.table}) {
			return m
		}
	}
	return nil
}

// tables names the members, their copies, and the others.
func (g *group) tables() (names []string) {
	for _, m := range g.members {
		names = append(names, m.table, m.copied)
	}
	return append(names, spell.Each(g.others, func(table schema.Table) string { return table.Name })...)
}

// replace copies the tables, and swaps the copies in. After every statement, the application works and all its constraints hold.
func (g *group) replace(ctx context.Context) error {
	failure := g.prepare(ctx)
	if failure == nil {
		var renames []string
		for _, m := range g.members {
			table := syntax.Quote(m.table)
			renames = append(renames, table+" TO "+syntax.Quote(hiddenName()), syntax.Quote(m.copied)+" TO "+table)
		}
		failure = behindGate(ctx, g.Conn, g.tables(), func([]string) error {
			return conn.UnknownIfLost(g.RunDDL(ctx, "RENAME TABLE "+spell.List(renames)))
		})
	}
	if err := tidy(context.WithoutCancel(ctx), g.Conn); err != nil {
		return errors.Join(failure, fmt.Errorf("%w: remove the copies: %w", dialect.ErrUnknownOutcome, err))
	}
	return failure
}

func (g *group) prepare(ctx context.Context) error {
	for i, m := range g.members {
		err := fill(ctx, g.Conn, m.table, m.copied, hooks{
			created: func() (string, error) {
				err := g.shape(ctx, m)
				return g.copySQL(m), err
			},
			copying:  func() error { return g.feed(ctx, m) },
			progress: func(done float64) { dialect.ReportProgress(ctx, (float64(i)+done)/float64(len(g.members))) },
		})
		if err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context, *member) error{g.mirror, g.count, g.linkCopy, g.addStandIns} {
		for _, m := range g.members {
			if err := step(ctx, m); err != nil {
				return err
			}
		}
	}
	// A foreign key follows its parent through a rename.
	for i := range g.others {
		err := changeKeys(ctx, g.Conn, &g.others[i], g.tables(), func(key *schema.ForeignKey) { g.pointAtCopy(key) })
		if err != nil {
			return err
		}
	}
	for _, m := range g.members {
		if err := changeKeys(ctx, g.Conn, &m.stored, nil, func(key *schema.ForeignKey) { g.yield(m, key) }); err != nil {
			return err
		}
	}
	return nil
}

// yield keeps a foreign key out of the application's way once its table is replaced, and its rows are no longer kept up.
// Until then the same key of the copy refuses whatever this one would have, and the server takes the whole statement back.
func (g *group) yield(m *member, key *schema.ForeignKey) {
	usesKey := func(sql string) bool {
		return slices.ContainsFunc(key.Columns, func(name string) bool { return sqltext.MySQL.Mentions(sql, name) })
	}
	// The servers let no cascade change what one of these reads.
	isRead := slices.ContainsFunc(m.stored.Checks, func(check schema.Check) bool { return usesKey(check.Expression) }) ||
		slices.ContainsFunc(m.stored.Columns, func(c schema.Column) bool {
			return usesKey(c.Generated) || c.Generated != "" && slices.Contains(key.Columns, c.Name)
		})
	feedsStored := g.Flavor == syntax.MySQL &&
		slices.ContainsFunc(m.stored.Columns, func(c schema.Column) bool { return c.Stored && usesKey(c.Generated) })
	syntax.Yield(key, !feedsStored, !isRead)
}

// copySQL is how the statement starts by which the tool copies a chunk of rows.
func (g *group) copySQL(m *member) string {
	values := spell.Each(m.columns, func(name string) string { return cmp.Or(m.computed[name], syntax.Quote(name)) })
	return fmt.Sprintf("INSERT IGNORE INTO %s (%s) SELECT %s", syntax.Quote(g.Database)+"."+syntax.Quote(m.copied),
		spell.List(spell.Each(m.columns, syntax.Quote)), spell.List(values))
}

// shape alters the empty copy. It has no foreign key to another copy yet, since the tool updates a row by deleting it.
func (g *group) shape(ctx context.Context, m *member) error {
	made, err := readTable(ctx, g.Conn, m.copied)
	if err != nil {
		return err
	}
	// The tool has given the constraints names of its own.
	strip := spell.Each(made.ForeignKeys, dropKeySQL)
	for _, check := range made.Checks {
		strip = append(strip, spell.When(check.Name != "", g.DropCheckSQL(check)))
	}
	clauses, checks := m.splitChecks()
	var constraints []string
	for _, check := range checks {
		constraints = append(constraints, "ADD CONSTRAINT "+syntax.Quote(g.checkName(m, check.name))+" "+check.definition)
	}
	for _, key := range m.stored.ForeignKeys {
		if g.member(key.Parent) == nil {
			key.Name = interim(key.Name)
			constraints = append(constraints, "ADD "+syntax.ForeignKeySQL(&key))
		}
	}
	tables := []string{m.table, m.copied}
	if err := unchecked(ctx, g.Conn, tables, syntax.AlterSQL(m.copied, spell.Present(strip)...)); err != nil {
		return err
	}
	steps := spell.Each(m.helpers, func(clause string) string { return syntax.AlterSQL(m.copied, clause) })
	if err := runAll(ctx, g.Conn, append(steps, syntax.AlterSQL(m.copied, clauses...))...); err != nil {
		return err
	}
	if m.made, err = readTable(ctx, g.Conn, m.copied); err != nil {
		return err
	}
	m.columns = slices.DeleteFunc(m.made.ColumnNames(), func(name string) bool {
		return m.stored.Column(name) == nil && m.computed[name] == "" || m.made.Column(name).Generated != ""
	})
	if err := m.chooseKey(); err != nil {
		return err
	}
	return unchecked(ctx, g.Conn, tables, syntax.AlterSQL(m.copied, constraints...))
}

// namedCheck is a check with what follows its name.
type namedCheck struct{ name, definition string }

// splitChecks returns the clauses that are not about checks, and the named checks that the table is to have.
func (m *member) splitChecks() (clauses []string, checks []namedCheck) {
	for _, check := range m.stored.Checks {
		if check.Name != "" {
			name := check.Name
			check.Name = ""
			checks = append(checks, namedCheck{name, syntax.CheckSQL(check)})
		}
	}
	for _, tokens := range sqltext.SplitList(sqltext.MySQL.Tokens(m.clauses)) {
		name := sqltext.At(tokens, 2).Value()
		switch {
		case sqltext.StartsWith(tokens, "DROP CHECK", "DROP CONSTRAINT"):
			checks = slices.DeleteFunc(checks, func(check namedCheck) bool { return check.name == name })
		case sqltext.StartsWith(tokens, "ADD CONSTRAINT") && sqltext.At(tokens, 3).Is("CHECK"):
			checks = append(checks, namedCheck{name, sqltext.Span(m.clauses, tokens[3:])})
		case len(tokens) > 0:
			clauses = append(clauses, sqltext.Span(m.clauses, tokens))
		}
	}
	return clauses, checks
}

// checkName is the name of a check on the copy. On MySQL no two tables may have the same, and only a name that the server
// could have given follows its table. Any other that the table holds takes a second copy to restore.
func (g *group) checkName(m *member, name string) string {
	name = strings.TrimPrefix(name, syntax.InterimPrefix)
	number, isServers := strings.CutPrefix(name, m.table+"_chk_")
	switch {
	case g.Flavor != syntax.MySQL:
		return name
	case isServers:
		return m.copied + "_chk_" + number
	case slices.ContainsFunc(m.stored.Checks, func(check schema.Check) bool { return strings.EqualFold(check.Name, name) }):
		return interim(name)
	default:
		return name
	}
}

// count fails if the copy has lost a row. The tool passes over one that a unique key takes for another.
func (g *group) count(ctx context.Context, m *member) error {
	counts, err := g.FirstRow(ctx, fmt.Sprintf("SELECT (SELECT count(*) FROM %s), (SELECT count(*) FROM %s)",
		syntax.Quote(m.table), syntax.Quote(m.copied)))
	if err == nil && counts[0] != counts[1] {
		return fmt.Errorf("%s has %s rows and its copy %s, as happens when the change makes rows alike in a unique key; "+
			"mend those rows, and run it again", m.table, counts[0], counts[1])
	}
	if err != nil {
		return err
	}
	return g.Run(ctx, "ANALYZE TABLE "+syntax.Quote(m.copied))
}

// pointAtCopy makes a foreign key refer, under its interim name, to the copy of its parent. It reports whether there is one.
func (g *group) pointAtCopy(key *schema.ForeignKey) bool {
	parent := g.member(key.Parent)
	if parent != nil {
		key.Name = interim(key.Name)
		key.Parent.Name = parent.copied
	}
	return parent != nil
}

// linkCopy gives a copy its foreign keys to the copies. Their rows are those of the tables, which have the same keys, so
// only a new collation can have made orphans.
func (g *group) linkCopy(ctx context.Context, m *member) error {
	var clauses []string
	var guards []dialect.Statement
	for _, key := range m.stored.ForeignKeys {
		parent := key.Parent.Name
		if !g.pointAtCopy(&key) {
			continue
		}
		clauses = append(clauses, "ADD "+syntax.ForeignKeySQL(&key))
		if slices.ContainsFunc(key.Columns, func(name string) bool { return syntax.HasCollation(m.made.Column(name).Type) }) {
			guard := relational.OrphanGuard(g.Server, &m.made, &key)
			guard.Table.Name = m.table
			guard.Guard.Problem = strings.ReplaceAll(guard.Guard.Problem, key.Parent.Name, parent)
			guards = append(guards, guard)
		}
	}
	if err := unchecked(ctx, g.Conn, g.tables(), syntax.AlterSQL(m.copied, clauses...)); err != nil {
		return err
	}
	return g.checkRows(ctx, guards)
}

func (g *group) checkRows(ctx context.Context, guards []dialect.Statement) error {
	for _, guard := range guards {
		if err := relational.CheckGuard(ctx, rows.NewSession(g.Conn), guard); err != nil {
			return err
		}
	}
	return nil
}
