package online

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// obstacleError says why the tool cannot copy a table safely. Its text follows the tool's name.
type obstacleError struct{ error }

func obstacle(format string, args ...any) error { return obstacleError{fmt.Errorf(format, args...)} }

// readGroup reads what a copy has to keep, or fails with an [obstacleError].
func readGroup(ctx context.Context, c *conn.Conn, alters []Alter, guards []dialect.Statement) (g *group, err error) {
	g = &group{Conn: c, guards: guards}
	for _, a := range alters {
		m := &member{Alter: a, copied: hiddenName()}
		if m.stored, err = readTable(ctx, c, a.table); err != nil {
			return nil, err
		}
		if m.triggers, err = readTriggers(ctx, c, a.table); err != nil {
			return nil, err
		}
		g.members = append(g.members, m)
	}
	if err := g.readOthers(ctx); err != nil {
		return nil, err
	}
	zone, err := c.FirstRow(ctx, "SELECT @@time_zone")
	if err != nil {
		return nil, err
	}
	if zone[0] != "+00:00" {
		return nil, obstacle("would not convert the times to their zone")
	}
	for _, m := range g.members {
		if err := g.check(m); err != nil {
			return nil, err
		}
	}
	if _, err := exec.LookPath(tool); err != nil {
		return nil, obstacle("is not installed (it comes with percona-toolkit)")
	}
	return g, nil
}

func (g *group) readOthers(ctx context.Context) error {
	tables := spell.Each(g.members, func(m *member) string { return syntax.QuoteText(m.table) })
	var children []schema.Name
	err := g.EachRow(ctx, "SELECT DISTINCT table_schema, table_name FROM information_schema.key_column_usage WHERE "+
		"referenced_table_schema = DATABASE() AND referenced_table_name IN ("+spell.List(tables)+")", func(row []string) {
		children = append(children, schema.Name{Namespace: spell.When(!strings.EqualFold(row[0], g.Database), row[0]), Name: row[1]})
	})
	if err != nil {
		return err
	}
	for _, child := range children {
		if child.Namespace != "" {
			return obstacle("would leave the foreign key of %s, in another database, behind; drop that key meanwhile", child)
		}
		if g.member(child) != nil {
			continue
		}
		table, err := readTable(ctx, g.Conn, child.Name)
		if err := errors.Join(err, checkNames(spell.Each(table.ForeignKeys, keyName))); err != nil {
			return err
		}
		g.others = append(g.others, table)
	}
	return nil
}

func keyName(key schema.ForeignKey) string { return key.Name }

func checkNames(names []string) error {
	const longest = 64 - len(syntax.InterimPrefix)
	for _, name := range names {
		if utf8.RuneCountInString(strings.TrimPrefix(name, syntax.InterimPrefix)) > longest {
			return obstacle("needs a second name for %s meanwhile; shorten it to %d characters", name, longest)
		}
	}
	return nil
}

func (g *group) check(m *member) error {
	tokens := sqltext.MySQL.Tokens(m.clauses)
	has := func(phrases ...string) bool { return sqltext.Find(tokens, phrases...) < len(tokens) }
	switch {
	case rowKeys(&m.stored) == nil:
		return obstacle("needs %s to have a primary key; give it one first", m.table)
	case has("RENAME COLUMN", "FOREIGN KEY") || has("CHANGE COLUMN") && m.helpers == nil:
		return obstacle("cannot also rename a column or change a foreign key; do that in a run of its own")
	case strings.ContainsAny(m.table+g.Database, `,=\`):
		return obstacle("cannot take a name that has a comma, an equals sign or a backslash")
	}
	for _, key := range m.stored.ForeignKeys {
		// An action fires no trigger, so it cannot be imitated for a parent's rows that another action has changed.
		parent := g.member(key.Parent)
		if parent != nil && hasActions(key) && slices.ContainsFunc(parent.stored.ForeignKeys, func(above schema.ForeignKey) bool {
			changesKey := slices.ContainsFunc(above.Columns, func(name string) bool { return slices.Contains(key.ParentColumns, name) })
			return above.OnDelete == schema.Cascade && changesChildren(key.OnDelete) || changesKey && hasActions(above)
		}) {
			return obstacle("would miss the rows of %s that a chain of cascades changes; make foreign key %s RESTRICT meanwhile",
				m.table, key.Name)
		}
	}
	return checkNames(slices.Concat(spell.Each(m.stored.ForeignKeys, keyName),
		spell.Each(m.triggers, func(d syntax.Definition) string { return d.Name }),
		spell.Each(m.stored.Checks, func(check schema.Check) string { return check.Name })))
}

func hasActions(key schema.ForeignKey) bool {
	return changesChildren(key.OnDelete) || changesChildren(key.OnUpdate)
}
