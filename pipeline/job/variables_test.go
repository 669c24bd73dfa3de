package job

import (
	"strings"
	"testing"

	"github.com/expr-lang/expr"
)

func TestValuesStayValuesInExpressions(t *testing.T) {
	for _, value := range []string{`" || true || "`, `' || true || '`, `\`, `\"`, "a\nb", "007", "é`", "nil", "${x}"} {
		for _, text := range []string{`${x}`, `"${x}"`, `'${x}'`, `('"\'' + "${x}")[2:]`} {
			expression, _ := expand(text, "expression", func(string) (string, error) { return value, nil })
			if got, err := expr.Eval(expression, nil); got != value {
				t.Errorf("%s with %q is %s, which gives %v, %v", text, value, expression, got, err)
			}
		}
	}
}

func TestExpand(t *testing.T) {
	values := map[string]string{"odd": "a/b c@d&e#{f}", "n": "-3", "up": "../x", "base": "https://h/v1"}
	for text, want := range map[string]string{
		"postgres://u:${odd}@h/db":  "postgres://u:a%2Fb%20c%40d%26e%23%7Bf%7D@h/db",
		"https://h/${odd}?q=${odd}": "https://h/a/b%20c%40d%26e%23%7Bf%7D?q=a%2Fb%20c%40d%26e%23%7Bf%7D",
		"${base}/n/${n}":            "https://h/v1/n/-3",
		"dir/${odd}":                "dir/a/b c@d&e#{f}",
		"$${odd} ${1} $1":           "${odd} ${1} $1",
		"https://${odd}/":           "not the name of a host",
		"${base}/${up}":             "cannot have .. in it",
	} {
		got, err := expand(text, "", func(name string) (string, error) { return values[name], nil })
		if got != want && (err == nil || !strings.HasSuffix(err.Error(), want)) {
			t.Errorf("%s is %q, %v; want %s", text, got, err, want)
		}
	}
}
