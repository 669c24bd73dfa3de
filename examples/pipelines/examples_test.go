package pipelines_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"

	"github.com/schemactl/schemactl/command"
	"github.com/schemactl/schemactl/internal/remotetest"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/pipeline/job"
)

// inCopy moves the test into a copy of the examples.
func inCopy(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	for _, folder := range []string{"data", "declared"} {
		if err := os.CopyFS(filepath.Join(dir, folder), os.DirFS(folder)); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := filepath.Glob("*.yaml")
	for _, name := range files {
		text, _ := os.ReadFile(name)
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
}

func schemactl(t *testing.T, code int, line string) string {
	t.Helper()
	var output strings.Builder
	if got := command.Run(t.Context(), job.Builtin(), strings.Fields(line), &output, &output); got != code {
		t.Fatalf("%s: exit %d, want %d\n%s", line, got, code, &output)
	}
	return output.String()
}

func holds(t *testing.T, file, expression, from, want string) {
	t.Helper()
	db, err := sql.Open("sqlite", file)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var got string
	if err := db.QueryRow("SELECT group_concat(concat_ws('|', " + expression + "), '; ') FROM " + from).Scan(&got); err != nil ||
		got != want {
		t.Errorf("%s has %q, %v\nwant %q", from, got, err, want)
	}
}

func matches(t *testing.T, pattern string, want int) {
	t.Helper()
	if files, _ := filepath.Glob(pattern); len(files) != want {
		t.Errorf("%s matches %v", pattern, files)
	}
}

func TestSteps(t *testing.T) {
	inCopy(t)
	schemactl(t, 0, "run steps.yaml")
	holds(t, "out/steps.sqlite", "id, ext_id, name, country, open", "shops",
		"1|S-01|Fern Corner|Germany|1; 2|S-03|Root & Branch|France|1; 3|S-02|The Potting Shed|France|1")
	holds(t, "out/steps.sqlite", "id, placed, total", "orders", "1|2031-04-03|12.3; 3|2031-04-11|7; 4|2031-04-12|120")
	holds(t, "out/steps.sqlite", "shop_id, tag", "shop_tags", "1|ferns; 1|moss; 3|tools; 2|trees; 2|tools; 2|seeds")
	holds(t, "out/totals.sqlite", "shop, orders, revenue, latest", "shop_totals", "S-01|2|19.3|2031-04-11; S-03|1|120|2031-04-12")
	if again := schemactl(t, 0, "run steps.yaml"); strings.Count(again, "nothing was changed") != 3 {
		t.Errorf("a second run changed something:\n%s", again)
	}
}

func TestDeclared(t *testing.T) {
	inCopy(t)
	schemactl(t, 0, "validate declared")
	schemactl(t, 0, "load declared")
	holds(t, "declared.sqlite", "id, ext_id, name, gross", "plants", "1|P-7|Boston fern|10; 2|P-9|English ivy|3.75")
	schemactl(t, 0, "diff declared declared.sqlite --exit-code")
}

func TestInbox(t *testing.T) {
	testdb.Program(t, "gzip")
	inCopy(t)
	schemactl(t, 0, "run inbox.yaml")
	schemactl(t, 0, "run inbox.yaml")
	holds(t, "out/inbox.sqlite", "id, plant, count", "(SELECT * FROM stock ORDER BY id)", "1|fern|11; 2|moss|40; 3|ivy|7")
	matches(t, "out/archive/*.gz", 4)
	matches(t, "out/done/monday*.csv", 2)
	matches(t, "out/inbox/*", 0)
}

func TestCommand(t *testing.T) {
	testdb.Program(t, "gzip")
	testdb.Program(t, "mlr")
	inCopy(t)
	for range 2 { // the second run has two files
		schemactl(t, 0, "run command.yaml")
		holds(t, "out/command.sqlite", "id, shop, quantity", "paid", "1|S-01|3; 3|S-01|20; 4|S-03|2")
		holds(t, "out/command.sqlite", "name", "pragma_table_info('paid')", "id; shop; quantity")
	}
}

func TestHTTPS(t *testing.T) {
	inCopy(t)
	url := "http://" + remotetest.HTTP(t, "data/inbox")
	schemactl(t, 0, "run remote.yaml https --set url="+url)
	holds(t, "out/https.sqlite", "plant", "stock", "fern; moss")

	// Remote files are plain locations too, whatever their kind.
	schemactl(t, 0, "load "+url+"/tuesday.csv data/inbox/plain.sqlite")
	schemactl(t, 0, "load "+url+"/plain.sqlite copy.sqlite")
	holds(t, "copy.sqlite", "plant", "tuesday", "fern; ivy")
	if got := schemactl(t, 2, "inspect "+url+"/none.csv?signed=secret"); !strings.Contains(got, "404") || strings.Contains(got, "secret") {
		t.Error(got)
	}
}

func TestS3(t *testing.T) {
	inCopy(t)
	t.Setenv("AWS_ACCESS_KEY_ID", remotetest.User)
	t.Setenv("AWS_SECRET_ACCESS_KEY", remotetest.Password)
	t.Setenv("AWS_REGION", "us-east-1")
	endpoint := "http://" + remotetest.S3(t, "data")
	schemactl(t, 0, "run remote.yaml s3 --set bucket=inbox --set endpoint="+endpoint)
	schemactl(t, 0, "load s3://inbox/exports/stock.xlsx?endpoint="+endpoint+" copy.sqlite")
	holds(t, "copy.sqlite", "plant", "(SELECT * FROM monday UNION ALL SELECT * FROM tuesday)", "fern; moss; fern; ivy")
}

func TestSFTP(t *testing.T) {
	testdb.Program(t, "cat")
	inCopy(t)
	t.Setenv("SFTP_PASSWORD", remotetest.Password)
	address, key := remotetest.SFTP(t, "data/inbox")
	output := schemactl(t, 0, "run remote.yaml sftp --set user="+remotetest.User+" --set host="+address+
		" --set host_key="+ssh.FingerprintSHA256(key))
	holds(t, "out/sftp.sqlite", "plant", "monday", "fern; moss")
	matches(t, "data/inbox/*.csv", 0)
	matches(t, "data/inbox/done/*.csv", 2)
	if state, err := os.ReadFile(".schemactl/remote.yaml.sftp.json"); err != nil || strings.Contains(output+string(state), "sesame") {
		t.Errorf("%v\n%s%s", err, output, state)
	}
}

func TestEnrich(t *testing.T) {
	inCopy(t)
	t.Setenv("GEO_TOKEN", "sesame")
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" || r.RequestURI != "/shops/Root%20%26%20Branch?country=fr" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, `{"geo": {"lat": 48.8566, "lon": 2.3522}}`)
	}))
	defer service.Close()
	schemactl(t, 0, "run enrich.yaml --set service="+service.URL)
	holds(t, "out/enrich.sqlite", "_id, latitude, longitude", "shops", "S-01; S-02; S-03|48.8566|2.3522")
}

func TestRelease(t *testing.T) {
	testdb.Program(t, "echo")
	inCopy(t)
	schemactl(t, 4, "run release.yaml")
	schemactl(t, 4, "run release.yaml --resume --set least=3")
	matches(t, "out/*", 0)
	if got := schemactl(t, 0, "run release.yaml --resume --set approve=yes"); !strings.Contains(got, "published orders of 3 or more") {
		t.Error(got)
	}
	holds(t, "out/release.sqlite", "id", "orders", "1; 3")
	matches(t, "out/orders-*.xlsx", 1)
	matches(t, "out/docs/README.md", 1)
}

func TestTenantsAndBulk(t *testing.T) {
	inCopy(t)
	schemactl(t, 0, "run tenants.yaml tenants")
	for _, tenant := range []string{"north", "south", "west"} {
		holds(t, "out/"+tenant+".sqlite", "code", "countries", "DE; FR")
	}
	schemactl(t, 0, "run tenants.yaml bulk")
	holds(t, "out/bulk.sqlite", "id", "orders", "1; 2; 3; 4")
	holds(t, "out/bulk.sqlite", "load_name, progress ->> 'done'", "schemactl_progress", "tenants.yaml/bulk/load|4")
}

// validatorOf checks that a published JSON Schema is what a command prints, and returns a check of YAML against it.
func validatorOf(t *testing.T, name, command string) func(text string) error {
	published := "../../docs/" + name
	text, _ := os.ReadFile(published)
	if strings.ReplaceAll(string(text), "\r\n", "\n") != schemactl(t, 0, command+" --json-schema") {
		t.Errorf("docs/%s is stale; write it with `schemactl %s --json-schema`", name, command)
	}
	compiled, err := jsonschema.NewCompiler().Compile(published)
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		asJSON, _ := json.Marshal(document)
		instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		return compiled.Validate(instance)
	}
}

func TestGitHubExample(t *testing.T) {
	validate := validatorOf(t, "schemactl.schema.json", "environments")
	t.Chdir("../github")
	text, _ := os.ReadFile("schemactl.yaml")
	if err := validate(string(text)); err != nil {
		t.Error(err)
	}
	if validate(strings.Replace(string(text), "prune:", "prun:", 1)) == nil {
		t.Error("the schema accepts a mistyped setting")
	}
	if got := schemactl(t, 0, "environments"); got != "production\nreview\n" {
		t.Errorf("the environments are %q", got)
	}
	if output, err := exec.Command(testdb.Program(t, "actionlint"), "schema.yml").CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

func TestJSONSchema(t *testing.T) {
	validate := validatorOf(t, "pipelines.schema.json", "run")
	files, _ := filepath.Glob("*.yaml")
	for _, name := range files {
		text, _ := os.ReadFile(name)
		if err := validate(string(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	steps, _ := os.ReadFile("steps.yaml")
	for good, bad := range map[string]string{"load:": "lode:", "keep: last": "keep: lost", "- trim": "- trimm", "target:": "tagret:"} {
		if broken := strings.Replace(string(steps), good, bad, 1); validate(broken) == nil {
			t.Errorf("the schema accepts %q", bad)
		}
	}
}
