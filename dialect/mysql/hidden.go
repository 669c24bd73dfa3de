package mysql

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// hiddenPrefix starts the name that a new table has until it is complete.
const hiddenPrefix = "schemactl_new_"

// hiddenName does not have to differ between runs, since they take turns.
func hiddenName(table string) string {
	return fmt.Sprintf("%s%.12x", hiddenPrefix, sha256.Sum256([]byte(table)))
}

var hiddenNames = regexp.MustCompile(`^` + hiddenPrefix + `[0-9a-f]{24}$`)

// storedName is the name that the server has for a table just now.
func (t *tx) storedName(table string) string { return cmp.Or(t.hidden[table], table) }

// Table implements [relational.Syntax].
func (t *tx) Table(name schema.Name) string { return quote(t.storedName(name.Name)) }

func (t *tx) isHidden(table schema.Name) bool { return t.hidden[table.Name] != "" }

func createsTable(statement dialect.Statement) bool {
	return strings.HasPrefix(statement.SQL, "CREATE TABLE "+quote(statement.Table.Name)+" ")
}

// withHiddenNames puts the hidden names in SQL that the planner wrote, where they
// follow one of the keywords.
func (t *tx) withHiddenNames(sql string, keywords ...string) string {
	if len(t.hidden) == 0 {
		return sql
	}
	if d, err := parseDefinition(sql); err == nil {
		if t.hidden[d.table] == "" {
			return sql
		}
		d.table = t.hidden[d.table]
		return d.statement("CREATE", d.definer)
	}
	return rewrite(sql, func(in tokens, i int) (edit, bool) {
		if in[i].Kind != sqltext.Identifier || !isAny(at(in, i-1), keywords...) {
			return edit{}, false
		}
		return replacing(in[i], quote(t.storedName(in[i].Value()))), true
	})
}

// needsNewTables reports whether the new tables must have their names before a statement runs.
func (t *tx) needsNewTables(statement dialect.Statement) bool {
	switch {
	case len(t.hidden) == 0 || t.isHidden(statement.Table):
		return false
	case statement.Guard == nil && statement.Phase < dialect.AddForeignKeys:
		return false
	case statement.Lock != nil || statement.Phase >= dialect.Drop:
		return true
	}
	// The server does not look for the tables of a routine, and nobody calls a new one yet.
	if len(statement.Changes) > 0 {
		if added, ok := statement.Changes[0].(schema.AddObject); ok && definitionOf(added.Object).isRoutine() {
			return false
		}
	}
	return slices.ContainsFunc(tokenize(statement.SQL), func(token sqltext.Token) bool {
		return token.IsName() && t.hidden[token.Value()] != ""
	})
}

// publish gives all the new tables their names at once.
func (t *tx) publish(ctx context.Context) error {
	if len(t.hidden) == 0 {
		return nil
	}
	if err := t.lockTables(ctx, nil); err != nil {
		return err
	}
	if err := t.commitLoad(ctx); err != nil {
		return err
	}
	renames := spell.Each(slices.Sorted(maps.Keys(t.hidden)), func(name string) string { return quote(t.hidden[name]) + " TO " + quote(name) })
	if err := t.run(ctx, "RENAME TABLE "+spell.List(renames)); err != nil {
		return fmt.Errorf("give the new tables their names: %w", unknownIfLost(err))
	}
	clear(t.hidden)
	return nil
}

// beforeLoad keeps the new tables hidden only if they take all the rows. Otherwise a
// kill could come between the commit of the other rows and the RENAME.
func (t *tx) beforeLoad(ctx context.Context, load *dialect.Load) error {
	if err := t.refuseUnfinished(); err != nil {
		return err
	}
	if err := t.lockTables(ctx, nil); err != nil {
		return err
	}
	if slices.ContainsFunc(load.Tables, func(table dialect.TableLoad) bool { return !table.Fresh }) {
		return t.publish(ctx)
	}
	return nil
}

// dropAbandoned drops the hidden tables of a run that was killed. A user who may
// not do that leaves them to the next.
func (t *tx) dropAbandoned(ctx context.Context, tables []string) error {
	if len(tables) == 0 || t.access != dialect.ReadWrite || t.isNested() || t.loading {
		return nil
	}
	if err := t.runDDL(ctx, unchecked+"DROP TABLE "+spell.List(spell.Each(tables, quote))); !isDenied(err) {
		return err
	}
	return nil
}
