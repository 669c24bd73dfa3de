package online

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
)

// backfill has the trigger fill each row that it has not met yet. It goes by ranges of pages, so it needs no key. Rows
// that are added or moved meanwhile have met the trigger.
//
// Each batch is a transaction, sized to take about 25 ms. It gives its rows back rather than wait for one, so it can neither
// hold others up nor deadlock with them. The table's own triggers and rules must not see these updates: the replica role silences
// most, if the user may take it, and any others are switched off and on again within the batch, which nobody else can see.
// That needs a lock against writers, and so first a wait that is long enough for autovacuum to give way.
const backfill = backfillTitle + `
DECLARE root regclass := %[1]s; leaves regclass[]; leaf regclass; total bigint; done bigint := 0; page bigint; pages bigint;
size bigint := 8; began timestamptz; stuck timestamptz; told timestamptz := '-infinity'; replica boolean := true;
offs text[]; ons text[]; step text; patience interval := ` + syntax.Patience + `;
BEGIN
SELECT array_agg(oid), sum(pg_relation_size(oid)) / current_setting('block_size')::bigint INTO leaves, total FROM pg_class
WHERE relkind = 'r' AND (oid = root OR oid IN (SELECT relid FROM pg_partition_tree(root)));
BEGIN PERFORM set_config('session_replication_role', 'replica', true); EXCEPTION WHEN insufficient_privilege THEN replica := false; END;
FOREACH leaf IN ARRAY coalesce(leaves, '{}') LOOP
page := 0; pages := pg_relation_size(leaf) / current_setting('block_size')::bigint;
WHILE page < pages LOOP
COMMIT; SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '25ms'; SET LOCAL synchronous_commit = off; SET LOCAL enable_seqscan = off; SET LOCAL jit = off;
IF replica THEN SET LOCAL session_replication_role = replica; END IF;
began := clock_timestamp();
BEGIN
EXECUTE format('LOCK TABLE ONLY %%s IN ROW EXCLUSIVE MODE', leaf);
SELECT array_agg(format('ALTER TABLE ONLY %%s DISABLE %%s %%I', leaf, kind, name)),
array_agg(format('ALTER TABLE ONLY %%s ENABLE %%s %%s %%I', leaf,
CASE state WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, kind, name))
INTO offs, ons FROM (SELECT 'TRIGGER', tgname, tgenabled FROM pg_trigger
WHERE tgrelid = leaf AND NOT tgisinternal AND tgtype & 16 > 0 AND tgattr = ''::int2vector AND tgfoid <> %[2]s::regprocedure
UNION ALL SELECT 'RULE', rulename, ev_enabled FROM pg_rewrite WHERE ev_class = leaf AND ev_type = '2') firing(kind, name, state)
WHERE state = 'A' OR state::text = CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END;
IF offs IS NOT NULL THEN SET LOCAL lock_timeout = '5s'; EXECUTE format('LOCK TABLE ONLY %%s IN SHARE UPDATE EXCLUSIVE MODE', leaf);
SET LOCAL lock_timeout = '100ms'; FOREACH step IN ARRAY offs LOOP EXECUTE step; END LOOP; began := clock_timestamp(); END IF;
EXECUTE format('UPDATE ONLY %%s SET %%I = true WHERE ctid >= ''(%%s,0)'' AND ctid < ''(%%s,0)'' AND %%2$I IS NULL',
leaf, %[3]s, page, least(page + size, pages));
FOREACH step IN ARRAY coalesce(ons, '{}') LOOP EXECUTE step; END LOOP;
page := page + size; stuck := NULL;
size := greatest(1, least(size * 2, 64, size * 0.025 / greatest(extract(epoch FROM clock_timestamp() - began), 0.001)));
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
stuck := coalesce(stuck, began); size := greatest(1, size / 2);
IF clock_timestamp() > stuck + patience THEN RAISE lock_not_available USING MESSAGE = concat('gave up waiting for rows: ', %[4]s); END IF;
END;
COMMIT;
IF stuck IS NOT NULL THEN PERFORM pg_sleep(least(extract(epoch FROM clock_timestamp() - stuck), 2)); END IF;
IF clock_timestamp() > told + interval '0.5 s' THEN told := clock_timestamp();
RAISE INFO '` + progressNotice + `%%', round(least((done + page)::numeric / greatest(total, 1), 1), 4); END IF;
END LOOP;
done := done + pages;
END LOOP; END`

const (
	backfillTitle  = "/* fill the hidden columns in small batches */"
	progressNotice = "schemactl has filled "
)

// IsBackfill reports whether a statement is one that [Work.Backfill] gave.
func IsBackfill(sql string) bool {
	_, body, _ := strings.Cut(strings.TrimPrefix(sql, "DO "), " ")
	return strings.HasPrefix(body, backfillTitle)
}

// ProgressIn reads a message in which a backfill says how much of it is done, from 0 to 1.
func ProgressIn(message string) (done float64, ok bool) {
	number, found := strings.CutPrefix(message, progressNotice)
	done, err := strconv.ParseFloat(number, 64)
	return done, found && err == nil
}

// Backfill commits as it goes, so it cannot run in a transaction.
func (w Work) Backfill() string {
	function := syntax.Literal(w.function())
	sql := fmt.Sprintf(syntax.OneLine(backfill), syntax.Regclass(w.Table), function, syntax.Literal(w.Name()), syntax.Holders("leaf"))
	return syntax.Block(sql)
}
