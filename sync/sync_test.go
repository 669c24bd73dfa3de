package sync_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

func newDatabase(t *testing.T, source dialect.Source) *sqlite.DB {
	t.Helper()
	db, err := sqlite.Open(filepath.Join(t.TempDir(), "test.sqlite"))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	if source != nil {
		_, err = schemasync.Load(t.Context(), source, db, schemasync.Options{})
		must(t, err)
	}
	return db
}

func TestAnotherEnginesConstraintIsRefusedUnlessExcluded(t *testing.T) {
	source := plants("fern")
	source.Schema.Engine = schema.Postgres
	table := &source.Schema.Tables[0]
	table.Checks = []schema.Check{{Name: "named", Expression: "((name)::text <> ''::text)"},
		{Name: "lower", Expression: "(name ~ '^[a-z]')"}}
	table.Indexes = []schema.Index{{Name: "trigrams", Method: "gin", Parts: schema.PartsOf("name")}}
	source.Schema.Objects = []schema.Object{{Kind: schema.View, Name: "ferns", Definition: "CREATE VIEW ferns AS SELECT 1::int"}}
	db := newDatabase(t, nil)

	_, err := schemasync.Load(t.Context(), source, db, schemasync.Options{})
	wantError(t, err, `--exclude "plants.lower"`)

	options := schemasync.Options{Exclude: []string{"plants.lower"}}
	result, err := schemasync.Load(t.Context(), source, db, options)
	must(t, err)
	if notes := strings.Join(result.Plan.Notes.Lines(), "\n"); !strings.Contains(notes, "index trigrams") ||
		!strings.Contains(notes, "view ferns") {
		t.Errorf("the notes are %q", notes)
	}
	if checks := result.Plan.To.Tables[0].Checks; len(checks) != 1 || checks[0].Name != "named" {
		t.Errorf("the checks are %v", checks)
	}
	plan, err := schemasync.Diff(t.Context(), source, db, options)
	must(t, err)
	if !plan.InSync(false) {
		t.Errorf("what was left behind is still a difference: %v %v", plan.Changes, plan.Extras)
	}
}

func TestSQLFromASourceStaysInItsPlace(t *testing.T) {
	for name, spoil := range map[string]func(*schema.Schema){
		"check": func(s *schema.Schema) {
			s.Tables[0].Checks = []schema.Check{{Expression: "1)); DROP TABLE plants; --"}}
		},
		"type": func(s *schema.Schema) { s.Tables[0].Columns[1].Type.Native = "TEXT, other TEXT" },
		"view": func(s *schema.Schema) {
			s.Objects = []schema.Object{{Kind: schema.View, Name: "v", Definition: "DELETE FROM plants"}}
		},
		"trailer": func(s *schema.Schema) {
			s.Objects = []schema.Object{{Kind: schema.View, Name: "v", Definition: "CREATE VIEW v AS SELECT 1; DELETE FROM plants"}}
		},
	} {
		source := plants()
		spoil(source.Schema)
		if _, err := schemasync.Sync(t.Context(), source, newDatabase(t, plants("fern")), schemasync.Options{}); err == nil {
			t.Errorf("%s: it was accepted", name)
		}
	}
}

func TestConfirm(t *testing.T) {
	db, declined := newDatabase(t, plants("fern")), errors.New("declined")
	options := schemasync.Options{Confirm: func(*schemasync.Result) error { return declined }}
	_, err := schemasync.Load(t.Context(), plants("fern", "moss"), db, options)
	must(t, err) // an insert alters nothing
	if _, err := schemasync.Load(t.Context(), plants("ivy"), db, options); !errors.Is(err, declined) {
		t.Fatalf("an update gave %v", err)
	}

	// What was agreed to is not run on a schema that has moved since.
	options.Confirm = func(*schemasync.Result) error {
		other := plants()
		other.Schema.Tables[0].Name = "trees"
		_, err := schemasync.Sync(t.Context(), other, db, schemasync.Options{})
		return err
	}
	if _, err := schemasync.Load(t.Context(), plants("ivy"), db, options); !errors.Is(err, schemasync.ErrTargetChanged) {
		t.Fatalf("got %v", err)
	}
}

// failingStore takes the schema, and then loses its disk.
type failingStore struct{ store }

func (*failingStore) Load(context.Context, *dialect.Load) ([]dialect.Counts, error) {
	return nil, errors.New("disk full")
}

func TestABackendWithNoTransactions(t *testing.T) {
	backend := &failingStore{store{schema: &schema.Schema{}}}
	var partial *schemasync.PartialError
	_, err := schemasync.Load(t.Context(), plants("lavender"), backend, schemasync.Options{})
	wantError(t, err, "8 characters")
	if errors.As(err, &partial) || len(backend.schema.Tables) > 0 {
		t.Fatal("a bad row changed the backend")
	}
	_, err = schemasync.Load(t.Context(), plants("fern"), backend, schemasync.Options{})
	if !errors.As(err, &partial) || !slices.Equal(partial.Applied, []string{"create table plants", "load the rows, perhaps in part"}) {
		t.Fatalf("got %v", err)
	}
}

// A plan that a release saved must apply in every later one: never rewrite the file.
func TestAPlanOfVersion1Applies(t *testing.T) {
	file, err := os.Open("../testdata/version1/sqlite/rename.plan")
	must(t, err)
	defer file.Close()
	plan, err := schemasync.ReadPlan(file)
	must(t, err)
	result, err := schemasync.Apply(t.Context(), plan, newDatabase(t, plants("fern")), schemasync.Options{})
	must(t, err)
	if len(result.Plan.Changes) != 2 {
		t.Errorf("the changes were %v", result.Plan.Changes)
	}
	_, err = schemasync.ReadPlan(strings.NewReader(`{"format": "schemactl plan", "version": 3, "schema": 0}`))
	wantError(t, err, "upgrade")
}
