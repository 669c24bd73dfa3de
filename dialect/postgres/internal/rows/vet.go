package rows

import (
	"cmp"
	"context"
	"fmt"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// question asks the server what it would make of the values of one column.
type question struct {
	position int
	table    string
	column   *schema.Column
	// verdict is SQL for the key in complaints of what is wrong with the text v, or NULL.
	verdict string
	// placesTimes is set if the text must be given its zone before it is loaded.
	placesTimes bool
}

var complaints = map[string]string{
	"cut":  "would lose characters, decimal places or other parts in %s, which stores it as %s",
	"unit": "has a number with no unit, which %s would take as %s; give the unit",
	"zone": "has a time with no zone, which %s would take as %s; give the zone in the value, or with --time-zone",
}

// questionsFor covers the columns whose types only the server can read, unless their values came from the same type.
func (s *session) questionsFor(columns []*schema.Column) (questions []question) {
	for position, column := range columns {
		spelling := syntax.TypeSQL(column.Type)
		if !s.converted[spelling] {
			continue
		}
		zoneless := s.Layouts.AnyPart(spelling, "v", syntax.LacksZone)
		verdict := spell.Words(
			spell.Around("WHEN ", s.Layouts.AnyPart(spelling, "v", syntax.LacksUnit), " THEN 'unit'"),
			spell.Around("WHEN ", s.Layouts.AnyPart(spelling, "v", syntax.IsCut), " THEN 'cut'"),
			spell.Around("WHEN ", spell.When(s.Zone == "", zoneless), " THEN 'zone'"),
			// COPY would stop at the first value that the type cannot read, and each must be known to be left out.
			spell.When(s.load.Reject != nil, "WHEN "+syntax.Cast(syntax.Cast("v", spelling), "text")+" IS NULL THEN 'cut'"))
		if verdict != "" {
			placesTimes := zoneless != "" && s.Zone != "" && s.Zone != s.Store.Zone
			questions = append(questions, question{position, s.tableOf(column), column, "CASE " + verdict + " END", placesTimes})
		}
	}
	return questions
}

// tableOf names the loaded table that has a column, which may be on its way to a temporary one.
func (s *session) tableOf(column *schema.Column) string {
	for i := range s.load.Tables {
		if table := s.load.Tables[i].Table; table.Column(column.Name) == column {
			return table.ID().String()
		}
	}
	return ""
}

// vet moves the rows to the spool, and fails with every cell that would not survive its type.
func (s *session) vet(ctx context.Context, questions []question, rows row.Reader, vetted *row.Spool) error {
	problems := row.Problems{Each: s.load.Reject}
	err := row.Each(rows, func(batch *row.Batch) error {
		for _, q := range questions {
			if err := s.put(ctx, q, batch, &problems); err != nil {
				return err
			}
		}
		return vetted.Write(batch)
	})
	if err != nil {
		return err
	}
	return problems.Err()
}

// query gives a row for each of the cells that has a complaint, or that is to be placed in its zone.
func (q question) query(batch *row.Batch, cells ...int) string {
	values := spell.Each(cells, func(i int) string {
		return fmt.Sprintf("(%d, %s)", i, syntax.Literal(batch.Row(i)[q.position].String()))
	})
	// OFFSET keeps a lone value from being taken for a constant, and cast before CASE has looked at it.
	given := "(SELECT * FROM (VALUES " + spell.List(values) + ") given OFFSET 0) cell(n, v)"
	stored := syntax.Cast(syntax.Cast("v", syntax.TypeSQL(q.column.Type)), "text")
	return fmt.Sprintf("SELECT * FROM (SELECT n, %s, %s FROM %s) answer(n, verdict)%s",
		q.verdict, stored, given, spell.When(!q.placesTimes, " WHERE verdict IS NOT NULL"))
}

// put asks about a batch at once. If the server rejects a value outright, it asks about each alone, to find which.
func (s *session) put(ctx context.Context, q question, batch *row.Batch, problems *row.Problems) error {
	var cells []int
	for i := range batch.Len() {
		if !batch.Row(i)[q.position].IsNull() {
			cells = append(cells, i)
		}
	}
	if len(cells) == 0 {
		return nil
	}
	zone := conn.Setting{Name: "TimeZone", Value: syntax.Literal(cmp.Or(s.Zone, s.Store.Zone))}
	answers, err := s.AskUnder(ctx, zone, []string{q.query(batch, cells...)})
	if err == nil && answers[0].Failure != "" {
		answers, err = s.AskUnder(ctx, zone, spell.Each(cells, func(i int) string { return q.query(batch, i) }))
	}
	report := func(i int, complaint string) {
		value := batch.Row(i)[q.position]
		problems.Add(row.Problem{
			Table: q.table, Place: batch.Place(i, q.position), Column: q.column.Name,
			Value: value.String(), Message: value.Quoted() + " " + complaint,
		})
	}
	for at, a := range answers {
		if a.Failure != "" {
			report(cells[at], "is refused: "+a.Reason)
		}
		for _, r := range a.Rows {
			i := int(syntax.Number(r[0]))
			stored := row.NewText(r[2])
			if r[1] == "" {
				batch.Row(i)[q.position] = stored
			} else {
				report(i, fmt.Sprintf(complaints[r[1]], q.column.Type.Native, stored.Quoted()))
			}
		}
	}
	return err
}
