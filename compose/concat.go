package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Concatenated is several sources as one.
type Concatenated struct {
	parts []dialect.Source
	// taken marks the parts that have had a wanted table. Snapshots share it.
	taken []atomic.Bool
}

var (
	_ dialect.Declarer    = (*Concatenated)(nil)
	_ dialect.Sheets      = (*Concatenated)(nil)
	_ dialect.Snapshotter = (*Concatenated)(nil)
)

// Concat returns a source with the tables, columns and objects of all the parts,
// of which there must be at least one. The rows of a table follow each other, and
// are combined by column name: where a part lacks a column, it is [row.Absent].
// Closing the result closes the parts.
func Concat(parts ...dialect.Source) *Concatenated {
	return &Concatenated{parts: parts, taken: make([]atomic.Bool, len(parts))}
}

// Taken reports whether the part at a position has had any table that was wanted.
func (c *Concatenated) Taken(part int) bool { return c.taken[part].Load() }

// String names the first part, and counts the others.
func (c *Concatenated) String() string {
	if len(c.parts) == 1 {
		return Name(c.parts[0])
	}
	return fmt.Sprintf("%s and %d more", Name(c.parts[0]), len(c.parts)-1)
}

// Identity implements [dialect.Identifier]. Several parts are no one database.
func (c *Concatenated) Identity(ctx context.Context) ([]string, error) {
	if len(c.parts) > 1 {
		return nil, nil
	}
	return Identity(ctx, c.parts[0])
}

// Close closes the parts.
func (c *Concatenated) Close() (err error) {
	for _, part := range c.parts {
		err = errors.Join(err, closeSource(part))
	}
	return err
}

// Snapshot implements [dialect.Snapshotter]. Each part has a snapshot of its own.
func (c *Concatenated) Snapshot(ctx context.Context) (dialect.Source, func() error, error) {
	snapshot := &Concatenated{taken: c.taken}
	var releases []func() error
	releaseAll := func() (err error) {
		for _, release := range releases {
			err = errors.Join(err, release())
		}
		return err
	}
	for _, part := range c.parts {
		view, release, err := dialect.Snapshot(ctx, part)
		if err != nil {
			return nil, nil, errors.Join(err, releaseAll())
		}
		snapshot.parts = append(snapshot.parts, view)
		releases = append(releases, release)
	}
	return snapshot, releaseAll, nil
}

// Rows implements [dialect.Source].
func (c *Concatenated) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	var all *dialect.Contents
	pieces := map[schema.Name][]*dialect.Rows{}
	for i, part := range c.parts {
		contents, err := part.Rows(ctx, want)
		if err != nil {
			return nil, err
		}
		contents = contents.Clone()
		if len(contents.Tables) > 0 {
			c.taken[i].Store(true)
		}
		for name, rows := range contents.Tables {
			pieces[name] = append(pieces[name], rows)
		}
		if all == nil {
			all = contents
		} else {
			addContents(all, contents)
		}
	}
	for name, rows := range pieces {
		all.Tables[name] = joinRows(rows)
	}
	if len(c.parts) > 1 && all.Engine != "" && len(pieces) > 0 {
		same, err := c.agreeOnTypes(ctx)
		if err != nil {
			return nil, err
		}
		if !same {
			all.Engine = "" // so that the values are converted
		}
	}
	return all, nil
}

// addContents adds all but the tables of a later part.
func addContents(all, later *dialect.Contents) {
	all.Skipped = appendNew(all.Skipped, later.Skipped)
	all.Notes.Add(later.Notes...)
	// Refusing a blank cell is safer than giving a default to a database's NULL.
	all.Exact = all.Exact || later.Exact
	if all.Engine != later.Engine {
		all.Engine = ""
	}
	all.TimeZone = cmp.Or(all.TimeZone, later.TimeZone)
	for name, last := range later.Sequences {
		if all.Sequences == nil {
			all.Sequences = map[schema.Name]int64{}
		}
		// A sequence moves away from zero, whether it ascends or descends.
		if known := all.Sequences[name]; max(last, -last) >= max(known, -known) {
			all.Sequences[name] = last
		}
	}
	all.Masked = appendNew(all.Masked, later.Masked)
	all.Exports = append(all.Exports, later.Exports...)
	all.Mixed = cmp.Or(all.Mixed, later.Mixed, "among other files")
}

func appendNew[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// joinRows returns the pieces of a table one after another.
func joinRows(pieces []*dialect.Rows) *dialect.Rows {
	if len(pieces) == 1 {
		return pieces[0]
	}
	joined := &dialect.Rows{AllNew: true}
	var dropped []func() int64
	for _, piece := range pieces {
		joined.Columns = appendNew(joined.Columns, piece.Columns)
		joined.Size += piece.Size
		joined.Counter = max(joined.Counter, piece.Counter)
		joined.Unchanged += piece.Unchanged
		joined.Partial = joined.Partial || piece.Partial
		joined.ComputedFrom = appendNew(joined.ComputedFrom, piece.ComputedFrom)
		joined.AllNew = joined.AllNew && piece.AllNew
		// Ids that nothing needs are let go, since those of two pieces would clash.
		joined.RowIDs.Needed = joined.RowIDs.Needed || piece.RowIDs.Needed
		joined.Virtual = cmp.Or(joined.Virtual, piece.Virtual)
		if piece.Dropped != nil {
			dropped = append(dropped, piece.Dropped)
		}
	}
	if dropped != nil {
		joined.Dropped = func() (sum int64) {
			for _, count := range dropped {
				sum += count()
			}
			return sum
		}
	}
	for _, piece := range pieces {
		Arrange(piece, joined.Columns)
	}
	for i, field := range joined.Openers() {
		var openers []dialect.Opener
		for _, piece := range pieces {
			if open := *piece.Openers()[i]; open != nil {
				openers = append(openers, open)
			}
		}
		if openers != nil {
			*field = func(ctx context.Context) (row.Reader, error) { return &chain{ctx: ctx, pieces: openers}, nil }
		}
	}
	return joined
}

// chain reads pieces one after another, and opens each only when it is due.
type chain struct {
	ctx     context.Context
	pieces  []dialect.Opener
	done    int
	current row.Reader
}

func (c *chain) Read(batch *row.Batch) error {
	for ; c.done < len(c.pieces); c.done++ {
		if c.current == nil {
			reader, err := c.pieces[c.done](c.ctx)
			if err != nil {
				return err
			}
			c.current = reader
		}
		if err := c.current.Read(batch); !errors.Is(err, io.EOF) {
			batch.Progress = (float64(c.done) + batch.Progress) / float64(len(c.pieces))
			return err
		}
		if err := c.Close(); err != nil {
			return err
		}
	}
	return io.EOF
}

func (c *chain) Close() error {
	if c.current == nil {
		return nil
	}
	defer func() { c.current = nil }()
	return c.current.Close()
}
