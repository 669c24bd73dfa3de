package online

import (
	"fmt"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
)

// subscribersSetting is `ready` once the user has said that whoever reads the publications can take the hidden columns.
const subscribersSetting = "schemactl.subscribers"

// checkSubscribers asks the server that runs it, since a saved plan or a migration file also meets other databases.
// Only the plugin pgoutput reads publications.
const checkSubscribers = `DECLARE slots text; BEGIN
SELECT string_agg(slot_name, ', ' ORDER BY slot_name) INTO slots FROM pg_replication_slots
WHERE database = current_database() AND plugin = 'pgoutput';
IF slots IS NOT NULL AND current_setting('` + subscribersSetting + `', true) IS DISTINCT FROM 'ready'
AND EXISTS (SELECT FROM pg_publication_tables WHERE to_regclass(format('%%I.%%I', schemaname, tablename))
IN (WITH RECURSIVE family(id) AS (SELECT %[1]s::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id)
SELECT id FROM family UNION SELECT relid FROM pg_partition_ancestors(%[1]s)))
THEN RAISE EXCEPTION USING MESSAGE = concat(%[2]s, slots, %[3]s); END IF; END`

// CheckSubscribers fails if the hidden columns may reach a subscriber that is not ready for them, which would stop for good.
func (w Work) CheckSubscribers(shadows []Shadow) string {
	add := spell.Each(shadows, func(s Shadow) string { return "ADD " + lexicon.Quote(w.NameFor(s.Name)) + " text" })
	add = append(add, "ADD "+lexicon.Quote(w.Name())+" text")
	before := w.Table.String() + " is published, and its hidden columns may reach the readers of these replication slots: "
	after := ". A PostgreSQL subscriber would stop at them, unless you first run this there: " +
		syntax.AlterTable(w.Table, spell.List(add)) + ". When every reader can take new columns, run again with " +
		subscribersSetting + "=ready in the URL, or as a setting of the session"
	sql := fmt.Sprintf(syntax.OneLine(checkSubscribers), syntax.Regclass(w.Table), syntax.Literal(before), syntax.Literal(after))
	return syntax.Block(sql)
}
