package location

import (
	"bufio"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// maskedHeading starts a dump whose values are masked. Hashes of its database's marks follow on that line.
const maskedHeading = "-- Masked by schemactl (version 1). Never restore this over its origin:"

func hashOfMark(mark string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(mark))) }

// writeMaskedHeading writes nothing unless the source is a masked database.
func writeMaskedHeading(ctx context.Context, to io.Writer, source dialect.Source) error {
	about, err := source.Rows(ctx, new(schema.Schema))
	if err != nil || len(about.Masked) == 0 {
		return err
	}
	line := maskedHeading
	for _, mark := range about.Masked {
		line += " " + hashOfMark(mark)
	}
	_, err = fmt.Fprintln(to, line)
	return err
}

// guardMaskedDump keeps the source of a masked dump from being loaded into its origin. Any other is returned as it is.
func guardMaskedDump(source Source, path string) Source {
	file, err := os.Open(path)
	if err != nil {
		return source
	}
	defer file.Close()
	first, _, _ := bufio.NewReader(file).ReadLine() // a folder has no first line
	origin, isMasked := strings.CutPrefix(string(first), maskedHeading)
	if !isMasked {
		return source
	}
	refuse := func(_ context.Context, target dialect.Merge) (dialect.Source, error) {
		if slices.ContainsFunc(target.Identity, func(mark string) bool { return strings.Contains(origin, hashOfMark(mark)) }) {
			return nil, fmt.Errorf("%s is a masked export of this database, and would replace the real values; load it into another", path)
		}
		return nil, nil
	}
	return compose.Map(source, compose.Mapping{
		Contents: func(_ context.Context, _ *schema.Schema, contents *dialect.Contents) error {
			contents.Exports = append(contents.Exports, dialect.Export{File: path, Edits: refuse})
			return nil
		},
		Close: source.Close,
	})
}
