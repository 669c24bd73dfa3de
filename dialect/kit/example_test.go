package kit_test

import (
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/ddl"
	"github.com/schemactl/schemactl/dialect/kit/naming"
	"github.com/schemactl/schemactl/dialect/kit/risk"
	"github.com/schemactl/schemactl/dialect/kit/stored"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// An engine that quotes its names in brackets describes that once. Registering the lexicon lets the packages that know the engine
// only by its name, such as sync, find it.
func Example_anotherEngine() {
	lexicon := sqltext.Register(&sqltext.Lexicon{Engine: "brackets", NameQuotes: `["`, NestedComments: true, CommandPrefix: ":"})

	scanner := lexicon.NewScanner(strings.NewReader(":quiet\nDROP TABLE [a;b]; /* ; /* ; */ */ DROP TABLE c"))
	for statement, err := scanner.Next(); err == nil; statement, err = scanner.Next() {
		fmt.Println(statement.Line, statement.SQL)
	}

	before := schema.Table{Name: "t", Checks: []schema.Check{{Name: "t_check", Expression: "([n]>0)"}}}
	wanted := schema.Table{Name: "t", Checks: []schema.Check{{Expression: "N > 0"}, {Expression: "n < 9"}}}
	stored.Rules{Expression: lexicon.Equivalent, LendsNames: true}.KeepSpelling(&wanted, &before)

	names := naming.Set{Fold: lexicon.Fold}
	for i := range wanted.Checks {
		if check := &wanted.Checks[i]; check.Name == "" || !names.Add(check.Name) {
			check.Name = names.Claim("T_check")
		}
	}
	for _, change := range schema.Diff(&schema.Schema{Tables: []schema.Table{before}}, &schema.Schema{Tables: []schema.Table{wanted}}) {
		fmt.Println(ddl.Check(lexicon, change.(schema.AddCheck).Check), risk.Tightens(change))
	}
	fmt.Println(sqltext.For("brackets").RenameColumn("n < 9", "N", "n[0]"))
	// Output:
	// 1 :quiet
	// 2 DROP TABLE [a;b]
	// 2 DROP TABLE c
	// CONSTRAINT [T_check_2] CHECK (n < 9) true
	// [n[0]]] < 9
}
