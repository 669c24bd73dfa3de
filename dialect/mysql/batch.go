package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/smalltables"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
)

var _ dialect.Batcher = (*tx)(nil)

const (
	// mostHidden bounds what the server still does for a run that is killed.
	mostHidden = 100
	// mostStored bounds that too, and how long an interrupt waits.
	mostStored = 32
)

// ApplySome implements [dialect.Batcher]. It takes only statements that need no lock and no memo.
func (t *tx) ApplySome(ctx context.Context, statements []dialect.Statement, applied func()) error {
	switch {
	case len(statements) < 2 || t.conn.IsNested():
		return nil
	case statements[0].Guard != nil:
		return t.passGuards(ctx, statements, applied)
	case t.conn.Access != dialect.ReadWrite:
		return nil
	case t.onlyBuildsHidden(statements[0]):
		return t.buildHidden(ctx, t.firstAlike(statements, mostHidden, t.onlyBuildsHidden), applied)
	case t.conn.IsFar():
		return t.alterSmall(ctx, t.firstAlike(statements, mostStored, t.onlyAltersStored), applied)
	default:
		return nil
	}
}

// passGuards stops at the first that finds rows or fails, which is left for Apply to explain.
func (t *tx) passGuards(ctx context.Context, statements []dialect.Statement, applied func()) error {
	var queries []conn.Batched
	passing := true
	for _, statement := range statements[:min(len(statements), mostHidden)] {
		if statement.Guard == nil || t.needsNewTables(statement) {
			break
		}
		query := conn.Text(t.withHiddenNames(statement.Guard.Query, "FROM", "JOIN")+" LIMIT 1", func([]string) { passing = false })
		query.Done = func(int64) {
			if passing {
				applied()
			}
		}
		queries = append(queries, query)
	}
	if len(queries) < 2 {
		return nil
	}
	if err := t.conn.LockTables(ctx, nil); err != nil {
		return err
	}
	if _, err := t.conn.Batch(ctx, queries); !conn.IsRefusal(err) {
		return err
	}
	return nil
}

// firstAlike returns the leading statements of a kind that have the same phase and settings.
func (t *tx) firstAlike(statements []dialect.Statement, most int, isOfKind func(dialect.Statement) bool) []dialect.Statement {
	statements = statements[:min(len(statements), most)]
	settings, _ := t.server.SplitSettings(statements[0].SQL)
	for i, statement := range statements {
		own, _ := t.server.SplitSettings(statement.SQL)
		if !isOfKind(statement) || statement.Phase != statements[0].Phase || !slices.Equal(own, settings) {
			return statements[:i]
		}
	}
	return statements
}

// buildHidden takes statements on hidden tables, which the next run drops if this one is killed.
func (t *tx) buildHidden(ctx context.Context, statements []dialect.Statement, applied func()) error {
	if err := t.prepareFor(ctx, statements[0]); err != nil {
		return err
	}
	for _, statement := range statements {
		t.conn.HiddenNames[statement.Table.Name] = conn.HiddenName(statement.Table.Name)
	}
	done, err := t.runTogether(ctx, statements, nil, applied)
	for _, statement := range statements[done:] {
		if createsTable(statement) {
			delete(t.conn.HiddenNames, statement.Table.Name)
		}
	}
	return err
}

// alterSmall takes the statements whose tables are small. An interrupt does not stop them, since it would
// then not be known which had ended. One that fails, or that waits for its table, is left for Apply.
func (t *tx) alterSmall(ctx context.Context, statements []dialect.Statement, applied func()) error {
	if len(statements) < 2 {
		return nil
	}
	if err := t.prepareFor(ctx, statements[0]); err != nil {
		return err
	}
	names := spell.Each(statements, func(s dialect.Statement) string { return syntax.QuoteText(s.Table.Name) })
	small := map[string]bool{}
	query := "SELECT table_name, data_length FROM information_schema.tables WHERE " + t.conn.Here("table_schema") +
		" AND table_name IN (" + spell.List(names) + ")"
	err := t.conn.EachRow(ctx, query, func(r []string) { small[r[0]] = r[1] != conn.Null && syntax.Atoi(r[1]) <= smalltables.MostBytes })
	statements = t.firstAlike(statements, mostStored, func(s dialect.Statement) bool { return small[s.Table.Name] })
	if err != nil || len(statements) < 2 {
		return err
	}
	impatient := []syntax.Setting{{Name: "lock_wait_timeout", Value: "1"}}
	if _, err := t.runTogether(context.WithoutCancel(ctx), statements, impatient, applied); !conn.IsRefusal(err) {
		return err
	}
	return nil
}

// runTogether runs statements under their own settings and then some more, and returns how many succeeded.
func (t *tx) runTogether(ctx context.Context, statements []dialect.Statement, more []syntax.Setting, applied func()) (done int, err error) {
	batch := spell.Each(statements, func(s dialect.Statement) conn.Batched {
		_, ddl := t.server.SplitSettings(s.SQL)
		return conn.Batched{SQL: t.withHiddenNames(ddl, "TABLE", "REFERENCES"), Done: func(int64) { applied() }}
	})
	settings, _ := t.server.SplitSettings(statements[0].SQL)
	err = t.conn.With(ctx, slices.Concat(settings, more), func() (err error) {
		done, err = t.conn.Batch(ctx, batch)
		return conn.UnknownIfLost(err)
	})
	return done, err
}

func (t *tx) onlyBuildsHidden(s dialect.Statement) bool {
	return t.standsAlone(s) && (createsTable(s) || t.conn.IsHidden(s.Table) && t.altersTable(s))
}

func (t *tx) onlyAltersStored(s dialect.Statement) bool {
	return t.standsAlone(s) && !t.conn.IsHidden(s.Table) && t.altersTable(s)
}

// standsAlone reports whether nothing has to be done around a statement.
func (t *tx) standsAlone(s dialect.Statement) bool {
	needsMore := s.Guard != nil || s.Lock != nil || s.Recheck != nil || s.Memo != nil
	return !needsMore && !strings.HasPrefix(s.SQL, syntax.Online) && !t.needsNewTables(s)
}

func (t *tx) altersTable(s dialect.Statement) bool {
	_, ddl := t.server.SplitSettings(s.SQL)
	return strings.HasPrefix(ddl, "ALTER TABLE "+syntax.Quote(s.Table.Name))
}
