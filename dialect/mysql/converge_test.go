package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// edited is the database's own schema, as an export that someone has then changed.
func (db *database) edited(edit func(*schema.Schema)) dialect.Static {
	db.t.Helper()
	s, err := db.Inspect(db.t.Context())
	must(db.t, err)
	edit(s)
	return dialect.Static{Schema: s}
}

func (db *database) withObject(kind schema.ObjectKind, name, definition string) dialect.Static {
	return db.edited(func(s *schema.Schema) { s.Objects = []schema.Object{{Kind: kind, Name: name, Definition: definition}} })
}

func changes(t *testing.T, source dialect.Source, target dialect.Backend) (lines []string) {
	t.Helper()
	plan, err := schemasync.Diff(t.Context(), source, target, prune)
	must(t, err)
	for _, change := range plan.Changes {
		lines = append(lines, schemasync.Describe(change))
	}
	return lines
}

// Each view converges as it was typed, and differs from the one before, for a
// user who may only read too. The tables are empty, so no row can tell them apart.
func TestViewsAsTyped(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE a (id int PRIMARY KEY, n int, s varchar(9)); CREATE TABLE b (id int PRIMARY KEY, a_id int)")
		address, _ := db.user("reader", "SELECT, SHOW VIEW")
		reader := open(t, address)
		for _, rest := range []string{
			"AS select * from a",
			"AS select * from a where id = 1",
			"AS select * from a where id = 2",
			"AS select * from a where id = 2 with local check option",
			"AS select id, n+1 from a where s != 'é' and n between 1 and 2",
			"AS select id, n+1 from a where s != 'É' and n between 1 and 2",
			"AS select id, n+1 m from a where s != 'É' and n between 1 and 2",
			"(x, y) AS select id, id from a",
			"(y, x) AS select id, id from a",
			"AS select a.id from a join b on b.a_id = a.id",
			"AS select a.id from a left join b on b.a_id = a.id",
			"AS select id from a union select id from b",
			"AS select id from a union all select id from b",
			"AS select id from a except select id from b",
			"AS select id from a except select id from b order by 1 limit 3",
			"AS select id from a except select id from b order by 1 limit 4",
			"AS select id from a order by n",
			"AS select id from a order by n desc",
			"AS select s, count(*) from a group by s having count(*) > 1",
			"AS select s, count(*) from a group by s having count(*) > 2",
			"AS select id from a where id in (select a_id from b where id > 1)",
			"AS select id from a where id in (select a_id from b where id > 2)",
			"AS select x from (select id x, n y from a) d",
			"AS select x from (select id y, n x from a) d",
			"AS with c as (select id x, n y from a) select x from c",
			"AS with c as (select id y, n x from a) select x from c",
			"AS select id, rank() over (order by n) r from a",
			"AS select id, rank() over (order by s) r from a",
			`AS select concat(s, 'a rather long piece of text, "quoted"', 'and another \\ rather long one') from a`,
			`AS select concat(s, 'a rather long piece of text, "quoted"', 'and another \\ rather long one!') from a`,
		} {
			source := db.withObject(schema.View, "v", "create view v "+rest+";")
			if len(changes(t, source, reader)) != 1 {
				t.Errorf("no difference is seen in %s", rest)
			}
			if _, err := schemasync.Sync(t.Context(), source, db.DB, prune); err != nil {
				t.Errorf("%s: %v", rest, err)
			}
			inSync(t, source, reader, prune)
		}
	})
}

func TestRoutinesAndTriggersAsTyped(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE a (id int PRIMARY KEY, `end` int)")
		for _, o := range []schema.Object{
			{Kind: schema.Function, Definition: "create function f(a int) returns integer deterministic return a+1"},
			{Kind: schema.Function, Definition: "create function f(a int) returns varchar(9) comment 'it''s' no sql not " +
				"deterministic return a+1"},
			{Kind: schema.Function, Definition: "CREATE OR REPLACE DEFINER=CURRENT_USER() FUNCTION f (a int) RETURNS boolean NO SQL " +
				"BEGIN RETURN a > 1; END;"},
			{Kind: schema.Function, Definition: "create function f() returns json no sql return '{}'"},
			{Kind: schema.Procedure, Definition: "create procedure f() sql security invoker a: begin declare n int; " +
				"b: loop begin leave b; end; end loop b; " +
				"select case when 1 then 2 end; select t.end from a t; end a"},
			{Kind: schema.Trigger, Definition: "create trigger f before insert on a for each row if new.id < 0 then set new.id = " +
				"if(1, 2, 3); end if"},
			{Kind: schema.Trigger, Definition: "/* sql_mode= */ create trigger f before insert on a for each row set new.end = 1 -- one"},
		} {
			source := db.withObject(o.Kind, "f", o.Definition)
			if len(db.sync(source, prune).Plan.Changes) == 0 {
				t.Errorf("no difference is seen in %s", o.Definition)
			}
		}
		before := db.catalog()
		for definition, want := range map[string]string{
			"create trigger f before insert on a for each row set new.id = 1; drop table a":               "must be one statement",
			"create trigger f before insert on a for each row begin end; drop table a":                    "must be one statement",
			"create trigger f before insert on a for each row if 1 then set @a = 1; end if; drop table a": "must be one statement",
			"create trigger f before insert on a for each row set new.id = = 1":                           "SQL syntax",
			"create trigger g before insert on a for each row set new.id = 1":                             "creates trigger g",
			"create table f (a int)": "must be one CREATE VIEW, TRIGGER",
			// The server finds this only once the old trigger is gone, which is then put back.
			"create trigger f before insert on a for each row set new.missing = 1": "missing",
		} {
			_, err := schemasync.Sync(t.Context(), db.withObject(schema.Trigger, "f", definition), db.DB, prune)
			failsWith(t, err, want)
			same(t, "catalog", before, db.catalog())
		}
	})
}

func TestExpressionsAsTyped(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (id int PRIMARY KEY, n int, s varchar(9), d date, g int AS (0))")
		address, _ := db.user("reader", "SELECT")
		reader := open(t, address)
		for _, expression := range []string{
			"s IN ('s','m')", "s IN ('s','M')", "n BETWEEN -1 AND 2 AND NOT s = 'é''\\\\'",
			"n != 1 or n is null", "length(lcase(s)) > n % 2",
			"s regexp '^a'", "d > '2020-01-01' + interval 1 day",
			"case when n > 1 then s like 'a%' else true end = 1", "s <> '😀'", "s <> '😁'",
		} {
			source := db.edited(func(s *schema.Schema) {
				s.Tables[0].Checks, s.Tables[0].Columns[4].Generated = []schema.Check{{Name: "c", Expression: expression}}, expression
			})
			if len(changes(t, source, reader)) == 0 {
				t.Errorf("no difference is seen in %s", expression)
			}
			db.sync(source, prune)
			inSync(t, source, reader, prune)
			// This can rewrite _utf8mb4'x' as _utf8mb3'x', and -(1) as -1.
			db.exec("ALTER TABLE t MODIFY id int, ALGORITHM=COPY")
			inSync(t, source, db.DB, prune)
			inSync(t, source, reader, prune)
		}
		before := db.catalog()
		_, err := schemasync.Sync(t.Context(), db.edited(func(s *schema.Schema) {
			s.Tables[0].Comment, s.Tables[0].Checks = "changed", []schema.Check{{Name: "c", Expression: "n < (SELECT 5 FROM t)"}}
		}), db.DB, prune)
		failsWith(t, err, `pass --exclude "t.c"`, "SELECT 5")
		same(t, "catalog", before, db.catalog())
	})
}

func TestPartitionsAsTyped(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (id int NOT NULL, d date NOT NULL, s varchar(3)); INSERT INTO t VALUES (1, "+
			"'2020-05-06', 'a'), (5, '2031-01-01', NULL)")
		partitioned := func(text string) dialect.Static {
			return db.edited(func(s *schema.Schema) { s.Tables[0].Options.Partitioning = text })
		}
		for _, text := range []string{
			"hash(id) partitions 2", "hash(id) partitions 3", "linear hash(id+1) partitions 3", "key(id, d)",
			"range(to_days(d)) (partition a values less than (to_days('2021-01-01')), partition b values less than (maxvalue))",
			"range(to_days(d)) (partition a values less than (to_days('2022-01-01')) comment 'x', partition b values less than maxvalue)",
			"range columns(d, id) (partition a values less than ('2021-01-01', -1), partition b values less than (maxvalue, maxvalue))",
			"list columns(s) (partition a values in ('a', 'b'), partition b values in (null))",
			"range(id) subpartition by hash(year(d)) subpartitions 2 (partition a values less than (9))", "",
		} {
			if len(db.sync(partitioned(text), prune).Plan.Changes) == 0 {
				t.Errorf("no difference is seen in %s", text)
			}
			db.expect("SELECT count(*) FROM t", "2")
		}
		for _, text := range []string{"range(id) (partition a values less than (5))", "list columns(s) (partition a values in ('a'))"} {
			_, err := schemasync.Sync(t.Context(), partitioned(text), db.DB, prune)
			failsWith(t, err, "1 row", "has a partition")
		}
	})
}

func TestDefaultsAreReadCorrectly(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, `CREATE TABLE t (a varchar(9), b varchar(9) DEFAULT 'NULL', c varchar(9) DEFAULT 'o''k', d json,
			e timestamp NULL DEFAULT CURRENT_TIMESTAMP, f int DEFAULT (5), g decimal(5,2) DEFAULT 1.5,
			h varchar(9) DEFAULT 'now()', i varbinary(3) DEFAULT x'00ff')`)
		s, err := db.Inspect(t.Context())
		must(t, err)
		var found []string
		for _, column := range s.Tables[0].Columns {
			found = append(found, fmt.Sprint(column.Type, " ", column.Default))
		}
		same(t, "columns", []string{
			"string(9) ", "string(9) 'NULL'", "string(9) 'o'k'", "json ", "datetimetz(0) now", "integer '5'",
			"decimal(5,2) '1.50'", "string(9) 'now()'", "binary(3) '00ff'",
		}, found)
		same(t, "checks", 0, len(s.Tables[0].Checks))
	})
}

// neutral is a database's schema as another engine would give it.
func (db *database) neutral(edit func(*schema.Schema)) dialect.Static {
	return db.edited(func(s *schema.Schema) {
		s.Engine = schema.Postgres
		edit(s)
	})
}

func TestForeignKeysOwnIndexAndActionsAreNoDifference(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, `CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (a int, b int, n int,
			FOREIGN KEY (a) REFERENCES p (id) ON DELETE RESTRICT ON UPDATE NO ACTION, CONSTRAINT named FOREIGN KEY (b) REFERENCES p (id))`)
		bare := func(indexes ...schema.Index) dialect.Static {
			return db.neutral(func(s *schema.Schema) {
				s.Tables[0].Indexes = indexes
				for k := range s.Tables[0].ForeignKeys {
					key := &s.Tables[0].ForeignKeys[k]
					key.Name, key.OnDelete, key.OnUpdate = "", schema.NoAction, schema.Restrict
				}
			})
		}
		for _, options := range []schemasync.Options{{}, prune} {
			if plan := inSync(t, bare(), db.DB, options); !plan.InSync(false) {
				t.Errorf("drift: %v", plan.Extras)
			}
		}
		// The server drops its own index when another can serve.
		wider := bare(schema.Index{Name: "wider", Parts: schema.PartsOf("b", "n")})
		db.sync(wider, schemasync.Options{})
		if plan := inSync(t, wider, db.DB, schemasync.Options{}); !plan.InSync(false) {
			t.Errorf("drift: %v", plan.Extras)
		}
	})
}

func TestKeysFromOtherEngines(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		column := func(name string, kind schema.Kind) schema.Column {
			return schema.Column{Name: name, Type: schema.Type{Kind: kind}}
		}
		long := strings.Repeat("é", 60)
		parent := schema.Table{
			Name: long, Columns: []schema.Column{column("a", schema.BigInt), column("b", schema.Text), column("c", schema.Integer)},
			PrimaryKey: []string{"a", "b"},
			Indexes:    []schema.Index{{Parts: schema.PartsOf("c")}, {Parts: schema.PartsOf("c", "a")}},
			Checks:     []schema.Check{{Name: "positive", Expression: "a > 0"}},
		}
		child := func(name string) schema.Table {
			return schema.Table{
				Name: name, Columns: []schema.Column{column("x", schema.Integer), column("y", schema.Text)},
				Checks: []schema.Check{{Name: "positive", Expression: "x > 0"}},
				ForeignKeys: []schema.ForeignKey{{Name: "to_parent", Columns: []string{"y", "x"},
					Parent: parent.ID(), ParentColumns: []string{"b", "a"}}},
			}
		}
		source := static(parent, child("one"), child("two"))
		source.Schema.Engine = schema.Postgres
		db := create(t, server, "")
		db.sync(source, schemasync.Options{})
		if plan := inSync(t, source, db.DB, schemasync.Options{}); !plan.InSync(false) {
			t.Errorf("drift: %v", plan.Extras)
		}
		inSync(t, source, db.DB, prune)
		db.expect(`SELECT table_name, column_name, referenced_column_name FROM information_schema.key_column_usage
			WHERE table_schema = DATABASE() AND referenced_table_name IS NOT NULL ORDER BY 1, ordinal_position`, "one,y,b; one,x,a; "+
			"two,y,b; two,x,a")
		db.exec("INSERT INTO " + long + " VALUES (1, 'a', 0), (1, 'A', 0), (1, 'a ', 0), (1, repeat('😀', 700), 0)")

		for want, edit := range map[string]func(*schema.Table){
			"has no SET DEFAULT":              func(t *schema.Table) { t.ForeignKeys[0].OnDelete = schema.SetDefault },
			`cannot tell columns "x" and "X"`: func(t *schema.Table) { t.Columns = append(t.Columns, column("X", schema.Date)) },
			"longer than 64 characters":       func(t *schema.Table) { t.Name = strings.Repeat("n", 65) },
			`--exclude "three.partial"`: func(t *schema.Table) {
				t.Indexes = []schema.Index{{Name: "partial", Type: schema.Unique, Parts: schema.PartsOf("x"), Where: "x > 5"}}
			},
		} {
			table := child("three")
			edit(&table)
			_, err := schemasync.Sync(t.Context(), static(parent, table), db.DB, schemasync.Options{})
			failsWith(t, err, want)
		}
	})
}

func TestNumberedNamesDoNotPairUnrelatedKeys(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = "CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (a int, b int, FOREIGN KEY (%s) REFERENCES p (id))"
		const keys = "SELECT column_name FROM information_schema.key_column_usage WHERE table_schema = DATABASE() " +
			"AND table_name = 'c' ORDER BY 1"
		db, source := create(t, server, fmt.Sprintf(script, "a")), create(t, server, fmt.Sprintf(script, "b"))
		db.sync(source.DB, schemasync.Options{})
		db.expect(keys, "a; b")
		db.sync(source.DB, prune)
		same(t, "tables", source.tables(), db.tables())
	})
}
