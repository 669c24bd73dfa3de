// Package rendertest holds the schemas that the tests of every output share.
package rendertest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// Table makes a table of columns such as `note:text?`, where the question mark
// means nullable and the default type is bigint. The first is the primary key.
func Table(name string, columns ...string) schema.Table {
	t := schema.Table{Name: name}
	for _, spec := range columns {
		spec, nullable := strings.CutSuffix(spec, "?")
		column, kind, typed := strings.Cut(spec, ":")
		if !typed {
			kind = string(schema.BigInt)
		}
		t.Columns = append(t.Columns, schema.Column{Name: column, Type: schema.Type{Kind: schema.Kind(kind)}, Nullable: nullable})
	}
	t.PrimaryKey = []string{t.Columns[0].Name}
	return t
}

// Refer adds a foreign key from the columns to the parent's primary key.
func Refer(child, parent *schema.Table, onDelete schema.Action, columns ...string) {
	child.ForeignKeys = append(child.ForeignKeys, schema.ForeignKey{
		Columns: columns, Parent: parent.ID(), ParentColumns: parent.PrimaryKey, OnDelete: onDelete,
	})
}

// Library has a composite key, a self-reference, a cycle, a one-to-one
// relation, a table with no relations, a view and triggers.
func Library() *schema.Schema {
	authors := Table("authors", "id", "name:text", "born:date?")
	books := Table("books", "id", "author_id", "translator_id?", "sequel_to?", "title:text", "isbn:text")
	books.Comment = "One row for each edition."
	books.Column("isbn").Comment = "Thirteen digits, no hyphens."
	books.Indexes = []schema.Index{
		{Name: "books_isbn", Type: schema.Unique, Parts: schema.PartsOf("isbn")},
		{Name: "books_title", Type: schema.Fulltext, Parts: schema.PartsOf("title")},
	}
	books.Checks = []schema.Check{{Name: "isbn_length", Expression: "length(isbn) = 13"}}
	copies := Table("copies", "book_id", "number:integer", "branch_id", "shelf:text?")
	copies.PrimaryKey = []string{"book_id", "number"}
	loans := Table("loans", "id", "book_id", "copy_number:integer", "member_id", "due:date", "returned:datetime?")
	members := Table("members", "id", "name:text", "email:text?", "branch_id?")
	cards := Table("cards", "member_id", "expires:date")
	branches := Table("branches", "id", "name:text", "manager_id?")
	Refer(&books, &authors, schema.Restrict, "author_id")
	Refer(&books, &authors, schema.NoAction, "translator_id")
	Refer(&books, &books, schema.SetNull, "sequel_to")
	Refer(&copies, &books, schema.Cascade, "book_id")
	Refer(&copies, &branches, schema.NoAction, "branch_id")
	Refer(&loans, &copies, schema.Cascade, "book_id", "copy_number")
	Refer(&loans, &members, schema.NoAction, "member_id")
	Refer(&members, &branches, schema.NoAction, "branch_id")
	Refer(&cards, &members, schema.Cascade, "member_id")
	Refer(&branches, &members, schema.NoAction, "manager_id")
	return &schema.Schema{
		Tables: []schema.Table{authors, books, branches, cards, copies, loans, members, Table("settings", "name:text", "value:json?")},
		Objects: []schema.Object{
			{
				Kind: schema.View, Name: "overdue", Comment: "Loans past their date.", DependsOn: []schema.Name{loans.ID()},
				Definition: "CREATE VIEW overdue AS\nSELECT * FROM loans WHERE due < current_date",
			},
			{
				Kind: schema.Trigger, Name: "renew", Table: "overdue", DependsOn: []schema.Name{{Name: "overdue"}, loans.ID()},
				Definition: "CREATE TRIGGER renew INSTEAD OF UPDATE ON overdue BEGIN UPDATE loans SET due = new.due WHERE id = old.id; END",
			},
			{
				Kind: schema.Trigger, Name: "issue_card", Table: "members", DependsOn: []schema.Name{members.ID(), cards.ID()},
				Definition: "CREATE TRIGGER issue_card AFTER INSERT ON members BEGIN INSERT INTO cards VALUES (new.id, '2040-01-01'); END",
			},
		},
		Unmanaged: []schema.Unmanaged{{Table: books.ID(), What: "statistics books_by_author"}, {What: "publication everything"}},
	}
}

// NextLibrary is [Library] after a change of every kind that a diagram marks.
func NextLibrary() *schema.Schema {
	s := Library()
	table := func(name string) *schema.Table { return s.Table(schema.Name{Name: name}) }
	members := table("members")
	loans := table("loans")
	members.Columns[2].Name = "contact"
	members.Columns[2].RenamedFrom = "email"
	members.Columns[1].Type = schema.Type{Kind: schema.String, Length: 80}
	members.Columns = append(members.Columns, schema.Column{Name: "joined", Type: schema.Type{Kind: schema.Date}})
	loans.Columns = loans.Columns[:len(loans.Columns)-1]
	loans.Indexes = []schema.Index{{Name: "loans_due", Parts: schema.PartsOf("due")}}
	loans.ForeignKeys[1].OnDelete = schema.Cascade
	fines := Table("fines", "id", "loan_id", "amount:decimal")
	Refer(&fines, loans, schema.NoAction, "loan_id")
	*table("cards") = fines
	s.Objects = s.Objects[:2]
	s.Objects[0].Definition += " - 1"
	return s
}

// Foreign has long names, and names in scripts that the embedded font lacks.
func Foreign() *schema.Schema {
	customers := Table("顧客マスタ", "顧客番号", "氏名:text", "Ünïcödé_straße:text?", "📦🚚:text?")
	orders := Table("Заказы_покупателей", "номер", "顧客番号", "ποσότητα:decimal", "تاريخ_الطلب:date", "ग्राहक_का_नाम:text?", "หมายเหตุ:text?")
	long := Table(strings.Repeat("WIDE_", 12)+"MMM", "id", strings.Repeat("very_long_", 6)+"id",
		"state:enum", "label", "width", "top", "date:date", `a.b "c" -> d`)
	long.Column("state").Type.Values = strings.Fields("draft submitted approved rejected withdrawn archived deleted restored")
	Refer(&orders, &customers, schema.Cascade, "顧客番号")
	Refer(&long, &orders, schema.SetDefault, long.Columns[1].Name)
	return &schema.Schema{Tables: []schema.Table{customers, orders, long}}
}

// Tree has n tables, each but the first with a key to one of the 30 before it.
// Their prefixes have nothing to do with their relations.
func Tree(n int) *schema.Schema {
	random := rand.New(rand.NewPCG(1, 2))
	s := &schema.Schema{Tables: make([]schema.Table, n)}
	for i := range s.Tables {
		prefix := strings.Fields("ash birch cedar elm fir oak pine yew")[i%8]
		s.Tables[i] = Table(fmt.Sprintf("%s_%04d", prefix, i), "id", "code:text", "parent_id?")
		if i > 0 {
			Refer(&s.Tables[i], &s.Tables[i-1-random.IntN(min(i, 30))], schema.NoAction, "parent_id")
		}
	}
	return s
}

// Tangle has a few tables with keys at random: loops, cycles, composite keys,
// and several keys on one column.
func Tangle(seed uint64) *schema.Schema {
	random := rand.New(rand.NewPCG(seed, 3))
	s := &schema.Schema{Tables: make([]schema.Table, 1+random.IntN(7))}
	for i := range s.Tables {
		s.Tables[i] = Table(fmt.Sprintf("%c_%d", 'a'+random.IntN(3), i), "id", "part", "first_id", "second_id?", "third_id?")
		if random.IntN(4) == 0 {
			s.Tables[i].PrimaryKey = []string{"id", "part"}
		}
	}
	actions := []schema.Action{schema.NoAction, schema.Cascade, schema.SetNull}
	for range 2 * len(s.Tables) {
		child, parent := &s.Tables[random.IntN(len(s.Tables))], &s.Tables[random.IntN(len(s.Tables))]
		first := random.IntN(len(child.Columns) - len(parent.PrimaryKey) + 1)
		Refer(child, parent, actions[random.IntN(len(actions))], child.ColumnNames()[first:first+len(parent.PrimaryKey)]...)
	}
	return s
}

// Hub has a table named hub, with so many columns and so many children.
func Hub(columns, children int) *schema.Schema {
	names := []string{"id"}
	for i := 1; i < columns; i++ {
		names = append(names, fmt.Sprintf("field_%02d:text", i))
	}
	s := &schema.Schema{Tables: []schema.Table{Table("hub", names...)}}
	for i := range children {
		child := Table(fmt.Sprintf("child_%02d", i), "id", "hub_id", "note:text?")
		child.ForeignKeys = []schema.ForeignKey{{Columns: []string{"hub_id"}, Parent: s.Tables[0].ID(), ParentColumns: []string{"id"}}}
		s.Tables = append(s.Tables, child)
	}
	return s
}
