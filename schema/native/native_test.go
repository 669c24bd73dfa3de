package native_test

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
)

// readers read the clauses of each kind of part, and spell them again.
var readers = map[string]func(engine, text string) (string, error){
	"column": func(engine, text string) (string, error) {
		var o schema.ColumnOptions
		err := native.Column(engine, text, &o)
		return o.String(), err
	},
	"index": func(engine, text string) (string, error) {
		var o schema.IndexOptions
		err := native.Index(engine, text, &o)
		return o.String(), err
	},
	"part": func(engine, text string) (string, error) {
		var o schema.PartOptions
		err := native.Part(engine, text, &o)
		return o.String(), err
	},
	"foreign key": func(engine, text string) (string, error) {
		var key schema.ForeignKey
		err := native.ForeignKey(engine, text, &key)
		return key.OptionsText(), err
	},
	"check": func(engine, text string) (string, error) {
		var o schema.CheckOptions
		err := native.Check(engine, text, &o)
		return o.String(), err
	},
	"primary key": func(engine, text string) (string, error) {
		table := &schema.Table{PrimaryKey: []string{"a"}}
		err := native.PrimaryKey(engine, text, table)
		return native.PrimaryKeyText(engine, table), err
	},
}

var samples = []struct{ engine, part, typed, spelled string }{
	{schema.Postgres, "column", "storage external sequence (start 5 name T no cycle)", `SEQUENCE (NAME "t" START WITH 5) STORAGE EXTERNAL`},
	{schema.Postgres, "index", "with (fillfactor=70) nulls not distinct", "NULLS NOT DISTINCT WITH (fillfactor=70)"},
	{schema.Postgres, "part", "ext.gist_trgm_ops (siglen=32) nulls last", "ext.gist_trgm_ops (siglen=32) NULLS LAST"},
	{schema.Postgres, "foreign key", "not valid on delete (a) match full", `MATCH FULL ON DELETE ("a") NOT VALID`},
	{schema.Postgres, "check", "not valid no inherit", "NO INHERIT NOT VALID"},
	{schema.Postgres, "primary key", "(a) include (b) deferrable initially deferred", `("a") INCLUDE ("b") DEFERRABLE INITIALLY DEFERRED`},
	{schema.MySQL, "column", "srid 4326 invisible on update now(3)", "ON UPDATE CURRENT_TIMESTAMP(3) INVISIBLE SRID 4326"},
	{schema.MySQL, "index", "with parser ngram key_block_size 8 invisible", "INVISIBLE KEY_BLOCK_SIZE=8 WITH PARSER `ngram`"},
	{schema.MySQL, "primary key", "(a(10) desc) using btree comment 'it''s'", "(`a`(10) DESC) USING BTREE COMMENT 'it''s'"},
	{schema.MySQL, "primary key", "(A asc)", ""},
	{schema.SQLite, "column", "constraint n not null on conflict ignore", `CONSTRAINT "n" NOT NULL ON CONFLICT IGNORE`},
	{schema.SQLite, "primary key", "desc on conflict replace", "DESC ON CONFLICT REPLACE"},
	{"", "column", "on update current_timestamp", "ON UPDATE CURRENT_TIMESTAMP"},
	{"", "check", "not enforced", "NOT ENFORCED"},
}

func TestClausesGetOneSpelling(t *testing.T) {
	for _, s := range samples {
		if got, err := readers[s.part](s.engine, s.typed); got != s.spelled || err != nil {
			t.Errorf("%s: got %q and %v, want %q", s.typed, got, err, s.spelled)
		}
	}
}

func TestUnknownClausesAreRefused(t *testing.T) {
	for _, s := range []struct{ engine, part, typed, want string }{
		{schema.Postgres, "column", "ON UPDATE now", "ON UPDATE now is not a PostgreSQL clause of a column"},
		{schema.SQLite, "column", "NOT NULL ON UPDATE now", "not a SQLite clause"},
		{"", "column", "INVISIBEL", "not a MySQL clause"},
		{schema.MySQL, "index", "INVISIBLE; DROP TABLE t", "may not hold ;"},
		{schema.SQLite, "primary key", "(b DESC)", "does not list the columns"},
	} {
		if _, err := readers[s.part](s.engine, s.typed); err == nil || !strings.Contains(err.Error(), s.want) {
			t.Errorf("%s: got %v, want %q", s.typed, err, s.want)
		}
	}
}

func FuzzSpellingIsStable(f *testing.F) {
	for _, s := range samples {
		f.Add(s.typed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, engine := range []string{schema.Postgres, schema.MySQL, schema.SQLite} {
			for part, read := range readers {
				spelled, err := read(engine, text)
				if err != nil {
					continue
				}
				if again, err := read(engine, spelled); again != spelled || err != nil {
					t.Errorf("%s %s: %q is spelled %q, and then %q with %v", engine, part, text, spelled, again, err)
				}
			}
		}
	})
}
