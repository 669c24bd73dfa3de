package syntax

import (
	"strconv"
	"strings"
)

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
		to, start = append(append(to, text[start:at]...), escape...), at+1
	}
	return append(append(to, text[start:]...), '\'')
}

func Atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func IsDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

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
