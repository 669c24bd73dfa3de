package mysql

import (
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

func quote(name string) string { return sqltext.Quote(schema.MySQL, name) }

func quoteText(text string) string { return string(appendQuoted(nil, text)) }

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

func quotedList(names []string) string { return "(" + spell.List(spell.Each(names, quote)) + ")" }

func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= 0x80 })
}

// isSupplementary reports whether the character is beyond utf8mb3, in which the
// servers keep names and comments.
func isSupplementary(r rune) bool { return r > 0xFFFF }
