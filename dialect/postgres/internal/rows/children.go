package rows

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

var _ relational.ChildSearcher = (*session)(nil)

const (
	// fewestParents makes sure that the writers of the children wait for a small part of the time that is saved.
	fewestParents = 500
	// fewestPages is about as many as the server reads in half a second.
	fewestPages = 100_000
	lockTries   = 5
)

// unindexedParts selects a table, or its partitions, if it has enough pages and no index that starts with some columns.
const unindexedParts = `SELECT nullif(nspname, current_schema()), relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE c.oid IN (SELECT %[1]s UNION SELECT relid FROM pg_partition_tree(%[1]s)) AND relkind = 'r'
AND pg_relation_size(c.oid) > %[2]d AND NOT EXISTS (
	SELECT FROM pg_index WHERE indrelid = c.oid AND indisvalid AND coalesce(pg_get_expr(indpred, indrelid) ~ '^\(\S+ IS NOT NULL\)$', true)
	AND ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = c.oid AND attname IN (%[3]s)) @> (indkey::int2[])[0:%[4]d])
ORDER BY c.oid`

// ExpectSearches gives the children an index until the commit. Without one, the server reads them all for each parent.
func (s *session) ExpectSearches(ctx context.Context, children schema.Name, columns []string, parents int64) error {
	if parents < fewestParents || s.InCaller || s.load.Online {
		return nil
	}
	parts, err := s.Records(ctx, fmt.Sprintf(unindexedParts,
		syntax.Regclass(children), fewestPages*pageBytes/parents, spell.List(spell.Each(columns, syntax.Literal)), len(columns)-1))
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err := s.addPassingIndex(ctx, schema.Name{Namespace: part[0], Name: part[1]}, columns); err != nil {
			return err
		}
	}
	return nil
}

var errUnusable = errors.New("the index cannot be used in this transaction")

// addPassingIndex does nothing where the user may not, or other writers are in the way. The load is then only slower.
// The index is hidden as the work of an online change is, so the next run removes it if this one cannot.
func (t *Store) addPassingIndex(ctx context.Context, table schema.Name, columns []string) (err error) {
	work := online.NewWork(table, columns...)
	for range lockTries {
		err = t.Attempt(ctx, true, func() error { return t.buildPassingIndex(ctx, work, columns) })
		if conn.CodeOf(err) != conn.LockNotAvailable {
			break
		}
	}
	if err == nil {
		t.passing = append(t.passing, work)
	}
	if errors.Is(err, errUnusable) || slices.Contains([]string{conn.LockNotAvailable, conn.InsufficientPrivilege}, conn.CodeOf(err)) {
		return nil
	}
	return err
}

func (t *Store) buildPassingIndex(ctx context.Context, work online.Work, columns []string) error {
	table := lexicon.QuoteName(work.Table)
	if err := t.waitBriefly(ctx, "LOCK TABLE ONLY "+table+" IN SHARE MODE; "); err != nil {
		return err
	}
	create := fmt.Sprintf("CREATE INDEX IF NOT EXISTS %s ON %s %s", lexicon.Quote(work.Name()), table, lexicon.QuoteList(columns))
	if err := t.Run(ctx, []string{work.CreateMemo(), create}); err != nil {
		return err
	}
	// The server marks an index so if others have updated the table's rows since the oldest open transaction began.
	marked, err := t.Records(ctx, "SELECT true FROM pg_index WHERE indcheckxmin AND indexrelid = "+syntax.Regclass(passingIndex(work)))
	if len(marked) > 0 {
		return errUnusable
	}
	return err
}

func passingIndex(work online.Work) schema.Name {
	return schema.Name{Namespace: work.Table.Namespace, Name: work.Name()}
}

func (t *Store) isPassingMemo(table schema.Table) bool {
	return slices.ContainsFunc(t.passing, func(work online.Work) bool { return work.Memo() == table.ID() })
}

// Commit implements [dialect.Tx]. The passing indexes go afterwards, since readers would wait for a DROP INDEX in the transaction.
func (t *Store) Commit(ctx context.Context) error {
	if err := t.Tx.Commit(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, conn.CleanupTimeout)
	defer cancel()
	for _, work := range t.passing {
		drop := dialect.Statement{Phase: dialect.Finish, SQL: "DROP INDEX CONCURRENTLY IF EXISTS " + lexicon.QuoteName(passingIndex(work))}
		// The load has succeeded, and the next run removes what is left.
		if t.Database.RunOutside(ctx, drop) == nil {
			_ = t.Database.RunOutside(ctx, dialect.Statement{Phase: dialect.Finish, SQL: work.DropMemo()})
		}
	}
	return nil
}
