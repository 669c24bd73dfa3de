package spreadsheetdb

import (
	"context"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/report"
)

// CheckReport refuses a path that [WriteReport] would: one that is not xlsx, or that holds anything but an earlier report.
func CheckReport(ctx context.Context, path string) error { return report.Check(ctx, path) }

// WriteReport writes an xlsx file with a sheet that lists the problems. If the source is a [*Workbook], the rest is a copy
// of it, in which each bad cell is highlighted and explained. The copy can be mended and loaded.
func WriteReport(ctx context.Context, source dialect.Source, problems *row.Problems, path string) error {
	if w, isWorkbook := source.(*Workbook); isWorkbook {
		return report.Write(ctx, w.book, problems, path)
	}
	return report.Write(ctx, nil, problems, path)
}

// Rejects gathers the rows that a load leaves out, for a workbook in which they can be mended and loaded. That workbook
// states nothing about the schema, so it changes nothing in the target's.
type Rejects struct{ rejects *report.Rejects }

// NewRejects stages the workbook. It replaces only earlier rejects.
func NewRejects(ctx context.Context, path string) (*Rejects, error) {
	rejects, err := report.NewRejects(ctx, path)
	if err != nil {
		return nil, err
	}
	return &Rejects{rejects}, nil
}

// Add takes a row, with its values as the source gave them.
func (r *Rejects) Add(table schema.Name, columns []string, values []row.Value, place row.Place, problems []row.Problem) error {
	return r.rejects.Add(table, columns, values, place, problems)
}

// Len is the number of rows.
func (r *Rejects) Len() int { return r.rejects.Len() }

// Save writes the workbook or, if there are no rows, removes an earlier one. The schema, which may be nil, gives the
// columns their formats.
func (r *Rejects) Save(ctx context.Context, declared *schema.Schema) error {
	return r.rejects.Save(ctx, declared)
}

// Close discards whatever has not been saved.
func (r *Rejects) Close() error { return r.rejects.Close() }

// Review is a [dialect.ChangeLog] that writes an xlsx file for a reviewer: a sheet for each table, with old beside new.
type Review struct{ review *report.Review }

// NewReview starts a workbook. dryRun marks changes that are not made.
func NewReview(to io.Writer, dryRun bool) *Review { return &Review{report.NewReview(to, dryRun)} }

// IsReview reports whether a [Review] has written a file.
func IsReview(ctx context.Context, path string) bool { return report.IsReview(ctx, path) }

// Table implements [dialect.ChangeLog].
func (r *Review) Table(table dialect.ChangedTable) error { return r.review.Table(table) }

// Row implements [dialect.ChangeLog].
func (r *Review) Row(old, next []row.Value) error { return r.review.Row(old, next) }

// Finish writes the workbook.
func (r *Review) Finish() error { return r.review.Finish() }

// Close deletes the temporary files.
func (r *Review) Close() error { return r.review.Close() }
