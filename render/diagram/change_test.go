package diagram_test

import (
	"slices"
	"testing"

	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/rendertest"
	"github.com/schemactl/schemactl/schema"
)

func ofChanges(t *testing.T, from, to *schema.Schema, changes []schema.Change) *diagram.Diagram {
	t.Helper()
	d, err := diagram.OfChanges(from, to, changes, diagram.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestChangesAreMarkedInTheText(t *testing.T) {
	from, to := rendertest.Library(), rendertest.NextLibrary()
	d := ofChanges(t, from, to, schema.Diff(from, to))
	expect(t, boxes(d),
		"− cards: member_id, expires",
		"+ fines: id, loan_id, amount",
		"~ loans: id, book_id, copy_number, member_id, due, − returned datetime null, + index (due)",
		"~ members: id, ~ name text → string(80), ~ contact (was email) text null, branch_id, + joined date, − trigger issue_card",
		"(branches: id, manager_id, … 1 more)",
		"(copies: book_id, number, branch_id, … 1 more)",
		"~ view overdue")
	expect(t, edges(d),
		"branches.manager_id *--? members.id",
		"cards.member_id ?--1 members.id − removed; on delete cascade",
		"fines.loan_id *--1 loans.id + added",
		"loans.copy_number *--1 copies.number book_id → book_id; copy_number → number; on delete cascade",
		"loans.member_id *--1 members.id ~ changed; on delete cascade; was on delete no action",
		"members.branch_id *--? branches.id",
		"~ view overdue -- ~ loans uses")
}

func TestRenamedTableKeepsItsEdgesAndADroppedKeyIsDrawn(t *testing.T) {
	from, to := rendertest.Library(), rendertest.Library()
	to.RenameTable(schema.Name{Name: "authors"}, "writers")
	to.Tables[0].RenamedFrom = "authors"
	books := &to.Tables[1]
	books.ForeignKeys = slices.Delete(books.ForeignKeys, 1, 2)
	books.Columns = slices.Delete(books.Columns, 2, 3)
	books.Checks = nil
	books.Column("title").Default = schema.Default{Kind: schema.Literal, Value: "?"}
	to.Tables[0].Column("born").Nullable = false
	d := ofChanges(t, from, to, schema.Diff(from, to))
	expect(t, boxes(d)[:2],
		"~ books: id, author_id, − translator_id bigint null, sequel_to, ~ title text, default none → '?', isbn, − check length(isbn) = 13",
		"~ writers (was authors): id, name, ~ born date null → date not null")
	if want := "books.− translator_id *--? writers.id − removed"; !slices.Contains(edges(d), want) {
		t.Errorf("%q is not among %q", want, edges(d))
	}
}

func TestOnlyTheGivenChangesAreMarked(t *testing.T) {
	d := ofChanges(t, rendertest.Library(), rendertest.NextLibrary(), nil)
	expect(t, append(boxes(d), d.Caption), "No changes")
}

func TestARoutineDoesNotMarkTheTableOfItsName(t *testing.T) {
	added := schema.AddObject{Object: &schema.Object{Kind: schema.Function, Name: "books"}}
	expect(t, boxes(ofChanges(t, rendertest.Library(), rendertest.Library(), []schema.Change{added})), "+ function books")
}
