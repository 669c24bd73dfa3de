package sync_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// A driftCase is a saved plan, and what others do to its target before it is applied.
type driftCase struct {
	// The plan leads from the schema to what change makes of it.
	schema, change string
	options        schemasync.Options
	// voiding holds scripts that each refuse the plan, with the scripts that take them back.
	voiding [][2]string
	// harmless is run on the source too, which the target must then equal.
	harmless string
}

func (c driftCase) run(t *testing.T, create func(script string) *database) {
	t.Helper()
	source := create(c.schema + ";\n" + c.change)
	db := create(c.schema)
	plan, err := schemasync.Diff(t.Context(), source, db, c.options)
	must(t, err)
	script := func(db *database, statements string) {
		for statement := range strings.SplitSeq(statements, ";\n") {
			db.exec(statement)
		}
	}
	for _, drift := range c.voiding {
		script(db, drift[0])
		if _, err := schemasync.Apply(t.Context(), saved(t, plan), db, schemasync.Options{}); !errors.Is(err, schemasync.ErrTargetChanged) {
			t.Fatalf("after %s, the plan gave %v", drift[0], err)
		}
		script(db, drift[1])
	}
	script(db, c.harmless)
	script(source, c.harmless)
	_, err = schemasync.Apply(t.Context(), saved(t, plan), db, schemasync.Options{Confirm: func(*schemasync.Result) error { return nil }})
	must(t, err)
	db.expectInSync(source, schemasync.Options{})
	if _, err := schemasync.Apply(t.Context(), saved(t, plan), db, schemasync.Options{}); !errors.Is(err, schemasync.ErrTargetChanged) {
		t.Errorf("a second time, the plan gave %v", err)
	}
}

func (c driftCase) runOn(t *testing.T, server *testdb.Server) {
	t.Helper()
	c.run(t, func(script string) *database { return on(t, server, script) })
}

func TestASavedPlanMindsOnlyWhatItReliesOn(t *testing.T) {
	c := driftCase{
		schema: `CREATE TABLE shop (id integer PRIMARY KEY);
			CREATE TABLE sale (id integer PRIMARY KEY, shop_id integer, tel varchar(9), FOREIGN KEY (shop_id) REFERENCES shop (id));
			CREATE TABLE line (id integer PRIMARY KEY, sale_id integer, FOREIGN KEY (sale_id) REFERENCES sale (id));
			CREATE VIEW sold AS SELECT id FROM sale;
			CREATE TABLE diary (id integer PRIMARY KEY);
			CREATE TABLE leftover (id integer PRIMARY KEY)`,
		change: `ALTER TABLE sale ADD COLUMN remark varchar(20);
			ALTER TABLE sale RENAME COLUMN tel TO phone;
			CREATE TABLE refund (id integer PRIMARY KEY)`,
		options: schemasync.Options{Renames: []schemasync.Rename{{Old: "sale.tel", New: "phone"}}},
		voiding: [][2]string{
			{"ALTER TABLE sale ADD COLUMN extra integer", "ALTER TABLE sale DROP COLUMN extra"},
			{"ALTER TABLE shop ADD COLUMN extra integer", "ALTER TABLE shop DROP COLUMN extra"},
			{"CREATE VIEW calls AS SELECT tel FROM sale", "DROP VIEW calls"},
			{"CREATE VIEW resold AS SELECT id FROM sold", "DROP VIEW resold"},
			{"CREATE TABLE tip (sale_id integer, FOREIGN KEY (sale_id) REFERENCES sale (id))", "DROP TABLE tip"},
			{"CREATE VIEW refund AS SELECT 1 AS one", "DROP VIEW refund"},
		},
		harmless: `CREATE TABLE visit (id integer PRIMARY KEY, shop_id integer, FOREIGN KEY (shop_id) REFERENCES shop (id));
			ALTER TABLE diary ADD COLUMN entry varchar(20);
			ALTER TABLE line ADD COLUMN amount integer;
			CREATE VIEW entries AS SELECT entry FROM diary;
			DROP TABLE leftover`,
	}
	with := func(more ...[2]string) driftCase {
		extended := c
		extended.voiding = slices.Concat(c.voiding, more)
		return extended
	}
	index := [2]string{"CREATE INDEX by_tel ON sale (tel)", "DROP INDEX by_tel"}
	taken := [2]string{"CREATE INDEX refund ON diary (id)", "DROP INDEX refund"}
	t.Run("sqlite", func(t *testing.T) {
		trigger := [2]string{"CREATE TRIGGER noted AFTER INSERT ON diary BEGIN UPDATE sale SET tel = ''; END", "DROP TRIGGER noted"}
		with(index, taken, trigger).run(t, func(script string) *database { return inSQLite(t, script) })
	})
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		if server.Engine == testdb.Postgres {
			const trigger = "CREATE TRIGGER noted BEFORE UPDATE ON sale EXECUTE FUNCTION suppress_redundant_updates_trigger()"
			const routine = "CREATE FUNCTION forget() RETURNS void LANGUAGE plpgsql AS $$ BEGIN UPDATE sale SET tel = ''; END $$"
			with(index, taken, [2]string{trigger, "DROP TRIGGER noted ON sale"},
				[2]string{routine, "DROP FUNCTION forget"}).runOn(t, server)
			return
		}
		with([2]string{index[0], "DROP INDEX by_tel ON sale"},
			[2]string{"CREATE TRIGGER noted BEFORE INSERT ON sale FOR EACH ROW SET NEW.tel = ''", "DROP TRIGGER noted"}).runOn(t, server)
	})
}

func TestASavedPlanMindsTheTypesThatItUses(t *testing.T) {
	testdb.Each(t, driftCase{
		schema: `CREATE DOMAIN amount AS integer;
			CREATE DOMAIN price AS amount;
			CREATE DOMAIN other AS text;
			CREATE TYPE mood AS ENUM ('low');
			CREATE TABLE sale (id integer PRIMARY KEY, felt mood)`,
		change: "ALTER TABLE sale ADD COLUMN paid price;\nALTER TYPE mood ADD VALUE 'high'",
		voiding: [][2]string{
			{"ALTER DOMAIN amount SET DEFAULT 1", "ALTER DOMAIN amount DROP DEFAULT"},
			{"CREATE TABLE diary (felt mood)", "DROP TABLE diary"},
		},
		harmless: "ALTER DOMAIN other SET DEFAULT '';\nCREATE SCHEMA tenant;\nCREATE TABLE tenant.sale (id integer PRIMARY KEY)",
	}.runOn, testdb.Postgres)
}

func TestASavedPlanAndOneMorePartition(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		const unrelated = "CREATE TABLE diary (id integer PRIMARY KEY)"
		table := "CREATE TABLE sale (id integer NOT NULL, tel varchar(9)) PARTITION BY RANGE (id)"
		more := [2]string{
			"ALTER TABLE sale ADD PARTITION (PARTITION sale_2 VALUES LESS THAN (20))", "ALTER TABLE sale DROP PARTITION sale_2",
		}
		another := "ALTER TABLE sale ADD PARTITION (PARTITION sale_3 VALUES LESS THAN (30))"
		if server.Engine == testdb.Postgres {
			table += ";\nCREATE TABLE sale_1 PARTITION OF sale FOR VALUES FROM (0) TO (10)"
			more = [2]string{"CREATE TABLE sale_2 PARTITION OF sale FOR VALUES FROM (10) TO (20)", "DROP TABLE sale_2"}
			another = "CREATE TABLE sale_3 PARTITION OF sale FOR VALUES FROM (10) TO (30)"
		} else {
			table += " (PARTITION sale_1 VALUES LESS THAN (10))"
		}
		const index = "CREATE INDEX by_tel ON sale (tel)"
		voiding := [][2]string{more}
		cases := map[string]driftCase{
			"a column and an index": {change: "ALTER TABLE sale ADD COLUMN paid integer NOT NULL DEFAULT 0;\n" + index, harmless: more[0]},
			"another table":         {change: unrelated, harmless: more[0]},
			"a partition":           {change: another, voiding: voiding, harmless: unrelated},
			"a drop": {
				change: "DROP TABLE sale", options: schemasync.Options{Prune: true, AllowEmpty: true},
				voiding: voiding, harmless: unrelated,
			},
		}
		if server.Engine == testdb.Postgres {
			with := func(own string) [][2]string { return [][2]string{{more[0] + ";\n" + own, more[1]}} }
			cases["a type that its trigger holds"] = driftCase{
				change: "ALTER TABLE sale ALTER tel TYPE text", harmless: more[0] + ";\nCREATE INDEX own ON sale_2 (id)",
				voiding: with(`CREATE TRIGGER own BEFORE UPDATE ON sale_2 FOR EACH ROW WHEN (NEW.tel = '')
					EXECUTE FUNCTION suppress_redundant_updates_trigger()`),
			}
			cases["a column that its index holds"] = driftCase{
				change: "ALTER TABLE sale DROP tel", options: schemasync.Options{Prune: true}, harmless: more[0],
				voiding: with("CREATE INDEX own ON sale_2 (tel)"),
			}
			cases["a default beside its own"] = driftCase{
				change: "ALTER TABLE sale ALTER tel SET DEFAULT 'all'", harmless: more[0],
				voiding: with("ALTER TABLE sale_2 ALTER tel SET DEFAULT 'own'"),
			}
		}
		for name, c := range cases {
			c.schema = table
			t.Run(name, func(t *testing.T) { c.runOn(t, server) })
		}
	})
}
