package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// manyTables is where SHOW CREATE TABLE gets too slow on MySQL to use for all.
const manyTables = 200

// inspection is a schema, and what a plan needs to know beside it.
type inspection struct {
	server
	tx     *tx
	schema *schema.Schema
	// definers holds the account that each view, trigger and routine runs as, in SQL.
	definers map[schema.ObjectID]string
	// hidden holds what the user may not see. An entry with no name is a whole kind.
	hidden map[schema.ObjectID]bool
	// newNames holds the name that each of this transaction's hidden tables will have.
	newNames map[string]string
	// abandoned holds the other hidden tables. Under the lock for writing, they are a killed run's.
	abandoned []string
}

// listedTable is a row of information_schema.tables.
type listedTable struct{ name, engine, collation, options, comment string }

// inspect reads the schema in a number of round trips that does not grow with it.
//
// The definitions come from SHOW CREATE, since information_schema garbles
// expressions and binary defaults, and omits options. With more than most tables
// on MySQL, those that have none of that are read from information_schema.
func inspect(ctx context.Context, t *tx, most int) (*inspection, error) {
	in := &inspection{
		server: t.server, tx: t, schema: &schema.Schema{Name: t.database, Engine: schema.MySQL},
		definers: map[schema.ObjectID]string{}, hidden: map[schema.ObjectID]bool{},
	}
	in.newNames = make(map[string]string, len(t.hidden))
	for name, hidden := range t.hidden {
		in.newNames[hidden] = name
	}
	var tables []listedTable
	var views []string
	err := t.eachRow(ctx, "SELECT table_type, table_name, engine, table_collation, create_options, table_comment "+
		"FROM information_schema.tables WHERE "+t.here("table_schema"), func(row []string) {
		switch row[0] {
		case "VIEW", "SYSTEM VIEW":
			views = append(views, row[1])
		case "SEQUENCE":
			in.unmanaged("", "sequence "+row[1])
		case "TEMPORARY":
		default:
			if in.isOthers(row[1]) {
				in.abandoned = append(in.abandoned, row[1])
			} else if t.frozen.has(row[1]) {
				tables = append(tables, listedTable{row[1], row[2], row[3], row[4], row[5]})
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if t.flavor == mySQL && len(tables) > most {
		if tables, err = in.readPlainTables(ctx, tables); err != nil {
			return nil, err
		}
	}
	if err := in.readTables(ctx, tables); err != nil {
		return nil, err
	}
	in.useNewNames()
	slices.SortFunc(in.schema.Tables, func(a, b schema.Table) int { return strings.Compare(a.Name, b.Name) })
	in.setForeignParentsAside()
	if err := in.readObjects(ctx, views); err != nil {
		return nil, err
	}
	slices.SortFunc(in.schema.Unmanaged, func(a, b schema.Unmanaged) int { return strings.Compare(a.String(), b.String()) })
	return in, nil
}

// here is the condition that a catalog column names this database.
func (s server) here(column string) string { return column + " = " + quoteText(s.database) }

func (in *inspection) unmanaged(table, what string) {
	in.schema.Unmanaged = append(in.schema.Unmanaged, schema.Unmanaged{Table: schema.Name{Name: in.newName(table)}, What: what})
}

func (in *inspection) readTables(ctx context.Context, listed []listedTable) error {
	first := len(in.schema.Tables)
	err := in.tx.showAll(ctx, spell.Each(listed, func(t listedTable) string { return "SHOW CREATE TABLE " + quote(t.name) }), func(i int, row []string) {
		if row == nil {
			in.unmanaged("", "table "+listed[i].name+", whose definition this user may not see")
			return
		}
		table, unmanaged := in.parseTable(row[1])
		in.schema.Tables = append(in.schema.Tables, table)
		for _, what := range unmanaged {
			in.unmanaged(table.Name, what)
		}
	})
	for i := first; err == nil && i < len(in.schema.Tables); i++ {
		err = in.recoverEmoji(ctx, &in.schema.Tables[i])
	}
	return err
}

// setForeignParentsAside lists as unmanaged the foreign keys whose parent is in
// another database, or gone.
func (in *inspection) setForeignParentsAside() {
	tables := in.schema.TablesByName()
	for _, table := range tables {
		table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(key schema.ForeignKey) bool {
			if tables[key.Parent] == nil {
				in.unmanaged(table.Name, fmt.Sprintf("foreign key %s %s, whose parent is not in this database", key.Name, key.Link()))
			}
			return tables[key.Parent] == nil
		})
	}
}

// isOthers reports whether a table is one that another run has not finished.
func (in *inspection) isOthers(table string) bool {
	return strings.HasPrefix(table, hiddenPrefix) && hiddenNames.MatchString(table) && in.newNames[table] == ""
}

func (in *inspection) newName(table string) string { return cmp.Or(in.newNames[table], table) }

// useNewNames shows this transaction's hidden tables as they will be.
func (in *inspection) useNewNames() {
	for i := range in.schema.Tables {
		table := &in.schema.Tables[i]
		table.Name = in.newName(table.Name)
		for k := range table.ForeignKeys {
			table.ForeignKeys[k].Parent.Name = in.newName(table.ForeignKeys[k].Parent.Name)
		}
	}
}
