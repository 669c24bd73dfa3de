package row_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func ExampleTo() {
	price := row.To(schema.Type{Kind: schema.Decimal, Precision: 5, Scale: 2})
	for _, value := range []row.Value{row.NewText("7.5"), row.NewText("1.255"), row.NewText("12,5O")} {
		if converted, err := price.Convert(value); err != nil {
			fmt.Println(value.Quoted(), err)
		} else {
			fmt.Println(converted)
		}
	}
	// Output:
	// 7.50
	// "1.255" has more decimal places than decimal(5,2)
	// "12,5O" is not a decimal(5,2)
}

func TestConversionIsStrict(t *testing.T) {
	text, tenth := row.NewText, 0.1
	money := schema.Type{Kind: schema.Decimal, Precision: 5, Scale: 2}
	of := func(kind schema.Kind) schema.Type { return schema.Type{Kind: kind} }
	for _, c := range []struct {
		to    schema.Type
		value row.Value
		want  string // the result, or ! and part of the error
	}{
		{money, row.NewFloat(tenth + 0.2), "0.30"},
		{money, row.NewFloat(19.996), "!decimal places"},
		{money, text("999.990"), "999.99"},
		{money, text("1000"), "!out of range"},
		{money, text("-1e-2"), "-0.01"},
		{of(schema.Decimal), text("12345678901234567.89"), "12345678901234567.89"},
		{of(schema.BigInt), text("9007199254740993"), "9007199254740993"},
		{of(schema.BigInt), text("-9223372036854775808"), "-9223372036854775808"},
		{of(schema.BigInt), text("9223372036854775808"), "!out of range"},
		{schema.Type{Kind: schema.BigInt, Unsigned: true}, text("18446744073709551615"), "18446744073709551615"},
		{of(schema.BigInt), row.NewFloat(1e17), "!exact digits"},
		{of(schema.Integer), text(" 12.0 "), "12"},
		{of(schema.Integer), text("2.75"), "!not an integer"},
		{of(schema.Integer), text("12kg"), "!not an integer"},
		{of(schema.Integer), text(""), "!not an integer"},
		{of(schema.SmallInt), row.NewInt(32768), "!out of range"},
		{of(schema.Float), text("9007199254740993"), "!more digits"},
		{of(schema.Float), text("1e999"), "!more digits"},
		{of(schema.SmallFloat), text("0.1"), "0.1"},
		{of(schema.SmallFloat), text("0.123456789"), "!more digits"},
		{of(schema.Boolean), text("Yes"), "true"},
		{of(schema.Boolean), row.NewInt(4), "!not a boolean"},
		{schema.Type{Kind: schema.String, Length: 3}, text("日本語"), "日本語"},
		{schema.Type{Kind: schema.String, Length: 3}, text("abc "), "!4 characters"},
		{of(schema.Text), row.NewFloat(1200), "1200"},
		{of(schema.Text), row.NewBytes([]byte{0xff}), "!not text"},
		{of(schema.Date), text("2031-02-29"), "!not a date"},
		{of(schema.Date), text("2031-03-04 10:00"), "!time of day"},
		{of(schema.DateTime), text("1066-10-14"), "1066-10-14 00:00:00"},
		{of(schema.DateTime), text("2031-03-04T10:00:00.1234567"), "!not a datetime"},
		{schema.Type{Kind: schema.DateTime, Coarseness: 6}, text("2031-03-04 10:00:00.5"), "!fraction of a second"},
		{of(schema.DateTimeTZ), text("2031-03-04T10:00:00+05:30"), "2031-03-04 04:30:00+00:00"},
		{of(schema.Time), text("9:05"), "09:05:00"},
		{of(schema.UUID), text("007"), "!not a uuid"},
		{of(schema.JSON), text("{oops"), "!not valid JSON"},
		{schema.Type{Kind: schema.Enum, Values: []string{"s", "m"}}, text("S"), "!not one of s, m"},
		{of(schema.Text), row.NewInvalid("#N/A", "is a formula error"), "!formula error"},
	} {
		got, err := row.To(c.to).Convert(c.value)
		if part, fails := strings.CutPrefix(c.want, "!"); fails != (err != nil) ||
			fails && !strings.Contains(err.Error(), part) || !fails && got.String() != c.want {
			t.Errorf("%s to %s: got %s, %v; want %s", c.value.Quoted(), c.to, got.Quoted(), err, c.want)
		}
	}
}

// FuzzConvert checks that whatever is accepted converts to itself again, and that
// an exact number keeps its value.
func TestEveryDateIsReadAsTheCalendarHasIt(t *testing.T) {
	for _, first := range []int{1, 1595, 1895, 1965, 1995, 2095, 9990} {
		for year := first; year < first+10; year++ {
			for at := range 12 * 31 {
				text := fmt.Sprintf("%04d-%02d-%02d", year, at/31+1, at%31+1)
				want, err := time.Parse(time.DateOnly, text)
				if got, ok := row.ParseTemporal(text); ok != (err == nil) || ok && !got.Time().Equal(want) {
					t.Fatalf("%s is read as %s (%t), want %s (%v)", text, got, ok, want, err)
				}
			}
		}
	}
}

func TestNumbersAndMomentsAreWrittenAsTheLibraryWritesThem(t *testing.T) {
	check := func(v row.Value, want string) {
		if got := string(v.Append([]byte("="))); got != "="+want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range int64(100_000) {
		for _, n := range []int64{i, i*1e4 + 9999, int64(random.Uint64()) >> (5 + i%59)} {
			check(row.NewInt(n), strconv.FormatInt(n, 10))
			scale := int(i % 11)
			check(row.NewDecimal(n, scale), big.NewRat(n, int64(math.Pow10(scale))).FloatString(scale))
			check(row.NewTemporal(row.DateTime, n), time.UnixMicro(n).UTC().Format("2006-01-02 15:04:05.999999"))
		}
	}
}

func FuzzConvert(f *testing.F) {
	for _, seed := range []string{"0", "-0.50", "1e3", "99999999999999999999.5",
		"2031-03-04T10:00:00.25+05:30", "9:05", "0001-01-01T00:00+01", "true"} {
		f.Add(seed)
	}
	types := []schema.Type{{Kind: schema.Decimal, Precision: 30, Scale: 4}, {Kind: schema.Decimal, Precision: 5, Scale: 2}}
	for _, kind := range schema.Kinds() {
		if !kind.IsBytes() {
			types = append(types, schema.Type{Kind: kind})
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, to := range types {
			value, err := row.To(to)(row.NewText(text))
			if err != nil {
				continue
			}
			again, err := row.To(to)(row.NewText(value.String()))
			if zero := value.Kind() == row.Float && math.Abs(value.Float()) == 0; err != nil || again.String() != value.String() && !zero {
				t.Fatalf("%q as %s is %s, and then %s, %v", text, to, value, again, err)
			}
			if to.Kind.IsInteger() || to.Kind == schema.Decimal {
				want, _ := new(big.Rat).SetString(strings.TrimSpace(text))
				if got, _ := new(big.Rat).SetString(value.String()); want == nil || got.Cmp(want) != 0 {
					t.Fatalf("%q as %s became %s", text, to, value)
				}
			}
		}
	})
}

func TestFloatsAreWrittenInTheirShortestForm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	floats := []float64{0, math.Copysign(0, -1), 1e-6, 1e-7, 0.30000000000000004, 1e9, 999999999.999999, 999999999.9999999}
	for range 50_000 {
		f := float64(random.Int64N(int64(math.Pow10(1+random.IntN(17))))) / math.Pow10(random.IntN(8))
		floats = append(floats, f, -f, math.Nextafter(f+1, 0))
	}
	for _, f := range floats {
		if got, want := row.NewFloat(f).String(), strconv.FormatFloat(f, 'f', -1, 64); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
