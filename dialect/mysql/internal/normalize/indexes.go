package normalize

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

func (n *normalizer) indexes(table *schema.Table) {
	before := n.old(table)
	table.PrimaryKeyName = ""
	n.keepIgnoredClauses(table)
	kept := table.Indexes[:0]
	for i, index := range table.Indexes {
		if syntax.HasIndex(before, &index) && n.fits(table, &index) {
			kept = append(kept, index)
		} else if why := n.index(table, &index); why == "" {
			kept = append(kept, index)
		} else if index.Type == schema.Unique {
			n.cannotCarry(table, "unique index "+index.Label(), patternName(index.Name, "index", i), why)
		} else {
			n.note(schema.NotCarried, table, "index %s is not carried to %s, which %s", index.Label(), n.Flavor, why)
		}
	}
	table.Indexes = slices.DeleteFunc(kept, func(index schema.Index) bool { return strings.HasPrefix(index.Name, syntax.HelperPrefix) })
}

// fits reports whether the columns of a stored index keep their types.
func (n *normalizer) fits(table *schema.Table, index *schema.Index) bool {
	return !slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool {
		column := table.Column(part.Column)
		old := n.old(table).Column(part.Column)
		return column != nil && old != nil && !column.Type.Equal(old.Type)
	})
}

// index puts an index in the server's terms, or says what the server lacks for it.
func (n *normalizer) index(table *schema.Table, index *schema.Index) (why string) {
	if index.Type == schema.Unique && onlySkipsNulls(index) {
		index.Where = ""
	}
	if why := n.obstacle(table, index); why != "" {
		return why
	}
	n.undefer(table, "unique index "+index.Label(), &index.Deferral)
	if index.Include != nil {
		n.note(schema.NotCarried, table, "index %s goes without its included columns", index.Label())
	}
	index.Constraint = false
	index.Clustered = false
	index.Include = nil
	index.Comment = n.comment(table, "index "+index.Label(), index.Comment, maxComment)
	innoDB := table.Options.StorageEngine == "InnoDB"
	options := &index.Options.MySQL
	hidden := options.Invisible || options.Ignored
	options.Invisible = hidden && n.Flavor != syntax.MariaDB
	options.Ignored = hidden && n.Flavor == syntax.MariaDB
	if n.Flavor == syntax.MariaDB && options.Parser == "ngram" {
		n.note(schema.NotCarried, table, "index %s goes without the ngram parser, which MariaDB lacks", index.Label())
		options.Parser = ""
	}
	if n.Flavor == syntax.MySQL && innoDB {
		options.KeyBlockSize = "" // the server drops it without a word
	}
	ordered := index.Type == schema.Regular || index.Type == schema.Unique
	if index.Method = strings.ToLower(index.Method); !ordered || index.Method == "hash" && n.Flavor == syntax.MySQL && innoDB {
		index.Method = ""
	}
	for i := range index.Parts {
		part := &index.Parts[i]
		part.Collation = ""
		part.Descending = part.Descending && ordered && (n.Flavor != syntax.MariaDB || n.Version >= 100800)
		if column := table.Column(part.Column); column == nil || !ordered ||
			!syntax.IsLong(column.Type) && part.Prefix >= column.Type.Length {
			part.Prefix = 0
		}
	}
	if index.Type == schema.Regular {
		n.addPrefixes(table, index)
	}
	return ""
}

func (n *normalizer) obstacle(table *schema.Table, index *schema.Index) string {
	anyPart := func(has func(part schema.IndexPart, t schema.Type) bool) bool {
		return slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool {
			if column := table.Column(part.Column); column != nil {
				return has(part, column.Type)
			}
			return has(part, schema.Type{})
		})
	}
	switch {
	case index.Where != "":
		return "has no partial indexes"
	case len(index.Parts) > 32, len(index.Parts) > 16 && n.Flavor != syntax.MariaDB:
		return "takes fewer columns in an index"
	case n.Flavor == syntax.MariaDB && index.Columns() == nil:
		return "has no indexes on expressions"
	case index.Type == schema.Unique && anyPart(func(part schema.IndexPart, _ schema.Type) bool { return part.Collation != "" }):
		return "has no collations in an index"
	case index.Type == schema.Fulltext && anyPart(func(_ schema.IndexPart, t schema.Type) bool { return !t.Kind.IsText() }):
		return "has fulltext indexes only on text columns"
	case index.Type == schema.Spatial && (anyPart(func(_ schema.IndexPart, t schema.Type) bool { return !syntax.IsGeometry(t) }) ||
		len(index.Parts) > 1 || table.Column(index.Parts[0].Column).Nullable):
		return "has spatial indexes only on one geometry column that is NOT NULL"
	case anyPart(func(part schema.IndexPart, t schema.Type) bool {
		return t.Kind == schema.JSON && (n.Flavor == syntax.MySQL || part.Prefix == 0)
	}):
		return "cannot index JSON"
	case index.Type != schema.Fulltext && index.Type != schema.Spatial &&
		!slices.Contains([]string{"", "btree", "hash"}, strings.ToLower(index.Method)):
		return "has no index method " + index.Method
	case anyPart(func(part schema.IndexPart, _ schema.Type) bool {
		return part.Expression != "" && givesLongText(table, part.Expression)
	}):
		return "cannot index an expression that gives text of any length"
	default:
		return ""
	}
}

// givesLongText knows the functions that come from other engines.
func givesLongText(table *schema.Table, expression string) bool {
	return sqltext.At(sqltext.MySQL.Tokens(expression), 0).IsAny("lower", "upper", "trim", "replace", "coalesce", "nullif") &&
		slices.ContainsFunc(table.Columns, func(c schema.Column) bool {
			return (syntax.IsLong(c.Type) || c.Type.Length > syntax.MaxKeyBytes/4) && sqltext.MySQL.Mentions(expression, c.Name)
		})
}

// onlySkipsNulls reports whether the predicate of a unique index leaves out only
// rows with a NULL in the key, which never clash anyway.
func onlySkipsNulls(index *schema.Index) bool {
	c := sqltext.MySQL.Cursor(strings.NewReplacer("(", " ", ")", " ").Replace(index.Where))
	for slices.Contains(index.Columns(), c.Next().Value()) && c.Accept("IS", "NOT", "NULL") {
		if !c.Accept("AND") {
			return c.Done()
		}
	}
	return false
}

// addPrefixes makes a plain index take only the start of what is too long for it.
func (n *normalizer) addPrefixes(table *schema.Table, index *schema.Index) {
	if slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Prefix > 0 }) {
		return
	}
	for i, length := range n.Shares(table, spell.Each(index.Parts, func(part schema.IndexPart) string { return part.Column })) {
		index.Parts[i].Prefix = min(length, indexPrefix)
		for _, old := range n.old(table).Indexes {
			if length > 0 && old.Type == schema.Regular && slices.Equal(old.Columns(), index.Columns()) && old.Parts[i].Prefix > 0 {
				index.Parts[i].Prefix = old.Parts[i].Prefix
			}
		}
	}
}

// keepIgnoredClauses deals with the clauses that InnoDB ignores, which are not seen among many
// tables. USING BTREE is never removed, and where the target may have one unseen, none is added.
func (n *normalizer) keepIgnoredClauses(table *schema.Table) {
	before := n.old(table)
	if before.Options.StorageEngine != "InnoDB" || table.Options.StorageEngine != "InnoDB" {
		return
	}
	keep := func(method *string, stored string) {
		if *method+stored == "btree" && (stored != "" || n.seen.IsRough()) {
			*method = stored
		}
	}
	if slices.Equal(table.PrimaryKey, before.PrimaryKey) {
		keep(&table.PrimaryKeyDetail.Method, before.PrimaryKeyDetail.Method)
	}
	for i := range table.Indexes {
		for _, old := range before.Indexes {
			if strings.EqualFold(old.Name, table.Indexes[i].Name) {
				keep(&table.Indexes[i].Method, old.Method)
			}
		}
	}
	if !n.seen.IsRough() {
		return
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		wanted := column.Options.MySQL.Get()
		if old := before.Column(column.Name); old != nil && wanted.Storage+wanted.Format+wanted.Attributes != "" {
			stored := old.Options.MySQL.Get()
			wanted.Storage = stored.Storage
			wanted.Format = stored.Format
			wanted.Attributes = stored.Attributes
			column.Options.MySQL = schema.Pack(wanted)
		}
	}
}
