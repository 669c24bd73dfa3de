package rows

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/smalltables"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/inspect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Rows implements [dialect.Source].
func (t *Store) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	contents := &dialect.Contents{
		Exact: true, Engine: schema.Postgres, TimeZone: spell.When(t.Zone != syntax.UTC, t.Zone),
		Tables: map[schema.Name]*dialect.Rows{}, Sequences: map[schema.Name]int64{},
	}
	if len(want.Tables)+len(want.Objects) == 0 {
		return contents, nil
	}
	stored, err := t.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	tables := stored.TablesByName()
	var wanted []schema.Name
	for i := range want.Tables {
		if name := want.Tables[i].ID(); tables[name] != nil {
			wanted = append(wanted, name)
		}
	}
	if err := t.holdTables(ctx, stored, wanted); err != nil {
		return nil, err
	}
	measured, err := t.measure(ctx)
	if err != nil {
		return nil, err
	}
	if contents.Notes, err = t.accountForCounters(stored, want, measured.hidden); err != nil {
		return nil, err
	}
	for _, name := range ownCounters(stored) {
		if last, used := measured.counters[name]; used {
			contents.Sequences[name] = last
		}
	}
	spelling := syntax.For(stored)
	small := &smalltables.Group{Fetch: t.fetchSmall}
	for i := range want.Tables {
		if table := tables[want.Tables[i].ID()]; table != nil {
			whole := selection{table: table, from: ownRows(stored, spelling, table.ID()), isParent: spelling.Parents[table.ID()]}
			contents.Tables[table.ID()] = t.rowsOf(whole, want.Tables[i].Columns, measured, small)
		}
	}
	return contents, nil
}

// ownRows is a FROM clause for the rows of a table, without those of the tables in the model that inherit from it.
func ownRows(stored *schema.Schema, spelling syntax.Dialect, table schema.Name) string {
	if !spelling.Parents[table] || !slices.Contains(stored.Unmanaged, schema.Unmanaged{Table: table, What: syntax.RowsElsewhere}) {
		return spelling.Table(table)
	}
	var others []string
	for i := range stored.Tables {
		if other := &stored.Tables[i]; other.Options.Inherits != "" && other.ID() != table {
			others = append(others, syntax.Regclass(other.ID()))
		}
	}
	return lexicon.QuoteName(table) + " WHERE tableoid NOT IN (" + spell.List(others) + ")"
}

func (t *Store) rowsOf(whole selection, wanted []schema.Column, measured measures, small *smalltables.Group) *dialect.Rows {
	table := whole.table
	rows := &dialect.Rows{Size: measured.sizes[table.ID()]}
	for i := range wanted {
		column := table.Column(wanted[i].Name)
		if column == nil || wanted[i].Generated != "" {
			continue
		}
		rows.Columns = append(rows.Columns, column.Name)
		if column == countedColumn(table) {
			rows.Counter = measured.counters[syntax.NumberedBy(table, column)]
		}
	}
	whole.columns = slices.Clone(rows.Columns)
	whole.size = rows.Size
	rows.Open = func(ctx context.Context) (row.Reader, error) { return t.readTable(ctx, whole) }
	if t.mayReadWithOthers(whole, measured.pages[table.ID()]) {
		columns := spell.Each(whole.columns, table.Column)
		small.Add(&smalltables.Table{Query: whole.where(""), Stored: table, Columns: columns, Origin: t.originOf(whole)}, rows)
	}
	return rows
}

// countedColumn is the one that [dialect.Rows.Counter] speaks for, or nil.
func countedColumn(table *schema.Table) *schema.Column {
	at := slices.IndexFunc(table.Columns, func(column schema.Column) bool { return column.AutoIncrement })
	if at < 0 || table.Columns[at].Options.Postgres.Get().Sequence.Descends() {
		return nil
	}
	return &table.Columns[at]
}

// ownCounters names the sequences that no table's counter speaks for.
func ownCounters(stored *schema.Schema) (names []schema.Name) {
	for _, object := range stored.Objects {
		if object.Kind == schema.Sequence {
			names = append(names, object.ID().Name)
		}
	}
	syntax.EachColumn(stored, func(table *schema.Table, column *schema.Column) {
		if column.AutoIncrement && column != countedColumn(table) {
			names = append(names, syntax.NumberedBy(table, column))
		}
	})
	return names
}

// measures is what the catalog says of the rows.
type measures struct {
	// sizes holds the estimated rows of each table.
	sizes map[schema.Name]int64
	// pages holds the estimated pages of each, with those of its long values.
	pages map[schema.Name]int64
	// counters holds the last value of each sequence that has moved.
	counters map[schema.Name]int64
	// hidden holds the sequences that the user may not read.
	hidden map[schema.Name]bool
}

func (t *Store) measure(ctx context.Context) (measures, error) {
	found, err := t.Records(ctx, t.Scoped(`SELECT nspname, relname, relkind,
CASE WHEN relkind <> 'S' THEN greatest(reltuples, 0)::bigint
WHEN has_sequence_privilege(c.oid, 'SELECT, USAGE') THEN pg_sequence_last_value(c.oid) END,
CASE WHEN relkind = 'S' THEN has_sequence_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') END,
(SELECT seqstart - sign(seqincrement::numeric) FROM pg_sequence WHERE seqrelid = c.oid),
relpages::bigint + coalesce((SELECT toast.relpages FROM pg_class toast WHERE toast.oid = c.reltoastrelid), 0)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE c.oid {relations} AND relkind IN ('r', 'p', 'S') AND `+inspect.UserNamespace))
	m := measures{map[schema.Name]int64{}, map[schema.Name]int64{}, map[schema.Name]int64{}, map[schema.Name]bool{}}
	var restarted []conn.Record
	var queries []string
	for _, r := range found {
		switch name := syntax.NameIn(t.Home, r[0], r[1]); {
		case r[2] != "S":
			m.sizes[name] = syntax.Number(r[3])
			m.pages[name] = syntax.Number(r[6])
		case r[3] != "":
			m.counters[name] = syntax.Number(r[3])
		case r[4] == "t": // only the sequence itself knows whether it was restarted
			restarted = append(restarted, r)
			queries = append(queries, syntax.LastValue(name))
		default:
			m.hidden[name] = true
		}
	}
	if err != nil || len(queries) == 0 {
		return m, err
	}
	answers, err := t.Ask(ctx, queries)
	for i, a := range answers {
		if r := restarted[i]; len(a.Rows) > 0 && a.Rows[0][0] != r[5] {
			m.counters[syntax.NameIn(t.Home, r[0], r[1])] = syntax.Number(a.Rows[0][0])
		}
	}
	return m, err
}

// accountForCounters deals with the wanted sequences that the user may not read. One that numbers
// a column can go on from the column's values. Any other would hand out its numbers again.
func (t *Store) accountForCounters(stored, want *schema.Schema, hidden map[schema.Name]bool) (notes schema.Notes, err error) {
	if len(hidden) == 0 {
		return nil, nil
	}
	wanted := want.TablesByName()
	numbering := map[schema.Name]bool{}
	syntax.EachColumn(stored, func(table *schema.Table, column *schema.Column) {
		sequence := syntax.NumberedBy(table, column)
		name := syntax.NameIn(t.Home, sequence.Namespace, sequence.Name)
		numbering[name] = true
		if hidden[name] && wanted[table.ID()] != nil {
			notes.Add(schema.NotCarried.OnColumn(table.ID(), column.Name,
				"its counter goes on from its highest value, because this user may not read its sequence"))
		}
	})
	for _, object := range want.Objects {
		if name := object.ID().Name; object.Kind == schema.Sequence && hidden[name] && !numbering[name] {
			const refusal = "this user may not read the counter of %s: GRANT SELECT on it, or pass --exclude %q"
			err = errors.Join(err, fmt.Errorf(refusal, object.ID(), name))
		}
	}
	return notes, err
}
