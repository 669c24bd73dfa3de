// Package facts is the optional ability of a database to tell what its schema does not
// hold, such as the columns of a view. Only documentation uses it, so nothing here is
// compared or synced.
package facts

import (
	"context"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Facts go with a schema. Any of them may be missing.
type Facts struct {
	// Columns are those of each view.
	Columns map[schema.Name][]Column
	// Calls lists the routines that an object uses, which its DependsOn cannot tell from others of the same name.
	Calls map[schema.ObjectID][]schema.ObjectID
	// Shadowed lists the names in an object's DependsOn that stand for parts of its own query.
	Shadowed map[schema.ObjectID][]schema.Name
	// PartitionKeys are the foreign keys that are declared on a partition or refer to one, as if between whole tables.
	PartitionKeys map[schema.Name][]schema.ForeignKey
	// Sizes are those of each table, if they were asked for.
	Sizes map[schema.Name]Size
}

// Column is a column of a view.
type Column struct {
	Name, Comment string
	// Type is zero if it is not known.
	Type schema.Type
}

// Size is how much a table holds.
type Size struct {
	Rows int64
	// Estimated is set if the rows were not counted.
	Estimated bool
	// Bytes includes the indexes. It is 0 if it is not known.
	Bytes int64
}

// MostCounted is the size in bytes up to which a server's table is counted, where a larger one is estimated.
const MostCounted = 64 << 20

// New returns facts that are ready to be added to.
func New() *Facts {
	return &Facts{
		Columns: map[schema.Name][]Column{}, Calls: map[schema.ObjectID][]schema.ObjectID{}, Shadowed: map[schema.ObjectID][]schema.Name{},
		PartitionKeys: map[schema.Name][]schema.ForeignKey{}, Sizes: map[schema.Name]Size{},
	}
}

// Teller is a [dialect.Tx] that has facts about the tables and objects of a schema.
type Teller interface {
	Facts(ctx context.Context, about *schema.Schema, sizes bool) (*Facts, error)
}

// Of returns what a source tells about a part of its schema. If it is no [Teller], the sizes come from reading its rows.
func Of(ctx context.Context, source dialect.Source, about *schema.Schema, sizes bool) (_ *Facts, err error) {
	if database, ok := source.(dialect.Transactor); ok {
		tx, beginErr := database.Begin(ctx, dialect.ReadOnly)
		if beginErr != nil {
			return nil, beginErr
		}
		defer func() { err = errors.Join(err, tx.Rollback()) }()
		if teller, ok := tx.(Teller); ok {
			return teller.Facts(ctx, about, sizes)
		}
	}
	if !sizes {
		return New(), nil
	}
	return countRows(ctx, source, about)
}

func countRows(ctx context.Context, source dialect.Source, about *schema.Schema) (*Facts, error) {
	contents, err := source.Rows(ctx, about)
	if err != nil {
		return nil, err
	}
	found := New()
	for name, rows := range contents.Tables {
		var size Size
		reader, err := rows.Open(ctx)
		if err == nil {
			err = row.Each(reader, func(batch *row.Batch) error {
				size.Rows += int64(batch.Len())
				return nil
			})
		}
		if err != nil {
			return nil, fmt.Errorf("count the rows of %s: %w", name, err)
		}
		found.Sizes[name] = size
	}
	return found, nil
}
