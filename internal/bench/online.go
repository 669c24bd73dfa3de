package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// bankTables are those of pgbench, with the key of the accounts in the type that is given.
const bankTables = `CREATE TABLE branches (bid integer PRIMARY KEY, bbalance integer NOT NULL);
CREATE TABLE accounts (aid %[1]s NOT NULL, bid integer NOT NULL, abalance integer NOT NULL, filler char(84) NOT NULL %[2]s);
CREATE TABLE history (hid bigint PRIMARY KEY, aid %[1]s NOT NULL, delta integer NOT NULL)`

const (
	bankClients  = 4
	bankBranches = 50
	// bankPause follows each transaction, so that the clients leave the change some of a small machine.
	bankPause = 10 * time.Millisecond
)

func (c *catalog) addOnline() {
	waits := map[string]time.Duration{"postgres": 250 * time.Millisecond, "mysql": time.Second, "mariadb": time.Second}
	for _, engine := range engines[1:] {
		title := fmt.Sprintf("A referenced key of %d rows from integer to bigint, under traffic, %s", 5*c.rows, label(engine))
		c.add("online-"+engine, title, goal{wait: waits[engine]}, widening(engine, 5*c.rows))
	}
}

func widening(engine string, accounts int) job {
	return func(l *lab) []contender {
		wanted := l.bank(engine, "bigint", 0)
		ours := contender{name: us, trial: func() trial {
			target := l.bank(engine, "integer", accounts)
			command := l.command("sync", wanted.location, target.location, "--online", "--yes")
			clients := startTraffic(l, target, accounts)
			return trial{
				commands: []*exec.Cmd{command},
				served:   clients.stop,
				check: func(string) {
					target.mustCount("SELECT count(*) FROM accounts", accounts)
					l.time(l.command("diff", wanted.location, target.location, "--exit-code"))
				},
			}
		}}
		if engine != "postgres" {
			ours.needs = []string{"pt-online-schema-change"}
		}
		return []contender{ours}
	}
}

// bank has the server make the rows. A tenth of the accounts have history.
func (l *lab) bank(engine, keyType string, accounts int) place {
	server := l.server(engine)
	address := get(server.CreateDatabase())
	l.cleanup(func() error { return server.DropDatabase(address) })
	p := place{engine, address, server}
	statements := strings.Split(fmt.Sprintf(bankTables, keyType, ", PRIMARY KEY (aid)"), ";")
	numbers := func(count int) string { return fmt.Sprintf("generate_series(1, %d) n", count) }
	last := []string{"ANALYZE TABLE accounts, history"}
	if engine == "postgres" {
		statements = strings.Split(fmt.Sprintf(bankTables, keyType, ""), ";")
		last = []string{"ALTER TABLE accounts ADD PRIMARY KEY (aid)", "VACUUM ANALYZE", "CHECKPOINT"}
	} else {
		const thousand = "WITH RECURSIVE s(k) AS (SELECT 0 UNION ALL SELECT k + 1 FROM s WHERE k < 999) SELECT k FROM s"
		statements = append(statements, "CREATE TABLE k (k integer PRIMARY KEY)", "INSERT INTO k "+thousand)
		numbers = func(count int) string {
			return fmt.Sprintf("(SELECT a.k * 1000000 + b.k * 1000 + c.k + 1 AS n FROM k a STRAIGHT_JOIN k b STRAIGHT_JOIN k c "+
				"WHERE a.k <= %[1]d DIV 1000000 AND a.k * 1000 + b.k <= %[1]d DIV 1000 ORDER BY n LIMIT %[1]d) numbers", count)
		}
		last = append(last, "DROP TABLE k")
	}
	statements = append(statements, "INSERT INTO branches SELECT n, 0 FROM "+numbers(bankBranches),
		fmt.Sprintf("INSERT INTO accounts SELECT n, 1 + n %% %d, 0, '' FROM %s", bankBranches, numbers(accounts)),
		"INSERT INTO history SELECT -n, n * 10, 0 FROM "+numbers(accounts/10), "CREATE INDEX by_account ON history (aid)")
	statements = append(statements, last...)
	statements = append(statements, "ALTER TABLE history ADD CONSTRAINT of_account FOREIGN KEY (aid) REFERENCES accounts (aid)")
	db := p.open()
	defer db.Close()
	for _, statement := range statements {
		get(db.ExecContext(l.ctx, statement))
	}
	return p
}

// served is what the clients of a database met while a command ran.
type served struct {
	done, failed, lost int
	// longest is the time of the slowest transaction, from its start to its commit.
	longest time.Duration
}

func (s served) String() string {
	return fmt.Sprintf("%d transactions done, %d failed, %d lost, longest wait %s", s.done, s.failed, s.lost, seconds(s.longest))
}

// worst keeps the highest of each fault.
func (s served) worst(other served) served {
	return served{other.done, max(s.failed, other.failed), max(s.lost, other.lost), max(s.longest, other.longest)}
}

// transfer is a transaction that was committed.
type transfer struct{ id, account, delta int }

type traffic struct {
	db      *sql.DB
	cancel  func()
	clients sync.WaitGroup

	mutex     sync.Mutex
	served    served
	committed []transfer
}

func startTraffic(l *lab, p place, accounts int) *traffic {
	ctx, cancel := context.WithCancel(l.ctx)
	t := &traffic{db: p.open(), cancel: cancel}
	t.db.SetMaxIdleConns(bankClients)
	l.cleanup(func() error {
		cancel()
		t.clients.Wait()
		return t.db.Close()
	})
	for client := range bankClients {
		random := rand.New(rand.NewPCG(l.seed, uint64(client)))
		t.clients.Go(func() {
			for id := client + 1; ctx.Err() == nil; id += bankClients {
				next := transfer{id, 1 + random.IntN(accounts), 1 + random.IntN(100)}
				started := time.Now()
				err := t.run(next)
				t.note(next, time.Since(started), err)
				if err != nil {
					l.logf("  a transaction failed: %v", err)
				}
				time.Sleep(bankPause)
			}
		})
	}
	return t
}

func (t *traffic) run(next transfer) error {
	tx, err := t.db.Begin()
	if err != nil {
		return err
	}
	for _, statement := range []string{
		fmt.Sprintf("UPDATE accounts SET abalance = abalance + %d WHERE aid = %d", next.delta, next.account),
		fmt.Sprintf("SELECT abalance FROM accounts WHERE aid = %d", next.account),
		fmt.Sprintf("UPDATE branches SET bbalance = bbalance + %d WHERE bid = %d", next.delta, 1+next.account%bankBranches),
		fmt.Sprintf("INSERT INTO history (hid, aid, delta) VALUES (%d, %d, %d)", next.id, next.account, next.delta),
	} {
		if _, err := tx.Exec(statement); err != nil {
			return errors.Join(fmt.Errorf("%s: %w", statement, err), tx.Rollback())
		}
	}
	return tx.Commit()
}

func (t *traffic) note(ended transfer, took time.Duration, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.served.longest = max(t.served.longest, took)
	if err != nil {
		t.served.failed++
		return
	}
	t.served.done++
	t.committed = append(t.committed, ended)
}

// stop counts as lost each committed transaction whose line of history, or whose account's balance, is not what the clients made it.
func (t *traffic) stop() served {
	t.cancel()
	t.clients.Wait()
	history := t.read("SELECT hid, aid, delta FROM history WHERE hid > 0")
	balances := t.read("SELECT aid, aid, abalance FROM accounts WHERE abalance <> 0")
	sums := map[int]int{}
	for _, done := range t.committed {
		sums[done.account] += done.delta
	}
	for _, done := range t.committed {
		if history[done.id] != done || balances[done.account].delta != sums[done.account] {
			t.served.lost++
		}
	}
	if len(history) > len(t.committed) || len(balances) > len(sums) {
		must(errors.New("wrong result: the tables hold changes that no client committed"))
	}
	return t.served
}

// read gives the rows of a query by their first column.
func (t *traffic) read(query string) map[int]transfer {
	rows := get(t.db.Query(query))
	defer rows.Close()
	found := map[int]transfer{}
	for rows.Next() {
		var row transfer
		must(rows.Scan(&row.id, &row.account, &row.delta))
		found[row.id] = row
	}
	must(rows.Err())
	return found
}
