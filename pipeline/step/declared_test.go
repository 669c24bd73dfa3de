package step_test

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/pipeline/step"
)

// declaration is a `__schema` sheet for a table t with these steps and columns.
func declaration(steps string, columns ...string) string {
	quote := func(json string) string { return `"` + strings.ReplaceAll(json, `"`, `""`) + `"` }
	text := "type,name,properties\ntable,t," + quote(`{"pre_commit_pipeline": `+steps+`}`) + "\n"
	for _, column := range columns {
		name, properties, _ := strings.Cut(column, " ")
		text += "column,t." + name + "," + quote("{"+properties+"}") + "\n"
	}
	return text
}

func TestSchemaMayDescribeTheResult(t *testing.T) {
	declared := declaration(`[{"rename": {"_id": "ext_id"}}, "trim", {"replace": {"columns": "price", "find": "$"}},
		{"compute": {"total": "price * qty", "twice": "total * 2"}}]`,
		`id "type": "integer", "primary_key": true, "auto_increment": true`, `ext_id "type": "varchar(3)"`,
		`price "type": "decimal(5,2)"`, `total "type": "decimal(7,3)"`)
	check(t, book(t, "__schema", declared, "t", "_id,price,qty\n\"   007  \",$1.10,3\n"), step.Options{},
		"id integer, ext_id string(3), price decimal(5,2), total decimal(7,3), twice decimal(38,3), key(id)", "|007|1.10|3.300|6.600")
}

func TestSchemaMayDescribeTheSheet(t *testing.T) {
	declared := declaration(`[{"step": "rename", "settings": {"columns": {"_id": "ext_id"}, "new_key": "id"}},
		{"compute": {"n": "round(n, 1)"}}]`,
		`_id "type": "integer", "primary_key": true`, `n "type": "decimal(4,1)"`)
	check(t, book(t, "__schema", declared, "t", "_id,n\n7,19.996\n"), step.Options{},
		"id bigint, ext_id integer, n decimal(4,1), key(id), key(ext_id)", "|7|20.0")
}

func TestSchemaWithoutRows(t *testing.T) {
	declared := declaration(`[{"rename": {"_id": "ext_id"}}, {"compute": {"total": "price * qty"}}, {"filter": "keep"}]`,
		`ext_id "type": "text"`, `total "type": "float"`)
	wrapped, err := step.Wrap(t.Context(), book(t, "__schema", declared), step.Options{})
	if err != nil {
		t.Fatal(err)
	}
	after, _ := wrapped.Inspect(t.Context())
	if got := strings.Join(after.Tables[0].ColumnNames(), " "); got != "ext_id total" {
		t.Errorf("the columns are %s", got)
	}
}

func TestWorkbookIsData(t *testing.T) {
	for steps, want := range map[string]string{
		`[{"http": {"url": "http://127.0.0.1/{a}"}}]`:                            "step 1: this http step reaches outside the workbook",
		`[{"lookup": {"from": "other.csv", "table": "u", "match": {"a": "a"}}}]`: "this lookup step reaches outside the workbook",
		`[{"command": ["touch", "x"]}]`:                                          `there is no step "command"`,
		`["trim", {"fliter": "a"}]`: `step 2: there is no step "fliter"; ` +
			`did you mean "filter"?`,
		`[{"case": {"to": "uper", "columns": ["a"]}}]`: `did you mean "upper"?`,
		`[{"filter": "b > 1"}]`:                        `the source has no values for the column "b"`,
	} {
		checkError(t, book(t, "__schema", declaration(steps, `a "type": "text"`, `b "type": "integer"`), "t", "a\nx\n"),
			step.Options{}, want)
	}
}
