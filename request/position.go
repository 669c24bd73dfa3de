package request

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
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
	// stored already. That decides how a table with no key is loaded in parts.
	New  []string `json:"new,omitempty"`
	Same []string `json:"same,omitempty"`
	// Created names the tables that the load creates. Their plain indexes are built with the last part.
	Created []string `json:"created,omitempty"`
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
	err = compose.Each(ctx, rows.Open, func(batch *row.Batch) error {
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

// asRows returns the position as the one row of the progress table.
func (p position) asRows(load string) (*dialect.Rows, error) {
	text, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	values := []row.Value{row.NewText(load), row.NewText(string(text))}
	return &dialect.Rows{
		Columns: new(progressTable()).ColumnNames(),
		Open:    func(context.Context) (row.Reader, error) { return row.FromRows(nil, values), nil },
	}, nil
}

// require returns a check that a target is still at the position.
func (p position) require(load string) func(context.Context, dialect.Backend, *schema.Schema) error {
	return func(ctx context.Context, target dialect.Backend, stored *schema.Schema) error {
		readable, ok := target.(dialect.Source)
		if !ok {
			return errNeedsDatabase
		}
		found, err := readPosition(ctx, readable, stored, load)
		if err == nil && (found.Run != p.Run || found.Done != p.Done) {
			return errors.New("another run of this load has committed rows meanwhile; let it finish")
		}
		return err
	}
}

// fraction says how far the load is: "2 of 5 rows".
func (p position) fraction() string {
	return names.Number(p.Done) + " of " + names.Count(p.Total, "row")
}
