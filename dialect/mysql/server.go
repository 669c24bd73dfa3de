package mysql

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// flavor is which of the two servers SQL is meant for.
type flavor int

const (
	either flavor = iota // no server: the SQL should run on both
	mySQL
	mariaDB
)

func (f flavor) String() string {
	if f == mariaDB {
		return "MariaDB"
	}
	return "MySQL"
}

// server is what is known of a server and the database on it. It does not change.
type server struct {
	flavor flavor
	// version is as in a versioned comment: 80402 for 8.4.2.
	version        int
	database, user string
	// collation is the database's default.
	collation string
	charsets  map[string]charset
	maxPacket int
	// logsStatements is set if the binary log needs REPEATABLE READ.
	logsStatements bool
	// timeZone is the zone of an ordinary session, or empty for UTC.
	timeZone string
	// tableCase is lower_case_table_names: 1 stores names in lower case, and 2 only compares them so.
	tableCase int
}

type charset struct {
	collation string
	// width is the most bytes that a character takes.
	width int
}

// zoneUnlessUTC tries a winter and a summer, since UTC has many names.
const zoneUnlessUTC = `IF(CONVERT_TZ('2024-01-15', '+00:00', @@global.time_zone) = '2024-01-15' AND
	CONVERT_TZ('2024-07-15', '+00:00', @@global.time_zone) = '2024-07-15', '',
	IF(@@global.time_zone = 'SYSTEM', @@system_time_zone, @@global.time_zone))`

func identify(ctx context.Context, c *conn) (server, error) {
	s := server{flavor: mySQL, charsets: map[string]charset{}}
	facts, err := c.firstRow(ctx, "SELECT VERSION(), COALESCE(DATABASE(), ''), CURRENT_USER(), @@collation_database, "+
		"@@max_allowed_packet, @@log_bin AND @@binlog_format = 'STATEMENT', @@lower_case_table_names, "+zoneUnlessUTC)
	if err != nil {
		return s, err
	}
	var major, minor, patch int
	_, _ = fmt.Sscanf(facts[0], "%d.%d.%d", &major, &minor, &patch) // what is not read stays 0, and is refused
	s.version = major*10000 + minor*100 + patch
	s.database, s.user, s.collation, s.maxPacket, s.logsStatements = facts[1], facts[2], facts[3], atoi(facts[4]), facts[5] == "1"
	s.tableCase = atoi(facts[6])
	s.timeZone = facts[7]
	oldest := 80019
	if strings.Contains(facts[0], "MariaDB") {
		s.flavor, oldest = mariaDB, 100600
	}
	if s.version < oldest {
		return s, fmt.Errorf("the server's version is %s; MySQL 8.0.19 or MariaDB 10.6 is the oldest that works", facts[0])
	}
	return s, c.eachRow(ctx, "SELECT character_set_name, default_collate_name, maxlen FROM information_schema.character_sets",
		func(row []string) {
			s.charsets[canonicalCharset(row[0])] = charset{canonicalCollation(row[1]), atoi(row[2])}
		})
}

// sessionMode refuses what does not fit and keeps an id of 0. It lacks
// NO_ZERO_DATE, which would forbid copying or altering a table that has one.
const sessionMode = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION"

// factoryMode is the sql_mode of a server that nobody has configured. A trigger
// or routine keeps the mode that it was created in, and only another is recorded.
func (s server) factoryMode() string {
	if s.flavor == mariaDB {
		return "STRICT_TRANS_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION"
	}
	return "ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION"
}

// meaningSettings decide what a statement means, so scripts have them too.
func meaningSettings() []setting {
	return []setting{
		{"sql_mode", quoteText(sessionMode)}, {"time_zone", "'+00:00'"}, {"foreign_key_checks", "1"}, {"unique_checks", "1"},
	}
}

func (s server) settings(lockTimeout time.Duration) []setting {
	settings := append(meaningSettings(),
		setting{"lock_wait_timeout", seconds(lockTimeout)}, setting{"innodb_lock_wait_timeout", seconds(lockTimeout)},
		// A source waits while the target works, within a result and between two.
		setting{"net_write_timeout", "3600"}, setting{"wait_timeout", "28800"},
		setting{"sql_select_limit", strconv.FormatUint(math.MaxUint64, 10)}, setting{"sql_safe_updates", "0"},
		setting{"sql_auto_is_null", "0"}, setting{"sql_quote_show_create", "1"})
	if s.flavor == mySQL {
		settings = append(settings, setting{"information_schema_stats_expiry", "0"})
	}
	return settings
}

func seconds(d time.Duration) string { return fmt.Sprint(int64(math.Ceil(d.Seconds()))) }
