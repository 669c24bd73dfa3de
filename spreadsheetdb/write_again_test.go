package spreadsheetdb_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// again is an export of plants as CSV that is edited and loaded more than once.
type again struct {
	*testing.T
	database, folder string
}

func newAgain(t *testing.T, database string) again {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	return again{t, database, exportAs(t, database, "out")}
}

func (a again) edit(table, old, next string) again {
	a.Helper()
	replaceInFile(a.T, filepath.Join(a.folder, table+".csv"), old, next)
	return a
}

func (a again) loads(options schemasync.Options, changes, rows string) {
	a.Helper()
	equalTo(a.T, loadInto(a.T, a.folder, a.database, options), changes)
	equalTo(a.T, plantRows(a.T, a.database), rows)
}

func (a again) isRefused(parts ...string) {
	a.Helper()
	_, err := tryLoad(a.T, a.folder, a.database, mirror)
	errorHas(a.T, err, parts...)
}

func TestEachLoadAppliesTheEditsSinceTheLast(t *testing.T) {
	test := func(t *testing.T, database string) {
		a := newAgain(t, database)
		a.edit("plant", "elm,20", "elm,21").edit("plant", "oak,30\n", "oak,30\n,fir,\n,yew,7\n").edit("visit", "b", "b\nc")
		a.loads(mirror, "plant +2 ~1 -0; visit +1 ~0 -0", "1|ash|10 2|elm|21 3|oak|30 4|fir|5 5|yew|7 a a b c")

		runSQL(t, database, "UPDATE plant SET name = 'lime' WHERE id = 2; UPDATE plant SET stock = 8 WHERE id = 5")
		runSQL(t, database, "DELETE FROM visit WHERE who = 'c'")
		a.loads(mirror, "", "1|ash|10 2|lime|21 3|oak|30 4|fir|5 5|yew|8 a a b")
		a.edit("plant", "elm,21", "elm,20").edit("plant", ",fir,\n,yew,7", ",Yew,7\n,fir,1")
		a.loads(mirror, "plant +0 ~3 -0", "1|ash|10 2|lime|20 3|oak|30 4|fir|1 5|Yew|8 a a b")

		a.edit("plant", ",Yew,7", ",box,2").isRefused("row 5", "type its id, 5")
		a.edit("plant", ",box,2", "5,Yew,9").isRefused("changed both")
		a.edit("plant", "5,Yew,9\n", "5,Yew,7\n").edit("plant", "1,ash,10\n", "").edit("plant", ",fir,1\n", "")
		a.loads(mirror, "plant +0 ~0 -2", "2|lime|20 3|oak|30 5|Yew|8 a a b")
		a.edit("plant", "2,elm", "1,ash,10\n2,elm")
		equalTo(t, loadInto(t, a.folder, database, mirror), "plant +1 ~0 -0")
	}
	t.Run("sqlite", func(t *testing.T) { test(t, newDatabase(t, plants)) })
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		database := server.Database(t)
		loadInto(t, newDatabase(t, plants), database, schemasync.Options{})
		test(t, database)
	})
}

func TestEditsThatWereNotLoadedStayEdits(t *testing.T) {
	a := newAgain(t, newDatabase(t, plants))
	const exported = "1|ash|10 2|elm|20 3|oak|30 a a b"
	a.edit("plant", "elm,20", "Elm,21").edit("plant", "oak,30", "oak,many").edit("visit", "a\na", "a")
	rejecting := schemasync.Options{MaxRejects: 1, Reject: func(schemasync.Rejected) error { return nil }}
	dry := rejecting
	dry.DryRun = true
	a.loads(dry, "plant +0 ~1 -0", exported)
	a.isRefused("many")
	a.loads(rejecting, "plant +0 ~1 -0", "1|ash|10 2|Elm|21 3|oak|30 a a b")
	a.edit("plant", "oak,many", "Oak,31")
	a.loads(schemasync.Options{Exclude: []string{"plant.stock"}}, "plant +0 ~1 -0", "1|ash|10 2|Elm|21 3|Oak|30 a a b")
	a.loads(mirror, "plant +0 ~1 -0; visit +2 ~0 -3", "1|ash|10 2|Elm|21 3|Oak|31 a b")
}

func TestCopiesOfAnExportHaveTheirOwnEdits(t *testing.T) {
	first := newAgain(t, newDatabase(t, plants))
	second := again{t, first.database, filepath.Join(t.TempDir(), "copy")}
	noError(t, os.CopyFS(second.folder, os.DirFS(first.folder)))
	first.edit("plant", "elm,20", "elm,21").edit("plant", "oak,30\n", "oak,30\n,fir,1\n")
	first.loads(mirror, "plant +1 ~1 -0", "1|ash|10 2|elm|21 3|oak|30 4|fir|1 a a b")
	second.edit("plant", "ash,10", "ash,11").loads(mirror, "plant +0 ~1 -0", "1|ash|11 2|elm|21 3|oak|30 4|fir|1 a a b")
	second.edit("plant", "oak,30\n", "oak,30\n,Fir,1\n").isRefused("another copy", first.folder)
}

func TestLoadThatWasStoppedAtItsCommit(t *testing.T) {
	a := newAgain(t, newDatabase(t, plants))
	const loaded = "1|ash|10 2|elm|20 3|oak|30 4|fir|1 a a b"
	a.edit("plant", "oak,30\n", "oak,30\n,fir,1\n").loads(mirror, "plant +1 ~0 -0", loaded)
	saved, err := filepath.Glob(filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "schemactl/loaded/*/*.json"))
	noError(t, err)
	if len(saved) != 1 {
		t.Skip("this system keeps settings elsewhere")
	}
	noError(t, os.Rename(saved[0], saved[0]+".pending"))
	a.edit("plant", "fir,1", "fir,2").isRefused("stopped while it committed")
	a.edit("plant", "fir,2", "fir,1").loads(mirror, "", loaded)
	a.edit("plant", "fir,1", "fir,2").loads(mirror, "plant +0 ~1 -0", "1|ash|10 2|elm|20 3|oak|30 4|fir|2 a a b")
}
