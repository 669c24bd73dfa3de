package workload

import (
	"database/sql"
	"fmt"
	"hash/maphash"
	"strconv"
	"strings"
	"time"
)

// Strictness says what [Dataset.Verify] forgives.
type Strictness int

const (
	// Exact forgives only an engine's way of spelling a value.
	Exact Strictness = iota
	// EmptyIsNull also takes empty text for NULL, which sqlite3's .import
	// cannot tell apart.
	EmptyIsNull
)

// Verify compares every cell in the database with what was generated, by a sum
// of row hashes, so in any order and in constant memory.
func (d Dataset) Verify(db *sql.DB, strictness Strictness) error {
	seed := maphash.MakeSeed()
	for _, t := range d.Tables {
		want, got := digest{seed: seed}, digest{seed: seed}
		generated := make(chan struct{})
		go func() {
			defer close(generated)
			for cells := range d.Rows(t) {
				want.add(t.Columns, cells)
			}
		}()
		err := got.read(db, t, strictness)
		<-generated
		switch {
		case err != nil:
			return fmt.Errorf("read %s: %w", t.Name, err)
		case got.rows != want.rows:
			return fmt.Errorf("%s has %d rows, not %d", t.Name, got.rows, want.rows)
		case got.sum != want.sum:
			return fmt.Errorf("%s has cells that differ from the generated ones", t.Name)
		}
	}
	return nil
}

type digest struct {
	seed maphash.Seed
	rows int
	sum  uint64
	row  []byte
}

func (d *digest) add(columns []Column, cells []string) {
	d.row = d.row[:0]
	for i, cell := range cells {
		d.row = append(append(d.row, canonical(columns[i].Kind, cell)...), 0)
	}
	d.rows++
	d.sum += maphash.Bytes(d.seed, d.row)
}

func (d *digest) read(db *sql.DB, t Table, strictness Strictness) error {
	rows, err := db.Query("SELECT " + strings.Join(t.Header(), ", ") + " FROM " + t.Name)
	if err != nil {
		return err
	}
	defer rows.Close()
	values := make([]any, len(t.Columns))
	pointers := make([]any, len(t.Columns))
	cells := make([]string, len(t.Columns))
	for i := range values {
		pointers[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return err
		}
		for i, value := range values {
			if cells[i] = spell(value); cells[i] == "" && value != nil && strictness == Exact {
				return fmt.Errorf("%s holds empty text", t.Columns[i].Name)
			}
		}
		d.add(t.Columns, cells)
	}
	return rows.Err()
}

func spell(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case []byte:
		return string(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.Format(datetimeLayout + ".999999999")
	}
	return fmt.Sprint(value)
}

// canonical gives equal values the same text.
func canonical(kind Kind, cell string) string {
	switch kind {
	case Boolean:
		if cell == "true" || cell == "false" {
			return bit(cell)
		}
	case Date:
		return strings.TrimSuffix(cell, " 00:00:00")
	case Datetime:
		return trimZeroFraction(strings.Replace(cell, "T", " ", 1))
	case Decimal, Float:
		return trimZeroFraction(cell)
	}
	return cell
}

func trimZeroFraction(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}
