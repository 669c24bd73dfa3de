package schema_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/schemactl/schemactl/schema"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func column(name string, kind schema.Kind) schema.Column {
	return schema.Column{Name: name, Type: schema.Type{Kind: kind}}
}

func ExampleDiff() {
	from := &schema.Schema{Tables: []schema.Table{{Name: "plants",
		Columns: []schema.Column{column("id", schema.Integer), column("title", schema.Text)}}}}
	to := from.Clone()
	to.Tables[0].Columns[0].Type.Kind = schema.BigInt
	to.Tables[0].Columns[1].Name, to.Tables[0].Columns[1].RenamedFrom = "name", "title"
	to.Tables[0].Indexes = []schema.Index{{Type: schema.Unique, Parts: schema.PartsOf("name")}}
	for _, change := range schema.Diff(from, to) {
		fmt.Println(change.Subject(), "|", change)
	}
	// Output:
	// plants | rename column title to name
	// plants | change column id: type integer -> bigint
	// plants | add unique index (name)
}

func TestValidateListsEveryProblem(t *testing.T) {
	s := &schema.Schema{Tables: []schema.Table{
		{
			Name: "plants",
			Columns: []schema.Column{column("id", "number"), column("id", schema.Enum),
				{Name: "name", Type: schema.Type{Kind: schema.Text}, AutoIncrement: true}},
			PrimaryKey: []string{"code"},
			Indexes:    []schema.Index{{Name: "empty"}},
			ForeignKeys: []schema.ForeignKey{
				{Name: "grown_by", Columns: []string{"id"}, Parent: schema.Name{Name: "growers"}, ParentColumns: []string{"a", "b"}},
			},
		},
		{Name: "bare"},
	}}
	var problems schema.Problems
	if !errors.As(s.Validate(), &problems) {
		t.Fatal("no problems")
	}
	want := `plants.id: unknown type "number"
plants.id: the column is defined twice
plants.id: an enum needs values
plants.name: only an integer can auto-increment, and this is a text
plants: the primary key names column "code", which plants does not have
plants.empty: the index has no columns
plants.grown_by: the foreign key pairs 1 columns with 2 of growers
plants.grown_by: the foreign key refers to table growers, which is not defined
bare: the table has no columns`
	if difference := cmp.Diff(want, problems.Error()); difference != "" {
		t.Error(difference)
	}
}

func someOf(t *rapid.T, names ...string) []string {
	return rapid.SliceOfDistinct(rapid.SampledFrom(names), rapid.ID).Draw(t, "names")
}

func randomSchema(t *rapid.T) *schema.Schema {
	s := &schema.Schema{}
	for _, name := range someOf(t, "a", "b", "c") {
		table := schema.Table{Name: name, Comment: rapid.SampledFrom([]string{"", "note"}).Draw(t, "comment"),
			PrimaryKey: someOf(t, "x", "y")}
		for _, name := range someOf(t, "x", "y", "z") {
			c := column(name, rapid.SampledFrom(schema.Kinds()).Draw(t, "kind"))
			c.Nullable = rapid.Bool().Draw(t, "nullable")
			table.Columns = append(table.Columns, c)
		}
		for _, name := range someOf(t, "i", "j") {
			table.Indexes = append(table.Indexes, schema.Index{Name: name, Parts: schema.PartsOf(someOf(t, "x", "y")...)})
			table.Checks = append(table.Checks,
				schema.Check{Name: name, Expression: rapid.SampledFrom([]string{"x > 0", "y > 0"}).Draw(t, "check")})
			table.ForeignKeys = append(table.ForeignKeys, schema.ForeignKey{Name: name, Columns: someOf(t, "x", "y")})
		}
		s.Tables = append(s.Tables, table)
	}
	for _, name := range someOf(t, "v", "w") {
		s.Objects = append(s.Objects,
			schema.Object{Kind: schema.View, Name: name, Definition: rapid.SampledFrom([]string{"one", "two"}).Draw(t, "view")})
	}
	return s
}

func TestApplyingADiffLeavesNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := randomSchema(t), randomSchema(t)
		hash, changed := from.Hash(), from.Clone()
		for _, change := range schema.Diff(from, to) {
			changed.Apply(change, nil)
		}
		if rest := schema.Diff(changed, to); len(rest) > 0 {
			t.Fatalf("left: %v", rest)
		}
		if from.Hash() != hash {
			t.Fatal("a clone shares something with its original")
		}
	})
}

func TestHashIgnoresOrderAndSurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randomSchema(t)
		s.Unstated = schema.Everything
		text, err := json.Marshal(s)
		var back schema.Schema
		if err := errors.Join(err, json.Unmarshal(text, &back)); err != nil {
			t.Fatal(err)
		}
		slices.Reverse(back.Tables)
		slices.Reverse(back.Objects)
		if back.Hash() != s.Hash() {
			t.Fatalf("the hash changed: %s", text)
		}
	})
}

func TestTablesComeAfterTheirParents(t *testing.T) {
	refers := func(name, parent string) schema.Table {
		return schema.Table{Name: name, ForeignKeys: []schema.ForeignKey{{Parent: schema.Name{Name: parent}}}}
	}
	s := &schema.Schema{Tables: []schema.Table{refers("line", "order"), refers("hen", "egg"),
		refers("order", "order"), refers("egg", "hen")}}
	var got []string
	for _, table := range s.TablesInOrder() {
		got = append(got, table.Name)
	}
	if want := []string{"order", "line", "egg", "hen"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
