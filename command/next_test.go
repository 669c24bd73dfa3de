package command

import "testing"

func TestNextCommand(t *testing.T) {
	args := []string{"load", "my shop.sqlite", "postgres://app:sesame@db.invalid/shop", "--http-header", "X-Key=sesame"}
	refusal := `t.a: "pass --exclude x" is no number; pass --type "t.a=decimal(9,2)"
t.b: to go without it, pass --exclude "it's $b", or mend it
t.c: pass --orphans keep.
t.d: pass --orphans keep; or pass --force`
	want := `schemactl load 'my shop.sqlite' postgres://app@db.invalid/shop --http-header X-Key=xxxxx ` +
		`--type 't.a=decimal(9,2)' --exclude 'it'\''s $b' --orphans keep`
	if got := nextCommand(args, refusal); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := nextCommand(args, "pass --force to replace it"); got != "" {
		t.Errorf("got %s", got)
	}
}
