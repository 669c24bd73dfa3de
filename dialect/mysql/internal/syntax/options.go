package syntax

import (
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/sqltext"
)

// parameters are the table options that the model has no field for, such as
// ROW_FORMAT, by their names in upper case. The values are SQL.
type parameters map[string]string

// ParseParameters reads table options, and leaves out those that are at their defaults.
func ParseParameters(sql string) parameters {
	found := parameters{}
	for c := sqltext.MySQL.Cursor(sql); !c.Done(); c.Accept(",") {
		name := strings.ToUpper(c.Next().Value())
		value := c.Value()
		switch text := value.Value(); {
		case value.Kind == sqltext.String && !IsDigits(text):
			found[name] = QuoteText(text)
		case value.Kind == sqltext.Identifier:
			found[name] = value.Text
		default:
			found[name] = strings.ToUpper(text)
		}
		if found[name] == unsetValue(name) || name == "AUTO_INCREMENT" {
			delete(found, name)
		}
	}
	return found
}

// String is the options in SQL, in the order of their names.
func (p parameters) String() string {
	return strings.Join(spell.Each(slices.Sorted(maps.Keys(p)), func(name string) string { return name + "=" + p[name] }), " ")
}

// unsetValue is the value that removes an option from a table.
func unsetValue(name string) string {
	switch name {
	case "MIN_ROWS", "MAX_ROWS", "AVG_ROW_LENGTH", "KEY_BLOCK_SIZE", "CHECKSUM", "DELAY_KEY_WRITE", "AUTOEXTEND_SIZE":
		return "0"
	case "COMPRESSION", "CONNECTION", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE":
		return "''"
	case "ENCRYPTION":
		return "'N'"
	default:
		return "DEFAULT"
	}
}

// changesFrom lists the options that turn old into p.
func (p parameters) changesFrom(old parameters) string {
	changed := maps.Clone(p)
	for name, value := range old {
		switch p[name] {
		case value:
			delete(changed, name)
		case "":
			changed[name] = unsetValue(name)
		}
	}
	return changed.String()
}

// OwnerOfParameter is the server that has a table option, if only one does.
func OwnerOfParameter(name string) Flavor {
	switch name {
	case "COMPRESSION", "ENCRYPTION", "AUTOEXTEND_SIZE", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE", "SECONDARY_ENGINE":
		return MySQL
	case "PAGE_COMPRESSED", "PAGE_COMPRESSION_LEVEL", "PAGE_CHECKSUM", "TRANSACTIONAL", "ENCRYPTED", "ENCRYPTION_KEY_ID":
		return MariaDB
	default:
		return Either
	}
}
