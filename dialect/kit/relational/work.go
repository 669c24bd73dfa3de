package relational

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/lockstep"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// The columns that temporary tables have beside the user's.
const (
	ordinalColumn     = "schemactl_n"
	placeColumn       = "schemactl_place"
	actionColumn      = "schemactl_action"
	rankColumn        = "schemactl_rank"
	fingerprintColumn = "schemactl_was"
)

// The values of actionColumn.
const (
	insert = iota + 1
	update
	keep // a stored row that a preview checks against new constraints
	remove
	done // an update that has been written ahead of the others
)

func numberColumns(names ...string) []*schema.Column {
	return spell.Each(names, func(name string) *schema.Column {
		return &schema.Column{Name: name, Type: schema.Type{Kind: schema.BigInt}}
	})
}

// work is the state of one load or preview.
type work struct {
	speller
	session Session
	load    *dialect.Load
	// queue is nil if the session has none.
	queue      *lockstep.Queue
	previewing bool
	tables     []*tableWork
	byName     map[schema.Name]*tableWork
	children   map[schema.Name][]reference
	temps      []string
	// tempCount counts those that are still being made too.
	tempCount int
	// origins turns the place of a row into a number, and back.
	origins []*row.Origin
}

// reference is a foreign key with the table that has it.
type reference struct {
	child *schema.Table
	key   *schema.ForeignKey
	// outside is set if the schema does not show the key. Then child has no columns.
	outside bool
}

// tableWork is the state of one table's load.
type tableWork struct {
	*work
	dialect.TableLoad
	// columns are the source's, then auto if the source lacks it.
	columns []*schema.Column
	auto    *schema.Column
	direct  bool
	// stored is the table's rows before the load, and stage the source's.
	// changes has the rows to write, and leaving the identity of the stored rows
	// that are deleted or, in a preview, replaced. Each is SQL for a FROM clause,
	// and the last three are "" until they are made.
	stored, stage, changes, leaving string
	// compared has the rows of [dialect.Rows.Compared], or is "".
	compared string
	// within, if it is not empty, is the condition for the stored rows that the source speaks of.
	within string
	cells  cells
	gaps   gaps
	// before has the stored rows that a logged load changes, and numberedAfter the
	// highest id before those that the engine gave it.
	before        row.Pile
	numberedAfter int64
	// after has what has become of those rows, and the new ones.
	after row.Pile
	// held is set once the rows to update are locked, and known to be as they were compared.
	held bool
	// respells is set if the updates may change how the key is written.
	respells bool
	// hasBlanks is set if a row to insert has no id. gaveIDs is set once the load has
	// written an id itself, and engineNumbered if the last ids came from the counter.
	hasBlanks, gaveIDs, engineNumbered bool
	// watched holds the foreign keys for which only the written rows are searched,
	// and copied their columns of the rows that were written directly, or "".
	watched []watchedKey
	copied  string
	// searched holds the foreign keys for which the whole table is searched, unless its direct rows turn out to have all their parents.
	searched []*watchedKey
	// heldRows counts the source's rows, if they are all in memory.
	heldRows int
	// originCount is how many files or sheets the staged rows came from.
	originCount int
	// ascending is set if the staged keys only rose, so that none repeats.
	ascending bool
	// tightened is set if a preview must check all the stored rows again.
	tightened bool
	// sifted counts the rows that were found equal without being staged, and
	// sieve has their keys if there are any.
	sifted int64
	sieve  *sieve
	// highestCopied is the highest id of a new table, where it is above 0.
	highestCopied int64
	// known counts the staged rows that an append finds stored, and doomed the
	// rows that a mirror has still to delete.
	staged, known, doomed int64
	storedCount           int64
	counts                dialect.Counts
}

func newWork(session Session, load *dialect.Load) *work {
	w := &work{
		speller: speller{session, load.Schema.TablesByName()}, session: session, queue: queueOf(session), load: load,
		byName: map[schema.Name]*tableWork{}, children: map[schema.Name][]reference{},
	}
	for i := range load.Schema.Tables {
		table := &load.Schema.Tables[i]
		for k := range table.ForeignKeys {
			key := &table.ForeignKeys[k]
			w.children[key.Parent] = append(w.children[key.Parent], reference{child: table, key: key})
		}
	}
	return w
}

func (w *work) add(load *dialect.TableLoad) *tableWork {
	t := &tableWork{work: w, TableLoad: *load, columns: columnsOf(load.Table, load.Columns)}
	for i := range load.Table.Columns {
		if column := &load.Table.Columns[i]; column.AutoIncrement && t.auto == nil {
			t.auto = column
		}
	}
	if t.auto != nil && !slices.Contains(t.columns, t.auto) {
		t.columns = append(t.columns, t.auto)
	}
	w.tables = append(w.tables, t)
	w.byName[load.Table.ID()] = t
	return t
}

func (w *work) counts() []dialect.Counts {
	return spell.Each(w.tables[:len(w.load.Tables)], func(t *tableWork) dialect.Counts { return t.counts })
}

// temp creates a temporary table, and fills it if there is a query.
func (w *work) temp(ctx context.Context, columns []*schema.Column, lookup []string, query string) (table string, rows int64, err error) {
	w.tempCount++
	table, err = w.session.CreateTemp(ctx, fmt.Sprint("schemactl_", w.tempCount), columns, lookup)
	if table != "" { // it may be there even after an error, if another table's failure stopped this one's work
		w.temps = append(w.temps, table)
	}
	if err != nil {
		return "", 0, err
	}
	if query != "" {
		rows, err = w.session.Exec(ctx, "INSERT INTO "+table+" "+query)
	}
	return table, rows, err
}

// dropTemps returns the work's error if it has one: after that, the engine may
// refuse everything but a rollback.
func (w *work) dropTemps(ctx context.Context, failure error) error {
	var dropErr error
	for _, t := range w.tables {
		dropErr = errors.Join(dropErr, t.before.Close(), t.after.Close())
	}
	ctx = context.WithoutCancel(ctx)
	dropErr = errors.Join(dropErr, w.queue.Run(ctx, spell.Each(w.temps, func(table string) func() error {
		return func() error { return w.session.DropTemp(ctx, table) }
	})))
	if failure != nil {
		return failure
	}
	return dropErr
}

const lineBits = 40

func (t *tableWork) placeNumber(origin *row.Origin) int64 {
	if t.originCount == 0 || t.origins[len(t.origins)-1] != origin {
		t.origins = append(t.origins, origin)
		t.originCount++
	}
	return int64(len(t.origins)-1) << lineBits
}

func (w *work) place(number int64, column int) row.Place {
	return w.origins[number>>lineBits].Place(number&(1<<lineBits-1), column)
}

// takesDefault reports whether NULL in the column stands for its default.
func (t *tableWork) takesDefault(column *schema.Column) bool {
	return t.Defaults && !column.Nullable && column.Default.Kind != schema.NoDefault && !column.AutoIncrement
}

// pinned reports whether a stored row keeps its value of the column, whatever
// the source says.
func (t *tableWork) pinned(column *schema.Column) bool {
	if t.respells && slices.Contains(t.Key, column.Name) {
		return column == t.auto
	}
	return column == t.auto || slices.Contains(t.Table.PrimaryKey, column.Name)
}

func (t *tableWork) updatable() []*schema.Column {
	return slices.DeleteFunc(slices.Clone(t.columns), t.pinned)
}

// sameKey is the condition that the rows under two aliases have the same key.
func (t *tableWork) sameKey(left, right string) string { return t.same(t.Table, t.Key, left, right) }

// differs is the condition that a value is not exactly that of the stored row t.
func (t *tableWork) differs(column *schema.Column, value string) string {
	return "NOT (" + t.Same(t.Exact(column, value), t.Exact(column, "t."+t.quote(column.Name))) + ")"
}

// findOtherChildren adds the foreign keys that the schema does not show, if the
// load takes away what they may refer to.
func (w *work) findOtherChildren(ctx context.Context) error {
	finder, ok := w.session.(ChildFinder)
	if !ok || !slices.ContainsFunc(w.tables, func(t *tableWork) bool { return t.counts.Deleted > 0 || t.changesUniqueKey() }) {
		return nil
	}
	tables, err := finder.OtherChildren(ctx, w.load.Schema)
	for _, ref := range outsideReferences(tables) {
		w.children[ref.key.Parent] = append(w.children[ref.key.Parent], ref)
	}
	return err
}

func outsideReferences(tables []schema.Table) (references []reference) {
	for i := range tables {
		for k := range tables[i].ForeignKeys {
			references = append(references, reference{child: &tables[i], key: &tables[i].ForeignKeys[k], outside: true})
		}
	}
	return references
}

func (t *tableWork) changesUniqueKey() bool {
	return slices.ContainsFunc(columnsOf(t.Table, slices.Concat(t.Table.UniqueKeys()...)), t.cells.changed)
}
