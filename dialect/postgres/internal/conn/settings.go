package conn

import (
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
)

const (
	// LockTimeout bounds the wait for a table, unless the session has its own.
	LockTimeout = "5s"
	// runTimeout bounds the wait for another run, which holds nobody else up.
	runTimeout = "10min"
	// RunLock is the key of the advisory lock: "schemact" in ASCII.
	RunLock = 0x736368656d616374
)

// Setting is a parameter of the server, and SQL for its value.
type Setting struct{ Name, Value string }

// SpelledFor are the settings that the text of our statements relies on.
var SpelledFor = []Setting{
	{"client_encoding", "'UTF8'"},
	{"standard_conforming_strings", "'on'"},
	{"TimeZone", "'UTC'"},
	{"DateStyle", "'ISO, YMD'"},
	{"IntervalStyle", "'postgres'"},
	{"array_nulls", "'on'"},
	{"xmloption", "'content'"},
	{"transform_null_equals", "'off'"},
	{"check_function_bodies", "'off'"}, // a body may name what is created later
	{"row_security", "'off'"},          // an error, rather than some of the rows
}

// forWork are the other settings of each transaction.
var forWork = []Setting{
	{"extra_float_digits", "'3'"},
	{"bytea_output", "'hex'"},
	{"quote_all_identifiers", "'off'"},
	{"synchronize_seqscans", "'off'"},
	{"cursor_tuple_fraction", "'1'"},
	{"jit", "'off'"},
	{"work_mem", atLeast("work_mem", "64MB")},
	{"maintenance_work_mem", atLeast("maintenance_work_mem", "128MB")},
}

// timeouts are meant for an application's short transactions, so a run goes without
// them, as pg_dump does, unless the URL sets one. Servers before 17 lack the last.
var timeouts = []string{"statement_timeout", "idle_in_transaction_session_timeout", "transaction_timeout"}

func atLeast(name, size string) string {
	return fmt.Sprintf("greatest(pg_size_bytes(current_setting('%s')), pg_size_bytes('%s')) / 1024 || 'kB'", name, size)
}

// urlSettings are those of the URL that each transaction makes, because a pooler refuses them at the start.
type urlSettings map[string]string

func TakeSettings(config *pgconn.Config) urlSettings {
	taken := urlSettings{}
	for _, name := range append([]string{"search_path", "lock_timeout"}, timeouts...) {
		if value, stated := config.RuntimeParams[name]; stated {
			taken[name] = value
			delete(config.RuntimeParams, name)
		}
	}
	return taken
}

// valueOr is SQL for the value that the URL gives a setting, if any.
func (u urlSettings) valueOr(name, usual string) string {
	if value, stated := u[name]; stated {
		return syntax.Literal(value)
	}
	return usual
}

// all lists the settings of a transaction.
func (u urlSettings) all() []Setting {
	all := append(append([]Setting(nil), SpelledFor...), forWork...)
	for _, name := range timeouts {
		all = append(all, Setting{name, u.valueOr(name, "'0'")})
	}
	wait := u.valueOr("lock_timeout", "current_setting('lock_timeout')")
	path := u.valueOr("search_path", "current_setting('search_path')")
	return append(all,
		Setting{"lock_timeout", "coalesce(nullif(" + wait + ", '0'), '" + LockTimeout + "')"},
		Setting{"search_path", "concat_ws(', ', nullif(" + path + ", ''), 'pg_temp')"})
}

// setupQuery has three results: what is known of the session before, the settings
// as they are made, and what is known then. See readSetup.
func setupQuery(u urlSettings, local bool) string {
	const keepsUTC = `(SELECT bool_and(extract(timezone FROM now() - n * interval '1 month') = 0) FROM generate_series(0, 600, 7) n)`
	before := []string{keepsUTC}
	made := []string(nil)
	for _, s := range u.all() {
		before = append(before, "current_setting('"+s.Name+"', true)")
		made = append(made, fmt.Sprintf("CASE WHEN current_setting('%[1]s', true) IS NOT NULL THEN set_config('%[1]s', %s, %t) END",
			s.Name, s.Value, local))
	}
	return "SELECT " + spell.List(before) + "; SELECT " + spell.List(made) + `;
SELECT (current_schemas(false))[1], pg_backend_pid(), current_setting('lock_timeout'),
  (1000 * extract(epoch FROM current_setting('lock_timeout')::interval))::bigint`
}

// sessionFacts is what setupQuery finds.
type sessionFacts struct {
	// Home is the default schema: the first on the search path.
	Home string
	// Path is the search path, from the URL or the session.
	Path string
	// Zone is the session's own time zone, or UTC if it is the same as that.
	Zone string
	// Earlier holds the session's own values of the settings.
	Earlier map[string]string
	// pooled is set behind a pooler, where another client may get the server's session next.
	pooled   bool
	Patience patience
}

// patience is how long to wait for locks.
type patience struct {
	ForTables, forRun string
	// Duration is forTables.
	Duration time.Duration
}

func readSetup(u urlSettings, conn *pgconn.PgConn, sets [][]Record) (sessionFacts, error) {
	before, after := sets[0][0], sets[2][0]
	facts := sessionFacts{Home: after[0], Earlier: map[string]string{}, pooled: syntax.Number(after[1]) != int64(conn.PID())}
	for i, s := range u.all() {
		// A server that lacks a timeout has no value for it.
		if value := before[i+1]; value != "" || s.Name == "search_path" {
			facts.Earlier[s.Name] = value
		}
	}
	facts.Zone = facts.Earlier["TimeZone"]
	if before[0] == "t" {
		facts.Zone = syntax.UTC
	}
	facts.Patience = patience{ForTables: after[2], forRun: runTimeout, Duration: time.Duration(syntax.Number(after[3])) * time.Millisecond}
	if own := u["lock_timeout"]; own != "" && own != "0" || facts.Earlier["lock_timeout"] != "0" {
		facts.Patience.forRun = after[2]
	}
	facts.Path = facts.Earlier["search_path"]
	if path, stated := u["search_path"]; stated {
		facts.Path = path
	}
	if facts.Home == "" || strings.HasPrefix(facts.Home, "pg_temp") {
		return facts, fmt.Errorf("no schema of the search path (%s) exists and may be used; "+
			"create one, or name another with ?search_path= in the URL", facts.Path)
	}
	return facts, nil
}

func (s Setting) Local() string { return "SET LOCAL " + s.Name + " = " + s.Value }
