package xmlscan

import (
	"context"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// EachElement calls do at the start of every element of an archive's part that
// do has not itself moved past.
func EachElement(ctx context.Context, archive *input.Archive, part string, do func(*Scanner)) error {
	source, err := archive.Open(ctx, part)
	if err != nil {
		return err
	}
	s := New(source, archive.Size(part))
	for s.Next() {
		if s.Kind == Start {
			do(s)
		}
	}
	closeErr := source.Close()
	if s.Err() == nil {
		return closeErr
	}
	return s.Err()
}
