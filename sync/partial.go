package sync

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
)

// PartialError is the failure of a run that changed the target, or may have.
// After any other error the target is as it was.
type PartialError struct {
	Err error
	// Applied and Remaining say what was and was not done, a line each.
	Applied, Remaining []string
	// Unknown is set if the reply to the commit was lost.
	Unknown bool
	// Appended is set if rows were appended, or may have been, so that running
	// again could repeat them.
	Appended bool
}

func (e *PartialError) Unwrap() error { return e.Err }

func (e *PartialError) Error() string {
	text := e.Err.Error()
	list := func(title string, lines []string) {
		if len(lines) > 0 {
			text += "\n" + title + "\n  " + strings.Join(lines, "\n  ")
		}
	}
	list("Applied:", e.Applied)
	list("Not applied:", e.Remaining)
	switch {
	case e.Appended:
		return text + "\nIf the rows are there, appending again would repeat them: sync completes the work without them."
	case e.Unknown:
		return text + "\nA dry run shows whether the changes are there. If they are not, run again."
	default:
		return text + "\nOnce the cause is mended, running again completes the work."
	}
}

// afterFailure takes back what a rollback will not, if that can be done without
// loss, and otherwise says exactly what stays.
func (t *target) afterFailure(ctx context.Context, failure error) error {
	lasting := slices.DeleteFunc(slices.Clone(t.applied), func(s dialect.Statement) bool {
		return t.tx != nil && !t.committed && !s.Has(dialect.NotAtomic)
	})
	unknown := errors.Is(failure, dialect.ErrUnknownOutcome)
	keepsRows := t.rows == someRows || t.rows == committedRows && (t.changedOldRows || t.tx == nil || t.committed)
	if undoer, ok := t.Backend.(dialect.Undoer); ok && !unknown && !t.committed {
		kept := 0
		if keepsRows || slices.ContainsFunc(lasting, func(s dialect.Statement) bool { return s.Undo == "" }) {
			kept = len(lasting) - t.halfDone(lasting)
		}
		kept = len(lasting) - undoer.Undo(ctx, lasting[kept:])
		t.pending = slices.Concat(lasting[kept:], t.pending)
		lasting = lasting[:kept]
	}
	if len(lasting) == 0 && !keepsRows && !unknown {
		return failure
	}
	partial := &PartialError{Err: failure, Applied: activities(lasting), Remaining: activities(t.pending), Unknown: unknown}
	partial.Appended = t.appends && t.rows != noRows && (t.rows != uncommittedRows || unknown)
	switch {
	case t.rows == committedRows:
		partial.Applied = append(partial.Applied, "load the rows")
	case t.rows == someRows:
		partial.Applied = append(partial.Applied, "load the rows, perhaps in part")
	case t.rows == doubtfulRows:
		partial.Applied = append(partial.Applied, "perhaps: load the rows")
	case t.rows == uncommittedRows && !unknown:
		partial.Remaining = slices.Insert(partial.Remaining, 0, "load the rows")
	}
	return partial
}

// leaveUndone adds the rows, and the migration that follows them, to what a failure leaves undone.
func (t *target) leaveUndone(after *dialect.Migration) {
	if t.rows == noRows {
		t.pending = append(t.pending, dialect.Statement{SQL: "load the rows"})
	}
	if len(after.Changes) > 0 {
		t.pending = append(t.pending, dialect.Statement{Changes: after.Changes})
	}
}

// halfDone counts the last statements that share their lock with the one that
// failed. They are taken back even if the rest stays, so that a trigger is not left dropped.
// So is the work before a transaction, whose first statement's Undo takes back the others too.
func (t *target) halfDone(applied []dialect.Statement) (count int) {
	if first := slices.IndexFunc(applied, func(s dialect.Statement) bool { return s.Phase == dialect.Ahead && s.Undo != "" }); first >= 0 {
		return len(applied) - first
	}
	if len(t.pending) == 0 || len(t.pending[0].Lock) == 0 {
		return 0
	}
	for count < len(applied) && slices.Equal(applied[len(applied)-1-count].Lock, t.pending[0].Lock) {
		count++
	}
	return count
}

func activities(statements []dialect.Statement) (lines []string) {
	for _, statement := range statements {
		if len(statement.Changes) == 0 && !isGuard(statement) {
			lines = append(lines, activity(statement))
		}
		for _, change := range statement.Changes {
			lines = append(lines, Describe(change))
		}
	}
	return lines
}
