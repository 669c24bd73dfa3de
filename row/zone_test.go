package row_test

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func TestAReadingBecomesAnInstantOnlyIfTheZoneHasItOnce(t *testing.T) {
	berlin, err := row.LoadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"2031-03-04 10:00":       "2031-03-04 09:00:00+00:00",
		"2031-07-04":             "2031-07-03 22:00:00+00:00",
		"2031-03-30 01:59":       "2031-03-30 00:59:00+00:00",
		"2031-03-30 02:30":       "does not exist",
		"2031-03-30 03:00":       "2031-03-30 01:00:00+00:00",
		"2031-10-26 02:30":       "comes twice",
		"2031-10-26 02:30+01:00": "2031-10-26 01:30:00+00:00",
	} {
		value, err := row.ToInstantIn(berlin).Then(row.To(schema.Type{Kind: schema.DateTimeTZ}))(row.NewText(text))
		got := value.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %q, want %q", text, got, want)
		}
	}
	if value, _ := row.ToReadingIn(berlin)(row.NewText("2031-07-04T10:00Z")); value.String() != "2031-07-04 12:00:00" {
		t.Errorf("the clock shows %s", value)
	}
	for _, name := range []string{"Local", "", "Mars/Olympus", "../etc"} {
		if _, err := row.LoadZone(name); err == nil {
			t.Errorf("%q was taken for a zone", name)
		}
	}
}

func TestANumberIsNoInterval(t *testing.T) {
	convert := row.To(schema.Type{Kind: schema.Interval})
	for _, value := range []row.Value{row.NewInt(90), row.NewFloat(1.5), row.NewDecimal(-15, 1), row.NewText(" 90 ")} {
		if _, err := convert(value); err == nil || !strings.Contains(err.Error(), "no unit") {
			t.Errorf("%s gave %v", value.Quoted(), err)
		}
	}
	for _, value := range []row.Value{row.NewInt(0), row.NewText("90 seconds"), row.NewText("PT1H"), row.NewTemporal(row.Time, 1e6)} {
		if _, err := convert(value); err != nil {
			t.Errorf("%s gave %v", value.Quoted(), err)
		}
	}
}

func TestALongValueIsCutShort(t *testing.T) {
	digits := strings.Repeat("7", 100_000)
	number, _ := row.ParseDecimal(digits)
	var problems row.Problems
	problems.Add(row.Problem{Value: digits, Message: digits})
	listed := problems.List[0]
	for _, text := range []string{number.Quoted(), row.NewText(digits).Quoted(), listed.Value, listed.Message} {
		if len(text) > 1010 || !strings.HasSuffix(text, "...") {
			t.Errorf("%d bytes are shown", len(text))
		}
	}
}
