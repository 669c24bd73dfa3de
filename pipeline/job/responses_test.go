package job_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/schemactl/schemactl/pipeline/job"
)

// The service answers differently each time, so an approval could never hold if it were asked again.
func TestIdenticalRequestsAreMadeOnceInARun(t *testing.T) {
	var requests atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-Key") != "sesame":
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/t.csv":
			fmt.Fprint(w, "id,town\n1,Oslo\n2,Rome\n3,Oslo\n4,Oslo\n")
		default:
			fmt.Fprint(w, requests.Add(1))
		}
	}))
	defer service.Close()
	dir := t.TempDir()
	file, err := job.ReadFile(write(t, filepath.Join(dir, "p.yaml"), fmt.Sprintf(`{version: 1, pipelines: {p: {stages: [
		{ask: {approve: load}},
		{load: {source: {path: "%s/t.csv", headers: &key {X-Key: sesame}}, target: t.sqlite,
			tables: {t: [{http: {url: "%[1]s/{town}", headers: *key, columns: {n: .}}}]}}}]}}}`, service.URL)), job.Builtin())
	if err != nil {
		t.Fatal(err)
	}
	run := func(options job.Options) error {
		_, err := file.Pipelines[0].Run(t.Context(), options)
		return err
	}
	for _, want := range []int32{2, 4} { // a new run asks afresh
		if _, waits := errors.AsType[*job.Question](run(job.Options{})); !waits || requests.Load() != want {
			t.Fatalf("waits: %t, after %d requests", waits, requests.Load())
		}
	}
	if err := run(job.Options{Resume: true, Set: map[string]string{"approve": "yes"}}); err != nil || requests.Load() != 4 {
		t.Fatalf("%v, after %d requests", err, requests.Load())
	}
	if got := query(t, filepath.Join(dir, "t.sqlite"),
		"SELECT count(*) || ' ' || count(DISTINCT n) || ' ' || min(n) FROM t"); got != "4 2 3" {
		t.Errorf("the table has %s", got)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, ".schemactl", "*.responses")); left != nil {
		t.Errorf("%s is left", left)
	}
}
