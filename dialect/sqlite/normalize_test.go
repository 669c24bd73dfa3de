package sqlite_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

var (
	integer = schema.Type{Kind: schema.Integer}
	text    = schema.Type{Kind: schema.Text}
)

func neutral(tables ...schema.Table) dialect.Static {
	return dialect.Static{Schema: &schema.Schema{Tables: tables}}
}

func TestDefaultsAsInspected(t *testing.T) {
	literal := func(value string) schema.Default { return schema.Default{Kind: schema.Literal, Value: value} }
	expression := func(sql string) schema.Default { return schema.Default{Kind: schema.Expression, Value: sql} }
	for definition, want := range map[string]schema.Default{
		"DATETIME DEFAULT (datetime('now'))": {Kind: schema.Now},
		"DATETIME DEFAULT 'now'":             literal("now"),
		"DATE DEFAULT current_date":          {Kind: schema.CurrentDate},
		"TEXT DEFAULT 'NULL'":                literal("NULL"),
		"TEXT DEFAULT (NULL)":                {},
		`TEXT DEFAULT "o'k"`:                 literal("o'k"),
		"TEXT DEFAULT 1.50":                  expression("1.50"),
		"INT DEFAULT ((-5))":                 literal("-5"),
		"INT DEFAULT 0x10":                   expression("0x10"),
		"BOOLEAN DEFAULT TRUE":               literal("true"),
		"BOOLEAN DEFAULT 'f'":                expression("'f'"),
		"BLOB DEFAULT x'0A'":                 literal("0a"),
		"BLOB DEFAULT '0A'":                  expression("'0A'"),
		"DEFAULT 5":                          expression("5"),
	} {
		source := newFile(t, "CREATE TABLE t (a "+definition+")")
		copied := newFile(t)
		s, err := source.Inspect(t.Context())
		must(t, err)
		if got := s.Tables[0].Columns[0].Default; got != want {
			t.Errorf("%s: got %#v, want %#v", definition, got, want)
		}
		must(t, copied.sync(source, prune))
		if want.Kind != schema.Now && want.Kind != schema.CurrentDate {
			source.exec("INSERT INTO t DEFAULT VALUES")
			copied.exec("INSERT INTO t DEFAULT VALUES")
			copied.wantValues(source)
		}
	}
}

func TestRandomUUIDDefault(t *testing.T) {
	f := newFile(t)
	must(t, f.sync(neutral(schema.Table{Name: "t", Columns: []schema.Column{
		{Name: "id", Type: schema.Type{Kind: schema.UUID}, Default: schema.Default{Kind: schema.RandomUUID}},
	}}), prune))
	f.exec("INSERT INTO t DEFAULT VALUES; INSERT INTO t DEFAULT VALUES")
	ids := f.query("SELECT id FROM t")
	version4 := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	if ids[0] == ids[1] || !version4.MatchString(ids[0]) {
		t.Errorf("got %q", ids)
	}
}

func TestEnumValuesAreADifference(t *testing.T) {
	sizes := func(values ...string) dialect.Source {
		size := schema.Column{Name: "size", Type: schema.Type{Kind: schema.Enum, Values: values}}
		return neutral(schema.Table{Name: "t", Columns: []schema.Column{size}})
	}
	f := newFile(t)
	must(t, f.sync(sizes("s", "m"), prune))
	wantError(t, f.try("INSERT INTO t VALUES ('$l')"), "CHECK")
	must(t, f.sync(sizes("s", "m", "$l"), prune))
	f.exec("INSERT INTO t VALUES ('$l'), ('s')")
	must(t, f.sync(sizes("s", "$l"), prune))
	wantError(t, f.sync(sizes("s"), prune), `1 row whose size does not fit enum(s): size="$l"`)
}

func TestStoredSpellingsOfATypeStay(t *testing.T) {
	f := newFile(t, "CREATE TABLE t (a INT NOT NULL, b nvarchar(40) NOT NULL, c DOUBLE NOT NULL, d VARCHAR NOT NULL, e UUID NOT NULL)")
	f.wantInSync(neutral(schema.Table{Name: "t", Columns: []schema.Column{
		{Name: "a", Type: integer},
		{Name: "b", Type: schema.Type{Kind: schema.String, Length: 40}},
		{Name: "c", Type: schema.Type{Kind: schema.SmallFloat}},
		{Name: "d", Type: schema.Type{Kind: schema.String}},
		{Name: "e", Type: schema.Type{Kind: schema.UUID}},
	}}), prune)
}

func TestIndexNamesAreMadeDistinct(t *testing.T) {
	table := func(name string) schema.Table {
		columns := []schema.Column{{Name: "a", Type: integer}, {Name: "b", Type: integer}}
		return schema.Table{Name: name, Columns: columns, Indexes: []schema.Index{
			{Name: "lookup", Parts: schema.PartsOf("a")}, {Name: name, Parts: schema.PartsOf("b")}, {Parts: schema.PartsOf("b", "a")},
			{Name: "words", Type: schema.Fulltext, Parts: schema.PartsOf("a")},
		}}
	}
	for _, source := range []dialect.Source{neutral(table("x"), table("y")), neutral(table("y"), table("x"))} {
		f := newFile(t)
		if notes := strings.Join(f.plan(source, prune).Notes.Lines(), "\n"); !strings.Contains(notes, "SQLite has no fulltext indexes") {
			t.Errorf("the notes are %q", notes)
		}
		must(t, f.sync(source, prune))
		f.want("SELECT name FROM sqlite_master WHERE type = 'index' ORDER BY 1",
			"lookup", "x_b_a_idx", "x_x", "y_b_a_idx", "y_lookup", "y_y")
	}
}

func TestAutoIncrementOutsideTheKeyIsLeftOut(t *testing.T) {
	source := neutral(schema.Table{Name: "t", PrimaryKey: []string{"a", "b"}, Columns: []schema.Column{
		{Name: "a", Type: integer, AutoIncrement: true}, {Name: "b", Type: integer},
	}})
	f := newFile(t)
	must(t, f.sync(source, prune))
	f.want("SELECT name FROM pragma_table_info('t') WHERE pk > 0 ORDER BY pk", "a", "b")
	plan := f.plan(source, prune)
	if len(plan.Changes) > 0 || !strings.Contains(strings.Join(plan.Notes.Lines(), "\n"), "t.a: auto-increment is left out") {
		t.Errorf("the second plan has the changes %v and the notes %q", plan.Changes, plan.Notes)
	}
}

func TestWhatSQLiteCannotDoIsRefused(t *testing.T) {
	column := []schema.Column{{Name: "a", Type: text}}
	object := func(kind schema.ObjectKind, definition string) dialect.Static {
		s := neutral(schema.Table{Name: "t", Columns: column})
		s.Schema.Objects = []schema.Object{{Kind: kind, Name: "o", Definition: definition}}
		return s
	}
	for message, source := range map[string]dialect.Static{
		"cannot tell it from a": neutral(schema.Table{Name: "t", Columns: append(column, schema.Column{Name: "A", Type: text})}),
		"start with sqlite_":    neutral(schema.Table{Name: "sqlite_mine", Columns: column}),
		`names column "b"`:      neutral(schema.Table{Name: "t", Columns: column, Checks: []schema.Check{{Expression: `"b" > 0`}}}),
		"no such clause": neutral(schema.Table{Name: "t", Columns: []schema.Column{{Name: "a", Type: text, Options: schema.ColumnOptions{
			SQLite: schema.Pack(schema.SQLiteColumn{NotNull: true, OnConflict: "FAIL ON UPDATE now"}),
		}}}}),
		"more than one":          object(schema.View, "CREATE VIEW o AS SELECT 1; DROP TABLE t"),
		"more than one stat":     object(schema.Trigger, "CREATE TRIGGER o AFTER INSERT ON t BEGIN SELECT 1; END; DROP TABLE t; END"),
		`must create "o"`:        object(schema.View, "CREATE VIEW other AS SELECT 1"),
		"start with CREATE VIEW": object(schema.View, "CREATE TABLE o (a)"),
	} {
		f := newFile(t)
		wantError(t, f.sync(source, prune), message)
		f.wantNeighbours()
	}
}

func TestObjectsKnowWhatTheyNeed(t *testing.T) {
	s, err := newFile(t, `CREATE TABLE a (b, c); CREATE TABLE b (x); CREATE TABLE c (x); CREATE TABLE d (x);
		CREATE VIEW v AS SELECT b, c FROM (main.A, "d") WHERE 1 IN (SELECT 1) ORDER BY b, c;
		CREATE TRIGGER w INSTEAD OF UPDATE OF b ON V BEGIN UPDATE OR IGNORE c SET x = 1 WHERE x IN d; END`).Inspect(t.Context())
	must(t, err)
	got := [][]schema.Name{s.Objects[0].DependsOn, s.Objects[1].DependsOn}
	if diff := cmp.Diff([][]schema.Name{{{Name: "a"}, {Name: "d"}}, {{Name: "v"}, {Name: "c"}, {Name: "d"}}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTablesOfOtherModulesAreLeftWhole(t *testing.T) {
	f := newFile(t, `CREATE TABLE old_segdir (a); CREATE TABLE old_notes (a); CREATE TABLE near_chunks (a); PRAGMA writable_schema = ON;
		INSERT INTO sqlite_master VALUES ('table', 'old', 'old', 0, 'CREATE VIRTUAL TABLE old USING fts4(a)'),
			('table', 'near', 'near', 0, 'CREATE VIRTUAL TABLE near USING vectors(a)')`)
	source := neutral(schema.Table{Name: "t", Columns: []schema.Column{{Name: "a", Type: text}}})
	source.Schema.Unstated = schema.Objects
	must(t, f.sync(source, prune))
	f.want("SELECT name FROM sqlite_master ORDER BY 1", "near", "near_chunks", "old", "old_segdir", "t")
}
