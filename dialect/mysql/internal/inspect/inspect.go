// Package inspect reads a database's schema from the server's catalog.
package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Result is a schema, and what a plan needs to know beside it.
type Result struct {
	syntax.Server
	conn   *conn.Conn
	wanted func(table string) bool
	Schema *schema.Schema
	// Definers holds the account that each view, trigger and routine runs as, in SQL.
	Definers map[schema.ObjectID]string
	// Grants also has those that are no part of the schema, and that a rename or a replacement must keep.
	Grants conn.Grants
	// unseen holds what the user may not see. An entry with no name is a whole kind.
	unseen map[schema.ObjectID]bool
	// isRough is set if tables may lack the clauses that only SHOW CREATE TABLE has.
	isRough bool
	// newNames holds the name that each of this transaction's hidden tables will have.
	newNames map[string]string
	// Abandoned holds the other hidden tables. Under the lock for writing, they are a killed run's.
	Abandoned []string
	// HasCopies is set if an online change is copying a table, or was.
	HasCopies bool
	// HasYieldingKeys is set if such a change is, or was, about to swap its copy in.
	HasYieldingKeys bool
}

// Read reads the schema in a number of round trips that does not grow with it.
//
// The definitions come from SHOW CREATE, since information_schema garbles
// expressions and binary defaults, and omits options.
// A snapshot holds the tables that are to be copied, and others are then left out. Without
// one, the plain tables among many are read from information_schema, which is faster.
func Read(ctx context.Context, c *conn.Conn, snapshot map[string]bool) (*Result, error) {
	wanted := func(table string) bool { return snapshot == nil || snapshot[table] }
	in := &Result{
		Server: c.Server, conn: c, wanted: wanted, Schema: &schema.Schema{Name: c.Database, Engine: schema.MySQL},
		Definers: map[schema.ObjectID]string{}, unseen: map[schema.ObjectID]bool{},
	}
	in.newNames = make(map[string]string, len(c.HiddenNames))
	for name, hidden := range c.HiddenNames {
		in.newNames[hidden] = name
	}
	var tables []listedTable
	var views, sequences []schema.Object
	const listing = "SELECT table_type, table_name, engine, table_collation, create_options, table_comment FROM information_schema.tables"
	err := c.EachRow(ctx, listing+" WHERE "+c.Here("table_schema"), func(row []string) {
		switch row[0] {
		case "VIEW", "SYSTEM VIEW":
			views = append(views, schema.Object{Kind: schema.View, Name: row[1]})
		case "SEQUENCE":
			sequences = append(sequences, schema.Object{Kind: schema.Sequence, Name: row[1]})
		case "TEMPORARY":
		default:
			if in.isOthers(row[1]) {
				in.Abandoned = append(in.Abandoned, row[1])
			} else if wanted(row[1]) {
				tables = append(tables, listedTable{row[1], row[2], row[3], row[4], row[5]})
			}
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(tables, func(a, b listedTable) int { return strings.Compare(a.name, b.name) })
	in.isRough = snapshot == nil && c.Flavor == syntax.MySQL && !c.IsOld() && len(tables) > manyTables
	if in.isRough {
		if tables, err = in.readPlainTables(ctx, tables); err != nil {
			return nil, err
		}
	}
	if err := in.readTables(ctx, spell.Each(tables, func(t listedTable) string { return t.name })); err != nil {
		return nil, err
	}
	in.useNewNames()
	slices.SortFunc(in.Schema.Tables, func(a, b schema.Table) int { return strings.Compare(a.Name, b.Name) })
	in.setForeignParentsAside()
	if err := in.readObjects(ctx, views, sequences); err != nil {
		return nil, err
	}
	if err := in.readGrants(ctx); err != nil {
		return nil, err
	}
	slices.SortFunc(in.Schema.Unmanaged, func(a, b schema.Unmanaged) int { return strings.Compare(a.String(), b.String()) })
	return in, nil
}

func (in *Result) unmanaged(table, what, definition string) {
	owner := schema.Name{Name: in.newName(table)}
	in.Schema.Unmanaged = append(in.Schema.Unmanaged, schema.Unmanaged{Table: owner, What: what, Definition: definition})
}

func (in *Result) readTables(ctx context.Context, listed []string) error {
	shown, err := in.conn.ShowAll(ctx, spell.Each(listed, func(name string) string { return "SHOW CREATE TABLE " + syntax.Quote(name) }))
	if err != nil {
		return err
	}
	for i, row := range shown {
		if row == nil {
			in.Schema.Unmanaged = append(in.Schema.Unmanaged, schema.Unmanaged{
				Table: schema.Name{Name: listed[i]}, What: "a table whose definition this user may not see", HoldsRows: true,
			})
			continue
		}
		table, unmanaged := ParseTable(in.Server, row[1])
		in.Schema.Tables = append(in.Schema.Tables, table)
		for _, what := range unmanaged {
			in.unmanaged(table.Name, what, "")
		}
	}
	return in.makeExact(ctx)
}

// setForeignParentsAside lists as unmanaged the foreign keys whose parent is in
// another database, or gone.
func (in *Result) setForeignParentsAside() {
	tables := in.Schema.TablesByName()
	for _, table := range tables {
		table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(key schema.ForeignKey) bool {
			if tables[key.Parent] == nil {
				what := fmt.Sprintf("foreign key %s %s, whose parent is not in this database", key.Name, key.Link())
				in.unmanaged(table.Name, what, syntax.ForeignKeySQL(&key))
			}
			return tables[key.Parent] == nil
		})
	}
}

// isOthers reports whether a table is one that another run has not finished.
func (in *Result) isOthers(table string) bool {
	return strings.Contains(table, conn.HiddenPrefix) && conn.HiddenPattern.MatchString(table) && in.newNames[table] == ""
}

func (in *Result) newName(table string) string { return cmp.Or(in.newNames[table], table) }

// useNewNames shows this transaction's hidden tables as they will be, and the keys that yield to an online copy as they were.
func (in *Result) useNewNames() {
	for i := range in.Schema.Tables {
		table := &in.Schema.Tables[i]
		table.Name = in.newName(table.Name)
		for k := range table.ForeignKeys {
			key := &table.ForeignKeys[k]
			key.Parent.Name = in.newName(key.Parent.Name)
			if syntax.Unyield(key) {
				in.HasYieldingKeys = true
			}
		}
	}
}

// IsRough reports whether tables may have clauses that are not shown, all of which InnoDB ignores.
func (in *Result) IsRough() bool { return in != nil && in.isRough }
