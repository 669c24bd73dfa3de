package convert_test

import (
	"testing"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/convert"
)

func TestRules(t *testing.T) {
	for _, c := range []struct {
		rule       convert.Rule
		kind       schema.Kind
		text, want string
	}{
		{convert.ZeroDateNull, schema.DateTime, "0000-00-00 00:00:00.000", "NULL"},
		{convert.ZeroDateNull, schema.DateTime, "0000-00-00 10:00:00", `"0000-00-00 10:00:00"`},
		{convert.StripNUL, schema.Text, "a\x00b", `"ab"`},
		{convert.StripNUL, schema.JSON, `["a\u0000", "\\u0000"]`, `"[\"a\", \"\\\\u0000\"]"`},
		{convert.EpochSeconds, schema.Float, "-1.5", `"1969-12-31 23:59:58.5+00:00"`},
		{convert.EpochSeconds, schema.BigInt, "1930384800250", "is out of range in that unit"},
		{convert.EpochMillis, schema.Decimal, "0.0001", "has a part of a microsecond"},
		{convert.EpochMillis, schema.DateTime, "2031-03-04", `"2031-03-04"`},
		{convert.DurationMicros, schema.BigInt, "90010000000", `"25:00:10"`},
		{convert.DurationMicros, schema.BigInt, "1e30", "is out of range in that unit"},
		{convert.Latin1UTF8, schema.Text, "cafÃ© â€\u009d", `"café ”"`},
		{convert.Latin1UTF8, schema.Text, "café", `"café"`},
		{convert.Latin1UTF8, schema.Text, "日本 Ã©", `"日本 Ã©"`},
	} {
		value, err := c.rule.Converter(schema.Type{Kind: c.kind})(row.NewText(c.text))
		got := value.Quoted()
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s of %q gave %s, want %s", c.rule, c.text, got, c.want)
		}
	}
}
