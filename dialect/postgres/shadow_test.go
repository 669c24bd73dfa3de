package postgres_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/render/migration"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// A low fillfactor makes a table of few rows large enough to be changed through hidden columns.
const (
	bank = `CREATE TABLE account (id KEY GENERATED ALWAYS AS IDENTITY (START 5) PRIMARY KEY CHECK (id > 0), balance int NOT NULL DEFAULT 0,
			touched int NOT NULL DEFAULT 0) WITH (fillfactor = 10);
		CREATE TABLE entry (n SERIAL, account KEY NOT NULL DEFAULT 5 REFERENCES account ON DELETE CASCADE, amount int,
			CONSTRAINT pair UNIQUE (n, account)) WITH (fillfactor = 10);
		CREATE TABLE small (account KEY REFERENCES account);
		CREATE INDEX odd ON entry ((account % 2), amount) INCLUDE (n) WHERE account > 7;
		ALTER TABLE entry REPLICA IDENTITY USING INDEX pair, CLUSTER ON pair,
			ALTER account SET STATISTICS 50, ALTER account SET (n_distinct = 9);
		CREATE VIEW rich AS SELECT id, balance FROM account GROUP BY id;
		CREATE STATISTICS both_ ON account, amount FROM entry;
		CREATE POLICY own ON account USING (id = 5);
		COMMENT ON COLUMN account.id IS 'it''s the key'; COMMENT ON CONSTRAINT account_pkey ON account IS 'k'; COMMENT ON INDEX odd IS 'o';
		COMMENT ON SEQUENCE account_id_seq IS 's';
		GRANT SELECT (id) ON account TO PUBLIC; GRANT SELECT ON rich TO PUBLIC; GRANT USAGE ON account_id_seq, entry_n_seq TO PUBLIC;
		CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched := NEW.touched + 1; RETURN NEW; END';
		CREATE TRIGGER "überall" BEFORE UPDATE ON account FOR EACH ROW EXECUTE FUNCTION touch();
		ALTER TABLE account ENABLE ALWAYS TRIGGER "überall";
		CREATE TRIGGER replicas BEFORE UPDATE ON account FOR EACH ROW EXECUTE FUNCTION touch();
		ALTER TABLE account ENABLE REPLICA TRIGGER replicas;`
	bankRows = `INSERT INTO account (balance) SELECT 0 FROM generate_series(1, 3000);
		INSERT INTO entry (account, amount) SELECT id, 0 FROM account; INSERT INTO small VALUES (5);`
	transfer = `BEGIN; INSERT INTO entry (account, amount) VALUES (%[1]d, 1); UPDATE account SET balance = balance + 1 WHERE id = %[1]d;
		INSERT INTO account DEFAULT VALUES; SELECT count(*) FROM rich WHERE id = 5; COMMIT`
)

func bankWith(key string) string {
	serial := map[string]string{"int": "serial", "bigint": "bigserial"}[key]
	return strings.NewReplacer(" KEY G", " "+key+" G", "account KEY", "account "+key, "SERIAL", serial).Replace(bank)
}

// write runs transactions until stop is called, which returns how many were committed. None may fail.
func (d database) write(sql func(n int) string) (stop func() int) {
	conn := d.connect()
	stopping := make(chan struct{})
	committed := make(chan int)
	go func() {
		defer conn.Close(context.Background())
		for n := 0; ; n++ {
			select {
			case <-stopping:
				committed <- n
				return
			case <-time.After(10 * time.Millisecond):
			}
			if _, err := conn.PgConn().Exec(context.Background(), sql(n)).ReadAll(); err != nil {
				d.t.Errorf("the application failed: %v", err)
				<-stopping
				committed <- n
				return
			}
		}
	}()
	return func() int {
		close(stopping)
		return <-committed
	}
}

// stopAt runs a plan, and cuts it off before one of its steps that commit, as a kill would. It reports whether there was such a step.
func (d database) stopAt(step int, source dialect.Source) bool {
	plan := d.plan(source, online)
	end := slices.IndexFunc(plan.Statements, func(s dialect.Statement) bool {
		if s.Phase.IsOutside() || s.Doing == "take the locks" {
			step--
		}
		return step < 0
	})
	if end < 0 {
		return false
	}
	plan.Statements = plan.Statements[:end]
	if out, err := d.psql(sqlOf(plan)); err != nil {
		d.t.Fatalf("%s\n%s", out, sqlOf(plan))
	}
	return true
}

func TestKeyIsWidenedBesideWriters(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		owner := newRole(t, server)
		source := newDatabase(t, server, bankWith("bigint"), "GRANT CREATE ON SCHEMA public TO "+owner)
		target := newDatabase(t, server, "GRANT CREATE ON SCHEMA public TO "+owner)
		// Its owner may not take the replica role, so the backfill has to switch the triggers off.
		asOwner := target.as(owner)
		asOwner.exec(bankWith("int") + bankRows)
		files := target.query("SELECT relfilenode FROM pg_class WHERE relname IN ('account', 'entry') ORDER BY 1")
		stop := target.write(func(n int) string { return fmt.Sprintf(transfer, 5+n*37%3000) })
		asOwner.sync(source, schemasync.Options{Online: true})
		done := stop()
		target.want("SELECT sum(balance), sum(touched), count(*) - 3000, max(id) - 3004, (SELECT sum(amount) FROM entry) FROM account",
			fmt.Sprintf("%[1]d|%[1]d|%[1]d|%[1]d|%[1]d", done))
		target.want("SELECT count(*) FROM account WHERE balance <> (SELECT coalesce(sum(amount), 0) FROM entry WHERE account = id)", "0")
		target.want("SELECT relfilenode FROM pg_class WHERE relname IN ('account', 'entry') ORDER BY 1", files...)
		target.exec("REASSIGN OWNED BY " + owner + " TO CURRENT_USER")
		target.want("SELECT pg_get_statisticsobjdef_columns(oid) FROM pg_statistic_ext", "amount, account")
		target.exec("DROP STATISTICS both_")
		source.exec("DROP STATISTICS both_")
		target.wantCatalog(source.catalog())
	})
}

func TestEveryStopOfAnOnlineChangeIsMended(t *testing.T) {
	const tables = `CREATE TABLE p (id %[1]s GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, v int) WITH (fillfactor = 10);
		CREATE TABLE c (p %[1]s REFERENCES p);`
	onEach(t, func(t *testing.T, server *testdb.Server) {
		wide := newDatabase(t, server, fmt.Sprintf(tables, "bigint"))
		narrow := newDatabase(t, server, fmt.Sprintf(tables, "int"))
		keyless := newDatabase(t, server, strings.Replace(fmt.Sprintf(tables, "bigint"), "REFERENCES p", "", 1))
		wideCatalog := wide.catalog()
		narrowCatalog := narrow.catalog()
		target := newDatabase(t, server)
		next := []struct {
			source  database
			options schemasync.Options
			want    []string
		}{{wide, online, wideCatalog}, {narrow, keep, narrowCatalog}, {keyless, keep, wideCatalog}, {narrow, online, narrowCatalog}}
		for step, stopped := 1, true; stopped; step++ {
			for i, run := range next {
				if testing.Short() && i != step%len(next) {
					continue
				}
				target.exec("DROP TABLE IF EXISTS c, p;" + fmt.Sprintf(tables, "int") + "INSERT INTO p (v) SELECT generate_series(1, 3000)")
				stop := target.write(func(int) string {
					return "WITH new AS (INSERT INTO p (v) VALUES (0) RETURNING id) INSERT INTO c (p) TABLE new"
				})
				if stopped = target.stopAt(step, wide); stopped {
					target.sync(run.source, run.options)
					target.wantCatalog(run.want)
				}
				done := stop()
				target.want("SELECT count(*) FILTER (WHERE id = v), count(*) - 3000, count(c) FROM p LEFT JOIN c ON c.p = id",
					fmt.Sprintf("3000|%[1]d|%[1]d", done))
			}
		}
	})
}

func TestInterruptedBackfillGoesOnUnlessItsTriggerWasOff(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE TABLE t (a bigint, b int)")
		target := newDatabase(t, server)
		for _, meanwhile := range []string{
			"UPDATE t SET a = -a WHERE b = 1",
			"ALTER TABLE t DISABLE TRIGGER USER; UPDATE t SET a = -a WHERE b = 1; ALTER TABLE t ENABLE TRIGGER USER",
		} {
			target.exec("DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT n AS a, n AS b FROM generate_series(1, 50000) n")
			ctx, cancel := context.WithCancel(t.Context())
			options := online
			options.Progress = func(p schemasync.Progress) {
				if p.Done > 0 {
					cancel()
				}
			}
			_, err := schemasync.Sync(ctx, source, target.DB, options)
			if _, partial := errors.AsType[*schemasync.PartialError](err); !partial {
				t.Fatalf("it was not stopped in its backfill: %v", err)
			}
			cancel()
			// What is hidden is no part of a copy.
			copied := newDatabase(t, server)
			copied.load(target, keep)
			copied.want("SELECT count(*) FROM pg_attribute WHERE attname ~ 'schemactl' OR attrelid::regclass::text ~ 'schemactl'", "0")
			target.exec(meanwhile)
			target.sync(source, online)
			target.want("SELECT count(*) FILTER (WHERE a = b), min(a) FROM t", "49999|-1")
			target.wantCatalog(source.catalog())
		}
	})
}

func TestRowsThatDoNotConvertOnline(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE TYPE size AS ENUM ('s', 'l'); CREATE TABLE t (id int PRIMARY KEY, n int, s size)")
		target := newDatabase(t, server, `CREATE TABLE t (id int PRIMARY KEY, n numeric, s text);
			INSERT INTO t SELECT n, n, 's' FROM generate_series(1, 30000) n; UPDATE t SET n = 1.5 WHERE id = 7`)
		_, err := schemasync.Sync(t.Context(), source, target.DB, online)
		wantError(t, err, "whose n does not fit", "id=7")

		// This row comes between the check and the trigger.
		target.exec("UPDATE t SET n = 7 WHERE id = 7")
		options := online
		options.Progress = func(p schemasync.Progress) {
			if strings.Contains(p.Doing, "prepare") {
				target.exec("UPDATE t SET n = 9.5 WHERE id = 9")
			}
		}
		_, err = schemasync.Sync(t.Context(), source, target.DB, options)
		wantError(t, err, "n does not fit")
		target.want("SELECT count(*) FROM pg_attribute WHERE attname ~ 'schemactl' OR attrelid::regclass::text ~ 'schemactl'", "0")

		target.exec("UPDATE t SET n = 9 WHERE id = 9")
		target.stopAt(1, source)
		if out, err := target.psql("UPDATE t SET n = 2.5 WHERE id = 2"); err == nil && !strings.Contains(out, "does not fit") {
			t.Errorf("a value that would be rounded was taken: %s", out)
		}
		target.sync(source, online)
		target.want("SELECT count(*) FROM t WHERE n = id AND s = 's'", "30000")
		target.wantCatalog(source.catalog())
	})
}

func TestFillAndUsingOnline(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, `CREATE TABLE t (id int PRIMARY KEY, at text, "new" int, twice int NOT NULL UNIQUE,
			token uuid NOT NULL DEFAULT gen_random_uuid())`)
		wanted, err := source.Inspect(t.Context())
		must(t, err)
		table := wanted.Table(schema.Name{Name: "t"})
		table.Column("twice").Fill = "id * 2"
		table.Column("new").Using = `length("new")`
		target := newDatabase(t, server, `CREATE TABLE t (id int, at timestamptz, "new" text);
			INSERT INTO t SELECT n, '2020-01-01Z', 'abc' FROM generate_series(1, 30000) n`)
		target.stopAt(1, dialect.Static{Schema: wanted})
		target.exec("SET TimeZone = 'Asia/Tokyo'; INSERT INTO t VALUES (0, '2020-01-01Z', 'xyz')")
		target.sync(dialect.Static{Schema: wanted}, online)
		target.want(`SELECT count(DISTINCT token), min(at), max(at) FROM t WHERE twice = id * 2 AND "new" = 3`,
			"30001|2020-01-01 00:00:00+00|2020-01-01 00:00:00+00")
		target.wantCatalog(source.catalog())
	})
}

func TestPartitionsAreChangedOneByOne(t *testing.T) {
	const tables = `CREATE TABLE p (id %[1]s PRIMARY KEY); CREATE SCHEMA old;
		CREATE TABLE t (id %[1]s, k int, p %[1]s REFERENCES p, v text, PRIMARY KEY (id, k)) PARTITION BY LIST (k);
		CREATE TABLE old.t0 PARTITION OF t FOR VALUES IN (0);
		CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1, 2) PARTITION BY LIST (k);
		CREATE TABLE a_partition_with_a_name_that_leaves_little_room_for_an_index PARTITION OF t1 DEFAULT;
		CREATE INDEX by_p ON t (p); CREATE INDEX changed ON t %s;`
	const rows = "INSERT INTO p VALUES (1); INSERT INTO t SELECT n, n % 3, 1, n FROM generate_series(1, 20000) n"
	onEach(t, func(t *testing.T, server *testdb.Server) {
		for _, wanted := range []string{
			fmt.Sprintf(tables, "int", "(lower(v)); ALTER TABLE t ADD UNIQUE (k, v), ALTER v SET NOT NULL, ADD CHECK (k < 5)"),
			fmt.Sprintf(tables, "bigint", "(v)"),
		} {
			source := newDatabase(t, server, wanted)
			want := source.catalog()
			target := newDatabase(t, server)
			stride := map[bool]int{false: 3, true: 12}[testing.Short()]
			for step, stopped := 2, true; stopped; step += stride {
				target.exec("DROP TABLE IF EXISTS t, p; DROP SCHEMA IF EXISTS old;" + fmt.Sprintf(tables, "int", "(v)") + rows)
				if script := sqlOf(target.plan(source, online)); !strings.Contains(script, `ON "old"."t0"`) {
					t.Fatalf("no index is built on a partition:\n%s", script)
				}
				stopped = target.stopAt(step, source)
				target.exec("INSERT INTO t (id, k, p, v) VALUES (0, 1, 1, '0')")
				target.sync(source, online)
				target.wantCatalog(want)
				target.want("SELECT count(*) FROM t WHERE v = id::text AND p = 1", "20001")
			}
		}
	})
}

func TestStoppedWorkIsTakenUpByAnyKindOfRun(t *testing.T) {
	const tables = `ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC;
		ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
		CREATE TABLE t (a %s, v varchar(%d), PRIMARY KEY (a, v)) WITH (fillfactor = 10);`
	onEach(t, func(t *testing.T, server *testdb.Server) {
		wide := newDatabase(t, server, fmt.Sprintf(tables, "bigint", 9), "INSERT INTO t VALUES (0, 'x')")
		want := wide.catalog()
		for name, run := range map[string]func(target database, saved *schemasync.Plan){
			"prune": func(target database, _ *schemasync.Plan) { target.sync(wide, online) },
			"keep":  func(target database, _ *schemasync.Plan) { target.sync(wide, schemasync.Options{Online: true}) },
			"load":  func(target database, _ *schemasync.Plan) { target.load(wide, keep) },
			"pool": func(target database, _ *schemasync.Plan) {
				openDatabase(t, server, testdb.Pooled(t, target.url, "default_pool_size = 1")).sync(wide, online)
			},
			"apply": func(target database, saved *schemasync.Plan) {
				_, err := schemasync.Apply(t.Context(), saved, target.DB, keep)
				must(t, err)
			},
		} {
			t.Log(name)
			target := newDatabase(t, server, fmt.Sprintf(tables, "int", 5), "INSERT INTO t SELECT generate_series(1, 3000), 'x'")
			var file bytes.Buffer
			must(t, target.plan(wide, online).Save(&file))
			saved, err := schemasync.ReadPlan(&file)
			must(t, err)
			target.stopAt(2, wide)
			run(target, saved)
			target.wantCatalog(want)
			target.want("SELECT sum(a) FROM t", "4501500")
		}
	})
}

// gooseStatement finds what goose sends in one piece.
var gooseStatement = regexp.MustCompile(`(?ms)^-- \+goose StatementBegin$.*?^-- \+goose StatementEnd$|^[A-Z/].*?;$`)

func TestMigrationFilesHoldOnlineSteps(t *testing.T) {
	const tables = "CREATE TABLE p (id %[1]s GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, v int); CREATE TABLE c (p %[1]s REFERENCES p);"
	onEach(t, func(t *testing.T, server *testdb.Server) {
		scratch := scratchAs(t, server)
		source := newDatabase(t, server, fmt.Sprintf(tables, "bigint"), "CREATE INDEX ON p (v)")
		for _, style := range []string{migration.Goose, migration.GolangMigrate} {
			target := newDatabase(t, server, fmt.Sprintf(tables, "int"), "INSERT INTO p VALUES (1, 2); INSERT INTO c VALUES (1)")
			before := target.catalog()
			options := migration.Options{Style: style}
			paths, err := migration.Write(t.TempDir(), target.plan(source, options.Prepare(online)), options)
			must(t, err)
			conn := target.connect()
			defer conn.Close(t.Context())
			// Both tools send a text as it is. Only goose cuts a file up, and only if it says so.
			send := func(text string, inPieces bool) {
				pieces := []string{text}
				if inPieces {
					pieces = gooseStatement.FindAllString(text, -1)
				}
				for _, piece := range pieces {
					_, err := conn.PgConn().Exec(t.Context(), piece).ReadAll()
					must(t, err)
				}
			}
			var ups, downs []string
			for _, path := range paths {
				text, err := os.ReadFile(path)
				must(t, err)
				up, down, _ := strings.Cut(string(text), "-- +goose Down")
				if strings.HasSuffix(path, ".down.sql") {
					up, down = "", up
				}
				outside := strings.HasPrefix(up, "-- +goose NO TRANSACTION")
				send(up, outside)
				if outside { // as after a failure, which leaves the version undone
					send(up, outside)
				}
				ups = append(ups, up)
				downs = append(downs, down)
			}
			target.wantCatalog(source.catalog())
			files := fmt.Sprintf(tables, "int") + "\n" + strings.Join(ups, "")
			target.wantInSync(readScript(t, scratch, files), prune)
			for _, down := range slices.Backward(downs) {
				send(down, false)
			}
			target.wantCatalog(before)
			target.want("SELECT id, v FROM p JOIN c ON c.p = id", "1|2")
		}
	})
}

func TestWhatAHiddenColumnWouldBreakIsRefused(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE TABLE t (a bigint)")
		target := newDatabase(t, server)
		for setup, want := range map[string]string{
			"CREATE MATERIALIZED VIEW m AS SELECT a FROM t": "drop it first",
			"CREATE TABLE child (a int) INHERITS (t)":       "declares the column itself",
			"ALTER TABLE t ADD UNIQUE (a) DEFERRABLE":       "NOT DEFERRABLE",
			`CREATE TABLE log (a int); CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql
				AS 'BEGIN INSERT INTO log SELECT NEW.*; RETURN NEW; END';
				CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()`: "by position",
		} {
			target.empty()
			target.exec("CREATE TABLE t WITH (fillfactor = 10) AS SELECT generate_series(1, 3000) AS a; " + setup)
			_, err := schemasync.Sync(t.Context(), source, target.DB, schemasync.Options{Online: true})
			wantError(t, err, want, "without --online")
		}
	})
}

func TestPublishedTableIsChangedOnline(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("slow")
	}
	server := testdb.Private(t, testdb.Postgres, "-c", "wal_level=logical")
	const table = "CREATE TABLE t (id %s PRIMARY KEY, n int) WITH (fillfactor = 10);"
	options := schemasync.Options{Online: true}
	source := newDatabase(t, server, fmt.Sprintf(table, "bigint"))
	for i, published := range []string{"ALL TABLES", "TABLE t", "TABLE t (id, n) WHERE (id > 0)"} {
		publish := fmt.Sprintf(table, "int") + "INSERT INTO t SELECT generate_series(1, 3000), 0; CREATE PUBLICATION feed FOR " + published
		newDatabase(t, server, publish).sync(source, options) // nobody reads it

		slot := fmt.Sprint("reader", i)
		target := newDatabase(t, server, publish, "SELECT pg_create_logical_replication_slot('"+slot+"', 'pgoutput')")
		subscriber := newDatabase(t, server, fmt.Sprintf(table, "bigint")+"INSERT INTO t SELECT generate_series(1, 3000), 0",
			fmt.Sprintf("CREATE SUBSCRIPTION %s CONNECTION '%s' PUBLICATION feed WITH (create_slot = false, copy_data = false)",
				slot, target.url))
		before := target.catalog()
		_, err := schemasync.Sync(t.Context(), source, target.DB, options)
		wantError(t, err, slot, "schemactl.subscribers=ready")
		target.wantCatalog(before)

		subscriber.exec(regexp.MustCompile(`ALTER TABLE [^.]*`).FindString(err.Error()))
		stop := target.write(func(n int) string { return fmt.Sprint("UPDATE t SET n = n + 1 WHERE id = ", 1+n*37%3000) })
		target.with("schemactl.subscribers=ready").sync(source, options)
		written := stop()
		target.exec("INSERT INTO t (id, n) VALUES (1e10, 0)")
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
			if len(subscriber.query("SELECT 1 FROM t WHERE id = 1e10")) > 0 {
				break
			}
		}
		subscriber.want("SELECT count(*), sum(n) FROM t", fmt.Sprint("3001|", written))
		conn := subscriber.connect()
		_, err = conn.Exec(t.Context(), "DROP SUBSCRIPTION "+slot)
		must(t, errors.Join(err, conn.Close(t.Context())))
	}
}

func TestHeirsAreChangedWithTheirParent(t *testing.T) {
	const tables = `CREATE TABLE p (id %[1]s PRIMARY KEY, v %[2]s CHECK (v >= 0) %[3]s);
		CREATE TABLE c (own text, PRIMARY KEY (id), CHECK (id > 0)) INHERITS (p) WITH (fillfactor = 10);
		CREATE TABLE g () INHERITS (c); CREATE INDEX ON g (v); ALTER TABLE g ALTER v SET NOT NULL, ALTER v SET DEFAULT 4;
		CREATE TABLE r (c %[2]s REFERENCES c); CREATE VIEW total AS SELECT sum(v) FROM p;`
	const rows = "INSERT INTO c (v) SELECT 1 FROM generate_series(1, 3000); INSERT INTO g DEFAULT VALUES; INSERT INTO r VALUES (1)"
	const file = "SELECT relfilenode FROM pg_class WHERE relname = 'c'"
	onEach(t, func(t *testing.T, server *testdb.Server) {
		wide := newDatabase(t, server, fmt.Sprintf(tables, "bigserial", "bigint", ", token uuid NOT NULL DEFAULT gen_random_uuid()"))
		narrow := newDatabase(t, server, fmt.Sprintf(tables, "serial", "int", ""))
		target := newDatabase(t, server, fmt.Sprintf(tables, "serial", "int", "")+rows)

		// An heir that comes meanwhile takes rows, and a run that does not want the change removes all of it.
		target.stopAt(8, wide)
		target.exec("CREATE TABLE late () INHERITS (c); INSERT INTO late (v) VALUES (1); DROP TABLE late")
		target.sync(narrow, schemasync.Options{})
		target.wantCatalog(narrow.catalog())

		target.stopAt(8, wide)
		before := target.query(file)
		stop := target.write(func(n int) string {
			return fmt.Sprint("INSERT INTO g (v) VALUES (1); UPDATE p SET v = v + 1 WHERE id = ", 1+n*37%3000)
		})
		target.sync(wide, online)
		written := stop()
		target.want("SELECT sum(v), count(DISTINCT token) FROM p", fmt.Sprint(3004+2*written, "|", 3001+written))
		target.want(file, before...)
		target.want("SELECT count(*) FROM pg_attribute WHERE attname ~ 'schemactl' AND attrelid IN ('c'::regclass, 'g'::regclass)", "0")
	})
}
