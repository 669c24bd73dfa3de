package syntax

import (
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// Domains holds a schema's domains by their names.
type Domains map[schema.Name]Domain

// DomainsOf reads the definitions.
func DomainsOf(s *schema.Schema) Domains {
	all := Domains{}
	for i := range s.Objects {
		if object := &s.Objects[i]; object.Kind == schema.Domain {
			all[object.ID().Name] = ParseDomain(lexicon.Statements(object.Definition)[0])
		}
	}
	return all
}

// ChecksOf returns the checks of a column's domain, and of those that it is built on, as checks of the table. It
// returns none if they might mean something else for the built-in type that holds the values.
func (all Domains) ChecksOf(column *schema.Column) (checks []schema.Check) {
	if column.Type.Kind == schema.Other {
		return nil
	}
	t := column.Type
	for range len(all) {
		domain, found := all[NamedType(t)]
		if !found {
			break
		}
		if domain.Collation != "" {
			return nil
		}
		for _, name := range domain.Checks {
			condition := strings.TrimSpace(domain.Conditions[name][len("CHECK"):])
			checks = append(checks, schema.Check{Name: name, Expression: lexicon.RenameColumn(condition, "value", column.Name)})
		}
		t = ParseType(domain.Base)
	}
	return checks
}
