package rendertest

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// fragments mean something to D2, Mermaid, Markdown, HTML, XML or a file system.
func fragments() []string {
	return append(strings.Fields(`label width top shape style constraint class classes vars layers steps near null true
		Label link icon fill direction source-arrowhead suspend date text a A b _ __ * ** *** . .. ... -> <- -- <-> - + = : ; ,
		' " \ \n \" \| | |md ${x} $ $$ @ @x ...@x # ## #1; & &amp; &#60; < > <none> </td> </svg> <script> <!-- --> ]]> { } [ ] ( )
		[x](y) ![x](y) [^1] ~ ~~ ! !& % %% 1. 1) 7 --- === / ../ CON README index {main} http://a.b/c_d_ www.a.b a@b.c PK
		é é ß İ ı Σ ς 顧客 עב 📦 .000000"`), "`", "```", "`x`", " ", "  ", "\t", "\n", "\r\n", "\n\n", "\x00", "\x1b[2J", "\u00a0",
		"\u200b", "\u202e", "\u2028", "\ufeff", "\xff", "direction TB")
}

// Hostile has names, types and comments that are made of other languages' syntax.
func Hostile(seed uint64) *schema.Schema {
	random := rand.New(rand.NewPCG(seed, 4))
	pool := fragments()
	text := func(mostParts int) string {
		var out strings.Builder
		for range 1 + random.IntN(mostParts) {
			out.WriteString(pool[random.IntN(len(pool))])
		}
		return out.String()
	}
	distinct := func(n int) []string {
		var made []string
		for len(made) < n {
			name := text(3)
			if len(made) > 0 && random.IntN(8) == 0 {
				name = strings.ToUpper(made[0])
			}
			if !slices.Contains(made, name) {
				made = append(made, name)
			}
		}
		return made
	}
	s := &schema.Schema{}
	for _, name := range distinct(3) {
		t := schema.Table{Name: name, Comment: text(8)}
		for _, column := range distinct(4) {
			t.Columns = append(t.Columns, schema.Column{
				Name: column, Type: schema.Type{Kind: schema.Other, Native: "t" + text(2) + "t"}, Comment: text(8),
			})
		}
		t.PrimaryKey = t.ColumnNames()[:1+random.IntN(2)]
		s.Tables = append(s.Tables, t)
	}
	for i := range s.Tables {
		child, parent := &s.Tables[i], &s.Tables[random.IntN(len(s.Tables))]
		Refer(child, parent, schema.Cascade, child.ColumnNames()[2:2+len(parent.PrimaryKey)]...)
	}
	return s
}

// Awkward has the columns and the comment that other tools are known to lose.
func Awkward() *schema.Schema {
	box := Table("a.box", "id", "label:text", "width", "top", "date:date", "shape:text", "style:text",
		"a.b", `say "hi"`, "in -> out", "Top")
	box.Comment = "either | or\nsecond line with <none> and `code`"
	box.Columns[1].Comment = box.Comment
	lid := Table("style", "id", "label")
	Refer(&lid, &box, schema.NoAction, "label")
	return &schema.Schema{Tables: []schema.Table{box, lid}}
}

// Troublesome is [Awkward], [Foreign] and n [Hostile] schemas.
func Troublesome(n uint64) []*schema.Schema {
	schemas := []*schema.Schema{Awkward(), Foreign()}
	for seed := range n {
		schemas = append(schemas, Hostile(seed))
	}
	return schemas
}
