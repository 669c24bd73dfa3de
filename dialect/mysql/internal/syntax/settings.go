package syntax

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Setting is a session variable with its value in SQL.
type Setting struct{ Name, Value string }

// Assignments is what follows SET.
func Assignments(settings []Setting) string {
	return spell.List(spell.Each(settings, func(s Setting) string { return s.Name + " = " + s.Value }))
}

// A statement that needs session settings starts with each in a comment. Apply
// and Script act on them; anything else that runs the statement is still safe.
var settingComment = regexp.MustCompile(
	`^\s*/\* (sql_mode|foreign_key_checks|lock_wait_timeout|time_zone|character_set_client|collation_connection)=([\w,/:+-]*) \*/\s*`)

// Unchecked starts a statement for which the server looks for no orphans.
const Unchecked = "/* foreign_key_checks=0 */ "

// Online starts a statement that must not make others queue behind it. In a script it
// gives up after a second. Apply gives up sooner, and tries again.
const Online = "/* lock_wait_timeout=1 */ "

// NoLock ends an ALTER TABLE that the server is to refuse, should it have to keep writers out.
const NoLock = "LOCK=NONE"

// leadingSettings gives the values as they are written, with no quotes.
func leadingSettings(sql string) (settings []Setting, rest string) {
	for {
		found := settingComment.FindStringSubmatch(sql)
		if found == nil {
			return settings, sql
		}
		settings = append(settings, Setting{found[1], found[2]})
		sql = sql[len(found[0]):]
	}
}

// LexiconOf is how the server reads a statement, under the settings that it starts with.
func LexiconOf(sql string) *sqltext.Lexicon { return sessionOf(sql).Lexicon() }

// StatedSettings returns the settings that a statement starts with, and the rest of it.
func (s Server) StatedSettings(sql string) ([]Setting, string) {
	settings, rest := leadingSettings(sql)
	for i := range settings {
		switch setting := &settings[i]; setting.Name {
		case "foreign_key_checks", "lock_wait_timeout":
		case "collation_connection":
			if other, _ := Counterparts(setting.Value); s.Flavor == Either && other != Either {
				setting.Value = s.collationSQL(setting.Value)
			} else {
				setting.Value = QuoteText(setting.Value)
			}
		default:
			setting.Value = QuoteText(setting.Value)
		}
	}
	return settings, rest
}

// SplitSettings returns the settings that a statement runs under, and the rest of it.
func (s Server) SplitSettings(sql string) ([]Setting, string) {
	settings, rest := s.StatedSettings(sql)
	if s.Flavor != MySQL && strings.HasPrefix(rest, "GRANT ") { // MariaDB would create an account that is missing
		return append(settings, Setting{"sql_mode", s.onMariaDB("'NO_AUTO_CREATE_USER'", "@@sql_mode")}), rest
	}
	d, err := ParseDefinition(sql)
	if err != nil {
		return settings, rest
	}
	if d.Kind != schema.View && !d.HasMode {
		mode := QuoteText(s.FactoryMode())
		if s.Flavor == Either {
			mode = forEach(mode, QuoteText(Server{Flavor: MariaDB}.FactoryMode()))
		}
		settings = append(settings, Setting{"sql_mode", mode})
	}
	if d.Kind == schema.Event && d.TimeZone == "" {
		settings = append(settings, Setting{"time_zone", "DEFAULT"})
	}
	return settings, rest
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

// Settings are those that the engine relies on, whatever the server's own are.
func (s Server) Settings(lockTimeout time.Duration) []Setting {
	settings := append(MeaningSettings(),
		Setting{"lock_wait_timeout", Seconds(lockTimeout)}, Setting{"innodb_lock_wait_timeout", Seconds(lockTimeout)},
		// A source waits while the target works, within a result and between two.
		Setting{"net_write_timeout", "3600"}, Setting{"wait_timeout", "28800"},
		Setting{"sql_select_limit", strconv.FormatUint(math.MaxUint64, 10)}, Setting{"sql_safe_updates", "0"},
		Setting{"sql_auto_is_null", "0"}, Setting{"sql_quote_show_create", "1"})
	if s.Flavor == MySQL && !s.IsOld() {
		settings = append(settings, Setting{"information_schema_stats_expiry", "0"})
	}
	return settings
}

// Seconds rounds up, since the server takes whole seconds.
func Seconds(d time.Duration) string { return fmt.Sprint(int64(math.Ceil(d.Seconds()))) }

// LaxMode is the sql_mode in which an enum takes a blank.
func LaxMode() Setting {
	return Setting{"sql_mode", QuoteText(strings.TrimPrefix(sessionMode, "STRICT_ALL_TABLES,"))}
}
