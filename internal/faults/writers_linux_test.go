package faults

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/schemactl/schemactl/internal/testdb"
)

// runsRow is the id of the row that a run edits or deletes, in whichever table.
const runsRow = 1

// A cell is named by its table, the value in the table's key column, and its own column.
type cell struct{ table, keyColumn, key, column string }

// An effect is an amount that a transaction added to a cell, which starts at 0 in a new row.
type effect struct {
	cell
	amount float64
}

// A writer is one client of the application.
type writer struct {
	conn   *sql.Conn
	engine testdb.Engine
	random *rand.Rand
	// newID gives ids and tags that no other writer has.
	newID int
	// rivalry is the chance that a write goes where the run is at work.
	rivalry float64

	// err and effects are those of the open transaction.
	err     error
	effects []effect

	acknowledged []effect
	commits      int
	failures     []error
}

// A write is the work of one transaction.
type write func(*writer)

// exec runs a statement unless an earlier one has failed, and says whether it changed a row.
func (w *writer) exec(format string, args ...any) bool {
	if w.err != nil {
		return false
	}
	var result sql.Result
	result, w.err = w.conn.ExecContext(context.Background(), fmt.Sprintf(format, args...))
	if w.err != nil {
		return false
	}
	changed, _ := result.RowsAffected() // every driver here has the count
	return changed > 0
}

func (w *writer) expect(table, keyColumn string, key int, column string, amount float64) {
	w.effects = append(w.effects, effect{cell{table, keyColumn, strconv.Itoa(key), column}, amount})
}

func (w *writer) rivals() bool { return w.random.Float64() < w.rivalry }

func (w *writer) storedID() int {
	if w.rivals() {
		return runsRow
	}
	return runsRow + 1 + w.random.IntN(bankRows-1)
}

func (w *writer) moveMoney() {
	from, to := w.storedID(), w.storedID()
	if from == to {
		to = from%bankRows + 1
	}
	amount := 1 + w.random.IntN(9)
	// Rows are locked in order, so that writers do not deadlock among themselves.
	w.deposit(min(from, to), -amount)
	w.deposit(max(from, to), amount)
}

func (w *writer) deposit(account, amount int) {
	w.exec("UPDATE accounts SET balance = balance + %d WHERE id = %d", amount, account)
	w.expect("accounts", "id", account, "balance", float64(amount))
}

func (w *writer) addFamily() {
	w.exec("INSERT INTO parents VALUES (%d, 1)", w.newID)
	w.expect("parents", "id", w.newID, "visits", 1)
	w.addChildOf(w.newID)
}

func (w *writer) addChild() { w.addChildOf(w.storedID()) }

func (w *writer) addChildOf(parent int) {
	w.exec("INSERT INTO children VALUES ('%d', %d, %d)", w.newID, parent, w.storedID())
	w.expect("children", "tag", w.newID, "parent_id", float64(parent))
}

func (w *writer) visitParent() {
	id := w.storedID()
	if w.exec("UPDATE parents SET visits = visits + 1 WHERE id = %d", id) {
		w.expect("parents", "id", id, "visits", 1)
	}
}

func (w *writer) addEvent() {
	w.exec("INSERT INTO events (tag) VALUES ('%d')", w.newID)
	w.expect("events", "tag", w.newID, "tag", float64(w.newID))
}

// addPrice stores a price, with more digits than a run may leave room for if the writer is a rival.
func (w *writer) addPrice() {
	amount := "1.25"
	if w.rivals() {
		amount = "1.234567"
	}
	w.exec("INSERT INTO prices (tag, amount) VALUES ('%d', %s)", w.newID, amount)
	if w.err != nil {
		return
	}
	// The engine rounds it to the column's type, so the promise is what the writer reads back.
	var stored float64
	w.err = w.conn.QueryRowContext(context.Background(), fmt.Sprintf("SELECT amount FROM prices WHERE tag = '%d'", w.newID)).Scan(&stored)
	w.expect("prices", "tag", w.newID, "amount", stored)
}

// addMarkup uses a column that is there only once a run has added it.
func (w *writer) addMarkup() {
	w.addPrice()
	w.exec("UPDATE prices SET markup = 7 WHERE tag = '%d'", w.newID)
	w.expect("prices", "tag", w.newID, "markup", 7)
}

func (w *writer) refillRates() {
	if w.engine == testdb.Postgres {
		w.exec("TRUNCATE rates")
	} else {
		w.exec("DELETE FROM rates")
	}
	w.exec("INSERT INTO rates VALUES %s", eachID("(%d)", ","))
}

func (w *writer) lockTakenTag() {
	w.exec("UPDATE audit SET version = version + 1 WHERE tag = '%s'", takenTag)
}

// ordinary are the errors that an application expects: a clash of locks, a parent that is gone, a column that is yet to come.
var ordinary = regexp.MustCompile(`(?i)deadlock|database is locked|foreign key|markup`)

// transact makes one write, calls pause with its locks held, and logs it once the commit is acknowledged.
func (w *writer) transact(work write, pause func()) {
	w.newID++
	w.err = nil
	w.effects = nil
	if w.engine == "" {
		w.exec("BEGIN IMMEDIATE")
	} else {
		w.exec("BEGIN")
	}
	work(w)
	if w.err == nil {
		pause()
	}
	w.exec("COMMIT")
	if w.err == nil {
		w.commits++
		w.acknowledged = append(w.acknowledged, w.effects...)
		return
	}
	if !ordinary.MatchString(w.err.Error()) {
		w.failures = append(w.failures, w.err)
	}
	_, _ = w.conn.ExecContext(context.Background(), "ROLLBACK") // the engine may have done so
}

// An application is several writers at work.
type application struct {
	db      *sql.DB
	writers []*writer
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newApplication(t *testing.T, b bank) *application {
	a := &application{db: b.open(t)}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	t.Cleanup(a.stop)
	return a
}

// hire starts a writer, which repeats writes chosen at random until the application stops.
func (a *application) hire(t *testing.T, w *writer, writes []write, pause func()) {
	var err error
	w.conn, err = a.db.Conn(a.ctx)
	must(t, err)
	if w.engine == testdb.Postgres {
		w.exec("SET deadlock_timeout = '50ms'")
		must(t, w.err)
	}
	a.writers = append(a.writers, w)
	w.newID = len(a.writers) * 1_000_000
	a.running.Go(func() {
		defer w.conn.Close()
		for a.ctx.Err() == nil {
			w.transact(writes[w.random.IntN(len(writes))], pause)
			time.Sleep(time.Duration(w.random.IntN(8000)) * time.Microsecond)
		}
	})
}

func (a *application) stop() {
	a.cancel()
	a.running.Wait()
	a.db.Close()
}

// checkCommits looks for every acknowledged commit in the bank, once the application has stopped.
func (a *application) checkCommits(t *testing.T, s state) (commits int) {
	t.Helper()
	want := map[cell]float64{}
	for id := 1; id <= bankRows; id++ {
		want[cell{"accounts", "id", strconv.Itoa(id), "balance"}] = openingBalance
	}
	for _, w := range a.writers {
		commits += w.commits
		for _, e := range w.acknowledged {
			want[e.cell] += e.amount
		}
		for _, err := range w.failures {
			t.Errorf("the application failed: %v", err)
		}
	}
	for c, amount := range want {
		if got := s.column(t, c.table, c.keyColumn, c.column)[c.key]; got == "" || number(t, got) != amount {
			t.Errorf("a commit is lost: %s.%s of %s is %q, want %v", c.table, c.column, c.key, got, amount)
		}
	}
	return commits
}
