// Streamwriter is the plain way to export a SQLite database with excelize,
// which the benchmark compares with ours:
//
//	streamwriter DATABASE WORKBOOK TABLE...
package main

import (
	"database/sql"
	"fmt"
	"os"

	"github.com/xuri/excelize/v2"
	_ "modernc.org/sqlite"
)

func main() {
	if err := export(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func export(database, path string, tables []string) error {
	db, err := sql.Open("sqlite", database)
	if err != nil {
		return err
	}
	defer db.Close()
	book := excelize.NewFile()
	defer book.Close()
	if err := book.SetSheetName("Sheet1", tables[0]); err != nil {
		return err
	}
	for _, table := range tables {
		if _, err := book.NewSheet(table); err != nil {
			return err
		}
		sheet, err := book.NewStreamWriter(table)
		if err != nil {
			return err
		}
		if err := copyTable(db, table, sheet); err != nil {
			return err
		}
	}
	return book.SaveAs(path)
}

func copyTable(db *sql.DB, table string, sheet *excelize.StreamWriter) error {
	rows, err := db.Query("SELECT * FROM " + table)
	if err != nil {
		return err
	}
	defer rows.Close()
	header, err := rows.Columns()
	if err != nil {
		return err
	}
	cells := make([]any, len(header))
	pointers := make([]any, len(header))
	for i, name := range header {
		cells[i] = name
		pointers[i] = &cells[i]
	}
	for n := 1; ; n++ {
		if err := sheet.SetRow(fmt.Sprint("A", n), cells); err != nil {
			return err
		}
		if !rows.Next() {
			break
		}
		if err := rows.Scan(pointers...); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return sheet.Flush()
}
