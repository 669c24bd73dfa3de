package parquet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/schemactl/schemactl/base/parallel"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// groupSize is about how many bytes of values make a row group, which is held in memory until it is complete.
const groupSize = 32 << 20

// writer writes the one table of a file.
type writer struct {
	out  io.Writer
	file *parquet.GenericWriter[any]
}

// WriteSheet keeps the rows on disk until it has seen them all, since their values decide the types of the columns.
func (w *writer) WriteSheet(outline *grid.Outline, rows row.Reader) (err error) {
	if w.file != nil || len(outline.Columns) == 0 {
		return errors.Join(errors.New("a Parquet file holds one table, with at least one column"), rows.Close())
	}
	var spool row.Spool
	defer func() { err = errors.Join(err, spool.Close()) }()
	surveys, err := surveyRows(outline, rows, &spool)
	if err != nil {
		return err
	}
	encodings := w.start(outline, surveys)
	return w.writeRows(row.Prefetch(spool.Reader()), encodings)
}

func surveyRows(outline *grid.Outline, rows row.Reader, spool *row.Spool) ([]survey, error) {
	surveys := make([]survey, len(outline.Columns))
	for i, column := range outline.Columns {
		surveys[i].declared = column.Type
	}
	return surveys, row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			for c, v := range batch.Row(i) {
				if len(v.Text()) > grid.MaxCell {
					return fmt.Errorf("%s: %w, so it could not be read back; export to .sql, or leave the column out with --exclude",
						batch.Place(i, c), grid.ErrTooLong)
				}
				surveys[c].see(v)
			}
		}
		return spool.Write(batch)
	})
}

func (w *writer) start(outline *grid.Outline, surveys []survey) []encoding {
	h := hints{Version: hintsVersion}
	root := orderedGroup{Group: parquet.Group{}}
	encodings := make([]encoding, len(surveys))
	for i, column := range outline.Columns {
		encodings[i] = surveys[i].choose(column.Name, &h)
		root.Group[column.Name] = parquet.Optional(encodings[i].node)
		root.fields = append(root.fields, parquet.Group{column.Name: root.Group[column.Name]}.Fields()...)
	}
	// Snappy, plain values and the first version of pages are what every reader knows.
	w.file = parquet.NewGenericWriter[any](w.out, parquet.NewSchema("schema", root), parquet.Compression(&parquet.Snappy),
		parquet.DefaultEncoding(&parquet.Plain), parquet.DataPageVersion(1),
		parquet.DataPageStatistics(false), parquet.PageBufferSize(64<<10))
	if len(h.Mixed)+len(h.Padded) > 0 {
		text, _ := json.Marshal(h) // it holds only a number and names
		w.file.SetKeyValueMetadata(hintsKey, string(text))
	}
	return encodings
}

// orderedGroup keeps the order of its fields, which a [parquet.Group] sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (w *writer) writeRows(rows row.Reader, encodings []encoding) error {
	columns := w.file.ColumnWriters()
	var buffers [parallel.MostWorkers][]parquet.Value
	size := 0
	return row.Each(rows, func(batch *row.Batch) error {
		err := parallel.Each(len(columns), func(worker, column int) error {
			buffers[worker] = encodings[column].appendColumn(buffers[worker][:0], batch, column)
			_, err := columns[column].WriteRowValues(buffers[worker])
			return err
		})
		for _, v := range batch.Values {
			size += 8 + len(v.Text())
		}
		if err != nil || size < groupSize {
			return err
		}
		size = 0
		return w.file.Flush()
	})
}

// appendColumn appends the values of one column of a batch.
func (e encoding) appendColumn(to []parquet.Value, batch *row.Batch, column int) []parquet.Value {
	null := parquet.NullValue().Level(0, 0, column)
	for at := column; at < len(batch.Values); at += batch.Width {
		if v := batch.Values[at]; v.IsNull() {
			to = append(to, null)
		} else {
			to = append(to, e.encode(v).Level(0, 1, column))
		}
	}
	return to
}

func (w *writer) Finish() error {
	if w.file == nil {
		return errors.New("a Parquet file holds one table, and there is none")
	}
	return w.file.Close()
}

func (w *writer) Close() error { return nil }
