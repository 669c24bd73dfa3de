package mysql_test

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// grants is what the server's own tables say that others hold on the database.
func (db *database) grants() string {
	return db.rows(`SELECT concat_ws(' ', table_name, nullif(table_priv, '')) FROM mysql.tables_priv WHERE db = DATABASE()
		AND table_priv <> ''
		UNION ALL SELECT concat_ws(' ', table_name, column_name, column_priv) FROM mysql.columns_priv WHERE db = DATABASE()
		UNION ALL SELECT concat_ws(' ', routine_name, proc_priv) FROM mysql.procs_priv WHERE db = DATABASE() AND user LIKE 'app%'
		UNION ALL SELECT concat('* Lock ', lock_tables_priv) FROM mysql.db WHERE replace(db, '\\', '') = DATABASE() AND user LIKE 'app%'
		ORDER BY 1`)
}

func TestGrants(t *testing.T) {
	const objects = "CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT a FROM t; CREATE PROCEDURE p() DO 1;"
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		source := create(t, server, objects)
		_, app := source.user("app", "LOCK TABLES")
		grants := strings.ReplaceAll(`GRANT SELECT, UPDATE (a, b) ON t TO APP; GRANT SELECT ON v TO APP WITH GRANT OPTION;
			GRANT EXECUTE ON PROCEDURE p TO APP;`, "APP", app)
		source.exec(grants)
		want := source.grants()
		db := create(t, server, "")
		db.load(source.DB, prune)
		same(t, "grants of a copy", want, db.grants())
		same(t, "grants of a dump", want, create(t, server, dumpOf(t, source)).grants())
		script := objects + grants + "GRANT LOCK TABLES ON * TO " + app + "; GRANT ALL ON *.* TO nobody;"
		inSync(t, readScript(t, server, script), db.DB, prune)

		db.sync(readScript(t, server, objects), prune)
		same(t, "grants after a source that states none", want, db.grants())
		db.sync(readScript(t, server, objects+"REVOKE UPDATE (b) ON t FROM "+app), schemasync.Options{})
		same(t, "grants after a revoke", "* Lock Y; p Execute; t Select; t a Update; v Select,Grant", db.grants())
		fewer := readScript(t, server, objects+"GRANT SELECT (a) ON t TO "+app+"; GRANT SELECT ON v TO "+app)
		db.sync(fewer, prune)
		same(t, "grants after a prune", "t a Select; v Select", db.grants())

		renames := schemasync.Options{Renames: []schemasync.Rename{{Old: "t", New: "u"}, {Old: "u.a", New: "c"}}}
		db.sync(create(t, server, "CREATE TABLE u (c int, b int)").DB, renames)
		same(t, "grants after a rename", "u c Select; v Select", db.grants())

		missing := readScript(t, server, objects+"GRANT SELECT ON t TO stranger")
		_, err := schemasync.Sync(t.Context(), missing, create(t, server, "").DB, prune)
		failsWith(t, err, "stranger, which is no user or role", "--role stranger=")
	})
}
