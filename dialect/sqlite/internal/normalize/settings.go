package normalize

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// normalizeSetting takes a cursor over the setting's definition.
func normalizeSetting(setting *schema.Object, c *sqltext.Cursor) error {
	if !slices.Contains(syntax.SettingNames, setting.Name) {
		return errors.New("the settings of SQLite are " + strings.Join(syntax.SettingNames, " and "))
	}
	named := c.Accept("PRAGMA", setting.Name, "=")
	value, err := strconv.ParseInt(c.Remainder(), 10, 32)
	if !named || err != nil {
		return fmt.Errorf("it must be like %s, with a 32-bit integer", syntax.SettingSQL(setting.Name, 1))
	}
	setting.Definition = syntax.SettingSQL(setting.Name, value)
	return nil
}
