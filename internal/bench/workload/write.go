package workload

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Write saves the dataset in the format that the path's extension names: xlsx,
// ods, json, yaml, sql or sqlite; csv, tsv or jsonl for a single table; any
// text format followed by .gz or .zst. With none it is a folder of CSV files.
func (d Dataset) Write(path string) error {
	switch filepath.Ext(path) {
	case "":
		return d.writeFolder(path)
	case ".sqlite":
		return d.writeSQLite(path)
	}
	return writeFile(path, func(w io.Writer) error { return d.encode(w, path) })
}

func (d Dataset) encode(w io.Writer, name string) error {
	extension := filepath.Ext(name)
	compressed := func(packer io.WriteCloser) error {
		return errors.Join(d.encode(packer, strings.TrimSuffix(name, extension)), packer.Close())
	}
	switch extension {
	case ".gz":
		return compressed(gzip.NewWriter(w))
	case ".zst":
		packer, err := zstd.NewWriter(w)
		if err != nil {
			return err
		}
		return compressed(packer)
	case ".xlsx":
		return writeXLSX(w, d.sheets())
	case ".ods":
		return writeODS(w, d.sheets())
	case ".csv":
		return writeCSV(w, d.sheets()[0], ',')
	case ".tsv":
		return writeCSV(w, d.sheets()[0], '\t')
	case ".json":
		return buffered(w, func(b *bufio.Writer) { writeJSON(b, d.sheets()) })
	case ".jsonl":
		return buffered(w, func(b *bufio.Writer) { writeJSONLines(b, d.sheets()[0]) })
	case ".yaml":
		return buffered(w, func(b *bufio.Writer) { writeYAML(b, d.sheets()) })
	case ".sql":
		return buffered(w, d.writeDump)
	}
	return fmt.Errorf("no writer for %s", name)
}

func (d Dataset) writeFolder(dir string) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	for _, s := range d.sheets() {
		err := writeFile(filepath.Join(dir, s.Name+".csv"), func(w io.Writer) error { return writeCSV(w, s, ',') })
		if err != nil {
			return err
		}
	}
	return nil
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	// Synced, so that no timed run pays for it.
	return errors.Join(write(file), file.Sync(), file.Close())
}

// buffered lets write ignore errors: the buffer keeps the first.
func buffered(w io.Writer, write func(*bufio.Writer)) error {
	buffer := bufio.NewWriterSize(w, 1<<16)
	write(buffer)
	return buffer.Flush()
}

func writeCSV(w io.Writer, s sheet, separator rune) error {
	out := csv.NewWriter(w)
	out.Comma = separator
	_ = out.Write(s.Header()) // Error reports it
	for cells := range s.rows {
		_ = out.Write(cells)
	}
	out.Flush()
	return out.Error()
}

// scalar spells a cell for JSON and YAML. For the characters that are
// generated, Go's quoting is also theirs.
func scalar(kind Kind, cell string) string {
	switch {
	case cell == "":
		return "null"
	case kind.numeric() || kind == Boolean:
		return cell
	}
	return strconv.Quote(cell)
}

func object(columns []Column, cells []string) string {
	members := make([]string, len(cells))
	for i, cell := range cells {
		members[i] = `"` + columns[i].Name + `": ` + scalar(columns[i].Kind, cell)
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func writeJSON(w *bufio.Writer, sheets []sheet) {
	beforeSheet := "{"
	for _, s := range sheets {
		fmt.Fprintf(w, "%s\n  %q: ", beforeSheet, s.Name)
		beforeRow := "["
		for cells := range s.rows {
			fmt.Fprint(w, beforeRow, "\n    ", object(s.Columns, cells))
			beforeRow = ","
		}
		fmt.Fprint(w, "\n  ]")
		beforeSheet = ","
	}
	fmt.Fprint(w, "\n}\n")
}

func writeJSONLines(w *bufio.Writer, s sheet) {
	for cells := range s.rows {
		fmt.Fprintln(w, object(s.Columns, cells))
	}
}

func writeYAML(w *bufio.Writer, sheets []sheet) {
	for _, s := range sheets {
		fmt.Fprintf(w, "%s:\n", s.Name)
		for cells := range s.rows {
			indent := "  - "
			for i, cell := range cells {
				fmt.Fprint(w, indent, s.Columns[i].Name, ": ", scalar(s.Columns[i].Kind, cell), "\n")
				indent = "    "
			}
		}
	}
}
