package workload

import (
	"bufio"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // registers "sqlite"
)

// Dialect is a spelling of SQL.
type Dialect string

// The dialects.
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
)

// Script returns the SQL that creates the whole table.
func (t Table) Script(dialect Dialect) string {
	if dialect == MySQL {
		return t.create(dialect, slices.Concat(t.keyClauses(), t.referenceClauses()))
	}
	return t.create(dialect, t.referenceClauses()) + t.createIndexes()
}

// BeforeRows returns the SQL that creates the table without what is faster to
// add in [Table.AfterRows].
func (t Table) BeforeRows(dialect Dialect) string {
	if dialect == SQLite {
		return t.create(dialect, t.referenceClauses())
	}
	return t.create(dialect, nil)
}

// AfterRows returns the SQL that adds the indexes and foreign keys.
func (t Table) AfterRows(dialect Dialect) string {
	switch dialect {
	case SQLite:
		return t.createIndexes()
	case Postgres:
		return t.createIndexes() + t.add(t.referenceClauses())
	}
	return t.add(slices.Concat(t.keyClauses(), t.referenceClauses()))
}

func (t Table) create(dialect Dialect, constraints []string) string {
	var lines []string
	for _, c := range t.Columns {
		line := c.Name + " " + c.sqlType(dialect)
		if dialect == SQLite && c.Kind == Bigint && t.Count > 0 {
			line = c.Name + " integer" // as a key, only this spelling needs no index of its own
		}
		if !c.Nullable {
			line += " NOT NULL"
		}
		lines = append(lines, line)
	}
	lines = append(lines, "PRIMARY KEY ("+strings.Join(t.Key, ", ")+")")
	return "CREATE TABLE " + t.Name + " (\n  " + strings.Join(append(lines, constraints...), ",\n  ") + "\n);\n"
}

func (t Table) add(clauses []string) string {
	if len(clauses) == 0 {
		return ""
	}
	return "ALTER TABLE " + t.Name + " ADD " + strings.Join(clauses, ", ADD ") + ";\n"
}

func (t Table) createIndexes() (script string) {
	for _, index := range t.Indexes {
		script += fmt.Sprintf("CREATE %sINDEX %s ON %s (%s);\n", index.unique(), index.Name, t.Name, index.Column)
	}
	return script
}

func (t Table) keyClauses() (clauses []string) {
	for _, index := range t.Indexes {
		clauses = append(clauses, fmt.Sprintf("%sKEY %s (%s)", index.unique(), index.Name, index.Column))
	}
	return clauses
}

func (t Table) referenceClauses() (clauses []string) {
	for _, ref := range t.References {
		clauses = append(clauses, fmt.Sprintf("CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (id)", ref.Name, ref.Column, ref.Parent))
	}
	return clauses
}

func (i Index) unique() string {
	if i.Unique {
		return "UNIQUE "
	}
	return ""
}

func (c Column) sqlType(dialect Dialect) string {
	switch {
	case c.Kind == String:
		return fmt.Sprintf("varchar(%d)", c.Size)
	case c.Kind == Decimal:
		return fmt.Sprintf("decimal(%d,2)", c.Size)
	case c.Kind == Float && dialect == Postgres:
		return "double precision"
	case c.Kind == Float:
		return "double"
	case c.Kind == UUID && dialect == Postgres:
		return "uuid"
	case c.Kind == UUID:
		return "char(36)"
	case c.Kind == Datetime && dialect == Postgres:
		return "timestamp"
	}
	return string(c.Kind)
}

// sqliteStatements yields the SQL that builds the dataset in SQLite.
func (d Dataset) sqliteStatements(yield func(string) bool) {
	for _, t := range d.Tables {
		if !yield(t.BeforeRows(SQLite)) {
			return
		}
		var rows []string
		flush := func() bool {
			statement := "INSERT INTO " + t.Name + " VALUES\n" + strings.Join(rows, ",\n") + ";\n"
			rows = rows[:0]
			return yield(statement)
		}
		for cells := range d.Rows(t) {
			if rows = append(rows, sqlRow(t.Columns, cells)); len(rows) == 100 && !flush() {
				return
			}
		}
		if len(rows) > 0 && !flush() || !yield(t.AfterRows(SQLite)) {
			return
		}
	}
}

func sqlRow(columns []Column, cells []string) string {
	values := make([]string, len(cells))
	for i, cell := range cells {
		switch kind := columns[i].Kind; {
		case cell == "":
			values[i] = "NULL"
		case kind.numeric():
			values[i] = cell
		case kind == Boolean:
			values[i] = bit(cell)
		default:
			values[i] = "'" + strings.ReplaceAll(cell, "'", "''") + "'"
		}
	}
	return "(" + strings.Join(values, ",") + ")"
}

func (d Dataset) writeDump(w *bufio.Writer) {
	fmt.Fprintln(w, "BEGIN;")
	for statement := range d.sqliteStatements {
		fmt.Fprint(w, statement)
	}
	fmt.Fprintln(w, "COMMIT;")
}

func (d Dataset) writeSQLite(path string) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for statement := range d.sqliteStatements {
		if _, err := tx.Exec(statement); err != nil {
			return err
		}
	}
	return tx.Commit()
}
