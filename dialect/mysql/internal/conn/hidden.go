package conn

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// HiddenPrefix starts the name that a new table has until it is complete.
const HiddenPrefix = "schemactl_new_"

// HiddenName does not have to differ between runs, since they take turns.
func HiddenName(table string) string {
	return fmt.Sprintf("%s%.12x", HiddenPrefix, sha256.Sum256([]byte(table)))
}

// HiddenPattern matches what [HiddenName] gives, and the name of an online copy, which starts with zz_.
var HiddenPattern = regexp.MustCompile(`^(zz_)?` + HiddenPrefix + `[0-9a-f]{24}$`)

// StoredName is the name that the server has for a table just now.
func (c *Conn) StoredName(table string) string { return cmp.Or(c.HiddenNames[table], table) }

// Table implements [relational.Syntax].
func (c *Conn) Table(name schema.Name) string {
	if name.Namespace != "" {
		return syntax.Quote(name.Namespace) + "." + syntax.Quote(name.Name)
	}
	return syntax.Quote(c.StoredName(name.Name))
}

// IsHidden reports whether this session has created the table, and not yet given it its name.
func (c *Conn) IsHidden(table schema.Name) bool { return c.HiddenNames[table.Name] != "" }

// WithOwnNames calls the new tables in a message by the names that they will have.
func (c *Conn) WithOwnNames(message string) string {
	if strings.Contains(message, HiddenPrefix) {
		for name, hidden := range c.HiddenNames {
			message = strings.ReplaceAll(message, hidden, name)
		}
	}
	return message
}
