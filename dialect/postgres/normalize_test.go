package postgres_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func declared(t *testing.T, text string) dialect.Static {
	t.Helper()
	s := new(schema.Schema)
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	must(t, decoder.Decode(s))
	return dialect.Static{Schema: s}
}

// typedByHand says nothing the way the server prints it.
const typedByHand = `{"tables": [{"name": "t", "primary_key": ["id"], "options": {"parameters": "FILLFACTOR = 70"}, "columns": [
  {"name": "id", "type": {"kind": "integer"}, "auto_increment": true},
  {"name": "size", "type": {"kind": "string", "length": 2}, "default": {"kind": "expression", "value": "'s'::text"}},
  {"name": "n", "type": {"kind": "integer"}, "default": {"kind": "expression", "value": "(5)"}},
  {"name": "price", "type": {"kind": "decimal", "precision": 5, "scale": 2}, "default": {"kind": "literal", "value": "1.50"}},
  {"name": "at", "type": {"kind": "datetimetz"}, "default": {"kind": "literal", "value": "2031-03-04T10:00:00+05:30"}},
  {"name": "due", "type": {"kind": "datetime"}, "default": {"kind": "expression", "value": "NOW() + interval '24 hours'"}},
  {"name": "made", "type": {"kind": "datetime"}, "default": {"kind": "expression", "value": "current_timestamp"}},
  {"name": "word", "type": {"kind": "text"}, "default": {"kind": "literal", "value": "now"}},
  {"name": "wait", "type": {"kind": "interval"}, "default": {"kind": "literal", "value": "P1D"}},
  {"name": "doc", "type": {"kind": "jsonb"}, "default": {"kind": "literal", "value": "{\"b\":1,\"a\":2}"}},
  {"name": "tags", "type": {"kind": "other", "native": "VARCHAR(3)[]"}, "default": {"kind": "literal", "value": "{ a }"}},
  {"name": "small", "type": {"kind": "other", "native": "int2"}, "nullable": true},
  {"name": "code", "type": {"kind": "other", "native": "code"}, "nullable": true},
  {"name": "mood", "type": {"kind": "other", "native": "mood"}, "default": {"kind": "literal", "value": "ok"}},
  {"name": "total", "type": {"kind": "decimal"}, "generated": "price*n", "nullable": true}],
  "checks": [{"expression": "size IN ('s','m')"}, {"expression": "n BETWEEN 1 AND 9 AND price > 0"}, {"expression": "word LIKE 'n%'"}],
  "indexes": [{"parts": [{"column": "n"}], "where": "size IN ('s','m')"}, {"type": "unique", "parts": [{"expression": "LOWER(size)"}]},
    {"type": "fulltext", "parts": [{"column": "word"}, {"column": "size"}]}]}],
"objects": [
  {"kind": "view", "name": "v", "definition": "create or replace view v (a, b) as select id, f(n) from t where size in ('s', 'm');"},
  {"kind": "view", "name": "all_of", "definition": "create view all_of as select * from v"},
  {"kind": "materialized view", "name": "m", "definition": "create materialized view m as select count(*) from t with data"},
  {"kind": "function", "name": "f",
  "definition": "create function f(x int, y varchar default 'a') returns int8 as $$ select x $$ immutable language sql"},
  {"kind": "function", "name": "touch",
  "definition": "create function touch() returns trigger as $$ begin return new; end $$ language plpgsql volatile"},
  {"kind": "trigger", "name": "g", "table": "t",
  "definition": "create trigger g before update or insert on t for each row when (new.n between 1 and 2) execute procedure touch()"},
  {"kind": "policy", "name": "p", "table": "t", "definition": "create policy p on t for all to public using (size in ('s'))"},
  {"kind": "sequence", "name": "s", "definition": "create sequence s start 1 increment 2 no cycle"},
  {"kind": "domain", "name": "code", "definition": "create domain code varchar(3) check (value <> '') default 'a'"},
  {"kind": "type", "name": "mood", "definition": "create type mood as enum ('ok','sad')"},
  {"kind": "type", "name": "pair", "definition": "create type pair as (a int, t varchar(3))"},
  {"kind": "extension", "name": "citext", "definition": "create extension if not exists citext"}]}`

func TestHandWrittenSQLIsInSyncForAReader(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		role := newRole(t, server)
		source := declared(t, typedByHand)
		d := newDatabase(t, server)
		d.sync(source, prune)
		d.exec(fmt.Sprintf("GRANT SELECT ON ALL TABLES IN SCHEMA public TO %s; REVOKE TEMPORARY ON DATABASE %s FROM PUBLIC", role,
			d.query("SELECT current_database()")[0]))
		reader := d.as(role).with("default_transaction_read_only=on")
		reader.wantInSync(source, prune)
		d.want("INSERT INTO t DEFAULT VALUES RETURNING size, n, total, word, at", "s|5|7.50|now|2031-03-04 04:30:00+00")

		// Nor does a real difference pass for the same.
		for _, edit := range [][2]string{
			{"size IN ('s','m')\"}, {\"expression", "size IN ('s','l')\"}, {\"expression"}, {"AND price > 0", "OR price > 0"},
			{"24 hours", "1 day"},
			{"price*n", "price+n"}, {"LOWER", "UPPER"}, {"P1D", "P2D"}, {"VARCHAR(3)[]", "VARCHAR(4)[]"}, {"v (a, b)", "v (a, c)"},
			{"size in ('s', 'm')", "size in ('s')"}, {"select x $$", "select -x $$"}, {"immutable", "stable"},
			{"before update or", "after update or"},
			{"1 and 2", "1 and 3"}, {"for all", "for select"}, {"increment 2", "increment 3"}, {"value <> ''", "value <> 'x'"},
			{"default 'a'\"", "default 'b'\""},
			{"('ok','sad')", "('sad','ok')"}, {"t varchar(3)", "t varchar(4)"}, {"= 70", "= 80"}, {"count(*)", "count(small)"},
		} {
			edited := declared(t, strings.Replace(typedByHand, edit[0], edit[1], 1))
			if !strings.Contains(typedByHand, edit[0]) || reader.plan(edited, prune).InSync(true) {
				t.Errorf("%s to %s is not seen", edit[0], edit[1])
			}
		}
	})
}

func TestSchemaFromMySQL(t *testing.T) {
	long := strings.Repeat("t", 60)
	wide := strings.Repeat("é", 31)
	table := func(name string) string {
		return `{"name": "` + name + `", "primary_key": ["id"], "columns": [
			{"name": "id", "type": {"kind": "bigint", "unsigned": true}, "auto_increment": true},
			{"name": "up", "type": {"kind": "bigint", "unsigned": true}}, {"name": "size", "type": {"kind": "enum", "values": ["s", "m"]}}],
			"foreign_keys": [{"columns": ["up"], "parent": {"name": "a"}, "parent_columns": ["id"]}],
			"indexes": [{"name": "by_up", "parts": [{"column": "up"}]}, {"parts": [{"column": "size"}]},
			{"parts": [{"column": "size"}, {"column": "up"}]}]}, `
	}
	text := `{"engine": "mysql",
		"tables": [` + table("a") + table("b") + table(long+"1") + table(long+"2") + table(wide) + `{"name": "a_size", "columns": [
		{"name": "s", "type": {"kind": "smallint", "unsigned": true}}, {"name": "i", "type": {"kind": "integer", "unsigned": true}},
		{"name": "b", "type": {"kind": "bigint", "unsigned": true}}, {"name": "raw", "type": {"kind": "binary", "length": 4}},
		{"name": "doc", "type": {"kind": "json"}}, {"name": "body", "type": {"kind": "text"}}],
		"indexes": [{"name": "place", "type": "spatial", "parts": [{"column": "raw"}]},
		{"name": "a", "type": "fulltext", "parts": [{"column": "body"}]}]}]}`
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server)
		if notes := d.sync(declared(t, text), prune).Notes; !strings.Contains(fmt.Sprint(notes), "index place is left out") {
			t.Errorf("the notes are %q", notes)
		}
		d.wantInSync(declared(t, text), keep)
		d.want("SELECT string_agg(format_type(atttypid, atttypmod), ' ' ORDER BY attnum) "+
			"FROM pg_attribute WHERE attrelid = 'a_size'::regclass AND attnum > 0",
			"integer bigint numeric(20,0) bytea jsonb text")
		d.want("SELECT count(*), count(*) FILTER (WHERE indexname IN ('by_up', 'b_by_up', 'a_size_a')) "+
			"FROM pg_indexes WHERE schemaname = 'public'", "21|3")
		back, err := d.Inspect(t.Context())
		must(t, err)
		if index := back.Table(schema.Name{Name: "a_size"}).Indexes[0]; index.Type != schema.Fulltext || index.PartList() != "(body)" {
			t.Errorf("the fulltext index reads back as %+v", index)
		}
	})
}

func TestWhatCannotBeCreated(t *testing.T) {
	view := func(definition string) string {
		return `{"objects": [{"kind": "view", "name": "v", "definition": "` + definition + `"}]}`
	}
	column := func(fields string) string { return `{"tables": [{"name": "t", "columns": [{` + fields + `}]}]}` }
	for text, want := range map[string]string{
		view("CREATE VIEW v AS SELECT 1; DROP TABLE v"):                                                   "goes on with another statement",
		view("CREATE VIEW v AS SELECT (1; DROP TABLE t"):                                                  "parentheses",
		view("CREATE VIEW v AS SELECT 1 AS begin atomic; DROP TABLE t"):                                   "another statement",
		view(`CREATE VIEW v AS SELECT 1 \\! ls`):                                                          "not SQL",
		view("CREATE VIEW w AS SELECT 1"):                                                                 `it creates "w"`,
		view("CREATE ROLE v SUPERUSER"):                                                                   "must be one CREATE VIEW",
		column(`"name": "` + strings.Repeat("c", 64) + `", "type": {"kind": "text"}`):                     "would cut it to 63",
		column(`"name": "c", "type": {"kind": "text"}, "options": {"postgres": {"storage": "MAIN; --"}}`): "may not hold ;",
		column(`"name": "c", "type": {"kind": "integer"}, "default": {"kind": "literal", "value": "x"}`):  `"x" is not an integer`,
	} {
		_, err := schemasync.Create(t.Context(), declared(t, text).Schema, postgres.Offline(), keep)
		wantError(t, err, want)
	}
}

func TestWhatOnlyTheTargetHasSurvives(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		const rest = `CREATE TABLE t1 PARTITION OF t DEFAULT; CREATE INDEX i ON t (lower(a)); CREATE VIEW v AS SELECT a, b FROM t;
			CREATE EXTENSION citext; CREATE TABLE member (id int); ALTER EXTENSION citext ADD TABLE member;
			CREATE COLLATION plain FROM "C"; CREATE PUBLICATION everything; CREATE FOREIGN DATA WRAPPER w;`
		target := newDatabase(t, server, "CREATE TABLE t (id int, a varchar(3), b int) PARTITION BY LIST (id);"+rest)
		source := declared(t, `{"tables": [{"name": "t", "unstated": "options", "columns": [
			{"name": "id", "type": {"kind": "integer"}, "nullable": true}, {"name": "a", "type": {"kind": "text"}, "nullable": true}]}]}`)
		plan := target.sync(source, keep)
		target.wantCatalog(newDatabase(t, server, "CREATE TABLE t (id int, a text, b int) PARTITION BY LIST (id);"+rest).catalog())
		for _, name := range []string{"collation plain", "publication everything", "foreign data wrapper w"} {
			if !strings.Contains(fmt.Sprint(plan.Extras, plan.Notes), name) {
				t.Errorf("%s is not among the extras %q or the notes %q", name, plan.Extras, plan.Notes)
			}
		}
		source.Schema.Unstated = schema.Objects
		_, err := schemasync.Diff(t.Context(), source, target.DB, prune)
		wantError(t, err, "t.b: the column cannot be dropped, because view v uses it")
	})
}

// TestGuards judges each guard by whether it lets exactly the right values through.
func TestGuards(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server)
		target := newDatabase(t, server)
		var from, to, rows []string
		cases := []struct{ from, to, good, bad string }{
			{"text", "varchar(4)", "ABCD|éééé", "ABCDEFG|ABCD "}, {"text", "char(3)", "a|abc", "a |abcd"},
			{"numeric", "numeric(5,2)", "1.25|1.250|999.99|NaN", "1.255|1000"}, {"float8", "numeric(5,2)", "0.1", "0.125|Infinity"},
			{"text", "smallint", "7|-32768|1.0|1e2", "007|32768|1.5||1 2|NaN|0x10"},
			{"bigint", "float8", "9007199254740992", "9007199254740993"},
			{"float8", "real", "0.5|0.1|NaN", "0.123456789|1e300"}, {"text", "float8", "1.5|-Infinity", "1e999|x"},
			{"int", "boolean", "0|1", "2"},
			{"text", "date", "2032-02-29|2031-05-06 00:00", "2031-02-29|2031-13-01|2031-05-06 10:00|today|03/04/2031|0000-01-01"},
			{"timestamp", "timestamp(0)", "2031-01-01 10:00:01", "2031-01-01 10:00:01.5"}, {"timestamp", "time", "", "2031-01-01 10:00"},
			{"text", "time(0)", "9:30|23:59:59", "24:01|10:00:00.5"}, {"text", "uuid", "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0eebc99"},
			{"text", "jsonb", `{}|[[],{"a":[1,-2.5e3,"x\"y"]}]| true |"\\u0000"`, `{|{"a"}|[1,]|01|1 2|{1:2}|'a'|"\x"|"\u0000"|tru e|`},
			{"bytea", "text", `\xc3a9|abc`, `\xff|\x00|\xc3|\xeda080`}, {"numeric[]", "numeric(5,2)[]", "{1.25}|{1.5}", "{1.255}"},
			{"text[]", "varchar(2)[]", "{ab}", "{abc}"}, {"text", "bit(3)", "101", "1011|1"},
			{"interval", "interval(0)", "1 day", "0.5 seconds"},
		}
		for i, c := range cases {
			from = append(from, fmt.Sprintf("CREATE TABLE t%d (v %s)", i, c.from))
			to = append(to, fmt.Sprintf("CREATE TABLE t%d (v %s)", i, c.to))
			rows = append(rows, fmt.Sprintf("INSERT INTO t%d SELECT unnest(string_to_array($$%s$$, '|'))::%s", i, c.good, c.from))
		}
		source.exec(strings.Join(to, ";"))
		target.exec(strings.Join(append(from, rows...), ";"))
		for i, c := range cases {
			target.exec(fmt.Sprintf("INSERT INTO t%d SELECT unnest(string_to_array($$%s$$, '|'))::%s", i, c.bad, c.from))
		}
		plan := target.plan(source, keep)
		found := map[string]*dialect.Violation{}
		for _, violation := range plan.Violations {
			found[violation.Table.Name] = violation
		}
		for i, c := range cases {
			if v := found[fmt.Sprint("t", i)]; v == nil || v.Count != int64(strings.Count(c.bad, "|")+1) {
				t.Errorf("%s to %s should refuse %s, and gives %v %v", c.from, c.to, c.bad, v, plan.Notes)
			}
			target.exec(fmt.Sprintf("TRUNCATE t%d; %s", i, rows[i]))
		}
		target.sync(source, keep)
	})
}
