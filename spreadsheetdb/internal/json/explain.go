package json

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// explain turns the byte offset of a syntax error into a line.
func explain(ctx context.Context, in *input.Input, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too soon; is the file cut short?")
	case strings.Contains(syntax.Err.Error(), "max depth"):
		return grid.ErrTooDeep
	}
	line, rest, lineErr := in.LineAt(ctx, syntax.ByteOffset)
	if lineErr != nil {
		return err
	}
	cause := syntax.Err.Error()
	switch next := strings.TrimLeft(rest, ", \t\r\n"); {
	case strings.HasPrefix(next, "]") || strings.HasPrefix(next, "}"):
		cause = "JSON allows no comma after the last item"
	case strings.HasPrefix(next, "//") || strings.HasPrefix(next, "/*") || strings.HasPrefix(next, "#"):
		cause = "JSON has no comments"
	case strings.HasPrefix(next, "```"):
		cause = "a Markdown code fence is not JSON; remove it"
	case strings.HasPrefix(next, "“") || strings.HasPrefix(next, "”"):
		cause = `JSON needs straight quotes ("), not curly quotes`
	case strings.HasPrefix(next, "NaN") || strings.HasPrefix(strings.TrimPrefix(next, "-"), "Infinity"):
		cause = "JSON has no NaN or Infinity; write null, or put the word in quotes"
	}
	return fmt.Errorf("line %d: invalid JSON: %s", line, cause)
}
