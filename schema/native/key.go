package native

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// PrimaryKey reads what follows PRIMARY KEY: `(a DESC, b) ON CONFLICT IGNORE`.
// The table must already have the columns of its key.
func PrimaryKey(engine, text string, table *schema.Table) error {
	if text == "" {
		return nil
	}
	key := table.PrimaryKeyIndex()
	err := read(engine, text, "a primary key", &key, func(g *grammar) clauseReader[schema.Index] { return g.primaryKey })
	if err != nil {
		return err
	}
	if !slices.EqualFunc(key.Columns(), table.PrimaryKey, strings.EqualFold) {
		return fmt.Errorf("%s does not list the columns of the primary key, (%s)", text, strings.Join(table.PrimaryKey, ", "))
	}
	for i, name := range table.PrimaryKey {
		key.Parts[i].Column = name
	}
	table.SetPrimaryKey(key)
	return nil
}

func (g *grammar) primaryKey(c *cursor, key *schema.Index) bool {
	switch {
	case c.At("("):
		items := c.list()
		key.Parts = make([]schema.IndexPart, len(items))
		for i, item := range items {
			if !keyPart(item, &key.Parts[i]) {
				return false
			}
		}
	case g.engine == schema.SQLite && c.Accept("DESC"):
		key.Options.SQLite.NotRowID = true
	case c.Accept("INCLUDE"):
		return c.names(&key.Include)
	case c.Accept("USING"):
		key.Method = strings.ToLower(c.Next().Text)
	case c.Accept("COMMENT"):
		return c.name(&key.Comment)
	case c.Accept("CLUSTERED"):
		key.Clustered = true
	case c.Accept("DEFERRABLE"):
		key.Deferral = schema.Deferrable
	case c.Accept("INITIALLY", "DEFERRED"):
		key.Deferral = schema.Deferred
	case c.Accept("INITIALLY", "IMMEDIATE"):
	default:
		return g.index(c, &key.Options)
	}
	return true
}

func keyPart(c *cursor, part *schema.IndexPart) bool {
	if !c.name(&part.Column) {
		return false
	}
	if length := ""; c.group(&length) {
		var err error
		if part.Prefix, err = strconv.Atoi(length); err != nil {
			return false
		}
	}
	if c.Accept("COLLATE") && !c.name(&part.Collation) {
		return false
	}
	if !c.Accept("ASC") {
		part.Descending = c.Accept("DESC")
	}
	return c.Done()
}

// PrimaryKeyText is what [PrimaryKey] reads. It is empty if the list of columns says it all.
func PrimaryKeyText(engine string, table *schema.Table) string {
	if table.HasPlainPrimaryKey() {
		return ""
	}
	key := table.PrimaryKeyIndex()
	var clauses []string
	if !key.Options.SQLite.NotRowID {
		clauses = append(clauses, partsText(engine, key.Parts))
	}
	if key.Include != nil {
		clauses = append(clauses, "INCLUDE", partsText(engine, schema.PartsOf(key.Include...)))
	}
	if key.Method != "" {
		clauses = append(clauses, "USING", strings.ToUpper(key.Method))
	}
	clauses = append(clauses, key.Options.String(), string(key.Deferral))
	if key.Clustered {
		clauses = append(clauses, "CLUSTERED")
	}
	if key.Comment != "" {
		clauses = append(clauses, "COMMENT", sqltext.For(engine).QuoteText(key.Comment))
	}
	return strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), " ")
}

func partsText(engine string, parts []schema.IndexPart) string {
	items := make([]string, len(parts))
	for i, part := range parts {
		items[i] = sqltext.For(engine).Quote(part.Column)
		if part.Prefix > 0 {
			items[i] += fmt.Sprintf("(%d)", part.Prefix)
		}
		switch part.Collation {
		case "":
		case "BINARY", "NOCASE", "RTRIM":
			items[i] += " COLLATE " + part.Collation
		default:
			items[i] += " COLLATE " + sqltext.For(engine).Quote(part.Collation)
		}
		if part.Descending {
			items[i] += " DESC"
		}
	}
	if engine == schema.MySQL {
		return "(" + strings.Join(items, ",") + ")"
	}
	return "(" + strings.Join(items, ", ") + ")"
}
