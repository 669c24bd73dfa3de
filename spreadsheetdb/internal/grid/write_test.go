package grid

import (
	"io"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/row"
)

func TestRowTooLongToReadBackIsNotWritten(t *testing.T) {
	rows := row.FromRows(&row.Origin{Sheet: "t"}, []row.Value{row.NewText(strings.Repeat("x", MaxCell+1))})
	err := WriteLines(io.Discard, rows, func(to []byte, values []row.Value) []byte { return values[0].Append(to) })
	if err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Errorf("error %v", err)
	}
}
