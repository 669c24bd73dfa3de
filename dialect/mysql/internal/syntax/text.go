package syntax

import (
	"strconv"
	"strings"
)

// QuoteText makes text a string literal.
func QuoteText(text string) string { return string(appendQuoted(nil, text)) }

// appendQuoted also escapes what the mysql client would change or stop at.
func appendQuoted(to []byte, text string) []byte {
	to = append(to, '\'')
	start := 0
	for at := range len(text) {
		var escape string
		switch text[at] {
		case '\'':
			escape = "''"
		case '\\':
			escape = `\\`
		case 0:
			escape = `\0`
		case '\n':
			escape = `\n`
		case '\r':
			escape = `\r`
		case 0x1a:
			escape = `\Z`
		default:
			continue
		}
		to = append(append(to, text[start:at]...), escape...)
		start = at + 1
	}
	return append(append(to, text[start:]...), '\'')
}

// Atoi reads a number that the server has printed. Anything else is 0.
func Atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// IsDigits reports whether text is a whole number with no sign.
func IsDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// IsASCII reports whether text has the same bytes in every usual character set.
func IsASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= 0x80 })
}

// IsSupplementary reports whether the character is beyond utf8mb3, in which the
// servers keep names and comments.
func IsSupplementary(r rune) bool { return r > 0xFFFF }

// StoredComment is what the servers keep of a comment.
func StoredComment(comment string) string {
	return strings.Map(func(r rune) rune {
		if IsSupplementary(r) {
			return '?'
		}
		return r
	}, comment)
}
