package sqlite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// settingNames are the pragmas by which an application knows its file, and the version of its schema.
var settingNames = []string{"application_id", "user_version"}

func settingSQL(name string, value int64) string { return fmt.Sprintf("PRAGMA %s = %d", name, value) }

// readSettings leaves out those that are 0, as they are in a new file.
func readSettings(ctx context.Context, c conn) (settings []schema.Object, err error) {
	err = c.query(ctx, "SELECT * FROM pragma_"+strings.Join(settingNames, ", pragma_"), func(values []row.Value) error {
		for i, name := range settingNames {
			if value := values[i].Int(); value != 0 {
				settings = append(settings, schema.Object{Kind: schema.Setting, Name: name, Definition: settingSQL(name, value)})
			}
		}
		return nil
	})
	return settings, err
}

// normalizeSetting takes a cursor over the setting's definition.
func normalizeSetting(setting *schema.Object, c *sqltext.Cursor) error {
	if !slices.Contains(settingNames, setting.Name) {
		return errors.New("the settings of SQLite are " + strings.Join(settingNames, " and "))
	}
	named := c.Accept("PRAGMA", setting.Name, "=")
	value, err := strconv.ParseInt(c.Remainder(), 10, 32)
	if !named || err != nil {
		return fmt.Errorf("it must be like %s, with a 32-bit integer", settingSQL(setting.Name, 1))
	}
	setting.Definition = settingSQL(setting.Name, value)
	return nil
}
