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

// OneLine joins the lines of a template, since a script has each statement that runs outside its transaction on one line.
func OneLine(sql string) string { return strings.ReplaceAll(sql, "\n", " ") }

// PatienceSetting holds for how long an online change tries to get a lock.
const PatienceSetting = "schemactl.patience"

// Patience is SQL for that time, which is a minute unless it is set.
const Patience = "coalesce(nullif(current_setting('" + PatienceSetting + "', true), ''), '1min')::interval"

// Holders is SQL for a text that names the other sessions which have locks on some relations, the oldest first.
func Holders(relations string) string {
	return OneLine(`(SELECT string_agg(holder, '; ') FROM (SELECT format('%s is held by process %s (%s)', relation::regclass, l.pid,
concat_ws(', ', usename, nullif(application_name, ''), state, 'since ' || xact_start::timestamptz(0))) AS holder
FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid) WHERE granted AND relation IN (` + relations + `)
AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND l.pid IS DISTINCT FROM pg_backend_pid()
GROUP BY 1, xact_start ORDER BY xact_start LIMIT 3) holders)`)
}

// retryLocks first takes, with a long wait, a lock that holds up no traffic. Only a wait of that length makes autovacuum give way.
//
// A try then has 100 ms for all the locks, and gives them back if it fails. The lock that it failed at leads the next one, which soon
// gives the order that the application takes them in. A user who may only refer to a table cannot lock it, and leaves that to the
// statement that needs it.
const retryLocks = `/* take the locks in short tries, so that nobody queues behind them for long */
DECLARE usual text := current_setting('lock_timeout'); pause float := 0.1; ends timestamptz; step text; steps text[] := ARRAY[%[1]s];
deadline timestamptz := clock_timestamp() + ` + Patience + `; first text[] := ARRAY[%[2]s]::text[];
BEGIN LOOP BEGIN
PERFORM set_config('lock_timeout', greatest(1, ceil(1000 * extract(epoch FROM deadline - clock_timestamp())))::text, true);
FOREACH step IN ARRAY first LOOP EXECUTE step; END LOOP;
ends := clock_timestamp() + interval '100 ms';
FOREACH step IN ARRAY steps LOOP
PERFORM set_config('lock_timeout', greatest(5, ceil(1000 * extract(epoch FROM ends - clock_timestamp())))::text, true); EXECUTE step;
END LOOP;
PERFORM set_config('lock_timeout', usual, true); EXIT;
EXCEPTION WHEN insufficient_privilege THEN steps := array_remove(steps, step); first := array_remove(first, step); CONTINUE;
WHEN lock_not_available OR deadlock_detected THEN IF clock_timestamp() > deadline THEN
RAISE lock_not_available USING MESSAGE = concat('gave up waiting for a lock: ', %[3]s); END IF;
IF step = ANY (steps) THEN steps := step || array_remove(steps, step); END IF; END;
PERFORM pg_sleep(pause); pause := least(pause * 1.5, 2);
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
// The others are views and sequences, which are locked against everybody.
func TakeLocks(tables map[schema.Name]dialect.Hazard, others ...schema.Name) string {
	if len(tables)+len(others) == 0 {
		return ""
	}
	modes := map[dialect.Hazard]string{dialect.BlocksReads: "ACCESS EXCLUSIVE", dialect.BlocksWrites: "SHARE ROW EXCLUSIVE"}
	lock := func(name schema.Name, mode string) string {
		return Literal("LOCK TABLE " + lexicon.QuoteName(name) + " IN " + mode + " MODE")
	}
	names := slices.SortedFunc(maps.Keys(tables), schema.Name.Compare)
	first := spell.Each(names, func(name schema.Name) string { return lock(name, "SHARE UPDATE EXCLUSIVE") })
	steps := spell.Each(names, func(name schema.Name) string { return lock(name, modes[tables[name]]) })
	for _, name := range others {
		// LOCK refuses a sequence, and takes every table of a view. Giving one to its own owner only locks it.
		const keepOwner = "(SELECT format('ALTER TABLE %s OWNER TO %s', oid::regclass, relowner::regrole) FROM pg_class WHERE oid = "
		steps = append(steps, keepOwner+Regclass(name)+")")
	}
	holders := Holders(spell.List(spell.Each(append(names, others...), Regclass)))
	return Block(fmt.Sprintf(OneLine(retryLocks), spell.List(steps), spell.List(first), holders))
}
