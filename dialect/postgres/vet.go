package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// question asks the server what it would make of the values of one column.
type question struct {
	position int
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
		spelling := typeSQL(column.Type)
		if !s.converted[spelling] {
			continue
		}
		zoneless := s.layouts.anyPart(spelling, "v", lacksZone)
		verdict := spell.Words(
			spell.Around("WHEN ", s.layouts.anyPart(spelling, "v", lacksUnit), " THEN 'unit'"),
			spell.Around("WHEN ", s.layouts.anyPart(spelling, "v", isCut), " THEN 'cut'"),
			spell.Around("WHEN ", spell.When(s.syntax.zone == "", zoneless), " THEN 'zone'"))
		if verdict != "" {
			placesTimes := zoneless != "" && s.syntax.zone != "" && s.syntax.zone != s.tx.zone
			questions = append(questions, question{position, column, "CASE " + verdict + " END", placesTimes})
		}
	}
	return questions
}

// vet moves the rows to the spool, and fails with every cell that would not survive its type.
func (s *session) vet(ctx context.Context, questions []question, rows row.Reader, vetted *row.Spool) error {
	var problems row.Problems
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

// put asks about a batch at once. If the server rejects a value outright, it asks about each alone, to find which.
func (s *session) put(ctx context.Context, q question, batch *row.Batch, problems *row.Problems) error {
	var cells []string
	for i := range batch.Len() {
		if value := batch.Row(i)[q.position]; !value.IsNull() {
			cells = append(cells, fmt.Sprintf("(%d, %s)", i, text(value.String())))
		}
	}
	if len(cells) == 0 {
		return nil
	}
	query := func(cells string) string {
		return fmt.Sprintf("SELECT * FROM (SELECT n, %s, %s FROM (SELECT * FROM (VALUES %s) given OFFSET 0) cell(n, v)) answer(n, verdict)%s",
			q.verdict, cast(cast("v", typeSQL(q.column.Type)), "text"), cells, spell.When(!q.placesTimes, " WHERE verdict IS NOT NULL"))
	}
	zone := setting{"TimeZone", text(s.syntax.zone)}
	if s.syntax.zone == "" {
		zone.value = text(s.tx.zone)
	}
	answers, err := s.askUnder(ctx, zone, []string{query(spell.List(cells))})
	if err == nil && answers[0].failure != "" {
		answers, err = s.askUnder(ctx, zone, spell.Each(cells, query))
	}
	report := func(i int, complaint string) {
		value := batch.Row(i)[q.position]
		problems.Add(row.Problem{
			Place: batch.Place(i, q.position), Column: q.column.Name, Value: value.String(), Message: value.Quoted() + " " + complaint,
		})
	}
	for at, a := range answers {
		if a.failure != "" {
			position, _, _ := strings.Cut(cells[at][1:], ",")
			report(int(number(position)), "is refused: "+a.reason)
		}
		for _, r := range a.rows {
			i, stored := int(number(r[0])), row.NewText(r[2])
			if r[1] == "" {
				batch.Row(i)[q.position] = stored
			} else {
				report(i, fmt.Sprintf(complaints[r[1]], q.column.Type.Native, stored.Quoted()))
			}
		}
	}
	return err
}
