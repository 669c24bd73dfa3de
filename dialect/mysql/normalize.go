package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// planner is a [dialect.Planner], with or without a server to ask.
type planner struct {
	server
	live *tx
}

// Engine implements [dialect.Planner].
func (p planner) Engine() dialect.Engine {
	engine := dialect.Engine{
		Name: schema.MySQL, FoldName: sqltext.MySQL.Fold, LowersTables: p.tableCase == 1, MaxNameBytes: maxName,
		CommitsDDL: true, NumberedKeys: numberedKeys,
	}
	if p.tableCase != 0 {
		engine.FoldTable = sqltext.MySQL.Fold
	}
	return engine
}

var numberedKeys = regexp.MustCompile(`_ibfk_\d+$`)

// The most characters in a name and in comments.
const (
	maxName         = 64
	maxComment      = 1024
	maxTableComment = 2048
)

type normalizer struct {
	planner
	desired, current *schema.Schema
	tables, before   map[schema.Name]*schema.Table
	collations       collations
	// foreign holds the tables that were not written for these servers.
	foreign  map[*schema.Table]bool
	notes    schema.Notes
	refusals []error
}

// Normalize implements [dialect.Planner].
func (p planner) Normalize(ctx context.Context, desired, current *schema.Schema) (schema.Notes, error) {
	if p.live != nil {
		if err := p.live.recallJournals(ctx, desired, current); err != nil {
			return nil, err
		}
	}
	notes := recall(desired)
	n := &normalizer{
		notes: notes, planner: p, desired: desired, current: current, tables: desired.TablesByName(), before: current.TablesByName(),
		collations: collations{flavor: p.flavor, found: map[string]string{"binary": "binary"}},
		foreign:    map[*schema.Table]bool{},
	}
	if p.live != nil {
		n.collations.conn = p.live.conn
	}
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
	if err := n.objects(ctx); err != nil {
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
	n.refuse(table, "%s cannot be carried to %s, which %s; to go without it, pass --exclude %q", what, n.flavor, why, table.Name+"."+name)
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
	case len(name) > maxName && utf8.RuneCountInString(name) > maxName:
		return fmt.Sprintf("is longer than %d characters", maxName)
	case strings.HasSuffix(name, " "):
		return "ends with a space"
	case strings.ContainsFunc(name, isSupplementary):
		return "has an emoji or another character beyond U+FFFF"
	default:
		return ""
	}
}

func (n *normalizer) table(ctx context.Context, table *schema.Table) error {
	before := n.old(table)
	if table.Namespace != "" {
		n.refuse(table, "a %s database has no namespaces", n.flavor)
	}
	if problem := nameProblem(table.Name); problem != "" {
		n.refuse(table, "%s takes no name that %s; rename the table in the source", n.flavor, problem)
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
			n.refuse(table, "%s cannot tell columns %q and %q apart; rename one in the source", n.flavor, other, column.Name)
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
	return nil
}

func (n *normalizer) options(ctx context.Context, table, before *schema.Table) (err error) {
	stated := table.Options
	options := schema.Options{StorageEngine: cmp.Or(stated.StorageEngine, before.Options.StorageEngine, "InnoDB"), Partitioning: stated.Partitioning}
	for _, engine := range []string{"InnoDB", "MyISAM", "Aria", "MEMORY", "CSV", "ARCHIVE", before.Options.StorageEngine} {
		if strings.EqualFold(engine, options.StorageEngine) {
			options.StorageEngine = engine
		}
	}
	if options.StorageEngine == "Aria" && n.flavor == mySQL {
		options.StorageEngine = "InnoDB"
		n.note(schema.Altered, table, "MySQL has no Aria, so the table uses InnoDB")
	}

	inherited := cmp.Or(before.Options.Collation, n.collation)
	if stated.Charset == "" && stated.Collation == "" {
		// Text from another engine may hold any character, whatever the database's default.
		stated.Charset = charsetOf(inherited)
		if inherited == "" || before.Name == "" && n.foreign[table] {
			stated.Charset = "utf8mb4"
		}
	}
	if stated.Collation == "" && canonicalCharset(stated.Charset) == charsetOf(inherited) && (n.foreign[table] || table.Options.Charset == "") {
		stated.Collation = inherited
	}
	if options.Charset, options.Collation, err = n.text(ctx, table, stated.Charset, stated.Collation); err != nil {
		return err
	}

	parameters := parseParameters(stated.Parameters)
	for name := range parameters {
		if owner := ownerOfParameter(name); owner != either && n.flavor != either && owner != n.flavor {
			if strings.HasPrefix(name, "ENCRYPT") {
				n.refuse(table, "%s cannot be carried to %s, and the rows would lie unencrypted", name, n.flavor)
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
	charset, collation = n.complete(charset, collation)
	_, known := n.charsets[charset]
	nearest, err := n.collations.nearest(ctx, collation)
	switch {
	case err != nil:
		return "", "", err
	case nearest == "" && collation != "":
		n.refuse(table, "%s has no collation %q", n.flavor, collation)
	case !known && (n.live != nil || len(tokenize(charset)) != 1):
		n.refuse(table, "%s has no character set %q", n.flavor, charset)
	case nearest != collation:
		n.notes.Add(schema.Altered.Note("%s has no collation %s, and uses %s in its place", n.flavor, collation, nearest))
	}
	return charset, nearest, nil
}

// storedComment is what the servers keep of a comment.
func storedComment(comment string) string {
	return strings.Map(func(r rune) rune {
		if isSupplementary(r) {
			return '?'
		}
		return r
	}, comment)
}

func (n *normalizer) comment(table *schema.Table, owner, comment string, limit int) string {
	if len(comment) > limit && utf8.RuneCountInString(comment) > limit {
		comment = string([]rune(comment)[:limit])
		n.note(schema.Altered, table, "the comment on %s is cut to %d characters", owner, limit)
	}
	stored := storedComment(comment)
	if stored != comment {
		n.note(schema.Altered, table, "the comment on %s has an emoji, which %s keeps as ?", owner, n.flavor)
	}
	return stored
}
