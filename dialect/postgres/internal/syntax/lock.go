package syntax

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// retryLocks goes on for as long as lock_timeout says, or a minute. A try that fails gives back the locks that it got.
// A user who may only refer to a table cannot lock it, and leaves that to the statement that needs it.
const retryLocks = `/* take the locks in short tries, so that nobody queues behind them for long */
DECLARE patience text := current_setting('lock_timeout'); pause float := 0.1;
deadline timestamptz := clock_timestamp() + coalesce(nullif(patience, '0'), '1min')::interval;
BEGIN LOOP
BEGIN PERFORM set_config('lock_timeout', '%dms', true); %s PERFORM set_config('lock_timeout', patience, true); EXIT;
EXCEPTION WHEN insufficient_privilege THEN EXIT;
WHEN lock_not_available THEN IF clock_timestamp() > deadline THEN
RAISE lock_not_available USING MESSAGE = concat('gave up waiting for a lock: ',
(SELECT string_agg(DISTINCT format('%%s is held by process %%s (%%s)', relation::regclass, l.pid,
concat_ws(', ', usename, nullif(application_name, ''), state, 'since ' || xact_start::timestamptz(0))), '; ')
FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid) WHERE granted AND relation IN (%s)
AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND l.pid IS DISTINCT FROM pg_backend_pid()));
END IF; END;
PERFORM pg_sleep(pause); pause := least(pause * 2, 2);
END LOOP; END`

// Blocked maps each table that some statements lock to the worse of [dialect.BlocksReads] and [dialect.BlocksWrites].
func Blocked(statements ...dialect.Statement) map[schema.Name]dialect.Hazard {
	tables := map[schema.Name]dialect.Hazard{}
	add := func(table schema.Name, hazard dialect.Hazard) {
		if tables[table] != dialect.BlocksReads {
			tables[table] = hazard
		}
	}
	for _, s := range statements {
		for _, hazard := range []dialect.Hazard{dialect.BlocksWrites, dialect.BlocksReads} {
			if s.Has(hazard) {
				add(s.Table, hazard)
			}
		}
		for _, other := range s.AlsoBlocks {
			add(other.Table, other.Hazard)
		}
	}
	return tables
}

// TakeLocks is a statement, on one line, that gets all these locks or none. It is empty if there are none.
func TakeLocks(tables map[schema.Name]dialect.Hazard) string {
	if len(tables) == 0 {
		return ""
	}
	const millisecondsOfTry = 100
	modes := map[dialect.Hazard]string{dialect.BlocksReads: "ACCESS EXCLUSIVE", dialect.BlocksWrites: "SHARE ROW EXCLUSIVE"}
	names := slices.SortedFunc(maps.Keys(tables), schema.Name.Compare)
	locks := spell.Each(names, func(name schema.Name) string {
		return "LOCK TABLE " + lexicon.QuoteName(name) + " IN " + modes[tables[name]] + " MODE;"
	})
	each := max(millisecondsOfTry/len(names), 10)
	oneLine := strings.ReplaceAll(retryLocks, "\n", " ")
	return Block(fmt.Sprintf(oneLine, each, spell.Words(locks...), spell.List(spell.Each(names, Regclass))))
}
