package xlsx

import (
	"cmp"
	"context"
	"path"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// A relationship leads from one part of a workbook to another.
type relationship struct{ id, kind, part string }

type relationships []relationship

func (rs relationships) all(kind string) []string {
	var parts []string
	for _, r := range rs {
		if r.kind == kind {
			parts = append(parts, r.part)
		}
	}
	return parts
}

func (rs relationships) first(kind string) string { return cmp.Or(rs.all(kind)...) }

// main returns the part with the list of sheets, given the relationships of the package.
func (rs relationships) main() string { return cmp.Or(rs.first("officeDocument"), "xl/workbook.xml") }

func (rs relationships) byID() map[string]relationship {
	index := make(map[string]relationship, len(rs))
	for _, r := range rs {
		index[r.id] = r
	}
	return index
}

// relationships lists the parts that a part, or with "" the package, refers to.
func (b *book) relationships(ctx context.Context, from string) (relationships, error) {
	list := relationshipsPart(from)
	if !b.archive.Has(list) {
		return nil, nil
	}
	var found relationships
	err := xmlscan.EachElement(ctx, b.archive, list, func(s *xmlscan.Scanner) {
		if s.Is("Relationship") {
			part := resolveTarget(from, s.Attribute("Target"), b.archive.Has)
			found = append(found, relationship{s.Attribute("Id"), path.Base(s.Attribute("Type")), part})
		}
	})
	return found, err
}
