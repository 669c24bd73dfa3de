package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
)

var _ dialect.Batcher = (*tx)(nil)

// mostBatched bounds what the server still does for a run that is killed.
const mostBatched = 100

// ApplySome implements [dialect.Batcher]. It takes only statements on hidden tables,
// which need no lock and no memo, and which the next run drops if this one is killed.
func (t *tx) ApplySome(ctx context.Context, statements []dialect.Statement, applied func()) error {
	if len(statements) < 2 || !t.onlyBuildsHidden(statements[0]) || t.conn.Access != dialect.ReadWrite || t.conn.IsNested() {
		return nil
	}
	if err := t.prepareFor(ctx, statements[0]); err != nil {
		return err
	}
	settings, _ := t.server.SplitSettings(statements[0].SQL)
	var batch []conn.Batched
	for _, statement := range statements[:min(len(statements), mostBatched)] {
		own, ddl := t.server.SplitSettings(statement.SQL)
		if !t.onlyBuildsHidden(statement) || statement.Phase != statements[0].Phase || !slices.Equal(own, settings) {
			break
		}
		t.conn.HiddenNames[statement.Table.Name] = conn.HiddenName(statement.Table.Name)
		batch = append(batch, conn.Batched{SQL: t.withHiddenNames(ddl, "TABLE", "REFERENCES"), Done: func(int64) { applied() }})
	}
	done := 0
	err := t.conn.With(ctx, settings, func() (err error) {
		done, err = t.conn.Batch(ctx, batch)
		return conn.UnknownIfLost(err)
	})
	for _, statement := range statements[done:len(batch)] {
		if createsTable(statement) {
			delete(t.conn.HiddenNames, statement.Table.Name)
		}
	}
	return err
}

func (t *tx) onlyBuildsHidden(s dialect.Statement) bool {
	needsMore := s.Guard != nil || s.Lock != nil || s.Recheck != nil || s.Memo != nil
	if needsMore || strings.HasPrefix(s.SQL, syntax.Online) || t.needsNewTables(s) {
		return false
	}
	_, ddl := t.server.SplitSettings(s.SQL)
	return createsTable(s) || t.conn.IsHidden(s.Table) && strings.HasPrefix(ddl, "ALTER TABLE ")
}
