package testdb

import (
	"bufio"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestDatabaseIsReachableByDriverAndClientsThenDropped(t *testing.T) {
	Each(t, func(t *testing.T, server *Server) {
		var address string
		t.Run("use", func(t *testing.T) {
			address = server.Database(t)
			db := SQL(t, address)
			if _, err := db.Exec("CREATE TABLE jar (label varchar(9)); INSERT INTO jar VALUES ('東京')"); err != nil {
				t.Fatal(err)
			}
			client := server.Client(address)
			client.Stdin = strings.NewReader("SELECT label FROM jar;")
			for _, cmd := range []*exec.Cmd{client, server.Dump(address)} {
				if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "東京") {
					t.Errorf("%s: %v\n%s", cmd.Path, err, out)
				}
			}
			// A transaction left open must not block the drop.
			tx, err := db.Begin()
			if err != nil {
				t.Fatal(err)
			}
			if _, err := tx.Exec("DELETE FROM jar"); err != nil {
				t.Fatal(err)
			}
		})
		if SQL(t, address).Ping() == nil {
			t.Error("the database outlived its test")
		}
	})
}

func TestRestartKeepsCommittedRows(t *testing.T) {
	for _, engine := range Engines() {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			server := Private(t, engine)
			address := server.Database(t)
			if _, err := SQL(t, address).Exec("CREATE TABLE jar (id int); INSERT INTO jar VALUES (7)"); err != nil {
				t.Fatal(err)
			}
			if err := server.Stop(); err != nil {
				t.Fatal(err)
			}
			if SQL(t, address).Ping() == nil {
				t.Fatal("a stopped server answers")
			}
			if err := server.Restart(); err != nil {
				t.Fatal(err)
			}
			var id int
			if err := SQL(t, address).QueryRow("SELECT id FROM jar").Scan(&id); err != nil || id != 7 {
				t.Errorf("got %d, %v; want 7", id, err)
			}
		})
	}
}

func TestKilledTestLeavesNoServer(t *testing.T) {
	if os.Getenv("TESTDB_CHILD") != "" {
		server := Private(t, Postgres)
		fmt.Println(server.URL, server.folder.Dir)
		time.Sleep(3 * time.Minute)
		return
	}
	if _, ok := Oldest(Postgres); !ok {
		missingEngine(t, Postgres)
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "TESTDB_CHILD=1")
	out, err := child.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	address, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
	_, statErr := os.Stat(dir)
	_ = child.Process.Kill()
	_ = child.Wait()
	u, err := url.Parse(address)
	if err != nil || statErr != nil {
		t.Fatalf("the child said %q", line)
	}
	for deadline := time.Now().Add(time.Minute); statErr == nil; _, statErr = os.Stat(dir) {
		if time.Now().After(deadline) {
			t.Fatalf("%s is still there", dir)
		}
		time.Sleep(50 * time.Millisecond)
	}
	if conn, err := net.Dial("tcp", u.Host); err == nil {
		conn.Close()
		t.Error("the server still listens")
	}
}

func TestMissingSkipsButFailsInCI(t *testing.T) {
	if os.Getenv("TESTDB_CHILD") != "" {
		Program(t, "no-such-program")
		return
	}
	for ci, want := range map[string]string{"": "--- SKIP", "true": "--- FAIL"} {
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "TESTDB_CHILD=1", "CI="+ci)
		out, _ := child.Output()
		if !strings.Contains(string(out), want) || !strings.Contains(string(out), "no-such-program") {
			t.Errorf("CI=%s: want %s and the program's name, got\n%s", ci, want, out)
		}
	}
}

func TestIdentify(t *testing.T) {
	for version, want := range map[string]string{
		"postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)": "postgres-15",
		"PostgreSQL 19beta1 on x86_64-pc-linux-gnu":            "postgres-19",
		"  Ver 8.4.2 for Linux on x86_64":                      "mysql-8.4",
		"10.11.19-MariaDB-0+deb12u1":                           "mariadb-10.11",
	} {
		if got, _ := identify(version); got.Name != want {
			t.Errorf("%q: got %q, want %q", version, got.Name, want)
		}
	}
}
