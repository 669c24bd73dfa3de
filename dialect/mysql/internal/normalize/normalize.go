// Package normalize rewrites a wanted schema to what the server would report once it had it.
package normalize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/inspect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/memo"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// The most characters in a name and in comments.
const (
	MaxName         = 64
	maxComment      = 1024
	maxTableComment = 2048
)

type normalizer struct {
	syntax.Server
	// live and seen are nil with no server to ask.
	live             *conn.Conn
	seen             *inspect.Result
	desired, current *schema.Schema
	tables, before   map[schema.Name]*schema.Table
	collations       conn.Collations
	// foreign holds the tables that were not written for these servers.
	foreign  map[*schema.Table]bool
	notes    schema.Notes
	refusals []error
}

// Schema rewrites desired to what the server would report. With no server to ask, live and seen are nil.
func Schema(
	ctx context.Context, s syntax.Server, live *conn.Conn, seen *inspect.Result, desired, current *schema.Schema,
) (schema.Notes, error) {
	n := &normalizer{Server: s, live: live, seen: seen, desired: desired, current: current, foreign: map[*schema.Table]bool{}}
	n.notes = memo.RecallKeys(desired)
	n.tables = desired.TablesByName()
	n.before = current.TablesByName()
	n.collations = conn.NewCollations(s.Flavor, live)
	for i := range desired.Tables {
		if err := n.table(ctx, &desired.Tables[i]); err != nil {
			return nil, err
		}
	}
	n.fitKeys()
	for i := range desired.Tables {
		table := &desired.Tables[i]
		n.fitRow(table)
		n.oneCounter(table)
		n.defaults(table)
		n.indexes(table)
		n.constraints(table)
	}
	if len(n.refusals) > 0 {
		return nil, errors.Join(n.refusals...)
	}
	for i := range desired.Tables {
		if err := n.expressions(ctx, &desired.Tables[i]); err != nil {
			return nil, err
		}
	}
	n.nameConstraints()
	n.supportKeys()
	for i := range desired.Tables {
		n.nameIndexes(&desired.Tables[i])
	}
	grants := n.takeGrants()
	if err := n.objects(ctx); err != nil {
		return nil, err
	}
	if err := n.grants(ctx, grants); err != nil {
		return nil, err
	}
	return n.notes, errors.Join(n.refusals...)
}

func (n *normalizer) note(kind schema.NoteKind, table *schema.Table, format string, args ...any) {
	n.notes = append(n.notes, kind.OnTable(table.ID(), format, args...))
}

func (n *normalizer) refuse(table *schema.Table, format string, args ...any) {
	n.refusals = append(n.refusals, fmt.Errorf("%s: %w", table.ID(), fmt.Errorf(format, args...)))
}

// cannotCarry refuses a constraint, and says how to go without it.
func (n *normalizer) cannotCarry(table *schema.Table, what, name, why string) {
	n.refuse(table, "%s cannot be carried to %s, which %s; to go without it, pass --exclude %q", what, n.Flavor, why, table.Name+"."+name)
}

// patternName is what --exclude calls a constraint, which may have no name.
func patternName(name, kind string, position int) string {
	return cmp.Or(name, fmt.Sprint(kind, position+1))
}

// old returns the table as the target has it, or an empty one.
func (n *normalizer) old(table *schema.Table) *schema.Table {
	if before := n.before[table.ID()]; before != nil {
		return before
	}
	return &schema.Table{}
}

// nameProblem says why the servers would refuse a name, if they would.
func nameProblem(name string) string {
	switch {
	case len(name) > MaxName && utf8.RuneCountInString(name) > MaxName:
		return fmt.Sprintf("is longer than %d characters", MaxName)
	case strings.HasSuffix(name, " "):
		return "ends with a space"
	case strings.ContainsFunc(name, syntax.IsSupplementary):
		return "has an emoji or another character beyond U+FFFF"
	default:
		return ""
	}
}

func (n *normalizer) table(ctx context.Context, table *schema.Table) error {
	before := n.old(table)
	if table.Namespace != "" {
		n.refuse(table, "a %s database has no namespaces", n.Flavor)
	}
	if problem := nameProblem(table.Name); problem != "" {
		n.refuse(table, "%s takes no name that %s; rename the table in the source", n.Flavor, problem)
	}
	n.foreign[table] = table.Options.StorageEngine == "" || (table.Unstated | n.desired.Unstated).Has(schema.EngineOptions)
	table.Comment = n.comment(table, "the table", table.Comment, maxTableComment)
	if table.Options != before.Options || before.Name == "" {
		if err := n.options(ctx, table, before); err != nil {
			return err
		}
	}
	folded := make(map[string]string, len(table.Columns))
	for i := range table.Columns {
		column := &table.Columns[i]
		old := before.Column(column.Name)
		if other, ok := folded[strings.ToLower(column.Name)]; ok {
			n.refuse(table, "%s cannot tell columns %q and %q apart; rename one in the source", n.Flavor, other, column.Name)
		}
		folded[strings.ToLower(column.Name)] = column.Name
		column.Nullable = column.Nullable && !column.AutoIncrement && !slices.Contains(table.PrimaryKey, column.Name)
		if old != nil && old.Differences(column) == 0 && table.Options.Collation == before.Options.Collation {
			continue
		}
		if err := n.column(ctx, table, column, old); err != nil {
			return err
		}
	}
	n.rowKey(table)
	return nil
}

// rowKey gives a table the invisible key that a server requires or generates. A stored table with no key stays so.
func (n *normalizer) rowKey(table *schema.Table) {
	before := n.old(table)
	if before.Name == "" || len(before.PrimaryKey) > 0 {
		n.AddRowKey(table, syntax.RowKey)
	}
	generated := []string{syntax.RowKey}
	if !slices.Equal(before.PrimaryKey, generated) && slices.Equal(table.PrimaryKey, generated) && n.foreign[table] {
		n.note(schema.Altered, table, "it gets the invisible primary key %s, since the server takes no table without one", syntax.RowKey)
	}
	if n.GeneratesKeys && slices.Equal(before.PrimaryKey, generated) && !slices.Equal(table.PrimaryKey, generated) &&
		table.Column(syntax.RowKey) != nil {
		n.refuse(table, "it can have another primary key only without the generated column %s; pass `--prune` to drop that", syntax.RowKey)
	}
}

func (n *normalizer) options(ctx context.Context, table, before *schema.Table) (err error) {
	stated := table.Options
	options := schema.Options{StorageEngine: cmp.Or(stated.StorageEngine, before.Options.StorageEngine, "InnoDB"),
		Partitioning: stated.Partitioning}
	for _, engine := range []string{"InnoDB", "MyISAM", "Aria", "MEMORY", "CSV", "ARCHIVE", before.Options.StorageEngine} {
		if strings.EqualFold(engine, options.StorageEngine) {
			options.StorageEngine = engine
		}
	}
	if options.StorageEngine == "Aria" && n.Flavor == syntax.MySQL {
		options.StorageEngine = "InnoDB"
		n.note(schema.Altered, table, "MySQL has no Aria, so the table uses InnoDB")
	}

	inherited := cmp.Or(before.Options.Collation, n.DefaultCollation)
	if stated.Charset == "" && stated.Collation == "" {
		// Text from another engine may hold any character, whatever the database's default.
		stated.Charset = syntax.CharsetOf(inherited)
		if inherited == "" || before.Name == "" && n.foreign[table] {
			stated.Charset = "utf8mb4"
		}
	}
	if stated.Collation == "" && syntax.CanonicalCharset(stated.Charset) == syntax.CharsetOf(inherited) &&
		(n.foreign[table] || table.Options.Charset == "") {
		stated.Collation = inherited
	}
	if options.Charset, options.Collation, err = n.text(ctx, table, stated.Charset, stated.Collation); err != nil {
		return err
	}

	parameters := syntax.ParseParameters(stated.Parameters)
	for name := range parameters {
		if owner := syntax.OwnerOfParameter(name); owner != syntax.Either && n.Flavor != syntax.Either && owner != n.Flavor {
			if strings.HasPrefix(name, "ENCRYPT") {
				n.refuse(table, "%s cannot be carried to %s, and the rows would lie unencrypted", name, n.Flavor)
			}
			n.note(schema.NotCarried, table, "only %s has the option %s", owner, name)
			delete(parameters, name)
		}
	}
	options.Parameters = parameters.String()
	table.Options = options
	return nil
}

// text returns this server's character set and collation for those of a source.
func (n *normalizer) text(ctx context.Context, table *schema.Table, charset, collation string) (_, _ string, _ error) {
	charset, collation = n.Complete(charset, collation)
	_, known := n.Charsets[charset]
	nearest, err := n.collations.Nearest(ctx, collation)
	switch {
	case err != nil:
		return "", "", err
	case nearest == "" && collation != "":
		n.refuse(table, "%s has no collation %q", n.Flavor, collation)
	case !known && (n.live != nil || len(sqltext.MySQL.Tokens(charset)) != 1):
		n.refuse(table, "%s has no character set %q", n.Flavor, charset)
	case nearest != collation:
		n.notes.Add(schema.Altered.Note("%s has no collation %s, and uses %s in its place", n.Flavor, collation, nearest))
	}
	return charset, nearest, nil
}

func (n *normalizer) comment(table *schema.Table, owner, comment string, limit int) string {
	if len(comment) > limit && utf8.RuneCountInString(comment) > limit {
		comment = string([]rune(comment)[:limit])
		n.note(schema.Altered, table, "the comment on %s is cut to %d characters", owner, limit)
	}
	stored := syntax.StoredComment(comment)
	if stored != comment {
		n.note(schema.Altered, table, "the comment on %s has an emoji, which %s keeps as ?", owner, n.Flavor)
	}
	return stored
}
