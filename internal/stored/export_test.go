package stored

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/internal/testdb"
)

func TestExportRestoresItsDatabase(t *testing.T) {
	eachEngine(t, func(d desk) { d.restore("export") })
}

func TestExportLoadsBackOnlyItsEdits(t *testing.T) {
	eachEngine(t, func(d desk) { d.loadBack("export", "export") })
}

func TestEachFileFormat(t *testing.T) {
	for _, format := range []string{"xlsx", "json", "yaml", "csv", "tsv", "jsonl"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, "workbooks")
			d.restore(format + "/plants." + format)
			d.loadBack(format, format+"/plants."+format)
		})
	}
	t.Run("compressed", func(t *testing.T) {
		d := newDesk(t, "workbooks")
		d.restore("json.gz/plants.json.gz")
		d.restore("folder/plants")
	})
}

func (d desk) restore(export string) {
	d.Helper()
	original := d.database("database.sql")
	restored := d.database()
	d.run("load", export, restored)
	d.same("the restored schema", d.schemaOf(original), d.schemaOf(restored))
	d.same("the restored rows", d.rowsOf(original), d.rowsOf(restored))
	d.run("diff", export, original, "--exit-code")
}

// loadBack edits one row of an export, while its database has moved on in both rows and schema.
func (d desk) loadBack(folder, export string) {
	d.Helper()
	const meanwhile = "UPDATE plants SET stock = 50 WHERE id = 2; DELETE FROM plants WHERE id = 3;"
	target := d.database("database.sql", "change.sql")
	d.exec(target, meanwhile)
	want := d.database("database.sql", "change.sql")
	d.exec(want, meanwhile+"UPDATE plants SET name = 'bracken' WHERE id = 1")

	// The database that was exported is gone, so the export is made to name this one.
	origin := fmt.Sprintf("${1}%016x", xxhash.Sum64String(d.identityOf(target)))
	d.editFiles(folder, func(text string) string {
		return strings.ReplaceAll(firstOrigin.ReplaceAllString(text, origin), "fern", "bracken")
	})
	d.run("load", export, target)
	d.same("the schema", d.schemaOf(want), d.schemaOf(target))
	d.same("the rows", d.rowsOf(want), d.rowsOf(target))
}

var firstOrigin = regexp.MustCompile(`(?s)(origin.{1,40}?)[0-9a-f]{16}`)

// identityOf is how version 1 of the record knows a database.
func (d desk) identityOf(location string) string {
	if d.server == nil {
		host, err := os.Hostname()
		d.must(err)
		path, err := filepath.EvalSymlinks(location)
		d.must(err)
		return "sqlite path " + host + ":" + path
	}
	if d.server.Engine == testdb.Postgres {
		return d.query(location, `SELECT 'postgres:' || system_identifier || '/' || oid
			FROM pg_control_system(), pg_database WHERE datname = current_database()`)[0]
	}
	facts := "SELECT @@server_uuid"
	if d.server.Engine == testdb.MariaDB {
		facts = "SELECT concat_ws(char(0), @@hostname, @@port, @@datadir)"
	}
	server := sha256.Sum256([]byte(d.query(location, facts)[0]))
	return fmt.Sprintf("mysql:%.16x:%s", server, d.query(location, "SELECT database()")[0])
}

// editFiles changes the text of each file in a folder, and of each part of an xlsx file.
func (d desk) editFiles(folder string, edit func(string) string) {
	entries, err := os.ReadDir(d.path(folder))
	d.must(err)
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		var edited []byte
		if filepath.Ext(name) == ".xlsx" {
			edited = d.editZip(d.read(name), edit)
		} else {
			edited = []byte(edit(d.read(name)))
		}
		d.must(os.WriteFile(d.path(name), edited, 0o666))
	}
}

func (d desk) editZip(archive string, edit func(string) string) []byte {
	parts, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	d.must(err)
	var edited bytes.Buffer
	writer := zip.NewWriter(&edited)
	for _, part := range parts.File {
		text, err := fs.ReadFile(parts, part.Name)
		d.must(err)
		file, err := writer.Create(part.Name)
		d.must(err)
		_, err = file.Write([]byte(edit(string(text))))
		d.must(err)
	}
	d.must(writer.Close())
	return edited.Bytes()
}
