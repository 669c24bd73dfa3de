package conn

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// HiddenPrefix starts the name that a new table has until it is complete.
const HiddenPrefix = "schemactl_new_"

// HiddenName does not have to differ between runs, since they take turns.
func HiddenName(table string) string {
	return fmt.Sprintf("%s%.12x", HiddenPrefix, sha256.Sum256([]byte(table)))
}

var HiddenPattern = regexp.MustCompile(`^` + HiddenPrefix + `[0-9a-f]{24}$`)

// StoredName is the name that the server has for a table just now.
func (t *Conn) StoredName(table string) string { return cmp.Or(t.HiddenNames[table], table) }

// Table implements [relational.Syntax].
func (t *Conn) Table(name schema.Name) string {
	if name.Namespace != "" {
		return syntax.Quote(name.Namespace) + "." + syntax.Quote(name.Name)
	}
	return syntax.Quote(t.StoredName(name.Name))
}

func (t *Conn) IsHidden(table schema.Name) bool { return t.HiddenNames[table.Name] != "" }
