package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/inspect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/online"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

func createsTable(statement dialect.Statement) bool {
	return strings.HasPrefix(bare(statement), "CREATE TABLE "+syntax.Quote(statement.Table.Name)+" ")
}

// withHiddenNames puts the hidden names in SQL that the planner wrote, where they
// follow one of the keywords.
func (t *tx) withHiddenNames(sql string, keywords ...string) string {
	if len(t.conn.HiddenNames) == 0 {
		return sql
	}
	if d, err := syntax.ParseDefinition(sql); err == nil {
		if t.conn.HiddenNames[d.Table] == "" {
			return sql
		}
		d.Table = t.conn.HiddenNames[d.Table]
		return d.Statement("CREATE", d.Definer)
	}
	return sqltext.MySQL.Rewrite(sql, func(in []sqltext.Token, i int) (sqltext.Edit, bool) {
		if in[i].Kind != sqltext.Identifier || !sqltext.At(in, i-1).IsAny(keywords...) {
			return sqltext.Edit{}, false
		}
		return in[i].Replace(syntax.Quote(t.conn.StoredName(in[i].Value()))), true
	})
}

// needsNewTables reports whether the new tables must have their names before a statement runs.
func (t *tx) needsNewTables(statement dialect.Statement) bool {
	switch {
	case strings.HasPrefix(bare(statement), "GRANT ") && statement.Phase >= dialect.CreateObjects:
		return true
	case len(t.conn.HiddenNames) == 0 || t.conn.IsHidden(statement.Table):
		return false
	case statement.Guard == nil && statement.Phase < dialect.AddForeignKeys:
		return false
	case statement.Lock != nil || statement.Phase >= dialect.Drop:
		return true
	}
	// The server does not look for the tables of a routine, and nobody calls a new one yet.
	if len(statement.Changes) > 0 {
		if added, ok := statement.Changes[0].(schema.AddObject); ok && syntax.DefinitionOf(added.Object).IsRoutine() {
			return false
		}
	}
	return slices.ContainsFunc(syntax.LexiconOf(statement.SQL).Tokens(statement.SQL), func(token sqltext.Token) bool {
		return token.IsName() && t.conn.HiddenNames[token.Value()] != ""
	})
}

// publish gives all the new tables their names at once.
func (t *tx) publish(ctx context.Context) error {
	if len(t.conn.HiddenNames) == 0 {
		return nil
	}
	if err := t.conn.LockTables(ctx, nil); err != nil {
		return err
	}
	if err := t.loader.CommitLoad(ctx); err != nil {
		return err
	}
	var renames []string
	for _, name := range slices.Sorted(maps.Keys(t.conn.HiddenNames)) {
		renames = append(renames, syntax.Quote(t.conn.HiddenNames[name])+" TO "+syntax.Quote(name))
	}
	if err := t.conn.RunDDL(ctx, "RENAME TABLE "+spell.List(renames)); err != nil {
		return fmt.Errorf("give the new tables their names: %w", conn.UnknownIfLost(err))
	}
	clear(t.conn.HiddenNames)
	return nil
}

// beforeLoad keeps the new tables hidden only if they take all the rows. Otherwise a
// kill could come between the commit of the other rows and the RENAME.
func (t *tx) beforeLoad(ctx context.Context, load *dialect.Load) error {
	if t.seen != nil {
		if err := t.journals.RefuseUnfinished(t.seen.Schema); err != nil {
			return err
		}
	}
	if err := t.conn.LockTables(ctx, nil); err != nil {
		return err
	}
	if slices.ContainsFunc(load.Tables, func(table dialect.TableLoad) bool { return !table.Fresh }) {
		return t.publish(ctx)
	}
	return nil
}

// dropAbandoned drops the hidden tables of a run that was killed. A user who may
// not do that leaves them to the next.
func (t *tx) dropAbandoned(ctx context.Context, seen *inspect.Result) error {
	tables := seen.Abandoned
	if seen.IsUnseen(schema.ObjectID{Kind: schema.Trigger}) { // a copy's triggers would fail without it
		tables = slices.DeleteFunc(tables, func(name string) bool { return strings.HasPrefix(name, online.CopyPrefix) })
	}
	if len(tables) == 0 || t.conn.Access != dialect.ReadWrite || t.conn.IsNested() || t.loader.Loading {
		return nil
	}
	if err := t.runDDL(ctx, syntax.Unchecked+"DROP TABLE "+spell.List(spell.Each(tables, syntax.Quote))); !conn.IsDenied(err) {
		return err
	}
	return nil
}

func bare(statement dialect.Statement) string {
	return strings.TrimPrefix(statement.SQL, syntax.Online)
}
