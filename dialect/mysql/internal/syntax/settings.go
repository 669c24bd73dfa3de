package syntax

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// Setting is a session variable with its value in SQL.
type Setting struct{ Name, Value string }

func Assignments(settings []Setting) string {
	return spell.List(spell.Each(settings, func(s Setting) string { return s.Name + " = " + s.Value }))
}

// A statement that needs a session setting starts with it in a comment. Apply
// and Script act on it; anything else that runs the statement is still safe.
var settingComment = regexp.MustCompile(`^\s*/\* (sql_mode|foreign_key_checks|time_zone)=([\w,/:+-]*) \*/\s*`)

const Unchecked = "/* foreign_key_checks=0 */ "

// SplitSettings returns the settings that a statement runs under, and the rest of it.
func (s Server) SplitSettings(sql string) ([]Setting, string) {
	if found := settingComment.FindStringSubmatch(sql); found != nil {
		if found[1] != "foreign_key_checks" {
			found[2] = QuoteText(found[2])
		}
		return []Setting{{found[1], found[2]}}, sql[len(found[0]):]
	}
	if d, err := ParseDefinition(sql); err == nil && d.Kind != schema.View {
		mode := QuoteText(s.FactoryMode())
		if s.Flavor == Either {
			mode = forEach(mode, QuoteText(Server{Flavor: MariaDB}.FactoryMode()))
		}
		return []Setting{{"sql_mode", mode}}, sql
	}
	return nil, sql
}

// sessionMode refuses what does not fit and keeps an id of 0. It lacks
// NO_ZERO_DATE, which would forbid copying or altering a table that has one.
const sessionMode = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION"

// FactoryMode is the sql_mode of a server that nobody has configured. A trigger
// or routine keeps the mode that it was created in, and only another is recorded.
func (s Server) FactoryMode() string {
	if s.Flavor == MariaDB {
		return "STRICT_TRANS_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION"
	}
	return "ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION"
}

// MeaningSettings decide what a statement means, so scripts have them too.
func MeaningSettings() []Setting {
	return []Setting{
		{"sql_mode", QuoteText(sessionMode)}, {"time_zone", "'+00:00'"}, {"foreign_key_checks", "1"}, {"unique_checks", "1"},
	}
}

func (s Server) Settings(lockTimeout time.Duration) []Setting {
	settings := append(MeaningSettings(),
		Setting{"lock_wait_timeout", Seconds(lockTimeout)}, Setting{"innodb_lock_wait_timeout", Seconds(lockTimeout)},
		// A source waits while the target works, within a result and between two.
		Setting{"net_write_timeout", "3600"}, Setting{"wait_timeout", "28800"},
		Setting{"sql_select_limit", strconv.FormatUint(math.MaxUint64, 10)}, Setting{"sql_safe_updates", "0"},
		Setting{"sql_auto_is_null", "0"}, Setting{"sql_quote_show_create", "1"})
	if s.Flavor == MySQL {
		settings = append(settings, Setting{"information_schema_stats_expiry", "0"})
	}
	return settings
}

func Seconds(d time.Duration) string { return fmt.Sprint(int64(math.Ceil(d.Seconds()))) }
