package parquet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/snappy"

	"github.com/schemactl/schemactl/base/parallel"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// groupSize is about how many bytes of values make a row group, which is held in memory until it is complete.
const groupSize = 32 << 20

// writer writes the one table of a file.
type writer struct {
	out       io.Writer
	file      *parquet.GenericWriter[any]
	encodings []encoding
	// size is that of the values in the row group so far.
	size    int
	buffers [parallel.MostWorkers][]parquet.Value
}

// A draft is an output that can be read back, and begun again.
type draft interface {
	io.ReaderAt
	io.Seeker
	Truncate(size int64) error
}

// WriteSheet gives the columns their declared types for as long as those hold every value. From the first that does not
// fit, it keeps all the rows on disk until it has seen the last, since their values then decide the types.
func (w *writer) WriteSheet(outline *grid.Outline, rows row.Reader) (err error) {
	if w.file != nil || len(outline.Columns) == 0 {
		return errors.Join(errors.New("a Parquet file holds one table, with at least one column"), rows.Close())
	}
	surveys := declaredSurveys(outline)
	var spool row.Spool
	defer func() { err = errors.Join(err, spool.Close()) }()
	out, direct := w.out.(draft)
	err = row.Each(rows, func(batch *row.Batch) error {
		if err := surveyBatch(surveys, batch); err != nil {
			return err
		}
		if direct && !slices.ContainsFunc(surveys, survey.departs) {
			if w.file == nil {
				w.start(outline, declaredSurveys(outline))
			}
			return w.writeBatch(batch)
		}
		direct = false
		if err := w.takeBack(out, &spool); err != nil {
			return err
		}
		return spool.Write(batch)
	})
	if err != nil || w.file != nil {
		return err
	}
	w.start(outline, surveys)
	return row.Each(row.Prefetch(spool.Reader()), w.writeBatch)
}

func declaredSurveys(outline *grid.Outline) []survey {
	surveys := make([]survey, len(outline.Columns))
	for i, column := range outline.Columns {
		surveys[i].declared = column.Type
	}
	return surveys
}

func surveyBatch(surveys []survey, batch *row.Batch) error {
	for i := range batch.Len() {
		for c, v := range batch.Row(i) {
			if len(v.Text()) > grid.MaxCell {
				return fmt.Errorf("%s: %w, so it could not be read back; export to .sql, or leave the column out with --exclude",
					batch.Place(i, c), grid.ErrTooLong)
			}
			surveys[c].see(v)
		}
	}
	return nil
}

// takeBack moves any rows that have been written to a spool, and leaves the output empty.
func (w *writer) takeBack(out draft, spool *row.Spool) error {
	if w.file == nil {
		return nil
	}
	if err := w.file.Close(); err != nil {
		return err
	}
	w.file = nil
	size, err := out.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	written := &table{bytes: &input.Section{SectionReader: io.NewSectionReader(out, 0, size)}}
	if err := written.readFooter(); err != nil {
		return err
	}
	if err := written.copyTo(spool); err != nil {
		return err
	}
	_, err = out.Seek(0, io.SeekStart)
	return errors.Join(err, out.Truncate(0))
}

func (t *table) copyTo(spool *row.Spool) error {
	rows := newCursor(t)
	defer rows.Close()
	batch := row.Batch{Width: len(t.columns)}
	for {
		line, cells, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return spool.Write(&batch)
		} else if err != nil {
			return err
		}
		copy(batch.Add(line), cells)
		if batch.Full() {
			if err := spool.Write(&batch); err != nil {
				return err
			}
			batch.Reset(batch.Width, nil)
		}
	}
}

func (w *writer) start(outline *grid.Outline, surveys []survey) {
	h := hints{Version: hintsVersion}
	root := orderedGroup{Group: parquet.Group{}}
	w.size = 0
	w.encodings = make([]encoding, len(surveys))
	for i, column := range outline.Columns {
		w.encodings[i] = surveys[i].choose(column.Name, &h)
		root.Group[column.Name] = parquet.Optional(w.encodings[i].node)
		root.fields = append(root.fields, parquet.Group{column.Name: root.Group[column.Name]}.Fields()...)
	}
	// Snappy, plain values and the first version of pages are what every reader knows.
	w.file = parquet.NewGenericWriter[any](w.out, parquet.NewSchema("schema", root), parquet.Compression(new(quickSnappy)),
		parquet.DefaultEncoding(&parquet.Plain), parquet.DataPageVersion(1),
		parquet.DataPageStatistics(false), parquet.PageBufferSize(64<<10), parquet.WriteBufferSize(256<<10))
	if len(h.Mixed)+len(h.Padded) > 0 {
		text, _ := json.Marshal(h) // it holds only a number and names
		w.file.SetKeyValueMetadata(hintsKey, string(text))
	}
}

// orderedGroup keeps the order of its fields, which a [parquet.Group] sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// quickSnappy compresses in half the time of the library's codec, to about the same size.
type quickSnappy struct{ snappy.Codec }

func (*quickSnappy) Encode(to, page []byte) ([]byte, error) {
	return s2.EncodeSnappy(to[:cap(to)], page), nil
}

func (w *writer) writeBatch(batch *row.Batch) error {
	columns := w.file.ColumnWriters()
	err := parallel.Each(len(columns), func(worker, column int) error {
		w.buffers[worker] = w.encodings[column].column(w.buffers[worker], batch, column)
		_, err := columns[column].WriteRowValues(w.buffers[worker])
		return err
	})
	size := w.size
	for i := range batch.Values {
		size += 8 + len(batch.Values[i].Text())
	}
	w.size = size
	if err != nil || size < groupSize {
		return err
	}
	w.size = 0
	return w.file.Flush()
}

// column returns the values of one column of a batch, in the storage of a slice.
func (e encoding) column(to []parquet.Value, batch *row.Batch, column int) []parquet.Value {
	null := parquet.NullValue().Level(0, 0, column)
	to = slices.Grow(to[:0], batch.Len())[:batch.Len()]
	for i := range to {
		if v := batch.Values[i*batch.Width+column]; v.IsNull() {
			to[i] = null
		} else {
			e.encode(&to[i], v)
			markPresent(&to[i], column)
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
