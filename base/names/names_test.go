package names

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestFitKeepsLongNamesDistinct(t *testing.T) {
	long := strings.Repeat("ü", 40)
	a, b := Fit(long+"a", 63), Fit(long+"b", 63)
	if a == b || len(a) > 63 || !utf8.ValidString(a) || Fit("short", 63) != "short" {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestFoldAndNearest(t *testing.T) {
	if Fold(" Cafe\u0301 ") != Fold("CAFÉ") {
		t.Error("forms of one name differ")
	}
	known := []string{"nullable", "length"}
	if got := Nearest("nulable", known) + "," + Nearest("colour", known); got != "nullable," {
		t.Errorf("got %q", got)
	}
	if got := Count(-1234567, "row") + ", " + Count(1, "row"); got != "-1,234,567 rows, 1 row" {
		t.Errorf("got %q", got)
	}
}
