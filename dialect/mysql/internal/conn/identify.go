package conn

import (
	"context"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
)

// zoneUnlessUTC tries a winter and a summer, since UTC has many names.
const zoneUnlessUTC = `IF(CONVERT_TZ('2024-01-15', '+00:00', @@global.time_zone) = '2024-01-15' AND
	CONVERT_TZ('2024-07-15', '+00:00', @@global.time_zone) = '2024-07-15', '',
	IF(@@global.time_zone = 'SYSTEM', @@system_time_zone, @@global.time_zone))`

func identify(ctx context.Context, c *Conn) (syntax.Server, error) {
	s := syntax.Server{Flavor: syntax.MySQL, Charsets: map[string]syntax.Charset{}}
	facts, err := c.FirstRow(ctx, `SELECT VERSION(), COALESCE(DATABASE(), ''), CURRENT_USER(), @@collation_database,
		@@max_allowed_packet, @@log_bin AND @@binlog_format = 'STATEMENT', @@lower_case_table_names,
		0 /*!80013 + @@sql_require_primary_key */ /*M!100300 + @@innodb_force_primary_key */,
		0 /*!80030 + @@sql_generate_invisible_primary_key */, 0 /*!80016 + @@partial_revokes */, @@local_infile, `+zoneUnlessUTC)
	if err != nil {
		return s, err
	}
	var major, minor, patch int
	_, _ = fmt.Sscanf(facts[0], "%d.%d.%d", &major, &minor, &patch) // what is not read stays 0, and is refused
	s.Version = major*10000 + minor*100 + patch
	s.Database = facts[1]
	s.User = facts[2]
	s.DefaultCollation = facts[3]
	s.MaxPacket = syntax.Atoi(facts[4])
	s.LogsStatements = facts[5] == "1"
	s.TableCase = syntax.Atoi(facts[6])
	s.RequiresKeys = facts[7] == "1"
	s.GeneratesKeys = facts[8] == "1"
	s.LiteralGrants = facts[9] == "1"
	s.TakesInfile = facts[10] == "1"
	s.TimeZone = facts[11]
	oldest := 50700
	if strings.Contains(facts[0], "MariaDB") {
		s.Flavor = syntax.MariaDB
		oldest = 100600
	}
	if s.Version < oldest {
		return s, fmt.Errorf("the server's version is %s; MySQL 5.7 or MariaDB 10.6 is the oldest that works", facts[0])
	}
	return s, c.EachRow(ctx, "SELECT character_set_name, default_collate_name, maxlen FROM information_schema.character_sets",
		func(row []string) {
			s.Charsets[syntax.CanonicalCharset(row[0])] = syntax.Charset{Collation: syntax.CanonicalCollation(row[1]),
				Width: syntax.Atoi(row[2])}
		})
}
