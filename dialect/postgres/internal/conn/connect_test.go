package conn

import (
	"strings"
	"testing"
)

func TestBrokenURLsShowNoPassword(t *testing.T) {
	for password := range strings.FieldsSeq("hunter/2 hunter%zz 1/hunter a@hunter2 a@b/hunter a@b?hunter a/b?hunter=1 1/hunter?a=b") {
		_, err := ParseConfig("postgres://u:" + password + "@localhost/db")
		if err == nil || !strings.Contains(err.Error(), "percent-encode") || strings.Contains(err.Error(), "hunter") {
			t.Errorf("the password %s gives %v", password, err)
		}
	}
	for _, url := range []string{
		"postgres://u%40x:a%40b@localhost/db", "postgres://localhost:5432/db?user=me@server", "host=localhost password=a@b@c",
	} {
		if _, err := ParseConfig(url); err != nil {
			t.Errorf("%s gives %v", url, err)
		}
	}
}
