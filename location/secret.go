package location

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const passwordParameter = `(?:password|passwd|passphrase|\bpass|pwd|secret|token|signature|\bsig|api_?key)`

var (
	// A password that was not escaped may hold any character, so this runs to the last @.
	passwordInURL  = regexp.MustCompile(`(://[^\s:/@]*):\S*@`)
	passwordInText = regexp.MustCompile(`(?i)(` + passwordParameter + `=)[^\s&"]+`)

	// leadingScheme allows for the slips in typing one: postgres:/, postgres// and postgres;//.
	leadingScheme = regexp.MustCompile(`^(?:jdbc:|sqlite:)?[\w+]+(?::/+|[;.]?//+)`)
	bareLogin     = regexp.MustCompile(`(?s)^[^\s:]+:\S.*@\S*$`)
	// The password in a whole location runs up to the next parameter, whatever it holds.
	passwordInLocation = regexp.MustCompile(`(?is)(` + passwordParameter + `\s*=).+?(&\w+=|$)`)
)

// Redact hides the passwords in any URLs that a text holds. The known locations
// are hidden as by [Shown], which also finds the passwords of mistyped ones.
func Redact(text string, known ...string) string {
	longestFirst := func(a, b string) int { return len(b) - len(a) }
	for _, location := range slices.SortedFunc(slices.Values(known), longestFirst) {
		if HasPassword(location) {
			shown := Shown(location)
			text = strings.NewReplacer(location, shown, strconv.Quote(location), strconv.Quote(shown)).Replace(text)
		}
	}
	return passwordInText.ReplaceAllString(passwordInURL.ReplaceAllString(text, "$1@"), "${1}xxxxx")
}

// Shown is a whole location without its password. The location may be mistyped,
// or in another tool's form, and its password may hold anything.
func Shown(location string) string {
	if plain, err := url.PathUnescape(location); err == nil && !strings.Contains(location, "@") && withoutPassword(plain) != plain {
		return withoutPassword(plain)
	}
	return withoutPassword(location)
}

func withoutPassword(location string) string {
	// One match ends where the next would start, so two passwords in a row take two passes.
	for range 2 {
		location = passwordInLocation.ReplaceAllString(location, "${1}xxxxx${2}")
	}
	if last := strings.LastIndex(location, "@"); last >= 0 && !isPlainlyPath(location) {
		scheme := leadingScheme.FindString(location[:last])
		if user, _, found := strings.Cut(location[len(scheme):last], ":"); found {
			return scheme + user + location[last:]
		}
	}
	return Redact(location)
}

func isPlainlyPath(text string) bool {
	return (filepath.IsAbs(text) || strings.HasPrefix(text, "./") || strings.HasPrefix(text, "../")) && !strings.Contains(text, ":/")
}

// HasPassword reports whether a text is a location with a password, or holds one.
func HasPassword(text string) bool {
	isProse := strings.ContainsAny(text, " \t\n") && !leadingScheme.MatchString(text) && !bareLogin.MatchString(text)
	if isProse {
		return Redact(text) != text
	}
	return Shown(text) != text
}
