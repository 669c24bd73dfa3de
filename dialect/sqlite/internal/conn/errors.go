package conn

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"modernc.org/sqlite"
	engine "modernc.org/sqlite/lib"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
)

// engineError is an error of the engine, without the driver's decoration.
type engineError struct {
	message string
	cause   error
}

func (e engineError) Error() string { return e.message }

func (e engineError) Unwrap() error { return e.cause }

var (
	decoration = regexp.MustCompile(`^(SQL logic error|constraint failed): | \(\d+\)( \(SQLITE_BUSY\))?$`)
	assertion  = regexp.MustCompile(`(?s)'` + syntax.AssertionMark + `(.*)'`)
)

// explain rewords an error of the driver.
func explain(err error) error {
	var cause *sqlite.Error
	if !errors.As(err, &cause) {
		return err
	}
	return reword(cause.Code(), decoration.ReplaceAllString(cause.Error(), ""), cause)
}

// reword also marks the failures that rows may explain.
func reword(code int, message string, cause error) error {
	if found := assertion.FindStringSubmatch(message); found != nil {
		message = strings.ReplaceAll(found[1], "''", "'")
	}
	switch code & 0xff {
	case engine.SQLITE_CONSTRAINT, engine.SQLITE_MISMATCH:
		return fmt.Errorf("%w: %w", dialect.ErrRejected, engineError{message, cause})
	case engine.SQLITE_BUSY:
		message = "the database is locked by another program; try again when that has finished"
	case engine.SQLITE_NOTADB:
		message = "the file is not a SQLite database, or is encrypted"
	}
	return engineError{message, cause}
}

// cannotWrite reports whether the engine failed for want of the right to write.
func cannotWrite(err error) bool {
	cause, ok := errors.AsType[*sqlite.Error](err)
	return ok && (cause.Code()&0xff == engine.SQLITE_CANTOPEN || cause.Code()&0xff == engine.SQLITE_READONLY)
}

var missingPart = regexp.MustCompile(`no such (module|collation sequence|function)|unknown function|no query solution`)

// WithAdvice gives the way on from the failure of a table that needs a part of its own application.
func WithAdvice(err error) error {
	if _, ok := errors.AsType[engineError](err); !ok || !missingPart.MatchString(err.Error()) {
		return err
	}
	return fmt.Errorf("%w; the built-in SQLite lacks what the table needs, so leave it out with --exclude, "+
		"or write the SQL with export or diff and run that where it is known", err)
}
