package reconcile_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// plainEngine has traits, and takes every schema as it is.
type plainEngine struct {
	dialect.Planner
	traits dialect.Engine
}

func (e plainEngine) Engine() dialect.Engine { return e.traits }

func (plainEngine) Normalize(context.Context, *schema.Schema, *schema.Schema) (schema.Notes, error) {
	return nil, nil
}

// tables makes a schema of text columns from "table: column column; namespace.table: column".
func tables(engine, list string) *schema.Schema {
	s := &schema.Schema{Engine: engine}
	for entry := range strings.SplitSeq(list, ";") {
		name, columns, ok := strings.Cut(strings.TrimSpace(entry), ":")
		if !ok {
			continue
		}
		table := schema.Table{Name: name}
		if namespace, bare, qualified := strings.Cut(name, "."); qualified {
			table.Namespace, table.Name = namespace, bare
		}
		for column := range strings.FieldsSeq(columns) {
			table.Columns = append(table.Columns, schema.Column{Name: column, Type: schema.Type{Kind: schema.Text}, Nullable: true})
		}
		s.Tables = append(s.Tables, table)
	}
	return s
}

func inferred(list string) *schema.Schema {
	s := tables("", list)
	s.Unstated = schema.Everything
	for i := range s.Tables {
		s.Tables[i].Unstated = schema.Everything
		for n := range s.Tables[i].Columns {
			s.Tables[i].Columns[n].Unstated = schema.Everything
		}
	}
	return s
}

func with(s *schema.Schema, objects ...schema.Object) *schema.Schema {
	s.Objects = objects
	return s
}

func version(n int) schema.Object {
	return schema.Object{Kind: schema.Setting, Name: "user_version", Definition: fmt.Sprint("PRAGMA user_version = ", n)}
}

func excluding(t *testing.T, globs ...string) *reconcile.Filter {
	filter, err := reconcile.NewFilter(nil, globs, nil)
	if err != nil {
		t.Fatal(err)
	}
	return filter
}

func compare(t *testing.T, source, stored *schema.Schema, traits dialect.Engine, options reconcile.Options) *reconcile.Result {
	t.Helper()
	traits.Name = stored.Engine
	before := source.Hash() + stored.Hash()
	result, err := reconcile.Compare(t.Context(), source, reconcile.Target{Stored: stored, Planner: plainEngine{traits: traits}}, options)
	if err != nil {
		t.Fatal(err)
	}
	if source.Hash()+stored.Hash() != before {
		t.Error("the comparison changed its arguments")
	}
	return result
}

func TestCompare(t *testing.T) {
	const my, pg, lite = schema.MySQL, schema.Postgres, schema.SQLite
	prune := reconcile.Options{Prune: true}
	ordering := dialect.Engine{OrdersColumns: true}
	folding := dialect.Engine{FoldName: strings.ToLower, FoldTable: strings.ToLower}
	partition := func(name string) schema.Object {
		return schema.Object{Kind: schema.Partition, Name: name, Table: "t",
			Definition: `CREATE TABLE "` + name + `" PARTITION OF t DEFAULT`}
	}
	for _, c := range []struct {
		name           string
		source, stored *schema.Schema
		traits         dialect.Engine
		options        reconcile.Options
		// want has the changes, what is kept, and the columns of the first table.
		want string
	}{
		{
			name: "what only the target has is kept", source: tables(pg, "t: a"), stored: tables(pg, "t: a b; u: a"),
			want: "[] [column t.b table u] [a b]",
		}, {
			name: "or pruned", source: tables(pg, "t: a"), stored: tables(pg, "t: a b; u: a"), options: prune,
			want: "[drop column b drop table u] [] [a]",
		}, {
			name: "sheets prune nothing, and match loosely", source: inferred("T: A c"), stored: tables(pg, "t: a b; u: a"), options: prune,
			want: "[add column c text] [column t.b table u] [a b c]",
		}, {
			name: "a new column comes last", source: tables(pg, "t: z m a"), stored: tables(pg, "t: a z"),
			want: "[add column m text] [] [a z m]",
		}, {
			name: "or in its place", source: tables(my, "t: a m z"), stored: tables(my, "t: a own z"), traits: ordering,
			want: "[add column m text] [column t.own] [a own m z]",
		}, {
			name: "the same engine states the order", source: tables(my, "t: z a"), stored: tables(my, "t: a own z"), traits: ordering,
			want: "[order the columns as (z, a, own)] [column t.own] [z a own]",
		}, {
			name: "another does not", source: tables(pg, "t: z m a"), stored: tables(my, "t: a z"), traits: ordering,
			want: "[add column m text] [] [a z m]",
		}, {
			name: "the engine's folding keeps the stored case", source: tables(lite, "T: A"), stored: tables(lite, "t: a"), traits: folding,
			want: "[] [] [a]",
		}, {
			name: "or renames", source: tables(my, "t: A"), stored: tables(my, "t: a"),
			traits: dialect.Engine{FoldName: strings.ToLower, RenamesCase: true},
			want:   "[rename column a to A] [] [A]",
		}, {
			name: "tables in lower case", source: inferred("People: Id"), stored: tables(my, ""),
			traits: dialect.Engine{LowersTables: true},
			want:   "[create table people] [] [Id]",
		}, {
			name: "what is excluded is spared under its flat name", source: tables(pg, "t: a; audit.log: a"),
			stored: tables(lite, "t: a; audit_log: a"), options: reconcile.Options{Prune: true, Filter: excluding(t, "audit.log")},
			want: "[] [] [a]",
		}, {
			name: "one tenant spares the others", source: tables(pg, "t: a; shared.u: a"), options: prune,
			stored: with(tables(pg, "t: a; old: a; other.t: a; shared.u: a b"),
				schema.Object{Kind: schema.Extension, Name: "x", Definition: "x"}),
			traits: dialect.Engine{HasNamespaces: true, OneTenant: true},
			want:   "[drop table old] [] [a]",
		}, {
			name: "a setting is taken", source: with(tables(lite, "t: a"), version(1)), stored: with(tables(lite, "t: a"), version(2)),
			want: "[replace setting user_version] [] [a]",
		}, {
			name: "unless the target has more", source: with(tables(lite, "t: a"), version(1)),
			stored: with(tables(lite, "t: a b"), version(2)),
			want:   "[] [column t.b] [a b]",
		}, {
			name: "and is never pruned", source: tables(lite, "t: a"), stored: with(tables(lite, "t: a"), version(2)), options: prune,
			want: "[] [] [a]",
		}, {
			name: "a partition is renamed", source: with(tables(pg, "t: a"), partition("low")),
			stored:  with(tables(pg, "t: a"), partition("p1")),
			options: reconcile.Options{Prune: true, Renames: []reconcile.Rename{{Old: "p1", New: "low"}}},
			want:    "[rename table p1 to low] [] [a]",
		},
	} {
		result := compare(t, c.source, c.stored, c.traits, c.options)
		if got := fmt.Sprint(result.Changes, result.Extras, result.To.Tables[0].ColumnNames()); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestALongHeaderIsShortenedTheSameWayEachTime(t *testing.T) {
	long := strings.Repeat("é", 20)
	traits := dialect.Engine{MaxNameBytes: 30}
	first := compare(t, inferred("t: "+long+"a "+long+"b"), tables(schema.Postgres, ""), traits, reconcile.Options{})
	columns := first.To.Tables[0].Columns
	if len(columns[0].Name) > 30 || columns[0].Name == columns[1].Name || columns[0].Comment != long+"a" {
		t.Errorf("the columns are %+v", columns)
	}
	second := compare(t, inferred("t: "+long+"b"), first.To, traits, reconcile.Options{})
	if len(second.Changes) > 0 || second.Spellings.Column(schema.Name{Name: "t"}, long+"b") != columns[1].Name {
		t.Errorf("the second time: %v", second.Changes)
	}
	traits.LimitsCharacters = true
	if whole := compare(t, inferred("t: "+long), tables(schema.MySQL, ""), traits,
		reconcile.Options{}); whole.To.Tables[0].Column(long) == nil {
		t.Errorf("20 characters became %v", whole.To.Tables[0].ColumnNames())
	}
}

func TestARefusalNamesAPartByItsPlaceInTheSource(t *testing.T) {
	source := tables(schema.Postgres, "t: a")
	source.Tables[0].Checks = []schema.Check{{Expression: "a ~ 'x'"}, {Expression: "a <> ''"}, {Expression: "a ~ 'y'"}}
	target := reconcile.Target{Stored: tables(schema.SQLite, "")}
	_, err := reconcile.Compare(t.Context(), source, target, reconcile.Options{Filter: excluding(t, "t.check1")})
	if err == nil || !strings.HasSuffix(err.Error(), `--exclude "t.check3"`) {
		t.Errorf("got %v", err)
	}
}

func TestTheRowsGoInBetweenTwoMigrations(t *testing.T) {
	source := tables(schema.MySQL, "t: id needed z")
	source.Tables[0].Columns[1].Nullable = false
	source.Tables[0].Indexes = []schema.Index{{Name: "late", Parts: schema.PartsOf("z")}}
	source.Objects = []schema.Object{{Kind: schema.Event, Name: "sweep", Definition: "CREATE EVENT sweep"}}
	traits := dialect.Engine{CommitsDDL: true, OrdersColumns: true}
	result := compare(t, source, tables(schema.MySQL, "t: id old z"), traits, reconcile.Options{Prune: true})
	before, after := result.Around([]dialect.TableLoad{{Table: &result.To.Tables[0]}})
	if got := fmt.Sprint(before.Changes); got != "[add column needed text]" || !before.RowsFollow {
		t.Errorf("before the rows: %s", got)
	}
	want := "[change column needed: nullable yes -> no drop column old add index late create event sweep]"
	if got := fmt.Sprint(after.Changes); got != want {
		t.Errorf("after the rows: %s", got)
	}
}

func TestNameStyles(t *testing.T) {
	for name, want := range map[string]string{
		"CustomerID": "customer_id", "HTTPServer": "http_server", "userIDs": "user_ids", "Order Details": "order_details",
		"address2Line": "address2_line", "SHA256": "sha256", "_rowId": "_row_id", "a__b": "a__b", "MY_COL": "my_col",
		"ÉtéChaud": "été_chaud", "%": "%", "Price ($)": "price", "名前": "名前",
	} {
		got := reconcile.Snake.Apply(name)
		if got != want || reconcile.Snake.Apply(got) != got {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
	}
}

func TestSelectLeavesOutWhatNeedsAnExcludedPart(t *testing.T) {
	whole := tables(schema.SQLite, "child: id parent note; parent: id")
	child := &whole.Tables[0]
	child.ForeignKeys = []schema.ForeignKey{{Columns: []string{"parent"},
		Parent: schema.Name{Name: "parent"}, ParentColumns: []string{"id"}}}
	child.Checks = []schema.Check{{Expression: "note <> ''"}, {Expression: "id <> ''"}}
	filter := excluding(t, "PARENT", "*.note", "nothing")
	s, _ := reconcile.Select(whole, filter)
	if len(s.Tables) != 1 || len(s.Tables[0].ForeignKeys) != 0 || len(s.Tables[0].Checks) != 1 || s.Validate() != nil {
		t.Errorf("the selection is %+v", s.Tables)
	}
	if notes, err := filter.Unused(); err != nil || !slices.Equal(notes.Lines(), []string{"--exclude nothing matches nothing"}) {
		t.Errorf("unused: %v, %v", notes, err)
	}
}
