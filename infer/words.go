package infer

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// The words that names are read by. They are English, but for ids.
var (
	// keyWords end the name of a column that identifies something, the likeliest first.
	keyWords = []string{"id", "uuid", "guid", "pk", "key", "code", "sku", "no", "nr", "num", "number", "ref"}
	// linkWords end the name of a column that refers to something without naming its key: ShipVia.
	linkWords = []string{"via", "by", "to"}
	// orderWords end the name of a column that tells the children of one parent apart.
	orderWords = []string{
		"line", "position", "seq", "sequence", "index", "ordinal", "rank", "version", "date", "day", "week", "month", "quarter", "year",
	}
	// uniqueWords end the name of a column in which people expect no value twice.
	uniqueWords = []string{"email", "username", "login", "slug", "sku", "isbn", "ean", "iban", "barcode", "uuid", "guid"}
	// moneyWords end the name of a column that is better exact than a float.
	moneyWords = []string{
		"price", "amount", "total", "subtotal", "cost", "fee", "tax", "freight", "salary", "balance", "revenue", "discount",
	}
	// superiors are the names of a column that refers to its own table.
	superiors = []string{"parent", "reportsto", "manager", "managedby", "supervisor", "boss"}
	// roles are what a row of one of the tables of people may be to another row.
	roles  = []string{"rep", "manager", "owner", "author", "agent", "assignee", "createdby", "updatedby", "modifiedby", "approvedby"}
	people = []string{"user", "employee", "staff", "person"}
)

func wordsOf(name string) []string {
	words := names.Words(name)
	if len(words) == 0 {
		return []string{name}
	}
	return words
}

// thingOf returns the words for what one row of a table is.
func thingOf(table string) []string {
	words := wordsOf(table)
	if len(words) > 1 && slices.Contains([]string{"tbl", "dim", "fact"}, words[0]) {
		words = words[1:]
	}
	words[len(words)-1] = names.Singular(last(words))
	return words
}

func last(words []string) string { return words[len(words)-1] }

func joined(words []string) string { return strings.Join(words, "") }

// endsWith reports whether the last of the words spell this text.
func endsWith(words []string, text string) bool {
	for _, word := range slices.Backward(words) {
		rest, found := strings.CutSuffix(text, word)
		if !found || rest == "" {
			return found
		}
		text = rest
	}
	return false
}

// keyedThings lists what a column's name may be the key of, beside a key word: customer and shiptocustomer for ShipToCustomerID.
func keyedThings(words []string) (things []string) {
	for _, keyWord := range keyWords {
		for start := range words {
			if thing, found := strings.CutSuffix(joined(words[start:]), keyWord); found {
				things = append(things, thing)
			}
		}
		if thing, found := strings.CutPrefix(joined(words), keyWord); found {
			things = append(things, thing)
		}
	}
	return things
}

// namesKeyOf reports whether the column's name ends with the table's and a key word: ShipToCustomerID.
func (c *column) namesKeyOf(t *table) bool {
	return slices.ContainsFunc(t.spellings, func(thing string) bool { return slices.Contains(c.keyed, thing) })
}

// stem returns the column's words without a key word at their end.
func (c *column) stem() []string {
	if len(c.words) > 1 && slices.Contains(keyWords, last(c.words)) {
		return c.words[:len(c.words)-1]
	}
	return c.words
}

func (c *column) hasKeyWord() bool {
	return slices.Contains(keyWords, last(c.words))
}

// isGeneric reports whether the name is only a key word, which says nothing of whose key it is.
func (c *column) isGeneric() bool { return len(c.words) == 1 && c.hasKeyWord() }

// mayBeKey reports whether any rule could take the column for a key, so that its values are needed.
func (s *study) mayBeKey(t *table, c *column) bool {
	kind := c.Type.Kind
	if t.inPrimaryKey(c.Name) {
		return true
	}
	if !kind.IsInteger() && !kind.IsText() && kind != schema.UUID {
		return false
	}
	endsWithAny := func(list []string) bool {
		return slices.ContainsFunc(list, func(word string) bool { return endsWith(c.words, word) })
	}
	return c == t.columns[0] || endsWithAny(slices.Concat(keyWords, linkWords, uniqueWords, superiors, roles)) ||
		slices.ContainsFunc(s.tables, func(other *table) bool {
			return c.namesKeyOf(other) || endsWithAny(other.spellings) || c.spelled == other.columns[0].spelled
		})
}
