// Package names compares, suggests and shortens the names that people type.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold gives one form to names that differ only in case, surrounding spaces or
// Unicode form.
func Fold(name string) string {
	name = strings.TrimSpace(name)
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return norm.NFKC.String(cases.Fold().String(norm.NFKC.String(name)))
	}
	return strings.ToLower(name)
}

// Nearest returns the known name that is probably meant, or "".
func Nearest(name string, known []string) string {
	folded := Fold(name)
	nearest, least := "", utf8.RuneCountInString(folded)/3+2
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(folded, Fold(candidate)); distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// Hint is `; did you mean "x"?` to end a message with, or "".
func Hint(name string, known []string) string {
	if nearest := Nearest(name, known); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// Fit shortens a name to at most limit bytes. A hash of the whole name keeps
// shortened names distinct.
func Fit(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := "_" + hex.EncodeToString(sum[:4])
	return strings.ToValidUTF8(name[:limit-len(suffix)], "") + suffix
}

// Count is a number with its noun: `1 row`, `1,204 rows`.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Number writes n with commas between the thousands.
func Number[N int | int64](n N) string {
	digits := fmt.Sprint(n)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Cut returns at most so many characters of a text, and "..." if that is not all.
func Cut(text string, most int) (start, ellipsis string) {
	characters := 0
	for at := range text {
		if characters == most {
			return text[:at], "..."
		}
		characters++
	}
	return text, ""
}

// Abridge is [Cut] as one string.
func Abridge(text string, most int) string {
	start, ellipsis := Cut(text, most)
	return start + ellipsis
}
