package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

const (
	positionVersion = 1
	longestLoadName = 190
)

// position is how far a load in parts has come. It is a row of the target's
// progress table, and commits with the rows that it counts.
type position struct {
	Version int    `json:"version"`
	Run     string `json:"run"`
	// Digest stands for all the rows.
	Digest string `json:"digest"`
	Done   int64  `json:"done"`
	Total  int64  `json:"total"`
	// New and Same name the tables whose rows were, at the start, all new or all
	// stored already. That settles how a table with no key is loaded in parts.
	New  []string `json:"new,omitempty"`
	Same []string `json:"same,omitempty"`
}

func progressTable() schema.Table {
	const unstated = schema.Everything &^ (schema.PrimaryKey | schema.Spelling)
	return schema.Table{
		Name: schemasync.ProgressTable, PrimaryKey: []string{"load_name"}, Unstated: unstated,
		Columns: []schema.Column{
			{Name: "load_name", Type: schema.Type{Kind: schema.String, Length: longestLoadName}, Unstated: unstated},
			{Name: "progress", Type: schema.Type{Kind: schema.Text}, Unstated: unstated},
		},
	}
}

// readPosition returns the zero position if the target has none for the load.
func readPosition(ctx context.Context, target dialect.Source, stored *schema.Schema, load string) (found position, _ error) {
	table := stored.Table(schema.Name{Name: schemasync.ProgressTable})
	if table == nil {
		return found, nil
	}
	contents, err := target.Rows(ctx, &schema.Schema{Engine: stored.Engine, Tables: []schema.Table{*table}})
	if err != nil {
		return found, err
	}
	rows := contents.Tables[table.ID()]
	unknown := fmt.Errorf("the table %s is not of version %d, which this schemactl reads", table.Name, positionVersion)
	if rows == nil || len(rows.Columns) != 2 {
		return found, unknown
	}
	err = readRows(ctx, rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			if values := batch.Row(i); values[0].Text() == load {
				if err := json.Unmarshal([]byte(values[1].Text()), &found); err != nil || found.Version != positionVersion {
					return errors.Join(unknown, err)
				}
			}
		}
		return nil
	})
	return found, err
}

// asTable returns the position as one more table to load.
func (p *position) asTable(load string) (*frozenTable, error) {
	text, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	definition := progressTable()
	table, batch := &frozenTable{name: definition.ID(), columns: definition.ColumnNames()}, row.Batch{Width: 2}
	copy(batch.Add(1), []row.Value{row.NewText(load), row.NewText(string(text))})
	return table, table.spool.Write(&batch)
}

// nextPart is rows that may be loaded only while the target is at a position.
type nextPart struct {
	*frozen
	load  string
	after position
}

// MergeWith implements [dialect.Merger], which is asked under the target's lock.
func (n *nextPart) MergeWith(ctx context.Context, merge dialect.Merge) (dialect.Source, error) {
	found, err := readPosition(ctx, merge.Target, merge.Current, n.load)
	if err == nil && (found.Run != n.after.Run || found.Done != n.after.Done) {
		err = errors.New("another run of this load has committed rows meanwhile; let it finish")
	}
	return n, err
}
