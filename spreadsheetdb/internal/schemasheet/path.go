package schemasheet

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// joinPath writes a name and what is inside it, such as `sales.orders.total`.
// A part that would not read back is quoted.
func joinPath(name schema.Name, inside ...string) string {
	parts := append([]string{name.Namespace, name.Name}, inside...)
	if name.Namespace == "" {
		parts = parts[1:]
	}
	for i, part := range parts {
		if strings.ContainsAny(part, `."`) || strings.TrimSpace(part) != part || grid.Escape(part, grid.ForCSV) != part {
			parts[i] = strconv.Quote(part)
		}
	}
	return strings.Join(parts, ".")
}

func splitPath(path string) ([]string, error) {
	parts := make([]string, 0, 3)
	for rest, more := path, true; more; {
		var part string
		if rest = strings.TrimSpace(rest); strings.HasPrefix(rest, `"`) {
			quoted, err := strconv.QuotedPrefix(rest)
			if rest, more = strings.CutPrefix(rest[len(quoted):], "."); err != nil || !more && rest != "" {
				return nil, fmt.Errorf(`the quotes in %s do not enclose one part of the name, as in orders."unit.price"`, path)
			}
			part, _ = strconv.Unquote(quoted)
		} else {
			part, rest, more = strings.Cut(rest, ".")
			part = strings.TrimSpace(part)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// ParseName reads the name of a table or an object.
func ParseName(path string) (schema.Name, error) {
	parts, err := splitPath(path)
	switch {
	case err != nil:
		return schema.Name{}, err
	case len(parts) == 1:
		return schema.Name{Name: parts[0]}, nil
	case len(parts) == 2:
		return schema.Name{Namespace: parts[0], Name: parts[1]}, nil
	default:
		return schema.Name{}, fmt.Errorf("%q has more parts than namespace.name; put quotes around a part that has a dot", path)
	}
}
