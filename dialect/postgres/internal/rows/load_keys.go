package rows

import (
	"cmp"
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/lockstep"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// childKey is a foreign key with the table that has it.
type childKey struct {
	table schema.Name
	*schema.ForeignKey
	// partition is set if the key is declared on that part of the table alone.
	partition schema.Name
}

func (k childKey) alter(action string) string {
	return "ALTER TABLE " + lexicon.QuoteName(cmp.Or(k.partition, k.table)) + " " + action
}

func (k childKey) set(mode string) string {
	namespace := cmp.Or(k.partition, k.table).Namespace
	return "SET CONSTRAINTS " + lexicon.QuoteName(schema.Name{Namespace: namespace, Name: k.Name}) + " " + mode
}

func immediateKeys(s *schema.Schema) (keys []childKey) {
	for i := range s.Tables {
		for k := range s.Tables[i].ForeignKeys {
			if key := &s.Tables[i].ForeignKeys[k]; key.Deferral == schema.Immediate {
				keys = append(keys, childKey{table: s.Tables[i].ID(), ForeignKey: key})
			}
		}
	}
	return keys
}

// partitionKeys lists the foreign keys that are declared on a partition, or to one, as keys between the whole tables.
func partitionKeys(s *schema.Schema) (keys []childKey) {
	parents := map[schema.Name]schema.Name{}
	for _, object := range s.Objects {
		if object.Kind == schema.Partition {
			parents[object.ID().Name] = syntax.ParsePartition(object.Definition).Parent
		}
	}
	whole := func(name schema.Name) schema.Name {
		for range len(parents) {
			if parents[name].Name == "" {
				break
			}
			name = parents[name]
		}
		return name
	}
	for _, object := range s.Objects {
		if object.Kind != schema.OtherConstraint || len(parents) == 0 || lexicon.Has(object.Definition, "INITIALLY DEFERRED") {
			continue
		}
		tokens := lexicon.Tokens(object.Definition)
		if at := sqltext.Find(tokens, "REFERENCES"); at < len(tokens) {
			parent, _ := syntax.LeadingName(tokens[at+1:])
			key := &schema.ForeignKey{Name: object.Name, Parent: whole(parent)}
			if lexicon.Has(object.Definition, "DEFERRABLE") {
				key.Deferral = schema.Deferrable
			}
			keys = append(keys, childKey{table: whole(syntax.TableOf(&object)), ForeignKey: key, partition: syntax.TableOf(&object)})
		}
	}
	return keys
}

// loadingOrder returns the positions of the tables, with parents first by the keys of partitions too.
func loadingOrder(load *dialect.Load) []int {
	keys := partitionKeys(load.Schema)
	var shapes schema.Schema
	places := map[schema.Name]int{}
	order := make([]int, len(load.Tables))
	for i, loaded := range load.Tables {
		order[i] = i
		if len(keys) == 0 {
			continue
		}
		shape := loaded.Table.Clone()
		for _, key := range keys {
			if key.table == shape.ID() {
				shape.ForeignKeys = append(shape.ForeignKeys, *key.ForeignKey)
			}
		}
		shapes.Tables = append(shapes.Tables, shape)
		places[shape.ID()] = i
	}
	for i, table := range shapes.TablesInOrder() {
		order[i] = places[table.ID()]
	}
	return order
}

// forward holds the foreign keys whose parents are not loaded before their
// children. Putting off their checks locks the tables, so it waits until the
// rows turn out to need it.
type forward struct {
	keys     []childKey
	deferred bool
}

func forwardKeys(load *dialect.Load, loaded map[schema.Name]int, lifted []childKey) forward {
	return forward{keys: slices.DeleteFunc(append(immediateKeys(load.Schema), partitionKeys(load.Schema)...), func(key childKey) bool {
		return loaded[key.table] == 0 || loaded[key.Parent] < loaded[key.table] || slices.Contains(lifted, key)
	})}
}

func (f *forward) loosen() (statements []string) {
	for _, key := range f.keys {
		statements = append(statements, key.alter("ALTER CONSTRAINT "+lexicon.Quote(key.Name)+" DEFERRABLE"), key.set("DEFERRED"))
	}
	f.deferred = true
	return statements
}

// tighten makes every check before it alters any table.
func (f *forward) tighten() []string {
	if !f.deferred {
		return nil
	}
	statements := spell.Each(f.keys, func(key childKey) string { return key.set("IMMEDIATE") })
	for _, key := range f.keys {
		deferral := cmp.Or(string(key.Deferral), "NOT DEFERRABLE")
		statements = append(statements, key.alter("ALTER CONSTRAINT "+lexicon.Quote(key.Name)+" "+deferral))
	}
	return statements
}

// mayReject reports whether a key may still reject a row that comes before its parent.
func (f *forward) mayReject() bool { return len(f.keys) > 0 && !f.deferred }

func (s *session) Exec(ctx context.Context, sql string) (int64, error) {
	alone := func() (int64, error) { return s.execPastForwardKeys(ctx, sql) }
	return s.queue.Do(&lockstep.Request{SQL: sql, Alone: alone, RetryAlone: s.forward.mayReject()})
}

// execPastForwardKeys runs a statement a second time if a forward key rejects it.
func (s *session) execPastForwardKeys(ctx context.Context, sql string) (count int64, err error) {
	if s.forward.mayReject() {
		err = s.Attempt(ctx, true, func() (err error) {
			count, err = s.Link.Exec(ctx, sql)
			return err
		})
		if conn.CodeOf(err) != conn.ForeignKeyViolation {
			return count, err
		}
		if err := s.Run(ctx, s.forward.loosen()); err != nil {
			return 0, err
		}
	}
	return s.Link.Exec(ctx, sql)
}

// beforeCopy looks ahead, since rows cannot be sent twice. Within one COPY they
// may refer to each other in any order, but those that await a default come later.
func (s *session) beforeCopy(ctx context.Context, into relational.Destination) error {
	if into.Table == nil || s.forward.deferred {
		return nil
	}
	awaitsDefault := s.defaults && slices.ContainsFunc(into.Columns, func(c *schema.Column) bool {
		return !c.Nullable && c.Default.Kind != schema.NoDefault
	})
	mayReferForward := func(key childKey) bool {
		return key.table == into.Table.ID() && (key.Parent != key.table || awaitsDefault)
	}
	if !slices.ContainsFunc(s.forward.keys, mayReferForward) {
		return nil
	}
	// Someone who does not own the tables can still load rows that need no help.
	err := s.Attempt(ctx, true, func() error { return s.Run(ctx, s.forward.loosen()) })
	if conn.CodeOf(err) == conn.InsufficientPrivilege {
		s.forward = forward{}
		return nil
	}
	return err
}

// liftKeys drops the foreign keys between tables that are empty and that nobody is
// using, and their plain indexes. It returns the statements that add them again after the rows.
func (t *Store) liftKeys(ctx context.Context, load *dialect.Load) (lifted []childKey, restore []string, err error) {
	plain := map[schema.Name]*dialect.TableLoad{}
	triggered := map[schema.Name]bool{}
	for _, object := range load.Schema.Objects {
		triggered[syntax.TableOf(&object)] = triggered[syntax.TableOf(&object)] || object.Kind == schema.Trigger
	}
	for i, table := range load.Tables {
		if table.Table.Options.Partitioning == "" && !triggered[table.Table.ID()] {
			plain[table.Table.ID()] = &load.Tables[i]
		}
	}
	for _, key := range immediateKeys(load.Schema) {
		bulk := plain[key.table] != nil && plain[key.table].IsBulk()
		if t.InCaller || !bulk || plain[key.Parent] == nil || key.Options.Postgres.NotValid {
			continue
		}
		child, parent := lexicon.QuoteName(key.table), lexicon.QuoteName(key.Parent)
		requireEmpty := syntax.Assertion("", "SELECT FROM "+child+" UNION ALL SELECT FROM "+parent, "not empty")
		// Adding the key again takes a right that dropping it does not.
		drop := key.alter("DROP CONSTRAINT " + lexicon.Quote(key.Name))
		err := t.Attempt(ctx, true, func() error {
			return t.Run(ctx, []string{
				requireEmpty, "LOCK TABLE " + child + ", " + parent + " NOWAIT", requireEmpty,
				drop, key.alter("ADD " + syntax.ForeignKeySQL(key.ForeignKey)), drop,
			})
		})
		if slices.Contains([]string{conn.RaisedException, conn.LockNotAvailable, conn.InsufficientPrivilege}, conn.CodeOf(err)) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		lifted = append(lifted, key)
		restore = append(restore, key.alter("ADD "+syntax.ForeignKeySQL(key.ForeignKey)),
			spell.When(key.Comment != "", syntax.CommentSQL("CONSTRAINT "+lexicon.Quote(key.Name)+" ON "+child, key.Comment)))
	}
	indexes, err := t.liftIndexes(ctx, lifted)
	return lifted, append(indexes, restore...), err
}
