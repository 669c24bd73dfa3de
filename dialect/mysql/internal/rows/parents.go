package rows

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/inspect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

const (
	// mostParents keeps the memory flat where a key has many.
	mostParents = 1 << 18
	// idsInQuery keeps a query within a small max_allowed_packet.
	idsInQuery = 10_000
)

var noKeyChecks = []syntax.Setting{{Name: "foreign_key_checks", Value: "0"}}

// parentKey is a foreign key to an integer primary key.
type parentKey struct {
	// at is the position of its column in a row.
	at int
	// table and column are the parent's, in SQL.
	table, column string
	// locked holds the parents that the transaction has locked once the chunks so far are sent.
	locked map[int64]bool
}

// lockSQL locks some parents and counts them. With IN, the server may read the whole table and so lock other rows too.
// MySQL refuses a locking read that has JSON_TABLE itself in its FROM clause.
func (k parentKey) lockSQL(ids []int64) string {
	list := spell.List(spell.Each(ids, func(id int64) string { return strconv.FormatInt(id, 10) }))
	return fmt.Sprintf("SELECT count(*) FROM (SELECT id FROM JSON_TABLE('[%s]', '$[*]' COLUMNS (id bigint PATH '$')) ids) wanted "+
		"STRAIGHT_JOIN %s p FORCE INDEX (PRIMARY) ON p.%s = wanted.id LOCK IN SHARE MODE", list, k.table, k.column)
}

// parentKeys returns all the foreign keys of a stored table, or none if the server must check them itself. It asks
// the server, since the load's schema lacks the keys that are excluded or that lead to another database.
func (s *Session) parentKeys(ctx context.Context, into relational.Destination) ([]parentKey, error) {
	if into.Table == nil || into.Fresh || len(into.Table.ForeignKeys) == 0 || s.watchesKeys || s.IsFar() {
		return nil, nil
	}
	table, err := s.holdDefinition(ctx, into.Table.ID())
	if table == nil {
		return nil, err
	}
	// A trigger could change a key's value, and its own statements would go unchecked.
	if mayFire, err := s.mayHaveTriggers(ctx, table.Name); mayFire || err != nil {
		return nil, err
	}
	var keys []parentKey
	for _, key := range table.ForeignKeys {
		at := slices.IndexFunc(into.Columns, func(c *schema.Column) bool { return c.Name == key.Columns[0] })
		if len(key.Columns) > 1 || at < 0 || !into.Columns[at].Type.Kind.IsInteger() || into.Columns[at].AutoIncrement {
			return nil, nil
		}
		parent, err := s.holdDefinition(ctx, key.Parent)
		if parent == nil || !slices.Equal(parent.PrimaryKey, key.ParentColumns) {
			return nil, err
		}
		keys = append(keys, parentKey{at, s.Table(key.Parent), syntax.Quote(key.ParentColumns[0]), map[int64]bool{}})
	}
	return keys, nil
}

// holdDefinition opens a table, so that nobody can alter it until the transaction ends. It returns nil if the user may not read it.
func (s *Session) holdDefinition(ctx context.Context, name schema.Name) (*schema.Table, error) {
	var table schema.Table
	_, err := s.Batch(ctx, []conn.Batched{
		conn.Text("SELECT 1 FROM "+s.Table(name)+" LIMIT 0", func([]string) {}),
		conn.Text("SHOW CREATE TABLE "+s.Table(name), func(shown []string) { table, _ = inspect.ParseTable(s.Server, shown[1]) }),
	})
	if conn.IsDenied(err) || conn.HasNumber(err, conn.ErrNoSuchTable) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &table, nil
}

func (s *Session) mayHaveTriggers(ctx context.Context, table string) (bool, error) {
	held, err := s.Privileges(ctx)
	if err != nil || !held.OnDatabase("TRIGGER") {
		return true, err
	}
	found, err := s.FirstRow(ctx, "SELECT count(*) FROM information_schema.triggers WHERE "+s.Here("event_object_schema")+
		" AND event_object_table = "+syntax.QuoteText(table))
	return err != nil || found[0] != "0", err
}

// children is a chunk for a table with foreign keys. The server would find and lock the parents of each row. This does
// so once for each parent, with the same locks, and then lets the server skip its checks. One session sends them all, in order.
type children struct {
	chunk
	keys []parentKey
	// unlocked holds, for each key, the parents that no earlier chunk has.
	unlocked [][]int64
	// references counts the values of the keys, and hasOddID is set if one is no int64.
	references int
	hasOddID   bool
}

func (c *children) add(values []row.Value) bool {
	if !c.chunk.add(values) {
		return false
	}
	for k, key := range c.keys {
		value := values[key.at]
		if value.Kind() != row.Int {
			c.hasOddID = c.hasOddID || !value.IsNull()
			continue
		}
		c.references++
		if id := value.Int(); !key.locked[id] {
			c.unlocked[k] = append(c.unlocked[k], id)
			if len(key.locked) < mostParents {
				key.locked[id] = true
			}
		}
	}
	return true
}

func (c *children) send(ctx context.Context, to *inserter) (written int64, err error) {
	locked, err := c.lockParents(ctx, to.conn)
	*c = children{chunk: c.chunk, keys: c.keys, unlocked: make([][]int64, len(c.keys))}
	if err != nil {
		return 0, err
	}
	if !locked {
		return c.chunk.send(ctx, to)
	}
	err = to.conn.With(ctx, noKeyChecks, func() (err error) {
		written, err = c.chunk.send(ctx, to)
		return err
	})
	return written, err
}

// lockParents reports whether all the parents are there. It does not look if so many are new that the server's checks are quicker.
func (c *children) lockParents(ctx context.Context, session *conn.Conn) (bool, error) {
	var queries []conn.Batched
	wanted, found := 0, 0
	for k, ids := range c.unlocked {
		slices.Sort(ids)
		for some := range slices.Chunk(slices.Compact(ids), idsInQuery) {
			wanted += len(some)
			queries = append(queries, conn.Text(c.keys[k].lockSQL(some), func(count []string) { found += syntax.Atoi(count[0]) }))
		}
	}
	if c.hasOddID || wanted > c.references/4 {
		return false, nil
	}
	_, err := session.Batch(ctx, queries)
	if conn.IsDenied(err) {
		return false, nil
	}
	return found == wanted, err
}
