package subset_test

import (
	"database/sql"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/dialect/postgres"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/subset"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachEngine gives a test an empty database, by its plain driver and as a source.
func eachEngine(t *testing.T, test func(t *testing.T, db *sql.DB, source dialect.Source)) {
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "db.sqlite")
		db, err := sql.Open("sqlite", path+"?_pragma=journal_mode(wal)&_pragma=synchronous(off)")
		must(t, err)
		defer db.Close()
		source, err := sqlite.Open(path)
		must(t, err)
		test(t, db, source)
	})
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		address := server.Database(t)
		if server.Engine == testdb.Postgres {
			source, err := postgres.Open(t.Context(), address)
			must(t, err)
			defer source.Close()
			test(t, testdb.SQL(t, address), source)
			return
		}
		source, err := mysql.Open(t.Context(), address)
		must(t, err)
		defer source.Close()
		test(t, testdb.SQL(t, address), source)
	})
}

func run(t *testing.T, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := db.Exec(statement)
		must(t, err)
	}
}

func open(t *testing.T, source dialect.Source, where ...subset.Statement) *compose.Mapped {
	t.Helper()
	part, err := subset.Open(t.Context(), source, subset.Options{Where: where})
	must(t, err)
	return part
}

// drain returns the first column of every row, in order, and closes the source.
func drain(t *testing.T, part *compose.Mapped) (ids []int) {
	t.Helper()
	defer part.Close()
	s, err := part.Inspect(t.Context())
	must(t, err)
	contents, err := part.Rows(t.Context(), s)
	must(t, err)
	for _, rows := range contents.Tables {
		must(t, compose.Each(t.Context(), rows.Open, func(batch *row.Batch) error {
			for i := range batch.Len() {
				ids = append(ids, int(batch.Row(i)[0].Int()))
			}
			return nil
		}))
	}
	slices.Sort(ids)
	return ids
}

// closure is the model: the ids that can be reached from some, in order.
func closure(ids []int, links map[int][]int) []int {
	reached := map[int]bool{}
	for queue := slices.Clone(ids); len(queue) > 0; queue = queue[1:] {
		if !reached[queue[0]] {
			reached[queue[0]] = true
			queue = append(queue, links[queue[0]]...)
		}
	}
	return slices.Sorted(maps.Keys(reached))
}

// Table a refers to itself and to b, b has a composite key and refers to a, and c has no key and refers to b.
func TestRandomSubsetsFollowCyclesAndCompositeKeys(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *sql.DB, source dialect.Source) {
		const size, b, c = 60, 100, 200
		key := func(id int) string { return fmt.Sprintf("'it''s é%d', '2030-01-%02d'", id%7, 1+id/7) }
		toB := "FOREIGN KEY (code, born) REFERENCES b (code, born)"
		tableA := "CREATE TABLE a (id int PRIMARY KEY, boss int, code varchar(9), born date, FOREIGN KEY (boss) REFERENCES a (id)"
		tableB := "CREATE TABLE b (id int, code varchar(9), born date, a int, PRIMARY KEY (code, born), FOREIGN KEY (a) REFERENCES a (id))"
		if _, isSQLite := source.(*sqlite.DB); isSQLite {
			run(t, db, tableA+", "+toB+")", tableB+" WITHOUT ROWID")
		} else {
			run(t, db, tableA+")", tableB, "ALTER TABLE a ADD "+toB)
		}
		run(t, db, "CREATE TABLE c (id int, code varchar(9), born date, "+toB+")")
		random := rand.New(rand.NewPCG(1, 2))
		parents, children := map[int][]int{}, map[int][]int{}
		var inserts, updates []string
		refer := func(child, parent int, update string) {
			if random.IntN(3) > 0 {
				parents[child] = append(parents[child], parent)
				children[parent] = append(children[parent], child)
				updates = append(updates, fmt.Sprintf("UPDATE %s WHERE id = %d", update, child))
			}
		}
		for i := range size {
			inserts = append(inserts, fmt.Sprintf("INSERT INTO a (id) VALUES (%d); INSERT INTO c (id) VALUES (%d)", i, c+i),
				fmt.Sprintf("INSERT INTO b (id, code, born) VALUES (%d, %s)", b+i, key(b+i)))
			boss, owner := random.IntN(size), random.IntN(size)
			refer(i, boss, fmt.Sprint("a SET boss = ", boss))
			refer(b+i, owner, fmt.Sprint("b SET a = ", owner))
			for _, child := range []int{i, c + i} {
				parent := b + random.IntN(size)
				refer(child, parent, string("abc"[child/b])+" SET code = "+strings.Replace(key(parent), ", ", ", born = ", 1))
			}
		}
		run(t, db, strings.Join(slices.Concat(inserts, updates), "; "))
		for range 9 {
			id := random.IntN(3)*b + random.IntN(size)
			got := drain(t, open(t, source, subset.Statement{Table: string("abc"[id/b]), SQL: fmt.Sprint("id = ", id)}))
			if want := closure(closure([]int{id}, children), parents); !slices.Equal(got, want) {
				t.Fatalf("from %d: got %v, want %v", id, got, want)
			}
		}
	})
}

func TestLongChainIsFollowedToItsEnds(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *sql.DB, source dialect.Source) {
		const length = 3000
		// The keys are long, so that they do not fit one of MySQL's conditions.
		key := func(i int) string { return fmt.Sprintf("'%060d'", i) }
		values := []string{"(-1, 'alone', NULL)", "(0, " + key(0) + ", NULL)"}
		for i := 1; i < length; i++ {
			values = append(values, fmt.Sprintf("(%d, %s, %s)", i, key(i), key(i-1)))
		}
		run(t, db, "CREATE TABLE t (id int, k varchar(60) PRIMARY KEY, prev varchar(60), FOREIGN KEY (prev) REFERENCES t (k))",
			"INSERT INTO t VALUES "+strings.Join(values, ", "))
		got := drain(t, open(t, source, subset.Statement{Table: "t", SQL: "id = 1500"}))
		if len(slices.Compact(slices.Clone(got))) != length || len(got) != length || got[0] != 0 {
			t.Fatalf("got %d rows from %v on, want %d from 0 on", len(got), got[:1], length)
		}
	})
}

func TestSubsetIsOfOneSnapshot(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *sql.DB, source dialect.Source) {
		run(t, db, "CREATE TABLE p (id int PRIMARY KEY, n int)", "CREATE TABLE c (id int, p int, FOREIGN KEY (p) REFERENCES p (id))",
			"INSERT INTO p VALUES (1, 0), (2, 0)", "INSERT INTO c VALUES (11, 1), (12, 2)")
		part := open(t, source, subset.Statement{Table: "p", SQL: "id = 1"})
		run(t, db, "UPDATE p SET n = 1", "DELETE FROM c", "INSERT INTO c VALUES (13, 1)")
		if got := drain(t, part); !slices.Equal(got, []int{1, 11}) {
			t.Fatalf("got %v, want 1 and 11", got)
		}
	})
}

func TestSubsetNeedsOnlyTheRightToRead(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		address, err := url.Parse(server.Database(t))
		must(t, err)
		db := testdb.SQL(t, address.String())
		user := fmt.Sprint("reader", rand.Uint32())
		address.User = url.UserPassword(user, "password")
		run(t, db, "CREATE TABLE p (id int PRIMARY KEY)", "CREATE TABLE c (id int, p int, FOREIGN KEY (p) REFERENCES p (id))",
			"INSERT INTO p VALUES (1), (2)", "INSERT INTO c VALUES (11, 1), (12, 2)")
		var source dialect.Source
		if server.Engine == testdb.Postgres {
			run(t, db, "CREATE USER "+user+" PASSWORD 'password'", "GRANT SELECT ON p, c TO "+user)
			defer run(t, db, "DROP OWNED BY "+user, "DROP USER "+user)
			source, err = postgres.Open(t.Context(), address.String())
		} else {
			run(t, db, "CREATE USER "+user+" IDENTIFIED BY 'password'", "GRANT SELECT ON * TO "+user)
			defer run(t, db, "DROP USER "+user)
			source, err = mysql.Open(t.Context(), address.String())
		}
		must(t, err)
		if got := drain(t, open(t, source, subset.Statement{Table: "c", SQL: "id = 12"})); !slices.Equal(got, []int{2, 12}) {
			t.Fatalf("got %v, want 2 and 12", got)
		}
	})
}
