package rows

import (
	"context"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/schema"
)

var (
	_ relational.Locker        = (*Session)(nil)
	_ relational.ChildFinder   = (*Session)(nil)
	_ relational.ParentFinder  = (*Session)(nil)
	_ relational.ChangeCounter = (*Session)(nil)
)

// LockTable locks every row and the gaps between them, since LOCK TABLES would commit.
func (s *Session) LockTable(ctx context.Context, table string) error {
	_, err := s.firstValue(ctx, "SELECT count(*) FROM "+table+" USE INDEX ()"+s.Current())
	return err
}

// LockRows implements [relational.Locker].
func (s *Session) LockRows(ctx context.Context, from string) error {
	_, err := s.firstValue(ctx, "SELECT count(*) FROM "+from+" FOR UPDATE")
	return err
}

// Current makes a locking read. Any other sees the transaction's first snapshot.
func (*Session) Current() string { return " LOCK IN SHARE MODE" }

// Fingerprint implements [relational.Locker].
func (*Session) Fingerprint([]string) string { return "" }

// CountsOnlyChanges implements [relational.ChangeCounter].
func (*Session) CountsOnlyChanges() {}

// OtherChildren finds the tables of other databases that refer to this one.
func (s *Session) OtherChildren(ctx context.Context, _ *schema.Schema) ([]schema.Table, error) {
	return s.keysBetweenDatabases(ctx, "referenced_table_schema = DATABASE() AND table_schema <> DATABASE()")
}

// OtherParents finds the tables of this database that refer to another.
func (s *Session) OtherParents(ctx context.Context) ([]schema.Table, error) {
	return s.keysBetweenDatabases(ctx, s.Here("table_schema")+" AND referenced_table_schema <> DATABASE()")
}

// keysBetweenDatabases returns a table for each of the foreign keys that meet a condition.
func (s *Session) keysBetweenDatabases(ctx context.Context, condition string) (children []schema.Table, err error) {
	query := `SELECT IF(table_schema = DATABASE(), '', table_schema), table_name, ordinal_position, column_name,
IF(referenced_table_schema = DATABASE(), '', referenced_table_schema), referenced_table_name, referenced_column_name
FROM information_schema.key_column_usage WHERE ` + condition + ` ORDER BY table_schema, table_name, constraint_name, ordinal_position`
	err = s.EachRow(ctx, query, func(r []string) {
		if r[2] == "1" {
			// The action is not read, so the worst is assumed.
			key := schema.ForeignKey{Parent: schema.Name{Namespace: r[4], Name: r[5]}, OnUpdate: schema.SetNull}
			children = append(children, schema.Table{Namespace: r[0], Name: r[1], ForeignKeys: []schema.ForeignKey{key}})
		}
		key := &children[len(children)-1].ForeignKeys[0]
		key.Columns = append(key.Columns, r[3])
		key.ParentColumns = append(key.ParentColumns, r[6])
	})
	return children, err
}
