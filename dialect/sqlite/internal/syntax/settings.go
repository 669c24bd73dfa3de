package syntax

import (
	"fmt"
)

// SettingNames are the pragmas by which an application knows its file, and the version of its schema.
var SettingNames = []string{"application_id", "user_version"}

// SettingSQL is the statement that gives a setting its value.
func SettingSQL(name string, value int64) string { return fmt.Sprintf("PRAGMA %s = %d", name, value) }
