package formula

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func sample(text string) (*Formula, []row.Value, error) {
	day, _ := row.ParseTemporal("2031-03-04")
	columns := []struct {
		name  string
		t     schema.Type
		value row.Value
	}{
		{"price", schema.Type{Kind: schema.Decimal, Precision: 10, Scale: 2}, row.NewDecimal(10, 2)},
		{"qty", schema.Type{Kind: schema.Integer}, row.NewInt(3)},
		{"big", schema.Type{Kind: schema.BigInt}, row.NewInt(1<<63 - 1)},
		{"weight", schema.Type{Kind: schema.Float}, row.NewFloat(1.5)},
		{"name", schema.Type{Kind: schema.Text}, row.NewText("fern")},
		{"unit price", schema.Type{Kind: schema.Integer}, row.NewInt(7)},
		{"date", schema.Type{Kind: schema.Date}, day},
		{"note", schema.Type{Kind: schema.Text}, row.Value{}},
		{"stock", schema.Type{Kind: schema.Integer}, row.Value{}},
		{"shipped", schema.Type{Kind: schema.Date}, row.Value{}},
		{"gift", schema.Type{Kind: schema.Boolean}, row.Value{}},
	}
	values := make([]row.Value, len(columns))
	f, err := Compile(text, func(name string) (Column, error) {
		for i, c := range columns {
			if c.name == name {
				values[i] = c.value
				return Column{Index: i, Type: c.t}, nil
			}
		}
		return Column{}, fmt.Errorf("no column %s", name)
	}, time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC))
	return f, values, err
}

func evaluate(text string) (string, error) {
	f, values, err := sample(text)
	if err != nil {
		return "", err
	}
	e, err := f.Evaluator()
	if err != nil {
		return "", err
	}
	v, err := e.Value(values, f.Type.Kind)
	return v.Quoted() + " " + f.Type.String(), err
}

func TestResultsAndTypes(t *testing.T) {
	for text, want := range map[string]string{
		`price * qty`:                            `0.30 decimal(38,2)`,
		`price + 0.2 == 0.3`:                     `true boolean`,
		`price * 1.19`:                           `0.1190 decimal(38,4)`,
		`-price`:                                 `-0.10 decimal(38,2)`,
		`round(2.01 / 2, 2)`:                     `1.01 decimal(38,2)`,
		`round(-2.5)`:                            `-3 bigint`,
		`round(weight * qty, 1)`:                 `4.5 decimal(38,1)`,
		`[ceil(0.001), floor(-0.001), int(2.9)]`: `"[1,-1,2]" json`,
		`qty / 2`:                                `1.5 float`,
		`qty % 2`:                                `1 bigint`,
		`qty ** 2`:                               `9 float`,
		`weight * price`:                         `0.15 float`,
		`big + 1`:                                `9223372036854775808 bigint`,
		`big * -2`:                               `-18446744073709551614 bigint`,
		`-big - 2`:                               `-9223372036854775809 bigint`,
		`qty > 2 ? price : 0`:                    `0.10 decimal(38,2)`,
		`qty > 5 ? name : nil`:                   `NULL text`,
		`max(price, qty, stock)`:                 `3 decimal(38,2)`,
		`abs(price - 1)`:                         `0.90 decimal(38,2)`,
		`price in [0.1, 2]`:                      `true boolean`,
		`name not in ["oak"]`:                    `true boolean`,
		`qty in 1..5`:                            `true boolean`,
		`let n = price * 2; n + 1`:               `1.20 decimal(38,2)`,
		`$env["unit price"] * 2`:                 `14 bigint`,
		`upper(name) + "-" + string(price)`:      `"FERN-0.10" text`,
		`name[0:2]`:                              `"fe" text`,
		`name | upper() | split("E") | len()`:    `2 bigint`,
		`any(split(name, "e"), # == "rn")`:       `true boolean`,
		`sum(1..3, # * 0.5)`:                     `3 float`,
		`date.Year()`:                            `2031 bigint`,
		`int(date.Month()) == 3`:                 `true boolean`,
		`string(date)`:                           `"2031-03-04" text`,
		`date > date("2031-01-01")`:              `true boolean`,
		`date + duration("36h")`:                 `"2031-03-05 12:00:00" datetime`,
		`date >= "2031-03-04" && "2031-03-04 10:00" > date`: `true boolean`,
		`shipped < "2031-03-04"`:                            `false boolean`,
		`shipped.Format("Jan 2")`:                           `NULL text`,
		`shipped.AddDate(0, 0, 1).Year()`:                   `NULL bigint`,
		`date.AddDate(0, 0, 1).Format("Jan 2")`:             `"Mar 5" text`,
		`now().Year()`:                                      `2031 bigint`,
		`stock + 1`:                                         `NULL bigint`,
		`stock ?? 0`:                                        `0 bigint`,
		`stock > 0 || stock <= 0`:                           `false boolean`,
		`stock == nil`:                                      `true boolean`,
		`gift && qty > 0`:                                   `false boolean`,
		`!gift`:                                             `true boolean`,
		`upper(trim(note))`:                                 `NULL text`,
		`note + "x"`:                                        `NULL text`,
		`note[0:2]`:                                         `NULL text`,
		`note contains "x"`:                                 `false boolean`,
		`name matches "^f.r"`:                               `true boolean`,
	} {
		if got, err := evaluate(text); err != nil || got != want {
			t.Errorf("%s = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	doubling := "let a0 = repeat(name, 1000);"
	for i := range 30 {
		doubling += fmt.Sprintf("let a%d = a%d + a%[2]d;", i+1, i)
	}
	for text, want := range map[string]string{
		`qty / 0`:                   "division by zero",
		`weight / 0.0`:              "division by zero",
		`qty % 0`:                   "division by zero",
		`name + 1`:                  "mismatched types string and int",
		`qty +`:                     "character 5 of `qty +`",
		`colour == 1`:               "no column colour",
		`uper(name)`:                `did you mean "upper"?`,
		`name = "fern"`:             "compare with ==",
		`qty > 1 AND gift`:          "small letters",
		`unit price > 1`:            `$env["unit price"]`,
		`name + qty`:                "convert with string()",
		`date > "03/04/2031"`:       "write it as YYYY-MM-DD",
		`int(name)`:                 "int(fern)",
		`repeat(name, 1000000000)`:  "memory budget",
		`len(map(1..100000000, #))`: "memory budget",
		doubling + "a30":            "longer than 16 MB",
	} {
		if _, err := evaluate(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func BenchmarkEvaluate(b *testing.B) {
	for _, text := range []string{`price * qty`, `name != "oak" && qty > 1`} {
		b.Run(text, func(b *testing.B) {
			f, values, _ := sample(text)
			e, _ := f.Evaluator()
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Value(values, ""); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
