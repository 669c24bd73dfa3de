package changes_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	schemasync "github.com/schemactl/schemactl/sync"
)

// storedRows is enough for servers to checksum several ranges.
const storedRows = 3000

var plantedTables = []string{"items", "parts", "pairs", "events"}

const plantedSchema = `
	CREATE TABLE items (id integer PRIMARY KEY, code varchar(20) NOT NULL UNIQUE, price decimal(12,3), ratio double precision,
		seen MOMENT, data BYTES, remark text);
	CREATE TABLE parts (id integer PRIMARY KEY, item_id integer NOT NULL, FOREIGN KEY (item_id) REFERENCES items (id));
	CREATE TABLE pairs (a varchar(20), b integer, remark text, PRIMARY KEY (a, b));
	CREATE TABLE events (kind integer, remark text);`

// newValues are what a cell may become. None is a value that the cell starts with.
var newValues = map[string][]string{
	"price":  {"NULL", "1.501", "-999999999.999", "0"},
	"ratio":  {"NULL", "0.30000000000000004", "1e300"},
	"seen":   {"NULL", "'2031-02-03 10:15:29.000001'", "'1900-01-01 00:00:00'"},
	"data":   {"NULL", "''", "'AB'"},
	"remark": {"NULL", "''", "'Same'", "'same '", "'sáme'", "'NULL'", `'a "b" ''c'' 😀'`},
}

func storedScript() string {
	var items, parts, pairs, events []string
	for i := 1; i <= storedRows; i++ {
		items = append(items, fmt.Sprintf("(%d, 'c%[1]d', 1.5, 0.3, '2031-02-03 10:15:29', 'ab', 'same')", i))
		parts = append(parts, fmt.Sprintf("(%d, %[1]d)", i))
		pairs = append(pairs, fmt.Sprintf("('k%d', %d, 'same')", i%7, i))
		events = append(events, fmt.Sprintf("(%d, 'same')", i/2))
	}
	script := plantedSchema
	for i, rows := range [][]string{items, parts, pairs, events} {
		script += "INSERT INTO " + plantedTables[i] + " VALUES " + strings.Join(rows, ",") + ";"
	}
	return script
}

// plant returns statements that change some rows, and those changes as [describe] gives them.
func plant(random *rand.Rand, rows int) (script string, planted []string) {
	pick := func(of []string) string { return of[random.IntN(len(of))] }
	for _, i := range random.Perm(storedRows)[:rows] {
		id, fresh := i+1, storedRows+i+1
		switch column := pick(slices.Sorted(maps.Keys(newValues))); random.IntN(6) {
		case 0:
			script += fmt.Sprintf("DELETE FROM parts WHERE id = %d; DELETE FROM items WHERE id = %[1]d;", id)
			planted = append(planted, fmt.Sprintf(`items delete {"id":%d}`, id), fmt.Sprintf(`parts delete {"id":%d}`, id))
		case 1:
			script += fmt.Sprintf("INSERT INTO items (id, code) VALUES (%d, 'c%[1]d');", fresh)
			script += fmt.Sprintf("UPDATE parts SET item_id = %d WHERE id = %d;", fresh, id)
			planted = append(planted, fmt.Sprintf(`items insert {"id":%d}`, fresh), fmt.Sprintf(`parts update {"id":%d} item_id`, id))
		case 2:
			script += fmt.Sprintf("UPDATE pairs SET remark = %s WHERE b = %d;", pick(newValues["remark"]), id)
			planted = append(planted, fmt.Sprintf(`pairs update {"a":"k%d","b":%d} remark`, id%7, id))
		case 3:
			script += fmt.Sprintf("INSERT INTO events VALUES (%d, 'same');", id/2)
			planted = append(planted, "events insert {}")
		default:
			script += fmt.Sprintf("UPDATE items SET %s = %s WHERE id = %d;", column, pick(newValues[column]), id)
			planted = append(planted, fmt.Sprintf(`items update {"id":%d} %s`, id, column))
		}
	}
	slices.Sort(planted)
	return script, planted
}

// describe lists a file's changes: the table, the action, the key and the cells of an update.
func describe(t *testing.T, path string) (lines []string) {
	data, err := os.ReadFile(path)
	must(t, err)
	for text := range bytes.Lines(data) {
		var line struct {
			Table, Action string
			Key           json.RawMessage
			New           map[string]json.RawMessage
		}
		must(t, json.Unmarshal(text, &line))
		words := []string{line.Table, line.Action, string(line.Key)}
		if line.Action == "update" {
			words = append(words, slices.Sorted(maps.Keys(line.New))...)
		}
		if line.Action != "" {
			lines = append(lines, strings.TrimSpace(strings.Join(words, " ")))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestPlantedChangesAreFoundLoadedAndUndone(t *testing.T) {
	eachEngine(t, func(t *testing.T, create func(string) database) {
		target := create(storedScript())
		before := target.dump(plantedTables...)
		for seed, rows := range []int{2, 9, 120} {
			script, planted := plant(rand.New(rand.NewPCG(uint64(seed), 16)), rows)
			source := create(storedScript() + script)
			compared := target.logged(schemasync.Options{}, func(options schemasync.Options) error {
				_, err := target.compare(source.url, options)
				return err
			})
			same(t, "compared", describe(t, compared), planted)

			loaded := target.logged(schemasync.Options{Mode: dialect.Mirror}, func(options schemasync.Options) error {
				return target.load(source.url, options)
			})
			same(t, "logged", describe(t, loaded), planted)
			same(t, "loaded", target.dump(plantedTables...), source.dump(plantedTables...))
			comparison, err := target.compare(source.url, schemasync.Options{})
			must(t, err)
			if !comparison.Equal() || comparison.Tables[0].Unchanged == 0 {
				t.Fatalf("after the load: %+v", comparison)
			}

			must(t, target.undo(loaded))
			same(t, "undone", target.dump(plantedTables...), before)
		}
	})
}

// Each of these changes would keep a careless checksum.
func TestChecksumsSeeEveryChange(t *testing.T) {
	const script = `CREATE TABLE t (id integer PRIMARY KEY, big bigint, price decimal(8,2), a varchar(9), b varchar(9));
		INSERT INTO t VALUES (1, 1, 1.5, 'x', 'yz'), (2, 2, 2.5, '', NULL);`
	eachEngine(t, func(t *testing.T, create func(string) database) {
		target := create(script)
		for _, change := range []string{
			"big = 4294967296 WHERE id = 1", "big = 3 - big", "price = -price", "a = 'xy', b = 'z' WHERE id = 1",
			"a = NULL, b = '' WHERE id = 2", "a = 'X' WHERE id = 1", "a = 'x ' WHERE id = 1",
		} {
			comparison, err := target.compare(create(script+"UPDATE t SET "+change).url, schemasync.Options{})
			must(t, err)
			if comparison.Equal() {
				t.Errorf("%s was not seen", change)
			}
		}
	})
}
