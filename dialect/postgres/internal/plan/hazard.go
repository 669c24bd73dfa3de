package plan

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// lock is whom a lock on a table keeps waiting.
type lock int

const (
	nobody    lock = iota
	writers        // SHARE, SHARE ROW EXCLUSIVE and EXCLUSIVE
	everybody      // ACCESS EXCLUSIVE
)

// lockOf returns the strongest lock that some SQL takes on the table that it is about.
func lockOf(tokens []sqltext.Token) lock {
	starts := func(phrases ...string) bool { return sqltext.StartsWith(tokens, phrases...) }
	has := func(phrases ...string) bool { return sqltext.Find(tokens, phrases...) < len(tokens) }
	switch {
	case starts("DO"):
		return lockOfBlock(lexicon.Tokens(sqltext.At(tokens, 1).Value()))
	case has("INDEX CONCURRENTLY"):
		return nobody
	case starts("ALTER TABLE"):
		c := sqltext.Cursor{Rest: tokens[2:]}
		c.Accept("ONLY")
		c.Name()
		return slices.Max(append(spell.Each(sqltext.SplitList(c.Rest), lockOfAction), nobody))
	case starts("LOCK") && has("ACCESS EXCLUSIVE"), starts("CREATE TABLE", "CREATE UNLOGGED TABLE") && has("PARTITION OF"),
		starts("DROP TABLE", "DROP VIEW", "DROP MATERIALIZED VIEW", "DROP INDEX", "DROP TRIGGER", "DROP POLICY", "DROP RULE",
			"CREATE POLICY", "ALTER POLICY", "CREATE RULE", "CREATE OR REPLACE RULE", "CREATE OR REPLACE VIEW", "ALTER VIEW", "REFRESH"):
		return everybody
	case starts("LOCK", "CREATE INDEX", "CREATE UNIQUE INDEX", "CREATE TRIGGER", "CREATE CONSTRAINT TRIGGER", "CREATE OR REPLACE TRIGGER"):
		return writers
	default:
		return nobody
	}
}

func lockOfBlock(body []sqltext.Token) (strongest lock) {
	for at, token := range body {
		if token.IsAny(";", "BEGIN", "THEN") {
			rest := body[at+1:]
			end := slices.IndexFunc(rest, func(t sqltext.Token) bool { return t.Is(";") })
			strongest = max(strongest, lockOf(rest[:max(end, 0)]))
		}
	}
	return strongest
}

func lockOfAction(action []sqltext.Token) lock {
	if sqltext.StartsWith(action, "ALTER COLUMN") && len(action) > 3 {
		action = action[3:]
	}
	has := func(phrase string) bool { return sqltext.Find(action, phrase) < len(action) }
	setsOptions := sqltext.StartsWith(action, "SET", "RESET") && sqltext.At(action, 1).Is("(")
	switch {
	case setsOptions, sqltext.StartsWith(action, "VALIDATE", "SET STATISTICS", "CLUSTER ON", "SET WITHOUT CLUSTER"):
		return nobody
	case sqltext.StartsWith(action, "ADD") && has("FOREIGN KEY"), sqltext.StartsWith(action, "ENABLE", "DISABLE") && has("TRIGGER"):
		return writers
	default:
		return everybody
	}
}

// isShared reports whether others may be using a table before the migration commits.
func (p *planner) isShared(table schema.Name) bool {
	return !p.m.Fresh[table] && (p.to[table] == nil || p.from[table] != nil)
}

// addHazards names the locks that a statement takes, and says if it takes a name away.
func (p *planner) addHazards(s *dialect.Statement) {
	add := func(condition bool, hazard dialect.Hazard) {
		if condition && !s.Has(hazard) {
			s.Hazards = append(s.Hazards, hazard)
		}
	}
	tokens := lexicon.Tokens(s.SQL)
	if p.isShared(s.Table) && !online.DropsMemo(s.SQL) {
		held := lockOf(tokens)
		if held == nobody && sqltext.StartsWith(tokens, "ALTER TABLE") {
			s.Hazards = slices.DeleteFunc(s.Hazards, func(h dialect.Hazard) bool { return h == dialect.BlocksWrites })
		}
		add(held >= writers, dialect.BlocksWrites)
		add(held == everybody, dialect.BlocksReads)
		add(slices.ContainsFunc(s.Changes, takesName), dialect.BreaksClients)
	}
	block := func(table schema.Name, hazard dialect.Hazard) {
		listed := slices.ContainsFunc(s.AlsoBlocks, func(b dialect.Blocked) bool { return b.Table == table })
		if table != s.Table && p.from[table] != nil && !p.m.Fresh[table] && !listed {
			s.AlsoBlocks = append(s.AlsoBlocks, dialect.Blocked{Table: table, Hazard: hazard})
		}
	}
	if table := p.from[s.Table]; table != nil {
		dropped := lexicon.NameOf(sqltext.At(tokens, sqltext.Find(tokens, "DROP CONSTRAINT")+2))
		for _, key := range table.ForeignKeys {
			if key.Name == dropped {
				block(key.Parent, dialect.BlocksReads)
			}
		}
	}
	for at, token := range tokens {
		if token.Is("REFERENCES") && sqltext.StartsWith(tokens, "ALTER TABLE", "CREATE") {
			parent, _ := syntax.LeadingName(tokens[at+1:])
			block(parent, dialect.BlocksWrites)
		}
	}
}

func takesName(change schema.Change) bool {
	switch c := change.(type) {
	case schema.DropTable, schema.DropColumn, schema.RenameTable, schema.RenameColumn:
		return true
	case schema.DropObject:
		return syntax.IsView(c.Object) || syntax.IsRoutine(c.Object) || c.Object.Kind == schema.Sequence
	default:
		return false
	}
}

// sizeSQL selects the size of the relations that an expression or a query gives, with their partitions and heirs.
func sizeSQL(relations string) string {
	return `WITH RECURSIVE parts(id) AS (SELECT id::oid FROM (` + relations + `) named(id)
UNION SELECT inhrelid FROM pg_inherits JOIN parts ON inhparent = id) SELECT coalesce(sum(pg_table_size(id)), 0) FROM parts;
`
}

func selectRelation(name schema.Name) string {
	return "SELECT to_regclass(" + syntax.Literal(lexicon.QuoteName(name)) + ")"
}

// scanned is a query for the stored tables that a statement goes through, or "" if there are none.
func (p *planner) scanned(s *dialect.Statement) string {
	tokens := lexicon.Tokens(s.SQL)
	builds := sqltext.StartsWith(tokens, "CREATE INDEX", "CREATE UNIQUE INDEX")
	table := selectRelation(p.m.StoredTable(s.Table))
	switch {
	case p.m.Fresh[s.Table] || !builds && !s.Has(dialect.RewritesTable) && !s.Has(dialect.MayFail):
		return ""
	case sqltext.StartsWith(tokens, "ALTER DOMAIN"):
		return "SELECT attrelid::regclass FROM pg_attribute JOIN pg_class c ON c.oid = attrelid AND relkind = 'r' " +
			"WHERE atttypid = to_regtype(" + syntax.Literal(lexicon.QuoteName(s.Table)) + ")"
	case p.from[s.Table] == nil && !p.isStoredPartition(s.Table):
		return ""
	case sqltext.StartsWith(tokens, "CREATE") && lexicon.Has(s.SQL, "PARTITION OF"): // only a default partition can hold its rows
		return "SELECT partdefid::regclass FROM pg_partitioned_table WHERE partdefid <> 0 AND partrelid IN " +
			"(SELECT relid FROM pg_partition_tree((" + table + ")))"
	default:
		return table
	}
}

func (p *planner) isStoredPartition(name schema.Name) bool {
	return slices.ContainsFunc(p.oldObjects, func(o *schema.Object) bool { return o.Kind == schema.Partition && o.ID().Name == name })
}

// addSizes gives each statement that goes through a stored table the size of that. Unless it is
// online, a plan is of use without them, and so does not wait for a table that is locked.
func (p *planner) addSizes(ctx context.Context, server *conn.Tx, statements []dialect.Statement) error {
	queries := spell.When(!p.m.Online, "SET LOCAL lock_timeout = '100ms';")
	var scanning []*dialect.Statement
	for i := range statements {
		if tables := p.scanned(&statements[i]); tables != "" {
			scanning = append(scanning, &statements[i])
			queries += sizeSQL(tables)
		}
	}
	if len(scanning) == 0 {
		return nil
	}
	err := server.Attempt(ctx, false, func() error {
		sets, err := server.Batch(ctx, queries)
		for i := 0; err == nil && i < len(scanning); i++ {
			scanning[i].Bytes = syntax.Number(sets[i][0][0])
		}
		return err
	})
	if conn.CodeOf(err) != "" && !p.m.Online {
		return nil
	}
	return err
}

func anyTable(schema.Name) bool { return true }

// largeTables measures the tables that an online migration changes. A migration file will meet other databases, so for that all are large.
func largeTables(ctx context.Context, server *conn.Tx, m *dialect.Migration) (func(schema.Name) bool, error) {
	if !m.Online || m.ForMigrationTool {
		return anyTable, nil
	}
	var tables []schema.Name
	var queries string
	for _, change := range m.Changes {
		if _, inTable := change.(schema.TableChange); inTable && !slices.Contains(tables, change.Subject()) {
			tables = append(tables, change.Subject())
			queries += sizeSQL(selectRelation(m.StoredTable(change.Subject())))
		}
	}
	large := map[schema.Name]bool{}
	err := server.Attempt(ctx, false, func() error {
		sets, err := server.Batch(ctx, queries)
		for i := 0; err == nil && i < len(tables); i++ {
			large[tables[i]] = syntax.Number(sets[i][0][0]) > smallTable
		}
		return err
	})
	return func(table schema.Name) bool { return large[table] }, err
}
